"""Numbers rounded to the precision that they have."""

import math
from typing import SupportsFloat

MISSING = "-"


def _place(value: float, digits: int) -> int | None:
    """The power of ten of the last of so many significant digits."""
    return math.floor(math.log10(abs(value))) + 1 - digits if 0 < abs(value) < math.inf else None


def at_place(value: float, place: int | None) -> str:
    if math.isnan(value):
        return MISSING
    top = _place(value, 1)
    if top is None or place is None:
        return f"{value + 0.0:.15g}"
    place = max(place, top - 15)
    if top < place:
        return f"{round(value, -place) + 0.0:.{max(-place, 0)}f}" if -7 < place < 9 else "0"
    if -5 < top < 9 or (top > 0 and place < 3):
        return f"{round(value, -place):,.{max(-place, 0)}f}"
    return f"{value:.{top - place}e}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")


def significant(value: float, digits: int = 3) -> str:
    return at_place(value, _place(value, digits))


def measured(value: float, error: float, ends: tuple[float, float], whole: bool = False) -> tuple[str, str, str, str]:
    """An estimate, its error and the ends of its interval. The error has two digits, and the others reach at least as
    far; where there is no error, the interval's width stands in for it."""
    if whole:
        return at_place(value, 0), significant(error, 2), at_place(ends[0], 0), at_place(ends[1], 0)
    finest = _place(error, 2) if error > 1e-15 * abs(value) else _place((ends[1] - ends[0]) / 4, 2)

    def shown(number: float, extra: int) -> str:
        own = _place(number, 3)
        if own is None or (not error > 0 and len(repr(float(number))) < 12) or number == 1:
            return at_place(number, None)  # an edge is exact, and so is a value of a finite space
        if finest is None:
            return at_place(number, own)
        far = _place(number - value, 3)  # an end many errors away needs no more than its distance's digits
        return at_place(number, max(min(own, finest if far is None else max(finest, far)), finest - extra))

    return shown(value, 1), significant(error, 2), shown(ends[0], 300), shown(ends[1], 300)


def count(number: SupportsFloat) -> str:
    value = float(number)
    return f"{value:,.0f}" if value % 1 == 0 else f"{value:,.6g}"


def beside(value: float, error: float) -> str:
    """A number down to the first digit of its error, or the second if the first is small."""
    place = _place(error / 3, 1) if error > 0 else _place(value, 3)
    if place is not None and -8 < place < 0 and abs(value) < 1:
        return f"{round(value, -place) + 0.0:.{-place}f}"
    return at_place(value, place)
