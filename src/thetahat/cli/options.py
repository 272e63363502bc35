"""The options that commands share, and their meaning as keywords of the library."""

import csv
import re
from collections.abc import Callable
from typing import Any, get_args

import click

from thetahat.api.inputs import as_family
from thetahat.data.keywords import COLUMNS, PEAKS
from thetahat.errors import InputError
from thetahat.families.family import Family
from thetahat.families.inequalities import named_range
from thetahat.inference.confidence import Method, Side
from thetahat.io import File, open_table, parse_values
from thetahat.io.labels import AsSpelt, as_labels_of
from thetahat.io.table import Table

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

_READING = ("sheet", "encoding", "separator", "decimal", "header", "missing_values", "keep_totals", "keep_case")


def together(*decorators: Decorator) -> Decorator:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


family_options = together(
    click.option("--pdf", metavar="FORMULA", help="In place of FAMILY: your own density, such as 'g/(1+x)^(g+1)'."),
    click.option("--logpdf", metavar="FORMULA", help="Or its logarithm."),
    click.option("--param", multiple=True, metavar="RANGE", help="Each of its parameters, such as 'g>0'."),
    click.option("--table", multiple=True, metavar="KEY=FORMULA", help="In place of --pdf, each value's probability."),
    click.option("--normalize", is_flag=True, help="The formula is the density only up to a factor."),
    click.option("--support", metavar="RANGE", help="Its support, such as 'x>0', '[0,theta]' or '0,1,...'."),
)
values_options = together(
    click.option("-x", metavar="COLUMN", help="The column of values; not needed if only one could be meant."),
    click.option("--values", metavar="2,0,3", help="Values in place of a FILE. Each COLUMN is then a list too."),
)
observed_options = together(
    *(click.option("--" + name.replace("_", "-"), metavar="COLUMN", help=text) for name, text in COLUMNS.items()),
    click.option("--interval", nargs=2, metavar="LOWER UPPER", help="In place of -x: LOWER < X <= UPPER."),
    *(click.option("--" + name.replace("_", "-"), type=float, metavar="NUMBER", help=t) for name, t in PEAKS.items()),
    click.option("--levels", metavar="A,B,C", help="The labels of categorical or ordinal, in order."),
    click.option("--success", metavar="LABEL", help="The label that counts as 1."),
    click.option(
        "--missing",
        type=click.Choice(["raise", "drop"]),
        default="raise",
        help="Refuse missing values, or drop their rows.",
    ),
)
file_options = together(
    click.option("--sheet", help="The sheet of a workbook, by name or number."),
    click.option("--encoding", help="The text encoding, if it is not UTF-8, UTF-16 or cp1252."),
    click.option("--separator", help="The character between fields, or tab or space."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--header", type=int, metavar="ROW", help="The row with the column names; 0 for none."),
    click.option(
        "--missing-values",
        metavar="CODES",
        callback=lambda _context, _option, text: text if text is None else re.findall(r"[^,\[\]]+", text),
        help="What stands for a missing value, such as -999,-9999; '' if no number does.",
    ),
    click.option(
        "--keep-totals/--drop-totals",
        default=None,
        help="Keep rows that look like totals as data, or leave out even the doubtful ones.",
    ),
    click.option("--keep-case", is_flag=True, help="Keep labels apart that differ only in letter case."),
)
fix_option = click.option("--fix", multiple=True, metavar="NAME=VALUE", help="Hold a parameter at a value or a column.")
start_option = click.option("--start", multiple=True, metavar="NAME=VALUE", help="A starting value for the search.")
seed_option = click.option("--seed", type=click.IntRange(0), help="Makes whatever is simulated repeatable.")
confidence_options = together(
    click.option("--level", type=float, default=0.95, show_default=True, help="The confidence level."),
    click.option("--side", type=click.Choice(get_args(Side)), default="both", help="Which bound is wanted."),
    click.option(
        "--ci",
        "method",
        type=click.Choice(get_args(Method)),
        default="auto",
        help="The method of the intervals.",
    ),
    seed_option,
)
format_option = click.option(
    "--format", "form", type=click.Choice(["text", "json", "csv"]), default="text", help="What is printed."
)


def chosen_family(name: str | None, options: dict[str, Any]) -> Family:
    """The FAMILY, or else the one that `family_options` describe, which are taken out of `options`."""
    typed = is_typed(options)
    keys = ("pdf", "logpdf", "param", "support", "table", "normalize")
    pdf, logpdf, params, support, entries, normalize = (options.pop(key) for key in keys)
    if not typed:
        if params or support is not None or normalize:
            raise InputError("--param, --support and --normalize describe a density of your own: give --pdf too.")
        if name is None:
            raise InputError("Name a FAMILY (`thetahat families` lists them), or give your own with --pdf.")
        if "." in name:  # no family's name has one
            raise InputError(f"{name!r} is no family. Name the FAMILY before the FILE; `thetahat families` lists them.")
        return as_family(name)
    if name is not None:
        raise InputError(f"Give a FAMILY or a density of your own, not both; {name!r} is one argument too many.")
    if not params or (support is None and not entries):
        raise InputError("A density of your own needs --support and --param, such as --support 'x>0' --param 'g>0'.")
    table = assignments("--table", entries)
    declaration = {"support": support or "", "pdf": pdf, "logpdf": logpdf, "normalize": normalize}
    if table:  # whose keys are read as the values are
        declaration["table"] = dict(zip(_labels(",".join(table)), table.values()))
    return Family("custom", params=dict(map(named_range, params)), **declaration)


def is_typed(options: dict[str, Any]) -> bool:
    """Whether `family_options` describe a family, in place of a FAMILY."""
    return options["pdf"] is not None or options["logpdf"] is not None or bool(options["table"])


def family_and_file(name: str | None, file: str | None, options: dict[str, Any]) -> tuple[Family, str | None]:
    """For a command that takes FAMILY and FILE: beside a typed density, the only argument is the FILE."""
    if file is None and is_typed(options):
        name, file = None, name
    return chosen_family(name, options), file


def opened(file: str, options: dict[str, Any]) -> Table:
    return open_table(File(file, **{name: options[name] for name in _READING}))


def data_keywords(file: str | None, options: dict[str, Any], family: Family | None = None) -> dict[str, Any]:
    """Take the options that describe the data out of `options`, as keywords of `fit`."""
    x, values, interval = options.pop("x", None), options.pop("values", None), options.pop("interval")
    if file is not None and values is not None:
        raise InputError("Give a FILE or --values, not both.")
    if file is None and (x is not None or (values is None and not interval)):
        raise InputError("There are no data: give a FILE (- for standard input), or --values 2,0,3.")
    table = None if file is None else opened(file, options)

    keywords = {name: column_or_values(options.pop(name), table, name) for name in COLUMNS}
    keywords |= {name: options.pop(name) for name in PEAKS}
    keywords |= {"data": table, "success": options.pop("success"), "missing": options.pop("missing")}
    if (levels := options.pop("levels")) is not None:
        keywords["levels"] = _labels(levels)
    if values is not None:
        known = keywords.get("levels") or (family and family.levels)
        name = as_labels_of("values", known) if known else "values"
        keywords["x"] = parse_values(values, AsSpelt(name) if options["keep_case"] else name)
    elif x is not None:
        keywords["x"] = x
    if interval:
        keywords["interval"] = tuple(column_or_values(end, table, "interval") for end in interval)
    if fix := assignments("--fix", options.pop("fix", ())):
        keywords["fixed"] = {name: column_or_values(text, table, name) for name, text in fix.items()}
    if start := assignments("--start", options.pop("start", ())):
        keywords["start"] = {name: number("--start", text) for name, text in start.items()}
    return keywords


def _labels(text: str) -> list[Any]:
    if '"' in text:  # as in a CSV file, around a label that has a comma
        return next(csv.reader([text.replace("\n", " ")], skipinitialspace=True))
    return parse_values(text, AsSpelt("labels")).as_labels().tolist()


def confidence_keywords(options: dict[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in ("level", "method", "side")} | {"rng": options["seed"]}


def column_or_values(text: str | None, table: Table | None, name: str) -> Any:
    """A number; otherwise a column's name, or a list where there is no file."""
    if text is None or (table is not None and text in table.names):
        return text
    try:
        return float(text)
    except ValueError:
        if table is not None:
            return text
    column = parse_values(text)
    column.name = name
    return column


def assignments(option: str, items: tuple[str, ...]) -> dict[str, str]:
    pairs = [item.partition("=") for item in items]
    if not all(name.strip() and value.strip() for name, _, value in pairs):
        raise InputError(f"{option} takes NAME=VALUE, such as scale=1; it was given {' '.join(items)!r}.")
    return {name.strip(): value.strip() for name, _, value in pairs}


def number(option: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{option} needs a number, not {text!r}.") from None


def numbers(option: str, items: tuple[str, ...]) -> list[float]:
    """An option that may be repeated, or given a list with commas."""
    return [number(option, text) for item in items for text in item.split(",")]
