"""What the classifier's rules have to go by."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from thetahat.estimation.problem import Problem
from thetahat.estimation.search import Search
from thetahat.estimation.solution import Solution, Termination
from thetahat.numerics.batch import Mask, Numbers, replaced, where
from thetahat.numerics.newton import OptimizerResult
from thetahat.numerics.tolerances import BOUNDARY, TINY_STEP


class Evidence(NamedTuple):
    search: Search
    best: OptimizerResult  # the search's, once it is centred on any flat top
    limits: Sequence[Solution | None]
    crawling: Mask  # it is still rising, though it is not leaving the space


def at_maximum(
    problem: Problem, result: OptimizerResult, inside: Numbers | Termination = Termination.INTERIOR
) -> Numbers | Termination:
    """The termination of a regular maximum: BOUNDARY if it rests on a constraint, and else `inside`.

    A non-differentiable point of the density, or a whole number, is active too, but it lies inside the space.
    """
    if not np.count_nonzero(result.active):
        return inside
    constrained, on_boundary = result.active.copy(), abs(result.u) == BOUNDARY
    whole = [j for j, link in enumerate(problem.parameters.links) if link.domain.discrete]
    for j in (*problem.parameters.nondifferentiable.surely, *whole):
        constrained[j] &= on_boundary[j]
    for j in np.flatnonzero(constrained & ~on_boundary).tolist() if problem.is_users_function else ():
        beside = (replaced(result.u, j, result.u[j] + side * TINY_STEP) for side in (-1, 1))
        constrained[j] = any(problem.likelihood.value(u) == -np.inf for u in beside)
    return where(constrained.any(0), Termination.BOUNDARY, inside)
