"""Maximizing a function that has corners in some coordinates, where Newton's method has nothing to go by."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from thetahat.numerics.lanes import Index, Lanes, choose, every, full, negate, pick, revise, some, take, where
from thetahat.numerics.newton import MAX_ITERATIONS, Run, maximize
from thetahat.numerics.objective import Objective

_BESIDE = 1e-10
_FAR = 50.0
_PROBES = 80
_INNER_ITERATIONS = 40


class _End(NamedTuple):
    """One end of a bracket, with the other coordinates at their best."""

    t: Lanes
    value: Lanes
    slope: Lanes


def level_slope(noise: Lanes) -> Lanes:
    """A slope smaller than this is no slope."""
    return 1e-12 + 1e5 * noise


def maximize_kinked(
    objective: Objective,
    u: np.ndarray,
    held: np.ndarray | None,
    kinked: Sequence[int],
    sharp: Sequence[int],
    iterations: int = MAX_ITERATIONS,
) -> Run:
    """As `maximize`; a coordinate that ends on a corner comes back held.

    A `kinked` coordinate is searched by the sign of its slope if Newton's method stalls, and a `sharp` one always.
    """
    if not kinked:
        return maximize(objective, u, held, iterations)
    held = np.zeros(u.shape, bool) if held is None else held
    at_first = held.copy()
    at_first[list(sharp)] = True
    run = maximize(objective, u, at_first)
    for j in kinked:
        needed = negate(held[j]) & (run.value > -np.inf) & (j in sharp or negate(run.settled))
        run = revise(needed, run, partial(_bisect, objective, run, j, j in sharp))

    def all_at_once(index: Index) -> Run:
        """With a sharp coordinate held, another may have run off to where the slope says nothing."""
        other = maximize_kinked(objective.lanes(index), pick(u, index), pick(held, index), kinked, ())
        return choose(other.value > pick(run.value, index) + 1e-9, other, take(run, index))

    return revise(negate(run.regular), run, all_at_once) if sharp else run


def _bisect(objective: Objective, first: Run, j: int, sharp: bool, index: Index) -> Run:
    objective, first = objective.lanes(index), take(first, index)
    tolerance = level_slope(first.noise)

    def moved(u: np.ndarray, t: Lanes) -> np.ndarray:
        u = u.copy()
        u[j] = t
        return u

    held = moved(first.held, True)
    run = first if sharp else maximize(objective, first.u, held)
    t = origin = run.u[j]
    slope = objective(moved(run.u, t - _BESIDE)).gradient[j]
    if every((slope > tolerance) & (objective(moved(run.u, t + _BESIDE)).gradient[j] < -tolerance)):
        return run

    here = _End(t, run.value, slope)
    low, high = (_End(full(side * np.inf, t), run.value, slope) for side in (-1, 1))
    for probes in range(_PROBES):
        low, high = choose(here.slope > 0, here, low), choose(here.slope > 0, high, here)
        width = high.t - low.t
        going = (abs(here.slope) > tolerance) & (width > 1e-11) & (abs(t - origin) < _FAR)
        if not some(going):
            break
        # The tangents at the two ends cross within about width^2 of the corner, if there is only one between them.
        share = np.divide(high.value - low.value - high.slope * width, (low.slope - high.slope) * width)
        share = where(abs(share - 0.5) < 0.01, np.divide(low.slope, low.slope - high.slope), share)  # a parabola
        margin = np.clip(width, 1e-4, 0.2)
        share = where((share == share) & (probes % 5 < 4), np.clip(share, margin, 1 - margin), 0.5)
        t = where(
            going, where(width < np.inf, low.t + share * width, t + np.copysign(4e-3 * 4.0**probes, here.slope)), t
        )
        trial = maximize(objective, moved(run.u, t), held, _INNER_ITERATIONS)
        possible = trial.value > -np.inf
        run = choose(going & possible, trial, run)
        slope = where(possible, objective(trial.u).gradient[j], np.copysign(1.0, origin - t))
        here = choose(going, _End(t, trial.value, slope), here)

    smooth = maximize(objective, run.u, moved(held, False), iterations=3)
    on_corner = (abs(t - origin) < _FAR) & (sharp or abs(here.slope) > tolerance) & negate(smooth.regular)
    return choose(on_corner, run, smooth)
