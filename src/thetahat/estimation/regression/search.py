"""The search for a regression's highest point."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from thetahat.data.sample import EXACT
from thetahat.estimation.climb import climb, collapsed, tolerance
from thetahat.estimation.edges import try_face
from thetahat.estimation.estimate import estimate
from thetahat.estimation.regression.problem import RegressionProblem, carried_over
from thetahat.estimation.verdict import Finding
from thetahat.likelihood import terms
from thetahat.likelihood.links import EDGE
from thetahat.likelihood.regression.frame import exceeds
from thetahat.numerics.lanes import Index
from thetahat.numerics.newton import Run, maximize
from thetahat.numerics.objective import Objective, Point, Tethered
from thetahat.numerics.surrogate import maximize_guided
from thetahat.symbolic.codegen import elementwise

_FEW_ROWS = 2000  # with more, only a first climb that fails is reason to try other starts
_LONG_WAY = 50.0
_WIDE, _MANY_CHUNKS = 10, 50  # from which a first pass saves time by estimating its Hessian
_FAR_OUT, _BROAD = 8.0, 1e-3  # a distance from the start, and a curvature
_TOWARD_LIMIT = 8.0  # a limit that is no regression of its own is approached from this far along the way to it
_SUBSETS, _PEAKS = 300, 5


def search(problem: RegressionProblem, start: Mapping[str, Any] | None) -> Run:
    best = _candidate(problem, _first_start(problem))
    for u in _other_starts(problem, best, start):
        best = higher(_candidate(problem, u), best)
    return _probed(problem, _polished(problem, along_faces(problem, best)))


def _polished(problem: RegressionProblem, run: Run) -> Run:
    """The last step is taken on trust, but a remote row can make the curvature change even over that."""
    if not run.regular or problem.likelihood.rows > _FEW_ROWS:
        return run
    again = maximize(problem.likelihood, run.u, run.held)
    return again if again.regular else run


def _probed(problem: RegressionProblem, run: Run) -> Run:
    """Far out, rounding can make a level ridge look like a broad peak. A real one falls away further on."""
    if (
        not run.regular
        or np.linalg.norm(run.u * ~run.held) < _FAR_OUT
        or exceeds(-run.hessian, _BROAD * np.eye(len(run.u)))
    ):
        return run
    axis = np.linalg.eigh(-run.hessian)[1][:, 0]
    home = run.u + 4 * np.copysign(1.0, axis @ run.u) * axis
    u = maximize(Tethered(problem.likelihood, home, _BROAD), run.u, run.held).u
    if np.linalg.norm(u - run.u) < 1 or problem.likelihood.value(u) < run.value - 10 * tolerance(run):
        return run
    return run._replace(u=u, regular=False, settled=False)


def higher(run: Run, best: Run) -> Run:
    level = run.regular and not best.regular and abs(run.value - best.value) <= tolerance(best)
    return run if level or run.value > best.value + tolerance(best) or best.value == -np.inf < run.value else best


def along_faces(problem: Any, best: Run) -> Run:
    for face in problem.model.faces:
        best = try_face(problem, best, face)
    return best


def ascend(problem: Any, u: np.ndarray, held: np.ndarray | None = None) -> Run:
    """Climb. Coefficients can have a very long way to go, so if they are still gaining they get longer steps."""
    run = _climb(problem, u, held)
    coefficients = np.array([link.linear for link in problem.model.links])
    for _ in range(4):
        length = np.linalg.norm(run.u[coefficients])
        if run.settled or not _LONG_WAY < length < 1e15:
            break
        stretch = np.where(coefficients, length / 4, 1.0)
        u = stretch * maximize(_Stretched(problem.likelihood, stretch), run.u / stretch, run.held, 100).u
        run = maximize(problem.likelihood, u, run.held)
    return run


def _climb(problem: Any, u: np.ndarray, held: np.ndarray | None) -> Run:
    likelihood, pilot = problem.likelihood, problem.pilot
    if pilot and likelihood.chunks and not problem.model.kinked:
        if any(len(each.frame.scales) for each in problem.model.predictors):
            # With many levels a step costs about as much on the pilot as on all the rows, so it only gives the start.
            start = maximize(pilot.likelihood, u, held, iterations=3).u
            run = maximize(likelihood, start, held)
            return run if run.value > -np.inf else maximize(likelihood, u, held)
        if len(u) >= _WIDE and len(likelihood.chunks) >= _MANY_CHUNKS:
            return maximize_guided(likelihood, pilot.likelihood, u, held, likelihood.rough)
    return climb(problem, u, held)


@dataclass(slots=True)
class _Stretched:
    objective: Objective
    stretch: np.ndarray

    def __call__(self, u: np.ndarray) -> Point:
        value, gradient, hessian, noise = self.objective(u * self.stretch)
        return Point(value, gradient * self.stretch, hessian * self.stretch * self.stretch[:, None], noise)

    def lanes(self, index: Index) -> "_Stretched":
        return self


@dataclass(slots=True)
class _Drawn:
    """The objective with springs that draw some coordinates to their aims; an aim of 0 is no spring."""

    objective: Objective
    aims: np.ndarray

    def __call__(self, u: np.ndarray) -> Point:
        (value, gradient, hessian, noise), away = self.objective(u), (u - self.aims) * (self.aims != 0)
        return Point(value - away @ away / 2, gradient - away, hessian - np.diag(1.0 * (self.aims != 0)), noise)

    def lanes(self, index: Index) -> "_Drawn":
        return self


def _candidate(problem: Any, u: np.ndarray) -> Run:
    """A run into a spike that every sample has is no candidate, however high it got."""
    run, family, model = ascend(problem, u), problem.family, problem.model
    if not family.spike or (run.regular and not collapsed(problem, run)) or not problem.sample.count_of(EXACT):
        return run
    names = family.express(family.spike, terms.plain_symbols(family)).symbols
    if not names <= {model.row.free[i] for i in model.scalars}:
        return run
    test = elementwise([family.express(family.spike, model.row.params)], [*model.row.variables, *model.row.constants])
    (inside,) = test(*(run.u[span.start] for span in model.spans), *model.row_constants)
    return run._replace(value=-np.inf, regular=False) if inside else run


def _first_start(problem: RegressionProblem) -> np.ndarray:
    """The fit with no covariates, where a family has several places to start from and that fit chose among them."""
    if problem.starts.rivals:
        plain = estimate(problem.family, (problem.pilot or problem).sample)
        if plain.solution.finding == Finding.PEAK and abs(plain.solution.u).max() < 3:
            u = problem.model.level(plain.estimates)
            if np.isfinite(u).all() and (problem.pilot or problem).likelihood.value(u) > -np.inf:
                return u
    return problem.origin()


def _other_starts(problem: RegressionProblem, best: Run, start: Mapping[str, Any] | None) -> Iterator[np.ndarray]:
    model, chart = problem.model, problem.model.chart
    if start:
        values = chart.natural(problem.origin())[0]
        u = chart.coordinates([start.get(link.name, value) for link, value in zip(model.links, values)])
        yield np.nan_to_num(u, posinf=EDGE / 2, neginf=-EDGE / 2)
    if best.regular and problem.sample.rows > _FEW_ROWS:
        return
    if problem.starts.rivals:
        yield problem.origin()
    for values in problem.starts.rivals:
        yield np.nan_to_num(model.level(values), posinf=0.0, neginf=0.0)
    if problem.family.scan in problem.designs and problem.sample.rows <= _FEW_ROWS:
        yield from _through_few_rows(problem)
    for limit in problem.family.limits if best.value > -np.inf else ():
        sides = model.spread(np.array([link.side(limit.runs.get(link.name, 0)) for link in model.row.links]))
        sides *= [not link.linear for link in model.links]
        applies = problem.sample.below is not None or not limit.truncated
        if applies and sides.any() and carried_over(problem, limit) is None:
            yield maximize(_Drawn(problem.likelihood, _TOWARD_LIMIT * sides), best.u, iterations=60).u


def _through_few_rows(problem: RegressionProblem) -> Iterator[np.ndarray]:
    """A heavy-tailed likelihood may peak on any plane that many rows lie near. Try those through a few rows each,
    and keep the ones with the least median residual (Rousseeuw 1984)."""
    model, likelihood = problem.model, problem.likelihood
    predictor = next(each for each in model.predictors if each.name == problem.family.scan)
    frame, x = predictor.frame, problem.sample.typical(whole=False)
    if not 1 < len(frame.gram) <= min(20, len(x) // 2):
        return
    z = frame.pull(frame.matrix(likelihood.data.covariates, slice(0, len(x))).written_out()).T
    target = (x - predictor.anchor * (z @ frame.constant)) / predictor.width
    subsets = np.random.default_rng(0).integers(len(x), size=(_SUBSETS, z.shape[1]))  # fixed, so a fit repeats
    planes = (np.linalg.pinv(z[subsets]) @ target[subsets, None])[..., 0]
    spreads = np.partition(abs(planes @ z.T - target), (len(x) + z.shape[1]) // 2)[:, (len(x) + z.shape[1]) // 2]
    distinct = np.unique(spreads.round(12), return_index=True)[1]
    unit = problem.family.widths.get(predictor.name)  # the parameter that the width is
    for i in distinct[:_PEAKS]:
        u = problem.origin()
        if unit in model.row.free and spreads[i] > 0:
            u = model.spread(np.log(spreads[i]) * (np.array(model.row.free) == unit))
        u[predictor.span] = planes[i]
        yield u
