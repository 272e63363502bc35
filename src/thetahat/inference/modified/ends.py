"""Where r* equals given normal scores."""

from collections.abc import Callable

import numpy as np

from thetahat.estimation.result import Estimation
from thetahat.inference.modified.root import Correction, corrections
from thetahat.inference.profile.ends import profile_ends, suits_newton
from thetahat.inference.profile.held import held_at
from thetahat.inference.profile.newton import Ends, clear_of_zero, newton_ends
from thetahat.inference.quantity import Quantity
from thetahat.numerics.batch import columns, take

_STEPS = 20
_DONE = 1e-4  # a step in r, after which the next would be negligible
_SLOPES = (0.3, 3.0)  # of r* in r, which is 1 + O(1/n); a secant beyond these is trusted only so far


def modified_ends(
    estimation: Estimation, quantity: Quantity, score: np.ndarray, otherwise: Callable[[], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """On the quantity's scale; NaN where r* does not apply. Where it has no value on the way to an end, that is at
    the plain root which `otherwise` gives, and is marked."""
    ends, lost = np.full(len(score), np.nan), np.zeros(len(score), bool)
    for index, correction in corrections(estimation, quantity):
        some = quantity.select(index)
        found, root = _on_first_branch(estimation, some, score[index], correction)
        lost[index] = np.isnan(root) & np.isnan(found.t)
        root = np.where(lost[index], otherwise()[index], root) if lost[index].any() else root
        # These are points of the profile like any other, and may likewise have another branch beyond them.
        if len(at := np.flatnonzero(np.isfinite(root))):
            found.t[at] = profile_ends(estimation, some.select(at), root[at], take(found, at)).t
        ends[index] = found.t
    return ends, lost


def _on_first_branch(
    estimation: Estimation, quantity: Quantity, score: np.ndarray, correction: Correction
) -> tuple[Ends, np.ndarray]:
    """The ends, and the plain root at each."""
    if suits_newton(estimation, quantity):
        found, root = newton_ends(estimation, quantity, score, correction)
    else:
        found, root = Ends.blank(estimation, quantity), np.full(len(score), np.nan)
    if len(index := np.flatnonzero(np.isnan(found.t))):
        found.t[index], root[index] = _along_profile(estimation, quantity.select(index), score[index], correction)
    return found, root


def _along_profile(
    estimation: Estimation, quantity: Quantity, score: np.ndarray, correction: Correction
) -> tuple[np.ndarray, np.ndarray]:
    """The ends and their roots, by the secant method from the plain profile's ends. It is slower than Newton's, and
    surer, since each point is on the profile. Where only the root is known the end is NaN."""
    t, u = profile_ends(estimation, quantity, clear_of_zero(score, score), doubting=False)
    estimate = quantity.linearized(columns(estimation.solution.u, quantity.owner))[0]
    ends, roots = np.where(np.isinf(t), t, np.nan), np.full(len(t), np.nan)
    going = np.flatnonzero(np.isfinite(t))
    t, u, (last_r, last_modified) = t[going], u[:, going], np.full((2, len(going)), np.nan)
    for _ in range(_STEPS):
        if not len(going):
            break
        u, r, slope, added = held_at(estimation, quantity.select(going), t, u, correction)
        secant = np.where(abs(r - last_r) > _DONE, (r + added - last_modified) / (r - last_r), 1.0).clip(*_SLOPES)
        wanted, per_root = r + (score[going] - r - added) / secant, -r / slope
        root, valid = clear_of_zero(wanted, r), np.isfinite(wanted) & (per_root > 0)
        done = valid & (abs(root - r) < _DONE)
        ends[going[done]] = (t + (wanted - r) * per_root)[done]
        # If r* is lost further out, the last correction stands, provided that it widens the interval.
        stands = done | (valid & (wanted / score[going] > 1))
        roots[going[stands]] = wanted[stands]
        # Well toward the estimate the chord from it is safe. Else take the tangent, to at most double the distance.
        distance = t - estimate[going]
        onward = ((root - r) * per_root / distance).clip(-0.5, 1.0)
        t = t + distance * np.where(root / r < 0.7, root / r - 1, onward)
        kept = np.flatnonzero(valid & ~done)
        going, t, u, last_r, last_modified = going[kept], t[kept], u[:, kept], r[kept], (r + added)[kept]
    return ends, roots
