"""`indicant fit`."""

from typing import TYPE_CHECKING, Any

import click

from indicant.cli.options import json_option, show, with_services
from indicant.cli.reading import record_options

if TYPE_CHECKING:
    from indicant.transport import Services


@click.command()
@record_options
@click.option("-o", "--output", metavar="MODEL.json", help="Save the model, for score, report and profiles.")
@json_option
@with_services
def fit(services: "Services", records: tuple[str, ...], output: str | None, as_json: bool, **options: Any) -> None:
    """Fit a model to patient records.

    RECORDS are CSV, TSV, Excel or Parquet files with a row for each patient and a column for each question.
    """
    from indicant.files.text import check_output
    from indicant.records import fitting

    if output is not None:
        check_output(output, records)
    model = fitting.fit(services, records, **options)
    if output is not None:
        model.save(output)
    show(model, as_json)
