"""A histogram of the data, under the fitted density or masses."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from thetahat.data.sample import Sample
from thetahat.data.subsample import subsample
from thetahat.inference.checks.residuals import share_below
from thetahat.inference.empirical import Empirical, empirical
from thetahat.likelihood.distribution import by_row, memberships, quantile
from thetahat.numerics.batch import scalar
from thetahat.render.plots.canvas import BLUE, COLOURS, Canvas, padded, spaced
from thetahat.render.plots.view import View

_MOST_BARS = 50
_AVERAGED_ROWS = 2000
_DASHED = {"linestyle": "--", "linewidth": 1.2}


def density(views: Sequence[View], title: str, canvas: Canvas) -> None:
    """The views are of the same rows."""
    view = views[0]
    canvas.notes += view.notes
    canvas.ax.grid(False, axis="x")
    (_masses if view.family.discrete else _densities)(views, title, canvas)
    canvas.ax.set_ylim(bottom=0)


def _densities(views: Sequence[View], title: str, canvas: Canvas) -> None:
    view, data, at_zero = views[0], views[0].data, 0.0
    if view.family.atom and not view.family.peaks and data.below < 0:
        zero = data.right == 0
        at_zero = data.mass[zero].sum()
        _mass_at_zero(views, at_zero, canvas)
        data = data._replace(left=np.where(zero, -np.inf, data.left), mass=np.where(zero, 0.0, data.mass))
    low, high, quartiles = _extent(data, view)
    log = low > 0 and high > 50 * quartiles[1] and high > 300 * low
    scale = np.log10 if log else np.asarray
    spread = float(scale(quartiles[2]) - scale(quartiles[0]))
    if not log and spread:
        low, high = max(low, quartiles[0] - 8 * spread), min(high, quartiles[2] + 8 * spread)
    low, high = (low, high) if high > low else padded(low, high)
    informative = min(view.nobs, 3 * len(data.mass))
    count = (scale(high) - scale(low)) / (2 * spread) * informative ** (1 / 3) if spread else 0
    edges = spaced(low, high, int(np.clip(max(count, math.log2(informative + 1) + 1), 3, _MOST_BARS)) + 1, log)
    widths = (data.right - data.left)[data.right <= high]
    if widths.all() and len(widths) <= _MOST_BARS and np.minimum(widths, high - low).sum() > 0.6 * (high - low):
        # A table has bins of its own.
        own = np.unique([data.left, data.right])
        edges = own if len(own := own[(own >= low) & (own <= high)]) > 1 else edges
    elif not log and len(widths) > 1 and not widths.all() and (grain := np.diff(data.right).min()) > (high - low) / 200:
        width = grain * max(round((edges[1] - low) / grain), 1)  # or rounded values would fill bins unevenly
        edges = np.arange(low - grain / 2, high + width, width).clip(max(view.family.values.low, data.below))
    shares = np.diff(data.cdf(np.append(np.nextafter(edges[0], -np.inf), edges[1:])))
    heights = shares / np.diff(scale(edges))
    canvas.bars(edges, heights, _data_label(data))
    _note_the_rest(canvas, data, 1 - at_zero - shares.sum())

    limits, top = padded(edges[0], edges[-1], log), heights.max()
    grid = spaced(*limits, 401, log)
    for position, each in enumerate(views):
        if each.params is not None:
            curve = np.diff(_cdf(each, grid, data)) / np.diff(scale(grid))
            canvas.curve((grid[1:] + grid[:-1]) / 2, curve, each.label, position)
            top = max(top, min(np.nanmax(curve), 1.6 * heights.max() or np.inf))
    for position, label, share in _components(views, grid):
        canvas.curve((grid[1:] + grid[:-1]) / 2, share / np.diff(scale(grid)), label, position, **_DASHED)
    canvas.logarithmic("x", *limits) if log else canvas.ax.set_xlim(limits)
    canvas.ax.set_ylim(0, 1.08 * top or 1.0)
    canvas.name(title, view.name, "probability per decade" if log else "density")


def _components(views: Sequence[View], x: np.ndarray) -> Iterator[tuple[int, str, np.ndarray]]:
    """Of a single fit: the probability that each component gives each cell between these values."""
    view = views[0]
    if len(views) > 1 or not (view.family.groups and view.alike) or view.params is None:
        return
    steps = np.diff(_cdf(view, x, view.data))
    middles = x[1:] if view.family.discrete else (x[1:] + x[:-1]) / 2
    for i, shares in enumerate(memberships(view.family, middles, view.params)[0], 1):
        yield 1 + (i - 1) % (len(COLOURS) - 1), f"component {i}", shares * steps


def _mass_at_zero(views: Sequence[View], seen: float, canvas: Canvas) -> None:
    """A probability is no density, so it has a scale of its own, at the side."""
    place = (1.03, 0, 0.07, 1) if canvas.has_room_outside else (0.76, 0.3, 0.06, 0.65)
    side, canvas.legend_place = (
        Canvas(canvas.ax.inset_axes(place), canvas.level),
        "best" if place[0] > 1 else "upper center",
    )
    side.bars(np.array([-0.5, 0.5]), np.array([seen]), "")
    for position, each in enumerate(views):
        if each.params is not None:
            side.points([0], each.cdf([0.0], views[0].data), None, color=COLOURS[position], markersize=6, clip_on=False)
    side.ax.set(xlim=(-0.7, 0.7), xticks=[0], ylim=(0, 1))
    side.ax.grid(False)
    side.ax.yaxis.tick_right()
    side.ax.yaxis.set_label_position("right")
    side.in_percent()
    side.name("", "", "probability of exactly 0")


def _cdf(view: View, x: np.ndarray, data: Empirical) -> np.ndarray:
    """With no step at an atom. On a circle it goes on rising, turn after turn."""
    if not view.family.periodic or view.params is None:
        return view.cdf(np.maximum(x, view.family.values.low) if view.family.atom else x, data)
    centre = view.params[view.family.periodic]
    turns, angle = np.divmod(x - centre + math.pi, 2 * math.pi)
    return turns + share_below(view.family, angle - math.pi, view.params | {view.family.periodic: scalar(0)})


def _masses(views: Sequence[View], title: str, canvas: Canvas) -> None:
    view, sample = views[0], views[0].sample
    # Rows that differ are set against the average of their own distributions, each within its own window.
    data = view.data if view.alike else empirical(Sample(sample.x, weights=sample.weights))
    low, high, quartiles = _extent(data, view)
    low, high = low + (data.left[0] < data.right[0]), min(high, quartiles[2] + max(8 * np.ptp(quartiles), 30))
    if data.right[-1] < np.inf:  # room for the fitted tails
        room = max(2, (high - low) // 8)
        trials = np.max(sample.known.get("trials", np.inf))
        low, high = low - room, min(high + room, view.family.values.high, trials, data.above)
    if view.nobs < 10 and view.alike and view.params is not None:  # so few values do not show the spread
        least, most = quantile(view.family, np.array([0.005, 0.995]), view.params)
        low, high = min(low, least), max(high, min(most, data.above))
    low = max(low, view.family.values.low, np.floor(data.below) + 1)
    width = math.ceil((max(high, low) - low + 1) / _MOST_BARS)
    ends = np.arange(low - 1, max(high, low) + width, width)
    shares = np.diff(data.cdf(ends))
    canvas.bars(ends + 0.5, shares, _data_label(data), 0.85)
    _note_the_rest(canvas, data, 1 - shares.sum())
    for position, each in enumerate(views):
        if each.params is not None:
            fitted = np.diff(each.cdf(ends, data) if each.alike else _averaged(each, ends))
            alone = {"linestyle": "none", "color": BLUE} if len(views) == 1 else {"linewidth": 1.2}
            size = 6 if len(ends) < 25 and len(views) == 1 else 3.5
            label = each.label + ("" if each.alike else ", averaged over the rows")
            canvas.curve(ends[1:] - (width - 1) / 2, fitted, label, position, marker="o", markersize=size, **alone)
    for position, label, share in _components(views, ends):
        canvas.curve(ends[1:] - (width - 1) / 2, share, label, position, **_DASHED)
    canvas.ax.locator_params("x", integer=True, nbins=10 if high < 1000 else 5, min_n_ticks=1)
    name = f"{view.name} (1 is {view.success})" if view.success not in (None, "1") else view.name
    canvas.name(title, name, "probability" + f" of each {width:,} values" * (width > 1))


def _averaged(view: View, ends: np.ndarray) -> np.ndarray:
    rows = subsample(view.sample, _AVERAGED_ROWS, with_extremes=False)
    params = by_row(view.family, rows, view.estimates)
    each = (share_below(view.family, np.full(rows.rows, end), params, rows.below, rows.above) for end in ends)
    return np.array([np.average(shares, weights=rows.weights) for shares in each])


def _extent(data: Empirical, view: View) -> tuple[float, float, np.ndarray]:
    """Of the values whose place is known: the least, the greatest and the quartiles."""
    placed = np.isfinite(data.right - data.left)
    if not placed.any():
        return view.seen[0], view.seen[1], view.seen[[0, 0, 1]]
    right, total = data.right[placed], data.mass[placed].cumsum()
    last = data.left[-1] if data.right[-1] == np.inf else right[-1]
    return data.left[placed][0], last, right[total.searchsorted(total[-1] * np.array([0.25, 0.5, 0.75]))]


def _data_label(data: Empirical) -> str:
    return data.method if data.method == "data" else f"data ({data.method})"


def _note_the_rest(canvas: Canvas, data: Empirical, rest: float) -> None:
    if rest > 1e-9:
        canvas.notes.append(f"{100 * rest:.3g}% of the data's probability lies beyond the bars.")
    if np.isfinite([data.below, data.above]).any():
        canvas.notes.append(given_window(data))


def given_window(data: Empirical) -> str:
    sides = (("above", data.below), ("at most", data.above))
    ends = " and ".join(f"{word} {end:,.6g}" for word, end in sides if np.isfinite(end))
    return f"Drawn given that a value is {ends}."
