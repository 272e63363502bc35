from typing import Any

import click

import thetahat as th
from thetahat.cli import NO_ESTIMATE, completion
from thetahat.cli import options as shared
from thetahat.cli.files import Files, output_options
from thetahat.cli.output import Output
from thetahat.families.domain import between_commas
from thetahat.inference.confidence import Confidence
from thetahat.render.summaries.comparison import answer_tables


@click.command("compare", short_help="Rank the families that suit a sample.")
@click.argument("file", required=False, shell_complete=completion.files)
@shared.values_options
@click.option(
    "--families",
    multiple=True,
    metavar="A,B",
    shell_complete=completion.families,
    help="Only these; or counts, or measurements.",
)
@shared.observed_options
@click.option("--quantile", multiple=True, metavar="Q", help="Show this quantile for each family, such as 0.99.")
@click.option("--derived", multiple=True, metavar="FORMULA", help="Show any answer, such as 'return_level(100)'.")
@shared.confidence_options
@shared.format_option
@output_options
@shared.file_options
def command(file: str | None, **options: Any) -> None:
    """Fit the families that suit a column of a FILE (- for standard input), or --values, and rank them by AIC."""
    names = [name for item in options["families"] for name in between_commas(item) if name.strip()]
    quantile = shared.numbers("--quantile", options["quantile"]) or None
    families: Any = names[0] if len(names) == 1 else names or None
    keywords = shared.data_keywords(file, options)
    files = Files(options, keywords["data"])
    comparison = th.compare(families=families, **keywords)
    derived, confidence = options["derived"], shared.confidence_keywords(options)
    output = Output(options["form"], comparison, {"quantile": quantile, "derived": derived} | confidence)
    if options["report"]:
        for estimates in comparison._answers(quantile, derived, Confidence(**confidence)).values():
            files.answers += answer_tables(comparison.names, estimates)
    files.save(comparison)
    output.show()
    click.get_current_context().exit(0 if comparison else NO_ESTIMATE)
