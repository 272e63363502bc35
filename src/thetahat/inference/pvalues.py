"""The test of one value of a quantity. Its p-value is the chance of a miss at which the interval just reaches it.

Most methods give that directly. For the others the interval is found at one level after another.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from thetahat.estimation.result import Estimation
from thetahat.inference import cutoffs
from thetahat.inference.confidence import Confidence
from thetahat.inference.intervals import BLIND_TO_POLES, STUDENT, batches, bounds
from thetahat.inference.linear_model import Pivots, is_linear_model
from thetahat.inference.modified.root import corrections
from thetahat.inference.profile.ends import may_have_other_branches
from thetahat.inference.profile.held import held_at
from thetahat.inference.profile.newton import LEAST_ROOT
from thetahat.inference.profile.path import ProfilePath
from thetahat.inference.quantity import Quantity, scaled_estimate, value_and_error
from thetahat.inference.wald import ROBUST, has_link, robust_law
from thetahat.numerics.batch import columns
from thetahat.numerics.roots import solve_increasing
from thetahat.numerics.scipy_special import ndtr, ndtri, stdtr
from thetahat.progress import track

# That bracket a p-value, from 1 to the least that a float holds. The search starts at Wald's score, but no lower than
# the middle: with no maximum, one at a level near 0 cannot be found and is left open.
_SCORES = (1e-3, 0.03, 0.5, 2.0, 4.0, 8.0, 16.0, 37.0)
_FIRST = _SCORES.index(2.0)
# Further out, a regression's profile may crawl along a singularity. A p-value of 1e-15 then errs on the high side.
_BEFORE_SINGULARITY = 8.0
_CLOSE = 1e-7  # in the score, which is about as well as the ends are known
_CLOSE_IF_TINY = 1e-3  # which gives two digits of a regression's p-value below 1e-4, whose intervals are slow


class Tested(NamedTuple):
    """For each element. The statistic is positive where the estimate is above the value."""

    statistic: np.ndarray
    pvalue: np.ndarray
    df: np.ndarray  # of Student's t; infinite where the statistic is a normal score

    @classmethod
    def normal(cls, score: np.ndarray) -> "Tested":
        return cls(score, 2 * ndtr(-abs(score)), np.full(len(score), np.inf))


def two_sided(
    estimation: Estimation, quantity: Quantity, value: np.ndarray, confidence: Confidence, methods: np.ndarray
) -> Tested:
    """`methods` describes each element's interval under this confidence."""
    result = Tested(*np.full((3, len(value)), np.nan))
    linear = bool(np.all(is_linear_model(estimation)))
    for method in set(methods):
        direct = _linear_model if linear and method.startswith("exact") else _DIRECT.get(method)
        if direct and not (quantity.poles and confidence.method not in BLIND_TO_POLES):
            every = np.flatnonzero(methods == method)
            by_formula = direct in (_linear_model, _wald, _wald_link)
            for index in [every] if by_formula else track(batches(estimation, every), "Tests"):
                for whole, part in zip(result, direct(estimation, quantity.select(index), value[index])):
                    whole[index] = part
    for i in track(np.flatnonzero(np.isnan(result.pvalue)), "Tests"):
        score = np.array([_by_inversion(estimation, quantity.select(np.array([i])), value[i], confidence)])
        for whole, part in zip(result, Tested.normal(score)):
            whole[i] = part[0]
    return result


def _by_inversion(estimation: Estimation, quantity: Quantity, value: float, confidence: Confidence) -> float:
    from scipy.optimize import brentq

    (estimate,), (error,) = value_and_error(estimation, quantity)
    wald = (estimate - value) / error if estimation.solution.has_estimate else 0.0
    # Only the end toward the value matters. Where the support rests on a row, each end's level depends on the other's.
    one_end = abs(wald) > _SCORES[_FIRST] and not (cutoffs.resting_on_rows(estimation).any() or quantity.poles)
    side = ("lower" if wald > 0 else "upper") if one_end else "both"

    @cache
    def interval(score: float) -> tuple[float, float]:
        low, high, _ = bounds(estimation, quantity, replace(confidence, side=side, miss=(2 - one_end) * ndtr(-score)))
        return low[0], high[0]

    def gap(score: float) -> float:
        """Positive while the value is outside."""
        low, high = interval(score)
        return float(np.fmax(low - value, value - high))

    hints = estimation.family.hints
    may_be_singular = estimation.parameters.has_covariates and (not hints or hints.singular or estimation.model.curves)
    scores = [score for score in _SCORES if score <= _BEFORE_SINGULARITY or not may_be_singular]
    first = max(i for i, score in enumerate(scores) if i == _FIRST or score < abs(wald))
    start = next((i for i in range(first, -1, -1) if gap(scores[i]) > 0), None)
    if start is None:
        return 0.0 if gap(scores[_FIRST]) <= 0 else np.nan
    sign, unit = 1 if value < interval(scores[start])[0] else -1, min(gap(scores[start]), 1e300)

    def outside(score: float) -> float:
        """Finite, for the root finder. An end that has just reached the value counts as having passed it."""
        return float(np.arctan(gap(score) / unit)) if abs(gap(score)) > 0 else -1e-9

    for inner, outer in pairwise(scores[start:]):
        if outside(outer) < 0:
            tiny = estimation.parameters.has_covariates and inner > _SCORES[_FIRST]
            return sign * brentq(outside, inner, outer, xtol=_CLOSE_IF_TINY if tiny else _CLOSE)
    return sign * (_BEFORE_SINGULARITY if may_be_singular else np.inf)


def _on_scale(quantity: Quantity, value: np.ndarray) -> np.ndarray:
    """The inverse of `natural`."""

    def excess(t: np.ndarray, index: np.ndarray) -> np.ndarray:
        return quantity.select(index.astype(int)).natural(t) - value[index.astype(int)]

    at_zero, slope = quantity.from_scale(np.zeros(len(value)), *quantity.args)
    t = (value - at_zero) / slope  # which is all that a coefficient needs
    if len(index := np.flatnonzero(quantity.reach < np.inf)):
        t[index] = solve_increasing(excess, -np.inf, np.inf, (index * 1.0,))
    return np.select([value <= quantity.natural(-np.inf), value >= quantity.natural(np.inf)], [-np.inf, np.inf], t)


def _linear_model(estimation: Estimation, quantity: Quantity, value: np.ndarray) -> Tested:
    pivots = Pivots.of(estimation, quantity)
    distance = pivots.distance_to(_on_scale(quantity, value))
    below, above = pivots.tails(distance)
    score = np.where(below < above, -ndtri(below), ndtri(above))
    statistic = np.where(pivots.is_central, -distance / pivots.stretch, score)
    return Tested(statistic, 2 * np.minimum(below, above), np.where(pivots.is_central, pivots.df, np.inf))


def _wald(estimation: Estimation, quantity: Quantity, value: np.ndarray) -> Tested:
    estimate, error = value_and_error(estimation, quantity)
    return Tested.normal((estimate - value) / error)


def _wald_link(estimation: Estimation, quantity: Quantity, value: np.ndarray) -> Tested:
    t, error = scaled_estimate(estimation, quantity)
    plain = _wald(estimation, quantity, value).statistic
    return Tested.normal(np.where(has_link(quantity), (t - _on_scale(quantity, value)) / error, plain))


def _robust(estimation: Estimation, quantity: Quantity, value: np.ndarray) -> Tested:
    widening, df = robust_law(estimation, quantity)
    statistic = _wald_link(estimation, quantity, value).statistic / widening
    return Tested(statistic, 2 * stdtr(df, -abs(statistic)), df)


def _signed_root(estimation: Estimation, quantity: Quantity, value: np.ndarray) -> np.ndarray:
    """NaN where one local search cannot be trusted to find the profile."""
    target, count = _on_scale(quantity, value), len(value)
    if (
        estimation.nondifferentiable.possibly
        or quantity.switches
        or may_have_other_branches(estimation)
        or estimation.solution.value == np.inf
    ):
        return np.full(count, np.nan)
    start = ProfilePath.of(estimation, quantity, np.ones(count), np.ones(count)).start
    return held_at(estimation, quantity, np.where(np.isfinite(target), target, np.nan), start).r


def _profile(estimation: Estimation, quantity: Quantity, value: np.ndarray) -> Tested:
    return Tested.normal(-_signed_root(estimation, quantity, value))


def _student(estimation: Estimation, quantity: Quantity, value: np.ndarray) -> Tested:
    r = _signed_root(estimation, quantity, value)
    return Tested.normal(np.sign(r) * ndtri(cutoffs.student_miss(r, *cutoffs.measurements(estimation, quantity))))


def _modified(estimation: Estimation, quantity: Quantity, value: np.ndarray) -> Tested:
    score, target = np.full(len(value), np.nan), _on_scale(quantity, value)
    if quantity.switches or may_have_other_branches(estimation):
        return Tested.normal(score)
    estimate, error = scaled_estimate(estimation, quantity)
    distance = np.where(np.isfinite(target), target - estimate, np.nan)
    held = np.copysign(np.maximum(abs(distance), LEAST_ROOT * error), distance)
    for index, correction in corrections(estimation, quantity):
        u = columns(estimation.solution.u, quantity.owner[index])
        point = held_at(estimation, quantity.select(index), (estimate + held)[index], u, correction)
        score[index] = -(point.r * (distance / held)[index] + point.correction)
    if len(index := np.flatnonzero(np.isnan(score))):  # where r* has no value, an end would be calibrated too
        score[index] = _student(estimation, quantity.select(index), value[index]).statistic
    return Tested.normal(score)


# By the description of the interval.
_DIRECT: dict[str, Callable[[Estimation, Quantity, np.ndarray], Tested]] = {
    "wald": _wald,
    "wald_link": _wald_link,
    ROBUST: _robust,
    "profile": _profile,
    STUDENT: _student,
    "modified": _modified,
    "modified (one end calibrated)": _modified,
}
