"""Predictions for the rows of a file, as `predict` and `regress --predict` give them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from thetahat.cli import extras
from thetahat.cli import options as shared
from thetahat.cli.answers import Call, answers_of
from thetahat.cli.output import Output
from thetahat.io.table import Rows, Table
from thetahat.render.summaries.estimates import SHOWN_ROWS, new_value_table, rows_table
from thetahat.render.summary import SummaryTable
from thetahat.render.text import table_text
from thetahat.results.estimate import Estimate, Interval
from thetahat.results.fit import Fit
from thetahat.results.prediction import Prediction, estimate_columns


def add_predictions(
    output: Output, fit: Fit, table: Table, calls: list[Call], options: dict[str, Any], given: Mapping[str, Any] = {}
) -> list[SummaryTable]:
    """`given` has keywords of `Fit.predict`. Returns the tables that belong in a report, which has the first rows."""
    parts = _Chunks(table) if table.is_large and output.form == "csv" else [table]
    found = (_answers(fit.predict(part, **given), calls, output, options) for part in parts)
    estimates, limits = next(found)
    count = len(estimates[0].ci.low)

    def tables(rows: int) -> list[SummaryTable]:
        labels = [str(row + 1) for row in range(min(rows, count))]
        more = [] if limits is None else [new_value_table(limits, "row", labels, fit.family.discrete)]
        return [rows_table(estimates, rows), *more]

    if output.form == "csv":
        output.replace_table(_columns(*each) for each in chain([(estimates, limits)], found))
    elif output.form == "text":
        output.texts += map(table_text, tables(count))
    else:
        output.record["predictions"] = [each.to_dict() for each in estimates]
        output.record |= {} if limits is None else {"prediction_interval": extras.interval_record(limits)}
    shown = tables(SHOWN_ROWS)
    if count > SHOWN_ROWS:
        shown = [replace(each, rows=[*each.rows, ["...", *[""] * (len(each.header) - 1)]]) for each in shown]
    return shown


def _answers(
    prediction: Prediction, calls: list[Call], output: Output, options: dict[str, Any]
) -> tuple[list[Estimate], Interval | None]:
    usual = prediction.estimates(**shared.confidence_keywords(options))
    given = {each._label(0) for each in usual}
    asked = [
        each for each in answers_of(prediction, calls, output, options, len(prediction)) if each._label(0) not in given
    ]
    output.notes |= dict.fromkeys(prediction.notes)
    wanted = options["prediction_interval"] and prediction.fit.has_estimate
    return usual + asked, prediction.prediction_interval(options["level"], options["side"]) if wanted else None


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
