"""How the sample was observed, inferred from its rows, so that simulated values can be recorded in the same way.

A unit is watched between a `first` and a `last` limit, beyond which it is censored. In between, its value is seen
exactly or to within a cell. A censored row shows one of its limits; the limits that rows do not show are drawn from
their Kaplan-Meier estimate, given what the row does show (Davison and Hinkley 1997, "Bootstrap methods and their
application", the conditional bootstrap).
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from thetahat.data.sample import BLANK, INTERVAL, Sample, classify
from thetahat.data.support import density_rows, known_ends
from thetahat.families.family import Family

_DECIMALS = 9


class Watch(NamedTuple):
    """For each sample and unit. Its cells are `width` wide, and one ends at `origin`; a width of 0 is exact."""

    first: np.ndarray
    last: np.ndarray
    origin: np.ndarray
    width: np.ndarray


class Recording:
    def __init__(self, family: Family, sample: Sample) -> None:
        self.family, self.censored = family, sample.kind is not None
        self.edges: np.ndarray | None = None  # of the cells, where all rows share cells of unequal width
        self.stop_at: int | None = None  # the failure that ended the test, where one did
        if not self.censored:
            return
        lower, upper = sample.ends()
        exact = lower == upper
        below, above = window(sample)
        # A censored row was cut down to its window; here it is open again.
        self.lower = np.where(exact, lower - family.values.step, np.where(lower <= below, -np.inf, lower))
        self.upper = np.where(exact | (upper < above), upper, np.inf)
        self.x = np.where(~exact & (lower > below), lower, upper)
        left, right = self.lower == -np.inf, self.upper == np.inf
        weights = np.ones(sample.rows) if sample.weights is None else sample.weights
        self.lasts = _Limits(np.where(right, self.lower, self.upper), right, weights, sample.below)
        self.firsts = _Limits(
            -np.where(left, self.upper, self.lower), left, weights, None if sample.above is None else -above
        )
        self.between = np.flatnonzero(~left & ~right)
        self.cumulative = weights[self.between].cumsum()
        self.width = np.where(exact | left | right, 0.0, self.upper - self.lower)
        if self.width.any():
            self._find_shared_cells(self.upper[exact])
        elif exact.any() and right.any() and not (left.any() or sample.truncated or family.discrete):
            together = (self.lower[right] == upper[exact].max()).all()
            self.stop_at = round(weights[exact].sum()) if together else None

    def _find_shared_cells(self, exact: np.ndarray) -> None:
        """A table's bins do not overlap, and leave few gaps unless exact values fill them."""
        binned = self.width > 0
        lower, upper, widths = self.lower[binned], self.upper[binned], self.width[binned]
        if not len(exact) and np.allclose(widths, widths[0], rtol=1e-6, atol=0):
            return
        edges = np.unique([lower, upper])
        cells = edges.searchsorted(upper)
        used = np.bincount(cells, minlength=len(edges) + 1) > 0
        if (edges[cells - 1] != lower).any() or used[edges.searchsorted(exact)].any():
            return
        if len(exact) or 3 * used.sum() >= 2 * (len(edges) - 1):
            self.edges, self.coarse = np.concatenate([[-np.inf], edges, [np.inf]]), used | (not len(exact))

    def watch(self, rows: np.ndarray, samples: int, rng: np.random.Generator) -> Watch:
        """How the units that gave these rows of the sample may have been watched."""
        shape = (samples, len(rows))
        if not self.censored:
            return Watch(*(np.broadcast_to(value, shape) for value in (-np.inf, np.inf, 0.0, 0.0)))
        x = np.broadcast_to(self.x[rows], shape)
        if not len(self.between):  # each unit was looked at once
            return Watch(x, x, x, np.zeros(shape))
        like = self.between[self.cumulative.searchsorted(rng.random(shape) * self.cumulative[-1])]
        width = np.where(np.isfinite(self.upper[rows] - self.lower[rows]), self.width[rows], self.width[like])
        return Watch(-self.firsts.draw(rows, shape, rng), self.lasts.draw(rows, shape, rng), x, width)

    def typical_limits(self) -> tuple[np.ndarray, np.ndarray]:
        """The median of each row's `first` and `last`."""
        rows = np.arange(len(self.x))
        return -self.firsts.at(rows, np.log(2)), self.lasts.at(rows, np.log(2))

    def record(self, units: Sample, watch: Watch) -> Sample:
        """What would have been written down of the true values `units.x`."""
        x, (first, last, origin, width) = units.x, watch
        if not self.censored:
            return units
        lower = upper = x
        if self.edges is not None:
            cell = np.clip(self.edges.searchsorted(x) - 1, 0, len(self.edges) - 2)
            lower, upper = (np.where(self.coarse[cell], self.edges[cell + side], x) for side in (0, 1))
        elif width.any():
            cell = np.ceil((x - origin) / width)
            grain = 2.0 ** (np.frexp(width[width > 0].min())[1] - 24)  # so that one cell from two origins is the same
            ends = (np.rint((origin + (cell - side) * width) / grain) * grain for side in (1, 0))
            lower, upper = (np.where(width > 0, end, x) for end in ends)
        lower, upper = np.maximum(lower, first), np.minimum(upper, last)
        lower = np.select([x <= first, x > last], [-np.inf, last], lower)
        upper = np.select([x <= first, x > last], [first, np.inf], upper)
        return with_ranges(self.family, units, lower, upper)


class _Limits:
    """The Kaplan-Meier estimate of the limits at which units are censored on the right."""

    def __init__(self, reached: np.ndarray, shown: np.ndarray, weights: np.ndarray, entry: np.ndarray | None) -> None:
        """Each unit's limit is at least `reached`, and just that where it is `shown`."""
        self.reached, self.shown = reached, shown
        self.values, position = np.unique(reached[shown], return_inverse=True)
        size = len(self.values)

        def beyond(ends: np.ndarray) -> np.ndarray:
            return np.bincount(self.values.searchsorted(ends), weights, size + 1)[::-1].cumsum()[::-1][1:]

        ended = np.bincount(position, weights[shown], size)
        going_on = np.maximum(beyond(reached) - (0.0 if entry is None else beyond(np.nextafter(entry, np.inf))), 0.0)
        self.hazard = np.append(0.0, np.minimum(np.log1p(ended / going_on), 40.0).cumsum())

    def draw(self, rows: np.ndarray, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
        return self.at(rows, rng.standard_exponential(shape))

    def at(self, rows: np.ndarray, further: np.ndarray | float) -> np.ndarray:
        """The limits at which the cumulative hazard has risen by so much from what each row has reached."""
        reached = self.reached[rows]
        level = self.hazard[self.values.searchsorted(reached)] + further
        return np.where(self.shown[rows], reached, np.append(self.values, np.inf)[self.hazard.searchsorted(level) - 1])


def window(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    return (
        np.broadcast_to(-np.inf, sample.x.shape) if sample.below is None else sample.below,
        np.broadcast_to(np.inf, sample.x.shape) if sample.above is None else sample.above,
    )


def with_ranges(family: Family, sample: Sample, lower: np.ndarray, upper: np.ndarray) -> Sample:
    """The same units, known to lie in (lower, upper], cut down to the support and their windows."""
    (low, high), (below, above), exact = known_ends(family, sample.known), window(sample), lower == upper
    lower = np.where(exact, lower, np.maximum(np.where(lower <= low - family.values.step, -np.inf, lower), below))
    upper = np.where(exact, upper, np.minimum(np.where(upper >= high, np.inf, upper), above))
    kind, x = classify(lower, upper)
    x = np.where(kind == BLANK, sample.x, x)
    return replace(sample, x=x, kind=kind if kind.any() else None, upper=upper if (kind == INTERVAL).any() else None)


def rounding_step(family: Family, sample: Sample) -> float | None:
    """The decimal step that the exact values are multiples of, apart from an offset, if some of them are tied."""
    rows = density_rows(family, sample)
    x = sample.x[rows]
    for decimals in range(_DECIMALS + 1):
        if all(_whole(part * 10.0**decimals) for part in (x[:100], x)):
            values = np.unique(np.rint(x * 10.0**decimals).astype(np.int64))
            tied = len(values) < len(x) or (sample.weights is not None and (sample.weights[rows] >= 2).any())
            return float(np.gcd.reduce(np.diff(values))) / 10**decimals if tied and len(values) > 1 else None
    return None


def _whole(x: np.ndarray) -> bool:
    return bool(((abs(x - np.rint(x)) <= 1e-13 * abs(x)) & (abs(x) < 1e12)).all())


def unrounded(family: Family, sample: Sample, step: float) -> Sample:
    """The sample with each exact value as the range of values that round to it."""
    lower, upper = sample.ends()
    half = np.where(lower == upper, step / 2, 0.0)
    return with_ranges(family, sample, lower - half, upper + half)
