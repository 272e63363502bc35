"""The extended estimate of a regression in which only some coefficients run off (Clarkson and Jennrich 1991,
"Computing extended maximum likelihood estimates for linear parameter models").

Far along the run, the likelihood is level in some directions of the coefficients and has a regular maximum across them.
Whatever does not change in those directions has an estimate and an error as usual.
"""

from dataclasses import replace

import numpy as np

from thetahat.estimation.result import Estimation
from thetahat.estimation.solution import Termination
from thetahat.numerics.batch import YES, Numbers, full
from thetahat.numerics.linear import solve
from thetahat.numerics.objective import Restricted
from thetahat.numerics.tolerances import NEGLIGIBLE, curvature_tolerance, limit_tolerance

_LEVEL = 10 * NEGLIGIBLE  # on an exponential tail the curvature is about what is left to gain


def with_extended_limit(estimation: Estimation) -> Estimation:
    """It comes after the family's own limits."""
    if (
        not (estimation.parameters.has_covariates and estimation.parameters.predictors)
        or (extended := _extended(estimation)) is None
    ):
        return estimation
    solution = estimation.solution._replace(limit=full(len(estimation.limits), estimation.solution.value))
    return replace(estimation, solution=solution, limits=[*estimation.limits, extended])


def level_directions(hessian: np.ndarray, noise: Numbers) -> np.ndarray:
    """As orthonormal columns."""
    curvatures, axes = np.linalg.eigh(-hessian)
    return axes[:, abs(curvatures) < _LEVEL + curvature_tolerance(noise)]


def _extended(estimation: Estimation) -> Estimation | None:
    solution = estimation.solution
    if not solution.ended(Termination.DIVERGES) or solution.value == np.inf or estimation.penalized:
        return None
    value, gradient, hessian, noise = Restricted(estimation.likelihood, solution.active)(solution.u)
    if not (np.isfinite(hessian).all() and value > solution.value - limit_tolerance(noise)):
        return None
    level = level_directions(hessian, noise)
    hessian = hessian - level @ level.T  # any curvature will do there, since nothing that is estimated depends on it
    across = solve(hessian, gradient)
    if not (level.size and across.definite and across.increase < NEGLIGIBLE):
        return None
    at_top = solution._replace(u=solution.u + across.step, hessian=hessian)
    extended = replace(estimation, solution=at_top.changed(YES, Termination.EXTENDED), level_directions=level)
    only_coefficients = not extended.undetermined[list(estimation.parameters.undriven.values())].any()
    return extended if only_coefficients and not (extended.undetermined | solution.active).all() else None
