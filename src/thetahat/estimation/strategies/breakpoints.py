"""Starts among the breakpoints of a likelihood: the values of the sample at which it is not differentiable.

Under truncation, or with a density that is not log-concave, each of them and each gap between may be a local maximum.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from thetahat.estimation.breakpoints import NEARBY, breakpoints
from thetahat.estimation.problem import Problem
from thetahat.estimation.search import Search, Strategy
from thetahat.estimation.singularities import is_pole_in
from thetahat.estimation.strategies.boundary import try_active_sets
from thetahat.likelihood.model import Model
from thetahat.numerics.batch import Index, Numbers, choose, every, pick, replaced, revise, some, take
from thetahat.numerics.newton import OptimizerResult, maximize
from thetahat.numerics.tolerances import BOUNDARY, NEAR, OUT_OF_REACH, TINY_STEP, level_tolerance

_FEW_ROWS = 300  # all of which the profile is taken at
_PROFILED_CELLS, _SCANNED_CELLS = 100_000, 2_000_000  # places times rows
_PROFILE_ITERATIONS, _ROUNDS = 12, 6
_WITHIN_A_GAP = 1.0  # more than the height can rise from the middle of a gap to its peak


@lru_cache(maxsize=256)
def is_jagged(model: Model) -> bool:
    """Whether each breakpoint may be a maximum. Only a sum of plain distances, as the Laplace's, is concave."""
    moved = {model.variables[j] for j in model.nondifferentiable.surely}
    factors = (item for monomial, _ in model.log_density.terms for item in monomial if item[0].symbols & moved)
    return any(atom.op != "abs" or n != 1 for atom, n in factors)


def _rough(problem: Problem) -> Sequence[int]:
    """An end of the support is smooth where it has no censoring point to pass."""
    surely, possibly = problem.model.nondifferentiable
    return surely if problem.unhinted and problem.sample.complete else possibly


def _applies(problem: Problem) -> bool:
    rough = _rough(problem) and not problem.has_covariates
    return bool(rough) and (problem.sample.truncated or (problem.unhinted and is_jagged(problem.model)))


def _try_breakpoints(search: Search) -> None:
    problem, sample, rough = search.problem, search.problem.sample, _rough(search.problem)
    many = problem.observations.in_memory and sample.x.ndim == 1 and sample.rows > _FEW_ROWS
    profiles: dict[tuple[int, bytes, bytes], OptimizerResult] = {}

    def profile(j: int, places: np.ndarray) -> OptimizerResult:
        """In a small sample the places are the same each time, and only the other breakpoints can have moved."""
        key = j, places.tobytes(), search.best.u[[i for i in rough if i != j]].tobytes()
        if key not in profiles or not every(search.best.regular):
            profiles[key] = _profile(search, j, places)
        return profiles[key]

    for j in [*rough] * len(rough):
        _try(search, *_highest(search, profile(j, _spread_over_sample(search, j))))
        for _ in range(_ROUNDS if many and problem.unhinted and sample.complete else 0):
            if not _try(search, *_highest_within_chance(search, j)):
                break
        _try(search, *_highest(search, _peaks(search, j, profile(j, _next_to_best(search, j)))))
    if problem.unhinted and not every(search.best.regular):  # a corner on the extreme row draws an end after it
        try_active_sets(search)


def _try(search: Search, u: np.ndarray, height: Numbers) -> bool:
    """Maximize from a point that is higher than the best already. True if that led to a better candidate."""
    problem, best, active = search.problem, search.best, abs(u) == BOUNDARY
    if not some(higher := height > best.value + level_tolerance(best.noise)):
        return False
    new = search.maximize_from(u, higher, active)
    if problem.unhinted:  # bracketing may leap out of a narrow gap that has a smooth peak of its own
        smooth = revise(
            higher,
            new,
            lambda at: search.admitted(maximize(problem.likelihood.select(at), pick(u, at), pick(active, at), 20), at),
        )
        new = choose(smooth.regular & (smooth.value > new.value + level_tolerance(new.noise)), smooth, new)
    search.best = choose(better := new.value > best.value, new, best)
    return some(better)


def _coordinates(search: Search, j: int, points: np.ndarray) -> np.ndarray:
    """Those that put the corner or the end that coordinate j moves on each of these points, with the batch last."""
    problem = search.problem
    if mover := problem.model.breakpoint_movers.get(problem.model.free[j]):
        params = problem.parameters.in_rows(search.best.u, problem.sample)
        (points,) = mover(points, *(params[name] for name in problem.family.symbols))
    return np.asarray(problem.parameters.shift_to(j, points.T))


def _places(search: Search, j: int, near: Numbers | None = None) -> tuple[np.ndarray, Numbers, np.ndarray]:
    """The breakpoints in coordinate j, each once and in order; the rank of the last; and the ranks of as many as can be
    profiled. A sample of a batch that has fewer than the others is padded with infinity."""
    problem = search.problem
    places = _coordinates(search, j, breakpoints(problem.observations, near))
    places = np.sort(np.where(np.isfinite(places), places, np.inf), 0)
    places = np.sort(np.where(np.diff(places, axis=0, prepend=-np.inf) > 0, places, np.inf), 0)
    last = np.maximum(np.isfinite(places).sum(0) - 1, 0)
    cheap = problem.unhinted and problem.sample.complete
    count = min(max(NEARBY, cheap * _PROFILED_CELLS // problem.sample.x.size), last.max() + 1)
    return places, last, np.arange(count).reshape(-1, *[1] * (places.ndim - 1))


def _spread_over_sample(search: Search, j: int) -> np.ndarray:
    places, last, ranks = _places(search, j)
    return _with_gaps(np.take_along_axis(places, np.rint(ranks * last / max(len(ranks) - 1, 1)).astype(int), 0))


def _next_to_best(search: Search, j: int) -> np.ndarray:
    problem, u = search.problem, search.best.u
    places, last, ranks = _places(search, j, near=problem.parameters.jets(u)[0][j])
    places = np.take_along_axis(places, np.clip((places < u[j]).sum(0) - len(ranks) // 2 + ranks, 0, last), 0)
    return _with_gaps(places) if problem.unhinted else places


def _with_gaps(places: np.ndarray) -> np.ndarray:
    """And a place in each stretch between and beyond them."""
    return np.concatenate([places, (places[1:] + places[:-1]) / 2, places[:1] - 2, places[-1:] + 2])


def _profile(search: Search, j: int, places: np.ndarray) -> OptimizerResult:
    """In coordinate j at these places, as one batch."""
    problem, best = search.problem, search.best
    rough = np.isin(np.arange(len(best.u)), _rough(problem))
    points = np.repeat(np.where(rough | (abs(best.u.T) < NEAR), best.u.T, 0.0).T[:, None], len(places), 1)
    points[j] = np.where(np.isfinite(places), places, 0.0)
    owners = np.tile(np.arange(np.size(best.value)), len(places))
    likelihood, active = problem.likelihood.select(owners), np.repeat(rough[:, None], len(owners), 1)
    return maximize(likelihood, points.reshape(len(points), -1), active, _PROFILE_ITERATIONS)


def _peaks(search: Search, j: int, profile: OptimizerResult) -> OptimizerResult:
    """The profile with each gap that is high and concave at its own peak. Where the likelihood has poles, their slopes
    would hide every peak, so the other places are left out, unless they are the tops of corners."""
    problem, best = search.problem, search.best
    if not problem.unhinted:
        return profile
    owners = np.resize(np.arange(np.size(best.value)), len(profile.value))
    likelihood, free = problem.likelihood.select(owners), replaced(profile.active, j, False)

    def with_peaks(at: Index) -> OptimizerResult:
        own, old = likelihood.select(at), take(profile, at)
        concave = own(old.u).hessian[j, j] < 0
        if some(search.met_singularity):
            before, after = (own(replaced(old.u, j, old.u[j] + way * TINY_STEP)).gradient[j] for way in (-1, 1))
            top = (before > 0) & (after < 0) & ~is_pole_in(own.value, old.u, j, old.noise)
            old = old._replace(value=np.where(concave | top, old.value, -np.inf))

        def climbed(i: Index) -> OptimizerResult:
            return maximize(own.select(i), pick(old.u, i), pick(pick(free, at), i), _PROFILE_ITERATIONS)

        new = revise(concave, old, climbed)
        return choose(new.regular, new, old)

    # With no maximum to beat, a peak far out in a tail is still no rival to the poles.
    floor = np.where(best.value > -np.inf, best.value - _WITHIN_A_GAP, _highest(search, profile)[1] - OUT_OF_REACH)
    high = profile.value > floor.ravel()[owners]
    return revise(high, profile._replace(value=np.where(high, profile.value, -np.inf)), with_peaks)


def _highest(search: Search, profile: OptimizerResult) -> tuple[np.ndarray, Numbers]:
    """The highest point of a profile, and its height."""
    heights = profile.value.reshape(-1, *np.shape(search.best.value))
    top = heights.argmax(0, keepdims=True)
    return np.take_along_axis(profile.u.reshape(-1, *heights.shape), top[None], 1)[:, 0], heights.max(0)


def _highest_within_chance(search: Search, j: int) -> tuple[np.ndarray, Numbers]:
    """Of a single sample, over the ranks that chance can shift a breakpoint by, with the other coordinates as they are.

    If those ranks are too many to try, it tries some and closes in on the highest.
    """
    problem, rows = search.problem, search.problem.sample.rows
    places = _coordinates(search, j, problem.sample.x)
    places = np.unique(places[np.isfinite(places)])
    u, height, reach = search.best.u, search.best.value, max(rows // NEARBY, int(4 * rows**0.5))
    while reach and len(places) > 1:
        stride = 1 + reach // max(NEARBY, _SCANNED_CELLS // rows)
        ranks = np.unique(np.clip(places.searchsorted(u[j]) + np.arange(-reach, reach, stride), 1, len(places) - 1))
        points = np.repeat(u[:, None], 2 * len(ranks), 1)
        points[j] = np.concatenate([places[ranks], (places[ranks - 1] + places[ranks]) / 2])
        heights = problem.likelihood.value(points)
        if heights.max() > height:
            u, height = points[:, heights.argmax()], heights.max()
        reach = min(6 * (stride - 1), reach // 2)
    return u, height


BREAKPOINTS = Strategy(_applies, _try_breakpoints)
