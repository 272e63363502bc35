"""The ends for a user's function that hides a constraint or a non-differentiable ridge, where Newton's method stalls.

An end is the extreme of the quantity over the region where the likelihood is above the cut-off. An evolution strategy
finds that from values alone, whatever the shape of the region.
"""

from functools import partial

import numpy as np

from thetahat.inference.profile.newton import Ends
from thetahat.inference.profile.path import ProfilePath
from thetahat.numerics.evolution import evolve
from thetahat.numerics.tolerances import NEGLIGIBLE, TINY_STEP

_RESTARTS = 4  # since a cloud can shrink too soon in a corner of the region


def sampled_ends(path: ProfilePath) -> Ends:
    """An end at which no cloud comes to rest is left open."""
    found = Ends(path.side * np.inf, path.start.copy())
    for i in range(len(path.side)):
        one = path.select(np.array([i]))
        u, distance = one.start, np.zeros(1)
        for _ in range(_RESTARTS):
            u, settled = evolve(partial(_distances, one), u, NEGLIGIBLE / 100, 1 / TINY_STEP)
            last, distance = distance, _distances(one, u[None])[0]
            if not settled or distance > one.quantity.reach:
                break
            if distance < last + NEGLIGIBLE:
                found.t[i], found.u[:, i] = one.quantity.reached(u)[0], u[:, 0]
                break
    return found


def _distances(path: ProfilePath, points: np.ndarray) -> np.ndarray:
    """Outward, of points that are (count, k, 1). Those below the cut-off rank last, in order of their likelihood."""
    u = points[..., 0].T
    excess = path.likelihood.value(u) - path.cutoff
    t = path.quantity.select(np.zeros(len(points), int)).linearized(u)[0]
    return np.where(excess > 0, path.side * (t - path.start_value), excess - 1)[:, None]
