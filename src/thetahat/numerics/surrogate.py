"""Maximizing a costly function in very few evaluations, with the help of a cheap one that resembles it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from thetahat.numerics.lanes import Index
from thetahat.numerics.linear import solve
from thetahat.numerics.newton import Run, maximize
from thetahat.numerics.objective import Objective, Point, without

_PASSES = 6
_HESSIAN_ERROR = 4e-6  # relative


def maximize_guided(
    objective: Objective,
    guide: Objective,
    u: np.ndarray,
    held: np.ndarray | None = None,
    rough: Callable[[np.ndarray], Point] | None = None,
) -> Run:
    """As `maximize`, for a single problem.

    The guide, corrected to agree with the objective to second order at the last point, supplies the higher orders.
    Each pass also measures how wrong the one before was, which tells when another would change nothing.
    `rough` is a quicker objective for the first pass, whose Hessian is only an estimate.
    """
    run = maximize(guide, u, held)
    if not run.regular:  # the guide may have run far where the objective would not
        nearby = np.where(run.held, u, u + np.clip(run.u - u, -3, 3))
        return maximize(objective, nearby if objective(nearby).value > -np.inf else u, held)
    distance, reached = 0.0, u
    for done in range(_PASSES):
        at, point = run.u, (rough if rough and not done else objective)(run.u)
        if not np.isfinite(point.value):
            break
        hessian = without(point.hessian, run.held)
        scale = np.sqrt(np.abs(np.diagonal(hessian)))
        mismatch = np.abs((hessian - run.hessian) / scale / scale[:, None]).max()
        conditioning = solve(hessian, point.gradient).conditioning + 1e-300
        mismatch /= conditioning
        reached, run = at, maximize(_Corrected(guide, at, point, guide(at)), at, held)
        if not run.regular:
            break
        step = run.u - at
        previous, distance = distance, float(np.sqrt(abs(step @ hessian @ step)))  # in standard errors
        if rough and done == 1:
            # The mismatch is now the estimate's. But the guide is only a few percent out in a change that is tiny.
            change = np.abs((hessian - run.hessian) / scale / scale[:, None]).max() / conditioning
            if distance < 0.5 and mismatch < 0.02 and change < 75 * _HESSIAN_ERROR:
                return run
        if (done or not rough) and (
            distance < 1e-7 or (distance < 0.1 and mismatch * distance < _HESSIAN_ERROR * previous)
        ):
            return run
    return maximize(objective, reached, held)


@dataclass(slots=True)
class _Corrected:
    guide: Objective
    at: np.ndarray
    truth: Point
    guessed: Point

    def __call__(self, u: np.ndarray) -> Point:
        if u is self.at:
            return self.truth._replace(noise=self.truth.noise + self.guessed.noise)
        point, step = self.guide(u), u - self.at
        gradient, hessian = self.truth.gradient - self.guessed.gradient, self.truth.hessian - self.guessed.hessian
        bend = hessian @ step
        value = self.truth.value + (point.value - self.guessed.value) + float((gradient + bend / 2) @ step)
        return Point(value, point.gradient + gradient + bend, point.hessian + hessian, point.noise + self.truth.noise)

    def lanes(self, index: Index) -> "_Corrected":
        return self
