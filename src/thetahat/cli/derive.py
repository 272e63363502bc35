from typing import Any

import click

import thetahat as th
from thetahat.cli import completion
from thetahat.cli import options as shared
from thetahat.results.plain import to_json


@click.command("derive", short_help="Derive a family's estimates, step by step.")
@click.argument("name", metavar="[FAMILY]", required=False, shell_complete=completion.families)
@shared.family_options
@click.option("--fix", multiple=True, metavar="NAME=VALUE", help="Take a parameter as known.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "markdown", "latex", "json"]),
    default="text",
    help="What is printed.",
)
def command(name: str | None, fix: tuple[str, ...], form: str, **options: Any) -> None:
    """Derive the estimates of a FAMILY, or of your own --pdf, step by step.

    The LaTeX is a whole document. For the same steps with a sample's numbers, use fit --explain.
    """
    family = shared.chosen_family(name, options)
    fixed = {key: shared.number("--fix", text) for key, text in shared.assignments("--fix", fix).items()}
    derivation = th.derive(family, fixed=fixed)
    writers = {
        "text": derivation.summary,
        "markdown": derivation.to_markdown,
        "latex": lambda: derivation.to_latex(document=True),
        "json": lambda: to_json(derivation.to_dict()),
    }
    click.echo(writers[form]().removesuffix("\n"))
