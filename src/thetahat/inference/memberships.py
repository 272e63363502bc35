"""Which component each row came from, by Bayes' rule at the estimates."""

import numpy as np

from thetahat.data.sample import EXACT, Sample
from thetahat.errors import InputError
from thetahat.estimation.result import Estimation
from thetahat.families.composed.mixture import Mixture
from thetahat.families.family import Family
from thetahat.likelihood import distribution
from thetahat.numerics.scipy_special import softmax


def memberships(estimation: Estimation, x: np.ndarray | None) -> np.ndarray:
    """As (rows, components): of these values, or of the fitted rows. NaN for a row that no component gave."""
    family, sample = estimation.family, estimation.sample
    if not family.groups:
        raise InputError(f"memberships() is for a mixture or for competing risks, and {family.name} has no components.")
    params = distribution.by_row(family, sample, estimation.in_rows(sample))
    params = {name: np.ravel(value)[0] if np.ptp(value) == 0 else value for name, value in params.items()}
    if x is not None:
        params.pop("cause", None)
        if any(map(np.ndim, params.values())):
            raise InputError("The distribution differs from row to row, so memberships() takes no values here.")
        sample = Sample(x)
    found = distribution.memberships(family, sample.x, params)[0]
    found = np.where(distribution.log_density(family, sample.x, params) > -np.inf, found, np.nan)
    if sample.kind is not None:
        found = np.where(sample.kind == EXACT, found, _of_ranges(family, sample, params))
    return found.T


def _of_ranges(family: Family, sample: Sample, params: distribution.Params) -> np.ndarray | float:
    if not isinstance(family.expressions, Mixture):
        return np.nan
    (parts, weights), logs = family.groups[0], []
    for part, weight in zip(parts, weights):
        above, below = (
            [distribution.log_tail(part.family, end, part.values(params), upper) for end in sample.ends()]
            for upper in (True, False)
        )
        larger, smaller = np.where(above[0] < below[1], above, below[::-1])
        logs.append(np.log(params[weight]) + larger + np.log1p(-np.exp(np.nan_to_num(smaller - larger, nan=-np.inf))))
    return softmax(logs, 0)
