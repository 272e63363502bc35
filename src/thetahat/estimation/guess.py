"""Starts for a family that declares none, from the values of its density alone.

Nothing says what a parameter means, so each is tried as every size and place that the sample suggests. The candidates
move with the units of the sample, and so do the starts.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import numpy as np

from thetahat.data.sample import BLANK, Sample
from thetahat.likelihood import terms
from thetahat.likelihood.links import Link
from thetahat.likelihood.model import Model
from thetahat.numerics.lanes import Lanes
from thetahat.symbolic.algebra import Expr, symbol
from thetahat.symbolic.codegen import elementwise
from thetahat.symbolic.functions import elementary

_ROWS, _ROWS_IN_A_BATCH, _ROWS_TO_SORT = 48, 16, 1024
_RECIPES = 2000
_SCOUTS = 4  # the lanes of a batch that try every recipe on behalf of all
_ROUNDING = 1e-13
_CELLS = 100_000
_LADDER = np.array([0, *(sign * step for step in (0.7, 2, 5, 12, 25, 50) for sign in (-1, 1))])


class Guess(NamedTuple):
    """Each start, and the widths, have an entry for each estimated parameter."""

    first: list[Lanes]
    rivals: list[list[Lanes]]
    widths: list[Lanes]


@dataclass(frozen=True)
class _Sketch:
    """A few rows that stand for each sample, in order, as (lanes, rows). Censored rows are taken at their word."""

    density: Callable[..., Any]
    x: np.ndarray
    shares: np.ndarray
    known: list[Any]

    def lanes(self, index: Any) -> "_Sketch":
        known = [value[index] if np.ndim(value) else value for value in self.known]
        return replace(self, x=self.x[index], shares=self.shares[index], known=known)

    def by_row(self, points: np.ndarray) -> np.ndarray:
        """From (parameters, lanes, points) to (lanes, points, rows)."""
        known = (value[:, None] if np.ndim(value) else value for value in self.known)
        logs = self.density(self.x[:, None], *points[..., None], *known)[0]
        return np.broadcast_to(logs, (*points.shape[1:], self.x.shape[1]))

    def heights(self, points: np.ndarray) -> np.ndarray:
        step = max(1, _CELLS // (points.shape[2] * self.x.shape[1]))
        parts = [slice(start, start + step) for start in range(0, len(self.x), step)]
        mean = np.concatenate([np.vecdot(self.lanes(p).by_row(points[:, p]), self.shares[p, None]) for p in parts])
        return np.where((mean < np.inf) & ~np.isnan(points).any(0), mean, -np.inf)

    def at(self, *shares: float) -> np.ndarray:
        """Quantiles, as (lanes, shares)."""
        ranks = (self.shares.cumsum(1)[:, None] < np.array(shares)[:, None]).sum(2)
        return np.take_along_axis(self.x, np.minimum(ranks, self.x.shape[1] - 1), 1)


def guess(model: Model, sample: Sample, bounds: Mapping[tuple[str, int], Any], start: Mapping[str, Any]) -> Guess:
    """The values in `start` are kept in the first start, where the sample allows them."""
    sketch, links = _sketch(model, sample), model.links
    if not links:
        return Guess([], [], [])
    ranges = [
        [
            np.reshape(bounds.get((link.name, i), end), (-1, 1))
            for i, end in enumerate((link.domain.low, link.domain.high))
        ]
        for link in links
    ]
    sizes, places = _suggestions(sketch, dense=len(links) == 1 and sample.x.ndim == 1)
    choices = [_choices(link, low, high, sizes, places) for link, (low, high) in zip(links, ranges)]
    points, heights = _scan(sketch, choices)
    first = _highest(points, heights)
    widths = [_width(sketch, first, j, sizes) for j in range(len(links))]
    for _ in range(1 + (len(links) > 2)):
        for j, (link, ends) in enumerate(zip(links, ranges)):
            first = _sweep(sketch, first, j, link, (widths[j] if not any(link.finite) else 1.0, *ends))
    for j, (link, ends) in enumerate(zip(links, ranges)):
        if link.edges:
            first = _off_plateau(sketch, first, j, link, (1.0, *ends))
    starts = [first, *np.moveaxis(points[..., None], 2, 0)]
    if start:
        own = first.copy()
        for j, (link, (low, high)) in enumerate(zip(links, ranges)):
            value = np.reshape(start.get(link.name, np.nan), (-1, 1))
            own[j] = np.where((low < value) & (value < high), value, first[j])
        starts.insert(0, np.where(sketch.heights(own) > -np.inf, own, first))
    widths = [
        _width(sketch, starts[0], j, sizes) if not any(link.finite) else widths[j] for j, link in enumerate(links)
    ]

    def in_lanes(point: Any) -> list[Lanes]:
        return [value[:, 0] if sample.x.ndim > 1 else value[0, 0] for value in point]

    return Guess(in_lanes(starts[0]), [in_lanes(point) for point in starts[1:]], in_lanes(widths))


def _sketch(model: Model, sample: Sample) -> _Sketch:
    x = np.atleast_2d(sample.typical(model.family.discrete))
    rows = x.shape[1]
    # The extremes decide what is possible where the support moves, so they are always there.
    some = np.broadcast_to(
        np.arange(0, rows, rows // _ROWS_TO_SORT | 1), (len(x), len(range(0, rows, rows // _ROWS_TO_SORT | 1)))
    )
    if some.shape[1] < rows:
        some = np.concatenate([some, x.argmin(1, keepdims=True), x.argmax(1, keepdims=True)], 1)
    index = np.take_along_axis(some, np.take_along_axis(x, some, 1).argsort(1), 1)

    def taken(values: np.ndarray) -> np.ndarray:
        return np.take_along_axis(np.atleast_2d(values), index, 1)

    weights = np.ones(index.shape) if sample.weights is None else taken(sample.weights)
    if sample.kind is not None:
        weights = weights * np.where(taken(sample.kind) == BLANK, 1e-12, 1.0)
    shares = weights / weights.sum(1, keepdims=True)
    count = _ROWS if sample.x.ndim == 1 else _ROWS_IN_A_BATCH
    if index.shape[1] > count + 2:
        passed = np.floor(shares.cumsum(1) * count + 0.5).astype(int)  # how many of the even shares each row has passed
        copies = np.diff(np.minimum(passed, count), axis=1, prepend=0)
        copies[:, -1] += count - copies.sum(1)
        chosen = np.repeat(index.ravel(), copies.ravel()).reshape(len(x), count)
        index = np.concatenate([index[:, :1], chosen, index[:, -1:]], 1)
        shares = np.broadcast_to(np.array([1 / rows, *[1 / count] * count, 1 / rows]), index.shape)
    known = [sample.known[name] for name in model.scalars] + [taken(sample.known[name]) for name in model.columns]
    return _Sketch(_density(model), taken(x), shares, known)


@lru_cache(maxsize=256)
def _density(model: Model) -> Callable[..., Any]:
    family, known = model.family, (*model.scalars, *model.columns)
    names = terms.plain_symbols(family)
    if "exposure" in known and family.exposure:
        names[family.exposure] *= symbol("exposure", positive=True)
    density = terms.log_density(family, names, terms.observed(family, "x"))
    # Where large terms cancel, a height is only rounding.
    size = sum((elementary("abs", Expr([term])) for term in density.terms), Expr())
    return elementwise([density - _ROUNDING * size], ["x", *model.free, *known], rows=["x"])


def _suggestions(sketch: _Sketch, dense: bool) -> tuple[np.ndarray, np.ndarray]:
    """Positive sizes, of which the first is the spread, and places in the sample; each is (lanes, count)."""
    places = sketch.at(0.5, 0.25, 0.75, 0.08, 0.92)

    def first_positive(*options: np.ndarray) -> np.ndarray:
        return reduce(lambda first, second: np.where(first > 0, first, second), [*options, np.ones(1)])

    def mean(values: np.ndarray) -> np.ndarray:
        return np.vecdot(values, sketch.shares)[:, None]

    m = first_positive(np.sort(abs(places))[:, 2:3], mean(abs(sketch.x)))
    s = first_positive((places[:, 2:3] - places[:, 1:2]) / 1.35, mean(abs(sketch.x - places[:, :1])), 0.3 * m)
    plain = np.broadcast_to([0.35, 1.1, 3.1], (len(m), 3))
    ratios = [s, s / 4, 1 / s, s * s, 1 / (s * s), m, 1 / m, m / s, s / m, (m / s) ** 2, s * s / m, m / (s * s)]
    return np.concatenate([*ratios, plain], 1), sketch.x if dense else places


def _choices(link: Link, low: np.ndarray, high: np.ndarray, sizes: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The values to try for one parameter, as (lanes, choices); NaN outside its range."""
    spread, inverse, typical = sizes[:, :1], sizes[:, 2:3], sizes[:, 5:6]
    near = places + 0.01 * spread  # off the very value, where the density may have a corner or a pole
    match link.finite:
        case True, True:
            plain = np.broadcast_to([0.04, 0.2, 0.45, 0.7, 0.93], (len(sizes), 5))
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
    values = np.concatenate([np.broadcast_to(option, (len(sizes), option.shape[1])) for option in options], 1)
    return np.where((low < values) & (values < high), values, np.nan)


def _scan(sketch: _Sketch, choices: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Some high points that differ, as (parameters, lanes, points), with their heights."""
    k, lanes = len(choices), len(sketch.x)
    if k == 1:  # every peak along the line
        points = np.sort(choices[0], 1)[None]
        heights = sketch.heights(points)
        walled = np.pad(heights, ((0, 0), (1, 1)), constant_values=-np.inf)
        peaks = np.where((heights > walled[:, :-2]) & (heights >= walled[:, 2:]), heights, -np.inf)
        order = np.argsort(-peaks, 1)[:, : np.clip((peaks > -np.inf).sum(1).max(), 1, 8)]
        return np.take_along_axis(points, order[None], 2), np.take_along_axis(peaks, order, 1)

    def made(recipes: np.ndarray, index: Any) -> np.ndarray:
        return np.array([values[index][:, recipe] for values, recipe in zip(choices, recipes)])

    # A recipe picks one choice for each parameter. What suits a few lanes of a batch suits nearly all.
    recipes = _recipes(tuple(values.shape[1] for values in choices))
    scouts = np.arange(0, lanes, -(-lanes // _SCOUTS))
    heights = sketch.lanes(scouts).heights(made(recipes, scouts))
    chosen = []
    for turn in range(min(4 * k, 24)):
        best = recipes[:, heights[turn % len(scouts)].argmax()]
        chosen.append(best)
        heights[:, (recipes != best[:, None]).sum(0) <= k // 2] = -np.inf
    points = made(np.array(chosen).T, slice(None))
    heights = sketch.heights(points)
    if len(lost := np.flatnonzero(heights.max(1) == -np.inf)):
        every = made(recipes, lost)
        found = sketch.lanes(lost).heights(every)
        points[:, lost, :1], heights[lost, 0] = _highest(every, found), found.max(1)
    return points, heights


@lru_cache(maxsize=64)
def _recipes(counts: tuple[int, ...]) -> np.ndarray:
    if np.prod(counts, dtype=float) <= _RECIPES:
        return np.indices(counts).reshape(len(counts), -1)
    return np.random.default_rng(0).integers(0, np.array(counts)[:, None], (len(counts), _RECIPES * (len(counts) - 2)))


def _highest(points: np.ndarray, heights: np.ndarray) -> np.ndarray:
    return np.take_along_axis(points, heights.argmax(1)[None, :, None], 2)


def _sweep(sketch: _Sketch, point: np.ndarray, j: int, link: Link, constants: tuple[Any, ...]) -> np.ndarray:
    """Move one parameter by steps of every size, as far as that gains much: an edge or a spike gains little a row."""
    points = np.repeat(point, len(_LADDER), 2)
    points[j] = np.where(_LADDER == 0, point[j], link.jet(_LADDER, *link.anchored(point[j], *constants))[0])
    return _highest(points, sketch.heights(points) - 0.25 * abs(_LADDER))


def _off_plateau(sketch: _Sketch, point: np.ndarray, j: int, link: Link, constants: tuple[Any, ...]) -> np.ndarray:
    """Very near an edge the likelihood is level, which gives the coordinates no scale; move in until it falls."""
    anchored, steps = link.anchored(point[j], *constants), np.arange(0, 60, 3.0)
    if all(link.finite):
        steps = np.clip(-anchored[0], -steps, steps)  # toward the middle
    points = np.repeat(point, steps.shape[-1], 2)
    points[j] = np.where(steps == 0, point[j], link.jet(steps, *anchored)[0])
    heights = sketch.heights(points)
    last = np.maximum((heights < heights[:, :1] - 0.1).argmax(1) - 1, 0)
    if all(link.finite):
        last = np.where(heights.min(1) < heights[:, 0] - 0.1, last, -1)
    return np.take_along_axis(points, last[None, :, None], 2)


def _width(sketch: _Sketch, point: np.ndarray, j: int, sizes: np.ndarray) -> np.ndarray:
    """The least change in a parameter that changes the density much."""
    steps = np.concatenate([0 * sizes[:, :1], sizes[:, [0, 2, 4, 6, -2]], 1e-3 * abs(point[j])], 1)
    points = np.repeat(point, steps.shape[1], 2)
    points[j] += steps
    logs = sketch.by_row(points)
    change = np.vecdot(np.fmin(abs(logs[:, 1:] - logs[:, :1]), 30), sketch.shares[:, None])
    # A small change is in proportion to the step, so it can be scaled up; one that has saturated cannot.
    scaled = np.where(change > 1e-3, steps[:, 1:] / np.sqrt(change * np.minimum(change, 1)), np.inf).min(
        1, keepdims=True
    )
    return np.where(scaled < np.inf, scaled, sizes[:, :1])
