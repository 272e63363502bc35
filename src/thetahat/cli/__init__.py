"""The command line: options in, a result out. It holds no statistics."""

import io
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any, NoReturn

import click

from thetahat import __version__, progress
from thetahat.errors import InputError, NoEstimateError

BAD_INPUT, NO_ESTIMATE = 2, 3
WORDS = "thetahat.words"  # the key, in a context's `meta`, of the command as it was typed

# Each is the `command` of the module of that name, which is imported only when it is wanted.
_COMMANDS = ["fit", "regress", "predict", "derive", "study", "compare", "families"]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"thetahat.cli.{cmd_name}").command if cmd_name in _COMMANDS else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[WORDS] = list(args)
        return super().parse_args(ctx, args)

    def main(self, *args: Any, **options: Any) -> Any:
        progress.wanted.set(True)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # for a character that the terminal lacks
        try:
            return super().main(*args, **options)
        except InputError as error:
            _fail(str(error), BAD_INPUT)
        except NoEstimateError as error:
            _fail(str(error), NO_ESTIMATE)
        except OSError as error:  # such as a full disk under standard output
            # Python would try the unwritten output again as it exits, and print that failure too.
            with suppress(OSError):
                sys.stdout.close()
            _fail(f"{error.filename or 'Cannot write the output'}: {error.strerror or error}.", BAD_INPUT)


def _fail(message: str, status: int) -> NoReturn:
    with suppress(OSError):  # standard error may be on the same full disk
        click.echo(f"Error: {message}", err=True)
    sys.exit(status)


@click.group("thetahat", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="thetahat %(version)s")
def main() -> None:
    """Maximum likelihood estimation that is right, or says why not.

    The exit status is 0 for an estimate, 2 for bad input, and 3 where the data have no estimate.
    """
