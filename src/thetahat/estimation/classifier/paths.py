"""Following the profile likelihood of one coordinate, the *lead*, toward the end of its range.

A profile that keeps rising all the way shows that there is no maximum, one that stays level shows a ridge, and one that
turns down has passed a maximum (Raue and others 2009, "Structural and practical identifiability analysis of partially
observed dynamical models by exploiting the profile likelihood"). Each point is predicted along the tangent and
corrected by maximizing with the lead held (Allgower and Georg 1990, Numerical Continuation Methods, chapter 6).
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from thetahat.estimation.local import local_maximum
from thetahat.estimation.search import Search
from thetahat.estimation.strategies.scans import values_at
from thetahat.numerics.batch import (
    Index,
    Mask,
    Numbers,
    choose,
    diagonal,
    every,
    full,
    negate,
    pick,
    revise,
    some,
    where,
)
from thetahat.numerics.linear import solve
from thetahat.numerics.objective import decoupled
from thetahat.numerics.tolerances import BOUNDARY, LONG_WAY, NOTICEABLE, TINY_STEP, curvature_tolerance, limit_tolerance

LEVEL_SLOPE = NOTICEABLE / 10  # on an exponential tail, this is about all that is left to gain
_CLEAR = 20.0  # times the rounding error, that a rise must be to count; and to be level, LEVEL_SLOPE must be
_FIRST_STEP, _SHORTEST_STEP, _LONGEST_STEP = 0.5, 0.1, 16.0
_STEPS = 20
_ALL_THE_WAY = np.array([0.5, 2, 4, 8, 8, 16, 16, 32])
_WAY_BACK = (0.75, 0.5, 0.25)  # shares of the way from the start, at which to look for sound digits


class ProfilePoint(NamedTuple):
    u: np.ndarray
    value: Numbers  # -inf where it is made of rounding error, or lies in a singularity
    noise: Numbers
    curvatures: np.ndarray  # in each coordinate alone
    tangent: np.ndarray  # how all the coordinates move as the lead moves on by 1


class Path(NamedTuple):
    last: ProfilePoint
    chord: np.ndarray  # the last step, over that of the lead
    slope: Numbers  # over the last step
    level_for: Numbers  # the length of the level stretch that it ends with
    at_end: Mask  # of the coordinates, where they no longer tell a parameter from the end of its range


@dataclass(frozen=True, slots=True)
class Profile:
    search: Search
    lead: np.ndarray  # the way that it runs, -1 or +1, and 0 for the other coordinates
    direction: np.ndarray  # a first guess at the tangent
    active: np.ndarray

    @classmethod
    def along(cls, search: Search, direction: np.ndarray, active: np.ndarray) -> "Profile":
        """The lead is the free coordinate that moves fastest in this direction."""
        speeds = np.where(active, -1.0, np.nan_to_num(abs(direction)))
        is_lead = (np.arange(len(speeds)) == speeds.argmax(0)[..., None]).T
        lead, slower = np.where(direction < 0, -1.0, 1.0) * is_lead, ~(is_lead | active)
        return cls(search, lead, np.where(slower, np.nan_to_num(direction / speeds.max(0)), lead), active)

    def at(self, guesses: Sequence[np.ndarray], wanted: Mask) -> ProfilePoint:
        """The maximum with the lead held, from the highest of some guesses that all have it in the same place."""
        u, height = guesses[0], full(-np.inf, self.search.best.value)
        unknown = ProfilePoint(u.copy(), height, full(0.0, height), np.zeros_like(u), self.lead)
        return revise(wanted, unknown, partial(self._at, np.array(guesses)))

    def _at(self, guesses: np.ndarray, index: Index) -> ProfilePoint:
        problem, lead = self.search.problem, pick(self.lead, index)
        likelihood, guesses = problem.likelihood.select(index), pick(guesses, index)
        heights = values_at(problem.cheap.select(index), guesses)
        u = np.take_along_axis(guesses, heights.argmax(0, keepdims=True)[None], 0)[0]
        found = local_maximum(problem, u, pick(self.active, index) | (lead != 0), index)
        found = self.search.admitted(found, index)
        _, _, hessian, noise = likelihood(found.u)
        pull = np.where(found.active, 0.0, np.where(lead != 0, hessian * lead, 0.0).sum(1))
        others = solve(decoupled(hessian, found.active), pull, curvature_tolerance(noise)).step
        value = where(noise < NOTICEABLE, found.value, -np.inf)
        return ProfilePoint(found.u, value, noise, diagonal(hessian), lead + np.where(np.isfinite(others), others, 0.0))

    def near(self, u: np.ndarray, wanted: Mask) -> ProfilePoint:
        """At `u` or, if its digits are gone there, on the way to it."""
        point = self.at([u], wanted)
        for share in _WAY_BACK:
            if some(lost := wanted & (point.value == -np.inf)):
                point = choose(
                    lost,
                    self.at([np.where(moved, share * u, u) for moved in (~self.active, self.lead != 0)], lost),
                    point,
                )
        return point

    def follow(self, here: ProfilePoint, wanted: Mask) -> Path:
        """Onward while it does not fall, until it has long been level or is at the end of the coordinates."""
        going, step, chord = wanted & (here.value > -np.inf), full(_FIRST_STEP, here.value), self.direction
        slope, level_for, overflows = 0 * step, 0 * step, going & False
        for _ in range(_STEPS):
            # A coefficient can have its maximum however far out, so it goes on until some row's parameter overflows.
            place = (here.u * self.lead).sum(0)
            at_end = (place >= BOUNDARY) & (negate(self._is_linear) | overflows | (place > 1 / TINY_STEP))
            if not some(going := going & (step > _SHORTEST_STEP) & (level_for < LONG_WAY) & negate(at_end)):
                break
            there, secant = self._stepped(here, chord, step, going)
            rise = there.value - here.value
            onward = going & (rise > -_tolerance(here)) & (_CLEAR * there.noise < np.maximum(rise, LEVEL_SLOPE))
            overflows = where(going, there.value == -np.inf, overflows)
            level_for = where(onward, where(rise < LEVEL_SLOPE * step, level_for + step, 0.0), level_for)
            slope, chord = where(onward, rise / step, slope), np.where(onward, secant, chord)
            here, step = choose(onward, there, here), where(onward, np.minimum(2 * step, _LONGEST_STEP), step / 4)
        return Path(here, chord, slope, level_for, at_end)

    def heights(self, here: ProfilePoint, steps: Iterable[float], wanted: Mask) -> Iterator[Numbers]:
        """Above that of `here`, after each of these steps in turn; -inf from where the digits give out."""
        top, chord = here.value, self.direction
        for step in steps:
            here, chord = self._stepped(here, chord, full(step, top), wanted & (here.value > -np.inf))
            yield here.value - top

    def falls(self, here: ProfilePoint, way: int, wanted: Mask) -> Mask:
        """Whether it is lower anywhere onward, or back if the `way` is -1."""
        fallen = wanted & False
        for height in self.heights(here, way * _ALL_THE_WAY, wanted):
            fallen = fallen | ((height > -np.inf) & (height < -_tolerance(here)))
            if every(fallen | negate(wanted)):
                break
        return fallen

    @property
    def _is_linear(self) -> Mask:
        return (self.lead != 0)[[link.linear for link in self.search.problem.parameters.links]].any(0)

    def _stepped(
        self, here: ProfilePoint, chord: np.ndarray, step: Numbers, wanted: Mask
    ) -> tuple[ProfilePoint, np.ndarray]:
        """The next point and the chord to it. A logarithm moves by the step, a coefficient in proportion to itself."""
        size = 1 + abs((here.u * self.lead).sum(0))
        length = step * where(self._is_linear, size / (1 + np.maximum(-step, 0)), 1.0)
        # Far out the Hessian, and so the tangent, has few digits.
        there = self.at([here.u + length * each for each in (here.tangent, chord, self.lead)], wanted)
        return there, (there.u - here.u) / length


def _tolerance(point: ProfilePoint) -> Numbers:
    """Of a fall that the maximizations along a path can make up."""
    return np.minimum(limit_tolerance(point.noise) / 10, LEVEL_SLOPE)
