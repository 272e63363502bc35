"""`thetahat fit --by`."""

from typing import Any, NoReturn

import click

import thetahat as th
from thetahat.cli import NO_ESTIMATE, extras
from thetahat.cli.answers import Call, answer_records
from thetahat.cli.files import Files
from thetahat.cli.output import Output
from thetahat.errors import InputError
from thetahat.families.family import Family
from thetahat.io import parse_values
from thetahat.io.labels import AsLabels
from thetahat.io.table import Table
from thetahat.progress import stage
from thetahat.render.summaries.estimates import new_value_table
from thetahat.render.summaries.groups import group_estimate_summary
from thetahat.render.text import table_text
from thetahat.results.estimate import Interval
from thetahat.results.groups.estimate import GroupEstimate
from thetahat.results.groups.fits import GroupFits

_ONE_FIT_ONLY = ("check", "explain", "test", "age", "units")
_SHOWN = 20  # groups, in a printed table


def show_groups(
    family: Family, keywords: dict[str, Any], calls: list[Call], options: dict[str, Any], files: Files
) -> NoReturn:
    """The exit status is 0 if any group has an estimate: in a large fleet, some never will."""
    for name in _ONE_FIT_ONLY:
        if options.get(name):
            raise InputError(f"--{name} is for a single fit, and cannot go with --by.")
    with stage("Fitting"):
        fits = th.fit_groups(family, by=_labels(options["by"], keywords["data"]), **keywords)
    confidence = {name: options[name] for name in ("level", "method", "side")}
    output = Output(options["form"], fits, confidence)
    if calls:
        _add_answers(output, files, [call.answer(fits, confidence) for call in calls], calls)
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
    files.answers.append(table := new_value_table(interval, title, labels, fits.family.discrete))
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


def _add_answers(output: Output, files: Files, estimates: list[GroupEstimate], calls: list[Call]) -> None:
    files.answers += [table for each in estimates for table in group_estimate_summary(each).tables]
    if output.form == "csv":
        for estimate in estimates:
            columns = list(estimate.to_columns().items())[len(estimate._keys.columns) :]
            output.columns |= dict(columns, reason=output.columns.pop("reason"))
    elif output.form == "json":
        records = [estimate.to_dict() for estimate in estimates]
        for position, group in enumerate(output.record["groups"]):
            group |= answer_records([_of_group(record, position) for record in records], calls)
    else:
        output.texts += map(repr, estimates)


def _of_group(record: dict[str, Any], position: int) -> dict[str, Any]:
    """As a single fit has it."""
    kept = {key: value for key, value in record.items() if key not in ("format_version", "groups")}
    return {key: value[position] if isinstance(value, list) else value for key, value in kept.items()}
