"""The point of the profile at a given value of the quantity, by the method of multipliers (Nocedal and Wright 2006,
section 17.3)."""

from typing import NamedTuple

import numpy as np

from thetahat.estimation.result import Estimation
from thetahat.inference.profile.newton import Correct
from thetahat.inference.quantity import Quantity, delta_variance
from thetahat.numerics.batch import columns, inner
from thetahat.numerics.interior_point import onto_constraints
from thetahat.numerics.newton import maximize
from thetahat.numerics.objective import Penalized
from thetahat.numerics.tolerances import SMALL_STEP

_STIFFNESS = (1e2, 1e5)  # of the penalty in each round, as a multiple of the information on the quantity
_ITERATIONS = 60
_BEYOND_DOUBT = 8.0  # a signed root whose p-value is 1e-15


class Held(NamedTuple):
    u: np.ndarray
    r: np.ndarray  # the signed root of the likelihood ratio, which rises with the quantity; NaN if it was not found
    slope: np.ndarray  # of the profile
    correction: np.ndarray


def held_at(
    estimation: Estimation, quantity: Quantity, target: np.ndarray, u: np.ndarray, correct: Correct | None = None
) -> Held:
    """`target` is on the quantity's scale, and `u` is where to start."""
    solution, likelihood = estimation.solution, estimation.likelihood.select(quantity.owner)
    estimate, slopes = quantity.linearized(columns(solution.u, quantity.owner))
    variance = delta_variance(estimation, quantity, slopes) if np.any(solution.has_estimate) else np.ones(len(target))
    variance, slope = np.where((variance > 0) & (variance < np.inf), variance, 1.0), np.zeros(len(target))
    for stiffness in _STIFFNESS:
        weight = stiffness / variance
        centre = target - slope / weight
        objective = Penalized(likelihood, centre, weight, quantity)
        smooth = maximize(objective, u, iterations=_ITERATIONS)
        result = onto_constraints(objective, estimation.barrier, smooth, u)
        u, (t, slopes, curvature) = result.u, quantity(result.u)
        slope = weight * (t - centre)
    value, gradient, hessian, _ = likelihood(u)
    drop = np.maximum(quantity.of_owners(solution.value) - value, 0.0)
    arrived = result.converged & (abs(t - target) < SMALL_STEP * (np.sqrt(variance) + abs(target - estimate)))
    r, correction = np.sign(target - estimate) * np.sqrt(2 * drop), np.full(len(t), np.nan)
    if correct:
        lagrangian = hessian - inner(gradient, slopes) / inner(slopes, slopes) * curvature
        correction = np.where(smooth.regular, correct(quantity.owner, u, r, slopes, lagrangian), np.nan)
    r = np.sign(r) * np.sqrt(2 * np.maximum(drop - slope * (target - t), 0.0))  # the rest of the way to the target
    # The profile is nowhere above the penalized maximum plus the penalty. Where a value is all but impossible, and so
    # never reached, that bound is enough.
    least = 2 * (quantity.of_owners(solution.value) - result.value) - weight * (target - centre) ** 2
    bound = np.where(result.converged & (least > _BEYOND_DOUBT**2), np.sign(r) * np.sqrt(least), np.nan)
    return Held(u, np.where(arrived, r, bound), slope, np.where(arrived, correction, np.nan))
