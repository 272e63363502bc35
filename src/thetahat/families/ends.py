"""The same family with the ends of its support for parameters, since a search can rest on the bound of one parameter
but not on a wall that two of them move."""

from collections.abc import Collection
from dataclasses import fields
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from thetahat.families.family import Family, restore
from thetahat.symbolic.algebra import Expr, symbol
from thetahat.symbolic.calculus import differentiator

_NAMES = ("lower_end", "upper_end")


class ByEnds(NamedTuple):
    """The estimated parameters of the usual family are `matrix @ (those of this one) + shift`."""

    family: Family
    usual: dict[str, str]  # each parameter that was replaced, as a formula
    matrix: np.ndarray
    shift: np.ndarray


@lru_cache(maxsize=256)
def by_ends(family: Family, fixed: Collection[str]) -> ByEnds | None:
    """None unless an end is a linear function of two estimated parameters whose ranges then take care of themselves."""
    free = [name for name in family.params if name not in fixed]
    symbols = {name: symbol(name) for name in (*family.params, "trials")}
    ends = {end: family.express(formula, symbols) for end, formula in enumerate(family.values.formulas) if formula}
    movers = [name for name in free if any(name in end.symbols for end in ends.values())]
    if family.discrete or len(movers) != 2 or all(len(end.symbols) < 2 for end in ends.values()):
        return None
    slopes = np.array([[differentiator(name)(end).constant for name in free] for end in ends.values()], float)
    rests = [end - sum((s * symbols[n] for s, n in zip(row, free)), Expr()) for row, end in zip(slopes, ends.values())]
    if np.isnan(slopes).any() or any(rest.constant is None for rest in rests) or set(_NAMES) & family.params.keys():
        return None

    def on_line(name: str) -> bool:
        return (family.domains[name].low, family.domains[name].high) == (-np.inf, np.inf)

    replaced = sorted(movers, key=on_line, reverse=True)[: len(ends)]
    forward, offset, names = np.eye(len(free)), np.zeros(len(free)), {name: name for name in family.params}
    for name, end, row, rest in zip(replaced, ends, slopes, rests):
        forward[free.index(name)], offset[free.index(name)], names[name] = row, rest.constant, _NAMES[end]
    if not np.linalg.det(forward):
        return None
    matrix = np.linalg.inv(forward)
    shift = -matrix @ offset
    for name in replaced:
        i, domain = free.index(name), family.domains[name]
        is_width = len(ends) == 2 and matrix[i].sum() == shift[i] == 0 and matrix[i, free.index(replaced[1])] > 0
        if not (on_line(name) or (is_width and (domain.low, domain.high) == (0, np.inf))):
            return None

    def formula(i: int) -> str:
        terms = [f"{factor!r} * {names[name]}" for factor, name in zip(matrix[i].tolist(), free) if factor]
        return " + ".join([*terms, repr(shift[i].item())])

    usual = {name: formula(free.index(name)) for name in replaced}
    low, high = (
        _NAMES[end] if end in ends else repr(at) for end, at in enumerate((family.values.low, family.values.high))
    )
    declaration: dict[str, Any] = {item.name: getattr(family, item.name) for item in fields(family)} | {
        "params": {names[name]: "(-inf, inf)" if name in usual else text for name, text in family.params.items()},
        "support": f"[{low}, {high}]",
        "where": usual | dict(family.where),
        **dict.fromkeys(("sample", "scipy", "start", "regress")),
    }
    return ByEnds(restore(type(family), declaration), usual, matrix, shift)
