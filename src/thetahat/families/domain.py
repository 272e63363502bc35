"""Sets of numbers, written as in mathematics: "(0, inf)", "[0, 1]", "[minimum, inf)", "0, 1, ...", "{0.2, 0.5}"."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import overload

import numpy as np

from thetahat.errors import InputError
from thetahat.numerics.batch import Mask, Numbers
from thetahat.symbolic.language import CONSTANTS, express
from thetahat.symbolic.parse import MAX_LENGTH, parse, walk

MAX_MEMBERS = 1000
_HOW = (
    "write an interval such as '(0, inf)' or '0 <= x <= 1', whole numbers such as '0, 1, ...' or '1, 2, ..., n', or a"
    " set such as '{0.2, 0.5}'"
)
_SAME = 1e-9  # relative to the size of a set's members
_INFINITY = re.compile(r"∞|\b(?:[Ii]nfinity|Inf|oo)\b")


@dataclass(frozen=True)
class Domain:
    text: str
    low: float  # infinite where the end is a formula
    high: float
    closed: tuple[bool, bool]
    whole: bool = False  # whole numbers only
    formulas: tuple[str | None, str | None] = (None, None)  # an end that names a parameter, or the trials
    atom: bool = False  # continuous, but its lower end has a probability of its own
    members: tuple[float, ...] = ()  # of a finite set that is no run of whole numbers, in order

    @property
    def discrete(self) -> bool:
        return self.whole or bool(self.members)

    def nearest(self, x: Numbers) -> Numbers:
        """The value of a discrete set that is nearest to x."""
        if not self.members:
            return np.rint(x)
        members = np.array(self.members)
        return np.where(np.isnan(x), x, members[((members[1:] + members[:-1]) / 2).searchsorted(x)])[()]

    def inward(self, x: Numbers, side: int) -> Numbers:
        """The first value of a discrete set that is met on going inward from the lower (-1) or upper (+1) end x."""
        if not self.members:
            return side * np.floor(side * x + 1e-6) + 0.0
        members = np.sort(side * np.array(self.members))
        last = members.searchsorted(side * x + self.rounding, "right") - 1
        return np.where(np.isnan(x), x, side * members[np.maximum(last, 0)])[()]

    @property
    def rounding(self) -> float:
        return _SAME * max(abs(self.low), abs(self.high))

    @property
    def step(self) -> float:
        """X > x - step takes in the mass at x, so the whole set is (low - step, high]."""
        return 1.0 if self.whole else math.ulp(self.low) if self.atom else 0.0

    @property
    def above_atom(self) -> float:
        """Where an integral starts, so as to leave out the mass at the lower end."""
        return self.low + max(self.step, 1e-300)

    def has_mass(self, x: Numbers) -> Mask:
        """Whether an exact value has a probability, and not a density."""
        return x == self.low if self.atom else np.broadcast_to(self.whole, np.shape(x))

    @overload
    def contains(self, x: Numbers) -> Mask: ...
    @overload
    def contains(self, x: float) -> bool: ...
    def contains(self, x: Numbers | float) -> Mask | bool:
        """Whether x lies between the numerical ends, or is a member."""
        if self.members:
            return abs(x - self.nearest(np.asarray(x, float))) <= self.rounding
        above = x >= self.low if self.closed[0] and self.low > -math.inf else x > self.low
        below = x <= self.high if self.closed[1] and self.high < math.inf else x < self.high
        return above & below

    def __str__(self) -> str:
        return self.text


def parse_domain(text: str, names: Iterable[str] = ()) -> Domain:
    """`names` are parameters, which hide the constants of the same name."""
    if not isinstance(text, str) or len(text) > MAX_LENGTH:
        raise InputError(f"{text!r:.60} is not a range: {_HOW}.")
    return _parse_domain(text.strip(), frozenset(CONSTANTS.keys() - set(names)))


@lru_cache(maxsize=256)
def _parse_domain(text: str, constants: frozenset[str]) -> Domain:
    spelled = _INFINITY.sub("inf", text).replace("…", "...")
    enclosed = spelled.startswith(("(", "[", "{")) and spelled.endswith((")", "]", "}"))
    items = between_commas(spelled[1:-1] if enclosed else spelled)
    whole = not (enclosed and spelled[0] != "{" and len(items) == 2 and "..." not in items)
    if len(items) < 2 or not all(items):
        raise InputError(f"{text!r} is not a range: {_HOW}.")
    if spelled[0] == "{" and (members := _members(text, items, constants)):
        return Domain(text, members[0], members[-1], (True, True), members=members)
    ends = _ends_of_counts(text, items, constants) if whole else items
    low, high = (_number(end, constants) for end in ends)
    formulas = (ends[0] if low is None else None, ends[1] if high is None else None)
    low, high = -math.inf if low is None else low, math.inf if high is None else high
    if not low < high:
        raise InputError(f"The range {text!r} is empty: its lower end must be below its upper end.")
    closed = (
        (whole or spelled[0] == "[") and (low > -math.inf or bool(formulas[0])),
        (whole or spelled[-1] == "]") and (high < math.inf or bool(formulas[1])),
    )
    return Domain(text, low, high, closed, whole, formulas)


def between_commas(text: str) -> list[str]:
    """The parts between the commas that are not inside brackets."""
    items, depth = [""], 0
    for character in text:
        depth += (character in "([{") - (character in ")]}")
        if character == "," and not depth:
            items.append("")
        else:
            items[-1] += character
    return [item.strip() for item in items]


def _members(text: str, items: list[str], constants: frozenset[str]) -> tuple[float, ...]:
    """Of "{0.2, 0.5, 0.8}" or "{0.1, 0.2, ..., 0.9}"; none if it is endless, has names, or counts in steps of 1."""
    found = [None if item == "..." else _number(item, constants) for item in items]
    numbers = [number for number in found if number is not None and math.isfinite(number)]
    gap = found.index(None) if None in found else 0
    if len(numbers) < len(found) - (items[gap] == "..." and 1 < gap < len(items) - 1):
        return ()
    if all(number.is_integer() for number in numbers) and set(np.diff(numbers[: gap or None])) == {1.0}:
        return ()
    if gap:
        step = numbers[1] - numbers[0]
        count = (numbers[-1] - numbers[0]) / (step or math.nan)
        if not (
            0 < count < MAX_MEMBERS and np.allclose(steps := (np.array(numbers) - numbers[0]) / step, steps.round())
        ):
            raise InputError(f"{text!r} does not reach its end in even steps, of which there may be {MAX_MEMBERS:,}.")
        numbers = [float(f"{each:.14g}") for each in np.linspace(numbers[0], numbers[-1], round(count) + 1)]
    if len(set(numbers)) < len(numbers):
        raise InputError(f"The set {text!r} has a value twice.")
    return tuple(sorted(numbers))


def _ends_of_counts(text: str, items: list[str], constants: frozenset[str]) -> list[str]:
    """Of "0, 1", "0, 1, ...", "1, 2, ..., n" or "..., -1, 0, 1, ..."."""
    endless = items[0] == "..."
    items = items[endless:]
    listed = items[: items.index("...")] if "..." in items else items
    after = items[len(listed) + 1 :]
    if not listed or len(after) > 2 or "..." in after:
        raise InputError(f"{text!r} is not a range: {_HOW}.")
    for run in (listed, after):
        names = {node.text for item in run for node in walk(parse(item)) if node.kind == "name"} - constants
        # Any whole number will do for a parameter, to see whether the steps are 1.
        numbers = [express(item, dict.fromkeys(names, express("12", {}))).constant or 0.0 for item in run]
        if not all(number.is_integer() and number == numbers[0] + i for i, number in enumerate(numbers)):
            if run is after and numbers == [math.inf]:
                continue
            raise InputError(f"{text!r} does not count whole numbers in steps of 1: {_HOW}.")
    return ["-inf" if endless else listed[0], after[-1] if after else "inf" if "..." in items else listed[-1]]


def _number(end: str, constants: frozenset[str]) -> float | None:
    if any(node.kind == "name" and node.text not in constants for node in walk(parse(end))):
        return None
    return express(end, {}).constant
