"""A result as one page that needs no script and no network."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from markupsafe import Markup

from thetahat import __version__
from thetahat.inference.confidence import Confidence
from thetahat.progress import stage
from thetahat.render import plots
from thetahat.render.call import call_text
from thetahat.render.files import destination, write_whole
from thetahat.render.html import TEMPLATES
from thetahat.render.summary import Summary, SummaryTable

if TYPE_CHECKING:
    from thetahat.results.shown import Plotted

_SIZE = (5.0, 3.8)  # inches; small, so that the text is still legible on a phone
_EACH = 4  # parameters that get a plot of their own


def write_report(
    result: Plotted, path: str | PathLike[str], confidence: Confidence, answers: Sequence[Summary], at: plots.At
) -> Path:
    target = destination(path, result._origin.paths if result._origin else ())
    notes = dict.fromkeys(line for summary in answers for line in summary.footer)
    write_whole(target, page(result, confidence, at=at, answers=Summary("", [], _tables(answers), list(notes))))
    return target


def _tables(summaries: Sequence[Summary]) -> list[SummaryTable]:
    """Neighbours with the same columns become one."""
    tables: list[SummaryTable] = []
    for summary in summaries:
        for table in summary.tables:
            above = tables.pop().rows if tables and tables[-1].header == table.header else []
            tables.append(replace(table, rows=[*above, *table.rows]))
    return tables


@stage("Report")
def page(
    result: Plotted,
    confidence: Confidence,
    summary: Summary | None = None,
    command: str | None = None,
    at: plots.At = None,
    answers: Summary | None = None,
) -> bytes:
    """A caller may have a fuller `summary` than the result's own, and a shell `command` in place of the call."""
    summary, assessment = summary or result._summary(confidence), result._assessment(confidence)
    if assessment.verdict:
        summary = replace(summary, facts=[fact for fact in summary.facts if fact[0] != "Verdict"])
    text = TEMPLATES.get_template("report.html").render(
        summary=summary,
        answers=answers,
        **assessment._asdict(),
        figures=list(_figures(result, confidence.level, at)),
        code=(command or _script(result, confidence, {"answers": answers and answers.tables, "at": at})).split("\n"),
        version=__version__,
    )
    return text.encode(errors="backslashreplace")


def _figures(result: Plotted, level: float, at: plots.At) -> Iterator[tuple[str, Markup]]:
    for name, kind in plots.kinds(result).items():
        choices = [(each,) for each in kind.names[:_EACH]] if kind.takes == 1 and not kind.panels else [kind.usual]
        for i, names in enumerate(choices if kind.reported else []):
            style = {"svg.fonttype": "none", "svg.hashsalt": f"{name} {i}"}
            content, canvas = plots.rendered(
                kind, names, level, "svg", _SIZE, at if kind.conditional else None, **style
            )
            svg = content.decode()
            # Each figure numbers its groups from 1, and a page may have an id only once.
            yield canvas.title, Markup(re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :]))


def _script(result: Plotted, confidence: Confidence, others: Mapping[str, object]) -> str:
    """Those of the `others` that were given appear as variables."""
    if result._origin is None or not result._origin.function:
        return ""
    usual, chosen = vars(Confidence()), vars(confidence)
    keywords = [f"{k}={v!r}" for k, v in chosen.items() if v != usual[k] and isinstance(v, (str, int, float))]
    keywords += [f"{name}={name}" for name, value in others.items() if value]
    arguments = ", ".join(["'report.html'", *keywords])
    return f"import thetahat as th\n\nresult = {call_text(result._origin)}\nresult.report({arguments})"
