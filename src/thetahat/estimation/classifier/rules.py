"""The rules that refine a first verdict, in the order that they are applied.

Each takes the evidence and the solution so far, and gives the solution back unchanged unless its case has arisen.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from thetahat.data.sample import EXACT
from thetahat.estimation import singularities
from thetahat.estimation.classifier import witnesses
from thetahat.estimation.classifier.evidence import Evidence, at_maximum
from thetahat.estimation.classifier.plateaus import flat_between_bounds, whole_numbers
from thetahat.estimation.problem import Problem
from thetahat.estimation.rounding import spoiled_by_rounding
from thetahat.estimation.solution import HAS_LOGLIK, Solution, Termination
from thetahat.estimation.strategies.scans import values_at
from thetahat.numerics.batch import YES, Index, choose, every, negate, norm, replaced, revise, some, take, where
from thetahat.numerics.evolution import evolve
from thetahat.numerics.newton import FINAL_INCREASE, maximize
from thetahat.numerics.objective import decoupled
from thetahat.numerics.tolerances import (
    BOUNDARY,
    FAR,
    LONG_WAY,
    NEGLIGIBLE,
    TINY_STEP,
    level_tolerance,
    limit_tolerance,
)

_SMALLEST = 1e-280  # a parameter under this is about to underflow


def stalled_on_breakpoints(evidence: Evidence, solution: Solution) -> Solution:
    """An end of the support that several parameters move, as the GEV's, makes the likelihood non-differentiable along
    a curve for each censoring point. Newton's method stalls on one, so go on without derivatives. That is slow."""
    problem = evidence.search.problem
    if every(evidence.best.regular) or problem.hints is None or problem.has_covariates or problem.pilot:
        return solution
    if len(solution.u) < 2 or problem.model.nondifferentiable.surely:
        return solution
    stalled = (evidence.crawling & negate(solution.has_estimate)) | solution.ended(Termination.FAILED)
    return revise(stalled & (solution.value > -np.inf), solution, partial(_without_derivatives, problem, solution))


def _without_derivatives(problem: Problem, solution: Solution, index: Index) -> Solution:
    likelihood, old = problem.likelihood.select(index), take(solution, index)
    shape = old.u.shape

    def value(points: np.ndarray) -> np.ndarray:
        return values_at(likelihood, np.where(old.active, old.u, points.reshape(-1, *shape))).reshape(len(points), -1)

    u, shrunk = evolve(value, (old.u * ~old.active).reshape(len(old.u), -1), FINAL_INCREASE, FAR)
    u, shrunk = np.where(old.active, old.u, u.reshape(shape)), shrunk.reshape(shape[1:])[()]
    result = maximize(likelihood, u, old.active, iterations=20)
    # A population that has shrunk to a point has found a maximum, unless that is all but as far as a search may go.
    runs = negate(result.regular) & (norm(result.u * ~result.active) > where(shrunk, FAR - 1, LONG_WAY))
    on_breakpoint = shrunk & negate(result.regular | runs)  # a maximum, but with no curvature to take errors from
    result = result._replace(
        active=result.active | on_breakpoint, hessian=decoupled(result.hessian, result.active | on_breakpoint)
    )
    new = Solution.at(result, where(runs, Termination.DIVERGES, at_maximum(problem, result)))
    return choose(
        (result.regular | runs | on_breakpoint) & (result.value > old.value - level_tolerance(0 * old.noise)), new, old
    )


def supremum_outside_singularities(evidence: Evidence, solution: Solution) -> Solution:
    """What the penalty path gained by running into a declared singularity is no part of the supremum."""
    problem, best = evidence.search.problem, evidence.best
    if not (problem.hints and problem.hints.singular) or not some(diverges := solution.ended(Termination.DIVERGES)):
        return solution
    singular = singularities.in_singular_region(problem, solution.u)
    return solution._replace(value=where(diverges & singular, best.value, solution.value))


def tie(evidence: Evidence, solution: Solution) -> Solution:
    """The search met another regular maximum, just as high, with another distribution."""
    tied = evidence.search.tied
    return solution.changed(tied & evidence.best.regular, Termination.TIE) if some(tied) else solution


def ends_close_in(evidence: Evidence, solution: Solution) -> Solution:
    """Both ends of the support can close on a value that agrees with every row. So can a density that was seen to."""
    problem = evidence.search.problem
    can_close = evidence.search.met_singularity & negate(solution.has_estimate) | (len(problem.model.bounds) > 1)
    if not some(can_close):
        return solution
    closing = can_close & problem.has_densities & singularities.has_common_point(problem.sample, problem.family.values)
    return solution.changed(closing, Termination.UNBOUNDED, np.inf)


def out_of_range(evidence: Evidence, solution: Solution) -> Solution:
    """Where exact values that differ seem to have no maximum, floating point may be at fault."""
    problem = evidence.search.problem
    if every(solution.has_estimate) or problem.hints is None or problem.has_covariates or problem.sample.truncated:
        return solution
    seems_none = solution.ended(Termination.DIVERGES, Termination.UNBOUNDED, Termination.RIDGE) & problem.has_densities
    if not some(seems_none):
        return solution
    if problem.model.sufficient and not any(link.closed_sides for link in problem.model.links):
        at_fault = problem.observations.count_of(EXACT) == problem.observations.nobs  # an exponential family has one
    else:
        sizes = abs(problem.parameters.jets(evidence.best.u)[0])
        at_fault = ((sizes > 0) & (sizes < _SMALLEST)).any(0)
    differ = negate(singularities.has_common_point(problem.sample, problem.family.values))
    return solution.changed(seems_none & at_fault & differ, Termination.OUT_OF_RANGE, evidence.best.value)


def perfect_fit(evidence: Evidence, solution: Solution) -> Solution:
    """Where every row adds a probability, a log-likelihood that has run to 0 can go no higher."""
    problem = evidence.search.problem
    if every(solution.has_estimate) or problem.is_users_function:
        return solution
    ran_to_zero = negate(solution.has_estimate) & (abs(solution.value) < NEGLIGIBLE) & (norm(evidence.best.u) > 0)
    if problem.family.parts:  # a share on its closed end gives a probability of 1 itself, whatever the rest
        ran_to_zero = ran_to_zero & negate(solution.ended(Termination.RIDGE) & solution.active.any(0))
    return solution.changed(ran_to_zero & negate(problem.has_densities), Termination.PERFECT_FIT, 0.0)


def limits(evidence: Evidence, solution: Solution) -> Solution:
    """The supremum is a limit's maximum if that is higher than any point found, or is what a run is approaching."""
    for position, limit in enumerate(evidence.limits):
        if limit is None:
            continue
        noise = evidence.best.noise + limit.noise
        higher = limit.value > solution.value + level_tolerance(noise)
        running = solution.ended(Termination.DIVERGES) | negate(HAS_LOGLIK[solution.termination])
        if evidence.search.problem.family.groups:  # a smaller model is met all along a ridge, and not just approached
            running = YES
        approached = running & (limit.value > solution.value - limit_tolerance(noise))
        reached = (
            (higher | approached) & HAS_LOGLIK[limit.termination] & negate(solution.ended(Termination.PERFECT_FIT))
        )
        if some(reached):
            # A limit with no estimate is not offered, and its own termination may say more. But a model with
            # fewer components may lead on to a yet smaller one.
            own = where(
                limit.ended(Termination.UNBOUNDED, Termination.PERFECT_FIT), limit.termination, Termination.DIVERGES
            )
            offered = limit.has_estimate | (
                limit.ended(Termination.LIMIT) & bool(evidence.search.problem.family.groups)
            )
            solution = solution._replace(
                termination=where(reached, where(offered, Termination.LIMIT, own), solution.termination),
                value=where(reached, limit.value, solution.value),
                limit=where(reached, where(offered, position, -1), solution.limit),
            )
    return solution


def only_singularities(evidence: Evidence, solution: Solution) -> Solution:
    """Every local maximization ran into a singularity, and there is no limit to fall back on."""
    problem, best = evidence.search.problem, evidence.best
    if not some(no_candidate := solution.value == -np.inf):
        return solution
    declared = bool(problem.hints and problem.hints.singular) & (norm(best.u) > 0)
    singular = singularities.is_singular(problem, best) if problem.unhinted else declared
    solution = solution.changed(no_candidate, Termination.FAILED)  # or else it found no point that is possible at all
    return solution.changed(no_candidate & singular, Termination.UNBOUNDED, np.inf)


def lost_to_rounding(evidence: Evidence, solution: Solution) -> Solution:
    """A formula that nobody has made stable may cancel, and then nothing that it seems to show can be believed."""
    problem = evidence.search.problem
    if not problem.unhinted:
        return solution
    runs_or_level = solution.ended(Termination.DIVERGES, Termination.RIDGE)
    if not some(solution.has_estimate | runs_or_level):
        return solution
    unsteady, stalled = spoiled_by_rounding(problem, solution.u, solution.active)
    return solution.changed(
        (solution.has_estimate & unsteady) | (runs_or_level & stalled), Termination.LOST_TO_ROUNDING
    )


def end_on_a_row(evidence: Evidence, solution: Solution) -> Solution:
    """An end of the support that has come to rest on a row explains a search that found nothing. Unless the rows bound
    a parameter there, the search cannot follow that constraint, and what looks like a run or a ridge is not one."""
    problem, x = evidence.search.problem, evidence.search.problem.sample.x
    if not problem.unhinted or every(solution.has_estimate):
        return solution
    ends = singularities.moving_ends(problem, problem.sample, problem.parameters.in_rows(solution.u, problem.sample))
    reach = NEGLIGIBLE * np.ptp(x, axis=-1, keepdims=True) + 1e4 * np.spacing(abs(x))
    resting = np.any([(abs(x - end) < reach).any(-1) for _, end in ends], 0)
    misled = solution.ended(Termination.DIVERGES, Termination.RIDGE) | negate(HAS_LOGLIK[solution.termination])
    solution = solution.changed(resting & misled & (not problem.model.bounds), Termination.STUCK_AT_END)
    return solution.changed(resting & solution.ended(Termination.UNBOUNDED), Termination.UNBOUNDED_AT_END)


def formula_at_end(evidence: Evidence, solution: Solution) -> Solution:
    """An identity link reaches further than a range such as the GEV shape's, and the search stops at its end."""
    problem = evidence.search.problem
    for each in problem.parameters.predictors:
        if solution.ended(Termination.FAILED):
            rows = each.at(solution.u, problem.sample.covariates, problem.sample.rows)
            solution = solution.changed((abs(rows[:, None] - each.range) < TINY_STEP).any(), Termination.FORMULA_AT_END)
    return solution


def infinite_function(evidence: Evidence, solution: Solution) -> Solution:
    """A user's function may rise to infinity in a pole, which differences cannot see."""
    problem, best = evidence.search.problem, evidence.best
    if not problem.is_users_function:
        return solution
    inside = best.active & (abs(best.u) != BOUNDARY)
    pole = any(
        singularities.is_pole_in(problem.likelihood.value, best.u, j)
        if inside[j]
        else singularities.is_pole_at_end(problem, best, j)
        and problem.likelihood.value(replaced(best.u, j, np.sign(best.u[j]) * BOUNDARY)) >= best.value
        for j in range(len(best.u))
    )
    if not pole:
        return solution
    solution = solution._replace(active=np.zeros_like(inside), direction=best.u)
    return solution.changed(YES, Termination.DIVERGES, np.inf)


def outdone(evidence: Evidence, solution: Solution) -> Solution:
    """A point is no estimate while a higher one is known. Nor does one run or ridge among many speak for them all."""
    search = evidence.search
    if not (search.outdone or search.scattered):
        return solution
    unproved = solution.has_estimate if search.outdone else negate(solution.has_estimate) & (solution.value < np.inf)
    return solution.changed(unproved, Termination.FAILED)


# A later rule overrides an earlier one. Only the order of the groups matters, and within them where it says so.
RULES: list[Callable[[Evidence, Solution], Solution]] = [
    # These finish the search, and so settle the point and the height that the others go by.
    stalled_on_breakpoints,
    supremum_outside_singularities,
    # These recognize a case by its sample.
    tie,
    ends_close_in,
    out_of_range,
    perfect_fit,  # last, since a probability of 1 is the plainest of reasons
    # What is left has no other witness.
    witnesses.ridge_has_witness,
    witnesses.run_has_witness,  # after that, since what is no ridge may be a run
    # A limit replaces any verdict that it is higher than. With none, there may be no candidate at all.
    limits,
    only_singularities,
    formula_at_end,
    # These move the estimate, once it is known that nothing is higher.
    flat_between_bounds,
    whole_numbers,
    # These doubt a verdict on a user's model, for which nobody has checked the formulas or declared the singularities.
    witnesses.constraints_have_witness,
    witnesses.curvature_has_witness,
    lost_to_rounding,
    end_on_a_row,  # after that, since an end on a row also spoils the digits
    outdone,
    infinite_function,  # after that, since beside a pole there is always a higher point
]
