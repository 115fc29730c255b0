"""`indicant compare`."""

from typing import TYPE_CHECKING, Any

import click

from indicant.cli.options import json_option, show, with_services
from indicant.cli.reading import record_options

if TYPE_CHECKING:
    from indicant.transport import Services


@click.command()
@record_options
@json_option
@with_services
def compare(services: "Services", records: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Rank the questions of patient records.

    Gives each question's diagnosability, and the probability that one beats another. RECORDS are as for fit.
    """
    from indicant.records import comparing

    show(comparing.compare(services, records, **options), as_json)
