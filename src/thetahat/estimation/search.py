"""The search for the highest point: from the start, from the family's rival starts, and along its edges."""

import itertools
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial
from typing import Any

import numpy as np

from thetahat.data.sample import EXACT
from thetahat.estimation import unaided
from thetahat.estimation.corners import best_corner
from thetahat.estimation.problem import Problem
from thetahat.estimation.remarks import Remark
from thetahat.likelihood import terms
from thetahat.likelihood.likelihood import Likelihood
from thetahat.likelihood.links import EDGE
from thetahat.likelihood.model import Model
from thetahat.numerics.kinks import maximize_kinked
from thetahat.numerics.lanes import (
    Index,
    Lanes,
    choose,
    diagonal,
    every,
    full,
    inner,
    negate,
    pick,
    revise,
    some,
    take,
    where,
)
from thetahat.numerics.linear import covariance
from thetahat.numerics.newton import Run, maximize
from thetahat.numerics.surrogate import maximize_guided
from thetahat.symbolic.codegen import elementwise

OUT_OF_REACH = 15.0  # what a pilot finds to be this much lower is not tried on the whole sample
_SMALL = 50  # up to this many rows, a chance cluster can make a maximum of its own
_PEAKS = 3
_ITERATIONS = 100  # a climb that needs more is crawling toward a limit or a spike; the verdict takes up any other


def tolerance(run: Run) -> Lanes:
    """Log-likelihoods closer than this are level."""
    return 1e-9 + 20 * run.noise


def search(problem: Problem, start: Mapping[str, Any] | None) -> tuple[Run, Lanes]:
    """The highest point found, and whether a distinct maximum is just as high."""
    if problem.model.bounds and not problem.unaided and (best := _against_bounds(problem)):
        return best, full(False, best.value)
    best = climb(problem, problem.origin())
    tied = full(False, best.value)
    if some(lost := (best.value == -np.inf) | (negate(best.regular) & (inner(best.u, best.u) < 1))):
        best = revise(lost, best, partial(_from_anywhere, problem, best))
    if problem.starts.rivals or problem.family.scan or start or problem.unaided:
        best, tied = _try_rivals(problem, _discount_spike(problem, best), start)
    for face in problem.model.faces:
        found = try_face(problem, best, face)
        if problem.unaided and found is not best:
            found = choose(unaided.in_spike(problem, found) | unaided.swamped(problem, found), best, found)
        best = found
    if problem.model.kinked and (problem.sample.truncated or (problem.unaided and unaided.jagged(problem.model))):
        best = _try_corners(problem, best)
    return best, tied


def _against_bounds(problem: Problem) -> Run | None:
    """The maximum with the support drawn in as far as the sample allows, if the likelihood presses against that.

    Without truncation it has only one peak, so there is then no need to creep up on it.
    """
    if problem.sample.truncated:
        return None
    side = (problem.origin().T + problem.model.faces[-1]).T
    run = climb(problem, side * EDGE, side != 0)
    pressing = (problem.likelihood(run.u).gradient * side > 0) | (side == 0)
    return run if every(run.regular & pressing.all(0)) else None


def climb(problem: Problem, u: np.ndarray, held: np.ndarray | None = None, index: Index = None) -> Run:
    model = problem.model
    if problem.pilot:
        run = maximize_guided(problem.likelihood, problem.pilot.likelihood, u, held)
        if run.settled or not model.kinked:
            return run
    smooth = problem.unaided and problem.sample.kind is None and not problem.sample.truncated  # an end passes no row
    kinked = model.sharp if smooth else model.kinked
    return maximize_kinked(problem.likelihood.lanes(index), u, held, kinked, model.sharp, _ITERATIONS)


def _values(likelihood: Likelihood, points: np.ndarray) -> np.ndarray:
    """The value at each of some points, given as (points, k) or (points, k, lanes)."""
    if points.ndim == 2 and len(points) > 4:
        return likelihood.value(np.ascontiguousarray(points.T))
    return np.array([likelihood.value(point) for point in points])


def _from_anywhere(problem: Problem, best: Run, index: Index) -> Run:
    """The start is impossible for some row, or lies on a plateau, so look around for a better point."""
    best, origin, k = take(best, index), pick(problem.origin(), index), len(problem.model.links)
    if not k:
        return best
    steps = np.array([2.0**size * way for size in range(-2, 6) for way in (*np.eye(k), *-np.eye(k), np.ones(k))])
    values = _values(problem.likelihood.lanes(index), np.array([(origin.T + step).T for step in steps]))
    higher = values.max(0) > best.value + 1e-6
    return choose(higher, climb(problem, steps[values.argmax(0)].T, index=index), best) if some(higher) else best


def _try_rivals(problem: Problem, best: Run, start: Mapping[str, Any] | None) -> tuple[Run, Lanes]:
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
    candidates += [(u, value > bar) for u, value in _scan(problem, rough, best, starts)]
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
            higher = (run.value > best.value + tolerance(best)) | (level & run.regular & negate(best.regular))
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
    return _discount_spike(problem, climb(problem, pick(u, index), index=index), index)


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
    count = max(_SMALL, (4_000_000 if constrained else 50_000) // rough.rows)
    values = np.sort(values)[..., :: 1 + (values.shape[-1] - 1) // count]
    places = model.links[j].coordinate(values.T, rough.chart.constants_of(j))
    for base in [np.where(best.regular, best.u, 0.0)] * constrained + starts:
        points = np.repeat(base[None], len(places), 0)
        points[:, j] = places
        heights = _values(rough, points)
        walls = np.full_like(heights[:1], -np.inf)
        padded = np.concatenate([walls, heights, walls])
        heights = np.where((heights > padded[:-2]) & (heights >= padded[2:]), heights, -np.inf)
        for rank in np.argsort(-heights, axis=0)[:_PEAKS]:
            u = base.copy()
            u[j], height = (np.take_along_axis(array, rank[None], 0)[0] for array in (places, heights))
            yield u, height


def _discount_spike(problem: Problem, run: Run, index: Index = None) -> Run:
    """A run into a spike that every sample has is no candidate, however high it got."""
    if problem.unaided:
        if some(spiked := unaided.in_spike(problem, run, index)):
            problem.remarks.add(Remark.SPIKES)
        void = spiked | unaided.swamped(problem, run, index)
        run = run._replace(value=where(void, -np.inf, run.value), regular=run.regular & negate(void))
    sample, in_spike = problem.sample, _spike_test(problem.model)
    if in_spike is None or not some(unsound := negate(run.regular) | collapsed(problem, run, index)):
        return run
    (inside,) = in_spike(*run.u, *problem.likelihood.lanes(index).constants)
    spiked = unsound & (inside > 0) & pick(sample.count_of(EXACT) > 0, index)
    return run._replace(value=where(spiked, -np.inf, run.value), regular=run.regular & negate(spiked))


def collapsed(problem: Problem, run: Run, index: Index = None) -> Lanes:
    """The distribution has shrunk to the spacing of floating-point numbers, where a maximum is only rounding."""
    return -diagonal(run.hessian).min(0, initial=0.0) > 1e24 * pick(problem.sample.nobs, index)


@lru_cache(maxsize=512)
def _spike_test(model: Model) -> Any:
    family = model.family
    if not family.spike or not family.express(family.spike, terms.plain_symbols(family)).symbols <= set(model.free):
        return None
    return elementwise([family.express(family.spike, model.params)], [*model.variables, *model.constants])


def _try_corners(problem: Problem, best: Run) -> Run:
    kinked = problem.model.kinked
    for j, nearby in itertools.product(kinked * len(kinked), (False, True)):
        u, height = best_corner(problem, best, j, nearby)
        if some(higher := height > best.value + tolerance(best)):
            run = revise(higher, best, partial(_climb_from_corner, problem, u))
            best = choose(run.value > best.value, run, best)
    return best


def _climb_from_corner(problem: Problem, u: np.ndarray, index: Index) -> Run:
    u = pick(u, index)
    return _discount_spike(problem, climb(problem, u, abs(u) == EDGE, index), index)


def try_face(problem: Problem, best: Run, face: np.ndarray) -> Run:
    """The better of the best so far and the maximum with some parameters on their edges."""
    side = (np.zeros_like(best.u).T + face).T
    on = side != 0
    needed = ((best.u != side * EDGE) & on).any(0)
    if not problem.model.bounds and some(best.regular):
        # An edge that is many standard errors away, with no maximum in between, cannot be the higher.
        needed = needed & negate(best.regular & (on & ~best.held & (diagonal(covariance(best.hessian)) < 0.02)).any(0))
    if not some(needed):
        return best
    u = np.where(on, side * EDGE, np.where(abs(best.u) < 4, best.u, 0.0))
    # Where a row is impossible on the edge, the likelihood keeps falling toward it instead of levelling off.
    needed = needed & _levels_off((problem.pilot or problem).likelihood, u, on)
    if not some(needed):
        return best
    run = revise(needed, best, lambda index: climb(problem, pick(u, index), pick(on, index), index))
    if problem.sample.truncated:  # where the window itself has no probability, the edge is outside the space
        inside = _levels_off(problem.likelihood.windows(), run.u, on)
        run = run._replace(held=run.held & (inside | ~on), regular=run.regular & inside)
    arrived = (
        negate(best.regular) & ((side * best.u > 4) | ~on).all(0) & (run.value >= best.value - 100 * tolerance(best))
    )
    return choose(needed & (arrived | (run.value > best.value + tolerance(run))), run, best)


def _levels_off(likelihood: Likelihood, u: np.ndarray, on: np.ndarray) -> Lanes:
    return ~((abs(likelihood(u).gradient) > 1e-6) & on).any(0)
