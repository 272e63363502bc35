"""Estimates side by side: of groups, of coefficients, and of the families in a comparison."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from thetahat.inference.confidence import Confidence
from thetahat.render.plots.canvas import BLUE, GREY, PALE, Canvas, padded
from thetahat.render.plots.view import short_name

if TYPE_CHECKING:
    from thetahat.results.comparison import Comparison
    from thetahat.results.groups.fits import GroupFits

NAMED = 40  # rows, beyond which they are ranked and have no labels
_RANKED = 100


def forest(canvas: Canvas, labels: Sequence[str] | None, value: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
    """An end that is infinite, or far beyond the rest, is an arrow. Without a value, the bounds that exist are grey."""
    ends = np.concatenate([value, low, high])
    ends = ends[np.isfinite(ends)] if np.isfinite(ends).any() else np.zeros(1)
    least, most = ends.min(), ends.max()
    log = bool(least > 0 and most > 100 * least)
    if not log and np.isfinite(width := high - low).any() and np.isfinite(value).any():
        room = np.nanmax(value) - np.nanmin(value) + 3 * np.median(width[np.isfinite(width)])
        least, most = max(least, np.nanmin(value) - room), min(most, np.nanmax(value) + room)
    limits, rows, estimated = padded(least, most, log), np.arange(len(value)), np.isfinite(value)
    for chosen, colour in ((estimated, BLUE), (~estimated, GREY)):
        if (chosen := chosen & ~np.isnan(low)).any():
            spans = np.clip([low[chosen], high[chosen]], *limits)
            canvas.ax.hlines(rows[chosen], *spans, color=colour, linewidth=1.6 if labels else 0.8)
            canvas.notes += ["A grey line has no estimate, only bounds."] * (colour == GREY)
            for end, beyond, marker in ((limits[0], low < limits[0], "<"), (limits[1], high > limits[1], ">")):
                at = rows[chosen & beyond]
                canvas.points(np.full(len(at), end), at, None, color=colour, marker=marker, clip_on=False)
    canvas.points(value, rows, None, markersize=5.5 if labels else 2.5)
    for row in rows[np.isnan(low)]:
        canvas.say("no estimate", 0.01, row, transform=canvas.ax.get_yaxis_transform())
    canvas.logarithmic("x", *limits) if log else canvas.ax.set_xlim(limits)
    canvas.rows(labels or [])
    canvas.ax.set_ylim(len(rows) - 0.4, -0.6)


def groups(fits: GroupFits, canvas: Canvas, name: str) -> None:
    values, keys, labels = fits.params[name], fits._keys, None
    if len(fits) <= NAMED:
        shown, labels = np.arange(len(fits)), group_labels(fits)
    else:
        ranked = np.argsort(values)[: np.count_nonzero(fits.has_estimate)]
        shown = ranked[np.unique(np.linspace(0, len(ranked) - 1, _RANKED).round().astype(int))]
        if len(shown) < len(ranked):
            canvas.notes.append(f"{len(shown)} of {len(ranked):,} groups are drawn, evenly spaced in rank.")
        if len(ranked) < len(fits):
            canvas.notes.append(f"Groups with no estimate are left out: {len(fits) - len(ranked):,}.")
    interval = fits._intervals(Confidence(canvas.level), shown.tolist() if len(fits) > 10 * _RANKED else None)[name]
    forest(canvas, labels, values[shown], interval.low[shown], interval.high[shown])
    by = ", ".join(column.name for column in keys.columns)
    title, side = f"{short_name(fits.family)} {name} by {by}", "" if labels else f"{by}, in order of the estimate"
    canvas.name(title, f"{name}, with its {canvas.percent} interval", side)


def group_labels(fits: GroupFits) -> list[str]:
    return [", ".join(str(column.values[i]) for column in fits._keys.columns) for i in range(len(fits))]


def ranking(comparison: Comparison, canvas: Canvas) -> None:
    columns = comparison.to_columns()
    behind = np.array(columns["delta_aic"])
    reach = float(np.clip(behind.max(), 4, max(30, 1.5 * behind[:3].max())))
    canvas.ax.barh(range(len(behind)), behind.clip(max=reach), 0.65, color=[BLUE if d < 2 else PALE for d in behind])
    for row, difference in enumerate(behind):
        canvas.say(f"{'… ' * bool(difference > reach)}{difference:,.1f}", min(difference, reach) + reach / 60, row)
    canvas.ax.set_xlim(0, 1.22 * reach)
    canvas.rows(list(comparison.names))
    canvas.notes.append("A difference under 2 means little.")
    canvas.name("Families ranked by AIC", "AIC, less the best", "")
