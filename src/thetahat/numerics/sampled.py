"""A function that is known by its values, and the lines along which to take its differences."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from thetahat.numerics.batch import Numbers

MANY_COORDINATES = 6  # from which a Hessian by differences costs more than the steps that it saves
_LEAST_CURVATURE = 0.01  # so that no axis is longer than 10, however level the function


@dataclass(slots=True)
class Sampled:
    values: Callable[[np.ndarray], np.ndarray]  # at each row of an array; -inf where there is none
    gradient: Callable[[np.ndarray], np.ndarray] | None = None  # at one point. It may be wrong
    _last: tuple[bytes | None, Any] = None, None

    def value(self, u: np.ndarray) -> Numbers:
        """At one point, which is often asked for twice in a row."""
        point, value = self._last
        if point != u.tobytes():
            self._last = point, value = u.tobytes(), self.values(u[None])[0]
        return value

    def of_some(self, free: np.ndarray, u: np.ndarray) -> "Sampled":
        """As a function of the free coordinates, with the others as in `u`."""
        if free.all():
            return self
        given = self.gradient

        def whole(points: np.ndarray) -> np.ndarray:
            filled = np.repeat(u[None], len(points), 0)
            filled[:, free] = points
            return filled

        return Sampled(
            lambda points: self.values(whole(points)), given and (lambda point: given(whole(point[None])[0])[free])
        )


def conjugate_axes(hessian: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows that are conjugate in a Hessian and one standard error long, and their inverse, which takes slopes along
    them to a gradient. However dependent the coordinates, differences along these do not cancel."""
    information = -hessian
    information.flat[:: len(hessian) + 1] += _LEAST_CURVATURE
    try:
        dual = np.linalg.cholesky(information)
        return np.linalg.inv(dual), dual
    except np.linalg.LinAlgError:
        scales = np.sqrt(abs(information.diagonal()))
        return np.diag(1 / scales), np.diag(scales)
