"""Telling a real maximum from one that is made of rounding error.

Each test moves the point by far less than any real feature of a likelihood, and sees whether its results survive.
"""

import numpy as np

from thetahat.estimation.problem import Problem
from thetahat.likelihood import distribution
from thetahat.numerics.batch import NO, Index, Mask, diagonal, every, inner, negate
from thetahat.numerics.linear import covariance
from thetahat.numerics.newton import OptimizerResult
from thetahat.numerics.objective import Restricted
from thetahat.numerics.tolerances import LONG_WAY, NEGLIGIBLE, NOTICEABLE, SMALL_STEP, TINY_STEP

USELESS_NOISE = 10 * NOTICEABLE  # a value with this much rounding error says nothing
_LAST_PLACES = 1e-13  # a relative change in a coordinate that touches only the last digits of its parameter
_MISSING_MASS = 1e-4  # a quadrature that has found every peak is far nearer to 1 than this


def in_general_position(active: np.ndarray) -> np.ndarray:
    """A vector of entries up to 1 that is on no line of symmetry, and 0 in the active coordinates."""
    return (~active.T * np.cos(1 + 2 * np.arange(len(active)))).T


def value_is_rounding(problem: Problem, result: OptimizerResult, index: Index = None) -> Mask:
    """Whether a local maximization has only climbed numerical error, so that its height cannot be had a second time."""
    useless = (result.noise > USELESS_NOISE) | _quadrature_missed_mass(problem, result, index)
    if every(result.regular):
        return useless
    step = _LAST_PLACES * in_general_position(result.active) * (1 + abs(result.u))
    here, before, after = (problem.cheap.select(index).value(result.u + way * step) for way in (0, -1, 1))
    return useless | (negate(result.regular) & (np.minimum(abs(before - here), abs(after - here)) > USELESS_NOISE))


def _quadrature_missed_mass(problem: Problem, result: OptimizerResult, index: Index) -> Mask:
    """It can miss a narrow part of a mixture, and a search would make the most of that."""
    family = problem.family
    if family.expressions.has_tail or family.discrete or problem.sample.complete:
        return NO
    sample = problem.sample if index is None else problem.sample.take_samples(index)
    params = problem.likelihood.select(index).parameters.in_rows(result.u, sample)
    if any(np.shape(value)[-1:] == (sample.rows,) for value in params.values()):
        return NO  # each row has a distribution of its own
    cuts = [ends for ends in (sample.x, sample.below, sample.above) if ends is not None]
    points = np.concatenate([extreme(ends, -1, keepdims=True) for ends in cuts for extreme in (np.min, np.max)], -1)
    total = np.logaddexp(*(distribution.log_tail(family, points, params, upper) for upper in (True, False)))
    return np.any(abs(total) > _MISSING_MASS, -1)


def spoiled_by_rounding(problem: Problem, u: np.ndarray, active: np.ndarray) -> tuple[Mask, Mask]:
    """Whether a change in the last digits of the parameters would change an estimate's value or its errors; and
    whether such noise, and not a long run, is what stopped a search that found no estimate."""
    # Beside a corner such as |z|^1.3 has, the curvature truly changes over so small a step. No error is taken from it.
    active = active.copy()
    active[list(problem.parameters.nondifferentiable.surely)] = True
    objective, step = Restricted(problem.cheap, active), TINY_STEP * in_general_position(active)
    here, there = objective(u), objective(u + step)
    first, second = (diagonal(covariance(point.hessian)) for point in (here, there))
    jump = abs(there.value - here.value - inner(here.gradient, step))
    errors_change = (abs(first - second) > 2 * SMALL_STEP * abs(first)).any(0)
    value_changes = (jump > 10 * NEGLIGIBLE + 100 * here.noise) | (here.noise > NOTICEABLE / 10)
    stalled = (jump > 1e-11 + 1e3 * here.noise) & (abs(u * ~active).max(0, initial=0.0) < LONG_WAY)
    return errors_change | value_changes, stalled
