"""The bootstrap: refit the model to resampled rows, and read intervals off the replicates."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from thetahat.data.sample import Sample
from thetahat.data.stored.sample import require_in_memory
from thetahat.errors import InputError
from thetahat.estimation.estimate import estimate
from thetahat.estimation.outcome import Outcome, SampleOutcome
from thetahat.estimation.verdict import Finding
from thetahat.inference.information import row_scores
from thetahat.inference.quantity import Quantity
from thetahat.inference.resampling import Urn, batch_sizes, generator
from thetahat.likelihood import distribution
from thetahat.likelihood.chart import Chart
from thetahat.likelihood.links import EDGE
from thetahat.progress import track

REPLICATES = 2000
_FEW = 5  # observations; fewer have too few distinct resamples to say anything
_SAME = 1e-7  # on a quantity's scale, estimates closer than this differ only by where the search stopped


class Refitter(NamedTuple):
    """How to bootstrap one kind of outcome."""

    rows: int  # in a replicate, which decides how many go in a batch
    refit: Callable[[int, np.random.Generator], Outcome]  # this many replicates; one of them may be a single problem
    scores: Callable[[], tuple[np.ndarray, np.ndarray]] | None  # each row's score, as (coordinates, rows), and weight
    simulated: bool = False  # from the fitted model, in place of resampling


@dataclass(frozen=True, eq=False, repr=False)
class Replicates:
    """The refits of one lane of an outcome."""

    _outcome: Outcome
    _estimates: np.ndarray  # (parameters, replicates), NaN without an estimate
    _findings: np.ndarray
    simulated: bool


@singledispatch
def refitter(outcome: Outcome, lane: int) -> Refitter:
    """Each kind of outcome that has rows registers how they are resampled and refitted."""
    raise InputError("The bootstrap resamples rows, and this fit has none; use method='profile'.")


@refitter.register
def _(outcome: SampleOutcome, lane: int) -> Refitter:
    family, sample = outcome.family, outcome.sample
    require_in_memory(sample, "The bootstrap")
    if sample.x.ndim > 1:
        real = slice(None) if sample.weights is None else sample.weights[lane] > 0
        sample = sample.map(lambda values: values[lane, real])
    if sample.nobs < _FEW and sample.kind is None and (sample.weights is None or not (sample.weights % 1).any()):
        return _simulator(outcome, lane, sample)
    urn = Urn(sample.rows, sample.weights, sample.columns())

    def refit(lanes: int, rng: np.random.Generator) -> Outcome:
        index, weights = urn.draw(lanes, rng)
        return estimate(family, alone_if_one(replace(sample.map(lambda values: values.take(index)), weights=weights)))

    def scores() -> tuple[np.ndarray, np.ndarray]:
        distinct, u = sample.map(lambda values: values[urn.positions]), _in_lane(outcome.solution.u, lane)
        found = row_scores(outcome.model, _constants(outcome.chart, lane), distinct, u)
        return found, np.ones(urn.rows) if urn.weights is None else urn.weights

    return Refitter(urn.rows, refit, scores)


def _in_lane(vector: np.ndarray, lane: int) -> np.ndarray:
    return vector if vector.ndim == 1 else vector[:, lane]


def _constants(chart: Chart, lane: int) -> list[Any]:
    return [constant[lane] if np.ndim(constant) else constant for constant in chart.constants]


def _simulator(outcome: SampleOutcome, lane: int, sample: Sample) -> Refitter:
    """For a few exact rows, such as one count of 7 out of 12: new values from the fitted model."""
    family, weights = outcome.family, sample.weights
    if weights is not None:
        sample = replace(sample.map(lambda values: values.repeat(weights.astype(int))), weights=None)
    params = distribution.by_row(family, sample, dict(zip(outcome.names, _in_lane(outcome.estimates, lane))))

    def refit(lanes: int, rng: np.random.Generator) -> Outcome:
        x = distribution.draw(family, rng, (lanes, sample.rows), params, sample.below, sample.above)
        return estimate(family, replace(sample.map(lambda values: np.tile(values, (lanes, 1))), x=x))

    return Refitter(sample.rows, refit, None, simulated=True)


def alone_if_one(batch: Sample) -> Sample:
    """A sample so large that it fills a batch is searched faster as a single problem."""
    if len(batch.x) > 1:
        return batch
    real = slice(None) if batch.weights is None else batch.weights[0] > 0
    return batch.map(lambda values: values[0, real])


def replicate(outcome: Outcome, lane: int, replicates: int, rng: np.random.Generator) -> Replicates:
    source = refitter(outcome, lane)
    estimates, findings = [], []
    for lanes in track(batch_sizes(replicates, source.rows), "Bootstrap"):
        refits = source.refit(lanes, rng)
        findings.append(np.atleast_1d(refits.solution.finding))
        estimates.append(np.where(findings[-1] <= Finding.EDGE, refits.estimates.reshape(-1, lanes), np.nan))
    values, centre = np.concatenate(estimates, -1), _in_lane(outcome.estimates, lane)
    for j, link in enumerate(outcome.chart.links):
        if link.periodic:
            values[j] = nearest_turn(values[j], centre[j])
    return Replicates(outcome, values, np.concatenate(findings), source.simulated)


def replicates_for(outcome: Outcome, lanes: Sequence[int], rng: Any) -> Iterator[Replicates]:
    """Of each lane in turn. `rng` may be the result of an earlier bootstrap, whose replicates then serve again."""
    if isinstance(rng, Replicates):
        if rng._outcome is not outcome:
            raise InputError("rng is the bootstrap of another fit.")
        yield rng
        return
    # A stream for each lane, so that a lane's interval does not depend on which others are asked for.
    seed = generator(rng).integers(2**63) if outcome.solution.u.ndim > 1 else None
    for lane in track(lanes, "Bootstrap") if len(lanes) > 1 else lanes:
        yield replicate(outcome, lane, REPLICATES, generator(rng if seed is None else [seed, lane]))


def repeatable(outcome: Outcome, rng: Any) -> Any:
    """An `rng` that gives the same replicates at each use."""
    if outcome.solution.u.ndim == 1 and outcome.solution.finding <= Finding.EDGE:
        return next(replicates_for(outcome, [0], rng))
    return int(generator(rng).integers(2**63))


def nearest_turn(angle: Any, centre: Any) -> Any:
    """The same direction, within half a turn of the centre."""
    return angle - 2 * np.pi * np.rint((angle - centre) / (2 * np.pi))


def bca_ends(
    replicates: Replicates, lane: int, quantity: Quantity, misses: tuple[float, float]
) -> tuple[np.ndarray, np.ndarray, str]:
    """Bias-corrected and accelerated ends (Efron 1987) for lanes of a quantity that all belong to this lane of the
    outcome, and their description. NaN where the replicates cannot give an interval that deserves trust."""
    outcome, found = replicates._outcome, replicates._findings <= Finding.EDGE
    total, lost = len(found), len(found) - np.count_nonzero(found)
    ends = np.full((2, len(quantity.owner)), np.nan)
    if lost >= total * max(misses):
        return ends[0], ends[1], ""
    chart = replace(outcome.chart, constants=_constants(outcome.chart, lane))
    # An estimate that is the extreme value can only be matched or fallen short of by a resample, never passed.
    extreme = np.array([any(link.bounded) for link in chart.links])
    centre = _in_lane(outcome.solution.u, lane)
    u = np.clip(chart.coordinates(list(replicates._estimates[:, found])), -EDGE, EDGE)
    u[extreme] = centre[extreme, None]
    suits = np.append(~extreme, not extreme.any())[np.broadcast_to(quantity.parameter, ends.shape[1])]
    acceleration = _acceleration(outcome, lane, quantity)

    for i in np.flatnonzero(suits):
        t = np.sort(quantity.lanes(np.full(u.shape[1], i)).reached(u))
        own = quantity.lanes(np.array([i])).reached(centre[:, None])[0]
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
    return quantity.natural(ends[0]), quantity.natural(ends[1]), title + f"; {lost:,} with no estimate" * bool(lost)


def _acceleration(outcome: Outcome, lane: int, quantity: Quantity) -> np.ndarray:
    """A sixth of the skewness of the rows' total influence on the quantity; 0 where the rows' scores are unknown."""
    scores, count = refitter(outcome, lane).scores, len(quantity.owner)
    if scores is None:
        return np.zeros(count)
    each, weights = scores()
    cov = outcome.coordinate_cov if outcome.solution.u.ndim == 1 else outcome.coordinate_cov[..., lane]
    toward = cov @ quantity(np.repeat(_in_lane(outcome.solution.u, lane)[:, None], count, 1))[1]
    influences = (direction @ each for direction in toward.T)
    skews = [(weights * influence) @ influence**2 / (weights @ influence**2) ** 1.5 for influence in influences]
    return np.where(np.isfinite(skews), skews, 0.0) / 6
