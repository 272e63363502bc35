"""From a family and a sample, or a batch of samples, to a judged solution."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from thetahat.data.sample import Known, Sample
from thetahat.data.support import known_ends
from thetahat.estimation.climb import OUT_OF_REACH
from thetahat.estimation.corners import breakpoints, neighbours
from thetahat.estimation.outcome import SampleOutcome
from thetahat.estimation.plateaus import best_whole_number, centre_between_ends
from thetahat.estimation.problem import Problem
from thetahat.estimation.remarks import Remark
from thetahat.estimation.search import search
from thetahat.estimation.unaided import against_end, params_at, unsteady
from thetahat.estimation.verdict import Finding, Solution, judge
from thetahat.families.family import Family, Limit
from thetahat.families.registry import lookup
from thetahat.likelihood import ends, terms
from thetahat.likelihood.kernel import TRUSTED_NOISE
from thetahat.numerics.kinks import level_slope
from thetahat.numerics.lanes import Lanes, choose, every, negate, revise, some, where
from thetahat.numerics.newton import Run


def estimate(family: Family, sample: Sample, start: Mapping[str, Any] | None = None) -> SampleOutcome:
    """The caller silences NumPy's warnings: the search tries points where the arithmetic overflows."""
    outcome = _solve(Problem(family, sample, start=start), start)
    solution, model, single = outcome.solution, outcome.model, sample.x.ndim == 1
    # Sufficient statistics can cancel. Where they did, or left any doubt, the rows themselves decide.
    trusted = (solution.noise < TRUSTED_NOISE + 1e-12 * abs(solution.value)) & (solution.finding <= Finding.EDGE)
    if every(trusted) or not model.sufficient:
        return outcome
    if not single:
        again = _solve(Problem(family, sample.map(lambda values: values[~trusted]), True, start), start)
        if again.model is model:
            outcome.solution = revise(~trusted, solution, lambda _: again.solution)
        return outcome
    return _solve(Problem(family, sample, True, start), start)


def _solve(problem: Problem, start: Mapping[str, Any] | None) -> SampleOutcome:
    run, tied = search(problem, start)
    limits = [_fit_limit(problem, run, limit) for limit in problem.family.limits]
    level: Lanes = Finding.PEAK
    for j in problem.model.sharp:
        run, level = _centre_flat_top(problem, run, j, level)
    solution = judge(problem, run, tied, [limit.solution if limit else None for limit in limits])
    if problem.model.sharp:
        solution = solution._replace(finding=where(solution.finding == Finding.PEAK, level, solution.finding))
    if problem.unaided:
        solution = _finish_unaided(problem, solution)
    return SampleOutcome(problem.likelihood, problem.likelihood.chart, solution, problem.given, limits, problem.remarks)


def _finish_unaided(problem: Problem, solution: Solution) -> Solution:
    for j, link in enumerate(problem.model.links):
        if any(link.bounded):
            solution = centre_between_ends(problem, solution, j)
        if link.domain.whole:
            solution = best_whole_number(problem, solution, j)
    estimated = solution.finding <= Finding.EDGE
    judged = estimated | (solution.finding == Finding.RUNS) | (solution.finding == Finding.RIDGE)
    if some(judged) and some(spoiled := judged & unsteady(problem, solution.u, solution.held, estimated)):
        problem.remarks.add(Remark.ROUNDING)
        solution = solution._replace(finding=where(spoiled, Finding.FAILED, solution.finding))
    if solution.u.ndim == 1 and solution.finding > Finding.EDGE and against_end(problem, solution.u):
        problem.remarks.add(Remark.AT_END)
        if solution.finding in (Finding.RUNS, Finding.RIDGE) and not problem.model.bounds:  # a wall only looks so
            solution = solution._replace(finding=Finding.FAILED)
    return solution


def _fit_limit(problem: Problem, run: Run, limit: Limit) -> SampleOutcome | None:
    """The fit of a limit, unless what is fixed rules it out or a pilot shows it to be far lower."""
    sample = problem.sample
    if limit.truncated and sample.below is None:
        return None
    family = lookup(limit.family)
    fixed = sample.known.keys() & problem.family.params.keys()
    if not fixed <= limit.keeps.keys() - limit.runs.keys():
        return None
    constants = {name: np.float64(value) for name, value in limit.fixed.items()}
    applies: Lanes = True
    if limit.truncated and sample.below is not None:
        least, support = sample.below.min(-1), family.values
        applies = support.contains(least + support.whole)
        if not some(applies) or "exposure" in sample.known:
            return None
        if support.formulas[0]:  # each lane has its own, which makes it a column
            constants[support.formulas[0]] = least if not least.ndim else least[:, None].repeat(sample.rows, 1)

    recast = partial(known_in_limit, limit, constants)
    if fixed and any(family.values.formulas):  # a fixed value may become an end of the support that rules out a row
        low, high = known_ends(family, recast(sample.known))
        lower, upper = sample.ends()
        applies = applies & ((upper >= low) & (lower <= high)).all(-1)
        if not some(applies):
            return None
    if problem.pilot and run.regular:
        rough = estimate(family, problem.pilot.sample.knowing(recast)).solution.value
        if rough < problem.pilot.likelihood.value(run.u) - OUT_OF_REACH * problem.pilot.thinning:
            return None
    outcome = estimate(family, sample.knowing(recast))
    ruled_out = outcome.solution._replace(finding=Finding.FAILED, value=-np.inf)
    outcome.solution = choose(applies, outcome.solution, ruled_out)
    return outcome


def known_in_limit(limit: Limit, constants: Known, known: Known) -> Known:
    return {limit.keeps.get(name, name): value for name, value in known.items()} | constants


def _centre_flat_top(problem: Problem, run: Run, j: int, finding: Lanes) -> tuple[Run, Lanes]:
    """Where the likelihood is level between two neighbouring values, move to the middle, and say so in the finding."""
    likelihood = problem.likelihood
    level = (abs(likelihood(run.u).gradient[j]) <= level_slope(run.noise)) & run.held[j] & run.regular
    if not some(level):
        return run, finding
    here = np.asarray(likelihood.chart.natural(run.u)[0][j])[..., None]
    points = breakpoints(problem.sample, here)
    if place := ends.corners(problem.family, tuple(problem.model.free))[problem.model.free[j]]:
        params = params_at(problem, run.u)
        (points,) = place(points, *(params[name] for name in terms.plain_symbols(problem.family)))
    below, above = neighbours(points, here)
    closed = above - below < np.inf
    if problem.sample.upper is not None:  # a narrow interval only rounds off a corner
        level = level & (above - below > 1e-3 * abs(likelihood.chart.natural(run.u)[1][j]))
    middle = problem.model.links[j].coordinate((below + above) / 2, likelihood.chart.constants_of(j))
    u, held = run.u.copy(), run.held.copy()
    u[j] = where(level & closed, middle, u[j])
    # The slope also vanishes on a smooth peak, and on the way to infinity. Then there is no corner to hold on to.
    smooth = level & (abs(u[j] - run.u[j]) > 1e-12)
    smooth = smooth & (likelihood.value(u) < run.value - 1e-9 - 100 * run.noise) if some(smooth) else smooth
    if problem.sample.kind is not None:  # the tails bend, so the middle may have been the peak itself
        smooth = smooth | (level & (abs(likelihood(u).hessian[j, j]) > level_slope(run.noise)))
    held[j] &= negate(smooth)
    run = run._replace(u=where(smooth, run.u, u), held=held, regular=run.regular & negate(smooth))
    return run, where(level & negate(smooth), where(closed, Finding.FLAT_TOP, Finding.RIDGE), finding)
