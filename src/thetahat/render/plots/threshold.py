"""Choosing a threshold. Where the generalized Pareto holds, it holds above any higher threshold too: the mean excess is
a straight line, and the shape and the scale, once referred to one threshold, stay the same (Coles 2001, 4.3)."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import stdtrit

from thetahat.data.peaks import Series
from thetahat.data.sample import Sample, joined
from thetahat.estimation.estimate import estimate
from thetahat.families.catalogue.extremes import generalized_pareto
from thetahat.families.records import Peaks
from thetahat.inference import answers
from thetahat.inference.confidence import Confidence
from thetahat.render.plots.canvas import GREY, ORANGE, Canvas, padded

if TYPE_CHECKING:
    from thetahat.results.fit import Fit

PANELS = ("mean_excess", "shape", "scale")
_THRESHOLDS = 25
_FEWEST, _AT_LEAST, _TIMES_AS_MANY = 15, 200, 5  # peaks at the highest threshold; and at the lowest, beside the fit's


def series_of(fit: Fit) -> Series | None:
    """Where the whole series is not at hand its peaks serve, for higher thresholds. None if some are censored."""
    observations = fit._with_rows.observations
    if series := fit._source.series:
        series.checksum.require_unchanged()
        return series if len(series.x) >= _FEWEST else None
    if not observations.at_hand.complete:
        return None
    threshold = fit.family.values.low
    peaks = joined(list(observations.map_chunks(lambda rows: rows.take(np.flatnonzero(rows.x > threshold)))))
    return Series(peaks.x, peaks.weights, np.arange(peaks.rows) * 2**32) if peaks.rows >= _FEWEST else None


def stability(series: Series, peaks: Peaks, name: str, canvas: Canvas, *panels: str) -> None:
    thresholds = _thresholds(series, peaks)
    found = np.array([list(_measures(series, peaks, each, canvas.level)) for each in thresholds])
    limits = padded(min(thresholds[0], peaks.threshold), max(thresholds[-1], peaks.threshold), share=0.02)
    sides = dict(zip(PANELS, ("mean excess", "shape", f"scale at {peaks.threshold:.6g}")))
    for row, panel in enumerate(panels):
        own = canvas if len(panels) == 1 else _panel(canvas, row, len(panels))
        value, low, high = found[:, PANELS.index(panel)].T
        own.curve(thresholds, value, None, marker="o", markersize=3, linewidth=1.4)
        if np.isfinite(value).any():  # the widest intervals would flatten the rest
            room = np.nanmedian(high - low)
            room = room if room < np.inf else np.nanmax(abs(value))
            bottom, top = padded(np.nanmin(value) - room, np.nanmax(value) + room)
            low, high = np.clip([low, high], 2 * bottom - top, 2 * top - bottom)
            own.band(thresholds, low, high, None)
            own.ax.set_ylim(bottom, top)
        own.ax.axvline(peaks.threshold, color=ORANGE, linewidth=1.2, linestyle="--")
        own.ax.set_xlim(limits)
        own.name("", "", sides[panel])
    counts = [f"{_excesses(series, peaks, each).nobs:,.0f}" for each in thresholds[[0, -1]]]
    canvas.ax.set_xlim(limits)
    canvas.notes.append(f"From {counts[0]} peaks to {counts[1]}, with {canvas.percent} bands.")
    if canvas.has_room_outside:
        canvas.notes.append("Above a good threshold the mean excess is straight, and the shape and scale are level.")
    canvas.name(f"Choosing a threshold for {name}" if name != "x" else "Choosing a threshold", "threshold", "")


def _panel(canvas: Canvas, row: int, rows: int) -> Canvas:
    """Within the caller's axes, whose own scale of thresholds serves for all."""
    outer, gap = canvas.ax, 0.04
    outer.spines["left"].set_visible(False)
    outer.set_yticks([])
    outer.grid(False)
    height = (1 + gap) / rows
    panel = Canvas(outer.inset_axes((0, 1 + gap - (row + 1) * height, 1, height - gap), sharex=outer), canvas.level)
    panel.ax.tick_params(axis="x", labelbottom=False, color=GREY, length=0)
    panel.ax.locator_params("y", nbins=5)
    return panel


def _thresholds(series: Series, peaks: Peaks) -> np.ndarray:
    """From where the peaks are several times as many, but no more than half of the series, to where few are left."""
    above = int(np.count_nonzero(series.x > peaks.threshold))
    half = int(len(series.x) if series.weights is None else series.weights.sum()) // 2
    most = max(min(max(_TIMES_AS_MANY * above, _AT_LEAST), half, len(series.x)), above, _FEWEST)
    lowest = min(max(np.partition(series.x, -most)[-most], series.floor), peaks.threshold)
    top = np.sort(series.x[series.peaks(lowest, peaks.decluster)])
    highest = top[-min(len(top), max(_FEWEST, above // 10) + 1)] if len(top) else lowest
    return np.unique(np.linspace(lowest, highest, _THRESHOLDS))


def _excesses(series: Series, peaks: Peaks, threshold: float) -> Sample:
    rows = series.peaks(threshold, peaks.decluster)
    return Sample(series.x[rows] - threshold, weights=None if series.weights is None else series.weights[rows])


def _measures(series: Series, peaks: Peaks, threshold: float, level: float) -> Iterator[tuple[float, float, float]]:
    """Each of PANELS with its interval; NaN where it has no estimate."""
    sample = _excesses(series, peaks, threshold)
    n, mean = sample.nobs, sample.total("x") / sample.nobs
    half = stdtrit(n - 1, (1 + level) / 2) * np.sqrt(sample.count((sample.x - mean) ** 2) / (n * (n - 1)))
    yield float(mean), float(mean - half), float(mean + half)
    estimation = estimate(generalized_pareto, sample) if sample.rows > 2 else None
    for formula in ("shape", "scale - shape * rise"):
        if estimation is None or not estimation.solution.has_estimate:
            yield np.nan, np.nan, np.nan
            continue
        confidence = Confidence(level, "wald")  # a guide for the eye, at many thresholds
        value, _, (low, high, _) = answers.formula(
            estimation, formula, {"rise": threshold - peaks.threshold}, confidence
        )
        yield value[0], low[0], high[0]
