"""Further starts for a model with covariates."""

import numpy as np

from thetahat.estimation.limits import designs_in_limit
from thetahat.estimation.problem import Problem
from thetahat.estimation.search import Search, Strategy
from thetahat.estimation.strategies.multistart import FEW_ROWS
from thetahat.numerics.newton import maximize
from thetahat.numerics.objective import Penalized
from thetahat.numerics.tolerances import NEAR

_SUBSETS, _KEPT = 300, 5
_MAX_COEFFICIENTS = 20


def _location_is_driven(problem: Problem) -> bool:
    small = problem.has_covariates and problem.observations.rows <= FEW_ROWS
    return small and bool(problem.hints and problem.hints.location in problem.model.driven)


def _try_elemental_subsets(search: Search) -> None:
    """A heavy-tailed likelihood may peak on any plane that many rows lie near. Try those through a few rows each, and
    keep the ones with the least median residual (Rousseeuw 1984, "Least median of squares regression")."""
    problem, sample, hints = search.problem, search.problem.sample, search.problem.hints
    assert hints is not None
    predictor = next(each for each in problem.parameters.predictors if each.name == hints.location)
    if predictor.link.name != "identity" or not 0 < len(predictor.names) <= min(_MAX_COEFFICIENTS, sample.rows // 2):
        return
    slopes, at_origin = predictor.affine(sample.covariates, sample.rows)
    z, target = slopes.T / predictor.width, (sample.typical(whole=False) - at_origin) / predictor.width
    subsets = np.random.default_rng(0).integers(len(z), size=(_SUBSETS, z.shape[1]))  # fixed, so that a fit repeats
    planes = (np.linalg.pinv(z[subsets]) @ target[subsets, None])[..., 0]
    middle = sum(z.shape) // 2
    spreads = np.partition(abs(planes @ z.T - target), middle)[:, middle]
    is_scale = np.array(problem.model.free) == hints.widths.get(predictor.name)
    for i in np.unique(spreads.round(12), return_index=True)[1][:_KEPT]:
        u = problem.parameters.spread(is_scale * (np.log(spreads[i]) if spreads[i] > 0 else 0.0))
        u[predictor.span] = planes[i]
        search.try_start(u)


def _approach_limits(search: Search) -> None:
    """A limit that is no regression of its own cannot be fitted, so start from part of the way toward it."""
    problem, parameters = search.problem, search.problem.parameters
    if search.best.value == -np.inf or (search.best.regular and problem.observations.rows > FEW_ROWS):
        return
    for limit in problem.family.relations.limits:
        sides = parameters.origin()
        for i, j in parameters.undriven.items():
            sides[j] = parameters.links[j].side(limit.runs.get(problem.model.free[i], 0))
        applies = problem.sample.below is not None or not limit.truncated
        if applies and sides.any() and designs_in_limit(problem, limit) is None:
            drawn = Penalized(problem.likelihood, 2 * NEAR * sides, abs(sides))
            search.try_start(maximize(drawn, search.best.u, iterations=60).u)


def _polish(search: Search) -> None:
    """The optimizer takes its last step on trust, but a remote row can make the curvature change even over that."""
    best = search.best
    if best.regular and (again := maximize(search.problem.likelihood, best.u, best.active)).regular:
        search.best = again


ELEMENTAL_SUBSETS = Strategy(_location_is_driven, _try_elemental_subsets)
TOWARD_LIMITS = Strategy(lambda problem: problem.has_covariates, _approach_limits)
POLISH = Strategy(lambda problem: problem.has_covariates and problem.observations.rows <= FEW_ROWS, _polish)
