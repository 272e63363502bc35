"""Maximizing under inequality constraints by the barrier method (Boyd and Vandenberghe 2004, "Convex Optimization",
section 11.3): add a multiple of the logarithms of the slacks, and let that multiple fall toward 0."""

from dataclasses import dataclass

import numpy as np

from thetahat.numerics.batch import NO, Index, Mask, Numbers, choose, diagonal, every, negate, pick, revise
from thetahat.numerics.newton import OptimizerResult, maximize
from thetahat.numerics.objective import Evaluation, Objective
from thetahat.numerics.tolerances import NEGLIGIBLE, TINY_STEP

_WEIGHTS = 10.0 ** -np.arange(1, 13, 1.5)
_ITERATIONS = 60  # for each weight


@dataclass(slots=True)
class _WithBarrier:
    objective: Objective
    barrier: Objective
    weight: float

    def __call__(self, u: np.ndarray) -> Evaluation:
        return Evaluation(*(own + self.weight * added for own, added in zip(self.objective(u), self.barrier(u))))

    def select(self, index: Index) -> "_WithBarrier":
        return _WithBarrier(self.objective.select(index), self.barrier, self.weight)


def onto_constraints(
    objective: Objective, barrier: Objective | None, result: OptimizerResult, start: np.ndarray
) -> OptimizerResult:
    """Where Newton's method went from `start` to no regular maximum, since constraints may have stopped it.

    The Hessian then has the barrier's curvature in it, so a regular maximum is a strict one along the constraints.
    """
    if barrier is None:
        return result

    def again(index: Index) -> OptimizerResult:
        found = _central_path(objective.select(index), barrier, pick(start, index), pick(result.active, index))
        old = OptimizerResult(*(pick(field, index) for field in result))
        return choose((found.value > old.value - NEGLIGIBLE) & is_touching(barrier, found.u), found, old)

    return revise(negate(result.regular) & (result.value > -np.inf), result, again)


def _central_path(objective: Objective, barrier: Objective, u: np.ndarray, active: np.ndarray) -> OptimizerResult:
    regular = NO
    for weight in _WEIGHTS:
        result = maximize(_WithBarrier(objective, barrier, weight), u, active, _ITERATIONS)
        # The curvature across the constraints soon drowns that along them, so the last sure sight of it counts.
        u, regular = result.u, result.regular if weight > NEGLIGIBLE else regular & result.converged
        if weight < NEGLIGIBLE and every(_distance(barrier, u) < TINY_STEP / 10):
            break
    return result._replace(value=objective(u).value, regular=regular)


def is_touching(barrier: Objective, u: np.ndarray) -> Mask:
    return _distance(barrier, u) < NEGLIGIBLE


def _distance(barrier: Objective, u: np.ndarray) -> Numbers:
    """To the nearest constraint, roughly."""
    return abs(diagonal(barrier(u).hessian)).sum(0) ** -0.5
