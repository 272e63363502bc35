"""Answers that follow from a fit: quantiles, tail probabilities, the mean, and formulas in the parameters."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from thetahat.data.support import known_ends
from thetahat.errors import InputError, NoEstimateError
from thetahat.estimation.result import Estimation
from thetahat.families.domain import Domain, parse_domain
from thetahat.inference.confidence import Bounds, Confidence
from thetahat.inference.fitted import Fitted
from thetahat.inference.intervals import bounds, parameter_bounds
from thetahat.inference.quantity import Quantity, Scale, of_formula, value_and_error
from thetahat.likelihood import distribution
from thetahat.numerics.batch import columns
from thetahat.numerics.roots import LARGEST_WHOLE, least_whole, solve_increasing
from thetahat.symbolic.algebra import symbol

_FURTHEST_SHARE, _LONG_AFTER = 1e-6, 10.0  # so many times as late as all but that share of the lives that end
_FURTHEST_ODDS = 30.0  # a q any nearer to 1 has too few digits
_SAME_CHANCE = 1e-8  # the bounds of a probability have no more digits
_CHANCE = parse_domain("[0, 1]")


class Answer(NamedTuple):
    """For each element."""

    value: np.ndarray
    error: np.ndarray
    bounds: Bounds


def answer(estimation: Estimation, quantity: Quantity, confidence: Confidence) -> Answer:
    value, error = value_and_error(estimation, quantity)
    if quantity.constant:
        return Answer(
            value, np.zeros_like(value), Bounds(value.copy(), value.copy(), np.full(len(value), "exact", object))
        )
    return Answer(value, error, bounds(estimation, quantity, confidence))


def estimates(estimation: Estimation, confidence: Confidence, which: list[int] | None = None) -> Answer:
    """Each reported parameter in turn, or these."""
    rows = slice(None) if which is None else which
    found = parameter_bounds(estimation, confidence, which)
    return Answer(estimation.estimates[rows].ravel(), estimation.errors[rows].ravel(), found)


def formula(estimation: Estimation, text: str, known: Mapping[str, float], confidence: Confidence) -> Answer:
    """In the reported parameters, and the known ones."""
    result = answer(estimation, of_formula(estimation, text, known), confidence)
    if estimation.solution.u.ndim == 1 and estimation.solution.has_estimate and np.isnan(result.value).any():
        raise InputError(f"The formula {text!r} has no value at the estimates.")
    return result


def parameter(at: Fitted, name: str, confidence: Confidence) -> Answer:
    """One of the family's, as these rows have it."""
    expression = at.family.express(name, at.params)
    odds = expression.lone("expit")
    quantity = at.quantity(odds.args[0], "odds") if odds else at.quantity(expression)
    return _within(answer(at.estimation, quantity, confidence), at.family.domains.get(name, _CHANCE))


def _within(found: Answer, domain: Domain) -> Answer:
    """A link may reach further than what it gives can."""
    low, high = (np.clip(end, domain.low, domain.high) for end in found.bounds[:2])
    return found._replace(bounds=Bounds(low, high, found.bounds.method))


def quantile(at: Fitted, q: np.ndarray, confidence: Confidence) -> Answer:
    """`q` has an entry for each element."""
    family = at.family
    if family.discrete and family.expressions.moving_ends:
        least, most = np.broadcast_arrays(*known_ends(family, {}), q)[:2]
        return _over_box(at, partial(distribution.quantile, family, q), confidence, (least, most))
    if family.discrete:
        return _whole_quantile(at, q, confidence)
    if family.defective:
        return _quantile_with_cure(at, q, confidence)
    return _finite_quantile(at, q, confidence)


def _finite_quantile(at: Fitted, q: np.ndarray, confidence: Confidence) -> Answer:
    return (
        _quantile_with_atom(at, q, confidence)
        if at.family.atom
        else answer(at.estimation, _quantile(at, q), confidence)
    )


def _quantile_with_cure(at: Fitted, q: np.ndarray, confidence: Confidence) -> Answer:
    """Among the lives that never end it is infinite. Where it may be, its lower bound is where the upper bound of
    P(X <= x) passes q."""
    params = {name: value_and_error(at.estimation, at.quantity(e))[0] for name, e in at.params.items()}
    ever = np.exp(distribution.log_tail(at.family, distribution.EVER, params, upper=False)) + np.zeros(len(q))
    early, late = distribution.quantile(at.family, np.outer([0.01, 1 - _FURTHEST_SHARE], ever), params)
    late, inverse = late + _LONG_AFTER * (late - early), _for_inverting(at, confidence)
    in_the_end = tail(at, late, False, inverse).bounds
    finite = (q < ever) & ~((in_the_end.low <= q) & bool(confidence.misses[1]))
    value, error = (
        np.where(q < ever, each, beyond)
        for each, beyond in zip(value_and_error(at.estimation, _quantile(at, q)), (np.inf, np.nan))
    )
    found = Bounds(np.full(len(q), np.inf), np.full(len(q), np.inf), in_the_end.method)

    def excess(x: np.ndarray, some: np.ndarray) -> np.ndarray:
        gap = tail(at.select(some.astype(int)), x, False, inverse).bounds.high - q[some.astype(int)]
        return np.where(abs(gap) < _SAME_CHANCE, 0.0, gap)

    if len(index := np.flatnonzero(finite | ~(ever > 0))):
        found.put(index, _finite_quantile(at.select(index), q[index], confidence).bounds)
    if not confidence.misses[0]:
        found.low[~finite] = at.family.values.low
    elif len(index := np.flatnonzero(~finite & (in_the_end.high > q))):
        guess = distribution.quantile(at.family, np.minimum(q / in_the_end.high, 0.99) * ever, params)[index]
        found.low[index] = solve_increasing(excess, at.family.values.low, late[index], (index * 1.0,), guess=guess)
    return Answer(value, error, found)


def _quantile(at: Fitted, q: np.ndarray) -> Quantity:
    expression = at.family.expressions.quantile(at.params, symbol(".q", positive=True))
    return at.quantity(expression, _scale_of_values(at), **{".q": q})


def _scale_of_values(at: Fitted) -> Scale:
    """The log, if the family or a fixed parameter allows no negative value."""
    known = {name: values for name, values in at.given.items() if name in at.family.params}
    return "log" if np.all(known_ends(at.family, known)[0] >= 0) else "line"


def _odds(at: Fitted, x: np.ndarray, upper: bool) -> Quantity:
    odds = at.family.expressions.log_odds(at.params, at.family.observed())
    return at.quantity(-odds if upper else odds, "odds", x=x)


def tail(at: Fitted, x: np.ndarray, upper: bool, confidence: Confidence) -> Answer:
    """P(X > x) if `upper`, else P(X <= x). `x` has an entry for each element."""
    support, estimation = at.family.values, at.estimation
    x = np.floor(x) if support.whole else x

    def over_box() -> Answer:
        return _over_box(at, lambda p: np.exp(distribution.log_tail(at.family, x, p, upper)), confidence, (0.0, 1.0))

    if support.whole and at.family.expressions.moving_ends:
        return over_box()
    quantity = _odds(at, x, upper)
    value, error = value_and_error(estimation, quantity)
    beneath, beyond = x <= support.low - support.step, x >= support.high
    odds = quantity.linearized(columns(estimation.solution.u, quantity.owner))[0]
    certain = beneath | beyond | (np.isinf(odds) & (support.whole or quantity.constant))
    value = np.where(beneath | beyond, beneath == upper, value)
    found = Bounds(value.copy(), value.copy(), np.full(len(x), "exact", object))
    if len(index := np.flatnonzero(~certain & ~np.isinf(odds))):
        found.put(index, answer(estimation, quantity.select(index), confidence).bounds)
    for end, at_end in enumerate((odds == np.inf, odds == -np.inf)):
        if len(index := np.flatnonzero(~certain & at_end)):
            if at.family.expressions.has_quantile:
                found[end][index], found.method[index] = _tail_past_end(at, x, index, upper, end, confidence)
            else:  # a root of integrals inside a root of profiles would take minutes
                found.put(index, Bounds(*(field[index] for field in over_box().bounds)))
    for end, miss in enumerate(confidence.misses):
        if not miss:
            found[end][~certain & ~np.isnan(found[end])] = end
    return Answer(value, np.where(certain, 0.0, error), found)


def _over_box(
    at: Fitted,
    function: Callable[[distribution.Params], np.ndarray],
    confidence: Confidence,
    extent: tuple[np.ndarray | float, np.ndarray | float],
) -> Answer:
    """A function of the parameters that has no slope to follow, with its range over the corners of their intervals.

    For one parameter that is its profile interval, and for more it is wider. `extent` is all that it could be.
    """
    level = confidence.level if confidence.side == "both" else max(2 * confidence.level - 1, 0.01)
    each = replace(confidence, level=level, side="both", method="auto", large=False)
    estimates, ends = {}, {}
    for name, expression in at.params.items():
        found = answer(at.estimation, at.quantity(expression), each)
        value, low, high = np.clip([found.value, *found.bounds[:2]], -LARGEST_WHOLE, LARGEST_WHOLE)
        if name in at.family.params and at.family.domains[name].whole:
            value, low, high = np.rint(value), np.ceil(low - 1e-6), np.floor(high + 1e-6)
        estimates[name], ends[name] = value, (low, high)
    value = function(estimates)
    corners = [value, *(function(dict(zip(ends, corner))) for corner in itertools.product(*ends.values()))]
    low, high = (
        pick.reduce(corners) if miss else end + np.zeros_like(value)
        for pick, miss, end in zip((np.fmin, np.fmax), confidence.misses, extent)
    )
    method = np.full(len(value), "box (of the parameters' intervals)", object)
    return Answer(value, np.full(len(value), np.nan), Bounds(low, high, method))


def _tail_past_end(
    at: Fitted, x: np.ndarray, index: np.ndarray, upper: bool, end: int, confidence: Confidence
) -> tuple[np.ndarray, np.ndarray]:
    """x is past the fitted end of the support, where the tail is 0 or 1 and has no slope to follow. Other plausible
    fits may reach it, so this end of the interval comes from the quantile whose own bound is x."""
    above = upper == bool(end)  # x is above the support
    confidence = replace(
        confidence,
        method={"wald": "profile", "wald_link": "profile", "bootstrap": "auto"}.get(
            confidence.method, confidence.method
        ),
        large=False,
    )
    if not confidence.misses[end]:
        return np.full(len(index), float(end)), np.full(len(index), "profile", object)
    if confidence.side != "both":
        confidence = replace(confidence, side="upper" if above else "lower")

    def bound(odds: np.ndarray | float, some: np.ndarray) -> Bounds:
        q = np.full(len(x), 0.5)
        q[some] = expit(odds)
        return bounds(at.estimation, _quantile(at, q).select(some), confidence)

    def excess(odds: np.ndarray, some: np.ndarray) -> np.ndarray:
        some = some.astype(int)
        found = bound(odds, some)
        gap = found[above] - x[some]
        return np.where(abs(gap) < 1e-7 * np.nan_to_num(abs(found[not above] - x[some]), posinf=0), 0.0, gap)

    outward = 1.0 if above else -1.0
    furthest = bound(outward * _FURTHEST_ODDS, index)
    odds = np.where(np.isnan(furthest.low), np.nan, outward * np.inf)
    if len(reached := np.flatnonzero(outward * (furthest[above] - x[index]) > 0)):
        odds[reached] = solve_increasing(excess, -_FURTHEST_ODDS, _FURTHEST_ODDS, (index[reached] * 1.0,))
    return expit(-odds if upper else odds), furthest.method


def _whole_quantile(at: Fitted, q: np.ndarray, confidence: Confidence) -> Answer:
    """The quantile is at most k where P(X <= k) >= q, so its bounds are where that probability's bounds pass q."""
    params = {name: value_and_error(at.estimation, at.quantity(e))[0] for name, e in at.params.items()}
    value = distribution.quantile(at.family, q, params)
    first, last = (np.array(end) for end in np.broadcast_arrays(*known_ends(at.family, params), q)[:2])
    confidence = _for_inverting(at, confidence)

    def chance(k: np.ndarray, some: np.ndarray) -> Bounds:
        everywhere = first.copy()
        everywhere[some] = k
        quantity = _odds(at, everywhere, False).select(some)
        return answer(at.estimation, quantity, confidence).bounds

    start = np.clip(np.nan_to_num(value), first, np.minimum(last - 1, LARGEST_WHOLE))
    at_start = chance(start, np.arange(len(q)))
    ends = [first, last]
    for end, other in ((0, 1), (1, 0)):
        if confidence.misses[other]:
            passes = partial(lambda other, k, some: chance(k, some)[other] >= q[some], other)
            ends[end] = least_whole(passes, first, last, start, at_start[other] >= q)
    low, high = (np.where(np.isnan(at_start.low), np.nan, end) for end in (np.minimum(ends[0], LARGEST_WHOLE), ends[1]))
    return Answer(value, np.full(len(q), np.nan), Bounds(low, high, at_start.method))


def _for_inverting(at: Fitted, confidence: Confidence) -> Confidence:
    """For the bounds of P(X <= x) that give those of a quantile. The upper gives the lower."""
    confidence = replace(confidence, side={"lower": "upper", "upper": "lower"}.get(confidence.side, "both"))
    if confidence.method == "bootstrap":
        from thetahat.inference.bootstrap import repeatable

        confidence = replace(confidence, rng=repeatable(at.estimation, confidence.rng))
    return confidence


def _quantile_with_atom(at: Fitted, q: np.ndarray, confidence: Confidence) -> Answer:
    """Where the atom may hold the quantile, that has a corner and no slope to follow. Its bounds are then where those
    of P(X <= x) pass q, as for a count."""
    quantity, inverse = _quantile(at, q), _for_inverting(at, confidence)
    value, error = value_and_error(at.estimation, quantity)
    low = at.family.values.low
    found = tail(at, np.full(len(q), low), False, inverse).bounds
    ignores_corner = confidence.method == "wald" or not confidence.misses[0]
    smooth = (value > low) & ((found.high < q) | ignores_corner)
    near = np.flatnonzero(~smooth & ~np.isnan(found.low))

    def excess(end: int, x: np.ndarray, some: np.ndarray) -> np.ndarray:
        return tail(at.select(near[some]), x, False, inverse).bounds[1 - end] - q[near[some]]

    beyond = [found[1 - end][near] < q[near] for end in (0, 1)]
    for end, miss in enumerate(confidence.misses):
        ends = (
            above_atom(at.select(near), partial(excess, end), beyond[end])
            if miss
            else (low, at.family.values.high)[end]
        )
        found[end][near] = ends
    if len(index := np.flatnonzero(smooth)):
        found.put(index, answer(at.estimation, quantity.select(index), confidence).bounds)
    return Answer(value, error, found)


def above_atom(at: Fitted, excess: Callable[[np.ndarray, np.ndarray], np.ndarray], wanted: np.ndarray) -> np.ndarray:
    """The x at which a rising difference of probabilities, `excess(x, elements)`, is 0; the atom if not wanted."""
    low = at.family.values.low
    found, index = np.full(len(wanted), low), np.flatnonzero(wanted)
    if not len(index):
        return found
    some = at.select(index)
    params = {name: value_and_error(at.estimation, some.quantity(e))[0] for name, e in some.params.items()}
    middle = (1 + np.exp(distribution.log_density(at.family, np.full(len(index), low), params))) / 2
    guess = distribution.quantile(at.family, middle, params)

    def rounded(x: np.ndarray, elements: np.ndarray) -> np.ndarray:
        gap = excess(x, elements.astype(int))
        return np.where(abs(gap) < _SAME_CHANCE, 0.0, gap)

    found[index] = solve_increasing(rounded, low, at.family.values.high, (index * 1.0,), guess=guess)
    return found


def mean(at: Fitted, confidence: Confidence) -> Answer:
    """NaN in the elements of a batch where the fitted distribution has no mean; a single fit raises."""
    family, estimation = at.family, at.estimation
    exists = np.ones(len(at.owner), bool)
    if family.defective and estimation.solution.u.ndim == 1:
        raise NoEstimateError(f"{family.name} has no mean, since some lives never end. Use a quantile, or sf.")
    if family.mean_needs:
        exists = value_and_error(estimation, at.quantity(family.express(family.mean_needs, at.params), "line"))[0] > 0.5
    quantity = at.quantity(family.expressions.mean(at.params), _scale_of_values(at))
    exists = exists & np.isfinite(value_and_error(estimation, quantity)[0])
    if estimation.solution.u.ndim == 1 and not np.any(exists) and (estimation.solution.has_estimate or not family.mean):
        needs = f"; it would need {family.mean_needs}" if family.mean_needs and (family.mean or family.parts) else ""
        raise NoEstimateError(
            f"This {family.name} has no mean: its tail is too heavy{needs}. Use quantile(0.5), the median."
        )
    result = _within(answer(estimation, quantity, confidence), family.values)
    for end, side in zip(result.bounds, (-1, 1)):  # where there is no mean its formula means nothing
        end[:] = np.where(exists | np.isnan(end), end, quantity.natural(side * np.inf))
    return Answer(np.where(exists, result.value, np.nan), np.where(exists, result.error, np.nan), result.bounds)
