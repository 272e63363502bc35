"""Where the search begins: the family's start formulas, worked out on the sample."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from thetahat.data.sample import BLANK, Sample
from thetahat.estimation.guess import guess
from thetahat.estimation.statistics import functions_with_statistics
from thetahat.likelihood import terms
from thetahat.likelihood.kernel import DOT_ROWS
from thetahat.likelihood.model import Model, model_for
from thetahat.numerics.lanes import Lanes, some
from thetahat.symbolic.algebra import Expr, symbol
from thetahat.symbolic.codegen import Program
from thetahat.symbolic.language import express

_ROWS = 2048  # a start needs no more


class Starts:
    def __init__(
        self,
        model: Model,
        sample: Sample,
        bounds: Mapping[tuple[str, int], Any] | None = None,
        start: Mapping[str, Any] | None = None,
    ) -> None:
        """`bounds` and the user's `start` matter only to a family that declares no start of its own."""
        if model.family.start is None:
            self.model, self.values = model, sample.x
            bounds = model_for(model.family, sample)[1] if bounds is None else bounds
            self.first, self.rivals, self.widths = guess(model, sample, bounds, start or {})
            return
        if sample.rows >= 2 * _ROWS and not model.sharp:  # but a median is the estimate itself
            stride = sample.rows // _ROWS | 1
            sample = sample.map(lambda values: np.ascontiguousarray(values[..., ::stride]))
        self.model = model
        self.values, weights = sample.typical(model.family.discrete), sample.weights
        known = [sample.known[name] for name in (*model.scalars, *model.columns)]
        if sample.kind is not None and (sample.kind == BLANK).any():
            weights = (1.0 if weights is None else weights) * np.where(sample.kind == BLANK, 1e-12, 1.0)
        if not model.family.discrete and some(constant := _constant(self.values)):
            self.values, weights, known = _spread_out(model, constant, self.values, weights, known)
        shares = equal_shares(self.values.shape[-1]) if weights is None else weights / weights.sum(-1, keepdims=True)
        arguments = (self.values, *known, shares)
        results = _compiled(model)(*arguments)
        if self.values.ndim > 1:
            results = [np.broadcast_to(result, (len(self.values), 1))[:, 0] for result in results]
        k = len(model.links)
        self.widths, self.first = results[:k], results[k : 2 * k]
        self.rivals = [results[i : i + k] for i in range(2 * k, len(results), k or 1)]

    def constants(self, sample: Sample, bounds: Mapping[tuple[str, int], Any]) -> list[Lanes]:
        """The model's constants, with the origin of the coordinates at the first start."""
        constants: list[Lanes] = []
        for link, start, width in zip(self.model.links, self.first, self.widths):
            low, high = bounds.get((link.name, 0), link.domain.low), bounds.get((link.name, 1), link.domain.high)
            constants += link.anchored(start, width, low, high)
        return constants + [sample.known[name] for name in self.model.scalars]


@lru_cache(maxsize=64)
def equal_shares(rows: int) -> np.ndarray:
    shares = np.full(rows, 1 / rows) if rows <= DOT_ROWS else np.broadcast_to(1 / rows, rows)
    shares.flags.writeable = False
    return shares


def _constant(values: np.ndarray) -> Lanes:
    if values.ndim == 1:
        return values[0] == values[-1] and (values == values[0]).all()
    suspects = values[:, 0] == values[:, -1]
    suspects[suspects] = (values[suspects] == values[suspects, :1]).all(-1)
    return suspects


def _spread_out(model: Model, constant: Lanes, values: np.ndarray, weights: Any, known: list[Any]) -> tuple[Any, ...]:
    """A sample of one value has no spread to start from, so it is lent some."""
    support = model.family.values
    values, weights, *known = (
        np.concatenate([array, array], -1) if np.ndim(array) else array for array in (values, weights, *known)
    )
    room = np.minimum(np.minimum(values - support.low, support.high - values), np.abs(values))
    moved = values + np.where(room > 0, room, 1.0) * np.repeat([-0.3, 0.3], values.shape[-1] // 2)
    moved = np.where(support.contains(moved), moved, values)
    return np.where(np.asarray(constant)[..., None], moved, values), weights, known


@lru_cache(maxsize=512)
def _compiled(model: Model) -> Callable[..., Any]:
    """(x, *known, shares) -> the widths, then each start, of the estimated parameters."""
    widths, starts = start_expressions(model)
    program = Program(["x", *model.scalars, *model.columns], ["x", *model.columns], [*widths, *starts])
    return program.compile([program.value(output) for output in (*widths, *starts)], ["weights"])({})


def start_expressions(model: Model) -> tuple[list[Expr], list[Expr]]:
    """The estimated parameters' widths, and their values in the first start and then in each rival."""
    family = model.family
    rows = frozenset(["x", *model.columns])
    functions = functions_with_statistics(rows)
    mean = functions["mean"][1]
    known = (*model.scalars, *model.columns)
    exposure = mean(symbol("exposure", positive=True)) if "exposure" in known else 1.0

    def start(formulas: Mapping[str, str]) -> dict[str, Expr]:
        names = {"x": terms.observed(family, "x")}
        for name, value in terms.plain_symbols(family).items():
            if name in known:
                names[name] = (
                    value if name == "trials" else mean(value) * (exposure if name == family.exposure else 1.0)
                )
        for name, formula in formulas.items():
            if name not in known:
                names[name] = express(formula, names, functions=functions)
        return names

    def changed(rival: Mapping[str, str]) -> dict[str, str]:
        """A rival may set a parameter from one that the first start sets later, by naming them in its own order."""
        order = iter(rival)
        names = [next(order) if name in rival else name for name in first]
        return {name: rival.get(name, first[name]) for name in names}

    first = family.start or {}
    rivals = [rival for rival in family.rivals if not rival.keys() <= set(known)]
    starts = [start(first), *(start(changed(rival)) for rival in rivals)]
    widths = []
    for link in model.links:
        on_line = link.domain.low == -np.inf and link.domain.high == np.inf
        widths.append(express(family.widths.get(link.name, "sd(x)" if on_line else "1"), starts[0], None, functions))
    return widths, [
        names[name] / (exposure if name == family.exposure else 1.0) for names in starts for name in model.free
    ]
