"""`indicant export`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from indicant.cli.options import json_option, with_services

if TYPE_CHECKING:
    from indicant.transport import Services


@click.command()
@click.argument("profile", type=Path)
@json_option
@with_services
def export(services: "Services", profile: Path, as_json: bool) -> None:
    """Print the .prob model that a profile stands for."""
    from indicant import diagnosis

    model = diagnosis.export(services, diagnosis.load_profile(profile))
    click.echo(json.dumps({"model": model}) if as_json else model.rstrip("\n"))
