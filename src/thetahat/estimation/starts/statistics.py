"""The statistics that a family's start may be written in, for one weighted sample or a batch."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from thetahat.likelihood.kernel import DOT_ROWS
from thetahat.numerics.batch import Numbers, where
from thetahat.numerics.logs import total_of_logs
from thetahat.numerics.periodogram import period
from thetahat.numerics.scipy_special import psi, zeta
from thetahat.symbolic.algebra import Expr, apply, lift
from thetahat.symbolic.language import FUNCTIONS, Functions


@dataclass(slots=True)
class Shares:
    """The rows' weights, which add up to 1 in each sample."""

    values: np.ndarray
    equal: bool = False  # then one vector serves a whole batch


@lru_cache(maxsize=64)
def equal_shares(rows: int) -> Shares:
    return Shares(np.full(rows, 1 / rows) if rows <= DOT_ROWS else np.broadcast_to(1 / rows, rows), equal=True)


@dataclass(frozen=True)
class _Statistic:
    name: str
    function: Callable[..., object] = field(repr=False, compare=False)

    def __call__(self, *args: Expr) -> Expr:
        return apply("statistic", *args, tag=self, symbols=frozenset())


def _mean(shares: Shares, y: np.ndarray) -> Numbers:
    if y.ndim > 1:
        return np.vecdot(y, shares.values)[:, None]
    return y.dot(shares.values) if len(y) <= DOT_ROWS else y.mean() if shares.equal else (y * shares.values).sum()


def _mean_of_logs(shares: Shares, y: np.ndarray) -> Numbers:
    return total_of_logs(y) / len(y) if shares.equal and y.ndim == 1 and len(y) > DOT_ROWS else _mean(shares, np.log(y))


def _long_median(y: np.ndarray) -> Numbers:
    half = len(y) // 2
    parts = np.partition(y, half)
    return parts[half] if len(y) % 2 else (parts[:half].max() + parts[half]) / 2


def _extreme(pick: Callable[..., Numbers]) -> Callable[..., Numbers]:
    return lambda _, y: y[pick(y)] if y.ndim == 1 else np.take_along_axis(y, pick(y, -1, keepdims=True), -1)


class _Ordered:
    """The values in order, for the statistics that need them so."""

    def __init__(self, shares: Shares, y: np.ndarray) -> None:
        self.shares, self.y = shares, y
        self.cumulative: np.ndarray | None = None
        if shares.equal:
            self.values = y if y.ndim == 1 and len(y) > DOT_ROWS else np.sort(y)  # a long one may need only its median
            return
        order = np.argsort(y)
        self.values = np.take_along_axis(y, order, -1)
        # Sample i's shares run from 2i to 2i + 1, so that one search serves a whole batch.
        self.offsets = 2.0 * np.arange(len(y))[:, None] if y.ndim > 1 else 0.0
        self.cumulative = (np.take_along_axis(shares.values, order, -1).cumsum(-1) + self.offsets).ravel()

    def _sorted(self) -> np.ndarray:
        if self.values is self.y:
            self.values = np.sort(self.y)
        return self.values

    def at(self, q: Numbers | float) -> Numbers:
        """The quantile; the midpoint, where a whole stretch has exactly that share below it."""
        if self.values is self.y and q == 0.5:
            return _long_median(self.y)
        values, n = self._sorted(), self.values.shape[-1]
        if self.cumulative is None:
            first, last = max(math.ceil(q * n) - 1, 0), min(math.floor(q * n), n - 1)
            return (values[first] + values[last]) / 2 if values.ndim == 1 else values[:, [first, last]].mean(1)[:, None]
        first, last = (self.cumulative.searchsorted(self.offsets + q + slack) for slack in (-1e-10, 1e-10))
        return (values.take(first) + values.take(last)) / 2

    def spread(self) -> Numbers:
        """The distance between the quartiles, or the mean distance from the median if ties make that 0."""
        spread = self.at(0.75) - self.at(0.25)
        if spread.all():
            return spread
        return np.where(spread > 0, spread, _mean(self.shares, np.abs(self.y - self.at(0.5))))[()]

    def tightest(self, share: float) -> Numbers:
        """The middle of the shortest stretch that holds this share of the values."""
        values = self._sorted()
        if self.cumulative is not None:
            count = max(values.shape[-1], 40)
            values = self.at((np.arange(count) + 0.5) / count)
        reach = min(max(1, int(share * values.shape[-1])), values.shape[-1] - 1)
        lows, highs = values[..., : values.shape[-1] - reach], values[..., reach:]
        widths = highs - lows
        widths[widths == 0] = np.inf  # ties make a singularity, not a regular maximum
        if values.ndim == 1:
            return (lows[best := widths.argmin()] + highs[best]) / 2
        best = widths.argmin(-1, keepdims=True)
        return (np.take_along_axis(lows, best, -1) + np.take_along_axis(highs, best, -1)) / 2


def _digamma_gap_root(_: Shares, gap: Numbers) -> Numbers:
    """The a with log(a) - digamma(a) = gap: a rational guess (Greenwood and Durand 1960), then a Newton step in 1/a."""
    gap = where(gap > 1e-15, gap, np.float64(1e-15))
    small = 0.5000876 + gap * (0.1648852 - 0.0544274 * gap)
    large = (8.898919 + gap * (9.059950 + 0.9775373 * gap)) / (17.79728 + gap * (11.968477 + gap))
    a = where(gap < 0.5772, small, large) / gap
    better = a / (1 + (np.log(a) - psi(a) - gap) / (1 - a * zeta(2.0, a)))
    return where(a < 1e6, better, a)  # beyond that the step is rounding error


_MEAN = _Statistic("mean", _mean)
_MEAN_OF_LOGS = _Statistic("mean_of_logs", _mean_of_logs)
_ORDERED = _Statistic("ordered", _Ordered)
_QUANTILE = _Statistic("quantile", lambda _, ordered, q: ordered.at(q))
_SPREAD = _Statistic("spread", lambda _, ordered: ordered.spread())
_TIGHTEST = _Statistic("tightest", lambda _, ordered, share: ordered.tightest(share))


def functions_with_statistics(rows: frozenset[str], logs_alone: bool = False) -> Functions:
    """`logs_alone` says that no logarithm is needed row by row, but only its mean."""

    def mean(y: Expr) -> Expr:
        if logs_alone and y.symbols & rows and (found := y.lone("log")):
            return _MEAN_OF_LOGS(found.args[0])
        return _MEAN(y) if y.symbols & rows else y

    def sd(y: Expr) -> Expr:
        return FUNCTIONS["sqrt"][1](mean((y - mean(y)) ** 2))

    return {
        **FUNCTIONS,
        "mean": (1, mean),
        "sd": (1, sd),
        "least": (1, _Statistic("least", _extreme(np.ndarray.argmin))),
        "greatest": (1, _Statistic("greatest", _extreme(np.ndarray.argmax))),
        "digamma_gap_root": (1, _Statistic("digamma_gap_root", _digamma_gap_root)),
        "period": (2, _Statistic("period", lambda shares, y, near: period(shares.values, y, near))),
        "quantile": (2, lambda y, q: _QUANTILE(_ORDERED(y), q)),
        "median": (1, lambda y: _QUANTILE(_ORDERED(y), lift(0.5))),
        "spread": (1, lambda y: _SPREAD(_ORDERED(y))),
        "cluster": (2, lambda y, share: _TIGHTEST(_ORDERED(y), share)),
    }
