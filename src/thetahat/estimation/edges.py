"""Maxima on the edges that belong to the parameter space."""

import numpy as np

from thetahat.estimation.climb import climb, tolerance
from thetahat.estimation.problem import Problem
from thetahat.likelihood.likelihood import Likelihood
from thetahat.likelihood.links import EDGE
from thetahat.numerics.lanes import Lanes, choose, diagonal, every, negate, pick, revise, some
from thetahat.numerics.linear import covariance
from thetahat.numerics.newton import Run


def try_face(problem: Problem, best: Run, face: np.ndarray) -> Run:
    """The better of the best so far and the maximum with some parameters on their edges."""
    side = (np.zeros_like(best.u).T + face).T
    on = side != 0
    needed = ((best.u != side * EDGE) & on).any(0)
    if not problem.model.bounds and some(best.regular):
        # An edge that is many standard errors away, with no maximum in between, cannot be the higher.
        needed = needed & negate(best.regular & (on & ~best.held & (diagonal(covariance(best.hessian)) < 0.02)).any(0))
    if not some(needed):
        return best
    u = np.where(on, side * EDGE, np.where(abs(best.u) < 4, best.u, 0.0))
    # Where a row is impossible on the edge, the likelihood keeps falling toward it instead of levelling off.
    needed = needed & _levels_off((problem.pilot or problem).likelihood, u, on)
    if not some(needed):
        return best
    run = revise(needed, best, lambda index: climb(problem, pick(u, index), pick(on, index), index))
    if problem.sample.truncated:  # where the window itself has no probability, the edge is outside the space
        inside = _levels_off(problem.likelihood.windows(), run.u, on)
        run = run._replace(held=run.held & (inside | ~on), regular=run.regular & inside)
    arrived = (
        negate(best.regular) & ((side * best.u > 4) | ~on).all(0) & (run.value >= best.value - 100 * tolerance(best))
    )
    return choose(needed & (arrived | (run.value > best.value + tolerance(run))), run, best)


def _levels_off(likelihood: Likelihood, u: np.ndarray, on: np.ndarray) -> Lanes:
    return ~((abs(likelihood(u).gradient) > 1e-6) & on).any(0)


def against_bounds(problem: Problem) -> Run | None:
    """The maximum with the support drawn in as far as the sample allows, if the likelihood presses against that.

    Without truncation it has only one peak, so there is then no need to creep up on it.
    """
    if problem.sample.truncated:
        return None
    side = (problem.origin().T + problem.model.faces[-1]).T
    run = climb(problem, side * EDGE, side != 0)
    pressing = (problem.likelihood(run.u).gradient * side > 0) | (side == 0)
    return run if every(run.regular & pressing.all(0)) else None
