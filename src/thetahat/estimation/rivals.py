"""Other starts, for the families whose likelihood can have several maxima."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from thetahat.estimation import unaided
from thetahat.estimation.climb import OUT_OF_REACH, climb, discount_spike, tolerance, values_at
from thetahat.estimation.problem import Problem
from thetahat.estimation.remarks import Remark
from thetahat.likelihood.likelihood import Likelihood
from thetahat.likelihood.links import EDGE
from thetahat.numerics.lanes import Index, Lanes, choose, diagonal, full, inner, negate, pick, revise, some, where
from thetahat.numerics.linear import covariance
from thetahat.numerics.newton import Run, maximize

_SMALL = 50  # up to this many rows, a chance cluster can make a maximum of its own
_PEAKS = 3
_OFFSETS = np.sinh(np.arange(-7, 8) / 2.8)


def try_rivals(problem: Problem, best: Run, start: Mapping[str, Any] | None) -> tuple[Run, Lanes]:
    likelihood, pilot = problem.likelihood, problem.pilot
    rough, thinning = (pilot.likelihood, pilot.thinning) if pilot else (likelihood, 1.0)
    starts = [likelihood.chart.coordinates(values) for values in problem.starts.rivals]
    starts = [np.where(np.isfinite(u), u, 0.0) for u in starts]
    if problem.unaided:
        starts = unaided.explored(problem, best, starts)
    top = rough.value(best.u) if pilot and best.regular else where(best.regular, best.value, -np.inf)
    # A start this far below the best is not on the slopes of anything higher.
    bar = top - 8 * thinning - 0.1 * problem.sample.nobs
    candidates = [(u, rough.value(u) > bar) for u in starts]
    candidates += [
        (u, value > bar) for u, value in (*_scan(problem, rough, best, starts), *_across(problem, rough, best))
    ]
    if start and not problem.unaided:  # where it is the first start already
        values = [start.get(name, value) for name, value in zip(problem.model.free, problem.starts.first)]
        candidates.append((np.clip(likelihood.chart.coordinates(values), -EDGE / 2, EDGE / 2), full(True, best.value)))

    tied = full(False, best.value)
    for u, promising in candidates:
        if pilot and promising:
            guess = maximize(rough, u)
            distinct = _apart(guess, best) > 100 * thinning
            promising, u = guess.regular and distinct and guess.value > top - OUT_OF_REACH * thinning, guess.u
        if some(promising):
            run = revise(promising, best, partial(_climb_rival, problem, u))
            level = abs(run.value - best.value) <= tolerance(best)
            higher = (run.value > best.value + tolerance(best) + 20 * run.noise) | (
                level & run.regular & negate(best.regular)
            )
            twin = level & run.regular & best.regular & (_apart(run, best) > 1e-3)
            if problem.unaided and some(twin):  # two ends of one flat top are not two maxima
                twin = twin & (likelihood.value((run.u + best.u) / 2) < best.value - tolerance(best))
            if problem.unaided and some(twin) and some(same := twin & unaided.relabelled(problem, run, best)):
                problem.remarks.add(Remark.RELABELLED)
                twin, higher = twin & negate(same), higher | (same & (not start) & unaided.comes_first(run, best))
            tied = where(higher, False, tied | twin)
            best = choose(higher, run, best)
    return best, tied


def _climb_rival(problem: Problem, u: np.ndarray, index: Index) -> Run:
    return discount_spike(problem, climb(problem, pick(u, index), index=index), index)


def _apart(run: Run, best: Run) -> Lanes:
    """The squared distance, in standard errors."""
    step = run.u - best.u
    return abs(inner(step, (best.hessian * step).sum(1)))


def _scan(problem: Problem, rough: Likelihood, best: Run, starts: list[np.ndarray]) -> Iterator[tuple[Any, Lanes]]:
    """Slide the location of each start along the sample's values, and give the highest peaks on the way."""
    model, values = problem.model, problem.starts.values
    constrained = len(model.free) < len(problem.family.params)
    if problem.family.scan not in model.free or not (constrained or rough.rows <= _SMALL or some(negate(best.regular))):
        return
    j = model.free.index(problem.family.scan)
    count = max(_SMALL, (4_000_000 if constrained else 50_000) // max(rough.rows, 1))
    values = np.sort(values)[..., :: 1 + (values.shape[-1] - 1) // count]
    places = model.links[j].coordinate(values.T, rough.chart.constants_of(j))
    if problem.sample.truncated:  # the centre may then lie well outside the values that could be seen
        beyond = 2.0 ** np.arange(-2, 4).reshape(-1, *[1] * (places.ndim - 1))
        places = np.concatenate([places[:1] - beyond[::-1], places, places[-1:] + beyond])
    for base in [np.where(best.regular, best.u, 0.0)] * constrained + starts:
        yield from _peaks(rough, base, j, places)


def _across(problem: Problem, rough: Likelihood, best: Run) -> Iterator[tuple[Any, Lanes]]:
    """Truncation can give any family a second maximum, unless it is plain late entry with every parameter free. Give
    the other peaks on the lines through the best point."""
    sample, model = problem.sample, problem.model
    if sample.above is None and (sample.below is None or len(model.free) == len(problem.family.params)):
        return
    base = np.where(best.regular, best.u, 0.0)
    for j in set(range(len(base))) - set(model.kinked):
        for u, height in _peaks(rough, base, j, np.add.outer(_OFFSETS, base[j])):
            yield u, where(u[j] == base[j], -np.inf, height)
    if len(base) > 1:  # and along the ridge that a poorly determined maximum lies on
        along = covariance(best.hessian)[0]
        along = np.nan_to_num(along / np.sqrt(inner(along, along)))
        loose = best.regular & (diagonal(covariance(best.hessian)).max(0) > 1)
        yield from ((base + way * along, where(loose, best.value, -np.inf)) for way in (-2, 2))


def _peaks(rough: Likelihood, base: np.ndarray, j: int, places: np.ndarray) -> Iterator[tuple[Any, Lanes]]:
    """The highest local maxima among these places of coordinate j, which are in order, with their heights."""
    points = np.repeat(base[None], len(places), 0)
    points[:, j] = places
    heights = values_at(rough, points).round(7)  # so that rounding error makes no peaks on a plateau
    walls = np.full_like(heights[:1], -np.inf)
    padded = np.concatenate([walls, heights, walls])
    heights = np.where((heights > padded[:-2]) & (heights >= padded[2:]), heights, -np.inf)
    for rank in np.argsort(-heights, axis=0)[:_PEAKS]:
        u = base.copy()
        u[j], height = (np.take_along_axis(array, rank[None], 0)[0] for array in (places, heights))
        yield u, height
