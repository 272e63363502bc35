"""Forecasts of the events to come among the rows that have had none yet: within-sample prediction (Escobar and Meeker
1999, "Statistical prediction based on censored life data")."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from thetahat.errors import InputError
from thetahat.estimation.result import Estimation
from thetahat.inference import answers
from thetahat.inference.answers.answer import Answer, answer
from thetahat.inference.confidence import Bounds, Confidence
from thetahat.inference.forecast.count import count_limits
from thetahat.inference.forecast.survivors import Survivors
from thetahat.inference.intervals import bounds
from thetahat.inference.quantity import Quantity
from thetahat.inference.threshold import require_above
from thetahat.numerics.batch import columns
from thetahat.numerics.scipy_special import ndtr, ndtri

_LEVELS = 4  # at which the share's bounds are found; between them they are interpolated
INTERVALS = 1 + _LEVELS  # that one forecast costs
PREDICTIVE = "predictive"


class Forecasts(NamedTuple):
    """For each horizon in turn, in each element of the estimation."""

    expected: Answer
    prediction: Bounds  # of the count itself
    at_risk: np.ndarray


def forecast(survivors: Survivors, horizons: np.ndarray, confidence: Confidence) -> Forecasts:
    estimation = survivors.at.estimation
    answers.require_line(survivors.at, "forecast")
    require_above(survivors.at, "given", survivors.ages[survivors.weights > 0])
    if estimation.family.discrete and (horizons < 1).any():
        raise InputError(f"The lives of {estimation.family.name} are counts, so horizon must be at least 1.")
    share = survivors.share(horizons)
    at_risk, size = share.of_owners(survivors.total), len(share)
    found, count = Answer.blank(size), Bounds.blank(size)

    # Where every survivor's fate is certain under the fit, there is no slope to follow, and no bound is claimed.
    odds, slopes = share.linearized(columns(estimation.solution.u, share.owner))
    certain = ~(np.isfinite(odds) & np.isfinite(slopes).all(0))
    if len(index := np.flatnonzero(certain)):
        whole = Bounds(np.zeros(size), np.ones(size), np.where(at_risk > 0, "none", "exact").astype(object))
        found.value[index] = np.where(at_risk > 0, share.natural(odds), 0.0)[index]
        for each in (found.bounds, count):
            each.put(index, Bounds(*(field[index] for field in whole)))
        count.high[index] = at_risk[index]
    if len(index := np.flatnonzero(~certain)):
        some = share.select(index)
        found.put(index, answer(estimation, some, confidence))
        scores, shares = _confidence_distribution(estimation, some, confidence)
        limits = count_limits(scores, shares, survivors.spread(some), at_risk[index], confidence.misses)
        count.put(index, Bounds(limits[0], limits[1], np.where(np.isnan(limits[0]), "", PREDICTIVE)))
    value, error, low, high = at_risk * [found.value, found.error, *found.bounds[:2]]
    return Forecasts(Answer(value, error, Bounds(low, high, found.bounds.method)), count, at_risk)


def _confidence_distribution(
    estimation: Estimation, share: Quantity, confidence: Confidence
) -> tuple[np.ndarray, np.ndarray]:
    """Some normal scores, and the share's bound at each, as (scores, elements)."""
    reach = min(0.75 - ndtri(min(max(confidence.misses), 0.05)), 8.0)
    scores, ends = np.linspace(0.4, reach, _LEVELS), list[Sequence[np.ndarray]]()
    for miss in ndtr(-scores):
        if share.constant:
            ends.append(answer(estimation, share, confidence).bounds[:2])
        elif estimation.model.bounds:  # the two ends of an interval then miss unequally
            one_sided = (replace(confidence, level=1 - miss, miss=miss, side=side) for side in ("lower", "upper"))
            ends.append(tuple(bounds(estimation, share, each)[end] for end, each in enumerate(one_sided)))
        else:
            ends.append(
                bounds(estimation, share, replace(confidence, level=1 - 2 * miss, miss=2 * miss, side="both"))[:2]
            )
    low, high = np.array(ends).swapaxes(0, 1)
    return np.append(-scores[::-1], scores), np.sort(np.vstack([low, high]), axis=0)
