"""The one path from a request to a verdict: propose starts, maximize, classify.

The caller silences NumPy's warnings, since the search tries points where the arithmetic overflows.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from thetahat.data.observations import Observations
from thetahat.data.sample import Known, Sample
from thetahat.estimation import remote, strategies
from thetahat.estimation.classifier.classify import classify
from thetahat.estimation.closed_form import closed_form
from thetahat.estimation.components import renumbered
from thetahat.estimation.constrained import with_constraints
from thetahat.estimation.extended import with_extended_limit
from thetahat.estimation.limits import counts_as_supremum, limit_model, may_be_higher
from thetahat.estimation.local import local_maximum
from thetahat.estimation.problem import Problem, Request
from thetahat.estimation.result import Estimation
from thetahat.estimation.search import Search
from thetahat.estimation.solution import Solution, Termination
from thetahat.estimation.starts.scaling import scaled_to
from thetahat.estimation.strategies.boundary import ACTIVE_SETS, on_all_bounds
from thetahat.families.family import Family
from thetahat.families.records import Limit
from thetahat.likelihood.function import FunctionLikelihood, UserFunction
from thetahat.likelihood.gradient_check import check_gradient
from thetahat.likelihood.model import model_for
from thetahat.numerics.batch import Numbers, every, negate, revise
from thetahat.numerics.by_values import climb
from thetahat.numerics.memory import reuse_freed_memory
from thetahat.numerics.tolerances import NEGLIGIBLE, NOTICEABLE, OUT_OF_REACH, TRUSTED_NOISE

_NEARLY = 0.9  # of the way from the start to the estimate
_UNRESOLVED = 1e8  # a curvature at which one standard error is finer than the steps of finite differences


def estimate(family: Family, observations: Observations, start: Mapping[str, Numbers] | None = None) -> Estimation:
    """Of a family with no formulas, on one sample or a batch."""
    return carry_out(Request(family, observations, start=start))


def carry_out(request: Request) -> Estimation:
    """Sufficient statistics can cancel. Where they did, or left any doubt, the rows themselves decide."""
    reuse_freed_memory()
    first = _solve(Problem.of(request), request)
    if in_full := remote.counted_in_full(request, first):
        first = remote.sounder(first, _solve(Problem.of(in_full), in_full))
    solution, sample = first.solution, request.observations.at_hand
    trusted = solution.has_estimate & (solution.noise < TRUSTED_NOISE * (1 + 1e-4 * abs(solution.value)))
    if every(trusted) or not first.model.sufficient:
        return first
    request = request._replace(from_rows=True)
    if sample.x.ndim == 1:
        return _solve(Problem.of(request), request)
    request = request._replace(observations=sample.take_samples(~trusted))
    again = _solve(Problem.of(request), request)
    if again.model is first.model:
        first.solution = revise(~trusted, solution, lambda _: again.solution)
    return first


def _in_bounded_part(search: Search, request: Request) -> Estimation | None:
    """Only where the ends of the support are declared can a maximum be found that has them on rows.

    None unless that part of the space has an estimate, and the search of the whole has found nothing better.
    """
    part, known, best = request.family.relations.bounded_part, request.observations.at_hand.known, search.best
    if part is None or request.designs or best.u.ndim > 1:
        return None
    if not all(domain.contains(known[name]).all() for name, domain in part.domains.items() if name in known):
        return None
    bounded = carry_out(request._replace(family=part))
    to_beat = best.value + (NEGLIGIBLE if best.regular else -NEGLIGIBLE)
    return bounded if bounded.solution.has_estimate and bounded.solution.value > to_beat else None


def estimate_function(function: UserFunction, ranges: Family, start: np.ndarray, known: Known) -> Estimation:
    """`ranges` declares only the parameters, of which some may be `known`. The start must be possible."""
    request, model = Request(ranges, Sample(np.empty(0), known=known)), model_for(ranges, known)

    def solved(start: np.ndarray, errors: Sequence[float] = ()) -> Estimation:
        likelihood = FunctionLikelihood(function, scaled_to(function, model, start, known, errors))
        check_gradient(likelihood, likelihood.parameters.origin())
        estimation = _solve(Problem(request, likelihood), request)
        if estimation.solution.has_estimate:  # a start is often a special place, and at the top all slopes are 0
            check_gradient(likelihood, _NEARLY * estimation.solution.u)
        return estimation

    first = solved(start)
    on_line, solution = np.array([not any(link.finite) for link in model.links], bool), first.solution
    if not (solution.has_estimate and (on_line & (np.diagonal(solution.hessian) < -_UNRESOLVED)).any()):
        return first
    # Once more from the maximum, which is too far from the start for its coordinates to resolve.
    again = solved(FunctionLikelihood(function, first.parameters).arguments(solution.u), first.errors.tolist())
    return again if again.solution.has_estimate else first


def minimum_of(function: UserFunction, ranges: Family, start: np.ndarray, known: Known) -> list[float] | None:
    """Where it has a regular one. Most have none, which quasi-Newton steps show."""
    negative = function.negated()
    likelihood = FunctionLikelihood(negative, scaled_to(negative, model_for(ranges, known), start, known))
    if not climb(likelihood, likelihood.parameters.origin()).regular:
        return None
    lowest = estimate_function(negative, ranges, start, known)
    return lowest.estimates.tolist() if lowest.solution.ended(Termination.INTERIOR) else None


def _solve(problem: Problem, request: Request) -> Estimation:
    if problem.too_slow:
        solution = Solution.nowhere(problem.origin(), Termination.TOO_SLOW)
        return Estimation(problem.likelihood, problem.parameters, request.observations, solution)
    search = _search(problem)
    if bounded := _in_bounded_part(search, request):
        return bounded
    limits = [None if problem.aliased else _fit_limit(search, limit) for limit in problem.family.relations.limits]
    solution = renumbered(problem, classify(search, [limit.solution if limit else None for limit in limits]))
    estimation = Estimation(
        problem.likelihood,
        problem.parameters,
        request.observations,
        solution,
        limits,
        search.met_singularity,
        search.relabelled,
        search.separation,
        neighbours_tie=search.neighbours_tie,
    )
    return with_constraints(with_extended_limit(estimation))


def _search(problem: Problem) -> Search:
    if best := on_all_bounds(problem):
        return Search(problem, best)
    search = Search(problem, local_maximum(problem, problem.origin()))
    search.best = search.admitted(search.best)
    if problem.is_users_function and not problem.parameters.links:  # everything is fixed
        return search
    for strategy in [ACTIVE_SETS] if problem.aliased else strategies.STRATEGIES:
        if strategy.applies(problem):
            strategy.improve(search)
    return search


def _fit_limit(search: Search, limit: Limit) -> Estimation | None:
    """None if it does not apply, or is lower by its closed form, or far lower on a pilot."""
    problem = search.problem
    if not may_be_higher(search, limit) or (simpler := limit_model(problem, limit)) is None:
        return None
    if problem.is_plain and search.best.regular and not simpler.known({}):
        quick = closed_form(simpler.family, problem.sample.x)
        if quick and quick[1] < search.best.value - NOTICEABLE:
            return None
    if problem.pilot and search.best.regular:
        on_pilot = carry_out(simpler.on(problem.pilot.sample))
        if on_pilot.solution.value < search.height_to_beat(OUT_OF_REACH):
            return None
    estimation = carry_out(simpler.on(problem.observations))
    counts = simpler.applies & counts_as_supremum(search, estimation.solution)
    estimation.solution = estimation.solution.changed(negate(counts), Termination.FAILED, -np.inf)
    return estimation
