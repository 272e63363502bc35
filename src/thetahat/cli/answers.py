"""The options that ask a fit, its groups or its predictions for answers."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import click
import numpy as np

from thetahat.cli import options as shared
from thetahat.cli.output import Output
from thetahat.errors import InputError, NoEstimateError
from thetahat.inference.answers import Answer
from thetahat.inference.answers.formulas import calls_distribution
from thetahat.inference.confidence import Confidence
from thetahat.inference.questions import Question, checked_argument
from thetahat.io.table import Table
from thetahat.render.summaries.estimates import estimates_table
from thetahat.render.summary import SummaryTable
from thetahat.render.text import table_text
from thetahat.results.estimate import Estimate, Interval
from thetahat.results.fit import Fit
from thetahat.results.forecast import Forecast, checked_horizon
from thetahat.symbolic.parse import parse, walk


class _Option(NamedTuple):
    flag: str
    method: str  # of the result, and the option's name among the others
    metavar: str | None  # None if it takes no argument
    help: str


# In the order in which their answers are printed.
_OPTIONS = [
    _Option("--quantile", "quantile", "Q", "Also estimate this quantile, such as 0.1 for B10."),
    _Option("--return-period", "return_level", "PERIOD", "The level exceeded once in PERIOD, on average."),
    _Option("--sf", "sf", "X", "The chance of a value above X."),
    _Option("--cdf", "cdf", "X", "The chance of a value up to X."),
    _Option("--pdf-at", "pdf", "X", "The density or the mass at X. Beside a FAMILY, --pdf X does the same."),
    _Option("--hazard", "hazard", "X", "The rate of failure at the age X."),
    _Option("--mean", "mean", None, "The expected value."),
    _Option("--variance", "variance", None, "The variance."),
    _Option("--limited-mean", "limited_mean", "U", "The mean when values are capped at U."),
    _Option("--tvar", "tvar", "Q", "The mean of the values above this quantile."),
]
_CONDITIONAL = ("quantile", "sf", "cdf", "mean")


def answer_options(*pdf_too: str) -> shared.Decorator:
    """`pdf_too` has any other flags for the density."""
    return shared.together(
        *(
            click.option(
                each.flag,
                *pdf_too * (each.method == "pdf"),
                f"ask_{each.method}",
                multiple=bool(each.metavar),
                is_flag=not each.metavar,
                metavar=each.metavar,
                help=each.help,
            )
            for each in _OPTIONS
        ),
        click.option("--given", multiple=True, metavar="T", help="Ask --sf, --cdf, --quantile and --mean given X > T."),
        click.option(
            "--derived",
            multiple=True,
            metavar="FORMULA",
            help="A formula, such as 'sf(1300) / sf(1000)' or '1 / rate'.",
        ),
    )


forecast_options = shared.together(
    click.option(
        "--forecast",
        multiple=True,
        metavar="HORIZON",
        help="How many of the right-censored rows will fail in the next HORIZON of time.",
    ),
    click.option(
        "--age", metavar="AGES", help="Forecast for other units of these ages: numbers, or a column of the new rows."
    ),
    click.option("--units", metavar="COUNTS", help="With --age, how many units there are of each."),
)


@dataclass(frozen=True)
class Call:
    """Of one of a result's methods."""

    method: str
    at: float | str | None = None
    given: float | None = None
    fleet: Mapping[str, Any] = field(default_factory=dict, compare=False)  # the units that a forecast is for

    def answer(self, result: Any, confidence: dict[str, Any]) -> Any:
        arguments = () if self.at is None else (self.at,)
        return getattr(result, self.method)(
            *arguments, **confidence, **self.fleet, **({} if self.given is None else {"given": self.given})
        )

    def unanswered(self, confidence: Confidence, shape: tuple[int, ...]) -> Estimate:
        name, at = (self.at, None) if isinstance(self.at, str) else (self.method, self.at)
        arguments, given = (None if each is None else np.full(shape, each) for each in (at, self.given))
        estimate = Estimate.of(
            Question(name, arguments, given), Answer.blank(math.prod(shape)), confidence, None, shape
        )
        return replace(estimate, ci=Interval(estimate.value, estimate.value, "", confidence.level, confidence.side))

    def is_by_row(self, fit: Fit) -> bool:
        """In a regression. A formula is if it has a parameter that differs from row to row."""
        if not isinstance(self.at, str):
            return self.method != "forecast"
        return calls_distribution(self.at) or any(node.text in fit.formulas for node in walk(parse(self.at)))


def asked(options: dict[str, Any]) -> list[Call]:
    """Read before the fit, so that a slip is refused at once. A --pdf that asks for an answer leaves `options`."""
    if options.get("pdf") is not None and not options["param"] and options["support"] is None:
        try:
            shared.numbers("--pdf", (options["pdf"],))
        except InputError:
            pass  # a density of the user's own, whose other options are missing
        else:
            options["ask_pdf"], options["pdf"] = (*options["ask_pdf"], options["pdf"]), None
    calls = list(dict.fromkeys(_calls(options)))
    if options["given"] and all(call.given is None for call in calls):
        raise InputError("--given is a condition for --sf, --cdf, --quantile or --mean; give one of those too.")
    if (options["age"] is not None or options["units"] is not None) and not options["forecast"]:
        raise InputError("--age and --units describe the units of --forecast HORIZON; give that too.")
    return calls


def with_fleet(calls: list[Call], options: dict[str, Any], new_rows: Table | None = None) -> list[Call]:
    """Forecasts are for the new rows where there are any."""
    fleet = {name: shared.column_or_values(options[name], new_rows, name) for name in ("age", "units")}
    fleet["new_data"] = new_rows
    return [replace(call, fleet=fleet) if call.method == "forecast" else call for call in calls]


def _calls(options: dict[str, Any]) -> Iterator[Call]:
    conditions = [float(checked_argument("--given", each)) for each in shared.numbers("--given", options["given"])]
    for flag, method, metavar, _ in _OPTIONS:
        chosen = options[f"ask_{method}"]
        numbers = (
            checked_argument(method, np.array(shared.numbers(flag, chosen))).tolist() if metavar else [None] * chosen
        )
        for given in conditions if conditions and method in _CONDITIONAL else [None]:
            yield from (Call(method, number, given) for number in numbers)
    for text in options["derived"]:
        parse(text)
        yield Call("derived", text)
    for horizon in shared.numbers("--forecast", options["forecast"]):
        checked_horizon(horizon)
        yield Call("forecast", horizon)


def answers_of(
    result: Any, calls: list[Call], output: Output, options: dict[str, Any], rows: int = 0
) -> list[Estimate]:
    """Of a fit, or of a prediction for so many rows. One that the fitted distribution lacks, such as the mean of a
    heavy tail, is left blank, and a note says why."""
    found = []
    for call in calls:
        try:
            found.append(call.answer(result, shared.confidence_keywords(options)))
        except NoEstimateError as error:
            output.notes[str(error)] = None
            estimate = call.unanswered(Confidence(options["level"], side=options["side"]), (rows,) if rows else ())
            found.append(replace(estimate, _rows=result._described) if rows else estimate)
    return found


def add_answers(output: Output, fit: Fit, calls: list[Call], options: dict[str, Any]) -> list[SummaryTable]:
    """Of a whole fit. As CSV they are further rows of its table. Returns the tables that belong in a report."""
    if not (calls and fit.has_bounds):
        return []
    estimates = answers_of(fit, calls, output, options)
    table = estimates_table(estimates)
    if output.form == "json":
        output.record |= answer_records([each.to_dict() for each in estimates], calls)
    elif output.columns and not output.is_replaced:
        for estimate in estimates:
            _add_rows(output, estimate)
    else:
        output.texts.append(table_text(table))
    return [table]


def answer_records(records: list[dict[str, Any]], calls: list[Call]) -> dict[str, list[dict[str, Any]]]:
    """The plain quantiles have a key of their own too."""
    quantiles = [record for record, call in zip(records, calls) if call.method == "quantile" and call.given is None]
    return {"answers": records} | ({"quantiles": quantiles} if quantiles else {})


def _add_rows(output: Output, estimate: Estimate) -> None:
    record, name = estimate.to_dict(), estimate._label(0)
    output.add_row([name, record["value"], record["se"], *record["ci"], record["ci_method"]])
    if isinstance(estimate, Forecast):
        output.add_row([f"{name}.prediction", None, None, *estimate.prediction, estimate.prediction.method])
