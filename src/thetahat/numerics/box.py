"""A function of many coordinates, of which some have closed ends, as a problem with simple bounds.

In the usual coordinates such an end lies at infinity, so each has to be tried by itself. Here it can be reached and
left, and sequential quadratic programming (Kraft 1988, SciPy's SLSQP) finds all that are active at once.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from thetahat.numerics.sampled import MANY_COORDINATES
from thetahat.numerics.tolerances import BOUNDARY, TINY_STEP

Values = Callable[[np.ndarray], np.ndarray]  # at each row of coordinates

_FEW = 3  # coordinates with a closed end
_STEP = 1e-6  # of forward differences, in units
_ON_BOUND, _BESIDE = 1e-8, 1e-3  # in units
_ROUNDS = 30  # in which a unit is sought, by factors of 4
_ITERATIONS = 10  # for each coordinate
_TOLERANCE = 1e-10
_IMPOSSIBLE = -1e10  # since SLSQP needs a finite value to step back from


class ClosedEnds(NamedTuple):
    """Of the coordinates. One with a closed end is a logarithm, or else the log-odds of a place in a finite range."""

    closed: np.ndarray  # (2, k): toward minus and plus infinity
    odds: np.ndarray  # the log-odds where the coordinate is 0, and NaN for a logarithm

    @property
    def are_many(self) -> bool:
        """Too many to try one by one."""
        return int(self.closed.any(0).sum()) > _FEW and len(self.odds) >= MANY_COORDINATES

    def unfolded(self, u: np.ndarray) -> np.ndarray:
        shares = np.where(np.isnan(self.odds), np.exp(u), 1 / (1 + np.exp(-u - self.odds)))
        return np.where(self.closed.any(0), shares, u)

    def folded(self, w: np.ndarray) -> np.ndarray:
        logs = np.where(np.isnan(self.odds), np.log(w), np.log(w / (1 - w)) - self.odds)
        return np.where(self.closed.any(0), np.clip(logs, -BOUNDARY, BOUNDARY), w)

    @property
    def bounds(self) -> np.ndarray:
        low, high = np.where(self.closed, [[0.0], [1.0]], [[TINY_STEP], [1 - TINY_STEP]])
        bounds = np.array([low, np.where(np.isnan(self.odds), np.inf, high)])
        return np.where(self.closed.any(0), bounds, [[-np.inf], [np.inf]])


class Box:
    """Its points `z` are 0 at `u`, and a step of 1 in any entry changes the function by about 1, unless it is level."""

    def __init__(self, values: Values, ends: ClosedEnds, u: np.ndarray) -> None:
        self._values, self._ends, self._centre = values, ends, ends.unfolded(u)
        self._limits = ends.bounds
        self.height, self._units = values(u[None])[0], np.full(len(u), 0.1)
        rooms = np.minimum(abs(self._limits - self._centre), np.where(ends.closed.any(0), 1 / TINY_STEP, 1.0))
        pending = np.arange(len(u))
        for _ in range(_ROUNDS):
            room = rooms[:, pending]
            self._units[pending] = np.minimum(self._units[pending], room.max(0))
            changes = abs(self.rise((np.where(room[0] > room[1], -1, 1) * np.eye(len(u))[:, pending]).T))
            factors = np.select([changes > 4, (changes < 0.1) & (self._units[pending] < room.max(0))], [1 / 4, 4], 1)
            self._units[pending] *= factors
            if not len(pending := pending[factors != 1]):
                break
        self.low, self.high = (self._limits - self._centre) / self._units

    def around(self, z: np.ndarray) -> "Box":
        return Box(self._values, self._ends, self.coordinates(z))

    def coordinates(self, z: np.ndarray) -> np.ndarray:
        """Of one point, or of each row."""
        w, (low, high), near = self._centre + z * self._units, self._limits, _ON_BOUND * self._units
        return self._ends.folded(np.where(w < low + near, low, np.where(w > high - near, high, w)))

    def rise(self, points: np.ndarray) -> np.ndarray:
        """Of the function, from the centre to each row."""
        return np.maximum(self._values(self.coordinates(points)) - self.height, _IMPOSSIBLE)

    def is_beside_impossible(self, z: np.ndarray) -> bool:
        steps = _BESIDE * np.eye(len(z))
        return bool(self.rise(np.vstack([z - steps, z + steps])).min() == _IMPOSSIBLE)

    def slopes(self, function: Values, z: np.ndarray) -> np.ndarray:
        steps = np.where(z + _STEP > self.high, -_STEP, _STEP)
        found = function(np.vstack([z, z + np.diag(steps)]))
        return (found[1:] - found[0]) / steps

    def maximum(self, function: Values, z: np.ndarray, least_rise: float | None = None) -> tuple[np.ndarray, bool]:
        """Of any function of rows `z`, and whether it was reached. The box's own may have to keep a `least_rise`."""
        from scipy.optimize import Bounds, minimize  # slow to import

        above = {
            "type": "ineq",
            "fun": lambda z: self.rise(z[None]) - least_rise,
            "jac": lambda z: self.slopes(self.rise, z),
        }
        found = minimize(
            lambda z: -function(z[None])[0],
            z,
            jac=lambda z: -self.slopes(function, z),
            method="SLSQP",
            bounds=Bounds(self.low, self.high),
            constraints=[] if least_rise is None else [above],
            options={"ftol": _TOLERANCE, "maxiter": _ITERATIONS * len(z)},
        )
        return found.x, bool(found.success)
