"""Estimates with their errors and intervals, as the cells of a table."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

import numpy as np

from thetahat.render import numbers
from thetahat.render.summary import Summary, SummaryTable

if TYPE_CHECKING:
    from thetahat.results.estimate import Estimate, Interval
    from thetahat.results.forecast import Forecast

SHOWN_ROWS = 20  # of a prediction
_METHODS = {
    "modified": "modified profile",
    "calibrated": "calibrated profile",
    "profile": "profile likelihood",
    "wald": "Wald",
    "wald_link": "Wald (link scale)",
}


def estimate_table(rows: Sequence[Sequence[str]], level: float, side: str) -> SummaryTable:
    interval = f"{100 * level:.6g}% " + ("interval" if side == "both" else f"{side} bound")
    return SummaryTable(["", "estimate", "std. error", interval, "method"], rows, numeric=(1, 2))


def estimate_cells(value: float, error: float, interval: Interval, whole: bool = False) -> list[str]:
    estimate, se, low, high = numbers.measured(value, error, (interval.low, interval.high), whole)
    return [estimate, se, _ends_text(low, high, interval.side), method_text(interval.description)]


def _ends_text(low: str, high: str, side: str) -> str:
    return {"both": f"{low} to {high}", "lower": f"at least {low}", "upper": f"at most {high}"}[side]


def count_text(count: Interval) -> str:
    low, high = (numbers.MISSING if math.isnan(end) else numbers.count(end) for end in (count.low, count.high))
    return _ends_text(low, high, count.side)


def new_value_table(interval: Interval, title: str, labels: Sequence[str], whole: bool) -> SummaryTable:
    """A row for each label, from the first entries of a prediction interval."""
    rows = []
    for label, each in zip(labels, map(interval._entry, range(len(labels)))):
        low, high = numbers.measured(math.nan, math.nan, (each.low, each.high), whole)[2:]
        rows.append([label, _ends_text(low, high, each.side), each.description])
    heading = estimate_table([], interval.level, interval.side).header[3]
    return SummaryTable([title, f"{heading} for a new value", "method"], rows)


def new_value_summary(interval: Interval, labels: Sequence[str]) -> Summary:
    ends, count = np.array(interval), np.size(interval.low)
    table = new_value_table(interval, "", labels, bool((ends == np.floor(ends)).all()))
    return Summary(
        "", tables=[table], footer=[f"These are the first {len(labels)} of {count:,}."] * (count > len(labels))
    )


def method_text(description: str) -> str:
    name, _, detail = description.partition(" ")
    return f"{_METHODS.get(name, name)} {detail}".strip()


def estimate_summary(estimate: Estimate) -> Summary:
    footer = [f"There is no estimate. {estimate.reason}"] if estimate.reason else []
    if estimate._rows is None:
        return Summary("", tables=[estimates_table([estimate])], footer=footer)
    return Summary(
        "", tables=[rows_table([estimate], SHOWN_ROWS)], footer=first_rows_note(estimate._rows.count) + footer
    )


def first_rows_note(count: int) -> list[str]:
    return [f"These are the first {SHOWN_ROWS} rows; to_frame() has them all."] * (count > SHOWN_ROWS)


def estimates_table(estimates: Sequence[Estimate]) -> SummaryTable:
    """A row for each entry of each estimate; they share a level and a side."""
    rows = []
    for estimate in estimates:
        for position in range(np.size(estimate.ci.low)):
            rows.append(_entry_cells(estimate, position))
            if prediction := getattr(estimate, "prediction", None):
                count, at_risk = prediction._entry(position), numbers.count(cast("Forecast", estimate).at_risk)
                rows.append([f"count, of {at_risk} at risk", "", "", count_text(count), count.description])
    return estimate_table(rows, estimates[0].ci.level, estimates[0].ci.side)


def rows_table(estimates: Sequence[Estimate], most: int | None = None) -> SummaryTable:
    """Answers of one prediction, a row after another, each beside its covariates."""
    rows, interval = estimates[0]._rows, estimates[0].ci
    assert rows is not None
    lines = []
    for row in range(min(rows.count, most or rows.count)):
        # A single row may have been asked at many arguments.
        entries = [(each, i) for each in estimates for i in range(row, len(each.ci.low), rows.count)]
        lines += [[*rows.cells(row), *_entry_cells(*entry)] for entry in entries]
    header, width = estimate_table([], interval.level, interval.side).header, len(rows.header)
    return SummaryTable([*rows.header, *header], lines, numeric=(*rows.numeric, width + 1, width + 2))


def _entry_cells(estimate: Estimate, position: int) -> list[str]:
    """Of one entry of the arrays, counted as if they were flat."""
    parts = (math.nan, math.nan) if estimate.reason else (estimate.value, estimate.se)
    value, se, _ = (float(each.flat[position]) for each in np.broadcast_arrays(*parts, estimate.ci.low))
    interval = estimate.ci._entry(position)
    finite = [number for number in (value, interval.low, interval.high) if math.isfinite(number)]
    whole = math.isnan(se) and interval.high > 1 and all(number % 1 == 0 for number in finite)
    return [estimate._label(position), *estimate_cells(value, se, interval, whole)]
