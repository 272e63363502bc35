"""The profile log-likelihood over given values of one or two parameters, for plots."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from thetahat.estimation.result import Estimation
from thetahat.numerics.batch import Index
from thetahat.numerics.nondifferentiable import Nondifferentiable, maximize_nondifferentiable
from thetahat.numerics.objective import Evaluation, Objective
from thetahat.numerics.tolerances import LONG_WAY

_BATCH = 256
_APPROACHES, _HALVINGS = 10, 6
_AS_IMPOSSIBLE = 1e4  # how far below the top a start may be


@dataclass(slots=True)
class _Rotated:
    """The objective in other coordinates, whose directions are the columns of `axes`."""

    objective: Objective
    axes: np.ndarray

    def __call__(self, u: np.ndarray) -> Evaluation:
        value, gradient, hessian, noise = self.objective(self.axes @ u)
        rotated = np.einsum("ia,ij...,jb->ab...", self.axes, hessian, self.axes, optimize=True)
        return Evaluation(value, self.axes.T @ gradient, rotated, noise)

    def select(self, index: Index) -> "_Rotated":
        return self


def profile_at(estimation: Estimation, which: Sequence[int], values: Sequence[np.ndarray]) -> np.ndarray:
    """The most that a single problem's likelihood can be with these links' parameters at each of these values; -inf
    where the data are impossible. The caller silences NumPy's warnings."""
    parameters, top, rough = estimation.parameters, estimation.solution.u, estimation.nondifferentiable
    objective: Objective = estimation.likelihood
    targets = np.array([parameters.links[j].placed(v, parameters.constants_of(j)) for j, v in zip(which, values)])
    if parameters.basis is None and len(which) == len(top):  # there is nothing to maximize, so no need of slopes
        return estimation.likelihood.value(targets[np.argsort(which)])
    if parameters.basis is not None:  # make the parameters the first coordinates, and keep the rest orthogonal
        rows = parameters.basis[list(which)]
        axes = np.hstack([np.linalg.pinv(rows), np.linalg.svd(rows)[2][len(rows) :].T])
        objective, top, rough = _Rotated(objective, axes), np.linalg.solve(axes, top), Nondifferentiable()
        which = range(len(rows))
    active = np.isin(np.arange(len(top)), which)
    if parameters.basis is None:  # from far out, where the likelihood is flat, the others would never come back
        top = np.where(active, top, np.clip(top, -LONG_WAY, LONG_WAY))
    rough = Nondifferentiable(*([j for j in each if not active[j]] for each in rough))

    starts = np.repeat(top[:, None], targets.shape[1], 1)
    if parameters.basis is not None and estimation.separation:  # the ridge is then a ray from the origin
        starts = starts * np.nan_to_num(np.clip(targets[0] / top[0], 0, 10))
    floor = np.nan_to_num(estimation.solution.value, posinf=-np.inf) - _AS_IMPOSSIBLE
    batches = np.array_split(np.arange(targets.shape[1]), -(-targets.shape[1] // _BATCH))
    found = np.concatenate([_maxima(objective, starts[:, b], which, targets[:, b], rough, floor) for b in batches])
    return np.where(np.isnan(found), -np.inf, found)


def _maxima(
    objective: Objective,
    u: np.ndarray,
    which: Sequence[int],
    targets: np.ndarray,
    rough: Nondifferentiable,
    floor: float,
) -> np.ndarray:
    """Where the support moves, the start may be impossible at its target. It then creeps up on that by halves."""
    found, going = np.full(u.shape[1], -np.inf), np.arange(u.shape[1])
    active = np.isin(np.arange(len(u)), which)
    for _ in range(_APPROACHES):
        trial = u.copy()
        trial[list(which)] = targets[:, going]
        value, arrived = objective(trial).value + np.zeros(len(going)), np.isfinite(trial).all(0)
        if active.all():
            return value
        for _ in range(_HALVINGS):
            if not (lost := ~(value > floor)).any():
                break
            trial[:, lost], arrived[lost] = (trial[:, lost] + u[:, lost]) / 2, False
            value[lost] = objective(trial[:, lost]).value
        result = maximize_nondifferentiable(objective, trial, np.repeat(active[:, None], len(going), 1), rough)
        found[going[arrived]] = result.value[arrived]
        on_the_way = ~arrived & np.isfinite(result.value)
        going, u = going[on_the_way], result.u[:, on_the_way]
        if not len(going):
            break
    return found
