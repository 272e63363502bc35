"""Trying every value of a parameter that is a whole number or from a set: its formula may not hold in between."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from thetahat.estimation.search import Search, Strategy
from thetahat.likelihood.parameter_map import ParameterMap
from thetahat.likelihood.protocol import Likelihood
from thetahat.numerics.batch import NO, choose, full, negate, where
from thetahat.numerics.newton import OptimizerResult
from thetahat.numerics.tolerances import BOUNDARY, NEAR, level_tolerance

_FEW_VALUES = 64  # of an endless range, that many are tried
MOST_COMBINATIONS = 4096


def listed_values(parameters: ParameterMap) -> dict[int, Sequence[float]]:
    """For each coordinate with few values, or whose parameter the formula compares, the values to try."""
    listed: dict[int, Sequence[float]] = {}
    for j, link in enumerate(parameters.links):
        low, high = link.domain.low, link.domain.high
        if link.domain.members:
            listed[j] = link.domain.members
        elif link.domain.whole and (high - low < _FEW_VALUES or link.variable in parameters.model.compared):
            first = int(low if low > -math.inf else min(high - _FEW_VALUES, -_FEW_VALUES // 2))
            listed[j] = range(first, int(high if high - low < math.inf else min(high, first + _FEW_VALUES)) + 1)
    return listed


def unless_impossible(likelihood: Likelihood, result: OptimizerResult) -> OptimizerResult:
    """An end of a range is evaluated just inside it, so a row that is impossible there costs only some tens. That can
    beat the next value of a set. It shows in a likelihood that keeps falling on the way to the end."""
    discrete = np.array([link.domain.discrete for link in likelihood.parameters.links])
    on_end = (discrete & (abs(result.u.T) == BOUNDARY)).T
    if not on_end.any():
        return result
    near, nearer = (likelihood.value(np.where(on_end, result.u / times, result.u)) for times in (6, 4))
    falls = (nearer < near - 1) & (result.value < nearer - 1)
    return result._replace(value=where(falls, -np.inf, result.value))


def _try_every_value(search: Search) -> None:
    """They take the place of the best point so far, which lies between them, unless that is beyond them all."""
    problem, between, listed = search.problem, search.best, listed_values(search.problem.parameters)
    if math.prod(map(len, listed.values())) > MOST_COMBINATIONS:
        search.outdone = True
        return
    parameters, values = problem.parameters, problem.parameters.jets(between.u)[0]
    beyond = np.any([(values[j] < each[0] - 0.5) | (values[j] > each[-1] + 0.5) for j, each in listed.items()], 0)
    best, tied = between._replace(value=where(beyond, between.value, -np.inf)), NO
    counts, follows_best, paired = len(listed) == 1 and all(isinstance(each, range) for each in listed.values()), NO, NO
    for combination in itertools.product(*listed.values()):
        u, active = np.where(abs(between.u) < NEAR, between.u, 0.0), np.zeros_like(between.active)
        for j, value in zip(listed, combination):
            u[j] = parameters.links[j].placed(full(np.float64(value), best.value), parameters.constants_of(j))
            active[j] = True
        new = unless_impossible(problem.likelihood, search.maximize_from(u, active=active))
        higher = new.value > best.value + level_tolerance(new.noise)
        level = (abs(new.value - best.value) <= level_tolerance(new.noise)) & (new.value > -np.inf)
        neighbour = level & follows_best & counts
        tied, paired = negate(higher) & (tied | (level & negate(neighbour))), negate(higher) & (paired | neighbour)
        best, follows_best = choose(higher | neighbour, new, best), higher
    search.best, search.tied, search.neighbours_tie = best, tied, paired


ENUMERATION = Strategy(lambda problem: problem.unhinted and listed_values(problem.parameters), _try_every_value)
