"""The options of the commands that read tables, and of those that read patient records."""

import click

from indicant.cli.options import Command, level_option, together


def table_options(command: Command) -> Command:
    return together(
        click.option("--columns", metavar="A,B", help="The column names of a file without a header."),
        click.option("--sheet", metavar="NAME", help="The sheet to read, in a workbook with several."),
        click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, where 1,234 is ambiguous."),
    )(command)


def record_options(command: Command) -> Command:
    return together(
        click.argument("records", nargs=-1, required=True),
        click.option(
            "--disease", required=True, metavar="COLUMN=VALUE,...", help="Who is diseased; others are healthy."
        ),
        click.option("--questions", metavar="A,B", help="The columns to weigh.  [default: all the others]"),
        click.option("--count", metavar="COLUMN", help="The number of patients that each row stands for."),
        click.option("--cut", multiple=True, metavar="COLUMN=45,60", help="Cut a measurement into bands. Repeatable."),
        click.option("--missing", multiple=True, metavar="COLUMN=0", help="Values that mean no answer. Repeatable."),
        click.option(
            "--dependence",
            type=click.Choice(["auto", "full", "learned", "none"]),
            default="auto",
            show_default=True,
            help="How each question depends on the others.",
        ),
        click.option("--skip-unlabelled", is_flag=True, help="Leave out records with no diagnosis."),
        click.option("--each-disease", is_flag=True, help="Also weigh the values of --disease against each other."),
        click.option("--prior", type=float, help="Prior patients for each answer, in each state.  [default: 1]"),
        level_option,
        table_options,
    )(command)
