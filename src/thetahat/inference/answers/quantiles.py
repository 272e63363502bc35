"""Quantiles. Where one has no slope to follow, its bounds are where those of P(X <= x) pass q."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from thetahat.data.support import known_ends
from thetahat.inference.answers.answer import Answer, answer, smooth_quantile
from thetahat.inference.answers.box import over_box
from thetahat.inference.answers.tails import odds_of, tail
from thetahat.inference.confidence import Bounds, Confidence
from thetahat.inference.fitted import Fitted
from thetahat.inference.quantity import value_and_error
from thetahat.likelihood import distribution
from thetahat.numerics.roots import LARGEST_WHOLE, least_whole, solve_increasing

_FURTHEST_SHARE, _LONG_AFTER = 1e-6, 10.0  # so many times as late as all but that share of the lives that end
_SAME_CHANCE = 1e-8  # the bounds of a probability have no more digits


def quantile(at: Fitted, q: np.ndarray, confidence: Confidence) -> Answer:
    """`q` has an entry for each element."""
    family = at.family
    if family.discrete and family.expressions.moving_ends:
        return over_box(at, partial(distribution.quantile, family, q), confidence, at.known_ends())
    if family.discrete:
        return _whole_quantile(at, q, confidence)
    if family.defective:
        return _quantile_with_cure(at, q, confidence)
    return _finite_quantile(at, q, confidence)


def _finite_quantile(at: Fitted, q: np.ndarray, confidence: Confidence) -> Answer:
    return (
        _quantile_with_atom(at, q, confidence)
        if at.family.atom
        else answer(at.estimation, smooth_quantile(at, q), confidence)
    )


def _quantile_with_cure(at: Fitted, q: np.ndarray, confidence: Confidence) -> Answer:
    """Among the lives that never end it is infinite. Where it may be, its lower bound is where the upper bound of
    P(X <= x) passes q."""
    params, least = at.estimates(), at.known_ends()[0]
    ever = np.exp(distribution.log_tail(at.family, distribution.EVER, params, upper=False)) + np.zeros(len(q))
    early, late = distribution.quantile(at.family, np.outer([0.01, 1 - _FURTHEST_SHARE], ever), params)
    late, inverse = late + _LONG_AFTER * (late - early), _for_inverting(at, confidence)
    in_the_end = tail(at, late, False, inverse).bounds
    finite = (q < ever) & ~((in_the_end.low <= q) & bool(confidence.misses[1]))
    value, error = (
        np.where(q < ever, each, beyond)
        for each, beyond in zip(value_and_error(at.estimation, smooth_quantile(at, q)), (np.inf, np.nan))
    )
    found = Bounds(np.full(len(q), np.inf), np.full(len(q), np.inf), in_the_end.method)

    def excess(x: np.ndarray, some: np.ndarray) -> np.ndarray:
        gap = tail(at.select(some.astype(int)), x, False, inverse).bounds.high - q[some.astype(int)]
        return np.where(abs(gap) < _SAME_CHANCE, 0.0, gap)

    if len(index := np.flatnonzero(finite | ~(ever > 0))):
        found.put(index, _finite_quantile(at.select(index), q[index], confidence).bounds)
    if not confidence.misses[0]:
        found.low[~finite] = least[~finite]
    elif len(index := np.flatnonzero(~finite & (in_the_end.high > q))):
        guess = distribution.quantile(at.family, np.minimum(q / in_the_end.high, 0.99) * ever, params)[index]
        found.low[index] = solve_increasing(excess, least[index], late[index], (index * 1.0,), guess=guess)
    return Answer(value, error, found)


def _whole_quantile(at: Fitted, q: np.ndarray, confidence: Confidence) -> Answer:
    """The quantile is at most k where P(X <= k) >= q, so its bounds are where that probability's bounds pass q."""
    params = at.estimates()
    value = distribution.quantile(at.family, q, params)
    first, last = (np.array(end) for end in np.broadcast_arrays(*known_ends(at.family, params), q)[:2])
    confidence = _for_inverting(at, confidence)

    def chance(k: np.ndarray, some: np.ndarray) -> Bounds:
        everywhere = first.copy()
        everywhere[some] = k
        quantity = odds_of(at, everywhere, False).select(some)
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
    quantity, inverse = smooth_quantile(at, q), _for_inverting(at, confidence)
    value, error = value_and_error(at.estimation, quantity)
    low = at.family.values.low
    found = tail(at, np.full(len(q), low), False, inverse).bounds
    ignores_corner = confidence.method == "wald" or not confidence.misses[0]
    smooth = (value > low) & ((found.high < q) | ignores_corner)
    near = np.flatnonzero(~smooth & ~np.isnan(found.low))

    def excess(end: int, x: np.ndarray, some: np.ndarray) -> np.ndarray:
        return tail(at.select(near[some]), x, False, inverse).bounds[1 - end] - q[near[some]]

    # The corner is below an estimate that is clear of the atom, so it has no bearing on the upper bound.
    clear = value[near] > low
    beyond = [found.high[near] < q[near], (found.low[near] < q[near]) & ~clear]
    for end, miss in enumerate(confidence.misses):
        ends = (
            above_atom(at.select(near), partial(excess, end), beyond[end])
            if miss
            else (low, at.family.values.high)[end]
        )
        found[end][near] = ends
    if (miss := confidence.misses[1]) and len(index := near[clear]):
        upper = replace(confidence, side="upper", level=1 - miss, miss=miss)
        found.high[index] = answer(at.estimation, quantity.select(index), upper).bounds.high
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
    params = some.estimates()
    middle = (1 + np.exp(distribution.log_density(at.family, np.full(len(index), low), params))) / 2
    guess = distribution.quantile(at.family, middle, params)

    def rounded(x: np.ndarray, elements: np.ndarray) -> np.ndarray:
        gap = excess(x, elements.astype(int))
        return np.where(abs(gap) < _SAME_CHANCE, 0.0, gap)

    found[index] = solve_increasing(rounded, low, at.family.values.high, (index * 1.0,), guess=guess)
    return found
