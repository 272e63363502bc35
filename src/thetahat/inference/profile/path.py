"""Points of the profile, by the quadratic penalty method (Nocedal and Wright 2006, section 17.1).

Maximize the likelihood less a penalty on the distance between the quantity and a target. Wherever that comes to rest is
exactly a point of the profile, though not quite at the target, and the penalty's slope there is the profile's.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from thetahat.estimation.result import Estimation
from thetahat.estimation.solution import Termination
from thetahat.inference.quantity import Quantity
from thetahat.likelihood.protocol import Likelihood
from thetahat.numerics.batch import Index, columns, norm, replaced, revise
from thetahat.numerics.newton import OptimizerResult, maximize
from thetahat.numerics.nondifferentiable import Nondifferentiable, bracket, maximize_nondifferentiable
from thetahat.numerics.objective import Objective, Penalized
from thetahat.numerics.tolerances import FAR, LONG_WAY, NEAR, NEGLIGIBLE, NOTICEABLE, SMALL_STEP, slope_tolerance

_BRIEF, _PATIENT = 25, 200  # iterations
_STIFFNESS = 30.0  # the penalty is this many times as curved as a profile that drops within the tolerance
_DRAWING_BACK, _HOLDING_BACK = 1e-4, 1e-8  # weights of a penalty on the distance from the start
_MOST_PENALTY = 0.1  # or it would pull a point that is rightly far out off its branch
_TOWARD_ORIGIN = (3e-2, 1e-3, 1e-5, 1e-7)  # ever weaker weights of a penalty on the distance from u = 0
_SOMEWHAT_LOWER = 10.0  # a start this far below the floor still comes up to it in a few steps
_SURE_STARTS = Termination.INTERIOR, Termination.FLAT_TOP, Termination.ON_CONSTRAINT


def _climb(objective: Objective, u: np.ndarray, iterations: int) -> OptimizerResult:
    """Only the height matters on a profile. Far out, a location may have thousands of units to go."""
    return maximize(objective, u, None, iterations, max_radius=np.inf, least_increase=NEGLIGIBLE)


class ProfilePoint(NamedTuple):
    u: np.ndarray
    distance: np.ndarray  # outward from the start of the path, on the quantity's scale
    excess: np.ndarray  # over the cut-off, so positive inside the interval
    slope: np.ndarray  # of the profile, outward
    converged: np.ndarray  # if not, the profile may be higher here, so the point proves only that it is inside
    regular: np.ndarray
    resumed: np.ndarray  # it has had the longer maximization
    spurious: np.ndarray  # its height is rounding error, or is above the top and so on the slope of a singularity

    @property
    def rising(self) -> np.ndarray:
        """Still getting higher, though far from the start."""
        return (self.excess > 0) & (self.slope > 0) & (self.distance > 1)


@dataclass(slots=True)
class ProfilePath:
    """The way to each of a batch of ends. Distances on it count outward, whichever the side."""

    estimation: Estimation
    likelihood: Likelihood
    quantity: Quantity
    side: np.ndarray
    cutoff: np.ndarray
    drop: np.ndarray  # from the top to the cut-off
    start: np.ndarray  # a point well inside the interval
    start_value: np.ndarray  # the quantity there, on its scale

    @classmethod
    def of(cls, estimation: Estimation, quantity: Quantity, side: np.ndarray, drop: np.ndarray) -> "ProfilePath":
        top, likelihood = quantity.of_owners(estimation.solution.value), estimation.likelihood.select(quantity.owner)
        start = _start_above(estimation, quantity.owner, top - drop / 3)
        return cls(estimation, likelihood, quantity, side, top - drop, drop, start, quantity.linearized(start)[0])

    def select(self, index: Index) -> "ProfilePath":
        arrays = (array[..., index] for array in (self.side, self.cutoff, self.drop, self.start, self.start_value))
        return ProfilePath(self.estimation, self.likelihood.select(index), self.quantity.select(index), *arrays)

    def aiming_at(self, distance: np.ndarray, tolerance: np.ndarray, slope: np.ndarray | float = 0.0) -> Penalized:
        """An objective whose maximum is well within the tolerance of this distance, if the profile has this slope."""
        weight = _STIFFNESS * self.drop / tolerance**2
        return Penalized(
            self.likelihood, self.start_value + self.side * (distance - slope / weight), weight, self.quantity
        )

    def reaches_infinity(self, u: np.ndarray) -> np.ndarray:
        """Whether these points are inside the interval with the quantity at the very end of its range, as a tail is
        once the support has left its value behind. No maximization could end there."""
        found = self.side * self.quantity.linearized(u)[0] == np.inf
        return found & (self.likelihood.value(u) > self.cutoff) if found.any() else found

    def approach(self, aiming: Penalized, u: np.ndarray, adrift: np.ndarray) -> ProfilePoint:
        """A brief maximization, which may stop short of the profile. Where a coordinate may be `adrift`, with the
        likelihood so flat around it that it would never return, it is drawn back first."""
        if not self.estimation.nondifferentiable.surely and len(index := np.flatnonzero(adrift)):
            weight = np.minimum(_DRAWING_BACK, _MOST_PENALTY / norm(u - self.start) ** 2)
            u, drawing_back = u.copy(), Penalized(aiming, self.start, weight)
            u[:, index] = _climb(drawing_back.select(index), u[:, index], _BRIEF).u
        return self._maximize(aiming, u, _BRIEF)

    def finish(self, aiming: Penalized, point: ProfilePoint, needed: np.ndarray) -> ProfilePoint:
        """Resume a brief maximization that stopped short, where that is needed."""
        return revise(needed, point, lambda at: self.select(at)._maximize(aiming.select(at), point.u[:, at], _PATIENT))

    def _maximize(self, aiming: Penalized, u: np.ndarray, iterations: int) -> ProfilePoint:
        rough = self.estimation.nondifferentiable
        # Bracketing maximizes anew at each probe, so there nothing may be left free to drift into rounding errors.
        objective = Penalized(aiming, self.start, _HOLDING_BACK) if rough.surely else aiming
        if rough.surely:
            result = maximize_nondifferentiable(objective, u, None, rough, iterations)
        else:
            result = _past_corners(objective, _climb(objective, u, iterations), rough)
        t, there = self.quantity.linearized(result.u)[0], self.likelihood(result.u)
        distance, slope = self.side * (t - self.start_value), self.side * aiming.weight * (t - aiming.centre)
        lost_to_rounding = (distance > LONG_WAY) & (there.noise > NOTICEABLE)
        excess = np.where(lost_to_rounding, np.inf, there.value - self.cutoff)  # it must not pass for being outside
        spurious = lost_to_rounding | (excess > self.drop + NOTICEABLE)
        resumed = np.full(len(t), iterations == _PATIENT)
        return ProfilePoint(result.u, distance, excess, slope, result.converged, result.regular, resumed, spurious)


def _past_corners(objective: Penalized, result: OptimizerResult, rough: Nondifferentiable) -> OptimizerResult:
    """Bracketing is slow, so it is only for a maximization that has stalled where a slope does jump. Far out, rounding
    error would pass for that."""
    for j in rough.possibly:
        if not (stalled := ~result.converged & (result.value > -np.inf) & (abs(result.u[j]) < FAR)).any():
            continue
        before, after = (objective.objective(replaced(result.u, j, result.u[j] + way * SMALL_STEP)) for way in (-1, 1))
        change = after.gradient[j] - before.gradient[j]
        smooth = SMALL_STEP * (before.hessian[j, j] + after.hessian[j, j])
        jumps = ~(abs(change - smooth) <= abs(smooth) / 10 + slope_tolerance(result.noise))
        result = revise(stalled & jumps, result, partial(bracket, objective, result, j, False))
    return result


class _Start(NamedTuple):
    u: np.ndarray
    found: np.ndarray


def _start_above(estimation: Estimation, owner: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """The maximum, if it is inside the space. On the boundary or at infinity the likelihood is too flat to start from,
    so take the point nearest u = 0 that a weakening penalty finds above the floor."""
    (owners, floor), each = np.unique([owner, floor], axis=1, return_inverse=True)  # both ends share one
    owner = owners.astype(int)
    likelihood, top = estimation.likelihood.select(owner), columns(estimation.solution.u, owner)

    def penalized_maximum(weight: float, last: np.ndarray, index: Index) -> _Start:
        own, far = likelihood.select(index), top[:, index]
        penalized, near = Penalized(own, np.zeros_like(far), weight), np.clip(far, -2 * NEAR, 2 * NEAR)
        u = np.where(own(near).value > floor[index] - _SOMEWHAT_LOWER, near, far)
        for other in (far / 4, far / 64, last[:, index]):  # the way in may take hundreds of steps
            u = np.where(penalized(other).value > penalized(u).value + 1, other, u)
        u = maximize(penalized, u).u
        return _Start(u, own(u).value > floor[index])

    start = _Start(top, np.atleast_1d(estimation.solution.ended(*_SURE_STARTS))[owner])
    for weight in _TOWARD_ORIGIN:
        start = revise(~start.found, start, partial(penalized_maximum, weight, start.u))
    return np.where(start.found, start.u, top)[:, each.ravel()]
