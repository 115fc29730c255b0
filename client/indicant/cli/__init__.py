"""The command line. Each command lives in a module of its own name and imports what it needs when it runs."""

import atexit
import gc
import sys
from importlib import import_module
from typing import Any

import click

from indicant.display import printable
from indicant.errors import IndicantError

COMMANDS = ("diagnose", "weigh", "fit", "compare", "score", "check", "bounds", "restrict", "export", "report", "serve")


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name) if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except IndicantError as error:
            click.echo("Error: " + "\n".join(map(printable, str(error).split("\n"))), err=True)
            sys.exit(error.exit_status)
        except KeyboardInterrupt:
            sys.exit(130)  # click's own status for this, 1, means "incoherent" here
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception:
            sys.excepthook(*sys.exc_info())
            sys.exit(IndicantError.exit_status)  # and so does Python's for a crash


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="indicant")
def main() -> None:
    """Weigh diagnostic evidence without assuming that findings are independent.

    Exit status: 0 done; 1 incoherent; 2 bad input; 3 a service was unreachable, or a limit or deadline was hit;
    4 the scores were written, but some rows have none.
    """
    atexit.register(gc.freeze)  # collecting every library's objects on the way out takes a tenth of a short command
