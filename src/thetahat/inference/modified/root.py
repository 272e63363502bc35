"""r* at points of the profile, as r and the correction that is added to it. Both rise with the quantity."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from thetahat.estimation.result import Estimation
from thetahat.estimation.solution import Termination
from thetahat.inference.modified.canonical import Canonical, canonical_forms
from thetahat.inference.quantity import Quantity
from thetahat.numerics.linear import log_determinant

_SINGULAR = 1e-8  # below this, the rows are too few or too alike to tell the canonical parameter's entries apart


@dataclass(frozen=True)
class Correction:
    """log(q / r) / r, for the elements of an estimation that share a form of the canonical parameter."""

    canonical: Canonical
    at_top: np.ndarray  # the canonical parameter, in each element
    sign: np.ndarray  # of the determinant of its slopes there
    log_volume: np.ndarray  # of the information there in the canonical parameter, halved

    def __call__(
        self, owner: np.ndarray, u: np.ndarray, r: np.ndarray, slopes: np.ndarray, lagrangian: np.ndarray
    ) -> np.ndarray:
        """`slopes` are the quantity's, and `lagrangian` is the Hessian of the Lagrangian. NaN where r* has no value.

        q is the departure of the canonical parameter across the quantity's level set, in units of the information
        that is left for it. Determinants that are bordered by the slopes give both with no basis for that set.
        """
        k, (parameter, jacobian) = len(u), self.canonical(u, owner)
        bordered = np.zeros((k + 1, k + 1, 2, len(r)))
        bordered[:k, :k, 0], bordered[:k, k, 0] = jacobian, self.at_top[:, owner] - parameter
        bordered[:k, :k, 1], bordered[:k, k, 1] = -lagrangian, -slopes
        bordered[k, :k] = slopes[:, None]
        signs, sizes = log_determinant(bordered)
        log_ratio = sizes[0] - sizes[1] / 2 + self.log_volume[owner] - np.log(abs(r))
        valid = (signs[0] * self.sign[owner] * r > 0) & (signs[1] > 0) & np.isfinite(log_ratio)
        return np.where(valid, log_ratio / r, np.nan)


def corrections(estimation: Estimation, quantity: Quantity) -> Iterator[tuple[np.ndarray, Correction]]:
    """For the elements of the quantity that r* applies to, in batches: those of a regular maximum of a plain, smooth
    likelihood whose rows are known."""
    solution = estimation.solution
    regular = np.atleast_1d(solution.ended(Termination.INTERIOR) & ~solution.active.any(0))
    if estimation.is_users_function or estimation.penalized or estimation.sandwich:
        return
    if estimation.nondifferentiable.surely or not regular[quantity.owner].any():
        return
    k, elements = len(solution.u), np.arange(len(regular))
    information = -solution.hessian.reshape(k, k, -1)
    for suits, canonical in canonical_forms(estimation):
        at_top, jacobian = canonical(solution.u.reshape(k, -1), elements)
        sign, size = log_determinant(jacobian)
        correction = Correction(canonical, at_top, sign, log_determinant(information)[1] / 2 - size)
        if len(index := np.flatnonzero((suits & regular & _has_full_rank(jacobian))[quantity.owner])):
            yield index, correction


def _has_full_rank(jacobian: np.ndarray) -> np.ndarray:
    scaled = jacobian / abs(jacobian).max(1, keepdims=True)
    scaled /= np.sqrt((scaled * scaled).sum(0))
    if len(scaled) <= 2:  # the determinant is then as telling as the least singular value, and far quicker
        return log_determinant(scaled)[1] > np.log(_SINGULAR)
    return np.linalg.svd(np.nan_to_num(scaled.T), compute_uv=False)[:, -1] > _SINGULAR
