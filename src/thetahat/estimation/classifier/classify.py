"""The classifier. The search proposes its best point; this decides what that is.

A small gradient proves nothing, since it is small on the way to infinity too. So the first verdict comes from these
questions, in order:

0. Has a regression been settled already, by columns that are aliased or that separate the rows? That is final.
1. Is the distribution collapsing onto one value? Then the likelihood is unbounded, or at least has no maximum.
2. Is the point a regular maximum: no Newton step left, and a Hessian that is definite beyond rounding error?
3. Is the search leaving the parameter space: far from its start and still rising, or below one of the family's limits?
4. If none of these, what does a weakening penalty show (`penalty_path.py`)?

That is only a proposal. The `RULES` refine it and ask for its witness (`witnesses.py`), and `solution.py` says which
status each termination has. The steps work on one problem or on a batch, except those for a regression or a user's
function, which come one at a time.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from thetahat.estimation.classifier import rules
from thetahat.estimation.classifier.evidence import Evidence, at_maximum
from thetahat.estimation.classifier.penalty_path import follow_penalty_path
from thetahat.estimation.classifier.plateaus import centred_between_breakpoints
from thetahat.estimation.problem import Problem
from thetahat.estimation.rounding import USELESS_NOISE
from thetahat.estimation.search import Search, Separation
from thetahat.estimation.singularities import has_collapsed, has_common_point
from thetahat.estimation.solution import HAS_LOGLIK, Solution, Termination
from thetahat.numerics.batch import NO, Mask, every, negate, norm, revise, some, where
from thetahat.numerics.newton import OptimizerResult
from thetahat.numerics.tolerances import FAR, NEAR, NOTICEABLE, limit_tolerance

_STEP_BACK = 3.0  # a factor of 20: over that, a likelihood that is unbounded rises by whole units


def classify(search: Search, limits: Sequence[Solution | None]) -> Solution:
    """`limits` has the solution of each of the family's limits, or None for one that does not apply."""
    problem, best = search.problem, search.best
    if problem.aliased:
        return Solution.at(best, Termination.RIDGE)
    if search.separation and not has_collapsed(problem, best):
        return rules.perfect_fit(Evidence(search, best, (), NO), _separated(best, search.separation, limits))

    if _is_plain_maximum(search, limits):
        return Solution.at(best, Termination.INTERIOR)

    best, at_top = centred_between_breakpoints(problem, best)
    below_limit = NO
    for limit in filter(None, limits):  # even one whose own fit failed has reached its value
        below_limit = below_limit | (limit.value > best.value + limit_tolerance(best.noise))

    out_of_digits = negate(best.regular) & (best.noise > USELESS_NOISE)
    far = (norm(best.u * ~best.active) > FAR) | out_of_digits
    collapsing = _is_collapsing(problem, best, far)
    best = best._replace(regular=best.regular & negate(collapsing))
    leaving = below_limit | collapsing | (far & negate(best.converged))

    solution = Solution.at(best, where(best.regular, at_maximum(problem, best, at_top), Termination.FAILED))
    if not every(best.regular):
        solution = solution.changed(negate(best.regular) & leaving, Termination.DIVERGES)
        solution = solution.changed(_grows_without_bound(problem, best, collapsing), Termination.UNBOUNDED, np.inf)
        undecided = negate(best.regular | leaving) & (best.value > -np.inf)
        undecided = undecided & (best.converged | (not problem.is_users_function))  # whose crawl is too slow to repeat
        solution = revise(undecided, solution, partial(follow_penalty_path, problem, best))

    evidence = Evidence(search, best, limits, crawling=negate(best.converged | leaving))
    for rule in rules.RULES:
        solution = rule(evidence, solution)
    return solution


def _is_plain_maximum(search: Search, limits: Sequence[Solution | None]) -> bool:
    """The commonest case, which no rule is about. This only saves time."""
    problem, best = search.problem, search.best
    if problem.hints is None or problem.model.bounds or search.outdone or search.scattered or any(limits):
        return False
    if np.count_nonzero(best.active) or any(link.domain.whole for link in problem.parameters.links):
        return False
    return every(best.regular & negate(search.tied) & (norm(best.u) < FAR))


def _separated(best: OptimizerResult, separation: Separation, limits: Sequence[Solution | None]) -> Solution:
    heights = [best.value, *(limit.value for limit in limits if limit and HAS_LOGLIK[limit.termination])]
    return Solution.at(best, Termination.DIVERGES)._replace(value=np.max(heights), direction=separation.direction)


def _is_collapsing(problem: Problem, best: OptimizerResult, far: Mask) -> Mask:
    """Far from the start, with a density that has shrunk to nothing or has one value to shrink onto."""
    if not some(far) or not some(suspect := far & problem.has_densities):
        return NO
    return suspect & (has_collapsed(problem, best) | has_common_point(problem.sample, problem.family.values))


def _grows_without_bound(problem: Problem, best: OptimizerResult, collapsing: Mask) -> Mask:
    """A collapse may level off instead: heavy tails can lose as much on the other rows as they gain on one."""
    if not some(collapsing):
        return NO
    unfinished = negate(best.converged) | (best.noise > NOTICEABLE / 10) | has_collapsed(problem, best)
    earlier = np.where(~best.active & (abs(best.u) > NEAR), best.u - _STEP_BACK * np.sign(best.u), best.u)
    still_rising = problem.likelihood.value(earlier) < best.value - NOTICEABLE
    return collapsing & unfinished & (still_rising | has_common_point(problem.sample, problem.family.values))
