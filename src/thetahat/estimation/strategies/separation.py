"""Separation: a direction of the coefficients that makes some rows ever more likely and none less.

A row is *open* on a side if its likelihood levels off, and no lower, as its predictor runs that way: a success
upward, a count of 0 downward, a survivor toward a longer life. That is found by trying it, so it holds for any family.
A separating direction moves rows only toward open sides, which is a linear program (Albert and Anderson 1984).
"""

import numpy as np

from thetahat.estimation.problem import Problem
from thetahat.estimation.search import Search, Separation, Strategy
from thetahat.estimation.singularities import has_collapsed
from thetahat.estimation.strategies.boundary import try_active_sets
from thetahat.families.labelled import Labelled
from thetahat.likelihood.predictors.linear import LinearPredictor
from thetahat.likelihood.protocol import Likelihood
from thetahat.likelihood.rowwise import SATURATED, RowwiseLikelihood
from thetahat.numerics.batch import NO
from thetahat.numerics.linear import exceeds
from thetahat.numerics.newton import OptimizerResult
from thetahat.numerics.tolerances import level_tolerance

_NEAR_LIMIT = 1e-4  # once the search has converged, a row that is further than this from its limit is not separated
NIL = 1e-9
_BATCH = 2000  # rows that enter the linear program at a time


def _look_for_separation(search: Search) -> None:
    problem, best = search.problem, search.best
    if best.value > -np.inf and not has_collapsed(problem, best) and (found := _separation(problem, best)):
        settle(search, *found)


def settle(search: Search, separation: Separation, u: np.ndarray) -> None:
    """Finish the search from a point far along the direction."""
    search.separation, best = separation, search.best
    further = search.maximize_from(u, active=best.active)
    search.best = (further if further.value > best.value else best)._replace(regular=NO)
    try_active_sets(search)


def _separation(problem: Problem, result: OptimizerResult) -> tuple[Separation, np.ndarray] | None:
    """With a point far enough along it that nothing more is to be gained.

    Of rows that are not in memory, those at hand propose the direction and all of them confirm it.
    """
    for predictor in problem.parameters.predictors:
        if not predictor.names or (result.regular and _clearly_curved(predictor, result, problem.observations.rows)):
            continue
        likelihood = RowwiseLikelihood(problem.parameters, problem.sample)
        sides, held = _open_sides(likelihood, predictor, result)
        free = _leaving_alone(likelihood, predictor, held) if sides.any() else np.zeros((0, 0))
        if not free.size:
            continue
        margins = _movements(likelihood, predictor, free, sides != 0) * sides[sides != 0]
        way = no_row_worse(margins, free.T @ result.u[predictor.span])
        if way is None:
            continue
        direction, moves = np.zeros(len(result.u)), way @ margins
        direction[predictor.span] = free @ way / moves.max()
        if (u := follow(problem.likelihood, result, direction)) is not None:
            sides[sides != 0] *= moves > NIL * np.linalg.norm(margins, axis=0) + 1e-13 * moves.max()
            return Separation([predictor.name], direction, sides), u
    return None


def _clearly_curved(predictor: LinearPredictor, result: OptimizerResult, rows: int) -> bool:
    """Along a separating direction, the rows that move have next to no curvature left."""
    curvature, gram = -result.hessian[predictor.span, predictor.span], predictor.preconditioner.gram
    return exceeds(curvature, 1e-5 * max(rows, np.trace(curvature) / np.trace(gram)) * gram)


def _open_sides(
    likelihood: RowwiseLikelihood, predictor: LinearPredictor, result: OptimizerResult
) -> tuple[np.ndarray, np.ndarray]:
    """The side on which each row may be separated, or 0; and the rows that must stay where they are."""
    far = 1e12 * predictor.width if predictor.link.name == "identity" else SATURATED
    sides, held = [], []
    for chunk, _, variables in likelihood.variables(result.u):
        now = variables[predictor.position]
        values = []
        for place in (predictor.anchor, predictor.anchor - far, predictor.anchor + far):
            variables[predictor.position] = np.full_like(now, place)
            values.append(likelihood.jet(chunk, variables, order=0)[0])
        variables[predictor.position] = (
            now if far > SATURATED else np.clip(now, *predictor.anchor + np.array([-far, far]))
        )
        here = likelihood.jet(chunk, variables, order=0)[0]
        middle, *ends = values
        down, up = (
            ~(end < middle - 1e-9) & np.isfinite(end) & ((abs(end - here) < _NEAR_LIMIT) | (not result.converged))
            for end in ends
        )
        sides.append(up.astype(np.int8) - down)
        held.append(~(up | down))
    return np.concatenate(sides), np.concatenate(held)


def _leaving_alone(likelihood: RowwiseLikelihood, predictor: LinearPredictor, rows: np.ndarray) -> np.ndarray:
    """Orthonormal directions, of the predictor's coordinates, that move none of these rows."""
    preconditioner = predictor.preconditioner
    products = np.zeros_like(preconditioner.gram)
    for chunk in likelihood.chunks:
        matrix = preconditioner.matrix(likelihood.sample.covariates, chunk.rows)
        sizes = 1 + ((preconditioner.outer.T @ matrix.with_ones()) ** 2).sum(
            0
        )  # so that a remote row does not drown the others
        matrix.add_products(products, rows[chunk.rows] / -sizes, matrix)
    values, axes = np.linalg.eigh(-preconditioner.pull(preconditioner.pull(products).T))
    return axes[:, values <= 1e-13 * values[-1]]


def _movements(
    likelihood: RowwiseLikelihood, predictor: LinearPredictor, directions: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """How each direction moves each of these rows, as (directions, rows)."""
    preconditioner, parts = predictor.preconditioner, []
    coefficients = [preconditioner.push(direction) for direction in directions.T]
    for chunk in likelihood.chunks:
        if (wanted := rows[chunk.rows]).any():
            matrix = preconditioner.matrix(likelihood.sample.covariates, chunk.rows)
            part = np.array([matrix.times(each)[wanted] for each in coefficients])
            sizes = np.linalg.norm(preconditioner.outer.T @ matrix.with_ones()[:, wanted], axis=0) + 1
            parts.append(part * (np.linalg.norm(part, axis=0) > NIL * sizes))
    return np.hstack(parts)


def no_row_worse(margins: np.ndarray, guess: np.ndarray) -> np.ndarray | None:
    """A unit vector whose product with no column is negative, and with some is positive."""
    lengths = np.linalg.norm(margins, axis=0)
    margins = margins[:, lengths > 0] / lengths[lengths > 0]
    if not margins.size:
        return None
    way, total = guess / (np.linalg.norm(guess) + 1e-300), margins.sum(1)
    entered = np.zeros(margins.shape[1], bool)
    while True:
        moves = way @ margins
        if moves.min() >= -NIL and moves.max() > 100 * NIL:
            return way / np.linalg.norm(way)
        waiting = np.flatnonzero(~entered)
        if entered.any() and not (moves[waiting] < -NIL).any():
            return None
        from scipy.optimize import linprog

        entered[waiting[np.argsort(moves[waiting])[:_BATCH]]] = True
        rules = -margins[:, entered].T
        way = linprog(-total, rules, np.zeros(len(rules)), bounds=(-1, 1)).x
        if way is None:
            return None


def follow(likelihood: Likelihood, result: OptimizerResult, direction: np.ndarray) -> np.ndarray | None:
    """Go along the direction while that gains anything. None if the likelihood turns out to fall."""
    best, height, slack = result.u, likelihood.value(result.u), level_tolerance(result.noise)
    for power in range(2, 44, 2):
        u = result.u + 2.0**power * direction
        value = likelihood.value(u)
        if value < height - slack:
            return None if power <= 10 else best  # further out, rounding may be the cause
        if value > height + slack / 100:
            best, height = u, value
        elif power >= 10:
            break
    return best


SEPARATION = Strategy(
    lambda problem: (
        problem.parameters.predictors and not (problem.likelihood.penalized or isinstance(problem.family, Labelled))
    ),
    _look_for_separation,
)
