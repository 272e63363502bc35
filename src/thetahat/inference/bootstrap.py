"""The bootstrap: refit the model to resampled rows, and read intervals off the replicates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from thetahat.data.design.recipes import starting_from
from thetahat.data.observations import all_rows
from thetahat.data.sample import Sample
from thetahat.data.ties import merge_ties
from thetahat.errors import InputError
from thetahat.estimation.estimate import carry_out
from thetahat.estimation.problem import Request
from thetahat.estimation.result import Estimation
from thetahat.estimation.solution import HAS_ESTIMATE
from thetahat.inference.confidence import Bounds
from thetahat.inference.quantity import Quantity
from thetahat.inference.regression.sandwich import cluster_scores
from thetahat.inference.resampling import batch_sizes, generator, resampled_weights
from thetahat.likelihood import distribution
from thetahat.likelihood.parameter_map import ParameterMap
from thetahat.likelihood.rowwise import row_terms
from thetahat.numerics.batch import columns
from thetahat.numerics.scipy_special import ndtr, ndtri
from thetahat.numerics.tolerances import BOUNDARY
from thetahat.progress import track

REPLICATES = 2000
_FEW = 5  # observations; fewer have too few distinct resamples to say anything
_TIED = 4  # rows for each distinct one, from which it is quicker to draw their counts
_SAME = 1e-7  # on a quantity's scale, estimates closer than this differ only by where the search stopped
_MAX_SCORES = 50_000_000  # beyond this the rows are so many that their skewness no longer moves an interval


@dataclass(frozen=True, eq=False, repr=False)
class Replicates:
    """The refits of one element of an estimation."""

    _estimation: Estimation
    _estimates: np.ndarray  # (parameters, replicates), NaN without an estimate
    _terminations: np.ndarray
    simulated: bool


class Resampler:
    """Draws new samples like one element of an estimation: of its rows with their covariates, or of whole clusters."""

    def __init__(self, estimation: Estimation, element: int) -> None:
        if estimation.is_users_function:
            raise InputError("The bootstrap resamples rows, and this fit has none; use method='profile'.")
        sample = all_rows(estimation.observations, "The bootstrap")
        sample = sample.element(element) if sample.x.ndim > 1 else sample
        self.estimation, self.element = estimation, element
        self.clusters = estimation.sandwich.clusters if estimation.sandwich else None
        # A few exact rows, such as one count of 7 out of 12, are simulated from the fitted model instead.
        self.simulated = bool(
            sample.nobs < _FEW and sample.kind is None and sample.whole_weights and not estimation.designs
        )
        if self.simulated and sample.weights is not None:
            sample = replace(sample.take(np.arange(sample.rows).repeat(sample.weights.astype(int))), weights=None)
        elif not estimation.designs and _TIED * (merged := merge_ties(sample)).rows <= sample.rows:
            sample = merged
        self.sample = sample

    def batch_sizes(self, replicates: int) -> list[int]:
        """A model with formulas is fitted one sample at a time."""
        return [1] * replicates if self.estimation.designs else batch_sizes(replicates, self.sample.rows)

    def refit(self, count: int, rng: np.random.Generator) -> Estimation:
        estimation, drawn = self.estimation, self._draw(count, rng)
        # A sample so large that it fills a batch is searched faster as a single problem.
        drawn = drawn.element(0) if drawn.x.ndim > 1 and count == 1 else drawn
        designs = starting_from(estimation.designs, dict(zip(estimation.names, estimation.estimates)))
        return carry_out(Request(estimation.family, drawn, designs, firth=estimation.penalized))

    def _draw(self, count: int, rng: np.random.Generator) -> Sample:
        sample, estimation = self.sample, self.estimation
        if self.simulated:
            estimates = dict(zip(estimation.names, columns(estimation.estimates, np.array(self.element))))
            params = distribution.by_row(estimation.family, sample, estimates)
            x = distribution.draw(estimation.family, rng, (count, sample.rows), params, sample.below, sample.above)
            return replace(sample.map(lambda values: np.tile(values, (count, 1))), x=x)
        if estimation.designs:
            weights = self._weights(rng)
            return replace(sample, weights=weights).take(np.flatnonzero(weights))
        if sample.weights is None:
            return sample.take(rng.integers(sample.rows, size=(count, sample.rows)))
        weights = resampled_weights(sample.weights, count, rng)
        # A row that was not drawn gives way to one that was, at a weight of 0, as a batch's padding must be.
        positions = np.where(weights > 0, np.arange(sample.rows), weights.argmax(-1, keepdims=True))
        return replace(sample.take(positions), weights=weights)

    def _weights(self, rng: np.random.Generator) -> np.ndarray:
        own, clusters = self.sample.weights, self.clusters
        if clusters is None and own is not None:
            return resampled_weights(own, 1, rng)[0]
        units = self.sample.rows if clusters is None else clusters.max() + 1
        times = np.bincount(rng.integers(units, size=units), minlength=units) * 1.0
        return times if clusters is None else times[clusters] * (1.0 if own is None else own)

    @property
    def parameters(self) -> ParameterMap:
        parameters = self.estimation.parameters
        return parameters if self.estimation.solution.u.ndim == 1 else parameters.select(self.element)

    def scores(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Of each unit that is drawn, as (coordinates, units), with its weight."""
        u, sample = columns(self.estimation.solution.u, np.array(self.element)), self.sample
        if self.clusters is not None:
            return cluster_scores(self.estimation, self.clusters), np.ones(self.clusters.max() + 1)
        if self.simulated or sample.rows * len(u) > _MAX_SCORES:
            return None
        scores = np.hstack([terms.scores for terms in row_terms(self.parameters, sample, u)])
        return scores, np.ones(sample.rows) if sample.weights is None else sample.weights


def replicate(estimation: Estimation, element: int, replicates: int, rng: np.random.Generator) -> Replicates:
    resampler, estimates, terminations = Resampler(estimation, element), [], []
    for count in track(resampler.batch_sizes(replicates), "Bootstrap"):
        refits = resampler.refit(count, rng)
        terminations.append(np.atleast_1d(refits.solution.termination))
        estimates.append(np.where(refits.solution.has_estimate, refits.estimates.reshape(-1, count), np.nan))
    values, centre = np.concatenate(estimates, -1), columns(estimation.estimates, np.array(element))
    for j, link in enumerate(estimation.parameters.links):
        if link.periodic:
            values[j] = nearest_turn(values[j], centre[j])
    return Replicates(estimation, values, np.concatenate(terminations), resampler.simulated)


def replicates_for(estimation: Estimation, elements: Sequence[int], rng: object) -> Iterator[Replicates]:
    """Of each element in turn. `rng` may be the result of an earlier bootstrap, whose replicates then serve again."""
    if isinstance(rng, Replicates):
        if rng._estimation.solution is not estimation.solution:
            raise InputError("rng is the bootstrap of another fit.")
        yield rng
        return
    # A stream for each element, so that its interval does not depend on which others are asked for.
    seed = generator(rng).integers(2**63) if estimation.solution.u.ndim > 1 else None
    for element in track(elements, "Bootstrap") if len(elements) > 1 else elements:
        yield replicate(estimation, element, REPLICATES, generator(rng if seed is None else [seed, element]))


def repeatable(estimation: Estimation, rng: object) -> Replicates | int:
    """An `rng` that gives the same replicates at each use."""
    if estimation.solution.u.ndim == 1 and estimation.solution.has_estimate:
        return next(replicates_for(estimation, [0], rng))
    return int(generator(rng).integers(2**63))


def nearest_turn(angle: np.ndarray | float, centre: np.ndarray | float) -> np.ndarray:
    """The same direction, within half a turn of the centre."""
    return angle - 2 * np.pi * np.rint((angle - centre) / (2 * np.pi))


def bca_bounds(replicates: Replicates, element: int, quantity: Quantity, misses: tuple[float, float]) -> Bounds:
    """Bias-corrected and accelerated bounds (Efron 1987) of quantities that all belong to this element of the
    estimation. NaN where the replicates cannot give an interval that deserves trust."""
    estimation, found = replicates._estimation, HAS_ESTIMATE[replicates._terminations]
    total, lost = len(found), len(found) - np.count_nonzero(found)
    if lost >= total * max(misses):
        return Bounds.blank(len(quantity))

    resampler, centre = Resampler(estimation, element), columns(estimation.solution.u, np.array(element))
    u = resampler.parameters.coordinates(list(replicates._estimates[:, found]))
    u = np.where(np.isinf(u), np.sign(u) * BOUNDARY, u)
    # An estimate that is the extreme value can only be matched or fallen short of by a resample, never passed.
    extreme = np.array([any(link.bounded) for link in estimation.parameters.links])
    u[extreme] = centre[extreme, None]
    suits = np.append(~extreme, not extreme.any())[quantity.coordinate]

    ends, acceleration = np.full((2, len(quantity)), np.nan), _acceleration(resampler, quantity, centre)
    for i in np.flatnonzero(suits):
        t = np.sort(quantity.select(np.full(u.shape[1], i)).reached(u))
        own = quantity.select(np.array([i])).reached(centre[:, None])[0]
        if np.isnan(t[-1]):
            continue
        bias = ndtri((np.count_nonzero(t < own - _SAME) + np.count_nonzero(t <= own + _SAME)) / (2 * len(t)))
        z = bias + ndtri(np.array(misses)) * (1, -1)
        shares = ndtr(bias + z / np.maximum(1 - acceleration[i] * z, 0.0))
        # A replicate with no estimate might lie anywhere, so it counts as beyond each end.
        ranks = np.where(misses, shares * (total + 1) - 1 - np.array([lost, 0]), (0, total))
        if np.isfinite(ranks).all():
            low, high = (int(np.clip(rank, 0, len(t) - 1)) for rank in (np.floor(ranks[0]), np.ceil(ranks[1])))
            ends[:, i] = t[[low, high]] if t[high] - t[low] > _SAME else np.nan
    title = "bias-corrected, simulated from the fit" if replicates.simulated else "BCa"
    title += f"; {lost:,} with no estimate" * bool(lost)
    return Bounds(
        quantity.natural(ends[0]), quantity.natural(ends[1]), np.full(len(quantity), f"bootstrap ({title})", object)
    )


def _acceleration(resampler: Resampler, quantity: Quantity, u: np.ndarray) -> np.ndarray:
    """A sixth of the skewness of the rows' total influence on the quantity; 0 where the rows' scores are unknown."""
    if (found := resampler.scores()) is None:
        return np.zeros(len(quantity))
    (scores, weights), cov = found, resampler.estimation.coordinate_cov
    gradients = quantity.linearized(np.repeat(u[:, None], len(quantity), 1))[1]
    influences = (toward @ scores for toward in ((cov if cov.ndim == 2 else cov[..., resampler.element]) @ gradients).T)
    skews = [(weights * influence) @ influence**2 / (weights @ influence**2) ** 1.5 for influence in influences]
    return np.where(np.isfinite(skews), skews, 0.0) / 6
