"""The chance of a value above x, or up to it."""

from dataclasses import replace

import numpy as np

from thetahat.inference.answers.answer import Answer, answer, smooth_quantile
from thetahat.inference.answers.box import over_box
from thetahat.inference.confidence import Bounds, Confidence
from thetahat.inference.fitted import Fitted
from thetahat.inference.intervals import bounds
from thetahat.inference.quantity import Quantity, value_and_error
from thetahat.likelihood import distribution
from thetahat.numerics.batch import columns
from thetahat.numerics.roots import solve_increasing
from thetahat.numerics.scipy_special import expit

_FURTHEST_ODDS = 30.0  # a q any nearer to 1 has too few digits


def tail(at: Fitted, x: np.ndarray, upper: bool, confidence: Confidence) -> Answer:
    """P(X > x) if `upper`, else P(X <= x). `x` has an entry for each element."""
    support, estimation = at.family.values, at.estimation
    x = np.floor(x) if support.whole else x

    def boxed() -> Answer:
        return over_box(at, lambda p: np.exp(distribution.log_tail(at.family, x, p, upper)), confidence, (0.0, 1.0))

    if support.whole and at.family.expressions.moving_ends:
        return boxed()
    quantity = odds_of(at, x, upper)
    value, error = value_and_error(estimation, quantity)
    low, high = at.known_ends()
    beneath, beyond = x <= low - support.step, x >= high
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
                found.put(index, Bounds(*(field[index] for field in boxed().bounds)))
    for end, miss in enumerate(confidence.misses):
        if not miss:
            found[end][~certain & ~np.isnan(found[end])] = end
    return Answer(value, np.where(certain, 0.0, error), found)


def odds_of(at: Fitted, x: np.ndarray, upper: bool) -> Quantity:
    odds = at.family.expressions.log_odds(at.params, at.family.observed())
    return at.quantity(-odds if upper else odds, "odds", x=x)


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
        return bounds(at.estimation, smooth_quantile(at, q).select(some), confidence)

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
