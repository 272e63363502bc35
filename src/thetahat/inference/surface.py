"""The profile log-likelihood over given values of one or two parameters."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from thetahat.estimation.outcome import Outcome
from thetahat.estimation.verdict import Finding
from thetahat.numerics.kinks import maximize_kinked
from thetahat.numerics.lanes import Index
from thetahat.numerics.objective import Objective, Point

_LANES = 256
_APPROACHES, _HALVINGS = 10, 6
_PLUNGE = 1e4  # a start that is this far down is as good as impossible


@dataclass(slots=True)
class _Turned:
    """The objective in other coordinates, whose directions are the columns of `axes`."""

    objective: Objective
    axes: np.ndarray

    def __call__(self, u: np.ndarray) -> Point:
        value, gradient, hessian, noise = self.objective(self.axes @ u)
        turned = np.einsum("ia,ij...,jb->ab...", self.axes, hessian, self.axes, optimize=True)
        return Point(value, self.axes.T @ gradient, turned, noise)

    def lanes(self, index: Index) -> Objective:
        return self


def profile_at(outcome: Outcome, which: Sequence[int], values: Sequence[np.ndarray]) -> np.ndarray:
    """The most that a single problem's objective can be with these parameters at each of these values; -inf where the
    data are impossible. The caller silences NumPy's warnings."""
    chart, objective, home, corners = outcome.chart, outcome.objective, outcome.solution.u, outcome.corners
    aims = np.array([chart.links[j].placed(value, chart.constants_of(j)) for j, value in zip(which, values)])
    if chart.basis is not None:  # make the parameters the first coordinates, and keep the rest untangled
        rows = chart.basis[list(which)]
        axes = np.hstack([np.linalg.pinv(rows), np.linalg.svd(rows)[2][len(rows) :].T])
        objective, home, corners = _Turned(objective, axes), np.linalg.solve(axes, home), ((), ())
        which = range(len(rows))
    held = np.isin(np.arange(len(home)), which)
    if chart.basis is None:  # from far out, where the likelihood is flat, the others would never come back
        home = np.where(held, home, np.clip(home, -6, 6))
    kinked, sharp = ([j for j in each if not held[j]] for each in corners)
    found = np.full(aims.shape[1], -np.inf)
    for batch in np.array_split(np.arange(len(found)), -(-len(found) // _LANES)):
        u = np.repeat(home[:, None], len(batch), 1)
        if chart.basis is not None and Finding.LIMIT < outcome.solution.finding <= Finding.CERTAIN:
            # Under separation the ridge is a ray from the origin.
            u = u * np.nan_to_num(np.clip(aims[0, batch] / home[0], 0, 10))
        for _ in range(_APPROACHES):  # where the support moves, a lane may have to creep up on its aim
            trial = u.copy()
            trial[list(which)] = aims[:, batch]
            value, arrived = objective(trial).value + np.zeros(len(batch)), np.isfinite(trial).all(0)
            if held.all():
                found[batch] = value
                break
            floor = np.nan_to_num(outcome.solution.value, posinf=-np.inf) - _PLUNGE
            for _ in range(_HALVINGS):
                if not (lost := ~(value > floor)).any():
                    break
                trial[:, lost], arrived[lost] = (trial[:, lost] + u[:, lost]) / 2, False
                value[lost] = objective(trial[:, lost]).value
            run = maximize_kinked(objective, trial, np.repeat(held[:, None], len(batch), 1), kinked, sharp)
            found[batch[arrived]] = run.value[arrived]
            going = ~arrived & np.isfinite(run.value)
            batch, u = batch[going], run.u[:, going]
            if not len(batch):
                break
    return np.where(np.isnan(found), -np.inf, found)
