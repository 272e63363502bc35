"""A regression along one of the user's columns: its centre, its quantiles and its return levels, over the data."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from thetahat.data.sample import Sample
from thetahat.errors import InputError, NoEstimateError
from thetahat.inference.checks.residuals import share_below
from thetahat.inference.questions import checked_argument
from thetahat.inference.threshold import rows_in
from thetahat.likelihood.distribution import by_row, quantile
from thetahat.render.plots import residuals
from thetahat.render.plots.canvas import DASHES, GREY, Canvas, Plain, padded, spaced
from thetahat.render.plots.conditions import Conditions
from thetahat.render.plots.paper import paper_of
from thetahat.render.plots.scatter import BINS, SCATTERED, binned, scatter
from thetahat.render.plots.view import band_of, short_name

if TYPE_CHECKING:
    from thetahat.results.prediction import Prediction

_POINTS, _BAND_POINTS = 121, 31
_FAR = 1e-12  # a share that is nearer to 0 or 1 has too few digits to give a value back


class Line(NamedTuple):
    label: str
    share: float | None  # of the values that lie below it; None for the mean
    banded: bool = True

    def values(self, rows: "Prediction") -> np.ndarray:
        if self.share is None:
            return rows.mean(method="wald").value
        return np.asarray(quantile(rows.fit.family, self.share, rows._known | rows.params))

    def band(self, rows: "Prediction", level: float) -> tuple[np.ndarray, np.ndarray]:
        return band_of(rows.mean(level) if self.share is None else rows.quantile(self.share, level))


def centre(conditions: Conditions, canvas: Canvas) -> None:
    family, known = conditions.fit.family, conditions.sample.known
    # The rows that are averages share their mean with a single value, but not their median.
    if family.discrete or family.atom or "variance_weights" in known:
        line = Line("fitted mean", None)
    else:
        line = Line("fitted median", 0.5)
    name = conditions.fit._source.name_or("value")
    side = f"share with {name} = {conditions.fit._source.success or 1}" if family.binary else name
    side += " per trial" if "trials" in known else " per unit of exposure" * ("exposure" in known)
    _draw(conditions, [line], canvas, f"{family.name} regression of {name}", side)


def quantiles(conditions: Conditions, canvas: Canvas, *shares: float) -> None:
    """For lives it is the life-stress plot, whose band is that of the lowest, on which a design rests."""
    checked_argument("quantile", np.array(shares))
    lines = [Line(f"{100 * q:.6g}%", q, q == shares[0]) for q in shares]
    name = conditions.fit._source.name_or("value")
    title = f"Quantiles: {conditions.fit.family.name} regression of {name}"
    _draw(conditions, lines[::-1], canvas, title, name, straighten=paper_of(conditions.fit.family).log)


def return_levels(conditions: Conditions, canvas: Canvas, *periods: float) -> None:
    """Each is the level that would have that period if the conditions stayed as they are at that point."""
    family, name = conditions.fit.family, conditions.fit._source.name_or("value")
    label = "{:,.6g}-year level" if family.peaks and family.peaks.per_year else "level of 1 in {:,.6g}"
    rows = rows_in(family, np.array(periods))
    lines = [Line(label.format(period), 1 - 1 / count) for period, count in zip(periods, rows)]
    _draw(conditions, lines[::-1], canvas, f"Return levels: {short_name(family)} regression of {name}", name)


def usual_periods(conditions: Conditions) -> tuple[float, float]:
    """Ten and a hundred years or observations, or a power of ten longer where peaks are too rare for those."""
    if not (peaks := conditions.fit.family.peaks):
        return 10.0, 100.0
    rarest = np.min(conditions.fit._estimation.in_rows(conditions.sample.spaced(SCATTERED))["p_exceed"])
    first = 10 ** np.clip(np.ceil(np.log10(2 / (rarest * (peaks.per_year or 1)))), 1, 8)
    return float(first), float(10 * first)


def _draw(
    conditions: Conditions, lines: Sequence[Line], canvas: Canvas, title: str, side: str, straighten: bool = False
) -> None:
    fit, sample, asked = conditions.fit, conditions.sample, conditions.asked(canvas.at)
    (along, marked, held), by = conditions.course(canvas.at), next(iter(conditions.levels), None)
    x = conditions.columns[along] * 1.0
    least, most = min(x.min(), marked.min(initial=np.inf)), max(x.max(), marked.max(initial=-np.inf))
    log = bool(least > 0 and most > 8 * np.median(x) and most > 50 * least)
    canvas.notes += conditions.notes
    for code, own in _levels(conditions, by, asked):
        colour, level = canvas.colour(code), {by: np.array(code)} if by else {}
        style = {"color": colour if by or canvas.first else canvas.ink}
        marks = _data(conditions, own, along, held | level, canvas, style, key=not by)
        if by:
            canvas.key(canvas.ax.plot([], [], color=colour) if fit.has_estimate else marks, conditions.label(level))
        if not fit.has_estimate:
            continue
        reach = np.r_[x[own].min(), x[own].max(), marked]
        grid = spaced(reach.min(), reach.max(), _POINTS, log)
        slow = fit.family.defective or fit.family.groups  # each bound of whose quantiles takes a search of its own
        few = grid[:: (_POINTS - 1) // (4 if slow else _BAND_POINTS - 1)]
        for position, line in enumerate(lines):
            look: dict[str, Any] = {"color": colour, "linestyle": DASHES[position]} if by else {}
            values = line.values(conditions.predict(held | level | {along: grid}))
            if fit.family.peaks and not (values > fit.family.peaks.threshold).all():
                raise InputError(f"The {line.label} is not above the threshold everywhere; take a longer period.")
            canvas.curve(grid, values, None if by else line.label, code if by else position, **look)
            if line.banded:
                low, high = line.band(conditions.predict(held | level | {along: few}), canvas.level)
                label = f"{canvas.percent} band" if not by and line is lines[-1] else None
                _band(
                    canvas,
                    few,
                    np.maximum(low, fit.family.values.low),
                    high,
                    label,
                    colour if by else canvas.colour(position),
                )
    if not fit.has_estimate:
        canvas.notes.append(f"There is no estimate ({fit.status}), so only the data are drawn.")
    elif by and len(lines) == 1:
        canvas.notes.append(f"Each line is the {lines[0].label}, with a {canvas.percent} band.")
    elif by:
        for line, dashes in zip(lines, DASHES):
            label = line.label + f", with {canvas.percent} bands" * line.banded
            canvas.key(canvas.ax.plot([], [], color=GREY, linestyle=dashes), label)
    conditions.mark(canvas, along, marked)
    canvas.notes += ["A triangle points the way that a censored value lies."] * bool(by and sample.kind is not None)
    canvas.notes += ["The fit is drawn as it is before truncation."] * (sample.truncated and fit.has_estimate)
    if held:
        where = [conditions.label({name: value}) for name, value in held.items() if name not in conditions.offsets]
        where += ["an offset of 0"] * bool(conditions.offsets)
        canvas.notes.append(f"Drawn at {' and '.join(where)}, to which the fit has moved the data.")
    _scale(conditions, along, (least, most), canvas, log, straighten)
    canvas.name(title, along, side)


def _levels(conditions: Conditions, by: str | None, asked: dict[str, np.ndarray]) -> Iterator[tuple[int, np.ndarray]]:
    """Each that is to be drawn, with its rows."""
    if by is None:
        yield 0, np.arange(conditions.sample.rows)
        return
    for code in np.unique(asked.get(by, conditions.columns[by])).astype(int).tolist():
        if len(own := np.flatnonzero(conditions.columns[by] == code)):
            yield code, own


def _data(
    conditions: Conditions,
    own: np.ndarray,
    along: str,
    at: dict[str, np.ndarray],
    canvas: Canvas,
    style: dict[str, Any],
    key: bool,
) -> Any:
    family, sample = conditions.fit.family, conditions.sample
    if family.peaks:
        own = own[sample.ends()[1][own] > family.peaks.threshold]
    sample, x = sample.take(own), conditions.columns[along][own] * 1.0
    many = sample.rows > 4 * BINS or sample.weights is not None
    if family.binary and conditions.fit.has_estimate and sample.kind is None and many:
        canvas.points(*binned(x, sample.x, sample.weights), "data, in bins" if key else None, **style)
        return canvas.ax.lines[-1]
    if sample.rows > SCATTERED:
        shown = np.unique(residuals.units(sample, canvas, SCATTERED))
        sample, x = sample.take(shown), x[shown]
    low, high = (end / sample.known.get("trials", sample.known.get("exposure", 1.0)) for end in sample.ends())
    if at.keys() - conditions.levels.keys():
        low, high = _moved(conditions, sample, at | {along: x}, np.array([low, high]))
    return scatter(x, low, high, canvas, style, key)


def _moved(conditions: Conditions, sample: Sample, at: dict[str, np.ndarray], ends: np.ndarray) -> np.ndarray:
    """The values that the rows would have had there: at the same quantile, or for counts in proportion to the mean."""
    fit, family = conditions.fit, conditions.fit.family
    if family.discrete or family.atom:
        here: Prediction = fit._predict_at(sample.covariates, conditions.sizes_of_one, sample.rows)
        try:
            return ends * conditions.predict(at).mean(method="wald").value / here.mean(method="wald").value
        except NoEstimateError:
            return ends * np.nan
    rows = (sample, replace(sample, covariates=conditions.covariates(at)))
    first, second = (by_row(family, each, fit._estimation.in_rows(each)) for each in rows)
    moved = [quantile(family, share_below(family, end, first).clip(_FAR, 1 - _FAR), second) for end in ends]
    return np.where(np.isfinite(ends), moved, ends)


def _band(canvas: Canvas, x: np.ndarray, low: np.ndarray, high: np.ndarray, label: str | None, colour: str) -> None:
    """One that is endless runs off the plot, and leaves its scale alone."""
    before = canvas.ax.dataLim.frozen()
    far = 10 * (before.height or 1.0)
    canvas.band(x, np.maximum(low, before.y0 - far), np.minimum(high, before.y1 + far), label, colour)
    if np.nanmin(low, initial=np.inf) < before.y0 - far / 10 or np.nanmax(high, initial=-np.inf) > before.y1 + far / 10:
        canvas.ax.dataLim.intervaly = before.y0, before.y1 + far / 20
        canvas.ax.autoscale_view()


def _scale(
    conditions: Conditions, along: str, span: tuple[float, float], canvas: Canvas, log: bool, straighten: bool
) -> None:
    """With `straighten`, the values are on a log scale, and the column on that of the one term that is made of it."""
    low, high = canvas.ax.dataLim.intervaly
    if 0 < low < high < np.inf and not conditions.fit.family.discrete and (straighten or 50 * low < high):
        canvas.logarithmic("y", *padded(low, high, True))
    if log:
        canvas.logarithmic("x", *padded(*span, True))
    terms = [name for name, factor in conditions.factors.items() if along in factor.columns]
    if log or not straighten or len(terms) != 1 or len(conditions.factors[terms[0]].columns) > 1:
        return
    grid = np.linspace(*padded(*span), 401)
    try:
        term = conditions.covariates({name: each[:1] for name, each in conditions.columns.items()} | {along: grid})[
            terms[0]
        ]
    except InputError:  # it has no value in the margins
        return
    if term.ndim == 1 and (np.diff(term := term * np.sign(term[-1] - term[0])) > 0).all():
        # It goes on straight beyond the plot, where there may be ticks.
        x, y = (np.r_[each[0] - 1e3 * np.ptp(each), each, each[-1] + 1e3 * np.ptp(each)] for each in (grid, term))
        canvas.ax.set_xscale("function", functions=(partial(np.interp, xp=x, fp=y), partial(np.interp, xp=y, fp=x)))
        canvas.ax.set_xlim(grid[0], grid[-1])
        canvas.ax.xaxis.set_major_formatter(Plain())
