"""Sets of numbers, written as in mathematics: "(0, inf)", "[0, 1]", "[minimum, inf)", "0, 1, ..."."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache

from thetahat.errors import InputError
from thetahat.numerics.jets import Real
from thetahat.symbolic.language import CONSTANTS, express
from thetahat.symbolic.parse import parse, walk

_INTERVAL = re.compile(r"\s*([(\[])([^,]+),([^,]+)([)\]])\s*")
_HOW = "write an interval such as '(0, inf)' or '[0, 1]', or whole numbers such as '0, 1, ...' or '1, 2, ..., n'"


@dataclass(frozen=True)
class Domain:
    text: str
    low: float  # infinite where the end is a formula
    high: float
    closed: tuple[bool, bool]
    whole: bool = False  # whole numbers only
    formulas: tuple[str | None, str | None] = (None, None)  # an end that names a parameter, or the trials

    def contains(self, x: Real) -> Real:
        """Whether x lies between the numerical ends."""
        above = x >= self.low if self.closed[0] and self.low > -math.inf else x > self.low
        below = x <= self.high if self.closed[1] and self.high < math.inf else x < self.high
        return above & below

    def __str__(self) -> str:
        return self.text


def parse_domain(text: str) -> Domain:
    if not isinstance(text, str):
        raise InputError(f"{text!r} is not a range: {_HOW}.")
    return _parse_domain(text)


@lru_cache(maxsize=256)
def _parse_domain(text: str) -> Domain:
    interval = _INTERVAL.fullmatch(text)
    if interval:
        ends, closed = [interval[2], interval[3]], (interval[1] == "[", interval[4] == "]")
    else:
        ends, closed = _ends_of_counts(text), (True, True)
    ends = [end.strip().replace("∞", "inf") for end in ends]
    low, high = map(_number, ends)
    formulas = (ends[0] if low is None else None, ends[1] if high is None else None)
    low, high = -math.inf if low is None else low, math.inf if high is None else high
    if not low < high:
        raise InputError(f"The range {text!r} is empty: its lower end must be below its upper end.")
    closed = (
        closed[0] and (low > -math.inf or bool(formulas[0])),
        closed[1] and (high < math.inf or bool(formulas[1])),
    )
    return Domain(text.strip(), low, high, closed, not interval, formulas)


def _ends_of_counts(text: str) -> list[str]:
    items = [item.strip() for item in text.strip().strip("{}").replace("…", "...").split(",")]
    listed = items[: items.index("...")] if "..." in items else items
    after = items[len(listed) + 1 :]
    numbers = [_number(item) if item else math.nan for item in listed]
    if len(items) < 2 or not listed or len(after) > 1:
        raise InputError(f"{text!r} is not a range: {_HOW}.")
    first = numbers[0]
    if first is not None and (not first.is_integer() or numbers != [first + i for i in range(len(numbers))]):
        raise InputError(f"{text!r} does not count whole numbers in steps of 1: {_HOW}.")
    return [listed[0], after[0] if after else "inf" if "..." in items else listed[-1]]


def _number(end: str) -> float | None:
    if any(node.kind == "name" and node.text not in CONSTANTS for node in walk(parse(end))):
        return None
    return express(end, {}).constant
