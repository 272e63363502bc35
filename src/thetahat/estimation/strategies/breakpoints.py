"""Starts among the breakpoints of a likelihood: the values of the sample at which it is not differentiable.

Under truncation, or with a density that is not log-concave, each of them and each gap between may be a local maximum.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from thetahat.estimation.breakpoints import NEARBY, breakpoints
from thetahat.estimation.problem import Problem
from thetahat.estimation.search import Search, Strategy
from thetahat.estimation.strategies.boundary import try_active_sets
from thetahat.likelihood.model import Model
from thetahat.numerics.batch import Numbers, choose, every, pick, revise, some
from thetahat.numerics.newton import maximize
from thetahat.numerics.tolerances import BOUNDARY, NEAR, level_tolerance

_FEW_ROWS = 300  # all of which the profile is taken at
_PROFILED_CELLS, _SCANNED_CELLS = 100_000, 2_000_000  # places times rows
_PROFILE_ITERATIONS, _ROUNDS = 12, 6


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
    for j in [*rough] * len(rough):
        _try(search, *_highest_of_profile(search, j, _spread_over_sample(search, j)))
        for _ in range(_ROUNDS if many and problem.unhinted and sample.complete else 0):
            if not _try(search, *_highest_within_chance(search, j)):
                break
        _try(search, *_highest_of_profile(search, j, _next_to_best(search, j), only_peaks=some(search.met_singularity)))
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


def _highest_of_profile(
    search: Search, j: int, places: np.ndarray, only_peaks: bool = False
) -> tuple[np.ndarray, Numbers]:
    """The highest point of the profile in coordinate j among these places, and its height."""
    problem, best = search.problem, search.best
    rough = np.isin(np.arange(len(best.u)), _rough(problem))
    points = np.repeat(np.where(rough | (abs(best.u.T) < NEAR), best.u.T, 0.0).T[:, None], len(places), 1)
    points[j] = np.where(np.isfinite(places), places, 0.0)
    owners = np.tile(np.arange(np.size(best.value)), len(places))
    likelihood, active = problem.likelihood.select(owners), np.repeat(rough[:, None], len(owners), 1)
    result = maximize(likelihood, points.reshape(len(points), -1), active, _PROFILE_ITERATIONS)
    heights = result.value.reshape(places.shape)
    if only_peaks:  # the slopes of poles would hide every gap that has one
        concave = likelihood(result.u).hessian[j, j].reshape(places.shape) < 0
        heights = np.where(concave | best.active[j], heights, -np.inf)
    top = heights.argmax(0, keepdims=True)
    return np.take_along_axis(result.u.reshape(points.shape), top[None], 1)[:, 0], heights.max(0)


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
