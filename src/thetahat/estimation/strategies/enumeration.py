"""Trying every value of the parameters that are whole numbers, where the formula may say nothing of those between."""

import itertools
import math

import numpy as np

from thetahat.estimation.problem import Problem
from thetahat.estimation.search import Search, Strategy
from thetahat.numerics.batch import NO, choose, full, negate, where
from thetahat.numerics.tolerances import NEAR, level_tolerance

_FEW_VALUES = 64  # of an endless range, that many are tried
_MOST_COMBINATIONS = 4096


def _listed(problem: Problem) -> dict[int, range]:
    """For each coordinate with few values, or whose parameter the formula compares, the values to try."""
    whole = [(j, link) for j, link in enumerate(problem.parameters.links) if link.domain.whole]
    listed = {}
    for j, link in whole:
        low, high = link.domain.low, link.domain.high
        if high - low < _FEW_VALUES or link.variable in problem.model.compared:
            first = int(low if low > -math.inf else min(high - _FEW_VALUES, -_FEW_VALUES // 2))
            listed[j] = range(first, int(high if high - low < math.inf else min(high, first + _FEW_VALUES)) + 1)
    return listed


def _try_every_value(search: Search) -> None:
    """They take the place of the best point so far, which lies between them, unless that is beyond them all."""
    problem, between, listed = search.problem, search.best, _listed(search.problem)
    if math.prod(map(len, listed.values())) > _MOST_COMBINATIONS:
        search.outdone = True
        return
    parameters, values = problem.parameters, problem.parameters.jets(between.u)[0]
    beyond = np.any([(values[j] < each[0] - 0.5) | (values[j] > each[-1] + 0.5) for j, each in listed.items()], 0)
    best, tied = between._replace(value=where(beyond, between.value, -np.inf)), NO
    for combination in itertools.product(*listed.values()):
        u, active = np.where(abs(between.u) < NEAR, between.u, 0.0), np.zeros_like(between.active)
        for j, value in zip(listed, combination):
            u[j] = parameters.links[j].placed(full(np.float64(value), best.value), parameters.constants_of(j))
            active[j] = True
        new = search.maximize_from(u, active=active)
        higher = new.value > best.value + level_tolerance(new.noise)
        tied = negate(higher) & (tied | (abs(new.value - best.value) <= level_tolerance(new.noise)))
        best = choose(higher, new, best)
    search.best, search.tied = best, tied


ENUMERATION = Strategy(lambda problem: problem.unhinted and _listed(problem), _try_every_value)
