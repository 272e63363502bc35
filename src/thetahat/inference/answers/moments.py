"""The mean, the variance, limited means and tail values at risk."""

from functools import partial

import numpy as np

from thetahat.errors import InputError, NoEstimateError
from thetahat.families import moments
from thetahat.inference.answers import calls
from thetahat.inference.answers.answer import Answer, answer, scale_of_values, within
from thetahat.inference.answers.box import of_distribution
from thetahat.inference.confidence import Bounds, Confidence
from thetahat.inference.fitted import Fitted
from thetahat.inference.quantity import value_and_error
from thetahat.symbolic.algebra import symbol


def mean(at: Fitted, confidence: Confidence) -> Answer:
    """NaN in the elements of a batch where the fitted distribution has no mean; a single fit raises."""
    family, estimation = at.family, at.estimation
    exists = np.ones(len(at.owner), bool)
    if family.discrete and family.expressions.moving_ends and not family.mean:
        return of_distribution(at, partial(moments.mean, family.expressions), scale_of_values(at), confidence)
    if family.defective and estimation.solution.u.ndim == 1:
        raise NoEstimateError(f"{family.name} has no mean, since some lives never end. Use a quantile, or sf.")
    if family.mean_needs:
        exists = value_and_error(estimation, at.quantity(family.express(family.mean_needs, at.params), "line"))[0] > 0.5
    expression = family.expressions.mean(at.params)
    if odds := (expression / at.params.get("trials", 1)).lone("expit"):  # a chance, whose link is the logit
        value, error, (low, high, method) = answer(estimation, at.quantity(odds.args[0], "odds"), confidence)
        trials = at.given.get("trials", 1.0)
        return Answer(trials * value, trials * error, Bounds(trials * low, trials * high, method))
    quantity = at.quantity(expression, scale_of_values(at))
    exists = exists & np.isfinite(value_and_error(estimation, quantity)[0])
    if estimation.solution.u.ndim == 1 and not np.any(exists) and (estimation.solution.has_estimate or not family.mean):
        needs = f"; it would need {family.mean_needs}" if family.mean_needs and (family.mean or family.parts) else ""
        raise NoEstimateError(
            f"This {family.name} has no mean: its tail is too heavy{needs}. Use quantile(0.5), the median."
        )
    result = within(answer(estimation, quantity, confidence), *at.known_ends())
    for end, side in zip(result.bounds, (-1, 1)):  # where there is no mean its formula means nothing
        end[:] = np.where(exists | np.isnan(end), end, quantity.natural(side * np.inf))
    return Answer(np.where(exists, result.value, np.nan), np.where(exists, result.error, np.nan), result.bounds)


def variance(at: Fitted, confidence: Confidence) -> Answer:
    require_line(at, "variance")
    return of_distribution(at, partial(moments.variance, at.family.expressions), "log", confidence)


def limited_mean(at: Fitted, limit: np.ndarray, confidence: Confidence) -> Answer:
    """E[min(X, limit)]."""
    require_line(at, "limited mean")
    expressions, found = at.family.expressions, Answer.blank(len(limit))
    for chosen, build in (
        (limit < np.inf, partial(calls.limited_mean, expressions, x=symbol(calls.KNOWN))),
        (limit == np.inf, partial(moments.mean, expressions)),
    ):
        if len(index := np.flatnonzero(chosen)):
            scale = scale_of_values(at) if (limit[index] > 0).all() else "line"
            found.put(
                index, of_distribution(at.select(index), build, scale, confidence, known={calls.KNOWN: limit[index]})
            )
    return within(found, np.minimum(at.family.values.low, limit), np.minimum(at.family.values.high, limit))


def tvar(at: Fitted, q: np.ndarray, confidence: Confidence) -> Answer:
    """E[X given X > quantile(q)]. For a count it jumps with the quantile, which its standard error holds still."""
    require_line(at, "tail value at risk")
    family = at.family
    build = partial(calls.tvar, family.expressions, q=symbol(".q", positive=True))
    found = of_distribution(at, build, scale_of_values(at), confidence, jumps=family.discrete, known={".q": q})
    return within(found, family.values.low, family.values.high)


def require_line(at: Fitted, what: str) -> None:
    if at.family.periodic:
        raise InputError(f"The values of {at.family.name} are angles, which have no order and so no {what}.")
