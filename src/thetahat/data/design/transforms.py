"""Terms that learn constants from the fitted rows, and treat new rows the same way. A row of weight 3 is three rows.

Each takes a column, its weights and its options, and returns its constants, which are a function of any column. That
gives one column, or a basis as a dict of named columns. The conventions are those of formulaic.

Its `slopes` are its derivatives, as one array. Saved fits hold the constants under the names of their fields.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np

if TYPE_CHECKING:
    from scipy.interpolate import BSpline, CubicSpline

Basis = dict[str, np.ndarray]
Extrapolation = Literal["raise", "clip", "extend"]


@dataclass(frozen=True)
class Standardized:
    mean: float
    sd: float

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return (x - self.mean) / self.sd

    def slopes(self, x: np.ndarray) -> np.ndarray:
        return np.array(1 / self.sd)


@dataclass(frozen=True)
class Powers:
    degree: int

    def __call__(self, x: np.ndarray) -> Basis:
        return {str(i): x ** (i + 1) for i in range(self.degree)}

    def slopes(self, x: np.ndarray) -> np.ndarray:
        return np.array([(i + 1) * x**i for i in range(self.degree)])


@dataclass(frozen=True)
class Polynomials:
    constant: float
    shifts: list[float]
    norms: list[float]

    def __call__(self, x: np.ndarray) -> Basis:
        columns, previous_norm = [np.zeros(len(x)), np.full(len(x), self.constant)], 0.0
        for shift, norm in zip(self.shifts, self.norms, strict=True):
            columns.append(((x - shift) * columns[-1] - previous_norm * columns[-2]) / norm)
            previous_norm = norm
        return _named(columns[2:])

    def slopes(self, x: np.ndarray) -> np.ndarray:
        slopes, previous_norm = [np.zeros(len(x))] * 2, 0.0
        for value, shift, norm in zip([self.constant, *self(x).values()], self.shifts, self.norms):
            slopes.append((value + (x - shift) * slopes[-1] - previous_norm * slopes[-2]) / norm)
            previous_norm = norm
        return np.array(slopes[2:])


@dataclass(frozen=True)
class BSplines:
    knots: list[float]  # from one end of the fitted range to the other
    degree: int
    extrapolation: Extrapolation

    @cached_property
    def _splines(self) -> "BSpline":
        from scipy.interpolate import BSpline

        padded = np.pad(self.knots, self.degree, "edge")
        return BSpline(padded, np.eye(len(self.knots) + self.degree - 1)[:, 1:], self.degree)

    def __call__(self, x: np.ndarray) -> Basis:
        low, high = self.knots[0], self.knots[-1]
        if self.extrapolation == "raise" and (x.min(initial=low) < low or x.max(initial=high) > high):
            raise ValueError(
                f"some lie beyond the fitted range, {low:g} to {high:g}; give extrapolation='extend' or 'clip'"
            )
        return _named(self._splines(x if self.extrapolation == "extend" else x.clip(low, high)).T)

    def slopes(self, x: np.ndarray) -> np.ndarray:
        """Within the fitted range."""
        return self._splines(x, 1).T


@dataclass(frozen=True)
class NaturalSplines:
    """They are straight beyond the outer knots."""

    knots: list[float]
    values: list[list[float]]  # at each knot, of each spline

    @cached_property
    def splines(self) -> "CubicSpline":
        from scipy.interpolate import CubicSpline

        return CubicSpline(self.knots, self.values, bc_type="natural")

    def __call__(self, x: np.ndarray) -> Basis:
        inside = x.clip(self.knots[0], self.knots[-1])
        return _named(self.splines(inside).T + self.splines(inside, 1).T * (x - inside))

    def slopes(self, x: np.ndarray) -> np.ndarray:
        return self.splines(x.clip(self.knots[0], self.knots[-1]), 1).T


Transform = Standardized | Powers | Polynomials | BSplines | NaturalSplines


def center(x: np.ndarray, weights: np.ndarray) -> Transform:
    return Standardized(np.average(x, weights=weights), 1.0)


def scale(x: np.ndarray, weights: np.ndarray) -> Transform:
    mean, total = np.average(x, weights=weights), weights.sum()
    if total <= 1 or x.min() == x.max():
        raise ValueError("it needs values that differ, with weights that add up to more than 1")
    return Standardized(mean, np.sqrt(np.sum(weights * (x - mean) ** 2) / (total - 1)))


def poly(x: np.ndarray, weights: np.ndarray, degree: int = 1, raw: bool = False) -> Transform:
    """Orthonormal polynomials, by Stieltjes's procedure: each follows from the two before it."""
    if degree < 1:
        raise ValueError("the degree must be at least 1")
    if raw:
        return Powers(degree)
    if len(np.unique(x)) <= degree:
        raise ValueError("the degree must be less than the number of distinct values")
    constant = weights.sum() ** -0.5
    previous, current, norm, steps = np.zeros(len(x)), np.full(len(x), constant), 0.0, []
    for _ in range(degree):
        shift = np.sum(weights * x * current**2)
        following = (x - shift) * current - norm * previous
        norm = np.sqrt(np.sum(weights * following**2))
        previous, current = current, following / norm
        steps.append((shift, norm))
    return Polynomials(constant, *map(list, zip(*steps)))


def bs(
    x: np.ndarray,
    weights: np.ndarray,
    df: int | None = None,
    knots: Sequence[float] | None = None,
    degree: int = 3,
    extrapolation: Extrapolation = "raise",
) -> Transform:
    """B-splines but the first, which the intercept stands for. `df` puts the knots at quantiles."""
    if extrapolation not in ("raise", "clip", "extend"):
        raise ValueError("extrapolation must be 'raise', 'clip' or 'extend'")
    inner = _inner_knots(x, weights, knots, df, least_df=degree)
    return BSplines([x.min(), *inner, x.max()], degree, extrapolation)


def cr(
    x: np.ndarray,
    weights: np.ndarray,
    df: int | None = None,
    knots: Sequence[float] | None = None,
    constraints: str | None = None,
) -> Transform:
    """Natural cubic splines, each 1 at its own knot and 0 at the others. `df` spreads the distinct values evenly."""
    if constraints not in (None, "center") or (df is None and knots is None):
        raise ValueError("it needs df or knots, and constraints can only be 'center'")
    distinct = np.unique(x)
    inner = _inner_knots(distinct, np.ones(len(distinct)), knots, df, least_df=1 if constraints else 2)
    found = NaturalSplines([distinct[0], *inner, distinct[-1]], np.eye(len(inner) + 2).tolist())
    if constraints:  # only the combinations that average 0 over the rows
        means = np.average(found.splines(x), axis=0, weights=weights)
        found = NaturalSplines(found.knots, np.linalg.qr(means[:, None], mode="complete").Q[:, 1:].tolist())
    return found


def _inner_knots(
    x: np.ndarray, weights: np.ndarray, knots: Sequence[float] | None, df: int | None, least_df: int
) -> np.ndarray:
    """Those given, or one for each degree of freedom past the least."""
    if df is None:
        inner = np.sort(np.ravel([] if knots is None else knots).astype(float))
    elif knots is None and df >= least_df:
        inner = _quantiles(x, weights, np.linspace(0, 1, df - least_df + 2)[1:-1])
    else:
        raise ValueError(f"it takes either knots or a df of at least {least_df}")
    if x.min() == x.max() or np.any((inner <= x.min()) | (inner >= x.max())):
        raise ValueError("the knots must lie inside the range of the values; give other knots, or a smaller df")
    return inner


def _quantiles(x: np.ndarray, weights: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """What `np.quantile` gives by default on the rows repeated; it takes weights only under another definition."""
    order = x.argsort()
    counts = weights[order].cumsum()
    fraction, rank = np.modf(shares * (counts[-1] - 1))
    below, above = x[order.take(counts.searchsorted([rank, rank + 1], "right"), mode="clip")]
    return below + fraction * (above - below)


def _named(columns: Iterable[np.ndarray]) -> Basis:
    return {str(i): column for i, column in enumerate(columns, 1)}


TRANSFORMS: dict[str, Callable[..., Transform]] = {each.__name__: each for each in (center, scale, poly, bs, cr)}
