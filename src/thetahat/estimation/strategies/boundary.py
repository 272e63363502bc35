"""Maxima on the boundary of the parameter space, by the active-set method (Nocedal and Wright 2006, section 16.5):
hold some parameters on closed ends of their ranges, and maximize over the rest."""

import numpy as np

from thetahat.estimation.local import local_maximum
from thetahat.estimation.problem import Problem
from thetahat.estimation.search import Search, Strategy
from thetahat.likelihood.function import FunctionLikelihood
from thetahat.likelihood.protocol import still_falling
from thetahat.numerics.batch import NO, Condition, Mask, choose, diagonal, every, negate, replaced, some
from thetahat.numerics.linear import covariance
from thetahat.numerics.newton import OptimizerResult, maximize
from thetahat.numerics.tolerances import BOUNDARY, NEAR, OUT_OF_REACH, level_tolerance, limit_tolerance

WELL_DETERMINED = 0.02  # a variance of a coordinate that puts the end of its range seven standard errors away


def _constraints(problem: Problem) -> list[tuple[int, int]]:
    """Each closed end, as a coordinate and the sign that leads to it."""
    return [(j, side) for j, link in enumerate(problem.parameters.links) for side in link.closed_sides]


def try_active_sets(search: Search) -> None:
    """Each constraint alone, and together with those that the best point so far rests on."""
    constraints, likelihood = _constraints(search.problem), search.problem.likelihood
    many = False
    if isinstance(likelihood, FunctionLikelihood) and (many := likelihood.ends.are_many):
        # The search has tried them together, but may still be heading for some.
        u, odds = search.best.u, search.best.u + likelihood.ends.odds
        constraints = [
            (j, side) for j, side in constraints if NEAR < side * u[j] < BOUNDARY and not side * odds[j] < NEAR
        ]
    for j, side in constraints:
        _try_active_set(search, replaced(np.zeros_like(search.best.u), j, side))
    for j, side in constraints if many or len({j for j, _ in constraints}) > 1 else ():
        resting = np.where(abs(search.best.u) == BOUNDARY, np.sign(search.best.u), 0.0)
        if some(others := replaced(resting, j, 0).any(0)):
            _try_active_set(search, replaced(resting, j, side), others)


def _try_active_set(search: Search, sides: np.ndarray, needed: Condition = True) -> None:
    """`sides` has a sign for each coordinate that is to be held on the boundary, and 0 for the rest."""
    problem, best, active = search.problem, search.best, sides != 0
    wanted = needed & (active & (best.u != sides * BOUNDARY)).any(0)
    if not (problem.model.bounds or (problem.unhinted and problem.model.compared)) and some(best.regular):
        # An end that is many standard errors away, with no maximum in between, cannot be the higher.
        far_from_end = active & ~best.active & (diagonal(covariance(best.hessian)) < WELL_DETERMINED)
        wanted = wanted & negate(best.regular & far_from_end.any(0))
    if not some(wanted):
        return
    on_breakpoint = best.active & (abs(best.u) != BOUNDARY)
    u = np.where(active, sides * BOUNDARY, np.where((abs(best.u) < NEAR) | on_breakpoint, best.u, 0.0))
    if problem.unhinted and problem.model.bounds:  # an end that goes back to its start may pass another parameter
        u = np.where(active | best.active | (problem.cheap.value(u) > -np.inf), u, best.u)
    if not some(wanted := wanted & negate(_impossible(problem, u, active))):
        return
    if not some(wanted := wanted & negate(_out_of_reach(search, u, active))):
        return
    new = search.maximize_from(u, wanted, active)
    if problem.sample.truncated:  # where a window itself has no probability, that end is outside the space
        inside = negate(still_falling(problem.likelihood.truncation_part()(new.u).gradient, active))
        new = new._replace(active=new.active & (inside | ~active), regular=new.regular & inside)
    unsettled = negate(best.regular) | (on_breakpoint & active).any(0)  # the last breakpoint may be the bound itself
    was_heading_there = unsettled & ((sides * best.u > NEAR) | ~active).all(0)
    as_high = new.value >= best.value - limit_tolerance(best.noise)
    arrived = was_heading_there & as_high
    if problem.unhinted and some(doubtful := wanted & as_high & new.regular & negate(best.regular | arrived)):
        # The top may be so flat, as the Rice's is to the fourth order, that the search stopped early. Unlike a ridge
        # that ends on the boundary, it then falls further in.
        further_in = search.maximize_from(np.where(best.active, best.u, best.u - sides), doubtful, active | best.active)
        arrived = arrived | (
            doubtful & further_in.regular & (further_in.value < new.value - level_tolerance(new.noise))
        )
    search.best = choose(wanted & (arrived | (new.value > best.value + level_tolerance(new.noise))), new, best)


def _out_of_reach(search: Search, u: np.ndarray, active: np.ndarray) -> Mask:
    """Bracketing a corner is slow, so an end of the support is first tried with the corners where they are."""
    problem, corners = search.problem, list(search.problem.parameters.nondifferentiable.surely)
    if not (corners and problem.unhinted and some(search.best.regular)):
        return NO
    held = active.copy()
    held[corners] = True
    height = maximize(problem.cheap, u, held).value
    return ~active[corners].any(0) & (height > -np.inf) & (height < search.height_to_beat(OUT_OF_REACH))


def _impossible(problem: Problem, u: np.ndarray, active: np.ndarray) -> Mask:
    """Whether some row cannot occur on this boundary."""
    if problem.is_users_function:  # its differences see no slope so near an end, so compare with a point further in
        inside = np.where(active, u / 4, u)
        return negate(abs(problem.likelihood.value(u) - problem.likelihood.value(inside)) < 0.01)
    return still_falling(problem.cheap(u).gradient, active)


def on_all_bounds(problem: Problem) -> OptimizerResult | None:
    """The maximum with the support drawn in as far as the sample allows, if the likelihood presses against that.

    This only saves time. Without truncation such a family has one peak, so there is no need to creep up on it.
    """
    if not problem.model.bounds or problem.hints is None or problem.sample.truncated:
        return None
    sides = problem.origin()
    for j, side in _constraints(problem):
        sides[j] = side
    result = local_maximum(problem, sides * BOUNDARY, sides != 0)
    pressing = (problem.likelihood(result.u).gradient * sides > 0) | (sides == 0)
    return result if every(result.regular & pressing.all(0)) else None


ACTIVE_SETS = Strategy(_constraints, try_active_sets)
