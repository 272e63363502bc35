"""Wald's intervals: the estimate and so many standard errors either side."""

from collections.abc import Sequence

import numpy as np

from thetahat.estimation.restored import Restored
from thetahat.estimation.result import Estimation
from thetahat.inference.confidence import Bounds, Confidence
from thetahat.inference.quantity import Quantity, delta_variance, scaled_estimate, value_and_error
from thetahat.inference.regression.leverage import Leverage
from thetahat.numerics.batch import columns, inner, replaced
from thetahat.numerics.scipy_special import expit, stdtrit

ROBUST = "robust (Bell-McCaffrey)"
_SLIGHT = 0.2  # of a standard error: a bias that takes half a point from a 95% interval
Scores = Sequence[np.ndarray | float]  # standard errors from the estimate to each end


def wald(estimation: Estimation, quantity: Quantity, confidence: Confidence) -> Bounds:
    return _plain(estimation, quantity, confidence.normal_scores)


def wald_link(estimation: Estimation, quantity: Quantity, confidence: Confidence) -> Bounds:
    return _on_link(estimation, quantity, confidence.normal_scores)


def wald_link_where_sound(estimation: Estimation, quantity: Quantity, confidence: Confidence) -> Bounds:
    """Of a loaded fit. Wald's interval takes an end of the support that rests on a row as known, so there is none
    where that end's own error would count."""
    assert isinstance(estimation, Restored)
    result, parameters, u = wald_link(estimation, quantity, confidence), estimation.parameters, estimation.solution.u
    for j, link in enumerate(parameters.links):
        if step := estimation.findings.end_errors.get(link.name):
            inside = parameters.jets(u)[0][j] - np.sign(link.side(u[j])) * step
            moved = replaced(u, j, link.placed(inside, parameters.constants_of(j)))
            t, error = scaled_estimate(estimation, quantity)
            shift = quantity.linearized(columns(moved, quantity.owner))[0] - t
            for end in result[:2]:
                end[~(abs(shift) < _SLIGHT * error)] = np.nan
    return result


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
