"""The one solver: a safeguarded Newton ascent, on a single problem or a batch.

It climbs until nothing more is to be gained and reports where it stopped. What that place means is for others to judge.
"""

from typing import NamedTuple

import numpy as np

from thetahat.numerics.lanes import Index, Lanes, choose, every, full, inner, negate, pick, revise, some, take, where
from thetahat.numerics.linear import Solved, cautious_step, solve
from thetahat.numerics.objective import Held, Objective, Point

MAX_ITERATIONS = 400
CONVERGED_GAIN = 1e-11  # the last step, which is taken on trust, is under 5e-6 standard errors
_CONVERGED_SIZE = 1e-5
_WEAK = 1e-3
_IDLE_GAIN = 1e-10
_PATIENCE = 3  # idle iterations before giving up on more
_MAX_RADIUS = 16.0
_MAX_STRIDE = 8.0


class Run(NamedTuple):
    u: np.ndarray
    value: Lanes
    gradient: np.ndarray
    hessian: np.ndarray
    noise: Lanes
    held: np.ndarray  # the coordinates that were kept where they were
    regular: Lanes  # a strict local maximum: the Newton step vanishes and the Hessian is definite
    settled: Lanes  # the value has stopped rising, though the coordinates may not have come to rest


class _State(NamedTuple):
    u: np.ndarray
    value: Lanes
    gradient: np.ndarray
    hessian: np.ndarray
    noise: Lanes
    step: np.ndarray
    gain: Lanes
    size: Lanes
    definite: Lanes  # and the step is Newton's own
    conditioning: Lanes
    converged: Lanes
    radius: Lanes
    stride: Lanes  # the multiple of the step to try next
    idle: Lanes


def curvature_floor(noise: Lanes) -> Lanes:
    """Curvature below this is rounding error; adding it keeps steps from wandering along a flat direction."""
    return 1e-13 + 10 * noise


def maximize(
    objective: Objective, u: np.ndarray, held: np.ndarray | None = None, iterations: int = MAX_ITERATIONS
) -> Run:
    if held is None:
        held = np.zeros(u.shape, bool)
    elif held.any():
        objective = Held(objective, held)
    point = objective(u)
    like = point.value
    radius = full(2.0 * max(1.0, len(u) / 4) ** 0.5, like)
    state = _plan(u, point, radius, full(1.0, like), where(abs(like) < np.inf, 0, _PATIENCE))
    if not every(state.converged):
        state = _iterate(objective, state, iterations)
    slack = 1e-7 + 100 * state.noise
    regular = state.definite & (state.gain < slack) & (state.size < 1e-3)
    if some(weak := regular & ((state.conditioning < _WEAK) | negate(state.converged))):
        # Just beside a level ridge that bends, the Hessian is definite, but the last step takes its curvature away.
        _, gradient, hessian, noise = objective(state.u + state.step)
        after = solve(hessian, gradient, curvature_floor(noise)).conditioning
        regular = regular & (negate(weak) | (abs(after - state.conditioning) < 0.1 * state.conditioning))
    if every(regular):
        u, value = state.u + state.step, state.value + state.gain
    else:
        u = where(regular, state.u + state.step, state.u)
        value = where(regular, state.value + state.gain, where(state.value < np.inf, state.value, -np.inf))
    return Run(u, value, state.gradient, state.hessian, state.noise, held, regular, state.gain < 100 * slack)


def _plan(u: np.ndarray, point: Point, radius: Lanes, stride: Lanes, idle: Lanes) -> _State:
    """The state at a point, with the step to take from it."""
    value, gradient, hessian, noise = point
    floor = curvature_floor(noise)
    newton = solve(hessian, gradient, floor)
    plain = newton.concave & (newton.size <= radius)

    if not every(plain):

        def cautious(index: Index) -> Solved:
            g = pick(gradient, index)
            step = cautious_step(pick(hessian, index), g, pick(floor, index), pick(radius, index))
            broken = 0.0 * pick(newton.gain, index)  # NaN wherever a derivative is
            return Solved(step, inner(g, step) / 2 + broken, inner(step, step) ** 0.5, False, False, 0.0)

        newton = revise(negate(plain) & (abs(value) < np.inf), newton, cautious)

    step, gain, size, _, definite, conditioning = newton
    definite = definite & plain & (abs(value) < np.inf)
    # On a thin ridge the errors hang on the last digits of the Hessian, so the estimate must be finer too.
    converged = definite & (gain < CONVERGED_GAIN * conditioning * conditioning) & (size < _CONVERGED_SIZE)
    return _State(u, *point, step, gain, size, definite, conditioning, converged, radius, stride, idle)


def _iterate(objective: Objective, state: _State, iterations: int) -> _State:
    for done in range(iterations):
        active = negate(state.converged) & (state.idle < _PATIENCE)
        if not some(active):
            break
        if type(active) is np.ndarray and np.count_nonzero(active) < 0.7 * len(active):
            return _go_on(objective, state, active, iterations - done)
        state = choose(active, _try_step(objective, state), state)
    return state


def _go_on(objective: Objective, state: _State, active: np.ndarray, iterations: int) -> _State:
    """Leave the finished lanes behind, so that a slow lane does not slow the rest."""
    return revise(active, state, lambda index: _iterate(objective.lanes(index), take(state, index), iterations))


def _try_step(objective: Objective, state: _State) -> _State:
    stride, radius = state.stride, state.radius
    u = state.u + stride * state.step
    point = objective(u)
    rise, hoped = point.value - state.value, stride * state.gain
    better = (rise >= 0.05 * hoped - 4 * state.noise) & (rise < np.inf)
    negligible = _IDLE_GAIN + 10 * state.noise
    busy = ((hoped > negligible) & (stride * state.size > 1e-17)) | (better & (rise > negligible))
    idle = where(busy, 0, state.idle + 1)

    moved = state
    if some(better):
        shortened = stride < 1
        wider = where((state.size >= 0.9 * radius) & (radius < _MAX_RADIUS), 2 * radius, radius)
        radius = where(shortened, 2 * stride * state.size + 0.05, wider)
        moved = _plan(u, point, radius, where(stride < 0.25, 4 * stride, 1.0), idle)
        better = better & (moved.gain == moved.gain)
        # The same step twice is a drift along an exponential tail, where Newton's method is only linear: hurry it.
        drifting = (
            (stride >= 1) & (abs(moved.size - state.size) < 0.15 * state.size) & (stride * state.size < _MAX_STRIDE)
        )
        if some(drifting):
            drifting = drifting & (inner(moved.step, state.step) > 0.99 * moved.size * state.size)
            moved = moved._replace(stride=where(drifting, 2 * stride, moved.stride))
        if every(better):
            return moved
    return choose(better, moved, state._replace(stride=where(stride > 1, 1.0, stride / 4), idle=idle))
