"""Local maximization from one point, by whichever method suits the problem."""

import numpy as np

from thetahat.data.subsample import subsample
from thetahat.estimation.problem import Problem
from thetahat.likelihood.assembly import likelihood_of
from thetahat.likelihood.function import FunctionLikelihood
from thetahat.likelihood.rowwise import RowwiseLikelihood
from thetahat.numerics.batch import Index
from thetahat.numerics.by_values import maximize_by_values
from thetahat.numerics.interior_point import onto_constraints
from thetahat.numerics.linear import solve
from thetahat.numerics.newton import OptimizerResult, maximize
from thetahat.numerics.nondifferentiable import Nondifferentiable, maximize_nondifferentiable
from thetahat.numerics.surrogate import maximize_with_surrogate
from thetahat.numerics.tolerances import BOUNDARY

_ITERATIONS = 100  # more is crawling toward a limit or a singularity; near the start, the classifier takes it further
_SOME_ROWS = 3000
_WIDE, _MUCH_WORK = 10, 1e7  # coefficients, and their square times the rows, from which rough Hessians save time


def local_maximum(
    problem: Problem, u: np.ndarray, active: np.ndarray | None = None, index: Index = None
) -> OptimizerResult:
    """With the `active` coordinates held. `index` says which elements of a batch the points belong to."""
    likelihood, (surely, possibly) = problem.likelihood, problem.parameters.nondifferentiable
    if isinstance(likelihood, FunctionLikelihood):
        return maximize_by_values(likelihood, u, active)
    if problem.unhinted and problem.sample.complete:  # an end of the support then has no censoring point to pass
        possibly = surely
    result = _with_pilot(problem, u, active) if problem.pilot and not problem.has_saddle else None
    if result is None or (possibly and not result.converged):
        rough = Nondifferentiable(surely, possibly)
        if surely and u.ndim == 1 and not (u.any() or problem.sample.complete) and likelihood.rows > 10 * _SOME_ROWS:
            # Bracketing takes many passes to come near, and the start is no median of rows that are censored.
            few = likelihood_of(problem.parameters, subsample(problem.sample, _SOME_ROWS))
            near = maximize_nondifferentiable(few, u, active, rough, _ITERATIONS)
            u = near.u if near.regular else u
        result = maximize_nondifferentiable(likelihood.select(index), u, active, rough, _ITERATIONS)
    if problem.has_covariates and not result.converged and _coefficients_are_far(problem, result):
        # So far from the top, the rounding of the value would damp every step. One that is not damped comes first.
        further = result.u + solve(result.hessian, result.gradient).step
        further = further if likelihood.value(further) > result.value else result.u
        result = maximize(likelihood, further, result.active, max_radius=np.inf)
    return onto_constraints(likelihood, problem.barrier, result, u)


def _coefficients_are_far(problem: Problem, result: OptimizerResult) -> bool:
    """Unlike a logarithm, a coefficient can be millions of units from its start, which takes ever longer steps."""
    return any(np.linalg.norm(result.u[each.span]) > BOUNDARY / 2 for each in problem.parameters.predictors)


def _with_pilot(problem: Problem, u: np.ndarray, active: np.ndarray | None) -> OptimizerResult:
    likelihood, pilot = problem.likelihood, problem.cheap
    if problem.observations.in_memory and any(each.design.indicators for each in problem.parameters.predictors):
        # With many levels a step costs about as much on the pilot as on all the rows, so it only gives the start.
        result = maximize(likelihood, maximize(pilot, u, active, iterations=3).u, active)
        return result if result.value > -np.inf else maximize(likelihood, u, active)
    if type(likelihood) is RowwiseLikelihood and len(u) >= _WIDE and len(u) ** 2 * likelihood.rows >= _MUCH_WORK:
        error = (len(u) / likelihood.rows) ** 0.5  # about that of a Hessian from some of the rows
        return maximize_with_surrogate(likelihood, pilot, u, active, likelihood.roughly, error)
    return maximize_with_surrogate(likelihood, pilot, u, active)
