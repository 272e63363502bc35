"""A regression: its coefficients and its residuals."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from thetahat.data.sample import Sample, classify
from thetahat.inference.confidence import Confidence
from thetahat.render import numbers
from thetahat.render.plots import residuals
from thetahat.render.plots.canvas import GREY, Canvas, padded
from thetahat.render.plots.intervals import NAMED, forest
from thetahat.render.plots.scatter import SCATTERED, binned, scatter
from thetahat.render.plots.view import SAMPLED

if TYPE_CHECKING:
    from thetahat.results.fit import Fit


def slopes(fit: Fit) -> list[str]:
    """The coefficients; without the intercepts, whose size says nothing, unless they are all there is."""
    names = fit._estimation.parameters.coefficients
    return [name for name in names if not name.endswith(":Intercept")] or names


def coefficients(fit: Fit, canvas: Canvas) -> None:
    names, intervals = slopes(fit), fit._intervals(Confidence(canvas.level))
    if len(names) > NAMED:
        canvas.notes.append(f"These are the first {NAMED} of {len(names):,} coefficients.")
    names, params = names[:NAMED], fit.params if fit.has_estimate else {}
    value, low, high = np.array([[params.get(name, np.nan), *intervals[name]] for name in names]).T
    errors = np.array([fit.se[name] if fit.has_estimate else np.nan for name in names])
    if fit._estimation.model.curves and (errors > 0).all():  # each has a unit of its own, and 0 is nothing special
        forest(canvas, names, 0 * value, (low - value) / errors, (high - value) / errors)
        for row, each in enumerate(zip(value, errors, zip(low, high))):
            estimate, _, first, last = numbers.measured(*each)
            canvas.say(f"{estimate}, from {first} to {last}", 0, row - 0.25, ha="center")
        canvas.name("Coefficients", f"{canvas.percent} interval, in standard errors from the estimate", "")
        return
    forest(canvas, names, value, low, high)
    if canvas.ax.get_xscale() == "linear":
        left, right = canvas.ax.get_xlim()
        reach = padded(min(left, 0), max(right, 0))
        canvas.ax.set_xlim(left if left < 0 else reach[0], right if right > 0 else reach[1])
        canvas.ax.axvline(0, color=GREY, linewidth=1)
    canvas.name("Coefficients", f"coefficient, with its {canvas.percent} interval", "")


def normal_plot(fit: Fit, canvas: Canvas) -> None:
    _, (low, high) = _residuals(fit, canvas, 5000)
    residuals.normal_plot(low, high, canvas)


def trend(fit: Fit, canvas: Canvas) -> None:
    sample, (low, high) = _residuals(fit, canvas, SCATTERED)
    name, x = fit._estimation.parameters.main_predictor(fit._estimation.solution.u, sample)
    kind, scores = classify(low, high)
    scatter(x, *Sample(scores, kind, high).ends(), canvas, {"color": canvas.ink}, key=bool(kind.any()))
    canvas.ax.axhline(0, color=GREY, linewidth=1)
    if not kind.any() and len(x) >= 50:
        canvas.curve(*binned(x, low, None), "mean, in bins", marker="o", markersize=4, zorder=5)
    canvas.name("Residuals against the predictor", f"fitted {name}", "quantile residual")


def _residuals(fit: Fit, canvas: Canvas, most: int) -> tuple[Sample, tuple[np.ndarray, np.ndarray]]:
    observations = fit._with_rows.observations
    canvas.notes += [SAMPLED] * (not observations.in_memory)
    sample = residuals.drawn_rows(fit.family, observations.at_hand, canvas, most)
    return sample, residuals.scores(fit.family, sample, fit._estimation.in_rows(sample), canvas)
