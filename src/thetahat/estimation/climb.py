"""One climb from one point, and whether where it ends counts as a candidate."""

from functools import lru_cache
from typing import Any

import numpy as np

from thetahat.data.sample import EXACT
from thetahat.estimation import unaided
from thetahat.estimation.problem import Problem
from thetahat.estimation.remarks import Remark
from thetahat.likelihood import terms
from thetahat.likelihood.likelihood import Likelihood
from thetahat.likelihood.model import Model
from thetahat.numerics.kinks import maximize_kinked
from thetahat.numerics.lanes import Index, Lanes, diagonal, negate, pick, some, where
from thetahat.numerics.newton import Run
from thetahat.numerics.surrogate import maximize_guided
from thetahat.symbolic.codegen import elementwise

OUT_OF_REACH = 15.0  # what a pilot finds to be this much lower is not tried on the whole sample
_ITERATIONS = 100  # a climb that needs more is crawling toward a limit or a spike; the verdict takes up any other


def tolerance(run: Run) -> Lanes:
    """Log-likelihoods closer than this are level."""
    return 1e-9 + 20 * run.noise


def climb(problem: Problem, u: np.ndarray, held: np.ndarray | None = None, index: Index = None) -> Run:
    model = problem.model
    if problem.pilot:
        run = maximize_guided(problem.likelihood, problem.pilot.likelihood, u, held)
        if run.settled or not model.kinked:
            return run
    smooth = problem.unaided and problem.sample.kind is None and not problem.sample.truncated  # an end passes no row
    kinked = model.sharp if smooth else model.kinked
    return maximize_kinked(problem.likelihood.lanes(index), u, held, kinked, model.sharp, _ITERATIONS)


def values_at(likelihood: Likelihood, points: np.ndarray) -> np.ndarray:
    """The value at each of some points, given as (points, k) or (points, k, lanes)."""
    if points.ndim == 2 and len(points) > 4:
        return likelihood.value(np.ascontiguousarray(points.T))
    return np.array([likelihood.value(point) for point in points])


def discount_spike(problem: Problem, run: Run, index: Index = None) -> Run:
    """A run into a spike that every sample has is no candidate, however high it got."""
    if problem.unaided:
        if some(spiked := unaided.in_spike(problem, run, index)):
            problem.remarks.add(Remark.SPIKES)
        void = spiked | unaided.swamped(problem, run, index)
        run = run._replace(value=where(void, -np.inf, run.value), regular=run.regular & negate(void))
    sample, in_spike = problem.sample, _spike_test(problem.model)
    if in_spike is None or not some(unsound := negate(run.regular) | collapsed(problem, run, index)):
        return run
    (inside,) = in_spike(*run.u, *problem.likelihood.lanes(index).constants)
    spiked = unsound & (inside > 0) & pick(sample.count_of(EXACT) > 0, index)
    return run._replace(value=where(spiked, -np.inf, run.value), regular=run.regular & negate(spiked))


def collapsed(problem: Problem, run: Run, index: Index = None) -> Lanes:
    """The distribution has shrunk to the spacing of floating-point numbers, where a maximum is only rounding."""
    return -diagonal(run.hessian).min(0, initial=0.0) > 1e24 * pick(problem.sample.nobs, index)


@lru_cache(maxsize=512)
def _spike_test(model: Model) -> Any:
    family = model.family
    if not family.spike or not family.express(family.spike, terms.plain_symbols(family)).symbols <= set(model.free):
        return None
    return elementwise([family.express(family.spike, model.params)], [*model.variables, *model.constants])
