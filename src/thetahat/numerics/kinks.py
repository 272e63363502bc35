"""Maximizing a function that has corners in some coordinates, where Newton's method has nothing to go by."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from thetahat.numerics.lanes import Index, Lanes, choose, every, full, negate, pick, revise, some, take, where
from thetahat.numerics.newton import MAX_ITERATIONS, Run, maximize
from thetahat.numerics.objective import Objective

_BESIDE = 1e-10
_FAR = 50.0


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

    low, high, reach = full(-np.inf, t), full(np.inf, t), 1e-3
    while True:
        low, high = where(slope > 0, t, low), where(slope > 0, high, t)
        going = (abs(slope) > tolerance) & (high - low > 1e-13 * (1 + abs(t))) & (abs(t - origin) < _FAR)
        if not some(going):
            break
        t = where(going, where(high - low < np.inf, (low + high) / 2, t + np.copysign(reach, slope)), t)
        reach *= 4
        trial = maximize(objective, moved(run.u, t), held)
        possible = trial.value > -np.inf
        run = choose(possible, trial, run)
        slope = where(going, where(possible, objective(run.u).gradient[j], np.copysign(1.0, origin - t)), slope)

    smooth = maximize(objective, run.u, moved(held, False), iterations=3)
    on_corner = (abs(t - origin) < _FAR) & (sharp or abs(slope) > tolerance) & negate(smooth.regular)
    return choose(on_corner, run, smooth)
