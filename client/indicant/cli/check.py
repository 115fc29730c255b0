"""`indicant check`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from indicant.cli.judging import files_argument, gap_option, judge_each, seconds_option
from indicant.cli.options import json_option, with_services

if TYPE_CHECKING:
    from indicant.transport import Services


@click.command()
@files_argument
@click.option("--explain", is_flag=True, help="Also show the bet that a conflict loses.")
@seconds_option
@gap_option
@json_option
@with_services
def check(services: "Services", files: Sequence[str], as_json: bool, **options: Any) -> None:
    """Check whether a model's statements can all be true.

    Each FILE is a .prob model or a .toml profile. A contradiction is traced to its lines and comes with a repair.
    """
    from indicant import coherence

    judge_each(files, lambda path: coherence.check(services, path, **options), as_json)
