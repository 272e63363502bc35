"""The command line: options in, a result out. It holds no statistics."""

from importlib import import_module
from typing import Any

import click

from thetahat import __version__, progress
from thetahat.errors import InputError, NoEstimateError

BAD_INPUT, NO_ESTIMATE = 2, 3
WORDS = "thetahat.words"  # the key, in a context's `meta`, of the command as it was typed

# Each is the `command` of the module of that name, which is imported only when it is wanted.
_COMMANDS = ["fit", "regress", "derive", "study", "compare", "families"]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"thetahat.cli.{cmd_name}").command if cmd_name in _COMMANDS else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[WORDS] = list(args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        progress.wanted.set(True)
        try:
            return super().invoke(ctx)
        except (InputError, NoEstimateError) as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(BAD_INPUT if isinstance(error, InputError) else NO_ESTIMATE)


@click.group("thetahat", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="thetahat %(version)s")
def main() -> None:
    """Maximum likelihood estimation that is right, or says why not.

    The exit status is 0 for an estimate, 2 for bad input, and 3 where the data have no estimate.
    """
