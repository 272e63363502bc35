"""Intervals for what has no slope to follow: its range over the box of the parameters' intervals.

For one parameter that is its profile interval, and for more it is wider.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache

import numpy as np

from thetahat.families.expressions import Parameters
from thetahat.families.family import Family
from thetahat.inference.answers.answer import Answer, answer
from thetahat.inference.confidence import Bounds, Confidence
from thetahat.inference.fitted import Fitted
from thetahat.inference.intervals import without_rows
from thetahat.inference.quantity import Quantity, Scale, value_and_error
from thetahat.likelihood import distribution
from thetahat.likelihood.links import off_boundary
from thetahat.numerics.batch import columns
from thetahat.numerics.jets import JetFunction
from thetahat.numerics.roots import LARGEST_WHOLE
from thetahat.symbolic.algebra import Expr
from thetahat.symbolic.codegen import elementwise

BOX = "box (of the parameters' intervals)"
FINE = 129  # points in all, for a function that may peak inside the box
_MOST_SIDES = 10  # a box of more has too many corners to visit, and claims nothing
_AT_ONCE = 20_000  # points

Extent = tuple[np.ndarray | float, np.ndarray | float]  # all that a quantity could be


def over_box(
    at: Fitted,
    function: Callable[[distribution.Params], np.ndarray],
    confidence: Confidence,
    extent: Extent,
    points: int = 0,
) -> Answer:
    """Of a function of the parameters, whose last axis is the elements. With no `points`, at its corners."""
    estimates, ends = _box(at, confidence)
    value = function(estimates) + np.zeros(len(at.owner))
    varying = [name for name, (low, high) in ends.items() if (low < high).any()]
    least, most = value, value
    if len(varying) > _MOST_SIDES:
        least, most = (end + np.zeros_like(value) for end in extent)
    elif varying:
        count = max(2, int(np.ceil(points ** (1 / len(varying)))))
        sides = [_along(estimates[name], *ends[name], count, at.family, name) for name in varying]
        grid = np.indices([count] * len(varying)).reshape(len(varying), -1)
        for some in np.array_split(grid, min(grid.shape[1], 1 + grid.shape[1] * len(value) // _AT_ONCE), axis=1):
            found = function(estimates | {name: side[i] for name, side, i in zip(varying, sides, some)})
            found = np.broadcast_to(found, (some.shape[1], len(value)))
            least, most = np.fmin(least, np.fmin.reduce(found)), np.fmax(most, np.fmax.reduce(found))
    low, high = (
        found if miss else end + np.zeros_like(value)
        for found, miss, end in zip((least, most), confidence.misses, extent)
    )
    box = Bounds(low, high, np.full(len(value), BOX, object))
    if not at.estimation.has_rows:  # and so no interval for a parameter on an edge
        index = np.flatnonzero(np.isnan(sum(map(sum, ends.values())) + np.zeros(len(value))))
        box = Bounds(*map(np.array, box))
        box.put(index, without_rows(len(index)))
    return Answer(value, np.full(len(value), np.nan), box)


def _box(at: Fitted, confidence: Confidence) -> tuple[dict[str, np.ndarray], dict[str, tuple[np.ndarray, np.ndarray]]]:
    level = confidence.level if confidence.side == "both" else max(2 * confidence.level - 1, 0.01)
    each = replace(confidence, level=level, side="both", method="auto", miss=None)
    estimates, ends = {}, {}
    for name, expression in at.params.items():
        found = answer(at.estimation, at.quantity(expression), each)
        value, low, high = np.clip([found.value, *found.bounds[:2]], -LARGEST_WHOLE, LARGEST_WHOLE)
        if domain := at.family.domains.get(name):
            if domain.discrete:
                value, low, high = domain.nearest(value), domain.inward(low, -1), domain.inward(high, 1)
            # A formula has no value at an open end of a range.
            low = np.where((low <= domain.low) & (not domain.closed[0]), domain.low + 1e-15 * (value - domain.low), low)
            high = np.where(
                (high >= domain.high) & (not domain.closed[1]), domain.high - 1e-15 * (domain.high - value), high
            )
        estimates[name], ends[name] = value, (low, high)
    return estimates, ends


def _along(value: np.ndarray, low: np.ndarray, high: np.ndarray, count: int, family: Family, name: str) -> np.ndarray:
    """Points from one end to the other, which are closest near the estimate, however far an end is."""
    if count == 2:
        return np.array([low, high])
    nearer, further = np.sort([value - low, high - value], axis=0)
    unit = np.where(nearer > 0, nearer, np.where(further > 0, further, 1.0))
    first, last = np.arcsinh([(low - value) / unit, (high - value) / unit])
    inside = value + unit * np.sinh(np.linspace(first, last, count)[1:-1])
    return np.array([low, *(family.domains[name].nearest(inside) if family.domains[name].discrete else inside), high])


def of_distribution(
    at: Fitted,
    build: Callable[[Parameters], Expr],
    scale: Scale | None,
    confidence: Confidence,
    *,
    jumps: bool = False,
    points: int = 0,
    switches: Callable[[Parameters], list[Expr]] = lambda _: [],
    poles: Callable[[Parameters], list[Expr]] = lambda _: [],
    known: Mapping[str, np.ndarray] = {},
) -> Answer:
    """Any expression in the family's parameters and in symbols that are `known` for each element.

    It gets the interval that is asked for, or else the box: where it `jumps`, is level, or is at an end of its range.
    """
    family, count = at.family, len(at.owner)
    found, needs_box = Answer.blank(count), np.ones(count, bool)
    extent = {"log": (0.0, np.inf), "odds": (0.0, 1.0)}.get(str(scale), (-np.inf, np.inf))
    if not (family.discrete and family.expressions.moving_ends):  # whose sums have no derivatives in their ends
        smooth = build(at.params)
        quantity = at.quantity(smooth, scale or ("log" if smooth.positive else "line"), **known)
        quantity.switches = [at.quantity(each, "signed", **known) for each in switches(at.params)]
        quantity.poles = [at.quantity(each, "signed", **known) for each in poles(at.params)]
        needs_box = _has_no_slope(at, quantity) | jumps
        if len(index := np.flatnonzero(~needs_box)):
            found.put(index, answer(at.estimation, quantity.select(index), confidence))
        if jumps:
            found.error[:] = value_and_error(at.estimation, quantity)[1]
    if len(index := np.flatnonzero(needs_box)):
        expression = build(family.symbols)
        compiled = _compiled(family, expression.terms, (*family.symbols, *known))

        def function(params: distribution.Params) -> np.ndarray:
            inside = off_boundary(family.domains, {name: params[name] for name in family.symbols})
            value = compiled(*np.broadcast_arrays(*inside.values(), *(each[index] for each in known.values())))[0]
            return 1 / (1 + np.exp(-value)) if scale == "odds" else value

        boxed = over_box(at.select(index), function, confidence, extent, points)
        certain = (boxed.bounds.low == boxed.bounds.high) & np.isfinite(boxed.value) & (not jumps)
        found.put(index, boxed._replace(error=np.where(certain, 0.0, found.error[index])))
    return found


def _has_no_slope(at: Fitted, quantity: Quantity) -> np.ndarray:
    t, slopes = quantity.linearized(columns(at.estimation.solution.u, quantity.owner))
    level = ~slopes.any(0) & (not quantity.constant) & (not quantity.switches)
    return ~np.isfinite(t) | np.isnan(slopes).any(0) | level


@lru_cache(maxsize=256)
def _compiled(_: Family, terms: tuple, inputs: tuple[str, ...]) -> JetFunction:
    """The family is part of the key since two may each have a primitive of the same name."""
    return elementwise([Expr(terms)], inputs)
