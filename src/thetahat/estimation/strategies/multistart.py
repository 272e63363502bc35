"""Multistart: local maximization from the family's other starts, and from the user's."""

from functools import lru_cache

import numpy as np

from thetahat.data.subsample import subsample
from thetahat.estimation.components import has_collapsed_component
from thetahat.estimation.problem import Problem
from thetahat.estimation.search import Search, Strategy
from thetahat.estimation.strategies.breakpoints import is_jagged
from thetahat.families.composed.simplex import completed
from thetahat.families.family import Family
from thetahat.likelihood.assembly import likelihood_of
from thetahat.likelihood.model import Model
from thetahat.likelihood.protocol import Likelihood
from thetahat.numerics.batch import Index, Mask, Numbers, every, pick, revise, some
from thetahat.numerics.linear import solve
from thetahat.numerics.newton import OptimizerResult, maximize
from thetahat.numerics.tolerances import BOUNDARY, FAR, NEGLIGIBLE, NOTICEABLE, OUT_OF_REACH, TINY_STEP
from thetahat.symbolic.algebra import atoms

FEW_ROWS = 2000  # of a regression; with more, only a first search that fails is reason to try other starts
_LOSS_PER_ROW = 0.1  # that a start may have for being rough
_SCREENING_ROWS, _SCREENING_ITERATIONS = 600, 40  # enough to show where the maxima are
_QUANTILES, _COSTLY_STARTS = 40, 8  # for a costly family; so few rows will do if they are taken in order
_FIRST_ROUND, _KEPT = 8, 5
_SCATTERED = np.repeat([0.5, 1.5, 4.0], 10)  # the spread of each random start
_THIN, _WIDEST = 25, 12  # rows for each coordinate, and coordinates, up to which a regression gets them


def is_promising(search: Search, height: Numbers) -> Mask:
    """A start that is far below the best maximum is not on the slopes of anything higher."""
    return height > search.height_to_beat(OUT_OF_REACH / 2) - _LOSS_PER_ROW * search.problem.observations.nobs


def other_starts(problem: Problem) -> list[np.ndarray]:
    starts = (problem.parameters.uniform(values) for values in (problem.starts.others if problem.starts else ()))
    return [np.where(np.isfinite(u), u, 0.0) for u in starts]


def _try_other_starts(search: Search) -> None:
    problem, starts = search.problem, other_starts(search.problem)
    if problem.has_covariates:  # the starts have no slopes, so their heights say nothing
        for u in starts if problem.observations.rows <= FEW_ROWS or not search.best.regular else ():
            search.try_start(u)
        return
    if problem.unhinted:
        uncut = not (problem.family.parts and problem.sample.truncated)
        settled = every(search.best.regular) and uncut and not _may_be_multimodal(problem.model)
        starts = [] if settled else _screened(search, starts)
    promising = [is_promising(search, problem.cheap.value(u)) for u in starts]  # beside the first maximum
    for u, worth_trying in zip(starts, promising):
        search.try_start(u, worth_trying)


def _screened(search: Search, starts: list[np.ndarray]) -> list[np.ndarray]:
    """The few distinct places that many starts lead to, with NaN where a sample has no more."""
    problem, best, sample = search.problem, search.best, search.problem.sample
    likelihood, rough = problem.likelihood, bool(problem.model.nondifferentiable.surely)
    if problem.family.costly and sample.x.ndim == 1 and likelihood.rows > 2 * _QUANTILES:
        likelihood = likelihood_of(problem.parameters, subsample(sample.take(sample.x.argsort()), _QUANTILES))
        starts = starts[:_COSTLY_STARTS]
    elif sample.x.ndim == 1 and likelihood.rows > 2 * _SCREENING_ROWS:
        sample = problem.pilot.sample if problem.pilot and problem.family.groups else sample
        likelihood = likelihood_of(problem.parameters, subsample(sample, _SCREENING_ROWS), problem.request.from_rows)
    top = np.where(best.value > -np.inf, likelihood.value(best.u), -np.inf)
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
        return maximize(likelihood.select(index), pick(first.u, index), iterations=_SCREENING_ITERATIONS)

    result = revise(hopeful & ~first.regular, first, further)
    if some(hopeful) and not problem.parameters.predictors:
        hopeful = hopeful & ~has_collapsed_component(problem, result.u)
    return result._replace(value=np.where(hopeful, result.value, -np.inf))


def _short_of_ends(problem: Problem, places: np.ndarray) -> np.ndarray:
    """Places that differ only in how near they have crept to a bound are one."""
    bounded = np.array([any(link.bounded) for link in problem.parameters.links])
    return np.where(bounded.reshape(-1, *[1] * (places.ndim - 2)), np.clip(places, -FAR, FAR), places)


@lru_cache(maxsize=256)
def _may_be_multimodal(model: Model) -> bool:
    """Rows that meet just two parameters, and only in powers and exponentials, give one maximum."""
    if model.family.parts:
        return _has_several_starts(model.family)
    mixed = (atom for atom in atoms([model.log_density]) if "x" in atom.symbols and atom.symbols & set(model.variables))
    return len(model.links) != 2 or is_jagged(model) or any(atom.op not in ("exp", "sum", "abs") for atom in mixed)


def _has_several_starts(family: Family) -> bool:
    """A threshold or a window adds no second maximum to a family that has one."""
    if not family.parts:
        return not family.hints or bool(family.hints.other_starts)
    return bool(family.groups or family.defective or _has_several_starts(family.parts[0].family))


def _may_have_stray_maxima(problem: Problem) -> bool:
    """Of a regression. Most families are log-concave in one predictor, but not once they are truncated."""
    if not problem.has_covariates or problem.observations.rows > FEW_ROWS or len(problem.parameters.links) > _WIDEST:
        return False
    hints, several = problem.hints, len(problem.parameters.predictors) > 1
    return bool(not hints or hints.other_starts or hints.location or several or problem.sample.truncated)


def _try_scattered_starts(search: Search) -> None:
    """Few rows leave room for maxima whose slopes are far from those of any other start."""
    problem, k = search.problem, len(search.best.u)
    if not search.best.regular or problem.family.groups or problem.observations.rows <= _THIN * k:
        starts = np.random.default_rng(0).normal(size=(k, len(_SCATTERED))) * _SCATTERED  # fixed, so that a fit repeats
        for u in _screened(search, list(starts.T)):
            search.try_start(u)


def _try_users_start(search: Search) -> None:
    problem, start = search.problem, search.problem.request.start or {}
    parameters, origin = problem.parameters, problem.origin()
    usual = dict(zip(parameters.names, parameters.values(origin)))
    start = completed(parameters.family, {**problem.sample.known, **start}, usual)
    values = [start[name] + 0 * value for name, value in usual.items()]
    u = np.nan_to_num(parameters.coordinates(values), posinf=BOUNDARY / 2, neginf=-BOUNDARY / 2)
    search.try_start(u, abs(u).max(0, initial=0.0) > TINY_STEP)  # where starts are guessed, it is the first already


OTHER_STARTS = Strategy(lambda problem: problem.starts and problem.starts.others, _try_other_starts)
SCATTERED_STARTS = Strategy(_may_have_stray_maxima, _try_scattered_starts)
USERS_START = Strategy(lambda problem: problem.request.start, _try_users_start)
