"""The search for the highest point: from the start, from rival starts, along the edges and among the corners."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from thetahat.estimation import unaided
from thetahat.estimation.climb import climb, discount_spike, values_at
from thetahat.estimation.corners import try_corners
from thetahat.estimation.edges import against_bounds, try_face
from thetahat.estimation.problem import Problem
from thetahat.estimation.rivals import try_rivals
from thetahat.numerics.lanes import Index, Lanes, choose, full, inner, negate, pick, revise, some, take
from thetahat.numerics.newton import Run


def search(problem: Problem, start: Mapping[str, Any] | None) -> tuple[Run, Lanes]:
    """The highest point found, and whether a distinct maximum is just as high."""
    if problem.model.bounds and not problem.unaided and (best := against_bounds(problem)):
        return best, full(False, best.value)
    best = climb(problem, problem.origin())
    tied = full(False, best.value)
    if some(lost := (best.value == -np.inf) | (negate(best.regular) & (inner(best.u, best.u) < 1))):
        best = revise(lost, best, partial(_from_anywhere, problem, best))
    if problem.starts.rivals or problem.family.scan or start or problem.unaided or problem.sample.truncated:
        best, tied = try_rivals(problem, discount_spike(problem, best), start)
    for face in problem.model.faces:
        found = try_face(problem, best, face)
        if problem.unaided and found is not best:
            found = choose(unaided.in_spike(problem, found) | unaided.swamped(problem, found), best, found)
        best = found
    if problem.model.kinked and (problem.sample.truncated or (problem.unaided and unaided.jagged(problem.model))):
        best = try_corners(problem, best)
    return best, tied


def _from_anywhere(problem: Problem, best: Run, index: Index) -> Run:
    """The start is impossible for some row, or lies on a plateau, so look around for a better point."""
    best, origin, k = take(best, index), pick(problem.origin(), index), len(problem.model.links)
    if not k:
        return best
    steps = np.array([2.0**size * way for size in range(-2, 6) for way in (*np.eye(k), *-np.eye(k), np.ones(k))])
    values = values_at(problem.likelihood.lanes(index), np.array([(origin.T + step).T for step in steps]))
    remote = abs(steps).max(1) > 8  # where rounding error could pass for a gain, so only for a start that is impossible
    values[remote] = np.where(best.value > -np.inf, -np.inf, values[remote])
    higher = values.max(0) > best.value + 1e-6
    return choose(higher, climb(problem, steps[values.argmax(0)].T, index=index), best) if some(higher) else best
