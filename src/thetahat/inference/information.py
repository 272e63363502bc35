"""The expected information, as the weighted sum of squared scores over values that stand for the distribution."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from thetahat.data.sample import RIGHT, Known, Sample
from thetahat.estimation.problem import Problem, Request
from thetahat.estimation.result import Estimation
from thetahat.estimation.solution import Solution, Termination
from thetahat.families.family import Family
from thetahat.likelihood import distribution
from thetahat.numerics.tolerances import BOUNDARY

_REACH = 30.0  # of the midpoint rule, in the log-odds of the distribution function
_LONG_AFTER = 100.0
_MAX_COUNTS = 60_000  # that are summed one by one


def population(family: Family, params: Known, known: Known) -> Estimation:
    """The distribution itself as if it were a fit to one row: its estimates are the true values, and its errors those
    of the expected information. They are NaN where the Cramér-Rao bound does not apply."""
    x, chances = _nodes(family, params)
    problem = Problem.of(Request(family, watched_out(Sample(x, weights=chances, known=known)), from_rows=True))
    likelihood, parameters = problem.likelihood, problem.parameters
    u = np.clip(parameters.coordinates([params[name] for name in parameters.names]), -BOUNDARY, BOUNDARY)
    scores = np.hstack([terms.scores for terms in likelihood.by_row(u)])
    information = (scores * chances) @ scores.T
    spread = np.diagonal(information)
    # The bound needs a truth inside the space, a support that stays put, and a score of mean 0 and finite variance.
    inside = (abs(u) < BOUNDARY).all() and not problem.model.bounds
    mean_is_zero = (abs(scores @ chances) < 1e-3 * np.sqrt(spread)).all()
    tails_are_light = (scores**2 @ (chances * (chances < 4e-11 * chances.max())) < 1e-2 * spread).all()
    hessian = -information if inside and mean_is_zero and tails_are_light else np.full_like(information, np.nan)
    solution = Solution._make([Termination.INTERIOR, u, 0.0, hessian, 0.0, np.zeros(len(u), bool), 0 * u, -1])
    return Estimation(likelihood, parameters, problem.observations, solution)


def _nodes(family: Family, params: Known) -> tuple[np.ndarray, np.ndarray]:
    """Values and their chances, which stand for the distribution in an expectation."""
    # A numerical quantile is slow, and mostly smooth.
    step = 0.01 if family.expressions.has_quantile or family.discrete else 0.25
    odds = np.arange(step / 2 - _REACH, _REACH, step)
    if family.discrete:
        first, last = distribution.quantile(family, expit(odds[[0, -1]]), params)
        if last - first < _MAX_COUNTS:
            x = np.arange(first, last + 1)
            return x, np.exp(distribution.log_density(family, x, params))
    low = family.values.low
    atom = np.exp(distribution.log_density(family, low, params)) if family.atom else 0.0
    cured = np.exp(distribution.log_tail(family, distribution.EVER, params, upper=True)) if family.defective else 0.0
    x = distribution.quantile(family, atom + (1 - atom - cured) * expit(odds), params)
    chances = (1 - atom - cured) * expit(odds) * expit(-odds) * step
    if family.atom:
        x, chances = np.append(low, x[x > low]), np.append(atom, chances[x > low])
    possible = distribution.log_density(family, x, params) > -np.inf  # the furthest may round onto an end
    x, chances = x[possible], chances[possible]
    return (np.append(x, np.inf), np.append(chances, cured)) if cured else (x, chances)


def watched_out(sample: Sample) -> Sample:
    """Lives that never end are censored long after the last that did."""
    if not (cured := sample.x == np.inf).any():
        return sample
    last = abs(sample.x).max(-1, where=~cured, initial=0.0, keepdims=True)
    return replace(
        sample,
        x=np.where(cured, _LONG_AFTER * np.where(last > 0, last, 1.0), sample.x),
        kind=RIGHT * cured.view(np.int8),
    )
