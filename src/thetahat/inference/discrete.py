"""Intervals where parameters are whole numbers, or come from a finite set. Their ends are values of the space."""

import itertools
import math

import numpy as np

from thetahat.estimation.result import Estimation
from thetahat.estimation.strategies.enumeration import MOST_COMBINATIONS, listed_values, unless_impossible
from thetahat.inference.confidence import Bounds, Confidence
from thetahat.inference.quantity import Quantity
from thetahat.numerics.batch import columns
from thetahat.numerics.nondifferentiable import Nondifferentiable, maximize_nondifferentiable
from thetahat.numerics.tolerances import NEAR, NEGLIGIBLE


def by_enumeration(estimation: Estimation, quantity: Quantity, confidence: Confidence) -> Bounds:
    """The profile interval, from every value of a finite space: the likelihood may have no shape between them. It is
    for a quantity that depends on nothing else."""
    parameters, solution, result = estimation.parameters, estimation.solution, Bounds.blank(len(quantity))
    listed = {j: values for j, values in listed_values(parameters).items() if all(parameters.links[j].finite)}
    index = np.flatnonzero(np.isin(quantity.coordinate, list(listed)) | (len(listed) == estimation.size))
    if not (listed and len(index)) or math.prod(map(len, listed.values())) > MOST_COMBINATIONS:
        return result
    quantity = quantity.select(index)
    likelihood, top = estimation.likelihood.select(quantity.owner), columns(solution.u, quantity.owner)
    active = np.broadcast_to(np.isin(np.arange(len(top)), list(listed))[:, None], top.shape)
    rough = Nondifferentiable(*([j for j in each if j not in listed] for each in estimation.nondifferentiable))
    ends = np.full((2, len(index)), np.nan)
    for combination in itertools.product(*listed.values()):
        u = np.where(abs(top) < NEAR, top, 0.0)
        for j, member in zip(listed, combination):
            u[j] = parameters.links[j].placed(np.array(member, float), likelihood.parameters.constants_of(j))
        found = unless_impossible(likelihood, maximize_nondifferentiable(likelihood, u, active, rough))
        drop, value = quantity.of_owners(solution.value) - found.value, quantity.natural(quantity.reached(found.u))
        for end, score, outer in zip(ends, confidence.normal_scores, (np.fmin, np.fmax)):
            end[:] = np.where(drop <= score**2 / 2 + NEGLIGIBLE, outer(end, value), end)
    result.put(index, Bounds(ends[0], ends[1], np.full(len(index), "profile", object)))
    return result


def onto_values(estimation: Estimation, quantity: Quantity, found: Bounds) -> None:
    """Move the ends of such a parameter's own interval inward to the nearest values that it can have."""
    for j, link in enumerate(estimation.parameters.links if quantity.scale == "coordinate" else ()):
        own = quantity.coordinate == j
        if link.margin:  # by which it stopped short of the ends of its range
            for end, short in zip((link.domain.low, link.domain.high), link.ends):
                for bound in found.low, found.high:
                    bound[own & np.isclose(bound, short, rtol=link.margin, atol=0)] = end
        if link.domain.discrete:
            found.low[own], found.high[own] = (
                link.domain.inward(found.low[own], -1),
                link.domain.inward(found.high[own], 1),
            )
