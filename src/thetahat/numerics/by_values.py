"""Maximizing a single function of which only the values are known, and whose every derivative costs dozens of them.

Quasi-Newton steps come first, and then Newton's method, which at a smooth maximum needs only the one Hessian. It crawls
in a thin, bent valley, and stalls on a constraint or a non-differentiable ridge of any slant. Each has its remedy here.
"""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from thetahat.numerics.batch import Numbers, replaced, scalar
from thetahat.numerics.evolution import evolve
from thetahat.numerics.linear import modified_step
from thetahat.numerics.newton import FINAL_INCREASE, OptimizerResult, maximize
from thetahat.numerics.objective import Objective, Restricted
from thetahat.numerics.quasi_newton import QuasiNewton
from thetahat.numerics.sampled import Sampled
from thetahat.numerics.tolerances import BOUNDARY, NEGLIGIBLE, SMALL_STEP, curvature_tolerance

Values = Callable[[np.ndarray], Numbers]  # of one point, or of the columns of an array

_ITERATIONS, _VALLEY_STEPS, _CORRECTIONS = 40, 40, 12
_REACH = BOUNDARY / 2
_QUASI_STEPS = 40  # for each coordinate
_QUASI_RADIUS = 2.0  # a Hessian that is only learnt can send a long step past the peak, onto a plateau


class Differenced(Objective, Protocol):
    """An objective whose derivatives are made from its values."""

    @property
    def sampled(self) -> Sampled: ...

    def value(self, u: np.ndarray) -> Numbers: ...

    def expect(self, hessian: np.ndarray) -> None:
        """Take a hint of the next Hessian."""

    def is_smooth_at(self, u: np.ndarray) -> bool:
        """Whether the last derivatives have shown that."""


def maximize_by_values(objective: Differenced, u: np.ndarray, active: np.ndarray | None) -> OptimizerResult:
    """As `maximize`. The coordinates that end hemmed in, by impossible points or a jump in the slope, become active."""
    value, active = objective.value, np.zeros(len(u), bool) if active is None else active
    result = maximize(objective, _climbed(objective, u, ~active), active, _ITERATIONS)
    if _is_lost(result) or (result.regular and objective.is_smooth_at(result.u)):
        return result
    if not (result.converged or _hemmed_in(value, result).any()):
        result = _along_valley(objective, result)
    return result if _is_lost(result) or not _hemmed_in(value, result).any() else _by_sampling(objective, value, result)


def _climbed(objective: Differenced, u: np.ndarray, free: np.ndarray) -> np.ndarray:
    """As far as quasi-Newton steps go."""
    if not free.any():
        return u
    steps = _QUASI_STEPS * (len(u) + 2)
    top = maximize(QuasiNewton(objective.sampled.of_some(free, u)), u[free], None, steps, _QUASI_RADIUS)
    if np.isfinite(top.hessian).all():
        objective.expect(
            top.hessian if free.all() else replaced(-np.eye(len(u)), free & free[:, None], top.hessian.flat)
        )
    return replaced(u, free, top.u)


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
