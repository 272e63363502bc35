from typing import Any

import click

import thetahat as th
from thetahat.cli import answers, completion, extras
from thetahat.cli import options as shared
from thetahat.cli.output import Output
from thetahat.cli.predictions import add_predictions
from thetahat.results.plain import FORMAT_VERSION

_GIVEN = ("trials", "exposure", "variance_weights", "offset")


@click.command("predict", short_help="Predict for the rows of a file, from a saved fit.")
@click.argument("model", shell_complete=completion.files)
@click.argument("file", shell_complete=completion.files)
@shared.together(
    *(
        click.option("--" + name.replace("_", "-"), metavar="COLUMN", help="If it is not the one that the fit used.")
        for name in _GIVEN
    )
)
@answers.answer_options("--pdf")
@answers.forecast_options
@extras.new_value_option
@shared.confidence_options
@shared.format_option
@shared.file_options
def command(model: str, file: str, **options: Any) -> None:
    """Predict for each row of a FILE (- for standard input), from a MODEL that --save or fit.save() wrote.

    Each COLUMN may be a number too, which then holds for every row. As CSV, the FILE may be larger than memory.
    """
    calls = answers.asked(options)
    fit, table = th.load(model), shared.opened(file, options)
    given = {name: shared.column_or_values(options[name], table, name) for name in _GIVEN}
    output = Output(options["form"])
    output.record = {"format_version": FORMAT_VERSION, "family": fit.family.name, "status": fit.status.value}
    forecasts = [call for call in calls if call.method == "forecast"]
    add_predictions(output, fit, table, [call for call in calls if call not in forecasts], options, given)
    answers.add_answers(output, fit, answers.with_fleet(forecasts, options, table), options)
    output.show()
