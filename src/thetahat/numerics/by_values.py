"""Maximizing a single function of which only the values are known, and whose every derivative costs dozens of them.

Newton's method comes first. It crawls in a thin, bent valley, and stalls on a constraint or a non-differentiable ridge
of any slant. Each has its remedy here.
"""

from collections.abc import Callable

import numpy as np

from thetahat.numerics.batch import Numbers, replaced, scalar
from thetahat.numerics.evolution import evolve
from thetahat.numerics.linear import modified_step
from thetahat.numerics.newton import FINAL_INCREASE, OptimizerResult, maximize
from thetahat.numerics.objective import Objective, Restricted
from thetahat.numerics.tolerances import BOUNDARY, NEGLIGIBLE, SMALL_STEP, curvature_tolerance

Values = Callable[[np.ndarray], Numbers]  # of one point, or of the columns of an array

_ITERATIONS, _VALLEY_STEPS, _CORRECTIONS = 40, 40, 12
_REACH = BOUNDARY / 2


def maximize_by_values(
    objective: Objective, value: Values, u: np.ndarray, active: np.ndarray | None
) -> OptimizerResult:
    """As `maximize`. The coordinates that end hemmed in, by impossible points or a jump in the slope, become active."""
    result = maximize(objective, u, active, _ITERATIONS)
    if _is_lost(result):
        return result
    if not (result.converged or _hemmed_in(value, result).any()):
        result = _along_valley(objective, result)
    return result if _is_lost(result) or not _hemmed_in(value, result).any() else _by_sampling(objective, value, result)


def _is_lost(result: OptimizerResult) -> bool:
    return bool(result.active.all() or abs(result.u * ~result.active).max() > _REACH or result.value == -np.inf)


def _along_valley(objective: Objective, result: OptimizerResult) -> OptimizerResult:
    """Newton's method on the profile of the coordinate that moves most: each step leaves the floor of the valley, and
    is judged only once the other coordinates have come back to it (Golub and Pereyra 1973, variable projection)."""
    active, radius = result.active, 0.25
    for _ in range(_VALLEY_STEPS):
        _, gradient, hessian, noise = Restricted(objective, active)(result.u)
        step = modified_step(hessian, gradient, curvature_tolerance(noise), scalar(radius))
        if not (length := abs(step).max()) > SMALL_STEP or gradient @ step < NEGLIGIBLE or _is_lost(result):
            break
        trial = maximize(objective, result.u + step, replaced(active, int(abs(step).argmax()), True), _CORRECTIONS)
        result, radius = (trial, min(2 * radius, 4.0)) if trial.value > result.value else (result, length / 4)
    return maximize(objective, result.u, active, _ITERATIONS)


def _by_sampling(objective: Objective, value: Values, result: OptimizerResult) -> OptimizerResult:
    free = ~result.active

    def heights(points: np.ndarray) -> np.ndarray:
        whole = np.repeat(result.u[:, None], len(points), 1)
        whole[free] = points[..., 0].T
        return value(whole)[:, None]

    found, settled = evolve(heights, result.u[free, None], FINAL_INCREASE + result.noise, _REACH)
    top = result._replace(u=replaced(result.u, free, found[:, 0]))
    result = maximize(objective, top.u, ~free | _hemmed_in(value, top), _ITERATIONS)
    return result._replace(regular=result.regular & settled[0], converged=result.converged & settled[0])


def _hemmed_in(value: Values, result: OptimizerResult) -> np.ndarray:
    """The free coordinates in which the slope jumps. Beside a smooth peak the fall goes as the square of the step, and
    there it goes as the step."""
    u, here, steps = result.u[:, None], value(result.u), np.eye(len(result.u))[:, ~result.active]
    near, far = (2 * here - value(u - h * steps) - value(u + h * steps) for h in (1e-5, 1e-4))
    jumps = (near == np.inf) | (near > np.maximum(0.03 * far, 100 * result.noise))
    return replaced(~result.active, ~result.active, jumps)
