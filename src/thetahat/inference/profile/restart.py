"""Looking for another branch: maximize afresh with the quantity just past an end, and see if that is still inside."""

from typing import NamedTuple

import numpy as np

from thetahat.estimation.result import Estimation
from thetahat.inference.profile.path import ProfilePath
from thetahat.numerics.tolerances import NEAR, NEGLIGIBLE, NOTICEABLE, TINY_STEP

_MARGINS = (0.3, 0.03, 0.001)  # how far past an end to aim, as shares of its distance
_FEW_COORDINATES = 5


class Beyond(NamedTuple):
    u: np.ndarray
    distance: np.ndarray


def may_be_multimodal(estimation: Estimation) -> bool:
    hints = estimation.family.hints
    return estimation.one_sample and bool(estimation.sample.truncated or (hints and hints.other_starts))


def inside_beyond(path: ProfilePath, end: np.ndarray, broke_off: np.ndarray) -> Beyond:
    """The furthest point above the cut-off that is met in closing in on each end, or one whose distance is -inf.

    `broke_off` marks the ends where a branch stopped above the cut-off, which is seldom the true end.
    """
    k, count = path.start.shape
    several_starts = may_be_multimodal(path.estimation) or (k <= _FEW_COORDINATES and broke_off.any())
    shifts = np.hstack([np.zeros((k, 1)), *(way * NEAR / 2 * np.eye(k) for way in (-1, 1) if several_starts)])

    # Each end is tried from each start, as one batch. The first `count` are those from the path's own start.
    which = np.tile(np.arange(count), shifts.shape[1])
    path, end, broke_off = path.select(which), np.maximum(end[which], TINY_STEP), broke_off[which]
    u = path.start + shifts.repeat(count, 1)
    keeps_its_start = broke_off & (np.arange(len(which)) >= count)  # since the best branch further out may mislead
    best = Beyond(u[:, :count].copy(), np.full(count, -np.inf))
    for margin in _MARGINS:
        aiming = path.aiming_at(end * (1 + margin), end * margin)
        point = path.approach(aiming, u, np.ones(len(end), bool))
        point = path.finish(aiming, point, broke_off & ~point.converged & (point.excess < 0))
        inside = (point.excess > NOTICEABLE / 100) & ~point.spurious
        for i in np.flatnonzero(inside & (point.distance > end * (1 + margin / 2))):
            if point.distance[i] > best.distance[which[i]]:
                best.distance[which[i]], best.u[:, which[i]] = point.distance[i], point.u[:, i]
        u = np.where(keeps_its_start, u, point.u)
        # Most starts lead to the same few maxima, and an end that has been passed needs no nearer target.
        height = np.where(point.converged & ~keeps_its_start, np.round(point.excess / NEGLIGIBLE / 100), np.nan)
        kept = np.unique(which + 1j * height, return_index=True, equal_nan=False)[1]
        if not len(kept := kept[best.distance[which[kept]] == -np.inf]):
            break
        path, u = path.select(kept), u[:, kept]
        which, end, broke_off, keeps_its_start = (each[kept] for each in (which, end, broke_off, keeps_its_start))
    return best
