"""A search that needs no derivatives, for a maximum on a slanted constraint or a non-differentiable ridge.

It is the cross-entropy method (Rubinstein and Kroese 2004): draw normal points, and refit their distribution to the
best of them. The covariance is taken about the old centre, so the cloud stretches along the way that it is going.
"""

from collections.abc import Callable

import numpy as np

from thetahat.numerics.batch import Numbers

_POINTS = 12  # for each coordinate; the best quarter are kept
_SMOOTHING = 0.6  # the share of the old covariance that is kept
_GENERATIONS = 200  # for each coordinate
_FIRST_SPREAD = 0.02


def cross_entropy(
    value: Callable[[np.ndarray], np.ndarray], u: np.ndarray, tolerance: Numbers | float, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """The highest point met, and whether the cloud has settled there: its better half is level within the tolerance.

    It stops once it is further than `reach` from the origin. `u` is (k, batch), and `value` takes (points, k, batch).
    """
    k, count = u.shape
    points, kept, each = _POINTS * k, _POINTS * k // 4, np.arange(count)
    rng = np.random.default_rng(0)  # the same draws in every element, so that its end does not depend on its batch
    centre, root = u.T.copy(), np.tile(_FIRST_SPREAD * np.eye(k), (count, 1, 1))
    best, top, settled = centre.copy(), value(u[None])[0], np.zeros(count, bool)
    for _ in range(_GENERATIONS * k):
        going = ~settled & (np.linalg.norm(centre, axis=1) < reach)
        if not going.any():
            break
        steps = rng.standard_normal((points // 2, k)) @ root
        steps = np.concatenate([steps, -steps], 1)  # so that beside a constraint, half are on its good side
        heights = value((centre[:, None] + steps).transpose(1, 2, 0)).T
        order = np.argsort(-heights, 1)
        steps, heights = steps[each[:, None], order], heights[each[:, None], order]
        higher = going & (heights[:, 0] > top)
        best[higher], top[higher] = (centre + steps[:, 0])[higher], heights[higher, 0]

        # An impossible point is no guide. In its place goes the way back to the best one.
        elite = np.where(heights[:, :kept, None] > -np.inf, steps[:, :kept], (best - centre)[:, None])
        mixed = np.concatenate([_SMOOTHING**0.5 * root, ((1 - _SMOOTHING) / kept) ** 0.5 * elite], 1)
        centre[going] += elite.mean(1)[going]
        root[going] = np.linalg.qr(mixed, mode="r")[going]
        settled |= going & (heights[:, 0] - heights[:, kept] < tolerance)
    return best.T, settled
