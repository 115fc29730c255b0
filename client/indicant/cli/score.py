"""`indicant score`."""

import signal
import sys
from typing import TYPE_CHECKING, Any

import click

from indicant.cli.options import json_option, level_option, show, with_services
from indicant.cli.reading import table_options

if TYPE_CHECKING:
    from indicant.transport import Services

SOME_UNSCORED = 4


@click.command()
@click.argument("model")
@click.argument("patients", nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="OUT", help="The .csv, .tsv or .parquet file to write.")
@click.option("--prevalence", metavar="D", help="A probability; a range, 0.2,0.4; or one a disease, A=0.1,B=0.2.")
@click.option("--prevalence-column", metavar="NAME", help="A column with each patient's own prevalence.")
@click.option("--thresholds", metavar="LOW,HIGH", help="The probabilities below and above which a case is settled.")
@level_option
@click.option("--k", type=float, help="SDs by which the weight must clear HIGH, in place of its interval.")
@click.option("--k-prime", type=float, help="The same for LOW.")
@click.option("--unasked", metavar="A,B", help="Questions that the file has no column for.")
@click.option("--prefix", default="", help="Put this before the names of the new columns.")
@click.option("--as-of", metavar="TIME", help="For FHIR: count the ages of results from this moment.")
@table_options
@json_option
@with_services
def score(services: "Services", model: str, patients: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Score a file of patients with a model or a profile.

    MODEL is a file from fit, or a profile. PATIENTS is a CSV, TSV, Excel or Parquet file or, with a profile, the
    .ndjson files of a FHIR Bulk Data export. OUT has every row and column of it, and then the scores.

    The exit status is 4 when OUT was written but some rows could not be scored.
    """
    from indicant.scoring import operations

    for stop in (signal.SIGINT, signal.SIGTERM):  # leave in good order, so that the draft is removed
        signal.signal(stop, lambda number, _: sys.exit(128 + number))
    watched = sys.stderr.isatty()
    try:
        summary = operations.score(services, model, patients, progress=_show_progress if watched else None, **options)
    finally:
        if watched:
            click.echo("\r\x1b[K", nl=False, err=True)
    show(summary, as_json)
    sys.exit(SOME_UNSCORED if summary.unscored else 0)


def _show_progress(rows: int) -> None:
    click.echo(f"\rScoring: {rows:,} rows", nl=False, err=True)
