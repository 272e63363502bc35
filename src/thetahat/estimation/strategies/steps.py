"""Starts at which a predictor rises steeply, or in one step, toward the rows at an edge of the covariates.

A share of extra zeros, a dispersion or a mixture's weight can vanish in most rows at no great cost. The likelihood then
has a maximum, or a supremum, for each edge of the covariates that is rich in rows that gain from it.
"""

import numpy as np

from thetahat.estimation.problem import Problem
from thetahat.estimation.search import Search, Strategy
from thetahat.likelihood.predictors.linear import LinearPredictor
from thetahat.likelihood.rowwise import RowwiseLikelihood
from thetahat.numerics.tolerances import NOTICEABLE

_LEVELS = np.linspace(-16, 16, 65)  # of a predictor, on the scale of its link
_STEEPNESS = (2.0, 6.0, np.inf)  # for each standard deviation of the rows along the way
_RANKS = np.unique(np.geomspace(1, 2000, 30).round()).astype(int)  # how many rows lie beyond the step
_CELLS = 100_000  # ways times rows
_KEPT = 3  # of each steepness


def _candidates(problem: Problem) -> list[LinearPredictor]:
    if problem.pilot or problem.likelihood.penalized or len(problem.family.params) < 2:
        return []
    steep = (each for each in problem.parameters.predictors if each.link.name != "identity" and not each.is_constant)
    return [each for each in steep if each.name not in problem.family.main and each.preconditioner.spans_constant]


def _try_steps(search: Search) -> None:
    for predictor in _candidates(search.problem):
        base = search.best.u
        table = _row_values(search.problem, predictor, base)
        for side in (1, -1):
            if abs(table[::side][0] - table[::side][1]).max() < NOTICEABLE:  # so it can vanish in every row
                for coordinates in _best_steps(search.problem, predictor, table[::side]):
                    u = base.copy()
                    u[predictor.span] = side * coordinates - predictor.anchor * predictor.preconditioner.constant
                    search.try_start(u)


def _row_values(problem: Problem, predictor: LinearPredictor, u: np.ndarray) -> np.ndarray:
    """What each row adds with its predictor at each level and the others as they are, as (levels, rows)."""
    likelihood, parts = RowwiseLikelihood(problem.parameters, problem.sample), []
    for chunk, _, variables in likelihood.variables(u):
        values = []
        for level in _LEVELS:
            variables[predictor.position] = np.full_like(variables[predictor.position], level)
            values.append(chunk.weighted(likelihood.jet(chunk, variables, order=0)[0]))
        parts.append(values)
    return np.nan_to_num(np.hstack(parts), nan=-np.inf, neginf=-np.inf)


def _best_steps(problem: Problem, predictor: LinearPredictor, table: np.ndarray) -> list[np.ndarray]:
    """The coefficients, in the preconditioner's coordinates, of the predictors that the table rates highest."""
    sample, constant = problem.sample, predictor.preconditioner.constant
    columns = predictor.preconditioner.columns(sample.covariates, slice(0, sample.rows))
    ways = _ways(len(columns), sample.rows)
    along = ways @ columns
    spread = along.std(1, keepdims=True)
    varies = spread[:, 0] > 1e-6
    ways, along = ways[varies] / spread[varies], along[varies] / spread[varies]
    ordered, ranks = -np.sort(-along), _RANKS[sample.rows > _RANKS]
    places, gaps = (ordered[:, ranks - 1] + ordered[:, ranks]) / 2, ordered[:, ranks - 1] - ordered[:, ranks]

    found, rows = [], np.arange(sample.rows)
    for steepness in _STEEPNESS:
        slopes = np.minimum(steepness, _LEVELS[-1] / np.maximum(gaps, 1e-4))
        heights = np.empty(places.shape)
        for i in range(len(ranks)):
            levels = slopes[:, i, None] * (along - places[:, i, None])
            nearest = np.rint((levels - _LEVELS[0]) / (_LEVELS[1] - _LEVELS[0])).clip(0, len(_LEVELS) - 1)
            heights[:, i] = table[nearest.astype(int), rows].sum(1)
        for _ in range(_KEPT):
            way, i = divmod(int(heights.argmax()), len(ranks))
            if heights[way, i] > -np.inf:
                found.append(slopes[way, i] * (ways[way] - places[way, i] * constant))
            centred = along[way] - along[way].mean()
            heights[along @ centred > sample.rows / 2] = -np.inf  # the next is to face another edge
    return found


def _ways(count: int, rows: int) -> np.ndarray:
    """Directions among so many coordinates: each alone and, if there are several beside a constant, some at random."""
    axes = np.eye(count)
    others = np.random.default_rng(0).normal(size=((count > 2) * _CELLS // max(2 * rows, 400), count))
    return np.vstack([axes, others, -axes, -others])


STEPS = Strategy(_candidates, _try_steps)
