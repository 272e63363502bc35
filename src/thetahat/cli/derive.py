from dataclasses import replace
from typing import Any

import click

import thetahat as th
from thetahat.cli import completion
from thetahat.cli import options as shared
from thetahat.errors import InputError
from thetahat.progress import stage
from thetahat.results.plain import to_json


@click.command("derive", short_help="Derive a family's estimates, step by step.")
@click.argument("name", metavar="[FAMILY]", required=False, shell_complete=completion.families)
@shared.family_options
@click.option("--fix", multiple=True, metavar="NAME=VALUE", help="Give a parameter its value.")
@click.option("--known", multiple=True, metavar="NAME", help="Take a parameter as known, and keep its symbol.")
@click.option("--of", multiple=True, metavar="FORMULA", help="Estimate a function too, such as 'variance=sd^2'.")
@click.option(
    "--information", "size", type=float, metavar="N", help="Also give the expected information of N rows, --at values."
)
@click.option("--at", multiple=True, metavar="NAME=VALUE", help="Each parameter's value, for --information.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "markdown", "latex", "html", "json"]),
    default="text",
    help="What is printed.",
)
def command(name: str | None, fix: tuple[str, ...], form: str, size: float | None, **options: Any) -> None:
    """Derive the estimates of a FAMILY, or of your own --pdf, step by step.

    The LaTeX is a whole document. For the same steps with a sample's numbers, use fit --explain.
    """
    family = shared.chosen_family(name, options)
    from thetahat.derivation.steps.efficiency import information_at  # SymPy is slow to load

    fixed, at = (
        {key: shared.number(flag, text) for key, text in shared.assignments(flag, given).items()}
        for flag, given in (("--fix", fix), ("--at", options["at"]))
    )
    if (size is None) == bool(at):
        raise InputError("--information and --at go together, as in --information 10 --at rate=4.")
    known = [name.strip() for text in options["known"] for name in text.split(",")]
    with stage("Deriving"):
        derivation = th.derive(family, fixed=fixed, known=known, of=options["of"])
    extra = {}
    if size is not None:
        matrix = derivation.information(size, **at)
        estimated = [name for name in family.params if name not in (*fixed, *known)]
        step = information_at(size, at, estimated[: len(matrix)], matrix)
        derivation, extra = replace(derivation, steps=(*derivation.steps, step)), {"information": matrix.tolist()}
    writers = {
        "text": derivation.summary,
        "markdown": derivation.to_markdown,
        "latex": lambda: derivation.to_latex(document=True),
        "html": derivation.to_html,
        "json": lambda: to_json(derivation.to_dict() | extra),
    }
    click.echo(writers[form]().removesuffix("\n"))
