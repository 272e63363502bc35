"""Each row's score, and the expected information that follows from it."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit

from thetahat.data.sample import Sample
from thetahat.estimation.outcome import SampleOutcome
from thetahat.estimation.problem import Problem
from thetahat.estimation.verdict import Finding, Solution
from thetahat.families.family import Family
from thetahat.likelihood import distribution
from thetahat.likelihood.likelihood import Likelihood
from thetahat.likelihood.links import EDGE
from thetahat.likelihood.model import Model

_REACH = 30.0  # of the midpoint rule, in the log-odds of the distribution function
_MAX_COUNTS = 60_000  # that are summed one by one
_ROWS = 100_000  # at a time


def row_scores(model: Model, constants: list[Any], sample: Sample, u: np.ndarray) -> np.ndarray:
    """As (coordinates, rows), each at a weight of 1. Every row is made a lane of its own."""
    parts = []
    for start in range(0, sample.rows, _ROWS):
        rows = replace(sample, weights=None).map(lambda values: values[start : start + _ROWS, None])  # noqa: B023
        parts.append(
            Likelihood.of(model, constants, rows, careful=True)(np.repeat(u[:, None], len(rows.x), 1)).gradient
        )
    return np.concatenate(parts, -1)


def population(family: Family, params: dict[str, Any], known: dict[str, Any]) -> SampleOutcome:
    """The distribution itself as if it were a fit to one row: its estimates are the true values, and its errors those
    of the expected information. They are NaN where the Cramér-Rao bound does not apply."""
    x, chances = _nodes(family, params)
    problem = Problem(family, Sample(x, weights=chances, known=known), careful=True)
    likelihood = problem.likelihood
    u = np.clip(likelihood.chart.coordinates([params[name] for name in problem.model.free]), -EDGE, EDGE)
    scores = row_scores(problem.model, likelihood.constants, problem.sample, u)
    information = (scores * chances) @ scores.T
    spread = np.diagonal(information)
    # The bound needs a truth inside the space, a support that stays put, and a score of mean 0 and finite variance.
    regular = (
        (abs(u) < EDGE).all()
        and not problem.model.bounds
        and (abs(scores @ chances) < 1e-3 * np.sqrt(spread)).all()
        and (scores**2 @ (chances * (chances < 4e-11 * chances.max())) < 1e-2 * spread).all()
    )
    hessian = -information if regular else np.full_like(information, np.nan)
    solution = Solution(Finding.PEAK, u, 0.0, hessian, 0.0, np.zeros(len(u), bool), np.zeros_like(u), -1)
    return SampleOutcome(likelihood, likelihood.chart, solution, problem.sample)


def _nodes(family: Family, params: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """Values and their chances, which stand for the distribution in an expectation."""
    step = 0.01 if family.quantile or family.discrete else 0.25  # a numerical quantile is slow, and seldom has corners
    odds = np.arange(step / 2 - _REACH, _REACH, step)
    if family.discrete:
        first, last = distribution.quantile(family, expit(odds[[0, -1]]), params)
        if last - first < _MAX_COUNTS:
            x = np.arange(first, last + 1)
            return x, np.exp(distribution.log_density(family, x, params))
    x, chances = distribution.quantile(family, expit(odds), params), expit(odds) * expit(-odds) * step
    possible = distribution.log_density(family, x, params) > -np.inf  # the furthest may round onto an end
    return x[possible], chances[possible]
