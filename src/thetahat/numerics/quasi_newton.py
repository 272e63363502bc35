"""An objective whose Hessian is learnt from its gradients, so that a step costs `k + 1` values and not `k^2`.

The update is BFGS with Powell's damping (Nocedal and Wright 2006, Numerical Optimization, sections 6.1 and 18.3). A
Hessian that began as a guess is also rescaled after a long step (Oren and Luenberger 1974, self-scaling variable metric
algorithms). It is always definite, so it shows the way and proves nothing.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from thetahat.numerics.batch import Index, Numbers
from thetahat.numerics.objective import Evaluation, stacked
from thetahat.numerics.sampled import Sampled, conjugate_axes
from thetahat.numerics.tolerances import ROUNDING

_FIRST_STEP = 1e-4  # in the coordinates, before any curvature is known
_STEP = 10.0  # in standard errors, times the root of the rounding error
_DAMPING = 0.2  # the share of the curvature along a step that one update must leave
_RESCALING = 100.0  # the most, in one step
_AGREEMENT = 1e-3  # of a given gradient with the values, as a part of its length in standard errors, or of 1


class QuasiNewton:
    """Of a single problem."""

    def __init__(self, function: Sampled, last: tuple[np.ndarray, Evaluation] | None = None) -> None:
        """`last` is a point at which the Hessian is known."""
        self._function, self._last, self._guessed = function, last, last is None

    def __call__(self, u: np.ndarray) -> Evaluation:
        value = self._function.value(u)
        noise = 2 * ROUNDING * (1 + min(abs(float(value)), 1e300))
        if value == -math.inf:
            return Evaluation._make([value, u * math.nan, np.full((len(u), len(u)), math.nan), noise])
        if self._last is None:
            gradient, hessian = self._first(u, value)
        else:
            before, (_, slopes, hessian, _) = self._last
            gradient = self._gradient(u, value, hessian, _STEP * noise**0.5)
            hessian = _updated(hessian, u - before, slopes - gradient, self._guessed)
        found = Evaluation._make([value, gradient, hessian, noise])
        if math.isfinite(hessian.sum() + gradient.sum()):
            self._last = u, found
        return found

    def _first(self, u: np.ndarray, value: Numbers) -> tuple[np.ndarray, np.ndarray]:
        """Each coordinate's own curvature, or as much as keeps its first step within 1."""
        steps = _FIRST_STEP * np.eye(len(u))
        above, below = (self._function.values(u + np.concatenate([steps, -steps])) - value).reshape(2, -1)
        gradient = (above - below) / (2 * _FIRST_STEP)
        curvatures = np.maximum(abs(above + below) / _FIRST_STEP**2, abs(gradient))
        return gradient, np.diag(-curvatures - _FIRST_STEP)

    def _gradient(self, u: np.ndarray, value: Numbers, hessian: np.ndarray, step: float) -> np.ndarray:
        """By forward differences along axes that are one standard error long, on which the curvature is about -1."""
        axes, dual = conjugate_axes(hessian)

        def slopes(ways: np.ndarray) -> np.ndarray:
            return (self._function.values(u + step * ways) - value) / step - step / 2 * np.vecdot(ways @ hessian, ways)

        if self._function.gradient:  # which is believed only where the values bear it out
            given, way = self._function.gradient(u), _aslant(len(u)) @ axes
            if abs(slopes(way[None])[0] - given @ way) < _AGREEMENT * (1 + np.linalg.norm(axes @ given)):
                return given
        return dual @ slopes(axes)

    def select(self, index: Index) -> Self:
        return self


def _aslant(count: int) -> np.ndarray:
    """A unit vector whose entries stand in no simple ratios."""
    way = 2 + np.cos(np.arange(count))
    return way / np.linalg.norm(way)


def _updated(hessian: np.ndarray, step: np.ndarray, fall: np.ndarray, rescale: bool) -> np.ndarray:
    """To agree with the fall of the gradient over a step."""
    expected = -(hessian @ step)
    modelled, seen = step.dot(expected), step.dot(fall)
    if not modelled > 0:
        return hessian
    if rescale and seen > 0 and modelled > 1:  # over less than a standard error, the curvature stays as it is
        factor = min(max(seen / modelled, 1 / _RESCALING), _RESCALING)
        hessian, expected, modelled = factor * hessian, factor * expected, factor * modelled
    if seen < _DAMPING * modelled:
        share = (1 - _DAMPING) * modelled / (modelled - seen)
        fall, seen = share * fall + (1 - share) * expected, _DAMPING * modelled
    return hessian + expected[:, None] * (expected / modelled) - fall[:, None] * (fall / seen)


@dataclass(slots=True)
class QuasiNewtonBatch:
    """Each element learns its own Hessian."""

    elements: Sequence[QuasiNewton]

    def __call__(self, u: np.ndarray) -> Evaluation:
        return stacked(each(point) for each, point in zip(self.elements, u.T))

    def select(self, index: Index) -> "QuasiNewtonBatch":
        return self if index is None else QuasiNewtonBatch([self.elements[i] for i in index])
