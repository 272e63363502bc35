"""A search in progress: the best local maximum so far, and what else was met on the way."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from thetahat.estimation.components import has_collapsed_component
from thetahat.estimation.local import local_maximum
from thetahat.estimation.problem import Problem
from thetahat.estimation.rounding import value_is_rounding
from thetahat.estimation.singularities import is_singular
from thetahat.likelihood import distribution
from thetahat.likelihood.function import FunctionLikelihood
from thetahat.numerics.batch import (
    NO,
    YES,
    Index,
    Mask,
    Numbers,
    choose,
    full,
    inner,
    negate,
    pick,
    revise,
    some,
    where,
)
from thetahat.numerics.newton import OptimizerResult, maximize
from thetahat.numerics.tolerances import OUT_OF_REACH, SMALL_STEP, level_tolerance

_SAME_ON_PILOT = 100.0  # a squared distance in standard errors, within which two maxima of a pilot are one


class Separation(NamedTuple):
    parameters: Collection[str]  # whose predictors move
    direction: np.ndarray  # in the coordinates
    rows: np.ndarray  # the way that each row's predictor runs: -1, 0 or +1


class Strategy(NamedTuple):
    """One way to look for a higher point."""

    applies: Callable[[Problem], object]
    improve: Callable[["Search"], None]


@dataclass(slots=True)
class Search:
    problem: Problem
    best: OptimizerResult  # its value is -inf while there is no candidate
    tied: Mask = NO  # a distinct maximum is just as high
    neighbours_tie: Mask = NO  # the whole number below an estimate is as likely
    relabelled: Mask = NO  # other values of the parameters give the same distribution, as when a mixture's parts swap
    met_singularity: Mask = NO
    outdone: bool = False  # a higher point is known, but no maximum was reached from it
    scattered: bool = False  # most other starts led to other heights
    separation: Separation | None = None

    def maximize_from(self, u: np.ndarray, needed: Mask = YES, active: np.ndarray | None = None) -> OptimizerResult:
        """A candidate in the elements where it is needed, and the best so far in the others."""
        return revise(needed & full(True, self.best.value), self.best, partial(self._candidate, u, active))

    def _candidate(self, u: np.ndarray, active: np.ndarray | None, index: Index) -> OptimizerResult:
        return self.admitted(local_maximum(self.problem, pick(u, index), pick(active, index), index), index)

    def admitted(self, result: OptimizerResult, index: Index = None) -> OptimizerResult:
        """What has run into a singularity, or up rounding errors, is no candidate, however high it got."""
        void = is_singular(self.problem, result, index)
        if self.problem.family.groups:
            void = void | has_collapsed_component(self.problem, result.u, index)
        if self.problem.unhinted:
            self.met_singularity = self.met_singularity | in_all(void, index, self.best.value)
            void = void | value_is_rounding(self.problem, result, index)
        if not some(void):
            return result
        return result._replace(value=where(void, -np.inf, result.value), regular=result.regular & negate(void))

    def try_start(self, u: np.ndarray, promising: Mask = YES) -> None:
        """Maximize from a point, and keep the result if it is better."""
        problem, best = self.problem, self.best
        if problem.pilot and promising and (best.regular or not problem.has_saddle):
            on_pilot, thinning = maximize(problem.cheap, u), problem.pilot.thinning
            distinct = _squared_distance(on_pilot, best) > _SAME_ON_PILOT * thinning
            u, promising = (
                on_pilot.u,
                on_pilot.regular & distinct & (on_pilot.value > self.height_to_beat(OUT_OF_REACH)),
            )
        if some(promising):
            self.compare(self.maximize_from(u, promising))

    def height_to_beat(self, margin: float) -> Numbers:
        """The best regular maximum less a margin, on the pilot if there is one; -inf if there is no such maximum."""
        problem, best = self.problem, self.best
        if problem.pilot and best.regular:
            return problem.cheap.value(best.u) - margin * problem.pilot.thinning
        return where(best.regular, best.value - margin, -np.inf)

    def compare(self, new: OptimizerResult) -> None:
        problem, best = self.problem, self.best
        level = abs(new.value - best.value) <= level_tolerance(best.noise)
        higher = new.value > best.value + level_tolerance(best.noise + new.noise)
        better = higher | (level & new.regular & negate(best.regular))
        twin = level & new.regular & best.regular & (_squared_distance(new, best) > SMALL_STEP)
        may_relabel = problem.unhinted or problem.is_users_function or bool(problem.parameters.curves)
        if may_relabel and some(twin):
            dips_between = problem.likelihood.value((new.u + best.u) / 2) < best.value - level_tolerance(best.noise)
            twin = twin & dips_between  # two ends of one flat top are not two maxima
        if may_relabel and some(twin):
            same = twin & _same_distribution(problem, new, best)
            self.relabelled, twin = self.relabelled | (same & (not problem.family.groups)), twin & negate(same)
            better = better | (
                same & (not (problem.request.start or problem.parameters.curves)) & _comes_first(new, best)
            )
        self.tied = negate(better) & (self.tied | twin)
        self.best = choose(better, new, best)


def in_all(mask: Mask, index: Index, like: Numbers) -> Mask:
    """From some elements of a batch to all, with the others false."""
    if index is None:
        return mask
    whole = np.zeros(like.shape, bool)
    whole[index] = mask
    return whole


def _squared_distance(result: OptimizerResult, best: OptimizerResult) -> Numbers:
    """In standard errors."""
    step = result.u - best.u
    return abs(inner(step, (best.hessian * step).sum(1)))


def _same_distribution(problem: Problem, one: OptimizerResult, other: OptimizerResult) -> Mask:
    """Whether two points give the same density throughout the sample."""
    sample, likelihood = problem.sample, problem.likelihood
    if isinstance(likelihood, FunctionLikelihood):  # which shows that only if it returns the terms of its rows
        terms = [likelihood.function.terms(likelihood.arguments(each.u)) for each in (one, other)]
        return np.isclose(terms[0], terms[1], rtol=1e-5, atol=1e-4).all() & (terms[0].size > 1)
    between = sample.x if problem.family.discrete else (2 * sample.x + np.roll(sample.x, 1, -1)) / 3
    first, second = (
        distribution.log_density(problem.family, between, problem.parameters.in_rows(each.u, sample))
        for each in (one, other)
    )
    return np.all(np.isclose(first, second, rtol=1e-5, atol=1e-4), -1)


def _comes_first(one: OptimizerResult, other: OptimizerResult) -> Mask:
    """Of two labellings, the one that is higher in the first parameter in which they differ."""
    gap = one.u - other.u
    return np.take_along_axis(gap, (abs(gap) > SMALL_STEP).argmax(0, keepdims=True), 0)[0] > 0
