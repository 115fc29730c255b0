"""`indicant weigh`."""

from typing import TYPE_CHECKING, Any

import click

from indicant.cli.options import Command, json_option, level_option, show, together, with_services
from indicant.cli.reading import table_options

if TYPE_CHECKING:
    from indicant.transport import Services


def _pair(context: click.Context, option: click.Parameter, text: str | None) -> list[float] | None:
    return None if text is None else [click.FLOAT(part, option, context) for part in text.split(",")]


def posterior_options(command: Command) -> Command:
    return together(
        click.option("--prior", type=float, help="Imagined patients in each cell.  [default: 1]"),
        click.option(
            "--sensitivity-prior", metavar="RIGHT,WRONG", callback=_pair, help="An expert's imagined diseased patients."
        ),
        click.option("--specificity-prior", metavar="RIGHT,WRONG", callback=_pair, help="The same for specificity."),
        level_option,
    )(command)


@click.command()
@click.argument("tables", required=False)
@click.option("--tp", type=float, metavar="COUNT", help="Diseased, with a positive answer.")
@click.option("--fn", type=float, metavar="COUNT", help="Diseased, with a negative answer.")
@click.option("--fp", type=float, metavar="COUNT", help="Healthy, with a positive answer.")
@click.option("--tn", type=float, metavar="COUNT", help="Healthy, with a negative answer.")
@click.option("--prevalence", type=float, help="The probability of the disease before any answer.")
@posterior_options
@click.option("-o", "--output", metavar="OUT", help="Write the results for TABLES as CSV, TSV or Parquet.")
@click.option("--no-intervals", is_flag=True, help="Leave out the credible limits for TABLES, which is much quicker.")
@table_options
@json_option
@with_services
def weigh(
    services: "Services", tables: str | None, output: str | None, no_intervals: bool, as_json: bool, **options: Any
) -> None:
    """Weigh a yes/no question from its counts.

    Give the four counts, or a file of TABLES with the columns tp, fn, fp and tn.
    """
    from indicant.tables.operations import weigh_table
    from indicant.tables.requests import CELLS, Assumptions

    counts = {cell: options.pop(cell) for cell in CELLS}
    assumptions = Assumptions(*map(options.pop, Assumptions._fields))
    if (tables is None) == all(count is None for count in counts.values()):
        raise click.UsageError("Give either --tp, --fn, --fp and --tn, or a file of tables.")
    if tables is None:
        if output:
            raise click.UsageError("--output is for a file of tables; use --json to keep the results of one.")
        show(weigh_table(services, counts, assumptions, modes=True), as_json)
        return

    from indicant.display import as_text
    from indicant.files.reading import beside, read_table
    from indicant.files.text import check_output
    from indicant.files.writing import write_table
    from indicant.tables import batches

    if output:
        check_output(output, [tables])
    table = read_table(tables, CELLS, **options)
    results = batches.weigh_rows(services, table, assumptions, intervals=not no_intervals)
    if output:
        write_table(output, beside(tables, table, results), inputs=[tables])
        click.echo(f"Tables weighed: {len(results):,}. Written to {output}.", err=True)
    if as_json:
        click.echo(batches.json_lines(table, results), nl=False)
    elif not output:
        click.echo(as_text(batches.view(table, results, assumptions)))
