"""A last resort that needs no derivatives, for climbs along a bent crease, where Newton's method only crawls."""

from collections.abc import Callable

import numpy as np

_POINTS, _KEPT = 32, 8
_MEMORY = 0.6
_GENERATIONS = 600


def swarm(value: Callable[[np.ndarray], np.ndarray], u: np.ndarray, far: float) -> tuple[np.ndarray, np.ndarray]:
    """Where a cloud of points ends up that keeps moving to its best ones, and whether it has shrunk onto that point.

    `u` is (k, lanes), and `value` takes (points, k, lanes). The cloud stretches along the way that it has been going,
    as in an evolution strategy with covariance adaptation. A lane stops once it is `far` from the origin.
    """
    k, lanes = u.shape
    rng = np.random.default_rng(0)  # the same draws in every lane, so that a lane's end does not depend on its batch
    centre, shape = u.T.copy(), np.tile(0.02 * np.eye(k), (lanes, 1, 1))
    shrunk = np.zeros(lanes, bool)
    for _ in range(_GENERATIONS):
        going = ~shrunk & ((centre * centre).sum(1) < far * far)
        if not going.any():
            break
        steps = rng.standard_normal((_POINTS, k)) @ shape
        heights = value((centre[:, None] + steps).transpose(1, 2, 0)).T
        best = np.take_along_axis(steps, np.argsort(-heights, 1)[:, :_KEPT, None], 1)
        mixed = np.concatenate([_MEMORY**0.5 * shape, ((1 - _MEMORY) / _KEPT) ** 0.5 * best], 1)
        centre[going] += best.mean(1)[going]
        shape[going] = np.linalg.qr(mixed, mode="r")[going]
        shrunk = abs(shape).max((1, 2)) < 1e-7
    return centre.T, shrunk
