"""An independent search for the maxima of a likelihood: evolution strategies, then Newton's method on differences.

It knows nothing of thetahat's starts or solver. A likelihood takes points as the rows of an array, in coordinates that
are 0 at the truth and in which 1 is a large step.
"""

import itertools
from typing import NamedTuple

import numpy as np

STEP = 1e-4  # of the differences


class Rival(NamedTuple):
    z: np.ndarray
    value: float
    regular: bool  # no slope is left, and it is clearly lower all round


def rivals(loglik, k, rows, rng):
    """The best first."""
    starts, children, generations = (6, 5, 30) if rows < 100 else (3, 4, 25) if rows < 1000 else (2, 3, 12)
    z = rng.normal(0, 1.5, (starts, k)) * (np.arange(starts) > 0)[:, None]
    best, step = loglik(z), np.where(np.arange(starts) > 0, 1.0, 1 / np.sqrt(rows))
    for _ in range(generations):
        trial = z[:, None] + step[:, None, None] * rng.normal(size=(starts, children, k))
        values = loglik(trial.reshape(-1, k)).reshape(starts, children)
        better = values.max(1) > best
        z[better], best[better] = trial[np.arange(starts), values.argmax(1)][better], values.max(1)[better]
        step *= np.where(better, 1.2, 0.6)
    order = [i for i in np.argsort(-best) if best[i] > -np.inf]
    finished = [newton(loglik, z[i]) for i in order[: 2 if rows < 1000 else 1]]
    return sorted(finished + [Rival(z[i], best[i], False) for i in order], key=lambda rival: -rival.value)


def newton(loglik, z):
    for _ in range(15):
        value, gradient, hessian = differences(loglik, z)
        if not np.isfinite(hessian).all():
            break
        curvature, axes = np.linalg.eigh(-hessian)
        step = axes @ (gradient @ axes / (abs(curvature) + 1e-6))
        if curvature[0] > 0.01 and gradient @ step < 1e-8:
            # At a tenth of a standard error a parabola has fallen by 0.005, and rounding error by anything else.
            around = z + 0.1 * np.vstack([axes.T, -axes.T]) / np.sqrt(np.tile(curvature, 2))[:, None]
            return Rival(z, value, bool(np.allclose(value - loglik(around), 0.005, rtol=0.5)))
        points = z + np.outer(0.3 ** np.arange(8), step / max(1, np.linalg.norm(step) / 2))
        if (values := loglik(points)).max() <= value:
            break
        z = points[values.argmax()]
    return Rival(z, loglik(z[None])[0], False)


def differences(loglik, z):
    k, axes = len(z), STEP * np.eye(len(z))
    corners = [a * axes[:, None] + b * axes for a, b in itertools.product((1, -1), repeat=2)]
    values = loglik(z + np.vstack([np.zeros(k), np.reshape(corners, (-1, k))]))
    both, first, second, neither = values[1:].reshape(4, k, k)
    return values[0], np.diagonal(both - neither) / (4 * STEP), (both - first - second + neither) / (4 * STEP**2)
