"""Quantile residuals, which are standard normal if the model is right, however the rows differ."""

import numpy as np
from scipy.special import betaincinv, ndtri

from thetahat.data.sample import BLANK, EXACT, Sample, classify
from thetahat.families.family import Family
from thetahat.inference.checks.residuals import residuals
from thetahat.inference.empirical import empirical
from thetahat.likelihood.distribution import Params, by_row
from thetahat.render.plots.canvas import Canvas, padded, thinned
from thetahat.render.plots.tails import positions
from thetahat.render.plots.view import View

_UNITS = 5000
_FAR = 1e-12


def drawn_rows(family: Family, sample: Sample, canvas: Canvas, most: int = _UNITS) -> Sample:
    """Of a series, its peaks, given that they are peaks; unless some rows leave it open whether they are."""
    if family.peaks and sample.complete:
        sample = sample.take(np.flatnonzero(sample.x > family.peaks.threshold))
        sample.below = np.full(sample.rows, family.peaks.threshold)
        canvas.notes.append("The residuals are those of the peaks.")
    return sample.take(units(sample, canvas, most))


def units(sample: Sample, canvas: Canvas, most: int = _UNITS) -> np.ndarray:
    """The position of a row for each unit to draw: one of weight 3 comes three times."""
    weights = np.ones(sample.rows) if sample.weights is None else sample.weights
    weights = weights * (sample.known.get("trials", 1) > 0) * (True if sample.kind is None else sample.kind != BLANK)
    if weights.sum() <= most and sample.whole_weights:
        return np.repeat(np.arange(sample.rows), weights.astype(int))
    count = most if sample.whole_weights else min(most, sample.rows)
    canvas.notes.append(f"A sample of {count:,} observations is drawn.")
    points = (np.arange(count) + np.random.default_rng(0).random(count)) / count
    return weights.cumsum().searchsorted(points * weights.sum()).clip(max=sample.rows - 1)


def scores(family: Family, sample: Sample, estimates: Params, canvas: Canvas) -> tuple[np.ndarray, np.ndarray]:
    """The least and the most that each row's residual can be. An exact count is given one at random in its range."""
    low, high, _ = residuals(family, sample, by_row(family, sample, estimates))
    exact = True if sample.kind is None else sample.kind == EXACT
    if family.discrete:
        canvas.notes.append("A count has a range of residuals, and one is drawn at random.")
    elif family.atom:
        what = "A value that is no peak" if family.peaks else "A 0"
        canvas.notes += [f"{what} has a range of residuals, and one is drawn at random."] * bool(
            np.any(exact & (low < high))
        )
    drawn = np.clip(low + np.random.default_rng(1).random(sample.rows) * (high - low), _FAR, 1 - _FAR)
    return tuple(ndtri(np.where(exact | (low >= high), drawn, end)) for end in (low, high))


def normal_plot(low: np.ndarray, high: np.ndarray, canvas: Canvas) -> None:
    kind, x = classify(low, high)
    censored = bool(kind.any())
    data = empirical(Sample(x, kind if censored else None, high))
    found, shares = positions(data)
    expected, count = ndtri(shares), len(low)
    shown = thinned(found, expected)
    canvas.points(expected[shown], found[shown], f"residuals ({data.method})" if censored else "residuals")
    line = np.array(padded(expected.min(initial=-1), expected.max(initial=1)))
    canvas.curve(line, line, "standard normal")
    if not censored and count > 1:
        ranks = np.unique(np.geomspace(1, (count + 1) / 2, 30))
        ranks = np.union1d(ranks, count + 1 - ranks)
        ends = (ndtri(betaincinv(ranks, count + 1 - ranks, (1 + side * canvas.level) / 2)) for side in (-1, 1))
        canvas.band(ndtri((ranks - 0.5) / count), next(ends), next(ends), f"{canvas.percent} band")
    canvas.legend_place = "upper left"
    canvas.name("Quantile residuals", "normal quantile", "quantile residual")


def of_sample(view: View, canvas: Canvas) -> None:
    canvas.notes += view.notes
    normal_plot(*scores(view.family, drawn_rows(view.family, view.sample, canvas), view.estimates, canvas), canvas)
