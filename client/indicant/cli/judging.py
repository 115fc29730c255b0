"""What `check`, `bounds` and `restrict` share: their options, and a verdict or an error for each file."""

import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from indicant.display import Heading, as_text, printable
from indicant.errors import IndicantError

if TYPE_CHECKING:
    from indicant.coherence import Judgement

files_argument = click.argument("files", metavar="FILE...", nargs=-1, required=True)
seconds_option = click.option(
    "--seconds", type=float, help="The time budget for each model, within --timeout.  [default: 30]"
)
gap_option = click.option(
    "--gap", type=float, help="With comparisons or independence, how close bounds must come.  [default: 0.0001]"
)


def judge_each(files: Sequence[str], judge: Callable[[Path], "Judgement"], as_json: bool) -> None:
    """Print each file's result or error, and exit with the highest of their statuses."""
    status = 0
    for number, file in enumerate(files):
        name = click.format_filename(file)
        try:
            result = judge(Path(file))
        except IndicantError as error:
            status = max(status, error.exit_status)
            if as_json:
                click.echo(json.dumps({"file": name, "error": str(error)}, ensure_ascii=False))
            for line in str(error).split("\n"):
                click.echo(printable(f"Error: {line if line.startswith(name) else f'{name}: {line}'}"), err=True)
            continue
        status = max(status, result.exit_status)
        if as_json:
            click.echo(json.dumps({"file": name, **result.to_dict()}, ensure_ascii=False))
        else:
            title = [Heading(name)] if len(files) > 1 else []
            click.echo(("\n" if number else "") + as_text([*title, *result.view()]))
    sys.exit(status)
