"""A maximum on the constraints that a formula puts on its coefficients."""

from dataclasses import replace

import numpy as np

from thetahat.estimation.result import Estimation
from thetahat.estimation.solution import Termination
from thetahat.numerics.batch import YES
from thetahat.numerics.interior_point import is_touching
from thetahat.numerics.objective import Restricted
from thetahat.numerics.tolerances import NEGLIGIBLE, curvature_tolerance


def with_constraints(estimation: Estimation) -> Estimation:
    """Its errors are those of the likelihood alone. With the rows held on the edge they would be far too small, since
    the truth need not be there. What changes in a direction that has no curvature gets none."""
    solution, barrier = estimation.solution, estimation.barrier
    if barrier is None or not (solution.has_estimate and is_touching(barrier, solution.u)):
        return estimation
    _, _, hessian, noise = Restricted(estimation.likelihood, solution.active)(solution.u)
    curvatures, axes = np.linalg.eigh(-hessian)
    is_level = curvatures < NEGLIGIBLE * estimation.observations.nobs + curvature_tolerance(noise)
    hessian = -(axes * np.where(is_level, 1.0, curvatures)) @ axes.T
    solution = solution._replace(hessian=hessian).changed(YES, Termination.ON_CONSTRAINT)
    return replace(estimation, solution=solution, level_directions=axes[:, is_level] if is_level.any() else None)
