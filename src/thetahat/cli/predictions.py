"""Predictions for the rows of a file, as `predict` and `regress --predict` give them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import click

from thetahat.cli import extras
from thetahat.cli import options as shared
from thetahat.cli.output import Output
from thetahat.io.table import Rows, Table
from thetahat.render.summaries.estimates import new_value_table, rows_table
from thetahat.render.summary import SummaryTable
from thetahat.render.text import table_text
from thetahat.results.estimate import Estimate, Interval
from thetahat.results.fit import Fit
from thetahat.results.prediction import Prediction, estimate_columns

prediction_options = shared.together(
    click.option("--quantile", multiple=True, metavar="Q", help="Also predict this quantile for each row."),
    extras.new_value_option,
)


def add_predictions(
    output: Output, fit: Fit, table: Table, options: dict[str, Any], given: Mapping[str, Any] = {}
) -> list[SummaryTable]:
    """`given` has keywords of `Fit.predict`. Returns the tables that belong in a report."""
    if output.form == "csv":
        parts = _Chunks(table) if table.is_large else [table]
        output.replace_table(_columns(*_answers(fit.predict(part, **given), output, options)) for part in parts)
        return []
    estimates, limits = _answers(prediction := fit.predict(table, **given), output, options)
    output.add("predictions", lambda: table_text(rows_table(estimates)), lambda: [e.to_dict() for e in estimates])
    if limits is None:
        return []
    shown = new_value_table(limits, "row", [str(row + 1) for row in range(len(prediction))], fit.family.discrete)
    output.add("prediction_interval", lambda: table_text(shown), lambda: extras.interval_record(limits))
    return [shown]


def _answers(prediction: Prediction, output: Output, options: dict[str, Any]) -> tuple[list[Estimate], Interval | None]:
    confidence, shares = shared.confidence_keywords(options), shared.numbers("--quantile", options["quantile"])
    estimates = [*prediction.estimates(**confidence), *(prediction.quantile(q, **confidence) for q in shares)]
    output.notes |= dict.fromkeys(prediction.notes)
    wanted = options["prediction_interval"] and prediction.fit.has_estimate
    return estimates, prediction.prediction_interval(options["level"], options["side"]) if wanted else None


def _columns(estimates: list[Estimate], limits: Interval | None) -> dict[str, list[float]]:
    return {**estimate_columns(estimates), **({} if limits is None else extras.interval_columns(limits))}


class _Chunks:
    """A large table as a series of small ones. Each is this same object, whose `read` gives the next chunk."""

    is_large = False

    def __init__(self, table: Table) -> None:
        self.names, self._table = table.names, table
        self._chunks: Iterator[Rows] | None = None
        self._next: Rows | None = None

    def numeric_names(self) -> list[str]:
        return self._table.numeric_names()

    def __iter__(self) -> Iterator["_Chunks"]:
        while self._chunks is None or self._next is not None:
            yield self

    def read(self, names: Sequence[str]) -> Rows:
        if self._chunks is None:
            self._chunks = self._with_rows(names)
            self._next = next(self._chunks)
        rows, self._next = self._next, next(self._chunks, None)
        assert rows is not None
        return rows

    def _with_rows(self, names: Sequence[str]) -> Iterator[Rows]:
        """A chunk may have only a note, as of a row of totals, which then goes with the one before."""
        chunks = self._table.chunks(names)
        held = next(chunks)
        for rows in chunks:
            sizes = [len(each.columns[names[0]].values) for each in (held, rows)]
            if all(sizes):
                yield held
                held = rows
            else:
                kept = held if sizes[0] else rows
                held = Rows(kept.columns, kept.place, held.notes + rows.notes)
        yield held
