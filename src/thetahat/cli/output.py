"""A command's result and its extras, in the format asked for."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from thetahat.render.spreadsheet import to_csv
from thetahat.render.summaries.estimates import estimates_table
from thetahat.render.text import table_text
from thetahat.results.estimate import Estimate
from thetahat.results.plain import to_json


class Output:
    """The result has `summary`, `to_dict` and `to_columns`, which take the same keywords. Nothing is printed until all
    of it has been made, so an error leaves no half of a result behind."""

    def __init__(self, form: str, result: Any, keywords: dict[str, Any]) -> None:
        self.form = form
        self.texts = [result.summary(**keywords)] if form == "text" else []
        self.record = result.to_dict(**keywords) if form == "json" else {}
        self.columns = result.to_columns(**keywords) if form == "csv" else {}

    def add(self, key: str, text: Callable[[], str], record: Callable[[], Any]) -> None:
        """An extra that has no place in a table of estimates, so beside CSV it goes to standard error."""
        if self.form == "json":
            self.record[key] = record()
        else:
            self.texts.append(text())

    def add_estimates(self, key: str, estimates: Sequence[Estimate]) -> None:
        if self.form != "csv":
            self.add(
                key, lambda: table_text(estimates_table(estimates)), lambda: [each.to_dict() for each in estimates]
            )
            return
        for record in (estimate.to_dict() for estimate in estimates):
            cells = [
                f"{record['name']}({record['at']})",
                record["value"],
                record["se"],
                *record["ci"],
                record["ci_method"],
            ]
            for column, cell in zip(self.columns.values(), cells):
                column.append(cell)

    def show(self) -> None:
        if self.form != "text":
            click.echo(to_json(self.record) if self.form == "json" else to_csv(self.columns).removesuffix("\n"))
        if self.texts:
            click.echo("\n\n".join(self.texts), err=self.form != "text")
