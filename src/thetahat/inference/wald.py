"""Wald's intervals: the estimate and so many standard errors either side."""

from collections.abc import Sequence

import numpy as np

from thetahat.estimation.result import Estimation
from thetahat.inference.confidence import Bounds, Confidence
from thetahat.inference.quantity import Quantity, delta_variance, scaled_estimate, value_and_error
from thetahat.inference.regression.leverage import Leverage
from thetahat.numerics.batch import columns, inner
from thetahat.numerics.scipy_special import expit, stdtrit

ROBUST = "robust (Bell-McCaffrey)"
Scores = Sequence[np.ndarray | float]  # standard errors from the estimate to each end


def wald(estimation: Estimation, quantity: Quantity, confidence: Confidence) -> Bounds:
    return _plain(estimation, quantity, confidence.normal_scores)


def wald_link(estimation: Estimation, quantity: Quantity, confidence: Confidence) -> Bounds:
    return _on_link(estimation, quantity, confidence.normal_scores)


def robust(estimation: Estimation, quantity: Quantity, confidence: Confidence) -> Bounds:
    """On the link scale, with sandwich errors that are corrected for leverage, and Student's t."""
    if not (estimation.sandwich and estimation.observations.in_memory):
        return Bounds.blank(len(quantity))
    widening, df = robust_law(estimation, quantity)
    scores = [-side * widening * stdtrit(df, miss) if miss else side * np.inf for side, miss in confidence.sides]
    return _on_link(estimation, quantity, scores)._replace(method=np.full(len(quantity), ROBUST, object))


def robust_law(estimation: Estimation, quantity: Quantity) -> tuple[np.ndarray, np.ndarray]:
    """The corrected standard error as a multiple of the reported one, and its degrees of freedom."""
    slopes = quantity.linearized(columns(estimation.solution.u, quantity.owner))[1]
    leverage = Leverage(estimation)
    variance = inner(slopes, leverage.cov @ slopes)
    return np.sqrt(variance / delta_variance(estimation, quantity, slopes)), leverage.df(slopes)


def has_link(quantity: Quantity) -> np.ndarray:
    return np.isfinite(quantity.natural(-np.inf)) | np.isfinite(quantity.natural(np.inf))


def _plain(estimation: Estimation, quantity: Quantity, scores: Scores) -> Bounds:
    value, error = value_and_error(estimation, quantity)
    value = np.where(quantity.of_owners(estimation.solution.has_estimate), value, np.nan)
    least, most = quantity.natural(-np.inf), quantity.natural(np.inf)
    low, high = (np.clip(value + score * error, least, most) for score in scores)
    return Bounds(low, high, np.full(len(value), "wald", object))


def _on_link(estimation: Estimation, quantity: Quantity, scores: Scores) -> Bounds:
    """On the log or the logit scale. For a quantity on the whole line that is the plain interval."""
    linked = has_link(quantity)
    result = Bounds.blank(len(quantity)) if linked.all() else _plain(estimation, quantity, scores)
    if linked.any():
        t, error = scaled_estimate(estimation, quantity)
        t = np.where(quantity.of_owners(estimation.solution.has_estimate), t, np.nan)
        for end, score in zip(result, scores):
            on_odds = quantity.scale == "odds"
            found = expit(np.sinh(t) + score * error * np.cosh(t)) if on_odds else quantity.natural(t + score * error)
            end[linked] = found[linked]
        result.method[linked] = "wald_link"
    return result
