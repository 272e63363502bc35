"""Starts among the corners of a likelihood, which under truncation can have a local maximum at each of them."""

import itertools
from functools import partial

import numpy as np

from thetahat.data.sample import Sample
from thetahat.data.stored.sample import StoredSample
from thetahat.estimation.climb import climb, discount_spike, tolerance
from thetahat.estimation.problem import Problem
from thetahat.likelihood.links import EDGE
from thetahat.numerics.lanes import Index, Lanes, choose, pick, revise, some
from thetahat.numerics.newton import Run, maximize

_PLACES = 24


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
    if not nearby or problem.unaided:  # and the stretches between them
        places = np.concatenate([places, (places[1:] + places[:-1]) / 2])

    kinked = np.isin(np.arange(len(best.u)), model.kinked)
    base = np.where(kinked | (abs(best.u.T) < 4), best.u.T, 0.0).T
    points = np.repeat(base[:, None], len(places), 1)
    points[j] = np.where(np.isfinite(places), places, 0.0)
    flat = points.reshape(len(points), -1)
    lanes = np.tile(np.arange(np.size(best.value)), len(places))
    run = maximize(likelihood.lanes(lanes), flat, np.repeat(kinked[:, None], len(lanes), 1), iterations=12)
    heights = run.value.reshape(places.shape)
    top = heights.argmax(0, keepdims=True)
    return np.take_along_axis(run.u.reshape(points.shape), top[None], 1)[:, 0], heights.max(0)


def try_corners(problem: Problem, best: Run) -> Run:
    kinked = problem.model.kinked
    for j, nearby in itertools.product(kinked * len(kinked), (False, True)):
        u, height = best_corner(problem, best, j, nearby)
        if some(higher := height > best.value + tolerance(best)):
            run = revise(higher, best, partial(_climb_from_corner, problem, u))
            best = choose(run.value > best.value, run, best)
    return best


def _climb_from_corner(problem: Problem, u: np.ndarray, index: Index) -> Run:
    u = pick(u, index)
    return discount_spike(problem, climb(problem, u, abs(u) == EDGE, index), index)
