"""An objective whose derivatives are made from its values: by an expansion where it is smooth and its Hessian is
roughly known, and else by differences whose every step is sought."""

import math
from typing import Self

import numpy as np

from thetahat.numerics.batch import Index, Numbers
from thetahat.numerics.box import ClosedEnds
from thetahat.numerics.differences import Stencil, gradient_and_hessian
from thetahat.numerics.expansion import Expansion, expand
from thetahat.numerics.linear import principal_axes
from thetahat.numerics.objective import Evaluation, stacked
from thetahat.numerics.sampled import MANY_COORDINATES, Sampled
from thetahat.numerics.tolerances import BOUNDARY, ROUNDING, curvature_tolerance

_DEPENDENT = 1e-5  # a curvature that is this small a part of the coordinates' own is lost in their differences
_RESOLVED = 3000.0  # times the noise, by which a line must bend over a step for its curvature to be more than error


class Differenced:
    """Each evaluation leaves hints for the next."""

    def __init__(self, sampled: Sampled, ends: ClosedEnds, stencil: Stencil | None = None) -> None:
        self.sampled, self.ends, self._stencil = sampled, ends, stencil or Stencil()
        self.guess: np.ndarray | None = None  # a Hessian to expand with
        self._axes: np.ndarray | None = None  # of the last Hessian, if its coordinates were all but dependent
        self._expansion: Expansion | None = None  # the last
        self._parts: dict[bytes, Stencil] = {}  # of the functions of some coordinates

    def value(self, u: np.ndarray) -> Numbers:
        """At one point, or at the columns of an array."""
        return self.sampled.values(u.T) if u.ndim > 1 else self.sampled.value(u)

    def of_some(self, free: np.ndarray, u: np.ndarray) -> "Differenced":
        """As a function of the free coordinates, with the others as in `u`."""
        if free.all():
            return self
        stencil = self._parts.setdefault(free.tobytes(), Stencil(noise=self._stencil.noise))
        return Differenced(self.sampled.of_some(free, u), ClosedEnds(*(each[..., free] for each in self.ends)), stencil)

    def is_smooth_at(self, u: np.ndarray) -> bool:
        """Whether the last derivatives have shown that."""
        return self._expansion is not None and self._expansion.covers(u)

    def select(self, index: Index) -> Self:
        return self

    def __call__(self, u: np.ndarray) -> Evaluation:
        if u.ndim > 1:
            return stacked(map(self, u.T))
        if found := self._expanded(u):
            return found
        found = self._sought(u)
        # A failed expansion costs little beside the pairs of many coordinates, but much beside those of a few.
        self.guess = found.hessian if len(u) >= MANY_COORDINATES and np.isfinite(found.hessian).all() else None
        return found

    def _expanded(self, u: np.ndarray) -> Evaluation | None:
        if self.guess is None or (value := self.value(u)) == -math.inf:
            return None
        if not self.is_smooth_at(u):
            if not (free := abs(u) != BOUNDARY).any():
                return None
            found = expand(self.sampled.of_some(free, u), u[free], float(value), self.guess[free][:, free])
            if found is None or not (free.all() or self._levels_off(u, ~free, value, found.noise)):
                return None
            self._expansion = found if free.all() else found.among(free, u)
            self.guess = self._expansion.hessian
        return self._expansion and self._expansion.at(u, value)

    def _levels_off(self, u: np.ndarray, on_boundary: np.ndarray, value: Numbers, noise: float) -> bool:
        return bool(abs(self.value(u - np.sign(u) * on_boundary) - value) <= noise)

    def _sought(self, u: np.ndarray) -> Evaluation:
        had_axes = self._axes is not None
        found = self._differenced(u)
        if not np.isfinite(found.hessian).all():
            self._axes, self._stencil = None, Stencil()
            return self._differenced(u) if had_axes else found
        self._axes = _better_axes(found)
        if had_axes == (self._axes is not None):
            return found
        self._stencil = Stencil(noise=self._stencil.noise)
        again = found if had_axes else self._differenced(u)
        return again if np.isfinite(again.hessian).all() else found

    def _differenced(self, u: np.ndarray) -> Evaluation:
        stencil, axes = self._stencil, self._axes
        if axes is None:
            value, gradient, hessian = gradient_and_hessian(self.value, u, stencil)
        else:
            value, gradient, hessian = gradient_and_hessian(
                lambda v: self.sampled.values(u + v.T @ axes), 0 * u, stencil
            )
        noise = 10 * stencil.noise + 2 * ROUNDING * min(abs(value), 1e300)
        if axes is not None and stencil.steps is not None:
            resolved = abs(np.diagonal(hessian)) * stencil.steps**2 > _RESOLVED * (stencil.noise + ROUNDING)
            inverse = np.linalg.inv(axes)
            gradient, hessian = inverse @ gradient, inverse @ (hessian * resolved * resolved[:, None]) @ inverse.T
        return Evaluation._make([value, gradient, hessian, noise])


def _better_axes(found: Evaluation) -> np.ndarray | None:
    """Lines to take differences along, where the coordinates are too nearly dependent to serve: the principal axes."""
    curvatures, axes = principal_axes(found.hessian, curvature_tolerance(found.noise))
    dependent = abs(curvatures) < _DEPENDENT * (axes**2 @ abs(np.diagonal(found.hessian)))
    return axes / np.maximum(abs(curvatures), 1.0)[:, None] ** 0.5 if dependent.any() else None
