"""Whether a regression's remote rows should count in full when its coordinates are chosen.

A remote row that the model can make certain, as a logistic one can, says nothing at the maximum, and must not set the
scale. But where a column is all but constant in most rows, as a decay or a spline's last piece is, the remote rows hold
all that is known of its coefficient. Only the likelihood can tell which it is. So they are first weighted down, and if
that leaves a doubt the search is made again without it.
"""

from dataclasses import replace

import numpy as np

from thetahat.data.design.recipes import linear_among
from thetahat.estimation.problem import Request
from thetahat.estimation.result import Estimation
from thetahat.estimation.solution import HAS_LOGLIK
from thetahat.numerics.tolerances import NOTICEABLE

_ILL_CONDITIONED = 1e8  # a Hessian whose inverse has lost half its digits


def counted_in_full(request: Request, first: Estimation) -> Request | None:
    """The request for a second search, if one is called for."""
    if not request.designs or first.solution.u.ndim > 1:
        return None
    slighted = any(each.preconditioner.slights_rows for each in first.parameters.predictors)
    if not slighted or _condition(first) < _ILL_CONDITIONED:
        return None
    linear = linear_among(request.designs)
    in_full = {name: replace(design, discounts_remote_rows=False) for name, design in linear.items()}
    return request._replace(designs={**request.designs, **in_full})


def sounder(first: Estimation, second: Estimation) -> Estimation:
    old, new = first.solution, second.solution
    is_sound = _condition(second) < _ILL_CONDITIONED
    if not HAS_LOGLIK[new.termination] or (new.value == np.inf and old.has_estimate):
        return first
    if old.value == np.inf:  # which rounding can imitate
        return second if is_sound else first
    if abs(new.value - old.value) > NOTICEABLE:
        return second if new.value > old.value else first
    if old.has_estimate:
        return second if _condition(second) < _condition(first) else first
    return second if is_sound or not HAS_LOGLIK[old.termination] else first


def _condition(estimation: Estimation) -> float:
    """Of the Hessian in the coordinates that are free; infinite where there is no estimate."""
    solution = estimation.solution
    hessian = solution.hessian[np.ix_(~solution.active, ~solution.active)]
    if not (solution.has_estimate and np.isfinite(hessian).all()):
        return np.inf
    return float(np.linalg.cond(hessian)) if hessian.size else 1.0
