"""A ranking of families, for a reader."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from thetahat.inference.confidence import Confidence
from thetahat.render import numbers
from thetahat.render.summaries.estimates import estimates_table
from thetahat.render.summaries.fit import data_fact
from thetahat.render.summary import Summary, SummaryTable

if TYPE_CHECKING:
    from thetahat.results.comparison import Comparison

_COLUMNS = {
    "parameters": ("k", "d"),
    "loglik": ("log-lik", ",.2f"),
    "aic": ("AIC", ",.2f"),
    "delta_aic": ("difference", ",.2f"),
    "weight": ("weight", ".3f"),
    "aicc": ("AICc", ",.2f"),
    "bic": ("BIC", ",.2f"),
}


def comparison_summary(comparison: Comparison, confidence: Confidence, quantile: ArrayLike | None = None) -> Summary:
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
        for q, estimates in comparison._quantiles(quantile, confidence).items():
            table = estimates_table(estimates)
            rows = [[name, *row[1:]] for name, row in zip(comparison.names, table.rows)]
            summary.tables.append(replace(table, header=[f"quantile({q:.15g})", *table.header[1:]], rows=rows))
        summary.footer.append("A difference under 2 means little. Even the first may fit badly, so check it.")
    else:
        summary.footer.append("No family has an estimate.")
    if comparison.excluded:
        summary.after.append(Summary("Not ranked", list(comparison.excluded.items())))
    return summary
