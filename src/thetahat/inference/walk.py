"""The ends of a profile that is far from quadratic: walk out along it, pulled by a spring, until the end is bracketed
or there proves to be none. A walk follows one ridge, so its end is then approached afresh from outside."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from thetahat.estimation.outcome import Outcome, SampleOutcome
from thetahat.estimation.verdict import Finding
from thetahat.inference.quantity import Quantity
from thetahat.numerics.kinks import maximize_kinked
from thetahat.numerics.lanes import Index, choose, revise, take
from thetahat.numerics.linear import solve
from thetahat.numerics.newton import maximize
from thetahat.numerics.objective import Objective, Point, Tethered, lanes_of

_STEPS = 60
_RIDGES = 4  # that one end may pass through
_BRIEF, _PATIENT = 25, 300  # iterations
_FAR = 6.0  # on the quantity's scale
_STALLS = 8
_MARGINS = (0.3, 0.03, 0.001)  # how far past an end it is approached from, as shares of its distance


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


class _Rest(NamedTuple):
    """Where a pull came to rest."""

    u: np.ndarray
    place: np.ndarray
    excess: np.ndarray  # over the cut-off, so positive inside the interval; infinite where it is lost in rounding
    slope: np.ndarray
    settled: np.ndarray
    regular: np.ndarray

    @property
    def rising(self) -> np.ndarray:
        """Still getting higher, though far from home."""
        return (self.excess > 0) & (self.slope > 0) & (self.place > 1)


@dataclass(slots=True)
class Path:
    """The way to one end in each lane. Places on it count outward from the origin, whichever the side."""

    outcome: Outcome
    objective: Objective
    quantity: Quantity
    side: np.ndarray
    cutoff: np.ndarray
    drop: np.ndarray  # from the top to the cut-off
    home: np.ndarray
    origin: np.ndarray  # the quantity's `t` at home

    @classmethod
    def of(cls, outcome: Outcome, quantity: Quantity, side: np.ndarray, drop: np.ndarray) -> "Path":
        top = np.atleast_1d(outcome.solution.value)[quantity.owner]
        home = _home(outcome, quantity.owner, top - drop / 3)
        return cls(
            outcome, outcome.objective.lanes(quantity.owner), quantity, side, top - drop, drop, home, quantity(home)[0]
        )

    def lanes(self, index: Index) -> "Path":
        arrays = (array[..., index] for array in (self.side, self.cutoff, self.drop, self.home, self.origin))
        return Path(self.outcome, self.objective.lanes(index), self.quantity.lanes(index), *arrays)

    def spring(self, aim: np.ndarray, give: np.ndarray, slope: np.ndarray | float = 0.0) -> _Pulled:
        """One that comes to rest well within `give` of the aim, where the profile is expected to have this slope."""
        stiffness = 30 * self.drop / give**2
        return _Pulled(self.objective, self.quantity, self.origin + self.side * (aim - slope / stiffness), stiffness)

    def pull(self, pulled: _Pulled, u: np.ndarray) -> _Rest:
        """A brief climb, which may stop short of the profile."""
        if not self.outcome.corners[1]:  # draw back what has drifted toward an edge, from where it would never return
            u = maximize(Tethered(pulled, self.home, 1e-4), u, iterations=_BRIEF).u
        return self._climb(pulled, u, _BRIEF)

    def finish(self, pulled: _Pulled, rest: _Rest, needed: np.ndarray) -> _Rest:
        """Go on with a brief climb in some lanes."""
        return revise(needed, rest, lambda at: self.lanes(at)._climb(pulled.lanes(at), rest.u[:, at], _PATIENT))

    def _climb(self, pulled: _Pulled, u: np.ndarray, iterations: int) -> _Rest:
        kinked, sharp = self.outcome.corners
        # A search among corners climbs anew at each one, so there nothing may be left to drift into rounding errors.
        held_back = Tethered(pulled, self.home, 1e-8) if sharp else pulled
        run = maximize_kinked(held_back, u, None, kinked, sharp, iterations)
        t, point = self.quantity(run.u)[0], self.objective(run.u)
        place, slope = self.side * (t - self.origin), self.side * pulled.stiffness * (t - pulled.aim)
        excess = np.where((place > _FAR) & (point.noise > 0.01), np.inf, point.value - self.cutoff)
        return _Rest(run.u, place, excess, slope, run.settled, run.regular)


def walked_ends(path: Path, ends: np.ndarray, doubted: np.ndarray) -> np.ndarray:
    """`ends`, on the quantity's scale, with each NaN walked to, and each that is `doubted` tried from outside."""
    lost = np.isnan(ends) & ~((path.objective(path.home).value > path.cutoff) & np.isfinite(path.origin))
    places = np.where(lost, np.inf, path.side * (ends - path.origin))  # with no start inside, claim no bound
    u, start, doubted = path.home.copy(), np.zeros(len(ends)), doubted.copy()
    for _ in range(_RIDGES):
        cliff = np.zeros(len(ends), bool)
        if len(index := np.flatnonzero(np.isnan(places))):
            places[index], cliff[index] = _walk(path.lanes(index), u[:, index], start[index])
            doubted |= cliff
        if not len(index := np.flatnonzero(doubted & (places < path.quantity.reach))):
            break
        rival = _from_outside(path.lanes(index), places[index], cliff[index])
        beaten = rival.place > places[index]
        doubted[:] = False
        index, rival = index[beaten], take(rival, np.flatnonzero(beaten))
        u[:, index], start[index], places[index], doubted[index] = rival.u, rival.place, np.nan, True
    reach = path.quantity.reach
    places = np.where(places <= reach, places, np.where(reach == np.pi, np.pi, np.inf))  # an angle goes half round
    return np.where(lost, path.side * np.inf, path.origin + path.side * places)


def is_rugged(outcome: Outcome) -> bool:
    """Whether the likelihood is of a kind that can have several maxima."""
    return isinstance(outcome, SampleOutcome) and bool(outcome.sample.truncated or outcome.family.rivals)


class _Walker(NamedTuple):
    u: np.ndarray  # the furthest point known to be inside
    heading: np.ndarray  # how the coordinates change with the place
    inside: np.ndarray
    outside: np.ndarray
    proved: np.ndarray  # the nearest place outside at which a climb settled
    aim: np.ndarray
    slope: np.ndarray  # expected at the aim
    give: np.ndarray
    far: np.ndarray  # beyond this, a level profile is taken to stay level
    stalls: np.ndarray  # climbs that did not settle
    end: np.ndarray  # NaN until it is found


def _walk(path: Path, u: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The end of the ridge that `u` is on, and whether it stops there short of the cut-off."""
    tangent = solve(path.objective(u).hessian, path.quantity(u)[1])
    peaked = np.atleast_1d(path.outcome.solution.finding)[path.quantity.owner] == Finding.PEAK
    longest = np.where(peaked & (path.quantity.reach == np.inf), 1e12, 1.0)  # a coefficient has no natural step
    stride = np.clip(np.nan_to_num(np.sqrt(4 * path.drop * abs(tangent.gain)), nan=1.0), 1e-12, longest)
    heading = np.where(peaked, path.side * tangent.step / (2 * tangent.gain), 0.0)
    zeros, unknown, far = np.zeros(len(start)), np.full(len(start), np.inf), np.where(stride > 1, 1e4 * stride, _FAR)
    walker = _Walker(u, heading, start, unknown, unknown, start + stride, zeros, stride, far, zeros, zeros + np.nan)
    for _ in range(_STEPS):
        if not (going := np.isnan(walker.end)).any():
            break
        walker = revise(going, walker, partial(_step, path, walker))
    # An end that was not pinned down is put at the nearest point known to be outside, which errs on the wide side.
    return np.where(np.isnan(walker.end), walker.proved, walker.end), walker.end == walker.inside


def _advance(path: Path, walker: _Walker) -> _Rest:
    """To the profile at the aim, or at least to a point above the cut-off on the way there."""
    pulled = path.spring(walker.aim, np.maximum(walker.give, 1e-3 * walker.aim), walker.slope)
    ahead = walker.u + walker.heading * (walker.aim - walker.inside)
    rest = path.pull(pulled, np.where(pulled(ahead).value > pulled(walker.u).value, ahead, walker.u))
    # Any point above the cut-off proves its place inside, but only a summit can show that the walk should stop.
    falls_short = rest.excess + np.minimum(rest.slope * (walker.aim - rest.place), 0) < 0.01
    decisive = falls_short | (rest.rising & (rest.excess < path.drop))
    unfinished = np.where(abs(rest.excess) < 0.01, ~rest.regular, ~rest.settled)
    return path.finish(pulled, rest, decisive & unfinished)


def _step(path: Path, walker: _Walker, index: Index) -> _Walker:
    path, old = path.lanes(index), take(walker, index)
    rest = _advance(path, old)
    (u, here, excess, slope, settled, regular), stride = rest, old.aim - old.inside

    within = excess > 0
    inside = np.where(within, np.maximum(here, old.inside), old.inside)
    outside = np.where(within, old.outside, np.minimum(np.where(here == here, here, old.aim), old.outside))
    proved = np.where(settled & (outside < old.outside), outside, old.proved)
    newton = np.where(slope < 0, here - excess / slope, np.inf)
    aim = np.where((newton > inside) & (newton < outside), newton, (inside + outside) / 2)
    aim = np.minimum(aim, inside + 2 * np.maximum(stride, inside / 2))

    crossed = (abs(excess) < 1e-5) & (slope < 0)
    flattening = abs(slope) <= abs(old.slope) + (1e-6 if path.outcome.corners[1] else 1e-9)
    level = (here > old.far) & flattening & (abs(slope) * here < 1e-3 * excess)
    endless = within & (outside == np.inf) & (level | (here > path.quantity.reach))
    # However hard it is pulled it comes no further: a cliff, or the end of the quantity's own range.
    stuck = (here < old.inside + 1e-3 * stride) & (stride < 1e-3 * inside + 1e-13) & (excess > 0.01)
    stuck |= np.minimum(outside, aim) - inside < 1e-9 * inside
    closed = stuck & (outside - inside < 0.01 * inside)
    # No nearer bound can be shown if the climbs will not settle, or the way leads up a spike or into rounding errors.
    stalls = old.stalls + ~settled
    unproved = (~settled & (rest.rising | stuck | crossed | (stalls > _STALLS))) | (closed & (outside < proved))
    astray = unproved | (excess > path.drop + 0.01)
    end = np.select([astray, endless, crossed, stuck], [proved, np.inf, newton, inside], np.nan)

    heading = np.where(inside > old.inside, (u - old.u) / (inside - old.inside), old.heading)
    give = np.where(regular, np.clip(abs(aim - here), 0.1 * (aim - inside), aim - inside), aim - inside)
    u = np.where(within, u, old.u)
    return _Walker(u, heading, inside, outside, proved, aim, np.nan_to_num(slope), give, old.far, stalls, end)


def _from_outside(path: Path, end: np.ndarray, cliff: np.ndarray) -> _Rest:
    """The furthest point above the cut-off that is met in closing in on each end, or one whose place is -inf."""
    k, count = path.home.shape
    afield = is_rugged(path.outcome) or (k <= 3 and cliff.any())
    shifts = np.hstack([np.zeros((k, 1)), *(size * np.eye(k) for size in (-2, 2) if afield)])
    lanes = np.tile(np.arange(count), shifts.shape[1])
    path, end = path.lanes(lanes), np.maximum(end[lanes], 1e-9)
    u = path.home + shifts.repeat(count, 1)
    best = _Rest(u, *np.full((5, len(lanes)), -np.inf))
    for margin in _MARGINS:
        pulled = path.spring(end * (1 + margin), end * margin)
        rest = path.pull(pulled, u)
        rest = path.finish(pulled, rest, cliff[lanes] & ~rest.settled & (rest.excess < 0))  # a cliff is seldom the end
        on_spike = rest.excess > path.drop + 0.01
        inside = (rest.excess > 1e-4) & (rest.place > end * (1 + margin / 2)) & ~on_spike
        best = choose(inside & (rest.place > best.place), rest, best)
        u = np.where(cliff[lanes] & (np.arange(len(lanes)) >= count), u, rest.u)  # the best ridge far out may mislead
    return take(best, best.place.reshape(-1, count).argmax(0) * count + np.arange(count))


class _Home(NamedTuple):
    u: np.ndarray
    found: np.ndarray


def _home(outcome: Outcome, owner: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """A point above the floor that is not far out toward an edge or infinity, where the likelihood is flat."""
    (owners, floor), each = np.unique([owner, floor], axis=1, return_inverse=True)
    owner = owners.astype(int)
    objective, u = outcome.objective.lanes(owner), lanes_of(outcome.solution.u, owner)
    home = _Home(u, np.atleast_1d(outcome.solution.finding)[owner] <= Finding.FLAT_TOP)

    def tethered(stiffness: float, last: np.ndarray, index: Index) -> _Home:
        lanes, far = objective.lanes(index), u[:, index]
        tied = Tethered(lanes, np.zeros_like(far), stiffness)
        start = np.where(lanes(near := np.clip(far, -8, 8)).value > floor[index] - 10, near, far)
        for other in (far / 4, far / 64, last[:, index]):  # the way in may take hundreds of steps
            start = np.where(tied(other).value > tied(start).value + 1, other, start)
        rest = maximize(tied, start).u
        return _Home(rest, lanes(rest).value > floor[index])

    for stiffness in (3e-2, 1e-3, 1e-5, 1e-7):
        home = revise(~home.found, home, partial(tethered, stiffness, home.u))
    return np.where(home.found, home.u, u)[:, each.ravel()]
