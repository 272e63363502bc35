"""Starts from the formulas in a family's hints, worked out on the sample."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from thetahat.data.sample import BLANK, Sample
from thetahat.estimation.starts.statistics import Shares, equal_shares, functions_with_statistics
from thetahat.likelihood.bounds import SupportBounds
from thetahat.likelihood.model import Model
from thetahat.numerics.batch import Mask, Numbers, some
from thetahat.numerics.jets import JetFunction
from thetahat.symbolic.algebra import Expr, lift, symbol
from thetahat.symbolic.codegen import Program
from thetahat.symbolic.language import express

_ROWS = 2048  # a start needs no more
NO_SAY = 1e-12  # the weight of a row that says nothing, which leaves a sample of such rows some start


class Starts(NamedTuple):
    """Each start, and the widths, have an entry for each of the model's estimated parameters."""

    first: Sequence[Numbers]
    others: Sequence[Sequence[Numbers]]
    widths: Sequence[Numbers]

    def constants(self, model: Model, sample: Sample, bounds: SupportBounds) -> list[Numbers]:
        """The model's constants, with the origin of the coordinates at the first start."""
        constants: list[Numbers] = []
        for link, start, width in zip(model.links, self.first, self.widths):
            low, high = bounds.get((link.name, 0), link.domain.low), bounds.get((link.name, 1), link.domain.high)
            constants += link.anchored(start, width, low, high)
        return constants + [sample.known[name] for name in model.scalars]


def declared_starts(model: Model, sample: Sample) -> Starts:
    hints = model.family.hints
    needs_all = model.nondifferentiable.surely or (hints and hints.saddle)  # a median is the estimate itself
    if sample.rows >= 2 * _ROWS and not needs_all:
        sample = sample.spaced(_ROWS).map(np.ascontiguousarray)
    values, weights = sample.typical(model.family.discrete), sample.weights
    known = [sample.known[name] for name in (*model.scalars, *model.columns)]
    if sample.kind is not None and (sample.kind == BLANK).any():
        weights = (1.0 if weights is None else weights) * np.where(sample.kind == BLANK, NO_SAY, 1.0)
    if not model.family.discrete and some(constant := _constant(values)):
        weights = weights if weights is None else _twice(weights)
        values, known = _spread_out(model, constant, values), list(map(_twice, known))
    shares = equal_shares(values.shape[-1]) if weights is None else Shares(weights / weights.sum(-1, keepdims=True))
    results: Sequence[Numbers] = _compiled(model)(values, *known, shares)
    if values.ndim > 1:
        results = [np.broadcast_to(result, (len(values), 1))[:, 0] for result in results]
    k = len(model.links)
    return Starts(results[k : 2 * k], [results[i : i + k] for i in range(2 * k, len(results), k or 1)], results[:k])


def _constant(values: np.ndarray) -> Mask:
    if values.ndim == 1:
        return values[0] == values[-1] and (values == values[0]).all()
    suspects = values[:, 0] == values[:, -1]
    suspects[suspects] = (values[suspects] == values[suspects, :1]).all(-1)
    return suspects


def _twice(values: np.ndarray) -> np.ndarray:
    return np.concatenate([values, values], -1) if np.ndim(values) else values


def _spread_out(model: Model, constant: Mask, values: np.ndarray) -> np.ndarray:
    """A sample of one value has no spread to start from, so it is lent some: each row is taken twice, moved apart."""
    support, values = model.family.values, _twice(values)
    room = np.minimum(np.minimum(values - support.low, support.high - values), np.abs(values))
    moved = values + np.where(room > 0, room, 1.0) * np.repeat([-0.3, 0.3], values.shape[-1] // 2)
    return np.where(np.asarray(constant)[..., None] & support.contains(moved), moved, values)


@lru_cache(maxsize=512)
def _compiled(model: Model) -> JetFunction:
    """(x, *known, shares) -> the widths, then each start, of the estimated parameters."""
    widths, starts = start_expressions(model)
    program = Program(["x", *model.scalars, *model.columns], ["x", *model.columns], [*widths, *starts])
    return program.compile([program.value(output) for output in (*widths, *starts)], ["weights"])({})


def start_expressions(model: Model, logs_alone: bool = False) -> tuple[list[Expr], list[Expr]]:
    """The estimated parameters' widths, and their values in the first start and then in each other one."""
    family, hints = model.family, model.family.hints
    assert hints is not None
    rows = frozenset(["x", *model.columns])
    functions = functions_with_statistics(rows, logs_alone)
    mean = functions["mean"][1]
    known = (*model.scalars, *model.columns)
    sizes = {size: mean(symbol(size, positive=True)) for size in model.sizes}
    usual = model.scaled(dict.fromkeys(family.params, lift(1.0)), sizes)  # what a row of the usual size multiplies by

    def start(formulas: Mapping[str, str]) -> dict[str, Expr]:
        names = {"x": family.observed()}
        for name, value in family.symbols.items():
            if name in known:
                names[name] = value if name == "trials" else mean(value) * usual[name]
        for name, formula in formulas.items():
            if name not in known:
                names[name] = express(formula, names, functions=functions)
        return names

    def changed(other: Mapping[str, str]) -> dict[str, str]:
        """Another start may set a parameter from one that the first sets later, by naming them in its own order."""
        order = iter(other)
        names = [next(order) if name in other else name for name in first]
        return {name: other.get(name, first[name]) for name in names}

    first = hints.start
    others = [other for other in hints.other_starts if not other.keys() <= set(known)]
    starts = [start(first), *(start(changed(other)) for other in others)]
    widths = []
    for link in model.links:
        on_line = link.domain.low == -np.inf and link.domain.high == np.inf
        widths.append(express(hints.widths.get(link.name, "sd(x)" if on_line else "1"), starts[0], None, functions))
    return widths, [names[name] / usual[name] for names in starts for name in model.free]
