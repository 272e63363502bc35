"""The likelihood ratio of one distribution for all rows, against one for each group.

Each group's share of the statistic is too large by a factor of 1 + O(1/n). Over many small groups that adds up to more
than the spread of the chi-square. The statistic is then scaled by its mean in samples from the pooled fit (Rocke 1989,
"Bootstrap Bartlett adjustment in seemingly unrelated regression").
"""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from thetahat.data.design.covariates import Covariates
from thetahat.data.groups import pack
from thetahat.data.observations import refuse_stored
from thetahat.data.sample import joined
from thetahat.estimation.estimate import estimate
from thetahat.estimation.groups import GroupEstimations
from thetahat.estimation.result import Estimation
from thetahat.inference.checks.calibration import repeatable
from thetahat.inference.checks.replicates import Simulator
from thetahat.inference.policy import informative_rows
from thetahat.inference.resampling import batch_sizes
from thetahat.numerics.tolerances import BOUNDARY
from thetahat.progress import track

_TOLERABLE = 0.5  # excess of the statistic's mean, in standard deviations of its law
_REPLICATES = 100  # their mean is then out by a tenth of a standard deviation
_UNITS = 20_000  # that weighted rows are unfolded into, at most


def heights_at(estimation: Estimation, pooled: Estimation) -> np.ndarray:
    """Each element's log-likelihood at the point that the pooled search came to."""
    values = pooled.parameters.values(pooled.solution.u)
    u = estimation.parameters.coordinates([value + 0 * estimation.solution.u[0] for value in values])
    return np.atleast_1d(estimation.likelihood.value(np.clip(u, -BOUNDARY, BOUNDARY)))


def needs_scaling(estimations: Iterable[Estimation], df: int) -> bool:
    """By the order of Bartlett's factor: k parameters from n rows add about k^2 / n to the mean."""
    excess = sum(np.sum(each.size**2 / np.maximum(informative_rows(each), 1)) for each in estimations)
    return bool(excess > _TOLERABLE * math.sqrt(2 * df))


def mean_ratio(pooled: Estimation, grouped: GroupEstimations, count: int, rng: object) -> float:
    """The mean of the sum over the groups of twice the rise of the likelihood from the truth to their own fits."""
    if not grouped.groups.in_memory:
        refuse_stored("A likelihood-ratio test of many small groups")
    parts = [grouped.groups.observations(group).at_hand for group in range(count)]
    labels = Covariates(group=np.repeat(np.arange(count), [part.rows for part in parts]))
    sample = replace(joined(parts), covariates=labels)
    simulator = Simulator(pooled.family, sample, pooled.in_rows(sample), repeatable(rng), max(sample.rows, _UNITS))
    simulator.recording.stop_at = None  # a test that ends at a failure would end in each group apart
    rises = []
    for replicates in track(batch_sizes(_REPLICATES, simulator.size), "Simulating"):
        drawn = simulator.draw(replicates)
        codes = (drawn.covariates["group"] + count * np.arange(replicates)[:, None]).ravel()
        real = np.arange(len(codes)) if drawn.weights is None else np.flatnonzero(drawn.weights)
        rows = replace(drawn, covariates=Covariates()).map(np.ravel).take(real)
        for _, batch in pack(rows, np.unique(codes[real], return_inverse=True)[1]):
            fits = estimate(pooled.family, batch)
            rise = np.atleast_1d(fits.solution.value) - heights_at(fits, pooled)
            rises.append(rise[np.atleast_1d(fits.solution.has_finite_supremum) & np.isfinite(rise)])
    return float(2 * count * np.concatenate(rises).mean())
