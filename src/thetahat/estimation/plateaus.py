"""Estimates that are not where a slope vanishes: the middle of a flat top, and the best whole number."""

from functools import partial

import numpy as np

from thetahat.estimation.climb import climb, tolerance
from thetahat.estimation.problem import Problem
from thetahat.estimation.verdict import Finding, Solution
from thetahat.numerics.kinks import level_slope
from thetahat.numerics.lanes import Index, Lanes, choose, full, negate, pick, revise, some, take, where
from thetahat.numerics.newton import Run


def _held_at(problem: Problem, solution: Solution, j: int, place: Lanes, index: Index) -> Run:
    u, held = pick(solution.u, index).copy(), pick(solution.held, index).copy()
    u[j], held[j] = pick(place, index), True
    return climb(problem, u, held, index)


def _adopted(solution: Solution, run: Run, finding: Lanes) -> Solution:
    return solution._replace(finding=finding, u=run.u, value=run.value, hessian=run.hessian, held=run.held)


def centre_between_ends(problem: Problem, solution: Solution, j: int) -> Solution:
    """Where every value that the sample allows is as likely as any other, as for (t - 1/2, t + 1/2), the middle one."""
    link = problem.model.links[j]
    if not all(link.finite):
        return solution
    middle = -problem.likelihood.chart.constants_of(j)[0]

    def centre(index: Index) -> Solution:
        old, likelihood = take(solution, index), problem.likelihood.lanes(index)
        run = _held_at(problem, solution, j, middle, index)
        flat = run.regular
        for step in (-9.0, -1.0, 1.0, 9.0):
            u = run.u.copy()
            u[j] += step
            flat = flat & (abs(likelihood.value(u) - run.value) <= tolerance(run))
            flat = flat & (abs(likelihood(u).gradient[j]) <= level_slope(run.noise))
        return choose(flat, _adopted(old, run, full(Finding.FLAT_TOP, run.value)), old)

    return revise(solution.finding == Finding.RIDGE, solution, centre)


def best_whole_number(problem: Problem, solution: Solution, j: int) -> Solution:
    """The better of the whole numbers on either side of the maximum."""
    link, chart = problem.model.links[j], problem.likelihood.chart
    between = (solution.finding <= Finding.EDGE) & negate(solution.held[j])
    if not some(between):
        return solution
    value = chart.natural(solution.u)[0][j]
    places = [link.placed(whole, chart.constants_of(j)) for whole in (np.floor(value), np.floor(value) + 1)]

    def rounded(index: Index) -> Solution:
        old, (below, above) = take(solution, index), map(partial(_held_at, problem, solution, j, index=index), places)
        run = choose(above.value > below.value, above, below)
        tied = abs(above.value - below.value) <= tolerance(run)
        return _adopted(old, run, where(run.regular, where(tied, Finding.TIE, old.finding), Finding.FAILED))

    return revise(between, solution, rounded)
