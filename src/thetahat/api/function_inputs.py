"""The `start`, `bounds` and `fixed` of `maximize`, read into a flat list of parameters."""

import math
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from thetahat.api.inputs import number_in
from thetahat.data.arguments import is_float
from thetahat.data.sample import Known
from thetahat.errors import InputError, brief
from thetahat.families.domain import Domain
from thetahat.families.family import BuiltIn, Family
from thetahat.families.typed import parameter_range
from thetahat.likelihood.arguments import Argument, Arguments

MAX_PARAMETERS, MAX_ENTRIES = 200, 10_000  # that are estimated, and with those that are fixed
_LINE = "(-inf, inf)"
_LISTED = 8


class Parameters(NamedTuple):
    arguments: Arguments
    ranges: Family  # which declares only its parameters
    start: np.ndarray  # of the free ones
    known: Known


def read_parameters(start: Mapping[str, Any], bounds: Mapping[str, Any], fixed: Mapping[str, Any]) -> Parameters:
    arguments = {name: _argument(f"The start of {name}", name, value) for name, value in start.items()}
    for name in keywords_among(fixed):
        arguments.setdefault(name, _argument(f"The fixed value of {name}", name, fixed[name]))
    entries = {entry: value for each in arguments.values() for entry, value in zip(each.entries, each.values.flat)}
    if len(entries) < sum(each.values.size for each in arguments.values()):
        raise InputError("Two parameters in start have the same name; give each entry a label of its own.")

    texts = dict.fromkeys(entries, _LINE)
    for name, bound in _whole_first("bounds", bounds, arguments, entries):
        texts |= _ranges(arguments[name], bound) if name in arguments else {name: _range(name, bound)}
    ranges = _family(tuple(texts.items()))

    held: dict[str, Any] = {}
    for name, value in _whole_first("fixed", fixed, arguments, entries):
        held |= _by_entry(arguments[name], value, "The fixed value") if name in arguments else {name: value}
    known: dict[str, Any] = {
        name: number_in(ranges.domains[name], f"The fixed value of {name}", held[name]) for name in held
    }
    if (count := len(entries) - len(known)) > MAX_PARAMETERS:
        raise InputError(f"There are {count:,} parameters; the limit is {MAX_PARAMETERS}.")

    # A number that is fixed reaches the function as it was given, since it may count something.
    constants = {name: fixed[name] for name, each in arguments.items() if name in fixed and not each.values.ndim}
    varying = [each for name, each in arguments.items() if name not in constants]
    origin = [_inside(name, ranges.domains[name], value) for name, value in entries.items() if name not in known]
    return Parameters(Arguments(varying, known, constants), ranges, np.array(origin), known)


def keywords_among(names: Iterable[object]) -> list[str]:
    """Those that name a whole argument, and not an entry of one."""
    return [name for name in names if isinstance(name, str) and "[" not in name]


def _argument(title: str, name: str, value: Any) -> Argument:
    if is_float(value):
        return Argument(name, np.array(float(value)))
    if np.isscalar(value) or value is None:
        raise InputError(f"{title} must be a number or an array of numbers; it is {brief(value)}.")
    try:
        values: np.ndarray = np.array(np.ma.filled(np.ma.asarray(value, float), math.nan))
    except (ValueError, TypeError, OverflowError):
        raise InputError(f"{title} must be a number or an array of numbers; it is {brief(value)}.") from None
    if not 0 < values.size <= MAX_ENTRIES:
        raise InputError(f"{title} has {values.size:,} entries; up to {MAX_PARAMETERS} can be estimated.")
    if hasattr(value, "reindex") and hasattr(value, "axes"):  # of pandas
        return Argument(name, values, tuple(value.axes), type(value))
    return Argument(name, values)


def _whole_first(
    keyword: str, given: Mapping[str, Any], arguments: Mapping[str, Argument], entries: Mapping[str, float]
) -> list[tuple[str, Any]]:
    """So that what is said of one entry overrides what is said of its array."""
    found = []
    for written, value in given.items():
        name = written if written in entries else str(written).replace(", ", ",")
        if name not in arguments and name not in entries:
            listed = ", ".join([*entries][:_LISTED]) + ", ..." * (len(entries) > _LISTED)
            raise InputError(f"{keyword} names {written!r}, but the parameters in start are {listed}.")
        found.append((name, value))
    return sorted(found, key=lambda item: item[0] not in arguments)


def _by_entry(argument: Argument, value: Any, title: str) -> dict[str, Any]:
    """From one number for all, or one for each."""
    if not argument.values.ndim or value is None or np.isscalar(value):
        return dict.fromkeys(argument.entries, value)
    try:
        return dict(zip(argument.entries, argument.flattened(value).tolist()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{title} of {argument.name} must be one number, or one for each entry: {error}.") from None


def _ranges(argument: Argument, bound: Any) -> dict[str, str]:
    """Of each entry: from one range for all, a list of ranges, or a pair whose ends are arrays."""
    entries = argument.entries
    if not argument.values.ndim or not isinstance(bound, tuple | list | np.ndarray):
        return dict.fromkeys(entries, _range(argument.name, bound))
    # Two pairs for two entries could also be the lower and the upper ends. As in SciPy's `minimize`, a list has ranges.
    listed = not isinstance(bound, tuple) or len(bound) != 2 or all(isinstance(each, tuple | str) for each in bound)
    if listed and len(bound) == len(entries) and not any(map(is_float, bound)):
        return {entry: _range(entry, each) for entry, each in zip(entries, bound)}
    if len(bound) != 2:
        raise InputError(f"The bounds of {argument.name} must be one range, or {len(entries)}: one for each entry.")
    lows, highs = (_by_entry(argument, _without_none(end, side), "A bound") for end, side in zip(bound, (-1, 1)))
    return {entry: _range(entry, (lows[entry], highs[entry])) for entry in entries}


def _without_none(end: Any, side: int) -> Any:
    return [side * math.inf if each is None else each for each in end] if isinstance(end, list | tuple) else end


def _range(name: str, bound: Any) -> str:
    """A pair includes its ends, as SciPy's do."""
    if bound is None or isinstance(bound, str):
        return _LINE if bound is None else bound
    pair = isinstance(bound, tuple | list) or np.ndim(bound) == 1
    if not (pair and len(bound) == 2 and all(end is None or is_float(end) for end in bound)):
        raise InputError(
            f"The range of {name} must be a pair such as (0, None), or text such as '(0, inf)'; it is {brief(bound)}."
        )
    low, high = map(float, _without_none([bound[0]], -1) + _without_none([bound[1]], 1))
    if not low < high:
        advice = " To hold it at one value, use fixed." * (low == high)
        raise InputError(f"The range of {name} is empty: its lower end, {low:g}, must be below {high:g}.{advice}")
    ends = (repr(end).removesuffix(".0") for end in (low, high))
    return "(["[low > -math.inf] + ", ".join(ends) + ")]"[high < math.inf]


@lru_cache(maxsize=64)
def _family(ranges: tuple[tuple[str, str], ...]) -> Family:
    domains = {name: parameter_range(name, text, {}) for name, text in ranges}
    for name, domain in domains.items():
        if domain.discrete:
            raise InputError(f"The range of {name} must be an interval; for separate values, use grid_search.")
    return BuiltIn("loglik", params={name: str(each) for name, each in domains.items()}, support=_LINE, logpdf="0")


def _inside(name: str, domain: Domain, value: float) -> float:
    """A start on a closed end moves in a little, since the coordinates have no slope there."""
    low, high = domain.low, domain.high
    start = float(number_in(domain, f"The start of {name}", float(value)))
    room = 0.01 * min(high - low, abs(start) or 1.0)
    return low + room if start == low else high - room if start == high else start
