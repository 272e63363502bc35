"""Holding rows against the family's support and their truncation windows."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from operator import itemgetter

import numpy as np

from thetahat.data.given import Given
from thetahat.data.observations import Observations
from thetahat.data.sample import BLANK, EXACT, INTERVAL, RIGHT, Sample, classify
from thetahat.families.family import Family
from thetahat.io.table import Column
from thetahat.numerics.batch import Mask, Numbers
from thetahat.numerics.jets import JetFunction
from thetahat.symbolic.algebra import symbol
from thetahat.symbolic.codegen import elementwise

_LARGEST = 1e70
_SLICE = 32_768
_UNLESS_GIVEN = {"x": None, "kind": np.int8(EXACT), "upper": None, "below": -np.inf, "above": np.inf}


def plainly_inside(family: Family, column: Column) -> bool:
    """The quick way to accept the commonest input. A missing value fails both comparisons."""
    x, support = column.values, family.values
    if support.whole or column.censoring is not None or x.dtype != float or not (x.flags.c_contiguous and len(x)):
        return False
    least, greatest = x.item(x.argmin()), x.item(x.argmax())
    return support.low < least and greatest < support.high and of_usual_size(least, greatest)


def of_usual_size(least: float, greatest: float) -> bool:
    """Beyond these sizes, the powers in a Hessian leave the range of floating point."""
    return 1 / _LARGEST < max(-least, greatest) < _LARGEST or least == greatest == 0


def check(family: Family, given: Given, sample: Sample) -> bool:
    """Refuse values outside the support. True if the sample can stand as it is, False if it needs `confine`."""
    x, support = sample.x, family.values
    least, greatest = x[x.argmin()], x[x.argmax()]
    if family.periodic:
        given.require("x", np.isfinite(x), "must be finite")
        return True
    low, high = known_ends(family, sample.known)
    if support.whole and not _whole(x):
        given.refuse("x", np.floor(x) != x, f"must be whole numbers for {family.name}")
    if support.members:
        exact = True if sample.kind is None else sample.kind == EXACT
        given.require("x", support.contains(x) | np.logical_not(exact), f"must be one of {support} for {family.name}")
    if not of_usual_size(least, greatest) and -np.inf < least <= greatest < np.inf:
        cause = f"must have its largest value between {1 / _LARGEST:g} and {_LARGEST:g} in size"
        given.refuse("x", abs(x) == max(-least, greatest), cause, "Give the values in other units.")
    may_touch = support.whole or (sample.kind is None and support.closed[0])
    if not (np.ndim(low) or np.ndim(high)):
        on_top = greatest == high < np.inf and support.whole and sample.kind is None
        if (low < least or (low == least and may_touch)) and (greatest < high or on_top):
            return True
    closed_low, closed_high = _closed(family, low, high)
    censored = False if sample.kind is None else sample.kind != EXACT
    # A row may be censored at the very end of the support, as a unit that has not yet been run is.
    too_low = np.where(censored, x < low - support.step, x < low if closed_low else x <= low)
    too_high = (x > high) | ((x == high) & ~np.asarray(censored | closed_high))
    given.require("x", np.isfinite(x), "must be finite")
    if too_low.any() or too_high.any():
        near = ((x == low - support.step) | (x == high)).any()
        cause = f"must lie in the support of {family.name}, {support}"
        given.refuse("x", too_low | too_high, cause, family.about.advice if near else "")
    return sample.kind is None or not (censored & ((x <= low) | (x >= high))).any()


def _whole(x: np.ndarray) -> bool:
    parts = (x[start : start + _SLICE] for start in range(0, len(x), _SLICE))
    return all((np.floor(part) == part).all() for part in parts)


def confine(family: Family, given: Given, sample: Sample, below: Numbers | None, above: Numbers | None) -> Sample:
    """The sample with each censored row cut down to the support and its window, and so perhaps of another kind."""
    if sample.rows <= _SLICE:
        return _confine(family, given, sample, below, above)
    # A slice at a time, and with a new array only where something changes, so that memory stays near the input's.
    shape = sample.x.shape
    sources = {"x": sample.x, "kind": sample.kind, "upper": sample.upper, "below": below, "above": above}
    arrays = {name: array if array is not None and array.shape == shape else None for name, array in sources.items()}
    used = set()
    for start in range(0, sample.rows, _SLICE):
        rows = slice(start, start + _SLICE)
        ends = (end[rows] if end is not None and end.ndim else end for end in (below, above))
        part = _confine(family, given.keep(rows), sample.map(itemgetter(rows)), *ends)
        for name, usual in _UNLESS_GIVEN.items():
            array, values = arrays[name], getattr(part, name)
            used |= set() if values is None else {name}
            values = usual if values is None else values
            if values is not None and not np.all(values == (usual if array is None else array[rows])):
                if array is None or array is sources[name]:
                    arrays[name] = array = (
                        np.full(shape, usual or 0, np.result_type(values)) if array is None else array.copy()
                    )
                array[rows] = values
    changes = {name: array if name in used else None for name, array in arrays.items()}
    return replace(sample, **changes)  # type: ignore[arg-type]  # mypy cannot tell which fields these are


def _confine(family: Family, given: Given, sample: Sample, below: Numbers | None, above: Numbers | None) -> Sample:
    support, whole, shape = family.values, family.discrete, sample.x.shape
    if sample.upper is None:
        role = "x"
        if check(family, given, sample) and above is None and (plain := _late_entry(family, sample, below)):
            return plain
        lower, upper = sample.ends()
    else:
        role = "lower"
        lower = np.where(np.isnan(sample.x), -np.inf, sample.x)
        upper = np.where(np.isnan(sample.upper), np.inf, sample.upper)
        given.require(role, lower <= upper, "must not exceed the interval's upper end")
        if (lower == upper).any():
            points = given.keep(lower == upper)
            points.columns["x"] = points.columns["lower"]
            check(family, points, Sample(lower, known=sample.known).map(lambda values: values[lower == upper]))
    exact = lower == upper
    low, high = known_ends(family, sample.known)
    low = low - support.step  # so that the support is (low, high], like every other set of values here

    below = np.broadcast_to(-np.inf if below is None else below, shape)
    above = np.broadcast_to(np.inf if above is None else above, shape)
    if whole:
        lower, upper, below, above = map(np.floor, (lower, upper, below, above))
    given.require(role, exact | (np.maximum(lower, low) < np.minimum(upper, high)), _impossible(family))
    for name, good, rule in (
        ("truncated_below", (upper > below) | (exact & (upper == below) & ~support.has_mass(upper)), "above"),
        ("truncated_above", (lower < above) | (exact & (lower == above)), "at or below"),
    ):
        advice = "For the peaks of a whole series, give threshold= (--threshold)." * (
            family.of_excesses and rule == "above"
        )
        given.require(role, good, f"must lie {rule} {name}, or the row could not have been seen", advice)
    given.require(role, np.maximum(below, low) < np.minimum(above, high), "has an empty truncation window")

    below, above = np.where(below <= low, -np.inf, below), np.where(above >= high, np.inf, above)
    lower = np.where(exact, lower, np.maximum(np.where(lower <= low, -np.inf, lower), below))
    upper = np.where(exact, upper, np.minimum(np.where(upper >= high, np.inf, upper), above))
    kind, x = classify(lower, upper)
    if whole:  # a range of one count is that count
        single = (kind != EXACT) & (np.minimum(upper, high) - np.maximum(lower, low) == 1)
        kind, x = np.where(single, np.int8(EXACT), kind), np.where(single, np.minimum(upper, high), x)
    if support.atom:  # and X <= its lower end is that end
        kind = np.where(upper == support.low, np.int8(EXACT), kind)
    # A row that fills its window has probability 1 whatever the parameters.
    blank = (kind == BLANK) | (~exact & (lower == below) & (upper == above))
    if blank.any():
        kind, x = np.where(blank, np.int8(BLANK), kind), np.where(blank, _any_value(family, x[~blank]), x)
    return Sample(
        x,
        kind if kind.any() else None,
        upper if (kind == INTERVAL).any() else None,
        sample.weights,
        below if (below > -np.inf).any() else None,
        above if (above < np.inf).any() else None,
        sample.known,
    )


def _late_entry(family: Family, sample: Sample, below: Numbers | None) -> Sample | None:
    """The quick way with the commonest truncation, if no row needs cutting down."""
    support, kind = family.values, sample.kind
    if below is None or any(support.formulas) or (kind is not None and kind.max() > RIGHT):
        return None
    if np.min(below) <= support.low - support.step or (sample.x < below).any():
        return None
    if (at_entry := sample.x == below).any():
        if (at_entry & support.has_mass(sample.x)).any():
            return None
        if kind is not None:  # censored on entry, and so never at risk
            kind = kind + (BLANK - RIGHT) * kind * at_entry.view(np.int8)
    return replace(sample, kind=kind, below=np.full(sample.x.shape, np.floor(below) if support.whole else below))


def density_rows(family: Family, sample: Sample) -> Mask:
    """Those that add a density to the likelihood, and not a probability."""
    densities = ~family.values.has_mass(sample.x)
    return densities if sample.kind is None else densities & (sample.kind == EXACT)


def count_of_densities(family: Family, observations: Observations) -> Numbers:
    """Of stored rows with an atom it is a pilot's estimate, which is 0 only if the count is."""
    if family.atom:
        return observations.at_hand.count(density_rows(family, observations.at_hand))
    return observations.count_of(EXACT) * (not family.discrete)


def known_ends(family: Family, known: Mapping[str, Numbers | float]) -> tuple[Numbers | float, Numbers | float]:
    """The ends of the support, row by row where trials or fixed parameters set them."""
    support = family.values
    if not known or support.formulas == (None, None):
        return support.low, support.high
    low, high = (_end(family, formula, tuple(known)) for formula in support.formulas)
    return low(*known.values())[0] if low else support.low, high(*known.values())[0] if high else support.high


@lru_cache(maxsize=256)
def _end(family: Family, formula: str | None, known: tuple[str, ...]) -> JetFunction | None:
    if formula is None:
        return None
    end = family.express(formula, {name: symbol(name) for name in (*family.params, "trials")})
    return elementwise([end], known) if end.symbols <= set(known) else None


def _closed(family: Family, low: Numbers | float, high: Numbers | float) -> tuple[bool, bool]:
    """An end that is set by trials or by a fixed parameter belongs to the support."""
    support = family.values
    return support.closed[0] or low is not support.low, support.closed[1] or high is not support.high


def _impossible(family: Family) -> str:
    return f"is censored to values that {family.name} cannot take (its support is {family.values})"


def _any_value(family: Family, others: np.ndarray) -> float:
    """A harmless stand-in for the x of a blank row."""
    if len(others):
        return float(others[0])
    low, high = family.values.low, family.values.high
    return next(x for x in (1.0, (low + high) / 2, low + 1, high - 1) if low < x < high)
