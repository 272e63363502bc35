"""Starts among the corners of a likelihood, which under truncation can have a local maximum at each of them."""

from functools import partial

import numpy as np

from thetahat.data.sample import Sample
from thetahat.data.stored.sample import StoredSample
from thetahat.estimation.climb import climb, discount_spike, tolerance
from thetahat.estimation.problem import Problem
from thetahat.estimation.remarks import Remark
from thetahat.likelihood.links import EDGE
from thetahat.numerics.lanes import Index, Lanes, choose, pick, revise
from thetahat.numerics.newton import Run, maximize

_PLACES = 24
_FEW = 300  # rows, all of which `best_corner` tries
_CELLS, _ROUNDS = 2_000_000, 6


def breakpoints(sample: Sample, near: Lanes = None) -> np.ndarray:
    """The values at which a likelihood may have a corner. Of a stored sample, those of its pilot or, from all its rows,
    the few that lie `near` a value."""
    if isinstance(sample, StoredSample) and near is not None:
        return np.concatenate(list(sample.each(partial(_nearest, near))))
    others = [values for values in (sample.upper, sample.below, sample.above) if values is not None]
    return np.concatenate([sample.x, *others], -1) if others else sample.x


def neighbours(points: np.ndarray, here: np.ndarray) -> tuple[Lanes, Lanes]:
    """The nearest point below `here`, and the nearest at or above it; infinite where there is none."""
    # Read as integers, the least signed one is the negative float nearest 0, and the least unsigned the positive one.
    gaps = points - here
    below, above = (
        np.take_along_axis(points, gaps.view(kind).argmin(-1, keepdims=True), -1) for kind in (np.int64, np.uint64)
    )
    return np.where(below < here, below, -np.inf)[..., 0], np.where(above >= here, above, np.inf)[..., 0]


def _nearest(value: Lanes, part: Sample) -> np.ndarray:
    points = np.unique(breakpoints(part))
    middle = points.searchsorted(value).item()
    return points[max(middle - _PLACES, 0) : middle + _PLACES].copy()


def best_corner(problem: Problem, best: Run, j: int, nearby: bool) -> tuple[np.ndarray, Lanes]:
    """The highest point of the profile in coordinate j, and its height, among corners that are spread over the whole
    sample or else lie next to the best point so far."""
    likelihood, model = problem.likelihood, problem.model
    near = likelihood.chart.natural(best.u)[0][j] if nearby else None
    places = model.links[j].coordinate(breakpoints(problem.sample, near).T, likelihood.chart.constants_of(j))
    places = np.sort(np.where(np.isfinite(places), places, np.inf), 0)
    places = np.sort(np.where(np.diff(places, axis=0, prepend=-np.inf) > 0, places, np.inf), 0)  # each once
    last = np.maximum(np.isfinite(places).sum(0) - 1, 0)
    sample, count = problem.sample, _PLACES
    if problem.unaided and sample.kind is None and not sample.truncated:  # rows are cheap, and any gap may be the best
        count = max(count, 100_000 // sample.x.size)
    steps = np.arange(min(count, last.max() + 1)).reshape(-1, *[1] * (places.ndim - 1))
    if nearby:
        ranks = np.clip((places < best.u[j]).sum(0) - len(steps) // 2 + steps, 0, last)
    else:
        ranks = np.rint(steps * last / max(len(steps) - 1, 1)).astype(int)
    places = np.take_along_axis(places, ranks, 0)
    if not nearby or problem.unaided:  # and the stretches between and beyond them
        places = np.concatenate([places, (places[1:] + places[:-1]) / 2, places[:1] - 2, places[-1:] + 2])

    kinked = np.isin(np.arange(len(best.u)), model.kinked)
    base = np.where(kinked | (abs(best.u.T) < 4), best.u.T, 0.0).T
    points = np.repeat(base[:, None], len(places), 1)
    points[j] = np.where(np.isfinite(places), places, 0.0)
    flat = points.reshape(len(points), -1)
    lanes = np.tile(np.arange(np.size(best.value)), len(places))
    run = maximize(likelihood.lanes(lanes), flat, np.repeat(kinked[:, None], len(lanes), 1), iterations=12)
    heights = run.value.reshape(places.shape)
    if nearby and Remark.SPIKES in problem.remarks:  # the slopes of poles would hide every gap that has a peak
        concave = likelihood.lanes(lanes)(run.u).hessian[j, j].reshape(places.shape) < 0
        heights = np.where(concave | best.held[j], heights, -np.inf)
    top = heights.argmax(0, keepdims=True)
    return np.take_along_axis(run.u.reshape(points.shape), top[None], 1)[:, 0], heights.max(0)


def _best_gap(problem: Problem, best: Run, j: int) -> tuple[np.ndarray, Lanes]:
    """As `best_corner`, over the ranks that chance can shift a corner by, with the other coordinates where they are.

    If those ranks are too many to try, it tries some and closes in on the highest.
    """
    likelihood, rows = problem.likelihood, problem.sample.rows
    places = problem.model.links[j].coordinate(problem.sample.x, likelihood.chart.constants_of(j))
    places = np.unique(places[np.isfinite(places)])
    u, height, reach = best.u, best.value, max(rows // _PLACES, int(4 * rows**0.5))
    while reach and len(places) > 1:
        stride = 1 + reach // max(_PLACES, _CELLS // rows)
        ranks = np.unique(np.clip(places.searchsorted(u[j]) + np.arange(-reach, reach, stride), 1, len(places) - 1))
        points = np.repeat(u[:, None], 2 * len(ranks), 1)
        points[j] = np.concatenate([places[ranks], (places[ranks - 1] + places[ranks]) / 2])
        heights = likelihood.value(points)
        if heights.max() > height:
            u, height = points[:, heights.argmax()], heights.max()
        reach = min(6 * (stride - 1), reach // 2)
    return u, height


def try_corners(problem: Problem, best: Run) -> Run:
    kinked, sample = problem.model.kinked, problem.sample
    plain = problem.unaided and type(sample) is Sample and sample.kind is None and not sample.truncated
    for j in kinked * len(kinked):
        best = _climb_if_higher(problem, best, *best_corner(problem, best, j, nearby=False))
        for _ in range(_ROUNDS if plain and sample.x.ndim == 1 and sample.rows > _FEW else 0):
            before, best = best, _climb_if_higher(problem, best, *_best_gap(problem, best, j))
            if best is before:
                break
        best = _climb_if_higher(problem, best, *best_corner(problem, best, j, nearby=True))
    return best


def _climb_if_higher(problem: Problem, best: Run, u: np.ndarray, height: Lanes) -> Run:
    run = revise(height > best.value + tolerance(best), best, partial(_climb_from_corner, problem, u))
    return choose(run.value > best.value, run, best)


def _climb_from_corner(problem: Problem, u: np.ndarray, index: Index) -> Run:
    u = pick(u, index)
    run = climb(problem, u, abs(u) == EDGE, index)
    if problem.unaided:  # the search for a corner may leap out of a narrow gap that has a smooth peak of its own
        smooth = maximize(problem.likelihood.lanes(index), u, abs(u) == EDGE, iterations=20)
        run = choose(smooth.regular & (smooth.value > run.value + tolerance(run)), smooth, run)
    return discount_spike(problem, run, index)
