"""The one optimizer: Newton's method in a trust region, on a single problem or a batch.

Each iteration plans a step from the quadratic model, tries a fraction of it, and accepts that if the objective rose by
a share of the predicted increase (Nocedal and Wright 2006, Numerical Optimization, sections 3.4 and 4.1). It stops when
nothing more is to be gained, and reports where. What that place means is for the classifier to say.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from thetahat.numerics.batch import (
    NO,
    Index,
    Mask,
    Numbers,
    choose,
    every,
    full,
    inner,
    negate,
    norm,
    pick,
    revise,
    some,
    take,
    where,
)
from thetahat.numerics.linear import NewtonStep, modified_step, solve
from thetahat.numerics.objective import Evaluation, Objective, Restricted
from thetahat.numerics.tolerances import SMALL_STEP, curvature_tolerance

MAX_ITERATIONS = 400
FINAL_INCREASE = 1e-11  # the last step, which is taken on trust, is then under 5e-6 standard errors
_FINAL_LENGTH = 1e-5
_IDLE_INCREASE = 1e-10
_PATIENCE = 3  # idle iterations before giving up on more
_SUFFICIENT = 0.05  # the share of the predicted increase that a step must deliver
_MAX_RADIUS = 16.0
_MAX_EXTRAPOLATION = 8.0


class OptimizerResult(NamedTuple):
    u: np.ndarray
    value: Numbers
    gradient: np.ndarray
    hessian: np.ndarray
    noise: Numbers
    active: np.ndarray  # the coordinates that were held where they were
    regular: Mask  # a strict local maximum: the Newton step vanishes and the Hessian is negative definite
    converged: Mask  # the value has stopped rising, though the coordinates may not have come to rest


class _Iterate(NamedTuple):
    u: np.ndarray
    value: Numbers
    gradient: np.ndarray
    hessian: np.ndarray
    noise: Numbers
    step: np.ndarray
    increase: Numbers  # that the quadratic model predicts of the step
    length: Numbers
    definite: Mask  # and the step is Newton's own
    conditioning: Numbers
    done: Mask
    radius: Numbers
    fraction: Numbers  # the multiple of the step to try next
    idle: Numbers  # iterations in a row that had nothing to gain


Value = Callable[[np.ndarray], Numbers]
_Step = Callable[[Objective, _Iterate], _Iterate]


def maximize(
    objective: Objective,
    u: np.ndarray,
    active: np.ndarray | None = None,
    iterations: int = MAX_ITERATIONS,
    max_radius: float = _MAX_RADIUS,
    value: Value | None = None,
    least_increase: float = 0.0,
) -> OptimizerResult:
    """A single problem whose derivatives are costly can give its `value` alone, by which each step is judged first.
    Away from a strict maximum, the search stops after a few steps that promise and gain under `least_increase`."""
    if active is None:
        active = np.zeros(u.shape, bool)
    elif np.count_nonzero(active):
        objective = Restricted(objective, active)
    first = objective(u)
    radius = full(max(2.0, len(u) ** 0.5), first.value)
    state = _plan(u, first, radius, full(1.0, first.value), where(abs(first.value) < np.inf, 0, _PATIENCE))
    if not every(state.done):
        state = _iterate(objective, state, iterations, partial(_try_step, max_radius, least_increase, value))
    return _result(objective, state, active)


def _plan(u: np.ndarray, here: Evaluation, radius: Numbers, fraction: Numbers, idle: Numbers) -> _Iterate:
    """The iterate at a point, with the step to take from it."""
    value, gradient, hessian, noise = here
    floor = curvature_tolerance(noise)  # added to the curvature, it keeps steps from wandering along a flat direction
    newton = solve(hessian, gradient, floor)
    unmodified = newton.concave & (newton.length <= radius)
    if not every(unmodified):

        def modified(index: Index) -> NewtonStep:
            g = pick(gradient, index)
            step = modified_step(pick(hessian, index), g, pick(floor, index), pick(radius, index))
            broken = 0.0 * pick(newton.increase, index)  # NaN wherever a derivative is
            return NewtonStep(step, inner(g, step) / 2 + broken, norm(step), NO, NO, broken)

        newton = revise(negate(unmodified) & (abs(value) < np.inf), newton, modified)
    step, increase, length, _, definite, conditioning = newton
    definite = definite & unmodified & (abs(value) < np.inf)
    # On a thin ridge the errors hang on the last digits of the Hessian, so the estimate must be finer too.
    done = definite & (increase < FINAL_INCREASE * conditioning * conditioning) & (length < _FINAL_LENGTH)
    return _Iterate(u, *here, step, increase, length, definite, conditioning, done, radius, fraction, idle)


def _iterate(objective: Objective, state: _Iterate, iterations: int, step: _Step) -> _Iterate:
    for used in range(iterations):
        going = negate(state.done) & (state.idle < _PATIENCE)
        if not some(going):
            break
        if type(going) is np.ndarray and np.count_nonzero(going) < 0.7 * len(going):
            # Leave the finished elements behind, so that a slow one does not slow the rest.
            return revise(going, state, partial(_iterate_some, objective, state, iterations - used, step))
        state = choose(going, step(objective, state), state)
    return state


def _iterate_some(objective: Objective, state: _Iterate, iterations: int, step: _Step, index: Index) -> _Iterate:
    return _iterate(objective.select(index), take(state, index), iterations, step)


def _try_step(
    max_radius: float, least_increase: float, value: Value | None, objective: Objective, state: _Iterate
) -> _Iterate:
    fraction = state.fraction
    u = state.u + fraction * state.step
    there = Evaluation(value(u), state.gradient, state.hessian, state.noise) if value else objective(u)
    rise, predicted = there.value - state.value, fraction * state.increase
    accepted = (rise >= _SUFFICIENT * predicted - 4 * state.noise) & (rise < np.inf)
    negligible = _IDLE_INCREASE + 10 * state.noise
    promising = (predicted > negligible) & (state.increase > least_increase) & (fraction * state.length > 1e-17)
    idle = where(promising | (accepted & (rise > negligible + least_increase)), 0, state.idle + 1)
    moved = state
    if some(accepted):
        there = objective(u) if value else there
        moved = _plan(u, there, _next_radius(state, max_radius), where(fraction < 0.25, 4 * fraction, 1.0), idle)
        accepted = accepted & (moved.increase == moved.increase)
        moved = _extrapolated(state, moved)
        if every(accepted):
            return moved
    return choose(accepted, moved, state._replace(fraction=where(fraction > 1, 1.0, fraction / 4), idle=idle))


def _next_radius(state: _Iterate, max_radius: float) -> Numbers:
    """After a step that was accepted: twice its length if it had to be shortened or was at the edge of the region."""
    radius = state.radius
    wider = where((state.length >= 0.9 * radius) & (radius < max_radius), 2 * radius, radius)
    return where(state.fraction < 1, 2 * state.fraction * state.length + 0.05, wider)


def _extrapolated(last: _Iterate, state: _Iterate) -> _Iterate:
    """The same step twice is a drift along an exponential tail, where Newton's method is only linear: hurry it."""
    repeated = (last.fraction >= 1) & (abs(state.length - last.length) < 0.15 * last.length)
    if not some(repeated := repeated & (last.fraction * last.length < _MAX_EXTRAPOLATION)):
        return state
    parallel = inner(state.step, last.step) > 0.99 * state.length * last.length
    return state._replace(fraction=where(repeated & parallel, 2 * last.fraction, state.fraction))


def _result(objective: Objective, state: _Iterate, active: np.ndarray) -> OptimizerResult:
    slack = 1e-7 + 100 * state.noise
    regular = state.definite & (state.increase < slack) & (state.length < SMALL_STEP)
    if some(doubtful := regular & ((state.conditioning < SMALL_STEP) | negate(state.done))):
        # Just beside a level ridge that bends, the Hessian is definite, but the last step takes its curvature away.
        _, gradient, hessian, noise = objective(state.u + state.step)
        after = solve(hessian, gradient, curvature_tolerance(noise)).conditioning
        regular = regular & (negate(doubtful) | (abs(after - state.conditioning) < 0.1 * state.conditioning))
    if every(regular):
        u, value = state.u + state.step, state.value + state.increase
    else:
        u = where(regular, state.u + state.step, state.u)
        value = where(regular, state.value + state.increase, where(state.value < np.inf, state.value, -np.inf))
    converged = state.increase < 100 * slack
    return OptimizerResult(u, value, state.gradient, state.hessian, state.noise, active, regular, converged)
