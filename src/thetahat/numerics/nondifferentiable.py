"""Maximizing a function that is not differentiable in some coordinates, where Newton's method has nothing to go by.

Such a coordinate is found by bracketing the change of sign of its slope, with the others at their best. Each new point
is where the tangents at the two ends cross (Kelley 1960, the cutting-plane method), kept inside by bisection.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from thetahat.numerics.batch import (
    YES,
    Index,
    Mask,
    Numbers,
    choose,
    every,
    full,
    inner,
    negate,
    pick,
    replaced,
    revise,
    some,
    take,
    where,
)
from thetahat.numerics.linear import solve
from thetahat.numerics.newton import MAX_ITERATIONS, OptimizerResult, maximize
from thetahat.numerics.objective import Objective, decoupled
from thetahat.numerics.tolerances import BOUNDARY, TINY_STEP, curvature_tolerance, level_tolerance, slope_tolerance

_BESIDE = TINY_STEP / 10  # where the one-sided slopes are taken
_NARROWEST = TINY_STEP / 100  # bracket
_REACH = BOUNDARY / 2
_PROBES = 80
_INNER_ITERATIONS = 40
_SHORT = 0.5  # a step over which a quadratic model holds roughly


class Nondifferentiable(NamedTuple):
    """The coordinates in which an objective is not differentiable."""

    surely: Sequence[int] = ()  # at every row, as a Laplace's location: always found by bracketing
    possibly: Sequence[int] = ()  # those, and the ones to bracket only if Newton's method stalls


class _BracketEnd(NamedTuple):
    t: Numbers
    value: Numbers
    slope: Numbers


class _Probe(NamedTuple):
    u: np.ndarray
    value: Numbers
    slope: Numbers


def maximize_nondifferentiable(
    objective: Objective,
    u: np.ndarray,
    active: np.ndarray | None,
    coordinates: Nondifferentiable,
    iterations: int = MAX_ITERATIONS,
) -> OptimizerResult:
    """As `maximize`. A coordinate that ends on a non-differentiable point joins the active set."""
    surely, possibly = coordinates
    if not possibly:
        return maximize(objective, u, active, iterations)
    active = np.zeros(u.shape, bool) if active is None else active
    at_first = active.copy()
    at_first[list(surely)] = True
    result = maximize(objective, u, at_first)
    for j in possibly:
        needed = negate(active[j]) & (result.value > -np.inf) & (j in surely or negate(result.converged))
        result = revise(needed, result, partial(bracket, objective, result, j, j in surely))

    def all_at_once(index: Index) -> OptimizerResult:
        """With one coordinate held, another may have run off to where the slope says nothing."""
        lenient, old = Nondifferentiable((), possibly), take(result, index)
        new = maximize_nondifferentiable(objective.select(index), pick(u, index), pick(active, index), lenient)
        return choose(new.value > old.value + level_tolerance(old.noise), new, old)

    return revise(negate(result.regular), result, all_at_once) if surely else result


def bracket(objective: Objective, first: OptimizerResult, j: int, surely: bool, index: Index) -> OptimizerResult:
    objective, first = objective.select(index), take(first, index)
    flat, active = slope_tolerance(first.noise), replaced(first.active, j, True)
    result = first if surely else maximize(objective, first.u, active)
    t = origin = result.u[j]
    slope = objective(replaced(result.u, j, t - _BESIDE)).gradient[j]
    if every((slope > flat) & (objective(replaced(result.u, j, t + _BESIDE)).gradient[j] < -flat)):
        return result

    here, u = _BracketEnd(t, result.value, slope), result.u
    low, high = (_BracketEnd(full(side * np.inf, t), result.value, slope) for side in (-1, 1))
    for probe in range(_PROBES):
        low, high = choose(here.slope > 0, here, low), choose(here.slope > 0, high, here)
        going = (abs(here.slope) > flat) & (high.t - low.t > _NARROWEST) & (abs(t - origin) < _REACH)
        if not some(going):
            break
        widening = t + np.copysign(4e-3 * 4.0**probe, here.slope)
        t = where(going, where(high.t - low.t < np.inf, _between(low, high, bisect=probe % 5 == 4), widening), t)
        trial = _probe(objective, replaced(u, j, t), j, active, going)
        possible = trial.value > -np.inf
        u = where(going & possible, trial.u, u)
        here = choose(
            going, _BracketEnd(t, trial.value, where(possible, trial.slope, np.copysign(1, origin - t))), here
        )

    result = revise((u != result.u).any(0), result, partial(_at_best, objective, u, active))
    smooth = maximize(objective, result.u, replaced(active, j, False), iterations=3)
    slope_jumps = (abs(t - origin) < _REACH) & (surely or abs(here.slope) > flat)
    return choose(slope_jumps & negate(smooth.regular), result, smooth)


def _probe(objective: Objective, u: np.ndarray, j: int, active: np.ndarray, needed: Mask, steps: int = 3) -> _Probe:
    """With the free coordinates at their best. One Newton step serves if its error, which is of the order of its
    increase, cannot change the sign of the slope."""
    value, gradient, hessian, noise = objective(u)
    newton = solve(decoupled(hessian, active), np.where(active, 0.0, gradient), curvature_tolerance(noise))
    slope = gradient[j] + inner(hessian[j], newton.step)
    sound = newton.definite & (newton.length < _SHORT) & (abs(value) < np.inf)
    serves = sound & (newton.increase < abs(slope) / 50)

    def in_full(index: Index) -> _Probe:
        if steps and every(pick(sound, index)):
            return _probe(objective.select(index), pick(u + newton.step, index), j, pick(active, index), YES, steps - 1)
        found = _at_best(objective, u, active, index)
        return _Probe(found.u, found.value, objective.select(index)(found.u).gradient[j])

    return revise(needed & negate(serves), _Probe(u + newton.step, value + newton.increase, slope), in_full)


def _at_best(objective: Objective, u: np.ndarray, active: np.ndarray, index: Index) -> OptimizerResult:
    return maximize(objective.select(index), pick(u, index), pick(active, index), _INNER_ITERATIONS)


def _between(low: _BracketEnd, high: _BracketEnd, bisect: bool) -> Numbers:
    """The tangents cross within about width^2 of a non-differentiable point, if there is only one between the ends."""
    width = high.t - low.t
    share = np.divide(high.value - low.value - high.slope * width, (low.slope - high.slope) * width)
    parabola = abs(share - 0.5) < 0.01  # whose tangents always cross halfway, but whose slope is a straight line
    share = where(parabola, np.divide(low.slope, low.slope - high.slope), share)
    margin = np.clip(width, 1e-4, 0.2)
    return low.t + width * where((share == share) & (not bisect), np.clip(share, margin, 1 - margin), 0.5)
