"""What a grid search says."""

from __future__ import annotations

from typing import TYPE_CHECKING

from thetahat.render.summary import Summary, SummaryTable

if TYPE_CHECKING:
    from thetahat.results.grid import GridSearch


def grid_summary(search: GridSearch) -> Summary:
    skipped = f"; {search.skipped:,} skipped, where the log-likelihood has no value" if search.skipped else ""
    rows = [
        [name, *(f"{value:.10g}" for value in (best, values[0], values[-1])), f"{len(values):,}"]
        for (name, values), best in zip(search.grid.items(), search.params.values())
    ]
    return Summary(
        "grid search",
        [("Grid", f"{search.surface.size:,} points{skipped}"), ("Verdict", search.reason)],
        [SummaryTable(["", "best", "from", "to", "values"], rows, numeric=(1, 2, 3, 4))],
        [f"log-likelihood {search.loglik:,.2f}"],
    )
