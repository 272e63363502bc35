"""Limits for the number of events itself, which allow for the error of the estimates.

The count's distribution is averaged over a confidence distribution for the expected share of events, as in the
predictive distributions of Tian, Meng, Nordman and Meeker (2022, "Predicting the number of future events"). Theirs
comes from a bootstrap. This one is the share's bounds at every level (Shen, Liu and Xie 2018), so nothing is simulated.

At each share, the rows' hazards keep their fitted proportions. The count is then a sum of unequal trials, and is taken
as the shifted binomial with the same three moments (Peköz, Röllin, Čekanavičius and Shwartz 2009, "A three-parameter
binomial approximation"), which is exact where the rows have one age.
"""

from functools import cache, partial

import numpy as np

from thetahat.numerics.roots import solve_increasing
from thetahat.numerics.scipy_special import betaincc, expit, logit

_STEP, _WIDEST = 0.25, 12.0  # of the classes of the rows' log-hazards, about that of their mean
_CLASSES = np.arange(-_WIDEST, _WIDEST + _STEP, _STEP)
_FACTORS = np.exp(np.arange(-25, 18, _STEP))  # by which all the hazards are multiplied
_NODES = 161  # of the average over the levels
_FAR = 60.0  # log-odds that stand for a share of 0 or 1


def spread_of(log_hazards: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weight in each class of the rows' cumulative hazards over the horizon, as (elements, classes)."""
    finite = np.isfinite(log_hazards) & (weights > 0)
    mean = np.where(finite, weights * np.exp(np.minimum(log_hazards, _WIDEST)), 0).sum(1) / (finite * weights).sum(1)
    relative = np.nan_to_num(log_hazards - np.log(np.where(mean > 0, mean, 1.0))[:, None]).clip(-_WIDEST, _WIDEST)
    cells = np.rint((relative + _WIDEST) / _STEP).astype(int) + len(_CLASSES) * np.arange(len(weights))[:, None]
    return np.bincount(cells.ravel(), weights.ravel(), len(weights) * len(_CLASSES)).reshape(len(weights), -1)


def count_limits(
    scores: np.ndarray, shares: np.ndarray, spread: np.ndarray, at_risk: np.ndarray, misses: tuple[float, float]
) -> np.ndarray:
    """`shares` has the bounds at each normal score, as (scores, elements). NaN where one is missing."""
    # The outermost stretch of each side is continued, since bounds so far out are slow to find and count for little.
    scores, known = _extended(scores), _extended(logit(shares).clip(-_FAR, _FAR)).clip(-_FAR, _FAR)
    nodes = np.linspace(scores[0], scores[-1], _NODES)
    density, odds = np.exp(-(nodes**2) / 2), np.array([np.interp(nodes, scores, each) for each in known.T])
    trials, chance, shift = _shifted_binomial(odds, spread, at_risk)

    def excess(count: np.ndarray, element: np.ndarray, wanted: float) -> np.ndarray:
        some = element.astype(int)
        successes = count[:, None] - shift[some]
        up_to = betaincc(successes + 1, trials[some] - successes, chance[some])
        up_to = np.where(successes <= -1, 0.0, np.where(successes >= trials[some], 1.0, up_to))
        return up_to @ density / density.sum() - wanted

    limits, elements = np.array([0 * at_risk, np.ceil(at_risk)]), np.arange(len(at_risk), dtype=float)
    for end, wanted in enumerate((misses[0], 1 - misses[1])):
        if misses[end]:
            guess = np.rint(
                at_risk * expit(odds[:, np.searchsorted(density.cumsum() / density.sum(), wanted) % _NODES])
            )
            reaches = partial(excess, wanted=wanted)
            limits[end] = solve_increasing(reaches, 0.0, np.ceil(at_risk), (elements,), integer=True, guess=guess)
    return np.where(np.isnan(shares).any(0), np.nan, np.minimum(limits, at_risk))


def _extended(values: np.ndarray) -> np.ndarray:
    """By two more steps at each end of the first axis."""
    return np.concatenate([[3 * values[0] - 2 * values[1]], values, [3 * values[-1] - 2 * values[-2]]])


def _shifted_binomial(odds: np.ndarray, spread: np.ndarray, at_risk: np.ndarray) -> tuple[np.ndarray, ...]:
    """Its trials, chance and shift, at each of these log-odds of the share."""
    p, q = _chances()
    events, survivors, variance, of_events, of_survivors = (
        spread @ each for each in (p, q, p * q, p * p * q, p * q * q)
    )
    # What is interpolated is each one's departure from that of equal risks.
    tabled = np.log(events / survivors)
    departures = variance * at_risk[:, None] / (events * survivors), np.log(of_events / of_survivors) - tabled
    usable = np.isfinite(tabled + sum(departures))
    evenness, tilt = (
        np.array([np.interp(x, known[kept], y[kept]) for x, known, y, kept in zip(odds, tabled, each, usable)])
        for each in departures
    )
    chance = expit(odds + tilt)
    trials = evenness * at_risk[:, None] * expit(odds) * expit(-odds) / (chance * expit(-odds - tilt))
    return trials, chance, np.maximum(at_risk[:, None] * expit(odds) - trials * chance, 0.0)


@cache
def _chances() -> tuple[np.ndarray, np.ndarray]:
    """Of an event and of none, as (classes, factors)."""
    hazards = np.outer(np.exp(_CLASSES), _FACTORS)
    return -np.expm1(-hazards), np.exp(-hazards)
