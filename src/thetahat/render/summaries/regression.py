"""How a regression and its predictions are told."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from thetahat.data.given import shown
from thetahat.inference.confidence import Confidence
from thetahat.render.summaries.estimates import (
    SHOWN_ROWS,
    estimate_cells,
    estimate_table,
    estimates_table,
    first_rows_note,
    rows_table,
)
from thetahat.render.summary import Summary, SummaryTable

if TYPE_CHECKING:
    from thetahat.results.estimate import Estimate
    from thetahat.results.fit import Fit
    from thetahat.results.margins import Margins
    from thetahat.results.prediction import Prediction


def design_facts(fit: Fit) -> list[tuple[str, str]]:
    estimation, lines = fit._estimation, []
    for name, design in estimation.designs.items():
        left, right = estimation.model.link_functions[name].of(name), design.formula.partition("~")[2]
        lines.append(f"{left} {'=' if name in estimation.model.curves else '~'} {right.strip()}")
    facts = [("" if i else "Formula", line) for i, line in enumerate(lines)]
    if fit.references:
        facts.append(("Reference", ", ".join(f"{name} = {shown(level)}" for name, level in fit.references.items())))
    return facts


def ratio_tables(ratios: dict[str, Estimate], confidence: Confidence) -> list[SummaryTable]:
    interval = estimate_table([], confidence.level, confidence.side).header[3]
    rows: dict[str, list[Sequence[str]]] = {}
    for name, ratio in ratios.items():
        value, _, ends, _ = estimate_cells(ratio.value, ratio.se, ratio.ci)
        rows.setdefault(ratio.name, []).append([name, value, ends])
    return [SummaryTable(["", title, interval], cells, numeric=(1,)) for title, cells in rows.items()]


def margins_summary(margins: Margins) -> Summary:
    table, kinds = estimates_table(list(margins.values())), ["effect", *map(margins._kind, margins)]
    header, *rows = ([row[0], kind, *row[1:]] for row, kind in zip([table.header, *table.rows], kinds))
    note = "A slope is for one unit of its variable, and a difference is from the reference level."
    return Summary(f"Average marginal effects on {margins._subject}", [], [SummaryTable(header, rows, (2, 3))], [note])


def prediction_summary(prediction: Prediction, confidence: Confidence) -> Summary:
    fit, head = prediction.fit, prediction._head(SHOWN_ROWS)
    estimates = head.estimates(confidence.level, confidence.method, confidence.side, confidence.rng)  # type: ignore[arg-type]
    footer = first_rows_note(len(prediction))
    footer += [] if fit.has_estimate else [f"There is no estimate. {fit.reason}"]
    title = f"Predictions of the {fit._title}, for {len(prediction):,} row{'s' * (len(prediction) > 1)}"
    return Summary(title, [("Note", note) for note in prediction.notes], [rows_table(estimates)], footer)
