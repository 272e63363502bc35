"""A ranking of families, for a reader."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from thetahat.render import numbers
from thetahat.render.summaries.estimates import estimates_table
from thetahat.render.summaries.fit import data_fact
from thetahat.render.summary import Summary, SummaryTable

if TYPE_CHECKING:
    from thetahat.results.comparison import Comparison
    from thetahat.results.estimate import Estimate

_COLUMNS = {
    "parameters": ("k", "d"),
    "loglik": ("log-lik", ",.2f"),
    "aic": ("AIC", ",.2f"),
    "delta_aic": ("difference", ",.2f"),
    "weight": ("weight", ".3f"),
    "aicc": ("AICc", ",.2f"),
    "bic": ("BIC", ",.2f"),
}


def comparison_summary(comparison: Comparison) -> Summary:
    what = "Models" if any(fit.formulas for fit in comparison) else "Families"
    summary = Summary(f"{what} of {comparison.reading}, ranked by AIC", [("Note", note) for note in comparison.notes])
    if comparison:
        best, columns = comparison.best, comparison.to_columns()
        summary.facts.insert(0, ("Data", data_fact(best)))
        cells = [
            [numbers.MISSING if math.isnan(value) else format(value, form) for value in columns[name]]
            for name, (_, form) in _COLUMNS.items()
        ]
        header = [next(iter(columns)), *(title for title, _ in _COLUMNS.values())]
        summary.tables.append(SummaryTable(header, list(zip(comparison.names, *cells)), range(1, len(header))))
        summary.footer.append("A difference under 2 means little. Even the first may fit badly, so check it.")
    else:
        summary.footer.append("No family has an estimate.")
    if comparison.excluded:
        summary.after.append(Summary("Not ranked", list(comparison.excluded.items())))
    return summary


def answer_tables(names: Sequence[str], estimates: Sequence[Estimate]) -> Iterator[SummaryTable]:
    """The same question put to each fit: a table for each of its arguments, with a row for each fit."""
    tables = [estimates_table([each]) for each in estimates]
    for rows in zip(*(table.rows for table in tables)):
        named = [[str(name), *row[1:]] for name, row in zip(names, rows)]
        yield replace(tables[0], header=[rows[0][0], *tables[0].header[1:]], rows=named)
