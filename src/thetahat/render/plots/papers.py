"""Probability plots: of one sample, and of several groups or stress levels on one paper."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from thetahat.data.sample import RIGHT, Sample
from thetahat.errors import InputError
from thetahat.families.family import Family
from thetahat.inference.checks.residuals import share_below
from thetahat.likelihood.distribution import Params, quantile
from thetahat.render import numbers
from thetahat.render.plots.canvas import MARKERS, Canvas, padded, spaced, thinned
from thetahat.render.plots.conditions import Conditions
from thetahat.render.plots.paper import Paper, paper_of
from thetahat.render.plots.tails import BAND_POINTS, band_grid, cdf_band, frame, grid_of, positions
from thetahat.render.plots.view import View, band_of, distribution_of, short_name

_LISTED = 6  # estimates, that a legend has room for
_NO_PLACE = "Values of 0 or less have no place on this paper."


class Layer(NamedTuple):
    """Some rows that share a distribution."""

    label: str
    family: Family
    sample: Sample
    params: Params | None  # None where there is no estimate


def probability(views: Sequence[View], title: str, canvas: Canvas) -> None:
    """The views are of the same rows."""
    view, paper = views[0], paper_of(views[0].family)
    whole, window = frame(views, canvas)
    least, most, positive = view.seen
    log = paper.log and positive < np.inf
    x, shares = positions(view.data)
    shares, limits = whole(shares), padded(positive if log else least, most, log, 0.08)
    shares = _points(canvas, paper, log, x, shares, view.data.method)
    grid, reach = grid_of(view, limits, log, 200)[0], shares
    for position, each in enumerate(views):
        if each.params is not None:
            wide = np.union1d(grid, _beyond(limits, log))
            canvas.curve(wide, _on_paper(each.cdf(wide, window)), each.label, position)
            if position == 0 and len(shares):  # room for the line, unless it dives away from the points
                heights = paper.stretch(shares[[0, -1]])
                room = max(np.ptp(heights) / 4, 1.0)
                fitted = _on_paper(each.cdf(grid, window))
                reach = np.append(shares, fitted.clip(*paper.share(heights + [-room, room])))  # noqa: RUF005
    if len(views) == 1 and view.params is not None:
        for text in _estimates(view.estimates)[:_LISTED]:
            canvas.remark(text)
        x = band_grid(view, limits, log)
        canvas.band(*cdf_band(view, x, canvas.level), f"{canvas.percent} band")
    if count := _suspensions(canvas, view.sample, 0, canvas.colour() if canvas.first else canvas.ink):
        canvas.key(canvas.ax.lines[-1], f"{numbers.count(count)} suspended")
    canvas.legend_place = "lower right" if len(views) > 1 else "best" if view.family.peaks else "upper left"
    _finish(canvas, paper, log, limits, reach, title, view.name)


def of_groups(views: Sequence[View], labels: Sequence[str], title: str, name: str, canvas: Canvas) -> None:
    layers = []
    for view, label in zip(views, labels):
        fitted = ", ".join(_estimates(view.estimates, " ")) if len(view.estimates) <= 3 else ""
        fitted = "no estimate" if view.params is None else "the limit" if view.is_limit else fitted
        layers.append(Layer(label + f": {fitted}" * bool(fitted), view.family, view.sample, view.params))
    paper = paper_of(views[0].fit.family)
    log, limits, reach = _layers(canvas, paper, layers)
    _finish(canvas, paper, log, _with_room(limits, log, layers, canvas), reach, f"Probability plot: {title}", name)


def suits(conditions: Conditions) -> bool:
    """Whether the rows are measurements, several at each of a few conditions."""
    family = conditions.fit.family
    return conditions.alike and not (family.discrete or family.periodic) and conditions.are_few(len(MARKERS))


def of_regression(conditions: Conditions, canvas: Canvas) -> None:
    fit, family, paper = conditions.fit, conditions.fit.family, paper_of(conditions.fit.family)
    asked = conditions.asked(canvas.at)
    if asked and (
        absent := [name for name in conditions.columns if name not in asked and name not in conditions.offsets]
    ):
        raise InputError(f"A line on the paper is at one condition, so at must give {', '.join(absent)} too.")
    layers = [
        Layer(conditions.label(values), family, sample, _params(conditions, sample) if fit.has_estimate else None)
        for values, sample in conditions.groups()
    ]
    canvas.notes += conditions.notes
    log, limits, reach = _layers(canvas, paper, layers)
    if not fit.has_estimate:
        canvas.notes.append(f"There is no estimate ({fit.status}), so only the data are drawn.")
        asked = {}
    for i in range(len(next(iter(asked.values()), ()))):
        at = {name: values[i] for name, values in asked.items()}
        limits = _further_line(canvas, paper, conditions, at, reach, limits, log, i)
    for text in _estimates({name: fit.params[name] for name in family.params if fit.has_estimate and name in fit.se}):
        canvas.remark(text)
    title = f"Probability plot: {short_name(family)} regression"
    _finish(canvas, paper, log, _with_room(limits, log, layers, canvas), reach, title, fit._source.name_or("value"))


def _params(conditions: Conditions, sample: Sample) -> Params:
    first = sample.take(slice(1))
    found = first.known | conditions.fit._estimation.in_rows(first)
    return {name: np.ravel(value)[0] for name, value in found.items() if name != "cause"}


def _further_line(
    canvas: Canvas,
    paper: Paper,
    conditions: Conditions,
    at: dict[str, np.ndarray],
    reach: np.ndarray,
    limits: tuple[float, float],
    log: bool,
    position: int,
) -> tuple[float, float]:
    """At a condition that was not tested, with its band. The limits come back wide enough for it."""
    prediction = conditions.predict(dict.fromkeys(conditions.offsets, np.zeros(1)) | at)
    params, family = {name: values[0] for name, values in prediction.params.items()}, conditions.fit.family
    ends = quantile(family, np.array([reach.min(), reach.max()]), params)
    ends = np.append(ends[np.isfinite(ends) & ((ends > 0) | (not log))], limits)
    limits = padded(ends.min(), ends.max(), log, 0.02)
    x = np.union1d(spaced(*limits, 200, log), _beyond(limits, log))
    label = conditions.label(at)
    canvas.notes.append(f"The band is at {canvas.percent}.")
    canvas.curve(x, _on_paper(share_below(family, x, params)), label, position, color=canvas.ink, linewidth=2.2)
    x = spaced(*limits, BAND_POINTS, log)
    x = x[abs(share_below(family, x, params) - 0.5) < 0.5 - 1e-12]
    if len(x):
        canvas.band(x, *band_of(prediction.cdf(x, canvas.level)), None, canvas.ink)
    return limits


def _layers(canvas: Canvas, paper: Paper, layers: Sequence[Layer]) -> tuple[bool, tuple[float, float], np.ndarray]:
    """Whether the values are on a log scale, their limits, and the shares that the paper must reach."""
    seen = np.concatenate([end for layer in layers for end in layer.sample.ends()])
    log = bool(paper.log and ((seen > 0) & (seen < np.inf)).any())
    seen = seen[np.isfinite(seen) & ((seen > 0) | (not log))]
    limits = padded(seen.min(), seen.max(), log, 0.08) if len(seen) else (0.0, 1.0)
    grid, suspended = np.union1d(spaced(*limits, 200, log), _beyond(limits, log, 3.0)), False
    reach = [np.array([] if layers[0].family.peaks else [0.01, 0.9])]  # from B1 to most of the lives
    for position, (label, family, sample, params) in enumerate(layers):
        data, style = distribution_of(family, sample), {"color": canvas.colour(position), "marker": MARKERS[position]}
        x, shares = positions(data)
        if params is not None:  # truncated rows take the share outside their window from the fit
            first, last = share_below(family, np.array([data.below, data.above]), params)
            shares = first + (last - first) * shares
            canvas.curve(grid, _on_paper(share_below(family, grid, params)), None, position, linewidth=1.4)
        line = {"linestyle": "none" if params is None else canvas.ax.lines[-1].get_linestyle(), "linewidth": 1.4}
        canvas.key(canvas.ax.plot([], [], markersize=4, **style, **line), label)  # type: ignore[arg-type]
        reach.append(_points(canvas, paper, log, x, shares, None, **style))
        suspended |= bool(_suspensions(canvas, sample, position, style["color"]))
    canvas.notes += ["The ticks at the foot are suspensions."] * suspended
    return log, limits, np.concatenate(reach)


def _with_room(limits: tuple[float, float], log: bool, layers: Sequence[Layer], canvas: Canvas) -> tuple[float, float]:
    """For the legend, above the lines and to their left, where the values can reach further."""
    low = padded(*limits, log, min(0.3 + max(len(layer.label) for layer in layers) / 60, 0.8))[0]
    canvas.legend_place = "upper left" if log or low > layers[0].family.values.low else "best"
    return (low, limits[1]) if canvas.legend_place != "best" else limits


def _points(
    canvas: Canvas, paper: Paper, log: bool, x: np.ndarray, shares: np.ndarray, label: str | None, **style: str
) -> np.ndarray:
    """The shares of those that have a place."""
    if log and (x <= 0).any():
        canvas.notes.append(_NO_PLACE)
        x, shares = x[x > 0], shares[x > 0]
    shown = thinned(np.log(x) if log else x, paper.stretch(shares))
    canvas.points(x[shown], shares[shown], label, **style)
    return shares


def _suspensions(canvas: Canvas, sample: Sample, row: int, colour: str) -> float:
    """A row of ticks at the foot, where units were right-censored; and how many were."""
    if not (count := float(sample.count_of(RIGHT))):
        return 0.0
    x = np.unique(sample.x[sample.kind == RIGHT])
    x = x[thinned(x)]
    style = {"marker": "|", "markersize": 7, "markeredgewidth": 1.1, "color": colour, "linestyle": "none"}
    canvas.ax.plot(x, np.full(len(x), 0.02 + 0.012 * row), transform=canvas.ax.get_xaxis_transform(), **style)  # type: ignore[arg-type]
    return count


def _estimates(estimates: dict[str, float], between: str = " = ") -> list[str]:
    return [name + between + numbers.significant(value) for name, value in estimates.items()]


def _on_paper(shares: np.ndarray) -> np.ndarray:
    return np.where((shares > 1e-14) & (shares < 1 - 1e-9), shares, np.nan)


def _beyond(limits: tuple[float, float], log: bool, widths: float = 1.0) -> np.ndarray:
    """Points far to each side, so that a line still spans the axes if they are widened."""
    low, high = np.clip(padded(*limits, log, widths), 1e-300 if log else -1e300, 1e300)
    return spaced(low, high, round(150 * widths), log)


def _finish(
    canvas: Canvas, paper: Paper, log: bool, limits: tuple[float, float], reach: np.ndarray, title: str, name: str
) -> None:
    canvas.logarithmic("x", *limits) if log else canvas.ax.set_xlim(limits)
    paper.rule(canvas, reach)
    canvas.name(title, name, f"probability, on {paper.name} paper")
