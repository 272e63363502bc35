"""What a SciPy distribution allows, found by asking it: the ranges of its shapes, and the ends of its support."""

import math
import warnings
from collections.abc import Sequence

import numpy as np

from thetahat.families.records import SciPyDistribution
from thetahat.symbolic.algebra import Expr, lift, symbol

_SHAPES = (0.3, 0.8, 1.7, 3.0, 6.0, 12.0, 25.0, -0.4, -2.0)  # where to look at the support
_PROBES = np.sinh(np.linspace(-30, 30, 1201)) / 1000  # where to ask whether a shape is allowed: to 5e9, 5% apart
_EXACT = 1e-11  # relative: a formula that is so near to an end at every probe is that end


def shape_names(distribution: SciPyDistribution) -> list[str]:
    return [name.strip() for name in (distribution.shapes or "").split(",") if name.strip()]


def shape_ranges(distribution: SciPyDistribution) -> dict[str, str]:
    """SciPy's own distributions list their ranges, for `scipy.stats.fit`; any other is asked what it accepts."""
    names = shape_names(distribution)
    listed = {info.name: info for info in getattr(distribution, "_shape_info", list)()}
    ranges = {}
    for j, name in enumerate(names):
        if info := listed.get(name):
            (low, high), closed = info.endpoints, info.inclusive
            if info.integrality and (hasattr(distribution, "logpmf") or _refuses_halves(distribution, len(names), j)):
                first = f"{info.domain[0]:.0f}" if low > -math.inf else "..., -1, 0"
                ranges[name] = f"{first}, ..."
                continue
        else:
            low, high = _accepted_range(distribution, len(names), j)
            closed = _allowed(distribution, len(names), j, np.array([low, high])).tolist()
        ranges[name] = interval(f"{low:.17g}", f"{high:.17g}", closed)
    return ranges


def _allowed(distribution: SciPyDistribution, count: int, j: int, values: np.ndarray) -> np.ndarray:
    """Whether shape j may have each of these values, at any of many values of the other shapes."""
    others = np.random.default_rng(0).choice(_PROBES, (count, 200))
    others[:, :100] = np.random.default_rng(0).choice(_SHAPES, (count, 100))
    shapes = np.broadcast_arrays(*others[:j], values[:, None], *others[j + 1 :])
    with warnings.catch_warnings(action="ignore"):
        return ~np.isnan(distribution.support(*shapes)[0] + shapes[0]).all(1)


def _refuses_halves(distribution: SciPyDistribution, count: int, j: int) -> bool:
    return not _allowed(distribution, count, j, np.arange(10) + 0.5).any()


def _accepted_range(distribution: SciPyDistribution, count: int, j: int) -> tuple[float, float]:
    """The least range that holds all that shape j is allowed to be."""

    def end(inside: float, outside: float) -> float:
        for _ in range(60):
            middle = (inside + outside) / 2
            allowed = _allowed(distribution, count, j, np.array([middle]))[0]
            inside, outside = (middle, outside) if allowed else (inside, middle)
        return round(outside, 14) + 0.0

    found = np.flatnonzero(_allowed(distribution, count, j, _PROBES))
    if not len(found):
        return -math.inf, math.inf
    first, last = found[0], found[-1]
    low = end(_PROBES[first], _PROBES[first - 1]) if first else -math.inf
    return low, end(_PROBES[last], _PROBES[last + 1]) if last + 1 < len(_PROBES) else math.inf


def standard_ends(distribution: SciPyDistribution, shapes: Sequence[str]) -> tuple[Expr, Expr]:
    """Each is a number, or a sum of multiples of the shapes and their inverses.

    Any other counts as infinite: the density is 0 beyond it, which confines the search.
    """
    rng = np.random.default_rng(0)
    values = rng.choice(_SHAPES, (len(shapes), 2000))
    values[:, 1000:] *= np.exp(rng.normal(size=(len(shapes), 1000)))
    with warnings.catch_warnings(action="ignore"):
        low, high = (np.broadcast_to(end, 2000) for end in distribution.support(*values))
    allowed = ~np.isnan(low)
    terms = [lift(1.0), *(symbol(name) ** power for power in (1, -1) for name in shapes)]
    table = np.concatenate([np.ones((1, 2000)), values, 1 / values]).T[allowed]
    lower, upper = (_fitted(end[allowed], terms, table) for end in (low, high))
    return lower or lift(-math.inf), upper or lift(math.inf)


def _fitted(end: np.ndarray, terms: list[Expr], table: np.ndarray) -> Expr | None:
    """The sum of multiples of the terms that equals the end; `table` has a column of values for each."""
    if not len(end) or not np.isfinite(end).all():
        return None
    if (end == end[0]).all():
        return lift(end[0])
    multiples, _, rank, _ = np.linalg.lstsq(table, end)
    multiples = np.array([float(f"{each:.13g}") for each in np.where(abs(multiples) < _EXACT, 0.0, multiples)])
    if rank < len(terms) or (abs(table @ multiples - end) > _EXACT * (abs(table) @ abs(multiples))).any():
        return None
    return sum((term * float(multiple) for term, multiple in zip(terms, multiples)), Expr())


def interval(low: str, high: str, closed: Sequence[bool]) -> str:
    return f"{'[' if closed[0] and low != '-inf' else '('}{low}, {high}{']' if closed[1] and high != 'inf' else ')'}"
