"""`indicant report`."""

import json
from typing import TYPE_CHECKING, Any

import click

from indicant.cli.options import json_option, with_services
from indicant.cli.patient import findings_argument, prevalence_option
from indicant.cli.reading import table_options
from indicant.cli.weigh import posterior_options

if TYPE_CHECKING:
    from indicant.transport import Services


@click.command()
@click.argument("source", metavar="INPUT")
@findings_argument
@click.option("-o", "--output", required=True, metavar="REPORT.html", help="The page to write.")
@click.option("--figures", metavar="DIR", help="Also write each figure there, as SVG and PDF.")
@click.option("--title", help="The page's title.")
@prevalence_option
@posterior_options
@click.option("--ask", multiple=True, metavar="QUERY", help="For a .prob file: one more probability. Repeatable.")
@click.option("--seconds", type=float, help="For a .prob file: the time budget of each stage.  [default: 30]")
@table_options
@json_option
@with_services
def report(services: "Services", source: str, output: str, as_json: bool, **options: Any) -> None:
    """Write a report with figures, as one HTML page.

    INPUT is a file of tables, a fitted model (.json), a .prob file, or a profile (.toml) followed by findings.
    """
    from indicant.report import operations

    written = operations.report(services, source, output, **{k: v for k, v in options.items() if v not in ((), [])})
    if as_json:
        click.echo(json.dumps({"report": str(written.path), "figures": list(map(str, written.figures))}))
    else:
        click.echo("\n".join(f"Wrote {path}" for path in (written.path, *written.figures)))
    if written.exit_status:
        click.echo("The model was not found coherent; the report says why.", err=True)
        click.get_current_context().exit(written.exit_status)
