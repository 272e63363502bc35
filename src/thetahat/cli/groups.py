"""`thetahat fit --by`."""

from typing import Any, NoReturn

import click

import thetahat as th
from thetahat.cli import NO_ESTIMATE, extras
from thetahat.cli import options as shared
from thetahat.cli.files import Files
from thetahat.cli.output import Output
from thetahat.errors import InputError
from thetahat.families.family import Family
from thetahat.io import parse_values
from thetahat.io.labels import AsLabels
from thetahat.io.table import Table
from thetahat.render.summaries.estimates import new_value_table
from thetahat.render.summaries.groups import group_estimate_summary
from thetahat.render.text import table_text
from thetahat.results.estimate import Interval
from thetahat.results.groups.fits import GroupFits

_ONE_FIT_ONLY = ("check", "explain", "test")
_SHOWN = 20  # groups, in a printed table


def show_groups(family: Family, keywords: dict[str, Any], options: dict[str, Any], files: Files) -> NoReturn:
    """The exit status is 0 if any group has an estimate: in a large fleet, some never will."""
    for name in _ONE_FIT_ONLY:
        if options.get(name):
            raise InputError(f"--{name} is for a single fit, and cannot go with --by.")
    fits = th.fit_groups(family, by=_labels(options["by"], keywords["data"]), **keywords)
    confidence = {name: options[name] for name in ("level", "method", "side")}
    output = Output(options["form"], fits, confidence)
    for q in shared.numbers("--quantile", options["quantile"]):
        quantile = fits.quantile(q, **confidence)
        files.tables += group_estimate_summary(quantile).tables
        if output.form == "csv":
            columns = list(quantile.to_columns().items())[len(fits._keys.columns) :]
            output.columns |= dict(columns, reason=output.columns.pop("reason"))
        elif output.form == "json":
            _add_to_each(output.record["groups"], quantile.to_dict())
        else:
            output.texts.append(repr(quantile))
    if options["prediction_interval"]:
        _add_new_values(output, files, fits, fits.prediction_interval(options["level"], options["side"]))
    if options["lr_test"]:
        extras.add_test(output, files, "lr_test", th.lr_test(th.fit(family, **keywords), fits, options["seed"]))
    files.save(fits)
    output.show()
    without = len(fits) - int(fits.has_estimate.sum())
    if without and output.form != "text":
        click.echo(f"Groups without an estimate: {without:,} of {len(fits):,}; see their status and reason.", err=True)
    click.get_current_context().exit(NO_ESTIMATE if without == len(fits) else 0)


def _add_new_values(output: Output, files: Files, fits: GroupFits, interval: Interval) -> None:
    labels = [fits._keys.shown(group) for group in range(min(len(fits), _SHOWN))]
    title = "group" if len(labels) == len(fits) else f"first {_SHOWN} groups"
    files.tables.append(table := new_value_table(interval, title, labels, fits.family.discrete))
    if output.form == "csv":
        output.columns |= dict(extras.interval_columns(interval), reason=output.columns.pop("reason"))
    elif output.form == "json":
        for position, group in enumerate(output.record["groups"]):
            group["prediction_interval"] = extras.interval_record(interval._entry(position))
    else:
        output.texts.append(table_text(table))


def _labels(items: tuple[str, ...], table: Table | None) -> list[Any]:
    if table is None:
        return [parse_values(item, AsLabels("group")) for item in items]
    return [name for item in items for name in ([item] if item in table.names else item.split(","))]


def _add_to_each(groups: list[dict[str, Any]], quantile: dict[str, Any]) -> None:
    """As a single fit has it."""
    shared_keys = {key: quantile[key] for key in ("name", "at", "ci_method", "level", "side")}
    for i, group in enumerate(groups):
        own = {key: quantile[key][i] for key in ("value", "se", "ci", "ci_method") if isinstance(quantile[key], list)}
        group.setdefault("quantiles", []).append(shared_keys | own)
