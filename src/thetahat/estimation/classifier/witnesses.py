"""Each verdict needs a witness: points at which the likelihood is as the verdict says. With none, the search failed.

| Verdict | Witness |
|---|---|
| a maximum | no Newton step and a definite Hessian; a fall away from each constraint, and around a function's peak |
| a run to infinity | a profile that rises out of the space, to above every point that was met (`paths.py`) |
| a ridge | a second point, well apart, that is just as high |

The other verdicts carry theirs already: the fit of a limit, a probability of 1, a direction that separates the rows,
two maxima that tie, a value that agrees with every row, or a density that is seen to rise into a pole.
"""

import numpy as np

from thetahat.estimation.classifier.evidence import Evidence, at_maximum
from thetahat.estimation.classifier.paths import LEVEL_SLOPE, Path, Profile, ProfilePoint
from thetahat.estimation.search import Search
from thetahat.estimation.singularities import has_collapsed, in_singular_region
from thetahat.estimation.solution import HAS_LOGLIK, Solution, Termination
from thetahat.numerics.batch import NO, YES, Mask, choose, full, negate, some, where
from thetahat.numerics.linear import modified_step, principal_axes
from thetahat.numerics.tolerances import (
    BOUNDARY,
    FAR,
    LONG_WAY,
    NEAR,
    NOTICEABLE,
    SMALL_STEP,
    curvature_tolerance,
    level_tolerance,
    limit_tolerance,
)

_STEADY_RISE = 5.0  # in height, if a run went as far again at its last slope; one that levels off would give nothing
_SHARP = 1e16  # a curvature for each row at which the spread has taken half the digits of the values
_LEVEL_ENOUGH = NEAR / 2  # a peak that is level for so long has a standard error of twenty
_ALONG_RIDGE = (SMALL_STEP, 0.02, 0.5, NEAR)  # a ridge may be short
_LEAST_FALL = 0.05  # at one standard error, where a parabola has fallen by ten times that


def run_has_witness(evidence: Evidence, solution: Solution) -> Solution:
    """Where the path turns instead, it has passed a maximum. That is also how a search that crawls is finished."""
    pending = solution.ended(Termination.DIVERGES, Termination.FAILED) & (abs(solution.value) < np.inf)
    for limit in filter(None, evidence.limits):  # whose own fit is the witness
        reached = limit.value > solution.value - limit_tolerance(solution.noise + limit.noise)
        pending = pending & negate(reached & HAS_LOGLIK[limit.termination])
    if not some(pending := pending & ~solution.active.all(0)):
        return solution
    pending = pending & negate(in_singular_region(evidence.search.problem, solution.u))  # which is one too
    search, best, solution = evidence.search, evidence.best, solution.changed(pending, Termination.FAILED)
    uphill = modified_step(best.hessian, best.gradient, curvature_tolerance(best.noise), full(1.0, best.value))
    if search.problem.is_users_function:  # a path may run along a constraint that the function hides
        solution = solution._replace(active=abs(solution.u) == BOUNDARY)
    proposed, leads = solution, list[np.ndarray]()
    for direction in (solution.direction, uphill, solution.u):
        profile, wanted = (
            Profile.along(search, direction, solution.active),
            pending & solution.ended(Termination.FAILED),
        )
        for lead in leads:
            wanted = wanted & (lead != profile.lead).any(0)
        leads.append(profile.lead)
        if some(wanted):
            solution = _followed(profile, solution, wanted)
    if search.problem.is_users_function and _only_reaches_bounds(search, proposed, solution):
        ridge = ridge_has_witness(evidence, proposed.changed(YES, Termination.RIDGE))
        return ridge if ridge.ended(Termination.RIDGE) else solution
    return solution


def _only_reaches_bounds(search: Search, proposed: Solution, run: Solution) -> bool:
    """Whether a run goes from well inside to closed ends, with no gain, as a level ridge that ends on them does."""
    if not (run.ended(Termination.DIVERGES) and run.value < proposed.value + limit_tolerance(proposed.noise)):
        return False
    links, speeds = search.problem.parameters.links, abs(run.direction) * ~run.active
    return all(
        np.sign(run.direction[j]) in links[j].closed_sides and abs(proposed.u[j]) < FAR
        for j in np.flatnonzero(speeds > speeds.max() / 10).tolist()
    )


def _followed(profile: Profile, solution: Solution, wanted: Mask) -> Solution:
    search, first = profile.search, profile.near(solution.u, wanted)
    path = profile.follow(first, wanted)
    above_all = wanted & (path.last.value > solution.value - NOTICEABLE - level_tolerance(solution.noise))
    leaves = above_all & ((path.level_for >= LONG_WAY) | path.at_end)
    if some(stopped := above_all & negate(leaves)):
        solution = _at_turn(search, solution, path, stopped)
        leaves = leaves | _was_level_before(profile, first, path, stopped & solution.ended(Termination.FAILED))
    if some(level := leaves & (path.last.value < first.value + level_tolerance(first.noise))):
        # It has to have risen somewhere. One that falls only the other way was followed the wrong way.
        level = level & negate(profile.falls(first, -1, level))
        ridge = level & negate(profile.falls(path.last, 1, level))
        solution, leaves = solution.changed(ridge, Termination.RIDGE), leaves & negate(level)
    solution = choose(leaves, _at_end(solution, path), solution)

    # A path that rises steadily until the digits of the values give out is a collapse onto some of them.
    sharp = -path.last.curvatures.min(0) > _SHARP * search.problem.observations.nobs
    collapses = wanted & search.problem.has_densities & sharp & (path.slope > NOTICEABLE)
    return solution.changed(collapses & negate(solution.has_estimate), Termination.UNBOUNDED, np.inf)


def _at_turn(search: Search, solution: Solution, path: Path, wanted: Mask) -> Solution:
    found = search.maximize_from(path.last.u, wanted, solution.active)
    as_high = found.value > np.maximum(path.last.value, solution.value) - limit_tolerance(solution.noise)
    turned = (
        wanted & as_high & found.regular & negate(search.problem.has_densities & has_collapsed(search.problem, found))
    )
    return choose(turned, Solution.at(found, at_maximum(search.problem, found)), solution)


def _was_level_before(profile: Profile, first: ProfilePoint, path: Path, wanted: Mask) -> Mask:
    """Whether a path that ran out of digits ends a long level stretch, which it has risen to."""
    level_for, still = path.level_for, wanted & (path.last.value < first.value + NOTICEABLE)
    for height in profile.heights(first, [-_LEVEL_ENOUGH / 4] * 4, still & (level_for < _LEVEL_ENOUGH)):
        still = still & (height > -LEVEL_SLOPE * _LEVEL_ENOUGH) & (height < LEVEL_SLOPE / 10)
        level_for = level_for + still * _LEVEL_ENOUGH / 4
    return wanted & (level_for >= _LEVEL_ENOUGH)


def _at_end(solution: Solution, path: Path) -> Solution:
    last = path.last
    unbounded = path.slope * abs(last.u * ~solution.active).max(0) > _STEADY_RISE
    # With the lead held, a coordinate that runs by itself has gone to where it is level, and the tangent misses it.
    arrived = (abs(last.curvatures) < LEVEL_SLOPE) & (abs(last.u) > NEAR) & (solution.direction * last.u > 0)
    higher = last.value > solution.value + limit_tolerance(solution.noise)
    return solution._replace(
        termination=full(Termination.DIVERGES, last.value),
        u=np.where(higher & negate(unbounded), last.u, solution.u),
        value=where(unbounded, np.inf, np.maximum(last.value, solution.value)),
        direction=np.where(arrived & ~solution.active, np.sign(last.u), path.chord),
    )


def ridge_has_witness(evidence: Evidence, solution: Solution) -> Solution:
    """Along the direction in which the top is least curved. A slight fall on both sides is a broad peak."""
    if not some(pending := solution.ended(Termination.RIDGE)):
        return solution
    pending = pending & negate(evidence.best.regular & solution.active.any(0))  # level past the last breakpoint
    flattest = np.nan_to_num(principal_axes(solution.hessian, curvature_tolerance(solution.noise))[1][0])
    profile = Profile.along(evidence.search, flattest, solution.active)
    top, level, peaked = profile.at([solution.u], pending), NO, NO
    for step in _ALONG_RIDGE:
        ends = (profile.at([top.u + s * top.tangent, top.u + s * profile.direction], pending) for s in (step, -step))
        falls = np.array([top.value - end.value for end in ends])
        level = level | (abs(falls) < limit_tolerance(top.noise) / 10).any(0)
        peaked = peaked | ((falls > limit_tolerance(top.noise) / 10) & (falls < LEVEL_SLOPE)).all(0)
    return solution.changed(pending & (peaked | negate(level)), Termination.FAILED)


def constraints_have_witness(evidence: Evidence, solution: Solution) -> Solution:
    """The first-order condition: just inside each end of a range that an estimate rests on, the likelihood is lower."""
    if not some(solution.ended(Termination.BOUNDARY)):
        return solution
    for j, (place, link) in enumerate(zip(solution.u, evidence.search.problem.parameters.links)):
        if link.domain.discrete:  # which has no values just inside
            continue
        if some(resting := solution.has_estimate & (abs(place) == BOUNDARY)):
            inside = solution.u.copy()
            inside[j] = np.sign(place) * FAR
            rises = evidence.search.problem.likelihood.value(inside) > solution.value + limit_tolerance(solution.noise)
            solution = solution.changed(resting & rises, Termination.FAILED)
    return solution


def curvature_has_witness(evidence: Evidence, solution: Solution) -> Solution:
    """Differences see the curvature of any ripple in a user's function. A real one holds a standard error out."""
    problem = evidence.search.problem
    if not (problem.is_users_function and solution.has_estimate):
        return solution
    for curvature, axis in zip(*principal_axes(solution.hessian, curvature_tolerance(solution.noise))):
        step = axis * ~solution.active
        if curvature > 1 and abs(step).max() > 0.5 / len(step):  # a longer step may leave the peak for any reason
            around = problem.likelihood.value(solution.u[:, None] + np.outer(step, [-1, 1]) / curvature**0.5)
            if solution.value - around.mean() < _LEAST_FALL:
                return solution.changed(YES, Termination.RIPPLES)
    return solution
