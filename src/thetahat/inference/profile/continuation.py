"""An end of a profile that is far from quadratic, by predictor-corrector continuation (Allgower and Georg 1990).

Each step predicts the coordinates further out from the last secant, and corrects them onto the profile (`path.py`). The
furthest point inside the interval and the nearest outside bracket the end, and the next target is Newton's from the
profile's slope, or else the middle of the bracket. An end that cannot be proved errs on the wide side.
"""

from enum import IntEnum
from functools import partial
from typing import NamedTuple

import numpy as np

from thetahat.estimation.solution import Termination
from thetahat.inference.profile.path import ProfilePath, ProfilePoint
from thetahat.numerics.batch import Index, norm, revise, take
from thetahat.numerics.linear import solve
from thetahat.numerics.tolerances import LONG_WAY, NEGLIGIBLE, NOTICEABLE, SMALL_STEP

_STEPS = 60
_STALLS, _VAIN = 8, 2  # corrections that may fail to converge: brief ones, or those that were resumed
_ON_CUTOFF = 10 * NEGLIGIBLE  # one more step of Newton's then gives the end to ten digits
_NEAR_CUTOFF = NOTICEABLE / 10  # where the height is only approached, each further search adds about as much
_LONGEST = 1e12  # first step of a coefficient, which has no natural one
_LEVEL_FOR = 1000.0  # a profile is level if its slope would take this many times the distance to reach the cut-off
_NO_SLOPE, _NO_SLOPE_IF_ROUGH = 1e-9, 1e-6  # what a smooth and a bracketing maximization can tell from 0
_NO_HEADWAY = 1e-3  # as a share of the step that was aimed at, and of the distance
_NEARER = 7.0  # times, which three halvings of the bracket give
_AHEAD = (0.25, 0.5, 1.0)  # shares of a step, at which to look for the end of the quantity's range
_CLOSED, _NEARLY_CLOSED = 1e-8, 0.01  # widths of the bracket, as shares of the distance


class Stop(IntEnum):
    """Why the continuation of a branch ended, and so where the end of the interval is."""

    NOT_YET = 0
    CROSSES = 1  # the cut-off: there
    BREAKS_OFF = 2  # above the cut-off: there, unless another branch goes on
    STAYS_ABOVE = 3  # the cut-off for ever: there is no end
    UNPROVED = 4  # any of those, for want of convergence: at the nearest point proved to be outside, if there is one
    FORKS = 5  # and crosses, having met a lower branch on the way: there, unless yet another goes on


class _Progress(NamedTuple):
    """Along the way to each end."""

    u: np.ndarray  # the furthest point known to be inside the interval
    secant: np.ndarray  # how the coordinates change with the distance
    inside: np.ndarray  # its distance
    outside: np.ndarray  # the least distance at which a correction ended below the cut-off
    proved_outside: np.ndarray  # the least at which it also converged
    leap: np.ndarray  # the length of the last step that ended outside
    forked: np.ndarray  # whether such a step has proved to have fallen onto a lower branch
    target: np.ndarray  # the distance to aim at next
    tolerance: np.ndarray  # within which the next correction should come to the target
    slope: np.ndarray  # of the profile at the last point
    regular: np.ndarray  # whether `u` is a strict maximum
    horizon: np.ndarray  # beyond this, a level profile is taken to stay level
    stalls: np.ndarray  # how many corrections have failed to converge
    crossing: np.ndarray  # where the tangent at the last point meets the cut-off
    stop: np.ndarray


def follow_branch(path: ProfilePath, u: np.ndarray, distance: np.ndarray) -> tuple[np.ndarray, ...]:
    """The distance to the end of the branch that `u` is on, the `Stop` that it came to, and the last point inside."""
    progress = _first_step(path, u, distance)
    for _ in range(_STEPS):
        if not (going := progress.stop == Stop.NOT_YET).any():
            break
        if path.quantity.scale != "coordinate" and len(index := np.flatnonzero(going)):
            going[index] = ~_is_endless(path.select(index), take(progress, index))
            progress.stop[index[~going[index]]] = Stop.STAYS_ABOVE
        progress = revise(going, progress, partial(_step, path, progress))
    stop = np.where(progress.stop == Stop.NOT_YET, Stop.UNPROVED, progress.stop)
    ends = {
        Stop.CROSSES: progress.crossing,
        Stop.FORKS: progress.crossing,
        Stop.BREAKS_OFF: progress.inside,
        Stop.STAYS_ABOVE: np.full(len(stop), np.inf),
        Stop.UNPROVED: progress.proved_outside,
    }
    return np.select([stop == each for each in ends], list(ends.values())), stop, progress.u


def _first_step(path: ProfilePath, u: np.ndarray, distance: np.ndarray) -> _Progress:
    """To the end of Wald's interval. It is at most 1, except for a coefficient, whose scale is not logarithmic."""
    tangent = solve(path.likelihood(u).hessian, path.quantity.linearized(u)[1])
    regular = path.quantity.of_owners(path.estimation.solution.ended(Termination.INTERIOR))
    longest = np.where(regular & (path.quantity.reach == np.inf), _LONGEST, 1.0)
    wald = np.sqrt(4 * path.drop * abs(tangent.increase))
    stride = np.clip(np.where(wald > 0, wald, 1.0), 1 / _LONGEST, longest)
    zeros, unknown = np.zeros(len(distance)), np.full(len(distance), np.inf)
    return _Progress(
        u=u,
        secant=np.where(regular, path.side * tangent.step / (2 * tangent.increase), 0.0),
        inside=distance,
        outside=unknown,
        proved_outside=unknown,
        leap=zeros,
        forked=zeros > 0,
        target=distance + stride,
        tolerance=stride,
        slope=zeros,
        regular=regular & (distance == 0),
        horizon=np.where(stride > 1, 1e4 * stride, LONG_WAY),
        stalls=zeros,
        crossing=unknown,
        stop=np.full(len(distance), Stop.NOT_YET),
    )


def _is_endless(path: ProfilePath, progress: _Progress) -> np.ndarray:
    """Whether the quantity's range ends within the next step, with the likelihood still above the cut-off."""
    step = progress.secant * (progress.target - progress.inside)
    slopes = path.quantity.linearized(progress.u)[1]
    steepest = path.side * slopes / norm(slopes)
    points = [*(progress.u + share * step for share in _AHEAD), progress.u + SMALL_STEP * steepest]
    each = path.select(np.tile(np.arange(len(path.side)), len(points)))
    return np.logical_or.reduce(each.reaches_infinity(np.hstack(points)).reshape(len(points), -1))


def _step(path: ProfilePath, progress: _Progress, index: Index) -> _Progress:
    path, old = path.select(index), take(progress, index)
    point = _corrected(path, old)
    new = _with_point(old, point)
    return new._replace(stop=_stop(path, old, new, point))


def _corrected(path: ProfilePath, progress: _Progress) -> ProfilePoint:
    """The profile at the target, or at least a point above the cut-off on the way there."""
    aiming = path.aiming_at(
        progress.target, np.maximum(progress.tolerance, SMALL_STEP * progress.target), progress.slope
    )
    predicted = progress.u + progress.secant * (progress.target - progress.inside)
    start = np.where(aiming(predicted).value > aiming(progress.u).value, predicted, progress.u)
    point = path.approach(aiming, start, ~progress.regular)

    # Any point above the cut-off proves that it is inside, but only a true maximum can show where to stop.
    excess_at_target = point.excess + np.minimum(point.slope * (progress.target - point.distance), 0)
    may_stop = ((excess_at_target < NOTICEABLE) & ~_made_headway(progress, point)) | (
        point.rising & (point.excess < path.drop)
    )
    finished = np.where(abs(point.excess) < NOTICEABLE, point.regular, point.converged)
    return path.finish(aiming, point, may_stop & ~finished)


def _made_headway(progress: _Progress, point: ProfilePoint) -> np.ndarray:
    """Whether it is well inside, and at least half way to the target."""
    return (point.excess > NOTICEABLE) & (2 * point.distance > progress.inside + progress.target)


def _with_point(old: _Progress, point: ProfilePoint) -> _Progress:
    """The bracket narrowed by a new point, and the next target."""
    is_inside, reached = point.excess > 0, np.where(np.isnan(point.distance), old.target, point.distance)
    inside = np.where(is_inside, np.maximum(point.distance, old.inside), old.inside)
    passed = is_inside & (inside > old.outside + NEGLIGIBLE * inside)
    outside = np.where(is_inside, np.where(passed, np.inf, old.outside), np.minimum(reached, old.outside))
    proved_outside = np.where(passed | (point.converged & (outside < old.outside)), outside, old.proved_outside)
    leap = np.where(is_inside, old.leap, old.target - old.inside)

    crossing = np.where(point.slope < 0, point.distance - point.excess / point.slope, np.inf)
    target = np.where((crossing > inside) & (crossing < outside), crossing, (inside + outside) / 2)
    # A long step may fall off the branch. If no crossing shows on the way to that place, it is tried from nearer.
    again = is_inside & (crossing > outside) & (outside - inside < leap / _NEARER)
    target = np.where(again, np.minimum(2 * outside - inside, crossing), target)
    target = np.minimum(target, inside + np.maximum(2 * (old.target - old.inside), inside))  # at most doubling
    stride = target - inside
    return old._replace(
        u=np.where(is_inside, point.u, old.u),
        secant=np.where(inside > old.inside, (point.u - old.u) / (inside - old.inside), old.secant),
        inside=inside,
        outside=outside,
        proved_outside=proved_outside,
        leap=leap,
        forked=old.forked | (passed & (old.proved_outside < inside)),
        target=target,
        tolerance=np.where(point.regular, np.clip(abs(target - point.distance), stride / 10, stride), stride),
        slope=np.nan_to_num(point.slope),
        regular=np.where(is_inside, point.regular, old.regular),
        stalls=old.stalls + ~point.converged * np.where(point.resumed, _STALLS / _VAIN, 1),
        crossing=crossing,
    )


def _stop(path: ProfilePath, old: _Progress, new: _Progress, point: ProfilePoint) -> np.ndarray:
    """The first of these that holds."""
    crosses, breaks_off = _crosses(point), _breaks_off(old, new, point)
    conditions = {
        Stop.UNPROVED: _cannot_be_proved(new, point, crosses, breaks_off),
        Stop.STAYS_ABOVE: _stays_above(path, old, new, point),
        Stop.FORKS: crosses & new.forked,
        Stop.CROSSES: crosses,
        Stop.BREAKS_OFF: breaks_off,
    }
    return np.select(list(conditions.values()), list(conditions), Stop.NOT_YET)


def _crosses(point: ProfilePoint) -> np.ndarray:
    return (abs(point.excess) < np.where(point.resumed & ~point.regular, _NEAR_CUTOFF, _ON_CUTOFF)) & (point.slope < 0)


def _breaks_off(old: _Progress, new: _Progress, point: ProfilePoint) -> np.ndarray:
    """The quantity can go no further, or the likelihood jumps down so that the bracket closes with no crossing."""
    stride = old.target - old.inside
    fell_short = point.distance < old.inside + _NO_HEADWAY * stride
    stride_was_tiny = stride < _NO_HEADWAY * new.inside + 1e-13
    bracket_closed = np.minimum(new.outside, new.target) - new.inside < _CLOSED * new.inside
    no_nearer = (new.outside == np.inf) & (old.target == old.crossing) & (new.target - new.inside > stride / 2)
    return ((fell_short | no_nearer) & stride_was_tiny & (point.excess > NOTICEABLE)) | bracket_closed


def _stays_above(path: ProfilePath, old: _Progress, new: _Progress, point: ProfilePoint) -> np.ndarray:
    """No point has been outside, and the profile is level far out, or is at the end of the quantity's range."""
    no_slope = _NO_SLOPE_IF_ROUGH if path.estimation.nondifferentiable.surely else _NO_SLOPE
    flattening = abs(point.slope) <= abs(old.slope) + no_slope
    too_flat_to_cross = _LEVEL_FOR * abs(point.slope) * point.distance < point.excess
    level = (point.distance > old.horizon) & flattening & too_flat_to_cross
    never_outside = (point.excess > 0) & (new.outside == np.inf)
    return never_outside & (level | (point.distance > path.quantity.reach))


def _cannot_be_proved(new: _Progress, point: ProfilePoint, crosses: np.ndarray, breaks_off: np.ndarray) -> np.ndarray:
    """A correction that did not converge is below the profile, so nothing can be concluded from its being low."""
    would_stop = crosses | breaks_off | point.rising | (new.stalls > _STALLS)
    closed_by_unconverged = new.outside < np.minimum((1 + _NEARLY_CLOSED) * new.inside, new.proved_outside)
    # So far out, what halts the search is rounding error, and not the likelihood.
    given_out = (new.inside > 2 * new.horizon) & (new.outside == np.inf) & (breaks_off | ~point.converged)
    return (would_stop & ~point.converged) | (breaks_off & closed_by_unconverged) | given_out | point.spurious
