"""Separation: a direction of the coefficients that makes some rows ever more likely and none less.

A row is *open* on a side if its likelihood levels off, and no lower, as its predictor runs that way: a success
upward, a count of 0 downward, a survivor toward a longer life. That is found by trying it, so it holds for any family.
A separating direction moves rows only toward open sides, which is a linear program (Albert and Anderson 1984).
"""

from typing import NamedTuple

import numpy as np

from thetahat.estimation.climb import tolerance
from thetahat.likelihood.regression.frame import exceeds
from thetahat.likelihood.regression.likelihood import FAR, RegressionLikelihood
from thetahat.likelihood.regression.model import Predictor
from thetahat.numerics.newton import Run

_NEAR_LIMIT = 1e-4  # once the search has settled, a row that is further than this from its limit is not separated
_NIL = 1e-9
_BATCH = 2000  # rows that enter the linear program at a time


class Separation(NamedTuple):
    parameter: str
    direction: np.ndarray  # in the coordinates
    rows: np.ndarray  # the way that each row's predictor runs: -1, 0 or +1
    u: np.ndarray  # a point far enough along it that nothing more is to be gained


def find_separation(likelihood: RegressionLikelihood, run: Run) -> Separation | None:
    """Of rows that are not in memory, the pilot proposes the direction and all the rows confirm it."""
    whole = likelihood
    for predictor in whole.model.predictors:
        if run.regular and _clearly_curved(predictor, run, whole.rows):
            continue
        likelihood = whole.in_memory()
        sides, held = _open_sides(likelihood, predictor, run)
        free = _leaving_alone(likelihood, predictor, held) if sides.any() else np.zeros((0, 0))
        if not free.size:
            continue
        margins = _movements(likelihood, predictor, free, sides != 0) * sides[sides != 0]
        way = _no_row_worse(margins, free.T @ run.u[predictor.span])
        if way is None:
            continue
        direction, moves = np.zeros(len(run.u)), way @ margins
        direction[predictor.span] = free @ way / moves.max()
        if (u := _follow(whole, run, direction)) is not None:
            sides[sides != 0] *= moves > _NIL * np.linalg.norm(margins, axis=0) + 1e-13 * moves.max()
            return Separation(predictor.name, direction, sides, u)
    return None


def _clearly_curved(predictor: Predictor, run: Run, rows: int) -> bool:
    """Along a separating direction, the rows that move have next to no curvature left."""
    curvature, gram = -run.hessian[predictor.span, predictor.span], predictor.frame.gram
    return exceeds(curvature, 1e-5 * max(rows, np.trace(curvature) / np.trace(gram)) * gram)


def _open_sides(likelihood: RegressionLikelihood, predictor: Predictor, run: Run) -> tuple[np.ndarray, np.ndarray]:
    """The side on which each row may be separated, or 0; and the rows that must stay where they are."""
    far = 1e12 * predictor.width if predictor.link == "identity" else FAR
    sides, held = [], []
    for chunk, _, variables in likelihood.variables(run.u):
        now = variables[predictor.position]
        values = []
        for place in (predictor.anchor, predictor.anchor - far, predictor.anchor + far):
            variables[predictor.position] = np.full_like(now, place)
            values.append(likelihood.jet(chunk, variables, derivatives=False)[0])
        variables[predictor.position] = now if far > FAR else np.clip(now, *predictor.anchor + np.array([-far, far]))
        here = likelihood.jet(chunk, variables, derivatives=False)[0]
        middle, *ends = values
        down, up = (
            ~(end < middle - 1e-9) & np.isfinite(end) & ((abs(end - here) < _NEAR_LIMIT) | (not run.settled))
            for end in ends
        )
        sides.append(up.astype(np.int8) - down)
        held.append(~(up | down))
    return np.concatenate(sides), np.concatenate(held)


def _leaving_alone(likelihood: RegressionLikelihood, predictor: Predictor, rows: np.ndarray) -> np.ndarray:
    """Orthonormal directions, of the predictor's coordinates, that move none of these rows."""
    frame = predictor.frame
    products = np.zeros_like(frame.gram)
    for chunk in likelihood.chunks:
        matrix = frame.matrix(likelihood.data.covariates, chunk.rows)
        sizes = 1 + ((frame.outer.T @ matrix.with_ones()) ** 2).sum(0)  # so that a remote row does not drown the others
        matrix.add_products(products, rows[chunk.rows] / -sizes, matrix)
    values, axes = np.linalg.eigh(-frame.pull(frame.pull(products).T))
    return axes[:, values <= 1e-13 * values[-1]]


def _movements(
    likelihood: RegressionLikelihood, predictor: Predictor, directions: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """How each direction moves each of these rows, as (directions, rows)."""
    frame, parts = predictor.frame, []
    coefficients = [frame.push(direction) for direction in directions.T]
    for chunk in likelihood.chunks:
        if (wanted := rows[chunk.rows]).any():
            matrix = frame.matrix(likelihood.data.covariates, chunk.rows)
            part = np.array([matrix.times(each)[wanted] for each in coefficients])
            sizes = np.linalg.norm(frame.outer.T @ matrix.with_ones()[:, wanted], axis=0) + 1
            parts.append(part * (np.linalg.norm(part, axis=0) > _NIL * sizes))
    return np.hstack(parts)


def _no_row_worse(margins: np.ndarray, guess: np.ndarray) -> np.ndarray | None:
    """A unit vector whose product with no column is negative, and with some is positive."""
    lengths = np.linalg.norm(margins, axis=0)
    margins = margins[:, lengths > 0] / lengths[lengths > 0]
    if not margins.size:
        return None
    way, total = guess / (np.linalg.norm(guess) + 1e-300), margins.sum(1)
    entered = np.zeros(margins.shape[1], bool)
    while True:
        moves = way @ margins
        if moves.min() >= -_NIL and moves.max() > 100 * _NIL:
            return way / np.linalg.norm(way)
        waiting = np.flatnonzero(~entered)
        if entered.any() and not (moves[waiting] < -_NIL).any():
            return None
        from scipy.optimize import linprog

        entered[waiting[np.argsort(moves[waiting])[:_BATCH]]] = True
        rules = -margins[:, entered].T
        way = linprog(-total, rules, np.zeros(len(rules)), bounds=(-1, 1)).x
        if way is None:
            return None


def _follow(likelihood: RegressionLikelihood, run: Run, direction: np.ndarray) -> np.ndarray | None:
    """Go along the direction while that gains anything. None if the likelihood turns out to fall."""
    best, height, slack = run.u, likelihood.value(run.u), tolerance(run)
    for power in range(2, 44, 2):
        u = run.u + 2.0**power * direction
        value = likelihood.value(u)
        if value < height - slack:
            return None if power <= 10 else best  # further out, rounding may be the cause
        if value > height + slack / 100:
            best, height = u, value
        elif power >= 10:
            break
    return best
