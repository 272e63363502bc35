"""A search that needs no derivatives, for a maximum on a constraint or a non-differentiable ridge of any shape.

It is CMA-ES, with the default rates of Hansen (2016), "The CMA evolution strategy: a tutorial": draw normal points,
move their centre to the best of them, and stretch their covariance along the way that it has been going.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from thetahat.numerics.batch import Numbers

_POINTS = 8  # for each coordinate: more than the usual, since half may be impossible
_GENERATIONS = 300  # for each coordinate
_STAGNANT = 20  # generations for each coordinate, and as many more, in which the cloud has not risen
_FIRST_SPREAD = 0.02


class _Rates(NamedTuple):
    weights: np.ndarray  # of the better half of the points, in order
    effective: float  # how many points they count for
    shape_path: float  # how fast each of the two evolution paths forgets
    spread_path: float
    from_path: float  # the shares of the new covariance
    from_points: float
    damping: float

    @classmethod
    def of(cls, k: int, points: int) -> "_Rates":
        weights = np.log((points + 1) / 2 / np.arange(1, points // 2 + 1))
        weights /= weights.sum()
        mu = 1 / float(weights @ weights)
        spread_path, from_path = (mu + 2) / (k + mu + 5), 2 / ((k + 1.3) ** 2 + mu)
        from_points = min(1 - from_path, 2 * (mu - 2 + 1 / mu) / ((k + 2) ** 2 + mu))
        damping = 1 + spread_path + 2 * max(0, ((mu - 1) / (k + 1)) ** 0.5 - 1)
        return cls(weights, mu, (4 + mu / k) / (k + 4 + 2 * mu / k), spread_path, from_path, from_points, damping)

    def extended(self, path: np.ndarray, rate: float, steps: np.ndarray) -> np.ndarray:
        return (1 - rate) * path + (rate * (2 - rate) * self.effective) ** 0.5 * (self.weights @ steps)


def evolve(
    value: Callable[[np.ndarray], np.ndarray], u: np.ndarray, tolerance: Numbers | float, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """The highest point met, and whether the cloud has settled there: its best quarter is level within the tolerance.

    It gives up where it stagnates, as in rounding error, or is further than `reach` from the origin.
    `u` is (k, batch), and `value` takes (points, k, batch).
    """
    k, count = u.shape
    points, each = _POINTS * k, np.arange(count)[:, None]
    rates, usual_length = _Rates.of(k, points), k**0.5 * (1 - 1 / (4 * k))
    rng = np.random.default_rng(0)  # the same draws in every element, so that its end does not depend on its batch
    centre, spread, root = u.T.copy(), np.full((count, 1), _FIRST_SPREAD), np.tile(np.eye(k), (count, 1, 1))
    shape_path = spread_path = np.zeros((count, k))
    best, top, going, settled = u.T.copy(), value(u[None])[0], np.ones(count, bool), np.zeros(count, bool)
    record, idle = np.full(count, -np.inf), np.zeros(count)
    for _ in range(_GENERATIONS * k):
        going &= idle < _STAGNANT * (k + 1)
        if not (going := going & ~settled & (np.linalg.norm(centre, axis=1) < reach)).any():
            break
        draws = rng.standard_normal((points, k))
        heights = value((centre[:, None] + spread[:, None] * (draws @ root)).transpose(1, 2, 0)).T
        order = np.argsort(-heights, 1, kind="stable")[:, : len(rates.weights)]
        kept, heights = draws[order], heights[each, order]
        steps = kept @ root
        higher = going & (heights[:, 0] > top)
        best[higher], top[higher] = (centre + spread * steps[:, 0])[higher], heights[higher, 0]
        quartile = heights[:, points // 4]
        settled |= going & (heights[:, 0] - quartile < tolerance)
        idle, record = np.where(quartile > record, 0, idle + 1), np.fmax(record, quartile)

        centre[going] += (spread * (rates.weights @ steps))[going]
        shape_path = rates.extended(shape_path, rates.shape_path, steps)
        spread_path = rates.extended(spread_path, rates.spread_path, kept)
        parts = [
            (1 - rates.from_path - rates.from_points) ** 0.5 * root,
            rates.from_path**0.5 * shape_path[:, None],
            (rates.from_points * rates.weights[:, None]) ** 0.5 * steps,
        ]
        _, lengths, axes = np.linalg.svd(np.concatenate(parts, 1)[going], full_matrices=False)
        root[going] = axes.mT * lengths[:, None] @ axes
        excess = np.linalg.norm(spread_path, axis=1, keepdims=True) / usual_length - 1
        spread[going] *= np.exp(rates.spread_path / rates.damping * excess)[going]
    return best.T, settled
