"""The expected information, as the weighted sum of squared scores over values that stand for the distribution."""

from dataclasses import replace

import numpy as np

from thetahat.data.sample import RIGHT, Known, Sample, joined
from thetahat.estimation.problem import Problem, Request
from thetahat.estimation.result import Estimation
from thetahat.estimation.solution import Solution, Termination
from thetahat.families.family import Family
from thetahat.inference.stopping import COMPLETE, Stopping
from thetahat.likelihood import distribution
from thetahat.numerics.scipy_special import expit
from thetahat.numerics.tolerances import BOUNDARY

_REACH = 30.0  # of the midpoint rule, in the log-odds of the distribution function
_MAX_COUNTS = 60_000  # that are summed one by one


def population(family: Family, params: Known, known: Known, stopping: Stopping = COMPLETE, n: int = 1) -> Estimation:
    """The distribution itself as if it were a fit to one row: its estimates are the true values, and its errors those
    of the expected information. They are NaN where the Cramér-Rao bound does not apply. The row is
    one of the n units of a test that stops so."""
    sample = _watched(family, params, known, stopping, n)
    problem, chances = Problem.of(Request(family, sample, from_rows=True)), np.asarray(sample.weights)
    likelihood, parameters = problem.likelihood, problem.parameters
    u = np.clip(parameters.coordinates([params[name] for name in parameters.names]), -BOUNDARY, BOUNDARY)
    scores = np.hstack([terms.scores for terms in likelihood.by_row(u)])
    information = (scores * chances) @ scores.T
    if family.chances:  # whose scores always sum to 0, as their rates do not
        information = -likelihood(u).hessian
    spread = np.diagonal(information)
    # The bound needs a truth inside the space, a support that stays put, and a score of mean 0 and finite variance.
    inside = (abs(u) < BOUNDARY).all() and not problem.model.bounds
    mean_is_zero = (abs(scores @ chances) < 1e-3 * np.sqrt(spread)).all()
    largest = chances.max(where=sample.kind != RIGHT, initial=0.0)
    tails_are_light = (scores**2 @ (chances * (chances < 4e-11 * largest)) < 1e-2 * spread).all()
    hessian = -information if inside and mean_is_zero and tails_are_light else np.full_like(information, np.nan)
    solution = Solution._make([Termination.INTERIOR, u, 0.0, hessian, 0.0, np.zeros(len(u), bool), 0 * u, -1])
    return Estimation(likelihood, parameters, problem.observations, solution)


def _watched(family: Family, params: Known, known: Known, stopping: Stopping, n: int) -> Sample:
    """Weighted rows that stand for one unit of the test."""
    latest = min(stopping.time, distribution.EVER) if family.defective else stopping.time
    by_then, parts = np.exp(distribution.log_tail(family, latest, params, upper=False)), []
    for reach, chance in zip(*stopping.reaches(n)):
        end = latest if reach >= by_then else float(distribution.quantile(family, reach, params))
        x, chances = _nodes(family, params, min(reach, by_then))
        if running := np.exp(distribution.log_tail(family, end, params, upper=True)):
            x, chances = np.append(x, np.inf), np.append(chances, running)
        unit = Stopping(end if end < distribution.EVER else np.inf).observed(x, known)
        parts.append(replace(unit, weights=chance * chances))
    return joined(parts)


def _nodes(family: Family, params: Known, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """Values and their chances, which stand for this lowest share of the distribution in an expectation."""
    # A numerical quantile is slow, and mostly smooth.
    step = 0.01 if family.expressions.has_quantile or family.discrete else 0.25
    odds = np.arange(step / 2 - _REACH, _REACH, step)
    if family.discrete:
        first, last = distribution.quantile(family, reach * expit(odds[[0, -1]]), params)
        if last - first < _MAX_COUNTS:
            x = np.arange(first, last + 1)
            return x, np.exp(distribution.log_density(family, x, params))
    low = family.values.low
    atom = np.exp(distribution.log_density(family, low, params)) if family.atom else 0.0
    x = distribution.quantile(family, atom + (reach - atom) * expit(odds), params)
    chances = (reach - atom) * expit(odds) * expit(-odds) * step
    if family.atom:
        x, chances = np.append(low, x[x > low]), np.append(atom, chances[x > low])
    possible = distribution.log_density(family, x, params) > -np.inf  # the furthest may round onto an end
    return x[possible], chances[possible]
