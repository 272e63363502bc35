import click

from thetahat.cli import completion
from thetahat.families.composed.calls import COMBINATORS
from thetahat.families.labelled import FOR_LABELS
from thetahat.families.registry import FAMILIES, lookup
from thetahat.render.summaries.families import family_summary
from thetahat.render.summary import SummaryTable
from thetahat.render.text import summary_text, table_text


@click.command("families")
@click.argument("family", required=False, shell_complete=completion.families)
def command(family: str | None) -> None:
    """List the families, or describe one."""
    if family is not None:
        click.echo(summary_text(family_summary(lookup(family))))
        return
    rows = [[name, ", ".join(each.params), each.support] for name, each in FAMILIES.items()]
    rows += [[name, ", ".join(each.params), "labels"] for name, each in FOR_LABELS.items()]
    click.echo(table_text(SummaryTable(["family", "parameters", "values"], rows)))
    click.echo(f"\nMake others from these with {', '.join(COMBINATORS)}:")
    click.echo('  thetahat families "cure(shifted(weibull))"')
