"""A command's result and its extras, in the format asked for."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import zip_longest
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import click

from thetahat.errors import NoEstimateError
from thetahat.inference.confidence import Confidence, Method
from thetahat.render.spreadsheet import numbers_to_csv, to_csv
from thetahat.render.text import printable
from thetahat.results.plain import plain, to_json
from thetahat.results.shown import Shown

_IN_MEMORY = 16_000_000  # bytes


class Output:
    """The result has `summary`, `to_dict` and `to_columns`, which take the same keywords. Nothing is printed until all
    of it has been made, so an error leaves no half of a result behind."""

    def __init__(self, form: str, result: Any = None, keywords: Mapping[str, Any] = {}) -> None:
        self.form, self.notes = form, dict[str, None]()
        self._spool: IO[bytes] | None = None
        self.texts = [result.summary(**keywords)] if result is not None and form == "text" else []
        self.record = result.to_dict(**keywords) if result is not None and form == "json" else {}
        self.columns: dict[str, Any] = {}
        if result is not None and form == "csv":
            with suppress(NoEstimateError):  # there is no table, and the verdict says why
                self.columns = result.to_columns(**keywords)
            self.texts.append(_remarks(result, self.columns, keywords.get("method", "auto")))

    def add(self, key: str, text: Callable[[], str], record: Callable[[], object]) -> None:
        """An extra that has no place in a table of estimates, so beside CSV it goes to standard error."""
        if self.form == "json":
            self.record[key] = record()
        else:
            self.texts.append(text())

    def add_row(self, cells: Sequence[object]) -> None:
        """Blank in any further columns."""
        for column, cell in zip_longest(self.columns.values(), cells):
            column.append(cell)

    @property
    def is_replaced(self) -> bool:
        return self._spool is not None

    def replace_table(self, parts: Iterable[Mapping[str, Any]]) -> None:
        """By columns of numbers, some rows at a time. They wait in a temporary file, since they may be very many."""
        self._spool = spool = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115 (`show` closes it)
        header: list[str] = []
        for columns in parts:
            if not header:
                header = list(columns)
                spool.write(to_csv(dict.fromkeys(header, ())).encode(errors="backslashreplace"))
            blank = [math.nan] * len(columns[header[0]])  # for a mean that none of these rows has
            spool.write(numbers_to_csv([columns.get(name, blank) for name in header]))

    def show(self) -> None:
        for note in self.notes:
            click.echo(note, err=True)
        if self.form == "json":
            click.echo(to_json(self.record))
        elif self._spool:
            with self._spool as spool:
                spool.seek(0)
                while block := spool.read(_IN_MEMORY):
                    click.echo(block, nl=False)
        elif self.columns:  # in UTF-8 whatever the terminal's encoding, so that no label is altered
            click.echo(to_csv(plain(self.columns)).encode(errors="backslashreplace"), nl=False)
        if self.texts:
            click.echo("\n\n".join(self.texts), err=self.form != "text")


def _remarks(result: Shown, columns: dict[str, Any], method: Method) -> str:
    """What a result says in words, for which CSV has no place: how the data were read, each note and each reason."""
    # The summary's intervals go unused, so they are Wald's, the quickest. If the table has those, it may say why.
    summary = result._summary(Confidence(method=method if set(columns.get("method", ())) == {"wald"} else "wald"))
    lines, topic = [], ""
    for label, text in summary.facts:
        topic = label or topic
        if topic != "Model":
            lines.append(f"{topic}: {text}")
    for part in summary.after:
        lines += [f"{part.title}: {label}: {text}" for label, text in part.facts if not part.tables]
    return "\n".join(map(printable, lines))
