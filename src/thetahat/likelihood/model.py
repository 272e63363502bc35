"""One row's likelihood as expressions: a family, with a part for each parameter.

A parameter is known (one number, or a column), or else a link of a *variable*. The variable is one coordinate of the
search or, if the parameter is *driven* by a formula, that row's predictor.
"""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property, lru_cache

import numpy as np

from thetahat.data.sample import Known
from thetahat.families.domain import Domain
from thetahat.families.family import Family
from thetahat.likelihood.links import Link
from thetahat.numerics.jets import JetFunction
from thetahat.numerics.nondifferentiable import Nondifferentiable
from thetahat.symbolic.algebra import Expr, atoms, symbol
from thetahat.symbolic.calculus import separated
from thetahat.symbolic.codegen import elementwise
from thetahat.symbolic.functions import elementary
from thetahat.symbolic.shape import crossing

Bounded = frozenset[tuple[str, int]]  # the parameters that the sample bounds, each with the side: 0 below, 1 above


class Model:
    """It holds no numbers, so `model_for` makes each once, and what is compiled from it is kept."""

    def __init__(
        self,
        family: Family,
        scalars: tuple[str, ...],
        columns: tuple[str, ...],
        bounds: Bounded,
        driven: frozenset[str],
    ) -> None:
        """`scalars` and `columns` name what is known: the trials, the exposure, the cause and the fixed parameters."""
        self.family, self.scalars, self.columns, self.bounds, self.driven = family, scalars, columns, bounds, driven
        self.links = [
            Link(name, domain, ((name, 0) in bounds, (name, 1) in bounds), name == family.periodic)
            for name, domain in family.domains.items()
            if name not in scalars and name not in columns
        ]
        self.free = [link.name for link in self.links]
        self.variables = [link.variable for link in self.links]
        self.constants = [name for link in self.links for name in link.constants] + list(scalars)
        self.params = self.parameters({link.name: symbol(link.variable) for link in self.links if link.name in driven})

    def __reduce__(self) -> tuple[Callable[..., "Model"], tuple[object, ...]]:
        return _model, (self.family, self.scalars, self.columns, self.bounds, self.driven)

    def parameters(self, predictors: Mapping[str, Expr], exposed: bool = False) -> dict[str, Expr]:
        """Each parameter, given these predictors of the driven ones; if `exposed`, with the exposure multiplied in."""
        params = self.family.symbols | {link.name: link.expression() for link in self.links}
        for name, predictor in predictors.items():
            inverse = {"logit": "expit", "log": "exp"}.get(link_name(self.family.domains[name]))
            params[name] = elementary(inverse, predictor) if inverse else predictor
        return self.with_exposure(params) if exposed else params

    def with_exposure(self, params: Mapping[str, Expr]) -> dict[str, Expr]:
        return {**params, **{name: params[name] * symbol("exposure", positive=True) for name in self.family.exposed}}

    @property
    def exposed(self) -> bool:
        return "exposure" in self.scalars or "exposure" in self.columns

    @cached_property
    def by_row(self) -> dict[str, Expr]:
        """The parameters as one row has them."""
        params = self.params | {"cause": symbol("cause")} if "cause" in self.columns else self.params
        return self.with_exposure(params) if self.exposed else params

    @cached_property
    def log_density(self) -> Expr:
        return self.family.expressions.log_density(self.by_row, self.family.observed())

    @cached_property
    def compared(self) -> frozenset[str]:
        """The symbols in comparisons such as `theta == 0`, at which the formula may jump."""
        return frozenset().union(*(atom.symbols for atom in atoms([self.log_density]) if atom.op == "exactly"))

    @cached_property
    def sufficient(self) -> Expr | None:
        """The log-density in a form whose sums over rows are sufficient statistics, if it has one."""
        if self.driven:
            return None
        density = self.family.expressions.log_density(self.by_row, self.family.observed(), textbook=True)
        return separated(density, frozenset(["x", *self.columns]), frozenset(self.variables))

    @cached_property
    def nondifferentiable(self) -> Nondifferentiable:
        """Surely where the density has such a point, as the Laplace's peak; possibly where an end passes a row."""
        surely = sorted(map(self.free.index, self.breakpoint_movers))
        bounded = [i for i, link in enumerate(self.links) if any(link.bounded) and i not in surely]
        return Nondifferentiable(surely, surely + bounded)

    @cached_property
    def breakpoint_movers(self) -> dict[str, JetFunction | None]:
        """For each non-differentiable point of the density, the parameter that moves it. With it comes the function
        (x, *parameters) that gives its value when the point is at x, or None if that value is x itself."""
        family, symbols = self.family, self.family.symbols
        found: dict[str, JetFunction | None] = {}
        for place in family.expressions.corners:
            # In abs((x - loc) / scale) only the location moves it.
            if movers := [name for name in self.free if name in place.symbols]:
                name = min(movers, key=lambda name: family.domains[name].low > -np.inf)
                value = None if place.terms == symbols[name].terms else crossing(place - family.observed(), name)
                found[name] = None if value is None else elementwise([value], ["x", *symbols])
        return found


@lru_cache(maxsize=512)
def _model(
    family: Family, scalars: tuple[str, ...], columns: tuple[str, ...], bounds: Bounded, driven: frozenset[str]
) -> Model:
    return Model(family, scalars, columns, bounds, driven)


def model_for(
    family: Family, known: Known, bounds: Collection[tuple[str, int]] = (), driven: Collection[str] = ()
) -> Model:
    scalars = tuple(name for name, value in known.items() if not np.ndim(value)) if known else ()
    columns = tuple(name for name in known if name not in scalars) if known else ()
    return _model(family, scalars, columns, frozenset(bounds), frozenset(driven))


def link_name(domain: Domain) -> str:
    """Of the link through which a formula drives a parameter with this range."""
    if domain.low >= 0 and domain.high <= 1:
        return "logit"
    return "log" if domain.low >= 0 else "identity"
