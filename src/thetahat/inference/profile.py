"""The ends of profile-likelihood intervals, for any quantity, all lanes at once.

Newton's method on the equations of an end (Venzon and Moolgavkar 1988) settles most lanes in a few steps. The others
walk out along the profile, pulled by a spring, until they bracket the end or find that there is none.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from thetahat.estimation.outcome import Outcome
from thetahat.estimation.verdict import Finding
from thetahat.inference.quantity import Quantity
from thetahat.numerics.kinks import maximize_kinked
from thetahat.numerics.lanes import Index, choose, inner, revise, take
from thetahat.numerics.linear import solve
from thetahat.numerics.newton import curvature_floor, maximize
from thetahat.numerics.objective import Objective, Point, Tethered, lanes_of

_DIRECT_STEPS = 25
_WALK_STEPS = 60
_RUNAWAY = 5000.0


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
    if len(index := np.flatnonzero(np.isnan(ends))):
        ends[index] = _walk(outcome, quantity.lanes(index), side[index], top[index], drop[index])
    return ends


def _direct(
    whole: Objective, quantity: Quantity, side: np.ndarray, target: np.ndarray, u: np.ndarray, point: Point
) -> np.ndarray:
    """Each step goes to the end that a quadratic model of the likelihood has. NaN where that does not converge."""
    ends, lanes = np.full(len(side), np.nan), np.arange(len(side))
    objective = whole.lanes(quantity.owner)
    centre, along, _ = quantity(u)
    stiffness = 0.5 / solve(point.hessian, along).gain
    pull: np.ndarray = np.zeros(len(side))  # the Lagrange multiplier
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
        done = uphill.concave & (remaining < 1e-7) & (side * pull > 0) & (side * (t - centre) > 0)
        ends[lanes[done]] = np.where(abs(t - centre) < quantity.reach, t + change, np.nan)[done]
        # A coefficient's profile can fall along a straight line so slowly that its end is millions of units out.
        longest = 1.5 * np.where(quantity.reach == np.inf, np.maximum(1.0, 2 * abs(t - centre)), 1.0)
        u = u + step / np.maximum(1.0, np.sqrt(inner(step, step)) / longest)
        going = np.flatnonzero(~done & np.isfinite(remaining))
        if not len(going):
            break
        if len(going) < len(lanes):
            quantity, objective = quantity.lanes(going), objective.lanes(going)
            lanes, side, target, centre, stiffness, pull, u = (
                array[..., going] for array in (lanes, side, target, centre, stiffness, pull, u)
            )
        point = objective(u)
    return ends


@dataclass(slots=True)
class _Pulled:
    """The objective with a spring between the quantity and an aim. Wherever it comes to rest is a point of the profile,
    and the spring's force is the profile's slope there."""

    objective: Objective
    quantity: Quantity
    aim: np.ndarray
    stiffness: np.ndarray

    def __call__(self, u: np.ndarray) -> Point:
        (value, gradient, hessian, noise), (t, along, bend) = self.objective(u), self.quantity(u)
        force = self.stiffness * (t - self.aim)
        hessian = hessian - force * bend - self.stiffness * along * along[:, None]
        return Point(
            value - force * (t - self.aim) / 2, gradient - force * along, hessian, noise + 4e-16 * abs(force * t)
        )

    def lanes(self, index: Index) -> "_Pulled":
        return _Pulled(self.objective.lanes(index), self.quantity.lanes(index), self.aim[index], self.stiffness[index])


class _Walker(NamedTuple):
    """Positions count outward from the start, whichever the side."""

    u: np.ndarray  # the furthest point known to be inside
    inside: np.ndarray
    outside: np.ndarray
    aim: np.ndarray
    slope: np.ndarray  # expected at the aim
    stride: np.ndarray
    end: np.ndarray  # NaN until it is found


def _walk(outcome: Outcome, quantity: Quantity, side: np.ndarray, top: np.ndarray, drop: np.ndarray) -> np.ndarray:
    objective, target = outcome.objective.lanes(quantity.owner), top - drop
    home = _home(outcome, objective, quantity.owner, top - drop / 3)
    origin, along, _ = quantity(home)
    point = objective(home)
    stride = np.clip(np.nan_to_num(np.sqrt(4 * drop * abs(solve(point.hessian, along).gain)), nan=1.0), 1e-12, 1.0)
    lost = ~(point.value > target) | ~np.isfinite(origin)  # with no point inside to start from, claim no bound
    zeros = np.zeros(len(side))
    walker = _Walker(home, zeros, zeros + np.inf, stride, zeros, stride, np.where(lost, np.inf, np.nan))

    def step(walker: _Walker, index: Index) -> _Walker:
        old, sign, lanes = take(walker, index), side[index], quantity.lanes(index)
        stiffness = 30 * drop[index] / np.maximum(old.stride, 1e-3 * old.aim) ** 2
        pulled = _Pulled(
            objective.lanes(index), lanes, origin[index] + sign * (old.aim - old.slope / stiffness), stiffness
        )
        u = old.u
        if not outcome.corners[1]:  # draw back what has drifted toward an edge, from where it would never return
            u = maximize(Tethered(pulled, home[:, index], 1e-4), u, iterations=30).u
        run = maximize_kinked(pulled, u, None, *outcome.corners)
        u = run.u
        t, excess = lanes(u)[0], pulled.objective(u).value - target[index]
        here, slope = sign * (t - origin[index]), sign * stiffness * (t - pulled.aim)

        within = excess > 0
        inside = np.where(within, np.maximum(here, old.inside), old.inside)
        outside = np.where(within, old.outside, np.minimum(np.where(here == here, here, old.aim), old.outside))
        newton = np.where(slope < 0, here - excess / slope, np.inf)
        aim = np.where((newton > inside) & (newton < outside), newton, (inside + outside) / 2)
        aim = np.minimum(aim, inside + 2 * np.maximum(old.stride, inside / 2))
        end = np.where(np.minimum(outside, aim) - inside < 1e-9 * inside, inside, np.nan)
        end = np.where((abs(excess) < 1e-6) & (slope < 0), newton, end)
        level = (here > 6) & (abs(slope) * here < 1e-3 * excess) & (abs(slope) <= abs(old.slope) + 1e-9)
        end = np.where(within & (outside == np.inf) & (level | (here > lanes.reach)), np.inf, end)
        # No nearer bound can be shown where another coordinate outruns the search, or the way leads up a spike.
        rising = within & (slope > 0) & (here > 1)
        astray = (~run.settled & (rising | (abs(u).max(0) > _RUNAWAY))) | (excess > drop[index] + 0.01)
        end = np.where(astray, old.outside, end)
        # However hard it is pulled it comes no further: a cliff, or the end of the quantity's own range.
        stuck = (here < old.inside + 1e-3 * old.stride) & (old.stride < 1e-3 * inside + 1e-13) & (excess > 0.01)
        if len(at := np.flatnonzero(stuck & np.isnan(end))):
            beyond = origin[index[at]] + sign[at] * (inside[at] + 0.1)
            probe = _Pulled(pulled.objective.lanes(at), lanes.lanes(at), beyond, 1e6 * drop[index[at]])
            past = maximize_kinked(probe, home[:, index[at]], None, *outcome.corners).value > target[index[at]]
            end[at] = np.where(past, outside[at], inside[at])
        return _Walker(np.where(within, u, old.u), inside, outside, aim, np.nan_to_num(slope), aim - inside, end)

    for _ in range(_WALK_STEPS):
        if not np.isnan(walker.end).any():
            break
        walker = revise(np.isnan(walker.end), walker, partial(step, walker))
    # An end that was not pinned down is put at the nearest point known to be outside, which errs on the wide side.
    end = np.where(np.isnan(walker.end), walker.outside, walker.end)
    end = np.where(end > quantity.reach, np.where(quantity.reach == np.pi, np.pi, np.inf), end)
    return np.where(lost, side * np.inf, origin + side * end)


class _Home(NamedTuple):
    u: np.ndarray
    found: np.ndarray


def _home(outcome: Outcome, objective: Objective, owner: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """A point above the floor that is not far out toward an edge or infinity, where the likelihood is flat."""
    u = lanes_of(outcome.solution.u, owner)
    home = _Home(u, np.atleast_1d(outcome.solution.finding)[owner] <= Finding.FLAT_TOP)

    def tethered(stiffness: float, index: Index) -> _Home:
        lanes, start = objective.lanes(index), u[:, index]
        near = np.clip(start, -8, 8)
        start = np.where(lanes(near).value > floor[index] - 10, near, start)
        rest = maximize(Tethered(lanes, np.zeros_like(start), stiffness), start).u
        found = lanes(rest).value > floor[index]
        return choose(found, _Home(rest, found), _Home(u[:, index], found))

    for stiffness in (3e-2, 1e-3, 1e-5, 1e-7):
        home = revise(~home.found, home, partial(tethered, stiffness))
    return home.u
