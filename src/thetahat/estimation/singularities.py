"""Places where a likelihood is unbounded.

Centre a Student t on one value and let its scale shrink, or a mixture's part: the likelihood runs to infinity whatever
the data. Such a *singularity* is no candidate, and the estimate is the highest regular maximum (Kiefer and Wolfowitz
1956; Hathaway 1985). If there is nothing else, the distribution *collapses*, and there is no maximum.
"""

import itertools
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from thetahat.data.sample import EXACT, Sample
from thetahat.data.support import density_rows
from thetahat.estimation.problem import Problem
from thetahat.families.domain import Domain
from thetahat.likelihood import distribution
from thetahat.likelihood.model import Model
from thetahat.numerics.batch import NO, Index, Mask, Numbers, diagonal, negate, pick, replaced, some
from thetahat.numerics.jets import JetFunction
from thetahat.numerics.newton import OptimizerResult
from thetahat.numerics.tolerances import BOUNDARY, FAR, NEGLIGIBLE, SMALL_STEP, TINY_STEP, limit_tolerance
from thetahat.symbolic.codegen import elementwise

# The curvature for each row at which a standard deviation is 1e-12 of its start, and so as fine as the values' digits.
_COLLAPSED = 1e24
_TALLER = 12.0  # a log-density this far above any at the start belongs to a peak 160,000 times as narrow
_CLOSER = 30.0  # each probe of a pole is this many times closer than the last
_BESIDE = SMALL_STEP / 10  # a step that moves an end of the support too little to lose sight of it
_HALVINGS = 50  # which take a bracket down to the last places


def is_singular(problem: Problem, result: OptimizerResult, index: Index = None) -> Mask:
    """Whether a local maximization has run into a singularity: by the family's hints, or else by what is seen."""
    if problem.unhinted:
        suspect = negate(result.regular) | result.active.any(0) | (abs(result.u).max(0, initial=0.0) > FAR)
        if not some(suspect := suspect & pick(problem.has_densities, index)):
            return suspect
        return suspect & _density_is_infinite(problem, result, index)
    if not _singular_region(problem.model):
        return NO
    suspect = negate(result.regular) | has_collapsed(problem, result, index)
    return suspect & in_singular_region(problem, result.u, index) if some(suspect) else NO


def in_singular_region(problem: Problem, u: np.ndarray, index: Index = None) -> Mask:
    """The one that the family's hints declare."""
    if (in_region := _singular_region(problem.model)) is None:
        return NO
    variables = problem.parameters.firsts(u)
    (inside,) = in_region(*variables, *problem.likelihood.select(index).parameters.constants)
    return (inside > 0) & pick(problem.has_densities, index)


def has_collapsed(problem: Problem, result: OptimizerResult, index: Index = None) -> Mask:
    """The distribution has shrunk to the spacing of floating-point numbers, where a maximum is only rounding."""
    sharp = -diagonal(result.hessian).min(0, initial=0.0) > _COLLAPSED * pick(problem.observations.nobs, index)
    return (
        sharp & negate(result.regular) if problem.parameters.curves else sharp
    )  # a curve's noise counts that rounding


def has_common_point(sample: Sample, support: Domain | None = None) -> Mask:
    """Whether one value agrees with every row; if the support has an atom, every row that cannot lie there."""
    lower, upper = sample.ends()
    if support and support.atom:
        upper = np.where((lower < support.low) | (upper == support.low), np.inf, upper)
    if sample.kind is not None:  # a row that reaches an end of its window agrees with all that lies beyond that end
        censored = sample.kind != EXACT
        lower = lower if sample.below is None else np.where(censored & (lower == sample.below), -np.inf, lower)
        upper = upper if sample.above is None else np.where(censored & (upper == sample.above), np.inf, upper)
    return lower.max(-1) <= upper.min(-1)


@lru_cache(maxsize=512)
def _singular_region(model: Model) -> JetFunction | None:
    family, region = model.family, model.family.hints and model.family.hints.singular
    if not region or not family.express(region, family.symbols).symbols <= set(model.free) - model.driven:
        return None
    return elementwise([family.express(region, model.params)], [*model.variables, *model.constants])


def _density_is_infinite(problem: Problem, result: OptimizerResult, index: Index) -> Mask:
    """At some exact row: because the density has shrunk onto it, or has a pole there."""
    family, likelihood = problem.family, problem.likelihood.select(index)
    sample = problem.sample if index is None else problem.sample.take_samples(index)
    params, exact = likelihood.parameters.in_rows(result.u, sample), density_rows(family, sample)

    def highest(params: distribution.Params) -> Numbers:
        return distribution.log_density(family, sample.x, params).max(-1, where=exact, initial=-np.inf)

    at_start = highest(likelihood.parameters.in_rows(0 * result.u, sample))
    infinite = negate(result.regular | result.converged) & (highest(params) > at_start + _TALLER)
    for j in problem.parameters.nondifferentiable.surely:
        infinite = infinite | is_pole_in(likelihood.value, result.u, j, result.noise)

    def at_ends(u: np.ndarray, reach: Numbers | float) -> tuple[Mask, Mask]:
        return _ends_on_rows(problem, sample, likelihood.parameters.in_rows(u, sample), np.asarray(reach))

    touching, pole = at_ends(result.u, np.where(result.regular, NEGLIGIBLE, NEGLIGIBLE * 1e4))
    # A search can stall where a pole begins, as at the gamma's shape of 1. The likelihood is unbounded all around it.
    if not problem.model.bounds and some(stalled := touching & negate(result.regular | pole)):
        for j, step in itertools.product(range(len(result.u)), (-_BESIDE, _BESIDE)):
            pole = pole | (stalled & at_ends(replaced(result.u, j, result.u[j] + step), 1.0)[1])
    return infinite | pole


def _ends_on_rows(problem: Problem, sample: Sample, params: distribution.Params, reach: Numbers) -> tuple[Mask, Mask]:
    """Whether an end of the support is within reach of an exact row, in hundredths of the sample's range; and whether
    the density has a pole at such an end."""
    family, exact = problem.family, sample.kind is None or sample.kind == EXACT
    touching = infinite = NO
    for inward, end in moving_ends(problem, sample, params):
        unit = np.maximum(np.ptp(sample.x, axis=-1, keepdims=True) / 100, 1e3 * np.spacing(abs(end)) / TINY_STEP)
        pole = _is_pole(lambda step: distribution.log_density(family, end + inward * step * unit, params))  # noqa: B023
        near = exact & (abs(sample.x - end) < reach[..., None] * unit)
        touching, infinite = touching | near.any(-1), infinite | (near & pole).any(-1)
    return touching, infinite


def is_pole_in(value: Callable[[np.ndarray], Numbers], u: np.ndarray, j: int, noise: Numbers | float = 0.0) -> Mask:
    """Whether coordinate j rests on a pole."""

    def beside(step: float) -> Numbers:
        return np.maximum(value(replaced(u, j, u[j] - step)), value(replaced(u, j, u[j] + step)))

    return _is_pole(beside, noise)


def is_pole_at_end(problem: Problem, result: OptimizerResult, j: int) -> Mask:
    """Whether coordinate j of a single problem has run into a pole at an end of its range."""
    u, link = result.u, problem.parameters.links[j]
    arrived = abs(u[j]) > -np.log(TINY_STEP) and link.finite[int(link.side(u[j]) > 0)]
    if not arrived or (result.regular and abs(u[j]) != BOUNDARY):
        return NO
    return _is_pole(lambda step: problem.likelihood.value(replaced(u, j, -np.sign(u[j]) * np.log(step))))


def _is_pole(height: Callable[[float], Numbers], noise: Numbers | float = 0.0) -> Mask:
    """Toward a pole a logarithm rises by equal amounts at each step closer; toward a finite value, by ever less."""
    near, middle, far = (height(TINY_STEP * _CLOSER**power) for power in range(3))
    return near - middle > np.maximum(limit_tolerance(np.asarray(noise)), (middle - far) / 2)


def moving_ends(problem: Problem, sample: Sample, params: distribution.Params) -> list[tuple[int, np.ndarray]]:
    """Each end of the support that moves, with the way inward from it."""
    found, formulas = [], problem.family.values.formulas
    for inward, end, formula in zip((1, -1), distribution.support_ends(problem.family, params), formulas):
        if formula:
            found.append((inward, end + np.zeros_like(sample.x[..., :1])))
        elif np.isinf(end).all() and (hidden := _hidden_end(problem, sample, params, inward)) is not None:
            found.append((inward, hidden))
    return found


def _hidden_end(problem: Problem, sample: Sample, params: distribution.Params, inward: int) -> np.ndarray | None:
    """One that only some shapes have, as the Pearson III's, is not declared: the density just has no value beyond it.

    It is found by bisection if it is close to the extreme row, and is NaN in a sample where it is not.
    """
    if problem.family.discrete or any(np.shape(value)[-1:] == (sample.rows,) for value in params.values()):
        return None

    def possible(x: np.ndarray) -> Mask:
        return distribution.log_density(problem.family, x, params) > -np.inf

    exact = sample.kind is None or sample.kind == EXACT
    extreme = inward * (inward * sample.x).min(-1, keepdims=True, where=exact, initial=np.inf)
    inside, outside = (
        extreme + way * SMALL_STEP * np.ptp(sample.x, axis=-1, keepdims=True) for way in (inward, -inward)
    )
    if not some(close := negate(possible(outside)) & possible(inside)):
        return None
    for _ in range(_HALVINGS):
        middle = (inside + outside) / 2
        inside, outside = np.where(possible(middle), [middle, outside], [inside, middle])
    return np.where(close, inside, np.nan)
