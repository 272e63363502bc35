"""Estimates that are not where a slope vanishes: the middle of a flat top, and the best whole number."""

import numpy as np

from thetahat.estimation.breakpoints import breakpoints, neighbours
from thetahat.estimation.classifier.evidence import Evidence
from thetahat.estimation.local import local_maximum
from thetahat.estimation.problem import Problem
from thetahat.estimation.search import Search, in_all
from thetahat.estimation.solution import Solution, Termination
from thetahat.estimation.strategies.enumeration import unless_impossible
from thetahat.numerics.batch import Index, Numbers, choose, negate, pick, replaced, revise, some, take, where
from thetahat.numerics.newton import OptimizerResult
from thetahat.numerics.tolerances import BOUNDARY, SMALL_STEP, level_tolerance, slope_tolerance

_ACROSS = (-9.0, -1.0, 1.0, 9.0)  # from the middle of a range to within 1e-4 of its ends
_MOVED = 3e-14  # by more than the rounding of a coordinate


def centred_between_breakpoints(
    problem: Problem, best: OptimizerResult
) -> tuple[OptimizerResult, Numbers | Termination]:
    """Where the likelihood is level between two neighbouring values, as a Laplace's is for an even number of rows, the
    point moved to the middle. With it comes the termination that it will have if it is a maximum inside the space."""
    termination: Numbers | Termination = Termination.INTERIOR
    for j in problem.parameters.nondifferentiable.surely:
        likelihood = problem.likelihood
        inside = best.regular & best.active[j] & (abs(best.u[j]) != BOUNDARY)
        level = inside & (abs(likelihood(best.u).gradient[j]) <= slope_tolerance(best.noise))
        if not some(level):
            continue
        below, above = _neighbours(problem, best, j)
        if problem.sample.upper is not None:  # a narrow interval only rounds off a breakpoint
            level = level & (above - below > SMALL_STEP * abs(problem.parameters.jets(best.u)[1][j]))
        bounded = above - below < np.inf
        u = replaced(best.u, j, where(level & bounded, problem.parameters.shift_to(j, (below + above) / 2), best.u[j]))

        # The slope also vanishes on a smooth peak, and on the way to infinity. Then the top is not flat after all.
        curved = level & (abs(u[j] - best.u[j]) > _MOVED)
        if some(curved):
            curved = curved & (likelihood.value(u) < best.value - level_tolerance(5 * best.noise))
        if problem.sample.kind is not None:  # the tails bend, so the middle may have been the peak itself
            curved = curved | (level & (abs(likelihood(u).hessian[j, j]) > slope_tolerance(best.noise)))
        active = replaced(best.active, j, best.active[j] & negate(curved))
        best = best._replace(u=where(curved, best.u, u), active=active, regular=best.regular & negate(curved))
        flat = where(bounded, Termination.FLAT_TOP, Termination.RIDGE)
        termination = where(level & negate(curved), flat, termination)
    return best, termination


def _neighbours(problem: Problem, best: OptimizerResult, j: int) -> tuple[Numbers, Numbers]:
    """The nearest values of parameter j, below and above, that put its non-differentiable point on a row."""
    here = np.asarray(problem.parameters.jets(best.u)[0][j])[..., None]
    points = breakpoints(problem.observations, here)
    if mover := problem.model.breakpoint_movers[problem.model.free[j]]:
        params = problem.parameters.in_rows(best.u, problem.sample)
        (points,) = mover(points, *(params[name] for name in problem.family.symbols))
    return neighbours(points, here)


def flat_between_bounds(evidence: Evidence, solution: Solution) -> Solution:
    """Where every value that the sample allows is as likely as any other, as for (t - 1/2, t + 1/2), the middle one."""
    problem = evidence.search.problem
    for j, link in enumerate(problem.parameters.links if problem.unhinted else ()):
        if any(link.bounded) and all(link.finite):
            solution = _middle(problem, solution, j)
    return solution


def _middle(problem: Problem, solution: Solution, j: int) -> Solution:
    def centred(index: Index) -> Solution:
        likelihood = problem.likelihood.select(index)
        middle = _held_at(problem, solution, j, -problem.parameters.constants_of(j)[0], index)
        flat = middle.regular
        for step in _ACROSS:
            there = likelihood(replaced(middle.u, j, middle.u[j] + step))
            flat = flat & (abs(there.value - middle.value) <= level_tolerance(middle.noise))
            flat = flat & (abs(there.gradient[j]) <= slope_tolerance(middle.noise))
        return choose(flat, Solution.at(middle, Termination.FLAT_TOP), take(solution, index))

    return revise(solution.ended(Termination.RIDGE), solution, centred)


def whole_numbers(evidence: Evidence, solution: Solution) -> Solution:
    """For a parameter that counts, the better of the whole numbers on either side of the maximum; if they
    tie, the greater, which is the whole part that books give."""
    problem = evidence.search.problem
    for j, link in enumerate(problem.parameters.links):
        if link.domain.whole:
            solution = _rounded(evidence.search, solution, j)
    return solution


def _rounded(search: Search, solution: Solution, j: int) -> Solution:
    problem = search.problem
    link, constants = problem.parameters.links[j], problem.parameters.constants_of(j)
    floor = np.floor(problem.parameters.jets(solution.u)[0][j])

    def rounded(index: Index) -> Solution:
        below, above = (_held_at(problem, solution, j, link.placed(n, constants), index) for n in (floor, floor + 1))
        tie = abs(above.value - below.value) <= level_tolerance(above.noise)
        search.neighbours_tie = search.neighbours_tie | in_all(tie, index, solution.value)
        better = choose(tie | (above.value > below.value), above, below)
        found = Solution.at(better, pick(solution.termination, index))
        return found.changed(negate(better.regular), Termination.FAILED)

    return revise(solution.has_estimate & negate(solution.active[j]), solution, rounded)


def _held_at(problem: Problem, solution: Solution, j: int, place: Numbers, index: Index) -> OptimizerResult:
    u, active = replaced(solution.u, j, place), replaced(solution.active, j, True)
    found = local_maximum(problem, pick(u, index), pick(active, index), index)
    return unless_impossible(problem.likelihood.select(index), found)
