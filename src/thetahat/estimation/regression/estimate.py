"""From a family, rows and designs to a judged solution."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from thetahat.data.design.design import Design
from thetahat.data.design.rows import Data
from thetahat.data.sample import EXACT
from thetahat.estimation.climb import OUT_OF_REACH, collapsed
from thetahat.estimation.estimate import known_in_limit
from thetahat.estimation.regression.outcome import RegressionOutcome
from thetahat.estimation.regression.problem import RegressionProblem, carried_over
from thetahat.estimation.regression.search import along_faces, ascend, higher, search
from thetahat.estimation.regression.separation import Separation, find_separation
from thetahat.estimation.verdict import Finding, Solution, examine, judge
from thetahat.families.family import Family, Limit
from thetahat.families.registry import lookup
from thetahat.likelihood.regression.firth import Firth
from thetahat.numerics.newton import Run, maximize


def estimate_regression(
    family: Family,
    data: Data,
    designs: Mapping[str, Design],
    start: Mapping[str, Any] | None = None,
    firth: bool = False,
) -> RegressionOutcome:
    """`designs` has one for each parameter with a formula. The caller silences NumPy's warnings."""
    problem: Any = RegressionProblem(family, data, designs)  # it stands in for a `Problem`
    likelihood, chart = problem.likelihood, problem.model.chart
    penalized = Firth(likelihood) if firth else None
    if any(each.frame.aliased.size for each in problem.model.predictors):
        run = along_faces(problem, ascend(problem, problem.origin()))
        return RegressionOutcome(likelihood, chart, _found(Finding.RIDGE, run, run.value, run.u), likelihood)
    if penalized and penalized(problem.origin()).value > -np.inf:
        rough = problem.pilot and maximize(problem.pilot.likelihood, problem.origin())
        run = maximize(penalized, rough.u if rough and rough.regular else problem.origin())
        return RegressionOutcome(penalized, chart, examine(penalized, run, gone=False), likelihood)

    run, separation = search(problem, start), None
    if run.value > -np.inf and not collapsed(problem, run) and (separation := find_separation(likelihood, run)):
        run = along_faces(problem, higher(ascend(problem, separation.u, run.held), run)._replace(regular=False))
    limits = [_fit_limit(problem, run, limit) for limit in problem.family.limits]
    solutions = [limit.solution if limit else None for limit in limits]
    if separation and not collapsed(problem, run):
        solution = _separated(problem, run, separation, solutions)
    else:
        solution = judge(problem, run, False, solutions)
    return RegressionOutcome(likelihood, chart, solution, likelihood, limits, separation)


def _found(finding: Finding, run: Run, value: float, drift: np.ndarray) -> Solution:
    return Solution(finding, run.u, value, run.hessian, run.noise, run.held, drift, -1)


def _separated(problem: RegressionProblem, run: Run, separation: Separation, limits: list[Solution | None]) -> Solution:
    value = max([run.value, *(limit.value for limit in limits if limit and limit.finding != Finding.FAILED)])
    if abs(value) < 1e-6 and (problem.family.discrete or not problem.sample.count_of(EXACT)):
        return _found(Finding.CERTAIN, run, 0.0, separation.direction)
    return _found(Finding.RUNS, run, value, separation.direction)


def _fit_limit(problem: RegressionProblem, run: Run, limit: Limit) -> RegressionOutcome | None:
    """The same regression on a family that this one tends to, where the formulas carry over to it."""
    simpler = lookup(limit.family)
    names = carried_over(problem, limit)
    if names is None:
        return None
    designs = {names[name]: design for name, design in problem.designs.items()}

    def fit(data: Data) -> RegressionOutcome:
        recast = partial(known_in_limit, limit, {name: np.float64(value) for name, value in limit.fixed.items()})
        return estimate_regression(simpler, data._replace(sample=data.sample.knowing(recast)), designs)

    if (pilot := problem.pilot) and run.regular:
        rough = fit(pilot.likelihood.data).solution.value
        if rough < pilot.likelihood.value(run.u) - OUT_OF_REACH * pilot.thinning:
            return None
    return fit(problem.likelihood.data)
