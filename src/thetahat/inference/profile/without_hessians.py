"""The ends for a user's function whose Hessians are costly: it has many parameters, or a run that takes many steps.

From an interior maximum, Newton's method is tried with Hessians that it learns on the way. Where bounds come and go
along the profile, an end is found as the extreme of the quantity at which the likelihood is at least the cut-off (Neale
and Miller 1997, "The use of likelihood-based confidence intervals in genetic models").
"""

from functools import partial
from typing import cast

import numpy as np

from thetahat.estimation.result import Estimation
from thetahat.estimation.solution import Termination
from thetahat.inference.profile.newton import Ends, newton_ends
from thetahat.inference.quantity import Quantity
from thetahat.likelihood.function import FunctionLikelihood
from thetahat.numerics.batch import Numbers
from thetahat.numerics.box import Box
from thetahat.numerics.objective import Evaluation
from thetahat.numerics.quasi_newton import QuasiNewton, QuasiNewtonBatch
from thetahat.numerics.sampled import MANY_COORDINATES
from thetahat.numerics.tolerances import NEGLIGIBLE

_BACK = 0.25  # a step in the coordinates
_SEARCHES = 5  # an end counts once a fresh search from it has gone no further


def has_costly_hessians(estimation: Estimation) -> bool:
    if not (estimation.is_users_function and np.isfinite((top := estimation.solution).value)):
        return False
    return len(top.u) >= MANY_COORDINATES or bool(len(top.u) > 1 and top.ended(Termination.DIVERGES))


def ends_without_hessians(estimation: Estimation, quantity: Quantity, score: np.ndarray) -> Ends:
    """Where the signed root equals the score. NaN for an end that was not found."""
    likelihood, top = cast(FunctionLikelihood, estimation.likelihood), estimation.solution
    ends = Ends.blank(estimation, quantity)
    if top.ended(Termination.INTERIOR):
        known = top.u, Evaluation(top.value, 0 * top.u, top.hessian, top.noise)
        learners = QuasiNewtonBatch([QuasiNewton(likelihood.sampled, known) for _ in score])
        ends, _ = newton_ends(estimation, quantity, score, None, learners)
    u = top.u
    if top.ended(Termination.DIVERGES):
        lead = abs(top.direction).argmax()
        way = np.sign(quantity.linearized(ends.u)[1][lead] * top.direction[lead])
        open_ended = (quantity.coordinate == lead) & (quantity.scale == "coordinate") & (way == np.sign(score))
        ends.t[open_ended] = score[open_ended] * np.inf  # as the witness of the run has shown
        u = _drawn_back(likelihood, u, top.direction / abs(top.direction[lead]), top.value - (score**2).min() / 6)
    if len(index := np.flatnonzero(np.isnan(ends.t))):
        box = Box(likelihood.sampled.values, likelihood.ends, u)
        for i in index:
            if found := _extreme(box, quantity.select(np.array([i])), np.sign(score[i]), top.value - score[i] ** 2 / 2):
                ends.t[i], ends.u[:, i] = found
    return ends


def _drawn_back(likelihood: FunctionLikelihood, u: np.ndarray, way: np.ndarray, floor: Numbers) -> np.ndarray:
    """Along a run, as far as it stays above the floor, since far out there is no slope to start from."""
    points = u - np.outer(np.arange(0, abs(u).max(), _BACK), way)
    return np.vstack([u, points[np.minimum.accumulate(likelihood.sampled.values(points)) > floor]])[-1]


def _extreme(box: Box, quantity: Quantity, side: float, cutoff: Numbers) -> tuple[float, np.ndarray] | None:
    """It must be on the cut-off, or else at an end of the quantity's range, and clear of hidden constraints."""
    origin = np.zeros(len(box.low))
    for turn in range(_SEARCHES):
        if not 0 < (unit := abs(box.slopes(partial(_natural, box, quantity, 1.0), origin)).max()) < np.inf:
            return None
        outward = partial(_natural, box, quantity, side / unit)
        z, reached = box.maximum(outward, origin, cutoff - box.height)
        u, excess = box.coordinates(z), box.height + box.rise(z[None])[0] - cutoff
        t = quantity.reached(u[:, None])[0]
        if box.is_beside_impossible(z):
            return None
        if turn and reached and abs(np.diff(outward(np.array([origin, z])))[0]) < NEGLIGIBLE:
            return (t, u) if abs(excess) < NEGLIGIBLE or (excess > 0 and t == side * np.inf) else None
        box = box.around(z)  # units that do not suit a place can make it pass for the extreme
    return None


def _natural(box: Box, quantity: Quantity, factor: float, points: np.ndarray) -> np.ndarray:
    """The quantity itself, since on its own scale a bound is out of reach."""
    each = quantity.select(np.zeros(len(points), int))
    return factor * each.natural(each.linearized(box.coordinates(points).T)[0])
