"""The fits of a batch of simulated samples. Each gives which have an estimate, as the real one does, and the values."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from thetahat.data.sample import Sample
from thetahat.estimation.estimate import estimate
from thetahat.estimation.problem import Problem, Request
from thetahat.families.family import Family
from thetahat.likelihood.distribution import Params
from thetahat.numerics.newton import maximize

_ITERATIONS = 40


def refit(family: Family, batch: Sample) -> tuple[np.ndarray, Params]:
    estimation = estimate(_without_scan(family) if batch.kind is not None or batch.truncated else family, batch)
    return estimation.solution.has_estimate, dict(zip(estimation.names, estimation.estimates))


def refit_nearby(family: Family, batch: Sample, truth: Params) -> tuple[np.ndarray, Params]:
    """At the regular maximum that the truth leads to. It is for samples whose full search would be slow.
    A higher maximum that is missed makes the simulated misfit larger, so the test errs toward passing."""
    problem = Problem.of(Request(family, batch))
    parameters = problem.parameters
    start = parameters.coordinates([truth[name] + np.zeros(len(batch.x)) for name in parameters.names])
    found = maximize(problem.likelihood, np.where(np.isfinite(start), start, 0.0), iterations=_ITERATIONS)
    return found.regular, dict(zip(parameters.names, parameters.values(found.u)))


@lru_cache(maxsize=16)
def _without_scan(family: Family) -> Family:
    """Where rows need tails, trying the location at each would take most of the time, and change little."""
    hints = family.hints
    return family.changed(hints=replace(hints, location=None)) if hints and hints.location else family
