"""Components: which have collapsed, and how they are numbered.

The likelihood of a mixture is unbounded as a component shrinks onto one row, and near each such singularity lie regular
maxima with a narrow component on a few rows that happen to be close. They say nothing of the population (McLachlan and
Peel 2000, Finite Mixture Models, section 3.10), so they are no candidates. As in Hathaway (1985), the rule compares the
components' spreads, and so has no units.
"""

from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np

from thetahat.data.sample import EXACT
from thetahat.estimation.problem import Problem
from thetahat.estimation.solution import Solution
from thetahat.families.composed.base import Group, Part
from thetahat.likelihood import distribution
from thetahat.numerics.batch import NO, Index, Mask, choose, pick, some
from thetahat.numerics.objective import decoupled
from thetahat.numerics.tolerances import BOUNDARY

FEW_ROWS, NARROWER = 10, 10  # a component has collapsed if it has fewer rows, and is so many times as narrow as another
# Unless it stands apart from the others, with three rows or more that are not as good as tied.
_NO_NEIGHBOURS, _LEAST_APART, _NARROWEST = 1e-3, 2.5, 1e4


def has_collapsed_component(problem: Problem, u: np.ndarray, index: Index = None) -> Mask:
    family, collapsed = problem.family, cast(Mask, np.False_)  # which can be negated, as Python's False cannot
    if not family.groups or not some(pick(problem.has_densities, index)):
        return collapsed
    sample = problem.pilot.sample if problem.pilot else problem.sample
    sample = sample if index is None else sample.take_samples(index)
    params = problem.likelihood.select(index).parameters.in_rows(u, sample)
    exact = np.ones(sample.x.shape, bool) if sample.kind is None else sample.kind == EXACT
    for group, shares in zip(family.groups, distribution.memberships(family, sample.x, params)):
        own = np.where(exact, np.nan_to_num(shares), 0.0)
        if (few := (rows := sample.count(own)) < FEW_ROWS).any():
            spreads = _spreads(group.components, distribution.with_weights(family, params), u.shape[1:])
            narrower = np.fmax.reduce(spreads) / spreads
            # About how many rows the others put within their own width of it. With none, it is no accident.
            alone = sample.count(own * (1 - own)) * narrower < _NO_NEIGHBOURS
            apart = alone & (rows > _LEAST_APART) & (narrower < _NARROWEST)
            collapsed = collapsed | (few & (narrower > NARROWER) & ~apart).any(0)
    return collapsed


def _spreads(components: Sequence[Part], params: distribution.Params, batch: tuple[int, ...]) -> np.ndarray:
    """Between the quartiles; of the logarithm, if every component is positive, since their sizes may differ vastly."""
    logged = all(each.family.values.low >= 0 for each in components)
    quartiles = np.array([[_quantile(each, q, params, batch) for each in components] for q in (0.25, 0.75)])
    spreads = np.diff(np.log(quartiles) if logged else quartiles, axis=0)[0]
    return np.where(spreads < np.inf, spreads, np.nan)


def _quantile(component: Part, q: float, params: distribution.Params, batch: tuple[int, ...]) -> np.ndarray:
    """Of a typical row. That of a count is spread evenly over its unit, so that two components seldom tie."""
    family = component.family
    own = {name: np.median(v, -1) if np.ndim(v) else v for name, v in component.values(params).items()}
    found = distribution.quantile(family, q, own)
    if family.discrete:
        excess = np.exp(distribution.log_tail(family, found, own, upper=False)) - q
        found = found - excess / np.exp(distribution.log_density(family, found, own))
    return np.broadcast_to(found, batch)


def renumbered(problem: Problem, solution: Solution) -> Solution:
    """With the components that could swap places in the order of their medians."""
    if not problem.family.groups or not some(solution.has_estimate):
        return solution
    parameters, names = problem.parameters, problem.parameters.names
    u, active, moved = solution.u, solution.active, NO
    for members, driven_weights in _exchangeable(problem):
        params = distribution.with_weights(problem.family, parameters.in_rows(u, problem.sample))
        medians = np.array([_quantile(part, 0.5, params, u.shape[1:]) for part, _ in members])
        if some(swaps := solution.has_estimate & (np.diff(medians, axis=0) < 0).any(0)):
            order, owned = medians.argsort(0), [own for _, own in members]
            values = _permuted(parameters.values(u), names, owned, order)
            values[[name.partition(":")[0] in driven_weights for name in names]] *= -1  # the odds of the other one
            u = np.where(swaps, np.clip(parameters.coordinates(list(values)), -BOUNDARY, BOUNDARY), u)
            active = np.where(swaps, _permuted(active, [link.name for link in parameters.links], owned, order), active)
            moved = moved | swaps
    if not some(moved):
        return solution
    hessian = decoupled(problem.likelihood(u).hessian, active)
    return choose(moved, solution._replace(u=u, active=active, hessian=hessian), solution)


def _exchangeable(problem: Problem) -> Iterator[tuple[list[tuple[Part, list[str]]], set[str]]]:
    """Sets of components of one family that nothing known tells apart, each with the names of what is its alone; and
    their weights that have a formula."""
    known, predictors = problem.sample.known, {each.name: each for each in problem.parameters.predictors}
    for group in problem.family.groups[1 if "cause" in known else 0 :]:
        sets: dict[object, list[tuple[Part, list[str]]]] = {}
        driven = predictors.keys() & set(group.weights)
        for part, own in _owned(group._replace(weights=()) if driven else group):
            if not known.keys() & set(own):
                terms = tuple(tuple(predictors[name].design.names) if name in predictors else () for name in own)
                names = [each for name in own for each in (predictors[name].names if name in predictors else [name])]
                sets.setdefault((part.family, terms), []).append((part, names))
        yield from ((members, driven) for members in sets.values() if len(members) > 1)


def _owned(group: Group) -> Iterator[tuple[Part, list[str]]]:
    shared = set.intersection(*(set(part.names.values()) for part in group.components))
    for i, part in enumerate(group.components):
        yield part, [*group.weights[i : i + 1], *(name for name in part.names.values() if name not in shared)]


def _permuted(values: np.ndarray, names: Sequence[str], owned: Sequence[list[str]], order: np.ndarray) -> np.ndarray:
    values = values.copy()
    for alike in zip(*owned):
        if all(name in names for name in alike):
            rows = [names.index(name) for name in alike]
            values[rows] = np.take_along_axis(values[rows], order, 0)
    return values
