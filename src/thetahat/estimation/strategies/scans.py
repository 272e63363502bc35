"""Scans of the likelihood along a line, whose peaks are further starts."""

import numpy as np

from thetahat.estimation.problem import Problem
from thetahat.estimation.search import Search, Strategy
from thetahat.estimation.strategies.multistart import is_promising, other_starts
from thetahat.likelihood.protocol import Likelihood
from thetahat.numerics.batch import diagonal, every, norm, replaced, some
from thetahat.numerics.linear import covariance
from thetahat.numerics.tolerances import LONG_WAY

_SMALL_SAMPLE = 50  # up to this many rows, a chance cluster can make a maximum of its own
_CELLS, _CELLS_IF_FIXED = 50_000, 4_000_000  # places times rows
_PEAKS = 3
_OFFSETS = np.sinh(np.arange(-7, 8) / 2.8)  # from 0.36 to 6 on each side
_BEYOND = 2.0 ** np.arange(-2, 4)


def values_at(likelihood: Likelihood, points: np.ndarray) -> np.ndarray:
    """The value at each of some points, given as (points, k) or (points, k, batch)."""
    if points.ndim == 2:
        return likelihood.value(np.ascontiguousarray(points.T))
    return np.array([likelihood.value(point) for point in points])


def _try_peaks(search: Search, base: np.ndarray, j: int, places: np.ndarray) -> None:
    """Start from the highest local maxima among these places of coordinate j, which are in order."""
    points = np.repeat(base[None], len(places), 0)
    points[:, j] = places
    heights = values_at(search.problem.cheap, points).round(7)  # so that rounding error makes no peaks on a plateau
    outside = np.full_like(heights[:1], -np.inf)
    padded = np.concatenate([outside, heights, outside])
    heights = np.where((heights > padded[:-2]) & (heights >= padded[2:]), heights, -np.inf)
    highest = np.argsort(-heights, axis=0)[:_PEAKS]
    for place, height in zip(np.take_along_axis(places, highest, 0), np.take_along_axis(heights, highest, 0)):
        if not some(height > -np.inf):
            break
        u = replaced(base, j, place)
        search.try_start(u, is_promising(search, height) & (u != search.best.u).any(0))


def _has_location(problem: Problem) -> bool:
    return bool(problem.hints and problem.hints.location in problem.model.free) and not problem.has_covariates


def _scan_location(search: Search) -> None:
    """With heavy tails, each cluster of values may be a maximum. Slide the location of each start along the values."""
    problem, best, sample = search.problem, search.best, search.problem.sample
    some_fixed, rows = _some_fixed(problem), max(problem.cheap.rows, 1)
    if not some_fixed and rows > _SMALL_SAMPLE and every(best.regular):
        return
    j = problem.model.free.index(str(problem.hints and problem.hints.location))
    count = max(_SMALL_SAMPLE, (_CELLS_IF_FIXED if some_fixed else _CELLS) // rows)
    values = np.sort(sample.spaced(2048).typical(whole=False))
    places = problem.parameters.shift_to(j, values[..., :: 1 + (values.shape[-1] - 1) // count].T)
    if sample.truncated:  # the centre may then lie well outside the values that could be seen
        places = np.concatenate([np.add.outer(-_BEYOND[::-1], places[0]), places, np.add.outer(_BEYOND, places[-1])])
    for base in [np.where(best.regular, best.u, 0.0)] * some_fixed + other_starts(problem) + _narrow_start(problem):
        _try_peaks(search, base, j, places)


def _narrow_start(problem: Problem) -> list[np.ndarray]:
    """Where rows are censored, a collapse onto a single value may cost less on the others than it gains on that."""
    hints, free = problem.hints, problem.model.free
    scale = hints.widths.get(str(hints.location)) if hints and not hints.singular else None
    if problem.sample.kind is None or scale not in free:
        return []
    return [replaced(problem.origin(), free.index(scale), -LONG_WAY)]


def _some_fixed(problem: Problem) -> bool:
    return len(problem.model.free) < len(problem.family.params)


def _truncation_may_add_maxima(problem: Problem) -> bool:
    """It can for any family, unless it is plain late entry with every parameter free."""
    sample = problem.sample
    late_entry = sample.below is not None
    return (sample.above is not None or (late_entry and _some_fixed(problem))) and not problem.has_covariates


def _scan_transects(search: Search) -> None:
    """Along each coordinate through the best point, and along the ridge that a poorly determined maximum lies on."""
    best, rough = search.best, search.problem.parameters.nondifferentiable.possibly
    base = np.where(best.regular, best.u, 0.0)
    for j in range(len(base)):
        if j not in rough:
            _try_peaks(search, base, j, np.add.outer(_OFFSETS, base[j]))
    if len(base) > 1:
        cov = covariance(best.hessian)
        poorly_determined = best.regular & (diagonal(cov).max(0) > 1)
        for way in (-2, 2):
            search.try_start(base + way * np.nan_to_num(cov[0] / norm(cov[0])), poorly_determined)


LOCATION_SCAN = Strategy(_has_location, _scan_location)
TRANSECTS = Strategy(_truncation_may_add_maxima, _scan_transects)
