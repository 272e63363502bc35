"""Average marginal effects: how the mean of each fitted row changes with a variable, averaged over the rows.

The average is a smooth function of the coordinates, and so a `Quantity` like any other. The rows' covariates are taken
as given, as R's `margins` and statsmodels take them.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple, cast

import numpy as np

from thetahat.data.sample import Sample
from thetahat.errors import NoEstimateError
from thetahat.estimation.result import Estimation
from thetahat.inference.quantity import Quantity, Scaled
from thetahat.inference.regression.effects import Effect, Slope
from thetahat.inference.regression.row_effects import RowEffects, Sums
from thetahat.likelihood.predictors.matrix import slices

_REACH = 600.0  # beyond which sinh overflows
# A curve's slope where its column is 0 is a limit. These stand for 0, and must give the same average.
_BESIDE_ZERO, _NEARER, _SAME = 1e-30, 1e-45, 1e-6


class Margin(NamedTuple):
    effect: Effect
    outcome: str


def average_effects(estimation: Estimation, margins: Sequence[Margin]) -> Quantity:
    """Of a count of successes the effects are on the chance in one trial, averaged over all the trials."""
    rows, u, count = estimation.observations, estimation.solution.u, len(margins)
    total = rows.total("trials") if estimation.family.needs_trials else rows.nobs
    # Another process may do the sums, and needs nothing that holds rows.
    bare = Estimation(cast(Any, None), estimation.parameters, Sample(np.empty(0)), estimation.solution)

    def averages(at: np.ndarray, which: np.ndarray, with_hessian: bool, zero: float = _BESIDE_ZERO) -> Sums:
        parts = rows.map_chunks(partial(_sums, bare, [margins[i] for i in which], at, with_hessian, zero))
        return Sums(*(np.sum(each, 0) / total for each in zip(*parts)))

    if estimation.family.defective:
        raise NoEstimateError(f"{estimation.family.name} has no mean, since some lives never end. {_INSTEAD}")
    at, every = u[:, None].repeat(count, 1), np.arange(count)
    first = averages(at, every, False)
    finite = np.isfinite(first.value + first.gradient.sum(0))
    if estimation.model.curves:
        finite &= np.isclose(averages(at, every, False, _NEARER).value, first.value, rtol=_SAME, atol=0)
    if not finite.all():
        effect = margins[finite.argmin()].effect
        lacks = f", or its mean has no finite slope in {effect.name}" * isinstance(effect, Slope)
        raise NoEstimateError(f"In some rows this {estimation.family.name} has no mean{lacks}. {_INSTEAD}")
    unit = np.linalg.norm(first.gradient, axis=0)
    args, none = [every, first.value, np.where(unit > 0, unit, 1.0)], np.zeros(count, int)
    return Quantity(none, "line", partial(_to_scale, averages, u, first), _from_scale, args, none - 1, none + _REACH)


_INSTEAD = "So it has no such marginal effect. Compare predictions instead, as in fit.predict(new_data).quantile(0.5)."


def _to_scale(
    averages: Callable[[np.ndarray, np.ndarray, bool], Sums],
    estimate: np.ndarray,
    first: Sums,
    u: np.ndarray,
    with_hessian: bool,
    which: np.ndarray,
    centre: np.ndarray,
    unit: np.ndarray,
) -> Scaled:
    """The rows are gone through again only for a margin that is curved, and away from the estimate."""
    which, centre, unit, _ = np.broadcast_arrays(which, centre, unit, u[0])
    u = np.broadcast_to(u, (len(u), len(which)))
    gradient, away = first.gradient[:, which], u - estimate[:, None]
    change, hessian = (gradient * away).sum(0), np.zeros((len(u) * with_hessian, len(u) * with_hessian, len(which)))
    if len(index := np.flatnonzero((first.curved[which] > 0) & (away.any(0) | with_hessian))):
        index = index[which[index].argsort(kind="stable")]  # so that each effect is prepared once
        found = averages(u[:, index], which[index], with_hessian)
        change[index], gradient[:, index], hessian[..., index] = found.value - centre[index], *found[1:3]
    z, gradient = change / unit, gradient / unit
    slope = 1 / np.hypot(1, z)
    if not with_hessian:
        return np.arcsinh(z), slope * gradient, 0.0
    return np.arcsinh(z), slope * gradient, slope * hessian / unit - z * slope**3 * gradient * gradient[:, None]


def _from_scale(t: np.ndarray, _: np.ndarray, centre: np.ndarray, unit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return centre + unit * np.sinh(t), unit * np.cosh(t)


def _sums(
    estimation: Estimation, margins: Sequence[Margin], u: np.ndarray, with_hessian: bool, zero: float, chunk: Sample
) -> Sums:
    """Each margin at its own column of `u`."""
    k, count = u.shape
    sums = Sums(np.zeros(count), np.zeros(u.shape), np.zeros((k * with_hessian,) * 2 + (count,)), np.zeros(count))
    for part in slices(chunk.rows, k):
        rows = RowEffects(estimation, chunk.take(part), with_hessian, zero)
        for _, run in groupby(range(count), lambda element: margins[element].effect.name):
            elements = list(run)
            summed = rows.of(margins[elements[0]].effect)
            for element in elements:
                for total, own in zip(sums, summed(margins[element].outcome, u[:, element])):
                    total[..., element] += own
    return sums
