"""Whether one model lies within another, and where: inside its space, on its boundary, or at a limit."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from thetahat.data.observations import Observations
from thetahat.data.sample import Sample
from thetahat.data.stored.observations import StoredObservations
from thetahat.data.support import known_ends
from thetahat.families.family import SIZES, Family
from thetahat.families.records import Limit
from thetahat.families.registry import lookup
from thetahat.numerics.batch import Numbers
from thetahat.numerics.jets import JetFunction
from thetahat.symbolic.codegen import elementwise

Values = Mapping[str, Numbers | float]  # parameter -> a number or a column; NaN where it may be anything


class Place(NamedTuple):
    """Where a smaller model lies in a larger family."""

    values: Values  # of the larger family's parameters; NaN too for those that run to a limit
    limits: tuple[Limit, ...] = ()  # those taken on the way


class Nesting(NamedTuple):
    values: Values  # as in `Place`
    on_boundary: list[str]  # the larger model's estimated parameters that the smaller puts on the boundary
    limits: int  # how many limits of the larger model lie between the two
    ends: int  # how many ends of the support the larger estimates and the smaller holds
    regular: bool  # false at a limit where the support gains an end, since no chi-square law holds there
    idle: Sequence[str] = ()  # the parameters of the components that the smaller model lacks


def nesting(
    small: Family, small_fixed: Values, large: Family, fixed: Values, below: np.ndarray | None = None
) -> Nesting | None:
    """How `small`, with the parameters in `small_fixed` at those values, lies within `large` with its `fixed` ones.

    `below` is the truncation of the larger model's rows. Parameters that are not named may be anything, so the caller
    counts the degrees of freedom.
    """
    low, _ = known_ends(small, dict(small_fixed))
    cut = below is not None and np.all(below >= low - small.values.step) and _knows_ends(small, small_fixed)
    found = [
        place
        for place in places(large, small, {name: small_fixed.get(name, math.nan) for name in small.params})
        if all(_equal(place.values[name], value) for name, value in fixed.items() if name in large.params)
        and (cut or not any(limit.truncated for limit in place.limits))
    ]
    if not found:
        return None
    values, limits = min(found, key=lambda place: len(place.limits))
    free = {name: domain for name, domain in large.domains.items() if name not in fixed}
    on_boundary = [
        name
        for name, domain in free.items()
        if any(closed and np.all(values[name] == end) for closed, end in zip(domain.closed, (domain.low, domain.high)))
    ]
    if large.periodic in free:  # an angle and a length are polar coordinates, and their origin is no boundary
        on_boundary = []
    ends = {
        name for _, name, _, _ in large.expressions.moving_ends if name in free and not np.isnan(values[name]).any()
    }
    regular = all(limit.truncated or not lookup(limit.family).expressions.moving_ends for limit in limits)
    return Nesting(
        values, on_boundary, len(limits), len(ends), regular, [name for each in limits for name in each.idle]
    )


def places(large: Family, small: Family, values: Values) -> Iterator[Place]:
    """Each way in which the declarations lead from the larger family down to the smaller one at these values."""
    if same_family(large, small):
        yield Place(values)
        return
    if large.chances == list(large.params) and _codes(large).keys() == _codes(small).keys():  # any table of its labels
        yield Place(dict.fromkeys(large.params, math.nan))
    for case in large.relations.cases:
        simpler = lookup(case.family)
        for inner, limits in places(simpler, small, values) if _is_step(large, simpler, small) else ():
            if all(_equal(inner[name], value) for name, value in case.fixed.items()):
                arguments = (np.asarray(inner[name], float)[()] for name in simpler.params)
                yield Place(dict(zip(case.at, _formulas(simpler, tuple(case.at.values()))(*arguments))), limits)
    for at_end, (name, renamed) in large.relations.on_boundary.items():
        for inner, limits in places(lookup(name), small, values):
            others = {own: inner[renamed.get(own, own)] for own in large.params if own != at_end}
            yield Place(others | {at_end: large.domains[at_end].low}, limits)
    for limit in large.relations.limits if large.hints or large.parts else ():  # the law at SciPy's is not known
        if not _is_step(large, lookup(limit.family), small):
            continue
        for inner, limits in places(lookup(limit.family), small, values):
            if all(_equal(inner[name], value) for name, value in limit.fixed.items()):
                kept = {own: inner[name] for own, name in limit.keeps.items() if own not in limit.runs}
                yield Place(dict.fromkeys(large.params, math.nan) | kept, (*limits, limit))


def _is_step(large: Family, simpler: Family, small: Family) -> bool:
    """Components could be simplified in endless orders, so they are dropped first, and then taken in turn."""
    count = len(large.parts)
    if count < 2 or len(simpler.parts) != count:
        return count < 2 or len(small.parts) < count
    if len(small.parts) != count:
        return False
    changed, differ = (
        [not same_family(a.family, b.family) for a, b in zip(large.parts, f.parts)] for f in (simpler, small)
    )
    return changed.index(True) == differ.index(True) if any(changed) and any(differ) else not any(changed + differ)


def same_family(one: Family, other: Family) -> bool:
    """A typed family is still the same after it has been pickled, or typed again."""
    if one.parts and other.parts:  # whose names may differ, as in the order of what is shared
        alike = one.params == other.params and one.support == other.support and one.pdf == other.pdf
        return alike and all(same_family(a.family, b.family) for a, b in zip(one.parts, other.parts))
    parts = ("name", "params", "support", "pdf", "logpdf", "where")
    return one is other or all(getattr(one, part) == getattr(other, part) for part in parts)


def same_rows(small: Family, first: Observations, large: Family, second: Observations) -> bool:
    """Whether two samples say the same, within the support of the family that the first was checked against."""
    if isinstance(first, StoredObservations) and isinstance(second, StoredObservations):
        return first.summary.matches(second.summary)
    sample, other = first.at_hand, second.at_hand
    if sample.rows != other.rows:
        return False
    if large.levels and (codes := _codes(small)):  # the same labels may be in another order
        as_small = np.array([codes.get(str(level), np.nan) for level in large.levels])
        other = replace(other, x=as_small[other.x.astype(np.intp)])
        if np.isnan(other.x).any():
            return False
    low, high = known_ends(small, sample.known)
    low = low - small.values.step

    def facts(sample: Sample) -> Iterator[Numbers | float]:
        lower, upper = sample.ends()
        lower = np.where(lower == upper, lower - small.values.step, lower)
        window = (low if sample.below is None else sample.below, high if sample.above is None else sample.above)
        yield from (np.clip(end, low, high) for end in (lower, upper, *window))
        yield 1.0 if sample.weights is None else sample.weights
        yield from (sample.known.get(name, 1.0) for name in ("trials", *SIZES))

    return all(np.all(mine == theirs) for mine, theirs in zip(facts(sample), facts(other)))


def _codes(family: Family) -> dict[str, Any]:
    """The x that stands for each of its labels, or of its table's numbers."""
    if family.levels:
        return {str(level): j for j, level in enumerate(family.levels)}
    return {str(value): value for value in family.table or ()}


def _knows_ends(family: Family, small_fixed: Values) -> bool:
    return all(name in small_fixed for _, name, _, _ in family.expressions.moving_ends)


def _equal(one: Numbers | float, other: Numbers | float) -> bool:
    return bool(np.allclose(one, other, rtol=1e-12, atol=0))


@lru_cache(maxsize=64)
def _formulas(family: Family, formulas: tuple[str, ...]) -> JetFunction:
    names = family.symbols
    return elementwise([family.express(formula, names) for formula in formulas], list(family.params))
