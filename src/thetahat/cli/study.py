from typing import Any

import click

import thetahat as th
from thetahat.cli import completion
from thetahat.cli import options as shared
from thetahat.cli.files import Files, output_options
from thetahat.cli.output import Output


@click.command("study", short_help="Measure bias, variance and coverage by simulation.")
@click.argument("name", metavar="[FAMILY]", required=False, shell_complete=completion.families)
@shared.family_options
@click.option("--at", multiple=True, required=True, metavar="NAME=VALUE", help="Each true parameter, and the trials.")
@click.option("-n", multiple=True, required=True, metavar="SIZE", help="The size of a sample, or a list: 10,100,1000.")
@click.option("--of", multiple=True, metavar="NAME=FORMULA", help="A further quantity, such as 'variance=sd^2'.")
@click.option(
    "--estimator", multiple=True, metavar="QUANTITY=FORMULA", help="Another estimator, such as 'mean=median(x)'."
)
@click.option("--known", multiple=True, metavar="NAME", help="A parameter that each fit holds at its true value.")
@click.option("--replicates", type=int, default=10_000, show_default=True, help="Samples of each size.")
@click.option("--censor-at", type=float, metavar="TIME", help="Each test ends at this time.")
@click.option("--stop-after", type=int, metavar="FAILURES", help="Each test ends at this failure, if that comes first.")
@shared.confidence_options
@shared.format_option
@output_options
def command(name: str | None, **options: Any) -> None:
    """Measure bias, variance and coverage, on samples drawn from a FAMILY."""
    at = shared.assignments("--at", tuple(part for item in options["at"] for part in item.split(",")))
    sizes: Any = shared.numbers("-n", options["n"])
    estimators = [pair for item in options["estimator"] for pair in shared.assignments("--estimator", (item,)).items()]
    labels = [
        f"{formula} for {quantity}" if [f for _, f in estimators].count(formula) > 1 else formula
        for quantity, formula in estimators
    ]
    files = Files(options)
    study = th.study(
        shared.chosen_family(name, options),
        at={parameter: shared.number("--at", text) for parameter, text in at.items()},
        n=sizes if len(sizes) > 1 else sizes[0],
        of=shared.assignments("--of", options["of"]),
        estimators=dict(zip(labels, estimators)),
        replicates=options["replicates"],
        known=options["known"],
        censor_at=options["censor_at"],
        stop_after=options["stop_after"],
        **shared.confidence_keywords(options),
    )
    files.save(study)
    Output(options["form"], study, {}).show()
