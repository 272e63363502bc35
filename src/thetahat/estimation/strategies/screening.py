"""Screening: a few steps from each of many starts at once, on few rows, show which are worth a full search."""

import numpy as np

from thetahat.data.subsample import subsample
from thetahat.estimation.components import has_collapsed_component
from thetahat.estimation.problem import Problem
from thetahat.estimation.search import Search
from thetahat.likelihood.assembly import likelihood_of
from thetahat.likelihood.protocol import Likelihood
from thetahat.numerics.batch import Index, Numbers, pick, revise, some
from thetahat.numerics.linear import solve
from thetahat.numerics.newton import OptimizerResult, maximize
from thetahat.numerics.tolerances import FAR, NEGLIGIBLE, NOTICEABLE, OUT_OF_REACH

_SCREENING_ROWS, _SCREENING_ITERATIONS = 600, 40  # enough to show where the maxima are
_QUANTILES, _COSTLY_STARTS = 40, 8  # for a costly family; so few rows will do if they are taken in order
_FIRST_ROUND, _ROUNDS, _KEPT = 8, 2, 5
_ONE_BY_ONE = 4  # starts, up to which a batch's own cost is more than it saves


def screened(search: Search, starts: list[np.ndarray]) -> list[np.ndarray]:
    """The few distinct places that many starts lead to, with NaN where a sample has no more."""
    problem, best, sample = search.problem, search.best, search.problem.sample
    if not len(best.u):  # every parameter is fixed
        return []
    likelihood, rough = problem.likelihood, bool(problem.model.nondifferentiable.surely)
    if problem.family.costly and sample.x.ndim == 1 and likelihood.rows > 2 * _QUANTILES:
        likelihood = likelihood_of(problem.parameters, subsample(sample.take(sample.x.argsort()), _QUANTILES))
        starts = starts[:_COSTLY_STARTS]
    elif sample.x.ndim == 1 and likelihood.rows > 2 * _SCREENING_ROWS:
        sample = problem.pilot.sample if problem.pilot and problem.family.groups else sample
        likelihood = likelihood_of(problem.parameters, subsample(sample, _SCREENING_ROWS), problem.request.from_rows)
    top = np.where(best.value > -np.inf, likelihood.value(best.u), -np.inf)
    if problem.family.groups and likelihood is not problem.likelihood and best.regular:
        # The known maximum is told from others by its height, whatever its labels, so take its height on these rows.
        here = maximize(likelihood, best.u, iterations=_FIRST_ROUND)
        top = here.value if here.regular else top
    if sample.x.ndim == 1:
        result = _briefly(problem, likelihood, np.array(starts).T, top)
        places, values, regular = result.u.T, result.value, result.regular
    else:
        results = [_briefly(problem, likelihood, u, top) for u in starts]
        places, values, regular = (np.array(field) for field in zip(*((r.u, r.value, r.regular) for r in results)))

    # One that has not come to rest matters if it is already the highest, or has stalled where the slope jumps.
    worthy = (regular | (values > top + (-3 if rough else NOTICEABLE / 10))) & (values > -np.inf)
    rank = np.where(worthy, values.argsort(0).argsort(0) + 1.0, 0.0)
    found, last, height = [], np.where(best.value > -np.inf, best.u, np.inf), top
    for turn in range(2 if rough else _KEPT):  # bracketing is slow
        if problem.family.groups:  # whose components may be in any order
            rank = np.where(abs(values - height) < NEGLIGIBLE, 0.0, rank)
        elif problem.family.costly and turn:  # searches that are still moving at one height are on the same run
            rank = np.where(~regular & (abs(values - height) < NOTICEABLE / 10), 0.0, rank)
        rank = np.where(
            abs(_short_of_ends(problem, places) - _short_of_ends(problem, last[None])).max(1) < 0.02, 0.0, rank
        )
        if not some(left := rank.max(0) > 0):
            break
        # The regular ones take turns with the others, since singularities are always the highest.
        choice = (rank + (rank > 0) * (regular != turn % 2) * len(starts)).argmax(0)
        last = np.take_along_axis(places, np.asarray(choice)[None, None], 0)[0]
        height = np.take_along_axis(values, np.asarray(choice)[None], 0)[0]
        found.append(np.where(left, last, np.nan))
    return found


def _briefly(problem: Problem, likelihood: Likelihood, u: np.ndarray, top: Numbers) -> OptimizerResult:
    """Components have many starts, of which most soon show that they lead to the known maximum, or to nothing as high.
    Those, and any that collapse, get a value of -inf."""
    if not problem.family.groups:
        return maximize(likelihood, u, iterations=_SCREENING_ITERATIONS)
    first = maximize(likelihood, u, iterations=_FIRST_ROUND)
    step, thinning = solve(first.hessian, first.gradient), max(problem.observations.rows / _SCREENING_ROWS, 1)
    known = step.definite & (step.increase < NOTICEABLE) & (abs(first.value + step.increase - top) < NOTICEABLE / 10)
    hopeful = ~known & (first.value > top - OUT_OF_REACH * thinning)

    def further(index: Index) -> OptimizerResult:
        own, u = likelihood.select(index), pick(result.u, index)
        if problem.sample.x.ndim > 1 or u.shape[1] > _ONE_BY_ONE:
            return maximize(own, u, iterations=_SCREENING_ITERATIONS // _ROUNDS)
        each = [maximize(own, point, iterations=_SCREENING_ITERATIONS // _ROUNDS) for point in u.T.copy()]
        return OptimizerResult(*(np.stack(field, -1) for field in zip(*each)))

    result = first
    for last in [False] * _ROUNDS + [True]:
        if some(hopeful) and not problem.parameters.predictors:
            hopeful = hopeful & ~has_collapsed_component(problem, result.u)
        if last or not some(going := hopeful & ~result.regular):
            break
        result = revise(going, result, further)
    return result._replace(value=np.where(hopeful, result.value, -np.inf))


def _short_of_ends(problem: Problem, places: np.ndarray) -> np.ndarray:
    """Places that differ only in how near they have crept to a bound are one."""
    bounded = np.array([any(link.bounded) for link in problem.parameters.links])
    return np.where(bounded.reshape(-1, *[1] * (places.ndim - 2)), np.clip(places, -FAR, FAR), places)
