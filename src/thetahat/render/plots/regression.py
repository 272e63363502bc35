"""A regression: its curve through the data, its coefficients and its residuals."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.lines import Line2D

from thetahat.data.design.covariates import Covariates
from thetahat.data.design.factors import Factor
from thetahat.data.sample import Sample, classify
from thetahat.families.family import SIZES
from thetahat.inference.confidence import Confidence
from thetahat.numerics.batch import scalar
from thetahat.render.plots import residuals
from thetahat.render.plots.canvas import COLOURS, GREY, INK, Canvas, padded
from thetahat.render.plots.intervals import NAMED, forest
from thetahat.render.plots.view import SAMPLED, band_of

if TYPE_CHECKING:
    from thetahat.results.fit import Fit

_SCATTERED = 1500
_BINS = 15


def axes_of(fit: Fit) -> tuple[str, str | None] | None:
    """The one covariate and the one factor, if the model has no more, so that a plot can show all of it."""
    factors, known = _factors(fit), fit._estimation.sample.known
    numeric = [name for name, each in factors.items() if each.levels is None and each.parts is None]
    levelled = [name for name, each in factors.items() if each.levels and len(each.levels) <= len(COLOURS)]
    if any(np.ndim(known[name]) for name in known.keys() & fit.family.params.keys()):
        return None
    if len(numeric) != 1 or len(levelled) > 1 or len(factors) > 1 + len(levelled):
        return None
    return numeric[0], next(iter(levelled), None)


def curve(fit: Fit, along: str, by: str | None, canvas: Canvas) -> None:
    sample, family = _rows(fit, canvas), fit.family
    covariates = sample.covariates
    size = next((name for name in ("trials", "exposure") if name in sample.known), None)
    known = sample.known | {name: scalar(1) for name in ("trials", *SIZES) if name in sample.known}
    what = "mean" if family.discrete or family.atom else "median"
    for code, level in enumerate((_factors(fit)[by].levels or ()) if by else [None]):
        own = np.flatnonzero(covariates[by] == code) if by else np.arange(sample.rows)
        if not len(own):
            continue
        x, label = covariates[along][own] * 1.0, f"{by} = {level}" if by else f"fitted {what}"
        style = {"color": COLOURS[code] if by else INK, "alpha": _opacity(sample.rows)}
        marks = _scatter(sample.take(own), x, size, family.binary and fit.has_estimate, canvas, style, key=not by)
        if not fit.has_estimate:
            canvas.key(marks, label) if by else None
            continue
        grid = np.linspace(x.min(), x.max(), 60)
        at = Covariates({along: grid} | ({by: np.full(len(grid), code, covariates[by].dtype)} if by else {}))
        prediction = fit._predict_at(at, known, len(grid))
        found = prediction.mean(canvas.level) if what == "mean" else prediction.quantile(0.5, canvas.level)
        canvas.curve(grid, found.value, label, code)
        canvas.band(grid, *band_of(found), None if by else f"{canvas.percent} band", COLOURS[code])
    if not fit.has_estimate:
        canvas.notes.append(f"There is no estimate ({fit.status}), so only the data are drawn.")
    elif by:
        canvas.notes.append(f"The lines are fitted {what}s, with {canvas.percent} bands.")
    canvas.notes += ["A triangle points the way that a censored value lies."] * bool(by and sample.kind is not None)
    canvas.notes += ["The fit is drawn as it is before truncation."] * (sample.truncated and fit.has_estimate)
    low, high = canvas.ax.dataLim.intervaly
    if not family.discrete and 0 < 50 * low < high < np.inf:
        canvas.logarithmic("y", *padded(low, high, True))
    name = fit._source.name_or("value")
    side = f"share with {name} = {fit._source.success or 1}" if family.binary else name
    side += {"trials": " per trial", "exposure": " per unit of exposure", None: ""}[size]
    canvas.name(f"{family.name} regression of {name}", along, side)


def _scatter(
    sample: Sample, x: np.ndarray, size: str | None, binary: bool, canvas: Canvas, style: dict[str, Any], key: bool
) -> Line2D:
    if binary and sample.kind is None and (sample.rows > 4 * _BINS or sample.weights is not None):
        canvas.points(*_binned(x, sample.x, sample.weights), "data, in bins" if key else None, color=style["color"])
        return canvas.ax.lines[-1]
    shown = np.unique(residuals.units(sample, canvas, _SCATTERED)) if sample.rows > _SCATTERED else slice(None)
    low, high = ((end / sample.known.get(size or "", 1.0))[shown] for end in sample.ends())
    x = x[shown]
    canvas.points(x[low == high], low[low == high], "data" if key else None, **style)
    exact = canvas.ax.lines[-1]
    hollow = style | {"markerfacecolor": "none", "markeredgewidth": 0.8}
    for at, y, marker, word in ((high == np.inf, low, "^", "above"), (low == -np.inf, high, "v", "below")):
        canvas.points(x[at], y[at], f"censored: lies {word}" if key else None, marker=marker, **hollow)
    if (at := (low < high) & np.isfinite(high - low)).any():
        lines = canvas.ax.vlines(x[at], low[at], high[at], linewidth=0.8, **style)
        canvas.key(lines, "interval") if key else None
    return exact


def _opacity(rows: int) -> float:
    return 0.9 if rows < 100 else 0.5


def _binned(x: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The means in bins of about equal counts."""
    edges = np.unique(x)
    if len(edges) > 2 * _BINS:
        edges = np.quantile(x, np.linspace(0, 1, min(_BINS, len(x) // 10) + 1)[:-1])
    bins, weights = edges.searchsorted(x, "right") - 1, np.ones(len(x)) if weights is None else weights
    totals = np.bincount(bins, weights)
    return np.bincount(bins, weights * x) / totals, np.bincount(bins, weights * y) / totals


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
    sample, (low, high) = _residuals(fit, canvas, _SCATTERED)
    name, x = fit._estimation.parameters.main_predictor(fit._estimation.solution.u, sample)
    kind, scores = classify(low, high)
    _scatter(
        Sample(scores, kind, high),
        x,
        None,
        False,
        canvas,
        {"alpha": _opacity(len(x)), "color": INK},
        key=bool(kind.any()),
    )
    canvas.ax.axhline(0, color=GREY, linewidth=1)
    if not kind.any() and len(x) >= 50:
        canvas.curve(*_binned(x, low, None), "mean, in bins", marker="o", markersize=4, zorder=5)
    canvas.name("Residuals against the predictor", f"fitted {name}", "quantile residual")


def _residuals(fit: Fit, canvas: Canvas, most: int) -> tuple[Sample, tuple[np.ndarray, np.ndarray]]:
    sample = _rows(fit, canvas)
    sample = sample.take(residuals.units(sample, canvas, most))
    return sample, residuals.scores(fit.family, sample, fit._estimation.in_rows(sample), canvas)


def _rows(fit: Fit, canvas: Canvas) -> Sample:
    observations = fit._with_rows.observations
    if not observations.in_memory:
        canvas.notes.append(SAMPLED)
    return observations.at_hand


def _factors(fit: Fit) -> dict[str, Factor]:
    return {name: f for each in fit._estimation.designs.values() for name, f in each.factors.items()}
