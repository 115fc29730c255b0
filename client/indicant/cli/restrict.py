"""`indicant restrict`."""

from typing import TYPE_CHECKING, Any

import click

from indicant.cli.judging import gap_option, judge_each, seconds_option
from indicant.cli.options import json_option, with_services

if TYPE_CHECKING:
    from indicant.transport import Services


@click.command()
@click.argument("file")
@click.argument("query")
@seconds_option
@gap_option
@json_option
@with_services
def restrict(services: "Services", file: str, as_json: bool, **options: Any) -> None:
    """Suggest a narrower range for a probability left wide.

    Shows the range of QUERY, such as "P(K | F)", with each stated limit of FILE met exactly, and the values that
    those ranges share. Adding them to the model leaves every stated limit within reach.
    """
    from indicant import coherence

    judge_each([file], lambda path: coherence.restrict(services, path, **options), as_json)
