"""Maximizing a single function of which only the values are known, and whose every derivative costs dozens of them.

Quasi-Newton steps come first, and then Newton's method, which at a smooth maximum needs only the one Hessian. It crawls
in a thin, bent valley, and stalls on a constraint or a non-differentiable ridge of any slant. Each has its remedy here.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from thetahat.numerics.batch import replaced, scalar
from thetahat.numerics.box import Box
from thetahat.numerics.differenced import Differenced
from thetahat.numerics.evolution import evolve
from thetahat.numerics.linear import modified_step
from thetahat.numerics.newton import FINAL_INCREASE, OptimizerResult, maximize
from thetahat.numerics.objective import decoupled
from thetahat.numerics.quasi_newton import QuasiNewton
from thetahat.numerics.tolerances import BOUNDARY, NEGLIGIBLE, NOTICEABLE, SMALL_STEP, curvature_tolerance

Method = Callable[[Differenced, np.ndarray], OptimizerResult]  # of maximizing from a point

_ITERATIONS, _VALLEY_STEPS, _CORRECTIONS = 40, 40, 12
_REACH = BOUNDARY / 2
_BOXES = 6  # since the units that suit a poor start do not suit the top
_PRESSURE, _OFF_BOUND = 1e-4, 0.01  # a slope and a step, in the units of a `Box`
_QUASI_STEPS = 40  # for each coordinate
_QUASI_RADIUS = 2.0  # a Hessian that is only learnt can send a long step past the peak, onto a plateau


def maximize_by_values(objective: Differenced, u: np.ndarray, active: np.ndarray | None) -> OptimizerResult:
    """As `maximize`. The coordinates that end hemmed in, by impossible points or a jump in the slope, become active."""
    return _with_held(_within_bounds, objective, u, np.zeros(len(u), bool) if active is None else active)


def climb(objective: Differenced, u: np.ndarray) -> OptimizerResult:
    """As far as quasi-Newton steps go. Its Hessian, and so whether it is regular, is only a guess."""
    return maximize(
        QuasiNewton(objective.sampled), u, None, _QUASI_STEPS * (len(u) + 2), _QUASI_RADIUS, objective.value
    )


def _with_held(method: Method, objective: Differenced, u: np.ndarray, active: np.ndarray) -> OptimizerResult:
    """No differences are taken along the active coordinates."""
    if not active.any():
        return method(objective, u)
    if active.all():
        return maximize(objective, u, active)
    free = ~active
    found = method(objective.of_some(free, u), u[free])
    hessian = decoupled(replaced(np.zeros((len(u), len(u))), free & free[:, None], found.hessian.flat), active)
    if found.regular:
        objective.guess = hessian
    u, gradient = replaced(u, free, found.u), replaced(0 * u, free, found.gradient)
    return found._replace(u=u, gradient=gradient, hessian=hessian, active=replaced(active, free, found.active))


def _newton(objective: Differenced, u: np.ndarray, iterations: int = _ITERATIONS) -> OptimizerResult:
    return maximize(objective, u, None, iterations, value=objective.value)


def _within_bounds(objective: Differenced, u: np.ndarray) -> OptimizerResult:
    """Where there are many, the search begins by finding those that the function presses against."""
    if not objective.ends.are_many or objective.value(u) == -np.inf:
        return _search(objective, u)
    top = u
    for _ in range(_BOXES):
        box = Box(objective.sampled.values, objective.ends, top)
        z = box.maximum(box.rise, 0 * u)[0]
        top = box.coordinates(z)
        if not box.rise(z[None])[0] > 1:
            break
    inward = -np.sign(top) * (abs(top) == BOUNDARY)
    # A bound that nothing presses against may be the end of a level ridge, which holding it would hide.
    pressed = box.slopes(box.rise, z) * inward < -_PRESSURE
    top = box.coordinates(z + _OFF_BOUND * inward * ~pressed)
    levels_off = abs(objective.value(np.where(pressed, top / 4, top)) - objective.value(top)) < NOTICEABLE
    if not (levels_off and objective.value(top) > objective.value(u) - 1):
        return _search(objective, u)
    return _with_held(_search, objective, top, pressed)


def _search(objective: Differenced, u: np.ndarray) -> OptimizerResult:
    top = climb(objective, u)
    if np.isfinite(top.hessian).all():
        objective.guess = top.hessian
    result = _newton(objective, top.u)
    if _is_lost(result) or (result.regular and objective.is_smooth_at(result.u)):
        return result
    if not (result.converged or _hemmed_in(objective, result).any()):
        result = _along_valley(objective, result)
    return result if _is_lost(result) or not _hemmed_in(objective, result).any() else _by_sampling(objective, result)


def _is_lost(result: OptimizerResult) -> bool:
    return bool(abs(result.u).max(initial=0.0) > _REACH or result.value == -np.inf)


def _along_valley(objective: Differenced, result: OptimizerResult) -> OptimizerResult:
    """Newton's method on the profile of the coordinate that moves most: each step leaves the floor of the valley, and
    is judged only once the other coordinates have come back to it (Golub and Pereyra 1973, variable projection)."""
    radius, correct = 0.25, partial(_newton, iterations=_CORRECTIONS)
    for _ in range(_VALLEY_STEPS):
        _, gradient, hessian, noise = objective(result.u)
        step = modified_step(hessian, gradient, curvature_tolerance(noise), scalar(radius))
        if not (length := abs(step).max()) > SMALL_STEP or gradient @ step < NEGLIGIBLE or _is_lost(result):
            break
        trial = _with_held(correct, objective, result.u + step, np.arange(len(step)) == abs(step).argmax())
        result, radius = (trial, min(2 * radius, 4.0)) if trial.value > result.value else (result, length / 4)
    return _newton(objective, result.u)


def _by_sampling(objective: Differenced, result: OptimizerResult) -> OptimizerResult:
    def heights(points: np.ndarray) -> np.ndarray:
        return objective.sampled.values(points[..., 0])[:, None]

    found, settled = evolve(heights, result.u[:, None], FINAL_INCREASE + result.noise, _REACH)
    top = result._replace(u=found[:, 0])
    result = _with_held(_newton, objective, top.u, _hemmed_in(objective, top))
    return result._replace(regular=result.regular & settled[0], converged=result.converged & settled[0])


def _hemmed_in(objective: Differenced, result: OptimizerResult) -> np.ndarray:
    """The coordinates in which the slope jumps. Beside a smooth peak the fall goes as the square of the step, and
    there it goes as the step."""
    u, value, steps = result.u[:, None], objective.value, np.eye(len(result.u))
    here = value(result.u)
    near, far = (2 * here - value(u - h * steps) - value(u + h * steps) for h in (1e-5, 1e-4))
    return (near == np.inf) | (near > np.maximum(0.03 * far, 100 * result.noise))
