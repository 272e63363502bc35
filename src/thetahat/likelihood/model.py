"""A family with a part for each parameter: estimated, or known. It compiles its kernels as they are needed."""

import itertools
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from thetahat.data.sample import EXACT, INTERVAL, Sample
from thetahat.errors import InputError
from thetahat.families.domain import Domain
from thetahat.families.family import Family
from thetahat.likelihood import ends, terms
from thetahat.likelihood.extent import innermost
from thetahat.likelihood.kernel import WEIGHTS, Kernel
from thetahat.likelihood.links import Link
from thetahat.numerics.jets import pairs
from thetahat.symbolic.algebra import Expr, symbol
from thetahat.symbolic.calculus import differentiator, jet, separated

Bounds = frozenset[tuple[str, int]]  # the parameters that the sample bounds, each with the side: 0 below, 1 above


class Model:
    def __init__(self, family: Family, scalars: tuple[str, ...], columns: tuple[str, ...], bounds: Bounds) -> None:
        """`scalars` and `columns` name what is known: the trials, the exposure and the fixed parameters."""
        self.family, self.scalars, self.columns, self.bounds = family, scalars, columns, bounds
        self.links = [
            Link(name, domain, ((name, 0) in bounds, (name, 1) in bounds), name == family.periodic)
            for name, domain in family.domains.items()
            if name not in scalars and name not in columns
        ]
        self.free = [link.name for link in self.links]
        self.variables = [link.variable for link in self.links]
        self.constants = [name for link in self.links for name in link.constants] + list(scalars)
        self.params = terms.plain_symbols(family) | {link.name: link.expression() for link in self.links}
        k = len(self.links)
        self.square = np.zeros((k, k), int)  # where each entry of the Hessian stands among a kernel's outputs
        for position, (i, j) in enumerate(pairs(k), 2 + k):
            self.square[i, j] = self.square[j, i] = position
        self._kernels: dict[tuple[Any, ...], Kernel] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return model_of, (self.family, self.scalars, self.columns, self.bounds)

    @cached_property
    def by_row(self) -> dict[str, Expr]:
        """The parameters as one row has them."""
        name = self.family.exposure
        if name is None or "exposure" not in (*self.scalars, *self.columns):
            return self.params
        return {**self.params, name: self.params[name] * symbol("exposure", positive=True)}

    @cached_property
    def sufficient(self) -> Expr | None:
        """The log-density in a form whose sums over rows are sufficient statistics, if it has one."""
        density = terms.log_density(self.family, self.by_row, terms.observed(self.family, "x"), textbook=True)
        return separated(density, frozenset(["x", *self.columns]), frozenset(self.variables))

    def kernel(self, kind: int, weighted: bool, careful: bool, outputs: str = "jet") -> Kernel:
        """`careful` forgoes sufficient statistics. The outputs are the "jet", the "value", or the "squares" of the
        score's entries."""
        key = kind, weighted, careful, outputs
        if key not in self._kernels:
            quick = self.sufficient if kind == EXACT and not careful and outputs != "squares" else None
            row = quick or terms.log_probability(self.family, kind, self.by_row)
            if outputs == "squares":
                results = [differentiator(variable)(row) ** 2 for variable in self.variables]
            else:
                results = jet(row, self.variables if outputs == "jet" else [])
            columns = [*terms.own_columns(kind), *self.columns, *[WEIGHTS] * weighted]
            cancelled = terms.cancelled_between(self.family, self.by_row) if kind == INTERVAL else None
            self._kernels[key] = Kernel(results, self.variables, self.constants, columns, cancelled)
        return self._kernels[key]

    @cached_property
    def faces(self) -> list[np.ndarray]:
        """Each way to put some coordinates on edges: a sign for those, and 0 for the rest. Fewest first."""
        signs = itertools.product(*([0, *map(link.side, link.edges)] for link in self.links))
        return sorted((np.array(face) for face in signs if any(face)), key=np.count_nonzero)

    @cached_property
    def sharp(self) -> list[int]:
        """The coordinates in which the density has a corner, as the Laplace's has at its peak."""
        return sorted(map(self.free.index, ends.corners(self.family, tuple(self.free))))

    @cached_property
    def kinked(self) -> list[int]:
        """The coordinates in which the likelihood may have corners."""
        return self.sharp + [i for i, link in enumerate(self.links) if any(link.bounded) and i not in self.sharp]


@lru_cache(maxsize=512)
def model_of(family: Family, scalars: tuple[str, ...], columns: tuple[str, ...], bounds: Bounds) -> Model:
    return Model(family, scalars, columns, bounds)


def model_for(family: Family, sample: Sample) -> tuple[Model, dict[tuple[str, int], Any]]:
    """The model, and the bounds that the sample puts on parameters that move an end of the support."""
    known = sample.known
    scalars = tuple(name for name, value in known.items() if not np.ndim(value)) if known else ()
    columns = tuple(name for name in known if name not in scalars) if known else ()
    bounds: dict[tuple[str, int], Any] = {}
    if family.values.formulas != (None, None):
        for end, name, slope, intercept in moving_ends(family):
            if name not in known and (reach := _reach(family.values, sample, end)) is not None:
                if slope:
                    side, value = int((slope > 0) == (end == 0)), (reach - intercept) / slope
                elif found := ends.bound(family, end, name, known, reach):
                    side, value = found
                else:
                    continue
                domain = family.domains[name]
                tighter, so_far = (np.minimum, domain.high) if side else (np.maximum, domain.low)
                bounds[name, side] = tighter(value, bounds.get((name, side), so_far))
                low, high = bounds.get((name, 0), domain.low), bounds.get((name, 1), domain.high)
                if sample.x.ndim == 1 and low > high:
                    raise InputError(
                        f"No value of {name} makes every row possible: with the support {family.values} it would have"
                        f" to be at least {low:g} and at most {high:g}."
                    )
    return model_of(family, scalars, columns, frozenset(bounds)), bounds


@lru_cache(maxsize=256)
def moving_ends(family: Family) -> list[tuple[int, str, float, float]]:
    """Each end of the support (0 or 1) that moves, as slope * parameter + intercept; the slope is 0 if it is not so."""
    symbols = terms.plain_symbols(family)
    found = []
    for end, expression in enumerate(terms.support_ends(family, symbols)):
        for name in sorted(expression.symbols & family.params.keys()):
            slope = differentiator(name)(expression).constant
            intercept = None if slope is None else (expression - slope * symbols[name]).constant
            found.append((end, name, slope, intercept) if slope and intercept is not None else (end, name, 0.0, 0.0))
    return found


def _reach(support: Domain, sample: Sample, end: int) -> Any:
    reach = innermost(support, sample, end)
    if np.isfinite(reach).all():
        return reach
    if not np.isfinite(reach).any():
        return None
    # One model serves all lanes, so those with no bound get one that is out of the way.
    far = sample.x.min(-1) if end else sample.x.max(-1)
    return np.where(np.isfinite(reach), reach, far + (-0.5 if end else 0.5) * (np.abs(far) + (far == 0)))
