"""Polls: the values at a fixed pattern of points around the best one, as in a compass search (Kolda, Lewis and Torczon
2003, "Optimization by direct search"). They need no derivatives, so they see what Newton's method cannot."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import cast

import numpy as np

from thetahat.estimation.problem import Problem
from thetahat.estimation.search import Search, Strategy
from thetahat.estimation.strategies.boundary import try_active_sets
from thetahat.estimation.strategies.scans import values_at
from thetahat.likelihood.function import FunctionLikelihood
from thetahat.numerics.batch import choose, every, in_each, negate, norm, replaced, some
from thetahat.numerics.by_values import climb
from thetahat.numerics.newton import OptimizerResult
from thetahat.numerics.sampled import conjugate_axes
from thetahat.numerics.tolerances import BOUNDARY, FAR, NEGLIGIBLE, NOTICEABLE, limit_tolerance

_WIDENING = 2.0 ** np.arange(-2, 5.5, 0.5)
_STEPS = np.outer([1e-6, 1e-3, 0.03, 0.3, 0.7, 1.2, 2.0, 3.0, 5.0], [-1, 1]).ravel()
_SEEN = 0.1  # standard errors, within which the differences of a smooth peak have polled already
_SLANTS = (-1, -0.3, -0.03, 0.03, 0.3, 1)
_OFF_BOUNDARY = (14, 9, 5, 2, 0)
_RESTARTS = 4
_WAYS, _RADII = 8, (0.02, 0.05, *np.arange(0.1, 1, 0.1), 1.1, 1.3, 1.6, 2.0)  # in standard errors
_RANDOM_STARTS, _FINISHED = 8, 3


def _find_feasible_start(search: Search) -> None:
    """The first start is impossible for some row, or lies on a plateau, so look around for a better point."""
    problem, best = search.problem, search.best
    if every(best.regular) or not some(stuck := negate(best.regular) & (norm(best.u) < 1)):
        return
    impossible = best.value == -np.inf
    origin, axes = problem.origin(), np.eye(len(problem.model.links))
    ways = [problem.parameters.spread(way) for way in (*axes, *-axes, axes.sum(0))]
    steps = np.array([size * way for size in _WIDENING for way in ways])
    values = values_at(problem.likelihood, np.array([in_each(step, origin) for step in steps]))
    remote = abs(steps).max(1) > FAR  # where rounding error could pass for a gain
    values[remote] = np.where(impossible, values[remote], -np.inf)
    higher = stuck & (values.max(0) > best.value + NEGLIGIBLE)
    search.best = choose(higher, search.maximize_from(steps[values.argmax(0)].T, higher), best)


def _compass_search(search: Search) -> None:
    """Differences can miss a constraint or a second maximum close by. Go on while a poll finds a higher point."""
    likelihood = cast(FunctionLikelihood, search.problem.likelihood)
    for _ in range(_RESTARTS):
        best = search.best
        points = _pattern(best, likelihood.is_smooth_at(best.u)) if best.regular else np.empty((0, len(best.u)))
        values = np.append(values_at(likelihood, points), -np.inf)
        search.outdone = values.max() > best.value + limit_tolerance(best.noise) / 10
        if not search.outdone:
            return
        search.best = search.maximize_from(points[values.argmax()])
        try_active_sets(search)


def _may_hide_jumps(problem: Problem) -> bool:
    return problem.family.opaque and problem.sample.x.ndim == 1 and not (problem.pilot or problem.has_covariates)


def _poll_for_jumps(search: Search) -> None:
    """A density with no formula may jump, and a step that takes a row across can then gain more than it costs."""
    for _ in range(_RESTARTS):
        best = search.best
        if not best.regular or not len(best.u):
            return
        ways = np.random.default_rng(0).normal(size=(_WAYS, len(best.u)))  # fixed, so that a fit repeats
        ways = np.vstack([ways, -ways]) / np.linalg.norm([*ways, *ways], axis=1, keepdims=True)
        steps = np.vstack(np.multiply.outer(_RADII, ways @ conjugate_axes(best.hessian)[0])) * ~best.active
        values = values_at(search.problem.likelihood, best.u + steps)
        search.outdone = values.max() > best.value + limit_tolerance(best.noise)
        if not search.outdone:
            return
        search.compare(search.maximize_from(best.u + steps[values.argmax()], active=best.active))


def _try_random_starts(search: Search) -> None:
    """A user's function or curve that levels off in one place may well have a maximum in another, or several. For a
    function, quasi-Newton steps are taken from each start. The costlier search goes on from the highest few that have
    not just repeated an earlier one, until the highest maximum has been reached twice."""
    if search.best.regular:
        return
    likelihood, heights, left = search.problem.likelihood, [search.best.value], _FINISHED
    ascend = partial(climb, likelihood) if isinstance(likelihood, FunctionLikelihood) else search.maximize_from
    climbed = [ascend(u) for u in _random_starts(search.problem)]
    for found in sorted(climbed, key=lambda each: -each.value):
        if left and (found.regular or not np.isclose(heights, found.value, 0, NOTICEABLE).any()):
            found, left = search.maximize_from(found.u), left - 1
            search.compare(found)
        heights += [found.value] * bool(found.converged)
        if search.best.regular and np.isclose(heights, search.best.value, 0, NEGLIGIBLE).sum() > 1:
            return
        if search.best.noise > NOTICEABLE / 10:  # no other start can do better than run out of digits
            break
    search.scattered = not search.best.regular and np.median(heights) < search.best.value - 1


def _random_starts(problem: Problem) -> Iterator[np.ndarray]:
    """The user's start with the sizes of its parameters changed, and every other time their signs too."""
    parameters, origin = problem.parameters, problem.origin()
    rng = np.random.default_rng(0)  # fixed, so that a fit repeats
    for turn, shift in enumerate(rng.normal(size=(min(2 * len(origin) + 2, _RANDOM_STARTS), len(origin)))):
        resized = parameters.coordinates(list(parameters.values(origin) * np.exp(2 * shift)))
        u = np.where(np.isfinite(resized) & (resized != 0) & (turn % 2 == 0), resized, shift)
        possible = (each for each in np.outer(0.5 ** np.arange(6), u) if problem.likelihood.value(each) > -np.inf)
        yield from itertools.islice(possible, 1)


def _pattern(best: OptimizerResult, smooth: bool) -> np.ndarray:
    """Along each coordinate, back from the boundary, and aslant from a non-differentiable point."""
    on_boundary = abs(best.u) == BOUNDARY
    ways = np.eye(len(best.u))[~on_boundary]
    if (best.active & ~on_boundary).any():
        ways = np.vstack([ways, *(a + slant * b for a, b in itertools.permutations(ways, 2) for slant in _SLANTS)])
    steps = (ways[:, None] * _STEPS[:, None]).reshape(-1, len(best.u))
    if smooth:
        steps = steps[steps**2 @ -best.hessian.diagonal() > _SEEN**2]
    inward = itertools.product(np.flatnonzero(on_boundary).tolist(), _OFF_BOUNDARY)
    return np.vstack([best.u + steps, *(replaced(best.u, j, np.sign(best.u[j]) * place) for j, place in inward)])


FEASIBLE_START = Strategy(lambda problem: problem.model.links and not problem.is_users_function, _find_feasible_start)
RANDOM_STARTS = Strategy(lambda problem: problem.is_users_function or problem.parameters.curves, _try_random_starts)
COMPASS_SEARCH = Strategy(lambda problem: problem.is_users_function, _compass_search)
JUMPS = Strategy(_may_hide_jumps, _poll_for_jumps)
