"""A family whose parameters are its *landmarks*: the ends of its support, and the corners of its density.

A maximum often has a landmark on a row. Where several parameters move that landmark, this is a curve through their
space, which Newton's method cannot follow. Where it is a parameter itself, the rows bound an end and are the
breakpoints of a corner, and the search finds such a maximum like any other.
"""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from thetahat.families.family import Family
from thetahat.families.records import Reparameterization
from thetahat.families.reparameterization import reparameterized
from thetahat.symbolic.algebra import Expr, symbol
from thetahat.symbolic.calculus import substitute
from thetahat.symbolic.shape import crossing, multiplied_out
from thetahat.symbolic.write import number, written

_ENDS = ("lower_end", "upper_end")
_LETTERS = dict(zip(_ENDS, "AB"))


class _Landmark(NamedTuple):
    name: str  # if it becomes a parameter
    place: Expr
    formula: str


def by_landmarks(family: Family, known: Mapping[str, np.ndarray]) -> Family:
    """As (lower, upper) for a uniform on (m - h, m + h). The family itself if that is not needed, or cannot be done."""
    if family.discrete:
        return family
    columns = frozenset(name for name, value in known.items() if np.ndim(value))
    ends = ((name, end) for name, domain in family.domains.items() for end in (domain.low, domain.high))
    at_ends = tuple((name, end) for name, end in ends if name not in columns and known.get(name) == end)
    return _by_landmarks(family, frozenset(known), columns, at_ends) or family


@lru_cache(maxsize=256)
def _by_landmarks(
    family: Family, known: frozenset[str], columns: frozenset[str], at_ends: tuple[tuple[str, float], ...]
) -> Family | None:
    # A parameter that is fixed at an end of its range may take a corner away, as it does a right triangle's mode.
    numbers = {name: number(end) for name, end in at_ends}
    rest = {name: text for name, text in family.params.items() if name not in numbers}
    plain = family.changed(params=rest, where={**numbers, **family.where})
    if not numbers or len(plain.expressions.corners) == len(family.expressions.corners):
        plain, numbers = family, {}

    free = [name for name in family.params if name not in known]
    ends, corners = ([each for each in some if each.place.symbols.intersection(free)] for some in _landmarks(plain))
    if any(each.name in family.params or each.place.symbols & columns for each in ends + corners):
        return None
    # With too few parameters for all, the corners come first: the density is most often 0 at the ends beside them.
    found = _solved(family, free, ends + corners) or _solved(family, free, corners)
    if not found and not numbers:
        return None

    own = {landmark.name: landmark.formula for landmark, _ in found.values()}
    low, high = (
        name if name in own else formula or number(at)
        for name, formula, at in zip(_ENDS, family.values.formulas, (family.values.low, family.values.high))
    )
    params = {found[name][0].name if name in found else name: text for name, text in plain.params.items()}
    new = Reparameterization(
        params=params | dict.fromkeys(own, "(-inf, inf)"),
        usual=numbers | {name: written(value) for name, (_, value) in reversed(found.items())},
        own=own,
        support=f"[{low}, {high}]" if own.keys() & set(_ENDS) else None,
    )
    return reparameterized(family, new, report_usual=True)


def lettered(family: Family) -> Family:
    """One that is in its landmarks, with a letter for each, as a derivation would have. Its case defines them."""
    usual = family.relations.reported
    assert usual is not None
    letters = {name: re.sub("^corner", "M", _LETTERS.get(name, name)) for name in usual.at if usual.at[name] != name}
    while set(letters.values()) & {*family.params, *family.where}:
        letters = {name: letter + letter[0] for name, letter in letters.items()}

    def renamed(text: str) -> str:
        return re.sub(r"\w+", lambda word: letters.get(word[0], word[0]), text)

    case = replace(usual, at={renamed(name): formula for name, formula in usual.at.items()})
    return family.changed(
        params={renamed(name): text for name, text in family.params.items()},
        support=renamed(family.support),
        where={name: renamed(text) for name, text in family.where.items()},
        relations=replace(family.relations, cases=[case], reported=None),
    )


def _landmarks(family: Family) -> tuple[list[_Landmark], list[_Landmark]]:
    """The ends, and the corners."""
    ends = zip(_ENDS, family.expressions.ends(family.symbols), family.values.formulas)
    corners = sorted(family.expressions.corners, key=written)
    names = ["corner"] if len(corners) == 1 else [f"corner_{i + 1}" for i in range(len(corners))]
    return (
        [_Landmark(name, multiplied_out(place), formula or "") for name, place, formula in ends],
        [_Landmark(name, place, written(place)) for name, place in zip(names, corners)],
    )


def _solved(family: Family, free: Collection[str], landmarks: list[_Landmark]) -> dict[str, tuple[_Landmark, Expr]]:
    """The parameters that give way, each with its landmark and its value in terms of that and of those left by then.

    Empty if a landmark has none to give way to it.
    """
    movers = [each.place.symbols.intersection(free) for each in landmarks]
    sole = {name for names in movers if len(names) == 1 for name in names}  # which stand for their landmarks already

    def suitability(name: str) -> tuple[bool, int]:
        """Best is one whose range takes care of itself: the whole line, or a shape that moves nothing else."""
        domain = family.domains[name]
        return (domain.low, domain.high) != (-math.inf, math.inf), sum(name in names for names in movers)

    found: dict[str, tuple[_Landmark, Expr]] = {}
    for landmark in (each for each, names in zip(landmarks, movers) if len(names) > 1):
        gap = landmark.place - symbol(landmark.name)
        for name, (_, value) in found.items():
            gap = multiplied_out(substitute(gap, {name: value}))
        candidates = sorted((name for name in free if name in gap.symbols - sole), key=suitability)
        solutions = ((name, crossing(gap, name)) for name in candidates)
        if (solution := next(((name, value) for name, value in solutions if value), None)) is None:
            return {}
        found[solution[0]] = landmark, solution[1]
    return found
