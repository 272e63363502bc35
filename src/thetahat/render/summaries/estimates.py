"""Estimates with their errors and intervals, as the cells of a table."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from thetahat.render import numbers
from thetahat.render.summary import Summary, SummaryTable

if TYPE_CHECKING:
    from thetahat.results.estimate import Estimate, Interval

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


def new_value_table(interval: Interval, title: str, labels: Sequence[str], whole: bool) -> SummaryTable:
    """A row for each label, from the first entries of a prediction interval."""
    rows = []
    for label, each in zip(labels, map(interval._entry, range(len(labels)))):
        low, high = numbers.measured(math.nan, math.nan, (each.low, each.high), whole)[2:]
        rows.append([label, _ends_text(low, high, each.side), each.description])
    heading = estimate_table([], interval.level, interval.side).header[3]
    return SummaryTable([title, f"{heading} for a new value", "method"], rows)


def method_text(description: str) -> str:
    name, _, detail = description.partition(" ")
    return f"{_METHODS.get(name, name)} {detail}".strip()


def estimate_summary(estimate: Estimate) -> Summary:
    footer = [f"There is no estimate. {estimate.reason}"] if estimate.reason else []
    return Summary("", tables=[estimates_table([estimate])], footer=footer)


def estimates_table(estimates: Sequence[Estimate]) -> SummaryTable:
    """A row for each entry of each estimate; they share a level and a side."""
    rows = []
    for estimate in estimates:
        value, se = (math.nan, math.nan) if estimate.reason else (estimate.value, estimate.se)
        entries = np.broadcast(np.nan if estimate.at is None else estimate.at, value, se, estimate.ci.low)
        for i, (at, value, se, low) in enumerate(entries):
            label = estimate.name if estimate.at is None else f"{estimate.name}({at:.15g})"
            interval = estimate.ci._entry(i)
            finite = [number for number in (value, low, interval.high) if math.isfinite(number)]
            whole = math.isnan(se) and interval.high > 1 and all(number % 1 == 0 for number in finite)
            rows.append([label, *estimate_cells(float(value), float(se), interval, whole)])
    return estimate_table(rows, estimates[0].ci.level, estimates[0].ci.side)
