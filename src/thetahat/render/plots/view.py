"""A fit as its plots need it: the rows, what they show by themselves, and the fitted distribution."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from thetahat.data.sample import Sample
from thetahat.data.ties import merge_ties
from thetahat.estimation.result import Estimation
from thetahat.families.family import SIZES, Family
from thetahat.inference import policy
from thetahat.inference.checks.residuals import share_below
from thetahat.inference.empirical import Empirical, empirical
from thetahat.likelihood.distribution import by_row

if TYPE_CHECKING:
    from thetahat.results.estimate import Estimate
    from thetahat.results.fit import Fit

_PROFILES = 75  # intervals, that take about as long as a curve or a band
SAMPLED = "The rows were too many to hold, so a sample of them is drawn."


class View:
    """Where the likelihood runs toward a limit, the curves are the limit's. With no estimate, `params` is None."""

    def __init__(self, fit: Fit) -> None:
        self.name = fit._source.name_or("x")
        self.subject = f"{short_name(fit.family)} fit{fit._source.of_name}"
        self.label, self.notes = short_name(fit.family), []
        self.success = fit._source.success
        self.is_limit = bool(fit.limit and fit.limit.has_estimate)
        if fit.limit and self.is_limit:
            self.label = f"{short_name(fit.limit.family)}, the limit"
            self.notes.append(f"The {short_name(fit.family)} has no maximum; its likelihood runs toward this limit.")
            fit = fit.limit
        elif not fit.has_estimate:
            self.notes.append(f"There is no estimate ({fit.status}), so only the data are drawn.")
        estimation = fit._with_rows
        self.fit, self.family, sample = fit, estimation.family, estimation.sample
        self.nobs = float(estimation.observations.nobs)
        if not estimation.observations.in_memory:
            self.notes.append(SAMPLED)
        self.estimates = dict(zip(estimation.names, estimation.estimates))
        if self.family.periodic:
            centre = self.estimates.get(self.family.periodic, 0.0) if fit.has_estimate else 0.0
            sample = replace(sample, x=(sample.x - centre + math.pi) % (2 * math.pi) - math.pi + centre)
        self.sample: Sample = sample.with_known(
            lambda known: {
                name: np.ravel(v)[0] if np.ptp(v) == 0 else v for name, v in known.items() if name != "cause"
            }
        )
        # Whether the rows share the one distribution that the fit's own quantiles describe.
        self.alike = sample.known.keys().isdisjoint(SIZES) and not any(map(np.ndim, self.sample.known.values()))
        self.params = by_row(self.family, self.sample, self.estimates) if fit.has_estimate else None

    @cached_property
    def data(self) -> Empirical:
        return distribution_of(self.family, self.sample)

    @cached_property
    def seen(self) -> np.ndarray:
        """The least and the greatest of the numbers in the rows, and the least that is positive."""
        ends = np.concatenate(self.sample.ends())
        ends = ends[np.isfinite(ends)] if np.isfinite(ends).any() else np.ones(1)
        return np.array([ends.min(), ends.max(), ends[ends > 0].min(initial=np.inf)])

    def cdf(self, x: ArrayLike, within: Empirical | None = None) -> np.ndarray:
        """Of the fit; given the window of `within`, if there is one."""
        ends = (within.below, within.above) if within else (np.inf, np.inf)
        below, above = (np.array([end]) if np.isfinite(end) else None for end in ends)
        assert self.params is not None
        return np.where(np.isnan(x), np.nan, share_below(self.family, np.asarray(x, float), self.params, below, above))

    def interval(self, name: str, at: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        """Of the fit's `cdf` or `quantile`, point by point."""
        return band_of(getattr(self.fit, name)(at, level))


def short_name(family: Family) -> str:
    peaks = family.peaks
    return f"{family.parts[0].family.name} over {peaks.threshold:.15g}" if peaks else family.name


def distribution_of(family: Family, sample: Sample) -> Empirical:
    """What the rows show by themselves. Of a series with peaks, it is given that a value is one."""
    found, support = empirical(merge_ties(sample) if family.peaks else sample), family.values
    if family.peaks and (above := found.right > support.low).any():
        mass = found.mass[above] / found.mass[above].sum()
        found = found._replace(left=found.left[above], right=found.right[above], mass=mass, below=support.low)
    return found._replace(left=np.maximum(found.left, max(support.low - support.step, found.below)))


def band_of(estimate: Estimate) -> tuple[np.ndarray, np.ndarray]:
    """An interval allows for the estimate's bias, so at a low level it may leave the estimate out. A band does not."""
    low, high = estimate.ci
    return np.minimum(low, estimate.value), np.maximum(high, estimate.value)


def is_costly(estimation: Estimation) -> bool:
    """Whether a plot's many profiles would take seconds."""
    return not estimation.observations.in_memory or policy.is_costly(estimation, _PROFILES)
