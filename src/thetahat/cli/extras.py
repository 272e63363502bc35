"""The tests and limits that `fit` and `regress` add to their result."""

from collections.abc import Mapping
from typing import Any

import click

from thetahat.cli.files import Files
from thetahat.cli.output import Output
from thetahat.render.summaries.tests import tests_table
from thetahat.render.summary import SummaryTable
from thetahat.render.text import table_text
from thetahat.results.estimate import Interval
from thetahat.results.fit import Fit
from thetahat.results.plain import plain
from thetahat.results.test import Test

test_option = click.option("--test", multiple=True, metavar="EQUATION", help="Also test a value, such as 'shape = 1'.")
new_value_option = click.option("--prediction-interval", is_flag=True, help="Also give the limits for one new value.")


def add_tests(output: Output, files: Files, fit: Fit, options: dict[str, Any]) -> None:
    if options["test"] and fit.has_bounds:
        tests = {text: fit.test(text, options["method"], options["seed"]) for text in options["test"]}
        add_table(output, files, "tests", tests_table(tests, "hypothesis"), [each.to_dict() for each in tests.values()])


def add_test(output: Output, files: Files, key: str, test: Test) -> None:
    output.add(key, test.summary, test.to_dict)
    files.tables.append(tests_table({test.hypothesis: test}, "hypothesis"))


def add_table(output: Output, files: Files, key: str, table: SummaryTable, record: object) -> None:
    """In what is printed, and in the report."""
    output.add(key, lambda: table_text(table), lambda: record)
    files.tables.append(table)


def interval_record(interval: Interval) -> Mapping[str, Any]:
    return plain({name: getattr(interval, name) for name in ("low", "high", "method", "level", "side")})


def interval_columns(interval: Interval) -> dict[str, list[float]]:
    return {"new_value_low": interval.low.tolist(), "new_value_high": interval.high.tolist()}
