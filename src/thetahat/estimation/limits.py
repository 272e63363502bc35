"""The simpler families that a family tends to. Each is fitted too, since the supremum may be its maximum."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from thetahat.data.design.recipes import Designs
from thetahat.data.observations import Observations
from thetahat.data.sample import Known
from thetahat.data.support import known_ends
from thetahat.estimation.problem import Problem, Request
from thetahat.estimation.search import Search
from thetahat.estimation.solution import Solution
from thetahat.estimation.strategies.boundary import WELL_DETERMINED
from thetahat.families.composed.simplex import simplexes
from thetahat.families.family import Family
from thetahat.families.records import Limit
from thetahat.families.registry import lookup
from thetahat.likelihood.predictors.link_functions import link_function
from thetahat.numerics.batch import YES, Mask, diagonal, every, scalar, some
from thetahat.numerics.linear import covariance

_ALL_BUT_REACHED = 0.5  # in height: what one standard error costs


class LimitModel(NamedTuple):
    family: Family
    designs: Designs
    known: Callable[[Known], Known]  # from what the larger model is given to what this one is
    applies: Mask  # the samples of a batch that it is a limit for

    def on(self, observations: Observations) -> Request:
        return Request(self.family, observations.with_known(self.known), self.designs)


def limit_model(problem: Problem, limit: Limit) -> LimitModel | None:
    """None if what is known rules it out."""
    sample, family = problem.sample, lookup(limit.family)
    if limit.truncated and (sample.below is None or "exposure" in sample.known):
        return None
    if limit.idle and "cause" in sample.known:
        return None
    fixed = sample.known.keys() & problem.parameters.family.params.keys()
    fixed -= _dropped(problem.family, limit)
    if not fixed <= limit.keeps.keys() - limit.runs.keys() or (designs := designs_in_limit(problem, limit)) is None:
        return None

    applies, support = YES, family.values
    if problem.family.atom and not family.atom and not family.discrete:  # which gives an exact 0 no probability
        applies = applies & (sample.ends()[1] > 0).all(-1)
    if problem.family.groups and family.support != problem.family.support:  # what is left may not reach every row
        ends = [end for end in (*sample.ends(), sample.below, sample.above) if end is not None]
        applies = applies & np.all([(support.contains(end) | np.isinf(end)).all(-1) for end in ends], 0)
    constants = {name: scalar(value) for name, value in limit.fixed.items()}
    if limit.truncated and sample.below is not None:  # its support starts at the lowest window
        least = sample.below.min(-1)
        applies = applies & support.contains(least + support.whole)
        if support.formulas[0]:  # each sample of a batch has its own, which makes it a column
            constants[support.formulas[0]] = least if not least.ndim else least[:, None].repeat(sample.rows, 1)
    known = partial(_known_in_limit, limit, _dropped(problem.family, limit), constants)
    if fixed and any(support.formulas):  # a fixed value may become an end of the support that rules out a row
        (low, high), (lower, upper) = known_ends(family, known(sample.known)), sample.ends()
        applies = applies & ((upper >= low) & (lower <= high)).all(-1)
    return LimitModel(family, designs, known, applies) if some(applies) else None


def may_be_higher(search: Search, limit: Limit) -> bool:
    """Unless the family itself declares it, a limit is left alone where the maximum is well determined."""
    best, links = search.best, search.problem.parameters.links
    if not (search.problem.unhinted or search.problem.family.parts) or not some(best.regular):
        return True
    running = [j for j, link in enumerate(links) if link.name in limit.runs]
    settled = ~best.active & (diagonal(covariance(best.hessian)) < WELL_DETERMINED)
    return not every(best.regular & settled[running].any(0))


def counts_as_supremum(search: Search, limit: Solution) -> Mask:
    """Without hints, nobody has made sure that the search would have found any point that is higher than the limit.

    So it counts beside a regular maximum, or where the search has all but reached it. A singularity never does.
    """
    best = search.best
    if not search.problem.unhinted:
        return YES
    if search.problem.family.groups:  # a smaller model is all that is left where every component collapses
        return limit.value < np.inf
    return (limit.value < np.inf) & (best.regular | (limit.value < best.value + _ALL_BUT_REACHED))


def _dropped(family: Family, limit: Limit) -> set[str]:
    """The parameters of a component that vanishes, apart from its weight."""
    return set(limit.idle).difference(limit.keeps, *simplexes(family))


def _known_in_limit(limit: Limit, dropped: set[str], constants: Known, known: Known) -> Known:
    return {limit.keeps.get(name, name): value for name, value in known.items() if name not in dropped} | constants


def designs_in_limit(problem: Problem, limit: Limit) -> Designs | None:
    """Each formula, under the parameter of the limit that it drives. A scale that runs away leaves its slopes behind.

    None where the limit is no smooth regression on the same columns.
    """
    simpler, gone = lookup(limit.family), set(limit.idle) - limit.keeps.keys()
    designs = {name: each for name, each in problem.parameters.designs.items() if name not in gone}
    names = dict(limit.keeps)
    for each in problem.parameters.predictors:
        is_scale = each.name == problem.family.regress and each.link.name == "log" and not each.design.offsets
        is_scale = is_scale and each.preconditioner.spans_constant
        if is_scale and simpler.regress and link_function(simpler.domains[simpler.regress]).name == "log":
            names.setdefault(each.name, simpler.regress)
    smooth = not limit.truncated and not any(simpler.values.formulas)
    if smooth and designs.keys() <= names.keys():
        return {names[name]: each.driving(names[name]) for name, each in designs.items()}
    return None if problem.has_covariates else {}
