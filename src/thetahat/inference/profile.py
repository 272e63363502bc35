"""The ends of profile-likelihood intervals, for any quantity, all lanes at once.

Newton's method on the equations of an end (Venzon and Moolgavkar 1988) settles most lanes in a few steps. The others
are walked to.
"""

import numpy as np

from thetahat.data.sample import EXACT
from thetahat.estimation.outcome import Outcome, SampleOutcome
from thetahat.estimation.verdict import Finding
from thetahat.inference.quantity import Quantity
from thetahat.inference.walk import Path, is_rugged, walked_ends
from thetahat.numerics.lanes import diagonal, inner
from thetahat.numerics.linear import solve
from thetahat.numerics.newton import curvature_floor
from thetahat.numerics.objective import Objective, Point, lanes_of

_DIRECT_STEPS = 25
_LOOSE = 0.15  # a coordinate with more variance than this ranges over distributions of quite different shapes
_JAGGED_ROWS = 200  # among more corners than this, neighbouring ridges are as good as one


def profile_ends(outcome: Outcome, quantity: Quantity, side: np.ndarray, drop: np.ndarray) -> np.ndarray:
    """On the quantity's scale, where the profile is `drop` below its top on this side (-1 or +1); perhaps infinite."""
    solution, owner = outcome.solution, quantity.owner
    top, finding = np.atleast_1d(solution.value)[owner], np.atleast_1d(solution.finding)[owner]
    ends = np.where(top < np.inf, np.nan, side * np.inf)
    if not outcome.corners[0] and len(index := np.flatnonzero(finding == Finding.PEAK)):
        hessian = (solution.hessian[..., None] if solution.u.ndim == 1 else solution.hessian)[..., owner[index]]
        u = lanes_of(solution.u, owner[index])
        peak = Point(top[index], np.zeros_like(u), hessian, np.atleast_1d(solution.noise)[owner[index]])
        ends[index] = _direct(outcome.objective, quantity.lanes(index), side[index], (top - drop)[index], u, peak)
    doubted = _may_have_ridges(outcome)[owner]
    if len(index := np.flatnonzero(np.isnan(ends) | (doubted & np.isfinite(ends)))):
        path = Path.of(outcome, quantity.lanes(index), side[index], drop[index])
        ends[index] = walked_ends(path, ends[index], doubted[index])
    return ends


def _may_have_ridges(outcome: Outcome) -> np.ndarray:
    """The lanes where the likelihood may have another ridge above the cut-off than the one that leads from its top."""
    finding = np.atleast_1d(outcome.solution.finding)
    if not isinstance(outcome, SampleOutcome) or len(outcome.names) < 2:
        return np.zeros(len(finding), bool)
    doubted = finding > Finding.EDGE
    if outcome.sample.truncated and outcome.corners[0]:  # each corner may be a ridge
        return doubted | (outcome.sample.rows <= _JAGGED_ROWS)
    if is_rugged(outcome):
        loose = (finding == Finding.EDGE) | (diagonal(outcome.coordinate_cov).max(0) > _LOOSE)
        # Where a plain sample has a spike, a search further afield would only find its slopes.
        spiked = bool(outcome.family.spike and not outcome.sample.truncated) & (outcome.sample.count_of(EXACT) > 0)
        return doubted | (loose & ~np.atleast_1d(spiked))
    return doubted


def _direct(
    whole: Objective, quantity: Quantity, side: np.ndarray, target: np.ndarray, u: np.ndarray, point: Point
) -> np.ndarray:
    """Each step goes to the end that a quadratic model of the likelihood has. NaN where that does not converge."""
    ends, lanes = np.full(len(side), np.nan), np.arange(len(side))
    objective = whole.lanes(quantity.owner)
    centre, along, _ = quantity(u)
    stiffness = 0.5 / solve(point.hessian, along).gain
    pull: np.ndarray = np.zeros(len(side))  # the Lagrange multiplier
    previous: np.ndarray = np.zeros(len(side))
    for _ in range(_DIRECT_STEPS):
        t, along, bend = quantity(u)
        value, gradient, hessian, noise = point
        # Stiffening along the quantity changes no solution, and makes the matrix definite wherever the profile exists.
        matrix = hessian + pull * bend - stiffness * along * along[:, None]
        floor = curvature_floor(noise)
        uphill, outward = solve(matrix, gradient, floor), solve(matrix, along, floor).step
        bent = (hessian * outward).sum(1)
        a, b = inner(outward, bent) / 2, inner(gradient, outward) + inner(uphill.step, bent)
        c = value - target + 2 * uphill.gain + inner(uphill.step, (hessian * uphill.step).sum(1)) / 2
        amount = 2 * c / (side * np.sqrt(np.maximum(b * b - 4 * a * c, 0.01 * b * b)) - b)
        step = uphill.step + amount * outward
        change = inner(along, step)
        pull = amount - stiffness * change
        remaining = -inner(step, (matrix * step).sum(1))
        # Convergence is quadratic, which tells what would remain after this step: a large sample needs only one pass.
        small = (remaining < 1e-7) | ((remaining < 1e-4) & (remaining**3 < 1e-14 * previous**2))
        previous = remaining
        done = uphill.concave & small & (side * pull > 0) & (side * (t - centre) > 0)
        ends[lanes[done]] = np.where(abs(t - centre) < quantity.reach, t + change, np.nan)[done]
        # A coefficient's profile can fall along a straight line so slowly that its end is millions of units out.
        longest = 1.5 * np.where(quantity.reach == np.inf, np.maximum(1.0, 2 * abs(t - centre)), 1.0)
        u = u + step / np.maximum(1.0, np.sqrt(inner(step, step)) / longest)
        going = np.flatnonzero(~done & np.isfinite(remaining))
        if not len(going):
            break
        if len(going) < len(lanes):
            quantity, objective = quantity.lanes(going), objective.lanes(going)
            lanes, side, target, centre, stiffness, pull, previous, u = (
                array[..., going] for array in (lanes, side, target, centre, stiffness, pull, previous, u)
            )
        point = objective(u)
    return ends
