"""Multistart: local maximization from the family's other starts, and from the user's."""

from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from thetahat.estimation.problem import Problem, starts_of_part
from thetahat.estimation.search import Search, Strategy
from thetahat.estimation.starts.composed import composed_starts
from thetahat.estimation.strategies.breakpoints import is_jagged
from thetahat.estimation.strategies.screening import screened
from thetahat.families.composed.simplex import completed
from thetahat.families.family import Family
from thetahat.families.labelled import Labelled
from thetahat.likelihood.model import Model, model_for
from thetahat.numerics.batch import Mask, Numbers, every, some
from thetahat.numerics.tolerances import BOUNDARY, NOTICEABLE, OUT_OF_REACH, TINY_STEP
from thetahat.symbolic.algebra import atoms

FEW_ROWS = 2000  # of a regression; with more, only a first search that fails is reason to try other starts
_LOSS_PER_ROW = 0.1  # that a start may have for being rough
_MANY = 4  # components
_SCATTERED = np.repeat([0.5, 1.5, 4.0], 10)  # the spread of each random start
_THIN, _WIDEST = 25, 12  # rows for each coordinate, and coordinates, up to which a regression gets them


def is_promising(search: Search, height: Numbers) -> Mask:
    """A start that is far below the best maximum is not on the slopes of anything higher."""
    problem = search.problem
    # The values that are no peaks have been merged into one row, and lose nothing by a rough start.
    rows = problem.likelihood.rows if problem.family.peaks else problem.observations.nobs
    return height > search.height_to_beat(OUT_OF_REACH / 2) - _LOSS_PER_ROW * rows


def other_starts(problem: Problem) -> list[np.ndarray]:
    return _coordinates(problem, problem.starts.others if problem.starts else ())


def _coordinates(problem: Problem, starts: Sequence[Sequence[Numbers]]) -> list[np.ndarray]:
    uniform = problem.parameters.uniform
    if problem.sample.x.ndim > 1 or not (starts and len(starts[0])):
        return [np.where(np.isfinite(u), u, 0.0) for u in map(uniform, starts)]
    together = uniform(list(np.array(starts).T))
    return list(np.where(np.isfinite(together), together, 0.0).T.copy())


def _try_other_starts(search: Search) -> None:
    problem, starts = search.problem, other_starts(search.problem)
    if problem.has_covariates:  # the starts have no slopes, so their heights say nothing
        for u in starts if problem.observations.rows <= FEW_ROWS or not search.best.regular else ():
            search.try_start(u)
        return
    if problem.unhinted:
        uncut = not (problem.family.parts and problem.sample.truncated)
        settled = every(search.best.regular) and uncut and not _may_be_multimodal(problem.model)
        starts = [] if settled else screened(search, starts)
    promising = [is_promising(search, problem.cheap.value(u)) for u in starts]  # beside the first maximum
    for u, worth_trying in zip(starts, promising):
        search.try_start(u, worth_trying)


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
    if problem.parameters.curves or isinstance(problem.family, Labelled):  # of which the latter are log-concave
        return bool(problem.parameters.curves)
    if not problem.has_covariates or problem.observations.rows > FEW_ROWS or len(problem.parameters.links) > _WIDEST:
        return False
    hints, several = problem.hints, len(problem.parameters.predictors) > 1
    return bool(not hints or hints.location or several or problem.sample.truncated)


def _try_scattered_starts(search: Search) -> None:
    """Few rows leave room for maxima whose slopes are far from those of any other start. A curve does with many, and
    so do rows that are truncated above, which say little of a distribution that lies beyond their windows."""
    problem, k = search.problem, len(search.best.u)
    loose = problem.parameters.curves or problem.sample.above is not None
    few = problem.observations.rows <= (FEW_ROWS if loose else _THIN * k)
    if not search.best.regular or problem.family.groups or few:
        starts = np.random.default_rng(0).normal(size=(k, len(_SCATTERED))) * _SCATTERED  # fixed, so that a fit repeats
        for u in screened(search, list(starts.T)):
            search.try_start(u)


def _has_many_components(problem: Problem) -> bool:
    many = any(len(group.components) >= _MANY for group in problem.family.groups[:1])
    return many and not problem.has_covariates and "cause" not in problem.sample.known


def _split_and_merge(search: Search) -> None:
    """With many components, the best start may still have two on one cluster and one on two."""
    problem = search.problem
    model = model_for(problem.family, problem.sample.known, problem.model.bounds)
    for _ in problem.family.groups[0].components:
        before = search.best
        first, others, _ = composed_starts(
            model, problem.sample, starts_of_part, partial(problem.parameters.in_rows, before.u)
        )
        for u in screened(search, _coordinates(problem, [first, *others])):
            search.try_start(u, is_promising(search, problem.cheap.value(u)))
        if not some(search.best.value > before.value + NOTICEABLE):
            break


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
SPLIT_AND_MERGE = Strategy(_has_many_components, _split_and_merge)
USERS_START = Strategy(lambda problem: problem.request.start, _try_users_start)
