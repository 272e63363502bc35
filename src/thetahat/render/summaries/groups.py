"""What the fits of many groups say."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from thetahat.data.keys import Keys
from thetahat.estimation.solution import Status, Termination
from thetahat.inference.confidence import Confidence
from thetahat.render import numbers
from thetahat.render.summaries.estimates import count_text, estimate_cells, estimate_table
from thetahat.render.summaries.fit import model_facts
from thetahat.render.summary import Summary, SummaryTable
from thetahat.render.words import listed

if TYPE_CHECKING:
    from thetahat.results.estimate import Interval
    from thetahat.results.groups.estimate import GroupEstimate
    from thetahat.results.groups.fits import GroupFits

_ALL, _AT_EACH_END = 40, 10  # groups shown
_NAMED = 3

Entries = Mapping[str, tuple[np.ndarray, np.ndarray, "Interval"]]  # name -> each group's value, error and interval


def groups_summary(fits: GroupFits, confidence: Confidence) -> Summary:
    source, keys, shown = fits._source, fits._keys, _shown(len(fits))
    facts = [*model_facts(fits.family), ("Data", _data_fact(fits))]
    facts += [("", f"{name} is fixed at {value:.15g}") for name, value in fits._fixed.items()]
    facts += [("Note", note) for note in source.notes]
    counts = Counter(fits.status.tolist())
    facts.append(("Verdicts", ", ".join(f"{counts[status]:,} {status}" for status in Status if counts[status])))
    facts += [("", _example(fits, each)) for each in np.unique(fits._terminations) if each > Termination.FLAT_TOP]

    intervals = fits._intervals(confidence, shown if len(shown) < len(fits) else None)
    entries = {name: (fits.params[name], fits.se[name], interval) for name, interval in intervals.items()}
    table, footer = _table(keys, entries, {"n": lambda i: numbers.count(fits.nobs[i]), "status": fits.status.item})
    by = listed(column.name for column in keys.columns)
    title = f"{fits.family.name} fits{source.of_name} by {by}"
    return Summary(title, facts, [table], footer)


def group_estimate_summary(estimate: GroupEstimate) -> Summary:
    table, footer = _table(estimate._keys, estimate.entries(), {})
    return Summary("", tables=[table, *_count_tables(estimate)], footer=footer)


def _count_tables(estimate: GroupEstimate) -> list[SummaryTable]:
    """Of a forecast."""
    if estimate.prediction is None or estimate.at_risk is None:
        return []
    keys, names, counts = estimate._keys, list(estimate.entries()), estimate.prediction
    heading = estimate_table([], counts.level, counts.side).header[3]
    header = [*(column.name for column in keys.columns), "at risk"]
    header += [f"{heading} for the count" + f" of {name}" * (len(names) > 1) for name in names]
    rows = [
        [
            *(str(column.values[i]) for column in keys.columns),
            numbers.MISSING if np.isnan(estimate.at_risk[i]) else numbers.count(estimate.at_risk[i]),
            *(count_text(counts._entry(i * len(names) + j)) for j in range(len(names))),
        ]
        for i in _shown(len(keys))
    ]
    return [SummaryTable(header, rows, [len(keys.columns)])]


def _shown(count: int) -> list[int]:
    return list(range(count)) if count <= _ALL else [*range(_AT_EACH_END), *range(count - _AT_EACH_END, count)]


def _data_fact(fits: GroupFits) -> str:
    least, most, source = numbers.count(fits.nobs.min()), numbers.count(fits.nobs.max()), fits._source
    text = f"n = {numbers.count(fits.nobs.sum())} in {len(fits):,} group{'s' * (len(fits) > 1)} of {least}"
    parts = [text if least == most else f"{text} to {most}"]
    if source.success:
        parts.append(f"{source.success} counts as success")
    if source.dropped:
        parts.append(f"{source.dropped:,} row{'s' * (source.dropped > 1)} with a missing value left out")
    return "; ".join(parts)


def _example(fits: GroupFits, termination: int) -> str:
    """The reason of the first group that ended in this way, and which others did."""
    first, *others = np.flatnonzero(fits._terminations == termination).tolist()
    names = [f"({label})" if len(fits._keys.columns) > 1 else label for label in map(fits._keys.shown, others[:_NAMED])]
    names += [f"{len(others) - _NAMED:,} more"] * (len(others) > _NAMED)
    likewise = f" Likewise {listed(names)}." if others else ""
    return f"Group {fits._keys.shown(first)}: {fits[fits.groups.item(first)].reason}{likewise}"


def _table(keys: Keys, entries: Entries, more: Mapping[str, Callable[[int], str]]) -> tuple[SummaryTable, list[str]]:
    """A row for each group that is shown, and the lines that go under the table."""
    header = [*(column.name for column in keys.columns), *more]
    numeric = [header.index("n", len(keys.columns))] if "n" in more else []
    for name, (_, _, interval) in entries.items():
        numeric += [len(header), len(header) + 1]
        header += [name, *estimate_table([], interval.level, interval.side).header[2:4]]
    rows, methods = [], dict[str, None]()
    for i in _shown(len(keys)):
        rows.append([*(str(column.values[i]) for column in keys.columns), *(str(cell(i)) for cell in more.values())])
        for value, se, interval in entries.values():
            one = interval._entry(i)
            *cells, method = estimate_cells(float(value[i]), float(se[i]), one)
            rows[-1] += [numbers.MISSING] * 3 if np.isnan(one.low) else cells
            methods |= {} if np.isnan(one.low) else {method: None}
    footer = [f"Intervals: {'; '.join(methods)}."] if methods else []
    if len(rows) < len(keys):
        footer.append(f"{len(rows)} of {len(keys):,} groups are shown; to_frame() or --format csv gives them all.")
        rows.insert(_AT_EACH_END, ["...", *[""] * (len(header) - 1)])
    return SummaryTable(header, rows, numeric), footer
