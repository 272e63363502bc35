"""The distribution function of the data against the fit's: as survival, and as return levels."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.special import expit

from thetahat.data.sample import RIGHT
from thetahat.data.ties import merge_ties
from thetahat.inference.empirical import Empirical, empirical
from thetahat.likelihood.distribution import quantile
from thetahat.render.plots.canvas import MOST_POINTS, Canvas, padded, spaced, thinned
from thetahat.render.plots.density import given_window
from thetahat.render.plots.view import View

BAND_POINTS = 50


def survival(views: Sequence[View], title: str, canvas: Canvas) -> None:
    view, data = views[0], views[0].data
    whole, window = frame(views, canvas)
    limits, log = _span(views[:1], data.below)
    _steps(canvas, view, whole, limits, canvas.colour() if canvas.first else canvas.ink)
    grid, style = grid_of(view, limits, log, 300)
    for position, each in enumerate(views):
        if each.params is not None:
            canvas.curve(grid, 1 - each.cdf(grid, window), each.label, position, **style)
    if len(views) == 1 and view.params is not None:
        x, low, high = cdf_band(view, band_grid(view, limits, log), canvas.level)
        stepped = view.family.discrete and (np.diff(x[:5]) == 1).all()
        canvas.band(x, 1 - high, 1 - low, f"{canvas.percent} band", step="post" if stepped else None)
    _survival_axes(canvas, title, view.name, limits, log, float(1 - whole(0.0)))


def survival_of_groups(views: Sequence[View], labels: Sequence[str], title: str, name: str, canvas: Canvas) -> None:
    limits, log = _span(views, -np.inf)
    for position, (view, label) in enumerate(zip(views, labels)):
        whole = frame([view], canvas, notes=False)[0]
        steps = _steps(canvas, view, whole, limits, canvas.colour(position), key=False)
        if view.params is None:
            canvas.key(steps, f"{label} (no estimate)")
        else:
            grid, style = grid_of(view, limits, log, 300)
            canvas.curve(grid, 1 - view.cdf(grid), label + " (the limit)" * view.is_limit, position, **style)
    canvas.notes.append("The thin steps are the data, and the thick lines the fits.")
    _survival_axes(canvas, title, name, limits, log, 1.0)


def return_levels(view: View, canvas: Canvas) -> None:
    x, shares = positions(view.data)
    peaks, per_year = view.family.peaks, view.family.peaks and view.family.peaks.per_year
    periods = 1 / (1 - frame([view], canvas)[0](shares))
    shortest = 1.0  # like the periods, in observations
    if peaks:  # which is that of the threshold
        cdf = view.cdf if view.params is not None else empirical(merge_ties(view.sample)).cdf
        shortest = 1 / (1 - cdf(np.array([peaks.threshold]))[0] or 1.0)
        periods = shortest / (1 - shares)
    unit = per_year or 1.0
    shown = thinned(x, np.log(periods))
    canvas.points(periods[shown] / unit, x[shown], view.data.method)
    longest = min(max(200.0 * unit, 5 * periods.max(initial=1)), 1e12)
    if view.params is not None:
        grid = 1 / -np.expm1(-1 / np.geomspace(0.25, longest, 3 * BAND_POINTS - 2))  # even on Gumbel paper
        grid = np.geomspace(1.02 * shortest, longest, len(grid)) if peaks else grid
        fitted = quantile(view.family, 1 - 1 / grid, view.params)
        canvas.curve(grid / unit, fitted, view.label)
        banded = grid[::3]
        if peaks:  # whose levels have no lower bound while they may be below the threshold
            banded = banded[1 - 1 / banded > view.interval("cdf", np.array([peaks.threshold]), canvas.level)[1]]
        low, high = view.interval("quantile", 1 - 1 / banded, canvas.level) if len(banded) else (banded, banded)
        least, most = min(fitted[0], x.min(initial=np.inf)), max(fitted[-1], x.max(initial=-np.inf))
        limits = padded(least, min(max(np.nanmax(high, initial=most), most), most + (most - least)))
        far = 10 * (limits[1] - limits[0])
        low, high = np.clip([low, high], least - far, most + far)
        canvas.band(banded / unit, low, high, f"{canvas.percent} band")
        if least > 0 and most > 50 * fitted[len(grid) // 8] and most > 300 * least:
            canvas.logarithmic("y", *padded(least, 3 * most, True))
        else:
            canvas.ax.set_ylim(limits)
    canvas.logarithmic("x", 0.95 * shortest / unit, longest / unit)
    canvas.legend_place = "upper left"
    canvas.name(
        f"Return levels: {view.subject}", "return period, in " + ("years" if per_year else "observations"), view.name
    )


def positions(data: Empirical) -> tuple[np.ndarray, np.ndarray]:
    """Plotting positions, as Meeker and Escobar have them: the middle of the step at an exact value, and the top of it
    at the end of an interval."""
    shares = data.mass.cumsum() - np.where(data.left == data.right, data.mass / 2, 0.0)
    kept = np.isfinite(data.right) & (shares < 1 - 1e-12)
    return data.right[kept], shares[kept]


def frame(
    views: Sequence[View], canvas: Canvas, notes: bool = True
) -> tuple[Callable[[Any], np.ndarray], Empirical | None]:
    """Truncated rows cannot show how much lies outside their window. One fit supplies that, so that its curve is the
    one that its `cdf` gives. Several would each supply their own, so they are all taken within the window."""
    view, data = views[0], views[0].data
    canvas.notes += view.notes * notes
    if not np.isfinite([data.below, data.above]).any():
        return np.asarray, None
    if len(views) > 1 or view.params is None:
        canvas.notes += [given_window(data)] * notes
        return np.asarray, data
    first, last = view.cdf(np.array([data.below, data.above]))
    if last - first < 0.9995 and not view.family.peaks:
        canvas.notes.append("The data are truncated, so the share outside their range is taken from the fit.")
    return lambda shares: first + (last - first) * shares, None


def band_grid(view: View, limits: tuple[float, float], log: bool) -> np.ndarray:
    """Each point takes an interval, and those of three parameters or more are often slow."""
    return grid_of(view, limits, log, BAND_POINTS // (2 if len(view.estimates) < 3 else 4))[0]


def cdf_band(view: View, x: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    fitted = view.cdf(x)
    x = x[((fitted > 1e-12) & (fitted < 1 - 1e-12)) | (x == view.family.values.low)]
    low, high = view.interval("cdf", x, level) if len(x) else (x, x)
    return x, low, high


def _span(views: Sequence[View], below: float) -> tuple[tuple[float, float], bool]:
    """Lifetimes start from their beginning, unless they range over decades."""
    least, most = min(view.seen[0] for view in views), max(view.seen[1] for view in views)
    data, family = views[0].data, views[0].family
    median = data.right[data.mass.cumsum()[:-1].searchsorted(0.5)]
    log = bool(least > 0 and most > 50 * median and most > 300 * least)
    low, high = padded(least, most, log)
    start = max(family.values.low - family.discrete / 4, below)
    from_start = not log and (least - start < 0.5 * (most - start) or (start > -np.inf and data.right[0] == np.inf))
    return (start if from_start else max(low, start), high), log


def grid_of(view: View, limits: tuple[float, float], log: bool, count: int) -> tuple[np.ndarray, dict[str, Any]]:
    """Evenly spaced points, and as many again where the data are."""
    data = view.data
    dense = data.right[data.mass.cumsum()[:-1].searchsorted(expit(np.linspace(-5, 5, count)))]
    grid = np.union1d(spaced(*limits, count, log), dense[(dense > limits[0]) & (dense < limits[1])])
    if view.family.discrete:
        return np.unique(np.append(np.floor(grid), np.ceil(grid[-1]))), {"drawstyle": "steps-post"}
    return grid, {}


def _steps(
    canvas: Canvas,
    view: View,
    whole: Callable[[Any], np.ndarray],
    limits: tuple[float, float],
    colour: str,
    key: bool = True,
) -> Any:
    """Within an interval the data do not say where the curve falls, so it is drawn sloping."""
    data = view.data
    after = data.mass.cumsum()
    x = np.column_stack([np.maximum(data.left, limits[0]), np.maximum(data.right, limits[0])]).ravel()
    shares = np.column_stack([after - data.mass, after]).ravel()
    if data.left[0] == -np.inf:  # nothing is known before the end of an open cell
        x[0] = np.nan
    else:
        x, shares = np.append(max(limits[0], data.below), x), np.append(0.0, shares)
    x, shares = x[np.isfinite(x)], shares[np.isfinite(x)]
    shown = thinned(x, shares) if len(x) > 10 * MOST_POINTS else slice(None)
    drawn = canvas.ax.plot(x[shown], 1 - whole(shares[shown]), color=colour, linewidth=1.1, zorder=4)
    if key:
        canvas.key(drawn, data.method)
    if data.method.startswith("Kaplan") and 0 < len(at := np.unique(view.sample.x[view.sample.kind == RIGHT])) <= 100:
        marks: dict[str, Any] = {"marker": "|", "markersize": 6, "markeredgewidth": 0.9, "color": colour}
        canvas.points(at, 1 - whole(data.cdf(at)), "censored" if key else None, **marks)
    return drawn


def _survival_axes(canvas: Canvas, title: str, name: str, limits: tuple[float, float], log: bool, top: float) -> None:
    canvas.logarithmic("x", *limits) if log else canvas.ax.set_xlim(limits)
    bottom = canvas.ax.dataLim.y0 if top / 2 < canvas.ax.dataLim.y0 < top else 0.0
    top = min(max(top, canvas.ax.dataLim.y1), 2 * top)
    canvas.ax.set_ylim(padded(bottom, top, share=0.03))
    canvas.in_percent()
    canvas.name(title, name, "survival, P(X > x)")
