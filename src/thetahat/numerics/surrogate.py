"""Maximizing a costly function in very few evaluations, with the help of a cheap one that resembles it.

The surrogate is corrected to agree with the objective to second order at the last point, and so supplies only the
higher orders: the additive correction of Eldred, Giunta and Collis (2004), "Second-order corrections for
surrogate-based optimization with model hierarchies".
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from thetahat.numerics.batch import Index
from thetahat.numerics.linear import solve
from thetahat.numerics.newton import OptimizerResult, maximize
from thetahat.numerics.objective import Evaluation, Objective, decoupled

_PASSES = 7
_HESSIAN_ERROR = 4e-6  # relative: the standard errors are then right to five digits
_SURROGATE_ERROR = 1 / 75  # the share of a change in the Hessian that the surrogate gets wrong


def maximize_with_surrogate(
    objective: Objective,
    surrogate: Objective,
    u: np.ndarray,
    active: np.ndarray | None = None,
    rough: Callable[[np.ndarray, np.ndarray | None], Evaluation] | None = None,
    rough_error: float = 0.0,
) -> OptimizerResult:
    """As `maximize`, for a single problem. Each pass measures how wrong the one before was, which tells when another
    would change nothing. `rough` is a quicker objective, whose Hessian is an estimate, with this relative error, or
    the one that it is given."""
    result = maximize(surrogate, u, active)
    if not result.regular:  # the surrogate may have run far where the objective would not
        nearby = np.where(result.active, u, u + np.clip(result.u - u, -3, 3))
        return maximize(objective, nearby if objective(nearby).value > -np.inf else u, active)
    distance, change, reached, estimated = 0.0, np.inf, u, False
    for done in range(_PASSES):
        at, after_estimate = result.u, estimated
        # A second rough pass is made if an exact one would still be too far from the top to be the last.
        estimated = rough is not None and done < 2 and _SURROGATE_ERROR * change * rough_error > _HESSIAN_ERROR
        exact = rough(at, result.hessian if done else None) if rough and estimated else objective(at)
        if not np.isfinite(exact.value):
            break
        hessian = decoupled(exact.hessian, result.active)
        scale = np.sqrt(np.abs(np.diagonal(hessian)))
        scales = scale * scale[:, None] * (solve(hessian, exact.gradient).conditioning + 1e-300)
        mismatch = np.abs((hessian - result.hessian) / scales).max()

        reached, result = at, maximize(_Corrected(surrogate, at, exact, surrogate(at)), at, active)
        if not result.regular:
            break
        step = result.u - at
        previous, distance = distance, float(np.sqrt(abs(step @ hessian @ step)))  # in standard errors
        change = np.abs((hessian - result.hessian) / scales).max()
        # After an estimate the mismatch is that of the estimate, so judge by the change that is to come.
        slight = distance < 0.5 and mismatch < 0.02 and _SURROGATE_ERROR * change < _HESSIAN_ERROR
        close = distance < 0.1 and change * max(mismatch, _SURROGATE_ERROR) < _HESSIAN_ERROR
        settled = distance < 1e-7 or (distance < 0.1 and mismatch * distance < _HESSIAN_ERROR * previous)
        if not estimated and (settled or (close and not done) or (after_estimate and (slight or close))):
            return result
    return maximize(objective, reached, active)


@dataclass(slots=True)
class _Corrected:
    surrogate: Objective
    at: np.ndarray
    exact: Evaluation
    approximate: Evaluation

    def __call__(self, u: np.ndarray) -> Evaluation:
        exact, approximate = self.exact, self.approximate
        if u is self.at:
            return exact._replace(noise=exact.noise + approximate.noise)
        here, step = self.surrogate(u), u - self.at
        gradient, hessian = exact.gradient - approximate.gradient, exact.hessian - approximate.hessian
        change = hessian @ step
        value = exact.value + (here.value - approximate.value) + float((gradient + change / 2) @ step)
        return Evaluation(value, here.gradient + gradient + change, here.hessian + hessian, here.noise + exact.noise)

    def select(self, index: Index) -> "_Corrected":
        return self
