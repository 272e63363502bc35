"""Starts for a family that declares none, from the values of its density alone.

Nothing says what a parameter means, so each is tried as every size and place that the sample suggests. The candidates
move with the units of the sample, and so do the starts.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, reduce

import numpy as np

from thetahat.data.sample import BLANK, Sample
from thetahat.estimation.starts.declared import NO_SAY, Starts
from thetahat.likelihood.bounds import SupportBounds
from thetahat.likelihood.links import Link
from thetahat.likelihood.model import Model
from thetahat.numerics.batch import Numbers
from thetahat.numerics.jets import JetFunction
from thetahat.symbolic.calculus import size_of_terms
from thetahat.symbolic.codegen import elementwise

_ROWS, _FEW_ROWS, _ROWS_TO_SORT = 48, 16, 1024
_COMBINATIONS = 2000
_REPRESENTATIVES = 4  # the samples of a batch that try every combination on behalf of all
_ROUNDING = 1e-13
_CELLS = 100_000
# Candidates only have to land in the right basin, so these are spread out and otherwise arbitrary.
_PLACES = (0.5, 0.25, 0.75, 0.08, 0.92)  # quantiles: the median and the quartiles first
_PURE_NUMBERS = (0.35, 1.1, 3.1)  # for a shape; none is whole, where a formula may be 0/0
_SHARES = (0.04, 0.2, 0.45, 0.7, 0.93)  # of a range with two ends
_NORMAL_IQR = 1.35  # in standard deviations
_PEAKS, _POINTS = 8, 24  # the most starts that are kept, for one parameter and for more
_STEP_COST = 0.25  # in mean log-density, for each unit that a coordinate moves
_FALL = 0.1  # in mean log-density, that ends a plateau
_STEPS = np.array([0, *(sign * step for step in (0.7, 2, 5, 12, 25, 50) for sign in (-1, 1))])


@dataclass(frozen=True)
class _Quantiles:
    """A few rows that stand for each sample, in order, as (batch, rows). Censored rows are taken at their word."""

    density: JetFunction
    x: np.ndarray
    shares: np.ndarray
    known: list[np.ndarray]

    def select(self, index: np.ndarray | slice) -> "_Quantiles":
        known = [value[index] if np.ndim(value) else value for value in self.known]
        return replace(self, x=self.x[index], shares=self.shares[index], known=known)

    def by_row(self, points: np.ndarray) -> np.ndarray:
        """From (parameters, batch, points) to (batch, points, rows)."""
        known = (value[:, None] if np.ndim(value) else value for value in self.known)
        logs = self.density(self.x[:, None], *points[..., None], *known)[0]
        return np.broadcast_to(logs, (*points.shape[1:], self.x.shape[1]))

    def heights(self, points: np.ndarray) -> np.ndarray:
        step = max(1, _CELLS // (points.shape[2] * self.x.shape[1]))
        parts = [slice(start, start + step) for start in range(0, len(self.x), step)]
        mean = np.concatenate([np.vecdot(self.select(p).by_row(points[:, p]), self.shares[p, None]) for p in parts])
        return np.where((mean < np.inf) & ~np.isnan(points).any(0), mean, -np.inf)

    def at(self, *shares: float) -> np.ndarray:
        """Quantiles, as (batch, shares)."""
        ranks = (self.shares.cumsum(1)[:, None] < np.array(shares)[:, None]).sum(2)
        return np.take_along_axis(self.x, np.minimum(ranks, self.x.shape[1] - 1), 1)


def guessed_starts(model: Model, sample: Sample, bounds: SupportBounds, start: Mapping[str, Numbers]) -> Starts:
    """The values in `start` are kept in the first start, where the sample allows them."""
    quantiles, links = _quantiles(model, sample), model.links
    if not links:
        return Starts([], [], [])
    ranges = [
        [
            np.reshape(bounds.get((link.name, i), end), (-1, 1))
            for i, end in enumerate((link.domain.low, link.domain.high))
        ]
        for link in links
    ]
    sizes, places = _suggestions(quantiles, dense=len(links) == 1 and sample.x.ndim == 1)
    choices = [_choices(link, low, high, sizes, places) for link, (low, high) in zip(links, ranges)]
    points, heights = _grid_search(quantiles, choices)
    first = _highest(points, heights)
    widths = [_width(quantiles, first, j, sizes) for j in range(len(links))]
    for _ in range(1 + (len(links) > 2)):
        for j, (link, ends) in enumerate(zip(links, ranges)):
            first = _coordinate_search(
                quantiles, first, j, link, [widths[j] if not any(link.finite) else np.ones(1), *ends]
            )
    for j, (link, ends) in enumerate(zip(links, ranges)):
        if link.closed_sides:
            first = _off_plateau(quantiles, first, j, link, [np.ones(1), *ends])
    starts = [first, *np.moveaxis(points[..., None], 2, 0)]
    if start:
        own = first.copy()
        for j, (link, (low, high)) in enumerate(zip(links, ranges)):
            value = np.reshape(start.get(link.name, np.nan), (-1, 1))
            own[j] = np.where((low < value) & (value < high), value, first[j])
        starts.insert(0, np.where(quantiles.heights(own) > -np.inf, own, first))
    widths = [
        _width(quantiles, starts[0], j, sizes) if not any(link.finite) else widths[j] for j, link in enumerate(links)
    ]

    def unpacked(point: Iterable[np.ndarray]) -> list[Numbers]:
        return [value[:, 0] if sample.x.ndim > 1 else value[0, 0] for value in point]

    return Starts(unpacked(starts[0]), [unpacked(point) for point in starts[1:]], unpacked(widths))


def given_start(model: Model, sample: Sample, start: Mapping[str, Numbers]) -> Starts:
    """The user's alone, with no look at the density."""
    spread = np.std(sample.typical(model.family.discrete), -1)
    return Starts([start.get(name, np.nan) + 0 * spread for name in model.free], [], [spread] * len(model.free))


def _quantiles(model: Model, sample: Sample) -> _Quantiles:
    x = np.atleast_2d(sample.typical(model.family.discrete))
    rows = x.shape[1]
    # The extremes decide what is possible where the support moves, so they are always there.
    some = np.tile(np.arange(0, rows, rows // _ROWS_TO_SORT | 1), (len(x), 1))
    if some.shape[1] < rows:
        some = np.concatenate([some, x.argmin(1, keepdims=True), x.argmax(1, keepdims=True)], 1)
    index = np.take_along_axis(some, np.take_along_axis(x, some, 1).argsort(1), 1)

    def taken(values: np.ndarray) -> np.ndarray:
        return np.take_along_axis(np.atleast_2d(values), index, 1)

    weights = np.ones(index.shape) if sample.weights is None else taken(sample.weights)
    if sample.kind is not None:
        weights = weights * np.where(taken(sample.kind) == BLANK, NO_SAY, 1.0)
    shares = weights / weights.sum(1, keepdims=True)
    count = _ROWS if sample.x.ndim == 1 and not model.family.costly else _FEW_ROWS
    if index.shape[1] > count + 2:
        passed = np.floor(shares.cumsum(1) * count + 0.5).astype(int)  # how many of the even shares each row has passed
        copies = np.diff(np.minimum(passed, count), axis=1, prepend=0)
        copies[:, -1] += count - copies.sum(1)
        chosen = np.repeat(index.ravel(), copies.ravel()).reshape(len(x), count)
        index = np.concatenate([index[:, :1], chosen, index[:, -1:]], 1)
        shares = np.broadcast_to(np.array([1 / rows, *[1 / count] * count, 1 / rows]), index.shape)
    known = [sample.known[name] for name in model.scalars] + [taken(sample.known[name]) for name in model.columns]
    return _Quantiles(_density(model), taken(x), shares, known)


@lru_cache(maxsize=256)
def _density(model: Model) -> JetFunction:
    family, known = model.family, (*model.scalars, *model.columns)
    params = model.scaled(family.symbols, model.sizes)
    density = family.expressions.log_density(params, family.observed())
    # Where large terms cancel, a height is only rounding.
    return elementwise([density - _ROUNDING * size_of_terms(density)], ["x", *model.free, *known], rows=["x"])


def _suggestions(quantiles: _Quantiles, dense: bool) -> tuple[np.ndarray, np.ndarray]:
    """Positive sizes, of which the first is the spread, and places in the sample; each is (batch, count)."""
    places = quantiles.at(*_PLACES)

    def first_positive(*options: np.ndarray) -> np.ndarray:
        return reduce(lambda first, second: np.where(first > 0, first, second), [*options, np.ones(1)])

    def mean(values: np.ndarray) -> np.ndarray:
        return np.vecdot(values, quantiles.shares)[:, None]

    m = first_positive(np.sort(abs(places))[:, 2:3], mean(abs(quantiles.x)))
    s = first_positive((places[:, 2:3] - places[:, 1:2]) / _NORMAL_IQR, mean(abs(quantiles.x - places[:, :1])), 0.3 * m)
    plain = np.broadcast_to(_PURE_NUMBERS, (len(m), len(_PURE_NUMBERS)))
    ratios = [s, s / 4, 1 / s, s * s, 1 / (s * s), m, 1 / m, m / s, s / m, (m / s) ** 2, s * s / m, m / (s * s)]
    return np.concatenate([*ratios, plain], 1), quantiles.x if dense else places


def _choices(link: Link, low: np.ndarray, high: np.ndarray, sizes: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The values to try for one parameter, as (batch, choices); NaN outside its range."""
    spread, inverse, typical = sizes[:, :1], sizes[:, 2:3], sizes[:, 5:6]
    near = places + 0.01 * spread  # off the very value, where the density may have a cusp or a pole
    match link.finite:
        case True, True:
            plain = np.broadcast_to(_SHARES, (len(sizes), len(_SHARES)))
            shares = np.concatenate([plain, 1 / (1 + typical), typical / (1 + typical)], 1)
            options = [low + (high - low) * shares, near, low + spread / 4, high - spread / 4]
        case True, False:
            options = [low + sizes, low + abs(low) / 20, near]
        case False, True:
            options = [high - sizes, high - abs(high) / 20, near]
        case _:
            signed = np.concatenate(
                [inverse / 3, 1 / typical, np.log(typical), sizes[:, -4:-1], sizes[:, -3:-2] / 4], 1
            )
            options = [near, -places[:, :1], signed, -signed]
    # An end of the support is often all but on the extreme row.
    options += [end + way * spread / 100 for end, way, bounded in zip((low, high), (1, -1), link.bounded) if bounded]
    values = np.concatenate([np.broadcast_to(option, (len(sizes), option.shape[1])) for option in options], 1)
    return np.where((low < values) & (values < high), values, np.nan)


def _grid_search(quantiles: _Quantiles, choices: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Some high points that differ, as (parameters, batch, points), with their heights."""
    k, batch = len(choices), len(quantiles.x)
    if k == 1:  # every peak along the line
        points = np.sort(choices[0], 1)[None]
        heights = quantiles.heights(points)
        padded = np.pad(heights, ((0, 0), (1, 1)), constant_values=-np.inf)
        peaks = np.where((heights > padded[:, :-2]) & (heights >= padded[:, 2:]), heights, -np.inf)
        order = np.argsort(-peaks, 1)[:, : np.clip((peaks > -np.inf).sum(1).max(), 1, _PEAKS)]
        return np.take_along_axis(points, order[None], 2), np.take_along_axis(peaks, order, 1)

    def made(combinations: np.ndarray, index: np.ndarray | slice) -> np.ndarray:
        return np.array([values[index][:, combination] for values, combination in zip(choices, combinations)])

    # A combination picks one choice for each parameter. What suits a few samples of a batch suits nearly all.
    combinations = _combinations(tuple(values.shape[1] for values in choices))
    representatives = np.arange(0, batch, -(-batch // _REPRESENTATIVES))
    heights = quantiles.select(representatives).heights(made(combinations, representatives))
    chosen = []
    for turn in range(min(4 * k, _POINTS)):
        best = combinations[:, heights[turn % len(representatives)].argmax()]
        chosen.append(best)
        heights[:, (combinations != best[:, None]).sum(0) <= k // 2] = -np.inf
    points = made(np.array(chosen).T, slice(None))
    heights = quantiles.heights(points)
    if len(lost := np.flatnonzero(heights.max(1) == -np.inf)):
        every = made(combinations, lost)
        found = quantiles.select(lost).heights(every)
        points[:, lost, :1], heights[lost, 0] = _highest(every, found), found.max(1)
    return points, heights


@lru_cache(maxsize=64)
def _combinations(counts: tuple[int, ...]) -> np.ndarray:
    if np.prod(counts, dtype=float) <= _COMBINATIONS:
        return np.indices(counts).reshape(len(counts), -1)
    return np.random.default_rng(0).integers(
        0, np.array(counts)[:, None], (len(counts), _COMBINATIONS * (len(counts) - 2))
    )


def _highest(points: np.ndarray, heights: np.ndarray) -> np.ndarray:
    return np.take_along_axis(points, heights.argmax(1)[None, :, None], 2)


def _coordinate_search(
    quantiles: _Quantiles, point: np.ndarray, j: int, link: Link, constants: Sequence[np.ndarray]
) -> np.ndarray:
    """Move one parameter by steps of every size, as far as that gains much; a singularity gains little a row."""
    points = np.repeat(point, len(_STEPS), 2)
    points[j] = np.where(_STEPS == 0, point[j], link.jet(_STEPS, *link.anchored(point[j], *constants))[0])
    return _highest(points, quantiles.heights(points) - _STEP_COST * abs(_STEPS))


def _off_plateau(
    quantiles: _Quantiles, point: np.ndarray, j: int, link: Link, constants: Sequence[np.ndarray]
) -> np.ndarray:
    """Very near a boundary the likelihood is level, which gives the coordinates no scale; move in until it falls."""
    anchored, steps = link.anchored(point[j], *constants), np.arange(0, 60, 3.0)
    if all(link.finite):
        steps = np.clip(-anchored[0], -steps, steps)  # toward the middle
    points = np.repeat(point, steps.shape[-1], 2)
    points[j] = np.where(steps == 0, point[j], link.jet(steps, *anchored)[0])
    heights = quantiles.heights(points)
    changed = heights < heights[:, :1] - _FALL
    if link.domain.whole:  # whose factorials would fall only by rounding, if it runs to infinity
        changed |= heights > heights[:, :1] + _FALL
    last = np.maximum(changed.argmax(1) - 1, 0)
    if all(link.finite):
        last = np.where(heights.min(1) < heights[:, 0] - _FALL, last, -1)
    return np.take_along_axis(points, last[None, :, None], 2)


def _width(quantiles: _Quantiles, point: np.ndarray, j: int, sizes: np.ndarray) -> np.ndarray:
    """The least change in a parameter that changes the density much."""
    steps = np.concatenate([0 * sizes[:, :1], sizes[:, [0, 2, 4, 6, -2]], 1e-3 * abs(point[j])], 1)
    points = np.repeat(point, steps.shape[1], 2)
    points[j] += steps
    logs = quantiles.by_row(points)
    change = np.vecdot(np.fmin(abs(logs[:, 1:] - logs[:, :1]), 30), quantiles.shares[:, None])
    # A small change is in proportion to the step, so it can be scaled up; one that has saturated cannot.
    scaled = np.where(change > 1e-3, steps[:, 1:] / np.sqrt(change * np.minimum(change, 1)), np.inf).min(
        1, keepdims=True
    )
    return np.where(scaled < np.inf, scaled, sizes[:, :1])
