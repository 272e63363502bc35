"""What the solver climbs, and the ways to alter it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from thetahat.numerics.lanes import Index, Lanes, diagonal, inner, pick


class Point(NamedTuple):
    value: Lanes
    gradient: np.ndarray
    hessian: np.ndarray
    noise: Lanes  # the size of the rounding error in `value`


def stacked(points: Iterable[Point]) -> Point:
    """Points that were worked out one by one, as the lanes of one."""
    return Point(*(np.stack(field, -1) for field in zip(*points)))


class Objective(Protocol):
    """A smooth function of coordinates that have no units, so that a step of 1 is a large but sane one."""

    def __call__(self, u: np.ndarray) -> Point:
        """The value may be NaN or -inf where the function is not defined."""

    def lanes(self, index: Index) -> "Objective":
        """These lanes of a batch, which may repeat. A single problem takes any number of lanes as it is."""


@dataclass(slots=True)
class Held:
    """The objective with some coordinates kept where they are."""

    objective: Objective
    held: np.ndarray  # truth values, shaped like the coordinates

    def __call__(self, u: np.ndarray) -> Point:
        value, gradient, hessian, noise = self.objective(u)
        return Point(value, np.where(self.held, 0.0, gradient), without(hessian, self.held), noise)

    def lanes(self, index: Index) -> "Held":
        return Held(self.objective.lanes(index), lanes_of(self.held, index))


@dataclass(slots=True)
class Tethered:
    """The objective with a spring that pulls toward a home, which gives it a maximum whatever it is."""

    objective: Objective
    home: np.ndarray
    stiffness: Lanes

    def __call__(self, u: np.ndarray) -> Point:
        value, gradient, hessian, noise = self.objective(u)
        away = u - self.home
        hessian = hessian.copy()
        diagonal(hessian)[...] -= self.stiffness
        return Point(value - self.stiffness * inner(away, away) / 2, gradient - self.stiffness * away, hessian, noise)

    def lanes(self, index: Index) -> "Tethered":
        return Tethered(self.objective.lanes(index), lanes_of(self.home, index), pick(self.stiffness, index))


def without(hessian: np.ndarray, held: np.ndarray) -> np.ndarray:
    """The Hessian with held coordinates cut loose from the others, at a curvature that is beyond doubt."""
    hessian = np.where(held | held[:, None], 0.0, hessian)
    diagonal(hessian)[...] -= held * 1e6
    return hessian


def lanes_of(vector: np.ndarray, index: Index) -> np.ndarray:
    """Some lanes of a vector, where a single problem's vector stands for lane 0."""
    return vector if index is None else (vector[:, None] if vector.ndim == 1 else vector)[:, index]
