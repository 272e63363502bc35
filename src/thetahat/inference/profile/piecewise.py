"""The ends of a quantity that is made of pieces, as by min, max, abs or where.

A profile interval is the range of the quantity over the *region* where the likelihood is above the cut-off. Following
the profile outward would stop at a flat stretch or a corner. So the region is cut into *cells*, in each of which every
switch between pieces keeps its sign and the quantity is smooth, and the quantity is maximized over each cell by the
barrier method (Boyd and Vandenberghe 2004, "Convex Optimization", section 11.3).
"""

from dataclasses import dataclass, replace

import numpy as np

from thetahat.inference.profile.path import ProfilePath
from thetahat.inference.quantity import Quantity
from thetahat.numerics.batch import Index, diagonal, norm, pick
from thetahat.numerics.linear import solve
from thetahat.numerics.nondifferentiable import maximize_nondifferentiable
from thetahat.numerics.objective import Evaluation, Penalized
from thetahat.numerics.tolerances import ROUNDING, SMALL_STEP

_WEIGHTS = 10.0 ** np.arange(10)  # of the quantity against the barrier; the end is out by about the inverse of the last
_TOUCHING = 1e-12  # a distance from a switch, in the coordinates
_ITERATIONS = 60  # for each weight


@dataclass(slots=True)
class _Cells:
    """A batch of cells, as an objective: the barrier, which is -inf outside the cell, plus a multiple of a `goal`."""

    path: ProfilePath
    end: np.ndarray  # which of the ends each belongs to
    signs: np.ndarray  # (switches, cells); 0 where a switch does not bound the cell
    goal: Quantity
    weight: np.ndarray

    def __call__(self, u: np.ndarray) -> Evaluation:
        value, gradient, hessian, noise = self.path.likelihood(u)
        excess = value - self.path.cutoff
        terms = [_logarithm(excess, gradient, hessian)]
        for switch, sign in zip(self.path.quantity.switches, self.signs):
            bound = _logarithm(*(sign * part for part in switch(u)))
            terms.append(tuple(np.where(sign == 0, 0.0, part) for part in bound))
        if barrier := self.path.estimation.barrier:  # its rows together count as one switch
            terms.append(tuple(part / barrier.rows for part in barrier(u)[:3]))
        terms.append(tuple(np.where(self.weight == 0, 0.0, self.weight * part) for part in self.goal(u)))
        value, gradient, hessian = (sum(parts[1:], parts[0]) for parts in zip(*terms))
        return Evaluation(value, gradient, hessian, noise / abs(excess) + ROUNDING * abs(value))

    def select(self, index: Index) -> "_Cells":
        end, signs, weight = (pick(each, index) for each in (self.end, self.signs, self.weight))
        return _Cells(self.path.select(index), end, signs, self.goal.select(index), weight)


def _logarithm(value: np.ndarray, gradient: np.ndarray, hessian: np.ndarray | float) -> tuple[np.ndarray, ...]:
    slopes = gradient / value
    return np.log(value), slopes, hessian / value - slopes * slopes[:, None]


def piecewise_ends(path: ProfilePath) -> tuple[np.ndarray, np.ndarray]:
    """Each end on the quantity's scale, and the coordinates at which it is reached."""
    count, switches = len(path.side), len(path.quantity.switches)
    cells, u = _Cells(path, np.arange(count), np.zeros((switches, count)), path.quantity, np.zeros(count)), path.start
    for j in range(switches):
        cells, u = _split(cells, u, j)
    side = cells.path.side
    points = _central_path(replace(cells, goal=cells.path.quantity), u, side)
    first, before, last = (side * cells.path.quantity.linearized(points[i])[0] for i in (0, -2, -1))
    settled = last - before <= SMALL_STEP * abs(last - first) + ROUNDING * abs(last)
    for switch, sign in zip(cells.path.quantity.switches, cells.signs):
        # Only a pole can overcome the barrier while it is still strong, and then rounding is all that stops it.
        gap, slopes = switch.linearized(points[2])
        settled &= (sign == 0) | (abs(gap) > _TOUCHING * norm(slopes))
    outward = np.where(settled & (last - first < path.quantity.reach[cells.end] / 2), last, np.inf)
    outward[last == -np.inf] = -np.inf
    best = np.lexsort((outward, cells.end))[np.bincount(cells.end).cumsum() - 1]
    return path.side * outward[best], points[-1][:, best]


def _split(cells: _Cells, u: np.ndarray, j: int) -> tuple[_Cells, np.ndarray]:
    """The parts of each cell on either side of switch j, with a point inside each; or the cell, if the switch is 0."""
    count = len(cells.end)
    twice, sign = np.tile(np.arange(count), 2), np.repeat([-1.0, 1.0], count)
    parts = cells.select(twice)
    switch, u = parts.path.quantity.switches[j], u[:, twice]
    points = np.array(_central_path(replace(parts, goal=switch), u, sign))
    inside = np.array([sign * switch.linearized(point)[0] > 0 for point in points])
    found = inside.any(0)
    parts.signs[j] = sign * found
    kept = np.flatnonzero(found | np.append(~found.reshape(2, count).any(0), np.zeros(count, bool)))
    return parts.select(kept), points[inside.argmax(0)[kept], :, kept].T


def _central_path(cells: _Cells, u: np.ndarray, side: np.ndarray) -> list[np.ndarray]:
    """The maximum for each weight in turn. The goal is measured by how far it varies about the middle of the cell."""

    def maximum(weight: np.ndarray, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # The penalty gives a middle to a cell that is unbounded.
        objective = Penalized(replace(cells, weight=weight), cells.path.start, 1.0)
        result = maximize_nondifferentiable(objective, u, None, cells.path.estimation.nondifferentiable, _ITERATIONS)
        return result.u, result.hessian

    u, hessian = maximum(0 * side, u)
    _, slopes, curvature = cells.goal(u)
    widths = abs(diagonal(hessian)) ** -0.5
    spread = np.fmax(
        np.sqrt(2 * solve(hessian, slopes).increase), abs(curvature * widths * widths[:, None]).max((0, 1))
    )
    points = []
    for weight in _WEIGHTS:
        u, _ = maximum(np.where(spread > 0, side * weight / spread, 0.0), u)
        points.append(u)
    return points
