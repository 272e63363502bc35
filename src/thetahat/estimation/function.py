"""The search and the verdict for a log-likelihood that is known only by its values."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from thetahat.estimation.climb import tolerance
from thetahat.estimation.outcome import Outcome
from thetahat.estimation.verdict import Finding, examine
from thetahat.likelihood.chart import Chart
from thetahat.likelihood.function import Differenced
from thetahat.likelihood.links import EDGE, Link
from thetahat.numerics.kinks import maximize_kinked
from thetahat.numerics.lanes import Lanes
from thetahat.numerics.newton import Run, maximize

Loglik = Callable[[Sequence[float]], float]

_ITERATIONS = 150
_FAR = 12.0
_RESTARTS = 4
_STEPS = [sign * size for size in (1e-6, 1e-3, 0.03, 0.3, 0.7, 1.2, 2.0, 3.0, 5.0) for sign in (-1, 1)]


@dataclass
class FunctionOutcome(Outcome):
    objective: Differenced

    @property
    def corners(self) -> tuple[Sequence[int], Sequence[int]]:
        return np.flatnonzero(self.solution.held & (abs(self.solution.u) != EDGE)).tolist(), ()

    def _corner(self, j: int) -> Lanes:
        """Beside a wall, the last number that is possible."""
        values, slope = self.objective.params(self.solution.u), self._natural[1][j]

        def possible(value: float) -> bool:
            return self.objective.function([*values[:j], value, *values[j + 1 :]]) > -math.inf

        inside = values[j]
        for outside in (float(inside + step * slope) for step in (-1e-9, 1e-9) if abs(self.solution.u[j]) != EDGE):
            if not possible(outside):
                while (middle := inside / 2 + outside / 2) not in (inside, outside):
                    inside, outside = (middle, outside) if possible(middle) else (inside, middle)
                return inside if abs(inside) > 1e-300 else 0.0
        return inside

    def loglik_at(self, values: Sequence[Lanes]) -> Lanes:
        found = [self.objective.function(point.tolist()) for point in np.atleast_2d(np.array(values).T)]
        return np.reshape(found, np.shape(values[0]))[()]


def estimate_function(loglik: Loglik, links: Sequence[Link], start: Sequence[float]) -> FunctionOutcome:
    """The caller silences NumPy's warnings, and has seen that the start is possible."""
    objective = _charted(loglik, links, start)
    run = _climb(objective, np.zeros(len(links)))
    for _ in range(_RESTARTS):
        if run.settled and _lost(objective, run):
            objective = _charted(loglik, links, objective.params(run.u))
            run = _climb(objective, np.zeros(len(links)))
        for j, side in [(j, link.side(edge)) for j, link in enumerate(links) for edge in link.edges]:
            run = _try_edge(objective, run, j, side)
        higher = _higher(objective, run) if run.settled else None
        if higher is None:
            break
        run = _climb(objective, higher)

    # Differences see no slope once a parameter is within rounding of an end, or where the function has a pole.
    pole = any(_at_pole(objective, run, j) for j in range(len(links)))
    free = run.u * ~run.held
    gone = pole or (free @ free > _FAR**2 and not run.settled)
    run = run._replace(regular=run.regular and not pole and higher is None, held=run.held & (not pole))
    solution = examine(objective, run, gone)
    if solution.finding == Finding.RUNS and (pole or (free @ free > 4 * _FAR**2 and run.gradient @ free > 5)):
        solution = solution._replace(value=math.inf)
    if solution.finding == Finding.EDGE and not any(
        _walled(objective, run, j) for j in np.flatnonzero(run.held).tolist()
    ):
        solution = solution._replace(finding=Finding.PEAK)  # a corner is inside the space
    if higher is not None and solution.finding <= Finding.EDGE:
        solution = solution._replace(finding=Finding.FAILED)
    return FunctionOutcome(objective, objective.chart, solution)


def _charted(loglik: Loglik, links: Sequence[Link], origin: Sequence[float]) -> Differenced:
    constants: list[Lanes] = []
    for j, link in enumerate(links):
        width = 1.0 if any(link.finite) else _width(loglik, origin, j)
        constants += link.anchored(*np.array([origin[j], width, link.domain.low, link.domain.high]))
    return Differenced(loglik, Chart(links, constants))


def _width(loglik: Loglik, origin: Sequence[float], j: int) -> float:
    """A step in a parameter on the whole line that changes the function by a fair amount."""
    here, usual = loglik(origin), abs(origin[j]) or 1.0

    def change(step: float) -> float:
        return max(abs(loglik([*origin[:j], origin[j] + way * step, *origin[j + 1 :]]) - here) for way in (-1, 1))

    shrink = change(usual) > 1e3 + 10 * abs(here)
    for width in usual * (0.1 if shrink else 10.0) ** np.arange(30):
        found = change(float(width))
        if found <= 1e3 + 10 * abs(here) if shrink else found > 0.1:
            return float(width)
    return usual


def _lost(objective: Differenced, run: Run) -> bool:
    """A maximum so far from the start that a coordinate on the whole line no longer resolves it."""
    lines = [j for j, link in enumerate(objective.chart.links) if not any(link.finite)]
    return bool(run.regular and not run.held.any() and (np.diagonal(run.hessian)[lines] < -1e8).any())


def _climb(objective: Differenced, u: np.ndarray, held: np.ndarray | None = None) -> Run:
    run = maximize(objective, u, held, _ITERATIONS)
    if abs(run.u * ~run.held).max() > 3 * _FAR:
        return run
    # Any coordinate may have a corner, as at a median, or a wall past which the data are impossible.
    for j in np.flatnonzero(~run.held).tolist():
        if _cornered(objective, run, j):
            found = maximize_kinked(objective, run.u, run.held, [j], [j], _ITERATIONS)
            if not found.held[j] and _cornered(objective, found, j):  # differences across it can pass for a peak
                found = maximize(objective, found.u, found.held | (np.arange(len(u)) == j), _ITERATIONS)
            run = found if found.value >= run.value - tolerance(run) else run
    return run


def _moved(objective: Differenced, run: Run, j: int, step: float) -> float:
    return objective.value(run.u + step * (np.arange(len(run.u)) == j))


def _cornered(objective: Differenced, run: Run, j: int) -> bool:
    """Beside a smooth peak the fall goes as the square of the step; beside a corner, as the step."""
    here = objective.value(run.u)
    near, far = (2 * here - _moved(objective, run, j, -h) - _moved(objective, run, j, h) for h in (1e-5, 1e-4))
    return near == math.inf or near > max(0.03 * far, 100 * run.noise)


def _walled(objective: Differenced, run: Run, j: int) -> bool:
    return abs(run.u[j]) == EDGE or min(_moved(objective, run, j, step) for step in (-1e-9, 1e-9)) == -math.inf


def _at_pole(objective: Differenced, run: Run, j: int) -> bool:
    """Whether the function is still rising, by equal amounts for each digit, as the last digits run out."""
    u, link = run.u[j], objective.chart.links[j]
    if run.held[j] and abs(u) != EDGE:
        falls = [run.value - max(_moved(objective, run, j, way * h) for way in (-1, 1)) for h in (1e-10, 1e-8)]
        return falls[0] > 1e-3 and not falls[1] > 10 * falls[0]
    if abs(u) < 25 or not link.finite[int(link.side(u) > 0)]:
        return False
    near, far = (_moved(objective, run, j, math.copysign(place, u) - u) for place in (25, 20))
    return near - far > 0.01 and run.value - near > 0.1 * (near - far)


def _try_edge(objective: Differenced, best: Run, j: int, side: int) -> Run:
    """The better of the best so far and the maximum with one more parameter on its edge."""
    if best.held[j] and best.u[j] == side * EDGE:
        return best
    u, held = np.where(best.held | (abs(best.u) < 4), best.u, 0.0), best.held.copy()
    u[j], held[j] = side * EDGE, True
    inside = np.where(np.arange(len(u)) == j, side * 25.0, u)
    if not abs(objective.value(u) - objective.value(inside)) < 0.01:  # some row is impossible there
        return best
    run = _climb(objective, u, held)
    arrived = not best.regular and side * best.u[j] > 4 and run.value >= best.value - 100 * tolerance(best)
    return run if arrived or run.value > best.value + tolerance(run) else best


def _higher(objective: Differenced, run: Run) -> np.ndarray | None:
    """A higher point nearby: along a coordinate, back from an edge, or aslant where corners could hold the search."""
    axes, on_edge = np.eye(len(run.u)), abs(run.u) == EDGE
    ways = list(axes[~on_edge])
    if (run.held & ~on_edge).any():
        pairs = itertools.permutations(axes[~on_edge], 2)
        ways += [a + share * b for a, b in pairs for share in (-1, -0.3, -0.03, 0.03, 0.3, 1)]
    points = [run.u + step * way for way in ways for step in _STEPS]
    for j in np.flatnonzero(on_edge):
        points += [np.where(axes[j], math.copysign(1, run.u[j]) * place, run.u) for place in (14, 9, 5, 2, 0)]
    values = np.array([objective.value(point) for point in points])
    return points[values.argmax()] if values.max() > run.value + 1e-7 + 10 * tolerance(run) and run.regular else None
