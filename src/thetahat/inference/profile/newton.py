"""An end of a profile interval by Newton's method (Venzon and Moolgavkar 1988).

At an end, the likelihood equals the cut-off and its gradient is a multiple of the quantity's. Each step solves those
equations exactly for the quadratic model of the likelihood at the current point.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from thetahat.estimation.result import Estimation
from thetahat.inference.quantity import Quantity
from thetahat.numerics.batch import Index, columns, inner, norm, pick, revise
from thetahat.numerics.linear import solve
from thetahat.numerics.objective import Evaluation, Objective
from thetahat.numerics.tolerances import curvature_tolerance

_STEPS = 25
_HALVINGS = 6  # of steps that make some row impossible, in all
_LONGEST = 1.5  # step, in the coordinates
_DONE = 1e-7  # the squared length of a step, in standard errors, after which an end is right to seven digits
_DONE_ON_SCALE = 1e-9  # the same on the quantity's own scale, which matters where its standard error is large
_LINEAR = 1e-2  # the same for a step after which the rate of convergence shows; until then it is taken as n^(-1/2)
LEAST_ROOT = 0.03  # a correction is 0/0 at the estimate, so nearer than this it is taken from this far

# (owner, u, r, the quantity's slopes, the Hessian of the Lagrangian) -> what is added to the signed root r, or NaN
Correct = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]


class Ends(NamedTuple):
    t: np.ndarray  # on the quantity's scale
    u: np.ndarray  # a point of the profile at or near each

    @classmethod
    def blank(cls, estimation: Estimation, quantity: Quantity) -> "Ends":
        return cls(np.full(len(quantity), np.nan), columns(estimation.solution.u, quantity.owner))


def newton_ends(
    estimation: Estimation,
    quantity: Quantity,
    score: np.ndarray,
    correct: Correct | None = None,
    objective: Objective | None = None,
) -> tuple[Ends, np.ndarray]:
    """From a regular maximum, to where the signed root with any correction equals the score. Gives the plain signed
    root there too. NaN where it does not converge. An `objective`, with an element for each end, stands for the
    likelihood."""
    solution, likelihood = estimation.solution, objective or estimation.likelihood.select(quantity.owner)
    u, top = columns(solution.u, quantity.owner), quantity.of_owners(solution.value)
    hessian = (solution.hessian[..., None] if solution.u.ndim == 1 else solution.hessian)[..., quantity.owner]
    here = Evaluation(top, np.zeros_like(u), hessian, quantity.of_owners(solution.noise))
    estimate, slopes = quantity.linearized(u)
    information = 0.5 / solve(hessian, slopes).increase  # on the quantity

    ends, roots = Ends.blank(estimation, quantity), np.full(len(score), np.nan)
    unsettled: np.ndarray = np.arange(len(score))
    (multiplier, previous, halved), wanted, r = np.zeros((3, len(score))), score, score
    corrected = np.array(not correct)
    for steps in range(_STEPS):
        t, slopes, curvature = quantity(u)
        # The Hessian of the Lagrangian. The last term changes no solution, and makes it definite wherever the profile
        # exists, as in an augmented Lagrangian.
        lagrangian = here.hessian + multiplier * curvature - information * slopes * slopes[:, None]
        if correct and steps:
            r = np.sign(t - estimate) * np.sqrt(2 * (top - here.value))
            correction = correct(quantity.owner, u, r, slopes, lagrangian)
            corrected = correction == correction
            wanted = np.where(corrected, score - correction, wanted)
        root = clear_of_zero(wanted, r) if correct else wanted
        side = np.sign(root)
        step, amount, concave = _step_to_cutoff(here, lagrangian, slopes, top - root * root / 2, side)
        change = inner(slopes, step)
        multiplier = amount - information * change

        # Convergence is quadratic, so the next squared step would be squared * (squared / previous)^2. If that is
        # under _DONE^2 it need not be taken, and a large sample needs only one pass. With a correction it is linear,
        # and stops where the next would be small enough: the end is then right to about five digits.
        squared = -inner(step, (lagrangian * step).sum(1))
        if correct:
            rate = np.maximum(squared / previous, np.where(previous < _LINEAR, 0.0, 1 / information))  # squared
            last = squared * rate < np.minimum(_DONE, _DONE_ON_SCALE * information)
        else:
            last = squared**3 < (_DONE * previous) ** 2
        small = (squared < _DONE) | ((squared < 1000 * _DONE) & last)
        falling_outward = (side * multiplier > 0) & (side * (t - estimate) > 0)
        done = small & concave & falling_outward
        if done.any():
            valid = done & (abs(t - estimate) < quantity.reach) & corrected
            end = t + change + (wanted - root) * (t + change - estimate) / root
            at = unsettled[valid]
            ends.t[at], ends.u[:, at], roots[at] = end[valid], u[:, valid], wanted[valid]

        # A coefficient's profile can fall along a straight line so slowly that its end is millions of units out.
        longest = _LONGEST * np.where(quantity.reach == np.inf, np.maximum(1.0, 2 * abs(t - estimate)), 1.0)
        step, previous = step / np.maximum(1.0, norm(step) / longest), squared
        if not len(going := np.flatnonzero(~done & np.isfinite(squared) & (halved < _HALVINGS))):
            break
        if len(going) < len(unsettled):
            quantity, likelihood = quantity.select(going), likelihood.select(going)
            score, wanted, halved = score[going], wanted[going], halved[going]
            unsettled, top, estimate, information, multiplier, previous, u, step = (
                array[..., going] for array in (unsettled, top, estimate, information, multiplier, previous, u, step)
            )
        here = likelihood(u := u + step)
        while (lost := ~np.isfinite(here.value) & (halved < _HALVINGS)).any():
            step, halved = np.where(lost, step / 2, 0.0), halved + lost
            here = revise(lost, here, partial(_at_some, likelihood, u := u - step))
    return ends, roots


def _at_some(likelihood: Objective, u: np.ndarray, index: Index) -> Evaluation:
    return likelihood.select(index)(pick(u, index))


def clear_of_zero(wanted: np.ndarray, r: np.ndarray) -> np.ndarray:
    """The signed root to go to from `r`, for a correction to be taken there."""
    return np.where(abs(wanted) < LEAST_ROOT, np.copysign(LEAST_ROOT, r), wanted)


def _step_to_cutoff(
    here: Evaluation, lagrangian: np.ndarray, slopes: np.ndarray, cutoff: np.ndarray, side: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The step is Newton's toward the branch, plus the amount of a step along it that brings the quadratic model
    down to the cut-off. Gives the step, that amount, and whether the Lagrangian is concave."""
    value, gradient, hessian, noise = here
    floor = curvature_tolerance(noise)
    to_branch, along = solve(lagrangian, gradient, floor), solve(lagrangian, slopes, floor).step
    curved = (hessian * along).sum(1)
    # The model's height above the cut-off is a * amount^2 + b * amount + c.
    a, b = inner(along, curved) / 2, inner(gradient, along) + inner(to_branch.step, curved)
    c = value - cutoff + 2 * to_branch.increase + inner(to_branch.step, (hessian * to_branch.step).sum(1)) / 2
    discriminant = np.maximum(b * b - 4 * a * c, 0.01 * b * b)  # where the model never gets there, go most of the way
    amount = 2 * c / (side * np.sqrt(discriminant) - b)
    return to_branch.step + amount * along, amount, to_branch.concave
