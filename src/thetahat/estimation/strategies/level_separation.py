"""Separation of an outcome with several levels, which may need all its predictors and cuts to move at once.

A row's probability rises with each of its level's *margins*: how far that level's predictor is above each other one, or
how far the predictor is inside each of the level's cuts. A separating direction lowers no margin and raises some
(Albert and Anderson 1984, "On the existence of maximum likelihood estimates in logistic regression models").
"""

from collections.abc import Iterator

import numpy as np

from thetahat.estimation.problem import Problem
from thetahat.estimation.search import Search, Separation, Strategy
from thetahat.estimation.strategies.separation import NIL, follow, no_row_worse, settle
from thetahat.families.labelled import Labelled
from thetahat.likelihood.predictors.matrix import slices
from thetahat.numerics.linear import exceeds

_WIDE = 2.0  # once the search has converged, a margin that is narrower than this is not running off


def _look_for_separation(search: Search) -> None:
    problem, best = search.problem, search.best
    curved = exceeds(-best.hessian, 1e-5 * problem.observations.rows * np.eye(len(best.u)))
    if best.value == -np.inf or (best.regular and curved):
        return
    narrowest, products = _WIDE if best.converged else -np.inf, np.zeros_like(best.hessian)
    for _, slopes, margins in _margins(problem, best.u):
        held = slopes[:, margins < narrowest]
        products += held / (1 + (held * held).sum(0)) @ held.T  # so that a remote row does not drown the others
    sizes, axes = np.linalg.eigh(products)
    if not (free := axes[:, sizes <= 1e-13 * sizes[-1]]).size:
        return
    rows, parts = [], []
    for own, slopes, _ in _margins(problem, best.u):
        moves = free.T @ slopes
        movable = np.linalg.norm(moves, axis=0) > NIL * (1 + np.linalg.norm(slopes, axis=0))
        rows.append(own[movable])
        parts.append(moves[:, movable])
    if (way := no_row_worse(margins := np.hstack(parts), free.T @ best.u)) is None:
        return
    moves = way @ margins
    direction = free @ way / moves.max()
    if (u := follow(problem.likelihood, best, direction)) is not None:
        moved = np.zeros(problem.sample.rows, np.int8)
        moved[np.concatenate(rows)[moves > NIL * np.linalg.norm(margins, axis=0)]] = 1
        direction[abs(direction) < NIL * abs(direction).max()] = 0.0
        settle(search, Separation(problem.family.main, direction, moved), u)


def _margins(problem: Problem, u: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """A few margins at a time: their rows, their slopes as (coordinates, margins), and their values."""
    parameters, sample, family = problem.parameters, problem.sample, problem.family
    assert isinstance(family, Labelled)
    names = list(family.params)
    for rows in slices(sample.rows, len(u)):
        part = sample.take(rows)
        values = parameters.in_rows(u, part)
        slopes = {name: np.ones((1, part.rows)) for name in parameters.model.free}
        for each in parameters.predictors:
            values[each.name] = each.uncentred(u, part.covariates, part.rows)
            slopes[each.name] = each.affine(part.covariates, part.rows)[0]
        table = np.array([np.broadcast_to(values[name], part.rows) for name in names])
        for level, margins in enumerate(family.margins):
            own = np.flatnonzero(part.x == level)
            for margin in margins:
                scaled = [margin[names.index(name)] * each[:, own] for name, each in slopes.items()]
                yield rows.start + own, np.vstack(scaled), margin @ table[:, own]


LEVEL_SEPARATION = Strategy(
    lambda problem: problem.parameters.predictors and isinstance(problem.family, Labelled), _look_for_separation
)
