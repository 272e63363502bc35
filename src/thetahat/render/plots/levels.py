"""Outcomes that are labels: the share of each level, and its probability along a column."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from thetahat.data.sample import Sample
from thetahat.inference import answers, policy
from thetahat.inference.confidence import Confidence
from thetahat.inference.fitted import Fitted
from thetahat.likelihood.distribution import log_density
from thetahat.render.plots.canvas import BLUE, COLOURS, PALE, Canvas, padded, spaced
from thetahat.render.plots.conditions import Conditions, Values
from thetahat.render.plots.intervals import NAMED
from thetahat.render.plots.scatter import binned

if TYPE_CHECKING:
    from thetahat.results.fit import Fit

_POINTS = 25


def shares(conditions: Conditions, canvas: Canvas) -> None:
    """Of a regression, the fitted share is the average over its rows."""
    fit, sample, levels = conditions.fit, conditions.sample, conditions.fit.family.levels or ()
    observed = _observed(fit, sample)
    shown = np.sort(np.argsort(-observed, kind="stable")[:NAMED])
    rows = np.arange(len(shown))
    canvas.notes += conditions.notes + [f"These are the commonest of {len(levels)} levels."] * (len(levels) > NAMED)
    canvas.key(canvas.ax.barh(rows, observed[shown], 0.65, color=PALE), "observed")
    if fit.has_estimate:
        label = (
            "fitted, averaged over the rows" if conditions.columns else f"fitted, with its {canvas.percent} interval"
        )
        canvas.points(_fitted(fit, sample)[shown], rows, label, color=BLUE, markersize=6)
    if fit.has_estimate and not conditions.columns:
        ends = [_bounds(conditions, {}, level, canvas.level) for level in shown.tolist()]
        canvas.ax.hlines(rows, *np.reshape(ends, (-1, 2)).T, color=BLUE, linewidth=1.6)
    canvas.rows([str(levels[each]) for each in shown])
    _finish(conditions, canvas, "x", "")


def by_condition(conditions: Conditions, canvas: Canvas) -> None:
    """A bar of the observed shares for each, cut where the fit would cut it."""
    fit, levels = conditions.fit, conditions.fit.family.levels or ()
    groups = list(conditions.groups())
    observed, rows = np.array([_observed(fit, sample) for _, sample in groups]), np.arange(len(groups))
    for level, (width, end) in enumerate(zip(observed.T, observed.cumsum(1).T)):
        bars = canvas.ax.barh(rows, width, 0.75, end - width, color=COLOURS[level], alpha=0.5)
        canvas.key(bars, str(levels[level]))
    if fit.has_estimate:
        cuts = np.array([_fitted(fit, sample) for _, sample in groups]).cumsum(1)[:, :-1]
        at = np.repeat(rows, cuts.shape[1])
        canvas.key(canvas.ax.vlines(cuts.ravel(), at - 0.42, at + 0.42, color=canvas.ink, linewidth=1.8), "fitted")
    canvas.rows([", ".join(conditions.words(at).values()) for at, _ in groups])
    canvas.notes += conditions.notes
    canvas.ax.set_xlim(0, 1.32)  # with room for the legend
    canvas.ax.set_xticks(np.linspace(0, 1, 6))
    canvas.legend_place = "upper right"
    _finish(conditions, canvas, "x", ", ".join(conditions.columns))


def probabilities(conditions: Conditions, canvas: Canvas) -> None:
    """The data are drawn only where no other column of numbers is held, and in the rows that have the held levels."""
    fit, sample, levels = conditions.fit, conditions.sample, conditions.fit.family.levels or ()
    along, marked, held = conditions.course(canvas.at, with_levels=True)
    x = conditions.columns[along] * 1.0
    reach = np.r_[x.min(), x.max(), marked]
    grid = spaced(reach.min(), reach.max(), _POINTS)
    own = np.flatnonzero(np.logical_and.reduce([x == x, *(conditions.columns[k] == v for k, v in held.items())]))
    shown = np.sort(np.argsort(-_observed(fit, sample), kind="stable")[: len(COLOURS)]).tolist()
    for position, level in enumerate(shown):
        if has_data := held.keys() <= conditions.levels.keys() and len(own) > 0:
            weights = None if sample.weights is None else sample.weights[own]
            label = None if fit.has_estimate else str(levels[level])
            canvas.points(*binned(x[own], sample.x[own] == level, weights, 8), label, color=canvas.colour(position))
        if fit.has_estimate:
            fine = spaced(grid[0], grid[-1], 5 * _POINTS)
            rows = Sample(fine, covariates=conditions.covariates(held | {along: fine}))
            chance = np.exp(log_density(fit.family, np.full(len(fine), level), fit._estimation.in_rows(rows)))
            canvas.curve(fine, chance, str(levels[level]), position)
            low, high = _bounds(conditions, held | {along: grid}, level, canvas.level)
            canvas.band(grid, low, high, None, canvas.colour(position))
    conditions.mark(canvas, along, marked)
    canvas.notes += conditions.notes + [f"These are the commonest of {len(levels)} levels."] * (
        len(shown) < len(levels)
    )
    canvas.notes += [f"Drawn at {conditions.label(held)}."] * bool(held)
    canvas.notes += [f"The bands are at {canvas.percent}."] * fit.has_estimate
    canvas.notes += ["The points are observed shares, in bins."] * has_data
    canvas.ax.set_ylim(padded(0, 1, share=0.03))
    _finish(conditions, canvas, "y", along)


def _observed(fit: Fit, sample: Sample) -> np.ndarray:
    return np.bincount(sample.x.astype(int), sample.weights, len(fit.family.levels or ())) / sample.nobs


def _fitted(fit: Fit, sample: Sample) -> np.ndarray:
    params = sample.known | fit._estimation.in_rows(sample)
    each = (
        log_density(fit.family, np.full(sample.rows, level), params) for level, _ in enumerate(fit.family.levels or ())
    )
    return np.array([np.average(np.exp(chances), weights=sample.weights) for chances in each])


def _bounds(conditions: Conditions, at: Values, level: int, confidence: float) -> tuple[np.ndarray, np.ndarray]:
    estimation, count = conditions.fit._estimation, max(map(np.size, at.values()), default=1)
    fitted = Fitted.at(estimation, count, {}, conditions.covariates(at)) if at else Fitted.of(estimation)
    chosen = policy.resolved(estimation, Confidence(confidence), count * len(conditions.fit.family.levels or ()))
    value, _, (low, high, _) = answers.parameter(fitted, fitted.family.chances[level], chosen)
    return np.minimum(low, value), np.maximum(high, value)


def _finish(conditions: Conditions, canvas: Canvas, axis: str, other: str) -> None:
    """The shares are on this axis."""
    fit = conditions.fit
    canvas.notes += [f"There is no estimate ({fit.status}), so only the data are drawn."] * (not fit.has_estimate)
    canvas.in_percent(axis)
    names = ("share", other) if axis == "x" else (other, "probability")
    canvas.name(fit._title + fit._source.of_name, *names)
