"""--plot, --report and --save."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any, cast

import click

from thetahat.cli import WORDS, completion
from thetahat.cli.options import assignments, confidence_keywords, together
from thetahat.errors import InputError, NoEstimateError
from thetahat.inference.confidence import Confidence
from thetahat.io.table import Table
from thetahat.render.files import destination, write_whole
from thetahat.render.summary import Summary, SummaryTable
from thetahat.results.fit import Fit
from thetahat.results.shown import Plotted

output_options = together(
    click.option("--plot", metavar="FILE", shell_complete=completion.files, help="Save a plot, as .png, .svg or .pdf."),
    click.option("--kind", metavar="KIND[:NAME]", help="Which plot, such as survival or likelihood:shape."),
    click.option(
        "--plot-at", multiple=True, metavar="COLUMN=VALUE", help="Draw a regression at this condition too: temp=130."
    ),
    click.option(
        "--report",
        metavar="FILE",
        shell_complete=completion.files,
        help="Save one HTML page with the result, its plots and its checks.",
    ),
)
save_option = click.option(
    "--save", metavar="FILE", shell_complete=completion.files, help="Save the fit as JSON, for `thetahat predict`."
)


class Files:
    """Made before the fit, so that a bad path is refused at once."""

    def __init__(self, options: dict[str, Any], *tables: Table | None) -> None:
        self.options, self.tables = options, list[SummaryTable]()  # a command adds the tables of its extras
        self.answers: list[SummaryTable] = []  # which a report leads with
        inputs = [path for table in tables for path in getattr(table, "paths", ())] + [Path("/dev/stdin")]
        paths = {name: options[name] for name in ("plot", "report", "save") if options.get(name) is not None}
        self.targets = {name: destination(path, inputs) for name, path in paths.items()}
        for first, second in combinations(self.targets, 2):
            if self.targets[first] == self.targets[second]:
                raise InputError(f"--{first} and --{second} name the same file.")
        if "plot" in paths:
            from thetahat.render.plots import format_of

            self.form = format_of(paths["plot"])
        elif options["kind"]:
            raise InputError("--kind chooses the plot that --plot FILE saves; give that too.")
        self.at = {name: text.split(",") for name, text in assignments("--plot-at", options["plot_at"]).items()} or None
        if self.at and not paths.keys() & {"plot", "report"}:
            raise InputError("--plot-at is for the plots of --plot FILE or --report FILE; give one of those too.")

    def save(self, result: Plotted) -> None:
        contents, confidence = {}, Confidence(**confidence_keywords(self.options))
        if "plot" in self.targets:
            from thetahat.render.plots import picture

            kind, _, names = (self.options["kind"] or "").partition(":")
            try:
                of = _names(kind, names)
                contents["plot"] = picture(result, kind or None, of, confidence.level, self.form, self.at)
            except NoEstimateError as error:  # the result itself says why
                click.echo(error, err=True)
        if "report" in self.targets:
            from thetahat.render.report import page

            told = result._summary(confidence)
            command = shlex.join(["thetahat", *click.get_current_context().meta[WORDS]])
            told = replace(told, tables=told.tables + self.tables)
            contents["report"] = page(result, confidence, told, command, self.at, Summary("", tables=self.answers))
        if "save" in self.targets:
            from thetahat.results.saved import files

            contents["save"] = files.contents(cast("Fit", result))
        for name, content in contents.items():
            write_whole(self.targets[name], content)


def _names(kind: str, text: str) -> Sequence[str] | None:
    return (text.split(",") if kind == "contour" else [text]) if text else None
