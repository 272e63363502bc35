"""Limits for one new value, which allow for the error of the estimates.

The bounds of a quantile at every level make a confidence distribution for it. Averaging the fitted distribution over
that gives a predictive one (Shen, Liu and Xie 2018, "Prediction with confidence: a general framework for predictive
inference"): a new value is the bound, at a random level, of a random quantile. With exact bounds in a location-scale
model, its limits are exact too.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from thetahat.data.support import known_ends
from thetahat.estimation.restored import refuse_without_rows
from thetahat.inference.answers import Answer, above_atom, quantile, tail
from thetahat.inference.confidence import Bounds, Confidence
from thetahat.inference.cutoffs import resting_on_rows
from thetahat.inference.fitted import Fitted
from thetahat.inference.linear_model import is_linear_model, new_value_params
from thetahat.inference.quantity import value_and_error
from thetahat.likelihood import distribution
from thetahat.numerics.roots import solve_increasing
from thetahat.numerics.scipy_special import ndtr, ndtri, roots_hermitenorm

_LEVELS = 6  # nodes of the Gauss-Hermite rule over the levels
_QUANTILES, _CELLS = 17, 400  # even in normal scores: those whose bounds are found, and those that are interpolated
_AT_ONCE = 500  # distributions
INTERVALS = _LEVELS // 2 * _QUANTILES  # that the limits of one distribution cost


def new_value(at: Fitted, _: np.ndarray, confidence: Confidence) -> Answer:
    """The value is the fitted median. NaN where there is no estimate."""
    family, count = at.family, len(at.owner)
    params = {name: value_and_error(at.estimation, at.quantity(each))[0] for name, each in at.params.items()}
    estimated = np.atleast_1d(at.estimation.solution.has_estimate)[at.owner]
    exact = np.atleast_1d(is_linear_model(at.estimation))[at.owner]
    limits, method = np.full((2, count), np.nan), np.full(count, "", object)
    if exact.any():
        centre, method[exact] = at.quantity(at.params[next(iter(family.params))]), "exact (Student)"
        for limit, (side, miss) in zip(limits, confidence.sides):
            shifted = new_value_params(at.estimation, centre, params, miss, side)
            limit[exact] = distribution.quantile(family, np.full(count, 0.5), shifted)[exact]
    rest = np.flatnonzero(estimated & ~exact)
    for index in (rest[start : start + _AT_ONCE] for start in range(0, len(rest), _AT_ONCE)):
        some = {name: values[index] for name, values in params.items()}
        limits[:, index] = (_from_tails if family.discrete or family.atom else _of_measurements)(
            at.select(index), some, confidence
        )
        method[index] = "predictive" if at.estimation.has_rows else "predictive (from Wald's bounds)"
    for limit, miss, end in zip(limits, confidence.misses, _support(at)):
        limit[estimated] = limit[estimated] if miss else end[estimated]
    if not at.estimation.has_rows and np.isnan(limits[:, estimated]).any():  # a quantile had no Wald's bounds
        refuse_without_rows()
    median = distribution.quantile(family, np.full(count, 0.5), params)
    return Answer(median, np.full(count, np.nan), Bounds(limits[0], limits[1], method))


def _support(at: Fitted) -> list[np.ndarray]:
    """As far as it does not depend on what is estimated."""
    known = {name: values for name, values in at.given.items() if name in at.params}
    return [end + np.zeros(len(at.owner)) for end in known_ends(at.family, known)]


def _at_levels(
    at: Fitted, ask: Callable[[Confidence], Answer], confidence: Confidence
) -> tuple[np.ndarray, np.ndarray]:
    """The bounds at each node, as (nodes, elements), and the nodes' weights."""
    scores, weights = roots_hermitenorm(_LEVELS)
    found = np.empty((_LEVELS, len(at.owner)))
    for node, score in enumerate(scores[: _LEVELS // 2]):
        if resting_on_rows(at.estimation).any():  # the two ends of an interval then miss unequally
            one_sided = (replace(confidence, level=ndtr(-score), side=side) for side in ("lower", "upper"))
            found[[node, -1 - node]] = [ask(each).bounds[end] for end, each in enumerate(one_sided)]
        else:
            found[[node, -1 - node]] = ask(replace(confidence, level=1 - 2 * ndtr(score), side="both")).bounds[:2]
    return found, weights / weights.sum()


def _of_measurements(at: Fitted, params: distribution.Params, confidence: Confidence) -> np.ndarray:
    from scipy.interpolate import PchipInterpolator

    count, reach = len(at.owner), min(3 - ndtri(min(max(confidence.misses), 0.05)), 7.5)
    scores, edges = np.linspace(-reach, reach, _QUANTILES), np.linspace(-reach, reach, _CELLS + 1)
    grid, shares = at.select(np.tile(np.arange(count), _QUANTILES)), ndtr(scores).repeat(count)
    table, weights = _at_levels(grid, lambda each: quantile(grid, shares, each), confidence)

    # Interpolate on a scale where the quantiles are nearly straight. An open bound lies far out on it.
    (low, high), (first, last) = _support(at), distribution.quantile(at.family, np.array([[0.05], [0.95]]), params)
    origin, unit = (
        np.where(low > -np.inf, low, (first + last) / 2),
        np.where(low > -np.inf, (first - low) * 1e-12, last - first),
    )
    scaled = np.arcsinh((table.reshape(_LEVELS, _QUANTILES, count) - origin) / unit)
    far = 100 + abs(scaled[np.isfinite(scaled)]).max(initial=0)
    curves = PchipInterpolator(scores, np.nan_to_num(scaled, posinf=far, neginf=-far), axis=1)(edges)

    def excess(t: np.ndarray, index: np.ndarray, chance: float) -> np.ndarray:
        """On each curve the score at which it passes t, and from those the chance of a value below t."""
        own = curves[:, :, index.astype(int)]
        cell = (own <= t).sum(1, keepdims=True).clip(1, _CELLS)
        before, after = (np.take_along_axis(own, cell - back, 1)[:, 0] for back in (1, 0))
        share = np.nan_to_num((t - before) / (after - before)).clip(0, 1)
        gap = ndtri(weights @ ndtr(edges[cell[:, 0] - 1] + share * (edges[1] - edges[0]))) - ndtri(chance)
        return np.where(abs(gap) < 1e-8, 0.0, gap)

    ends, elements = (curves.min((0, 1)), curves.max((0, 1))), np.arange(count, dtype=float)
    chances = (confidence.misses[0] or 0.5, 1 - (confidence.misses[1] or 0.5))
    t = np.array([solve_increasing(partial(excess, chance=chance), *ends, (elements,)) for chance in chances])
    limits = np.where(abs(t) > far - 100, t * np.inf, origin + unit * np.sinh(t)).clip(low, high)
    return np.where(np.isnan(scaled).any((0, 1)), np.nan, limits)


def _from_tails(at: Fitted, params: distribution.Params, confidence: Confidence) -> np.ndarray:
    """Where values have mass. The chance of one up to k is the mean of the bounds of `cdf(k)`."""
    count, (below, above) = len(at.owner), confidence.misses
    chances, twice = np.repeat([below or 0.5, 1 - (above or 0.5)], count), np.tile(np.arange(count), 2)

    def excess(k: np.ndarray, index: np.ndarray, chance: np.ndarray) -> np.ndarray:
        some = at.select(index.astype(int))
        table, weights = _at_levels(some, lambda each: tail(some, k, False, each), confidence)
        return weights @ table - chance

    if at.family.atom:
        beyond = excess(np.full(2 * count, at.family.values.low), twice, chances) < 0
        found = above_atom(at.select(twice), lambda x, some: excess(x, twice[some], chances[some]), beyond)
        return found.reshape(2, count)
    start = distribution.quantile(at.family, chances, {name: values[twice] for name, values in params.items()})
    low, high = (end[twice] for end in _support(at))
    return solve_increasing(excess, low, high, (twice * 1.0, chances), integer=True, guess=start).reshape(2, count)
