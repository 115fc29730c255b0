"""`indicant bounds`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from indicant.cli.judging import files_argument, gap_option, judge_each, seconds_option
from indicant.cli.options import json_option, with_services

if TYPE_CHECKING:
    from indicant.transport import Services


@click.command()
@files_argument
@click.option("--ask", metavar='"P(H | E)"', multiple=True, help="A query, after the model's own. May be repeated.")
@click.option(
    "--explain", is_flag=True, help="Show the statements behind each bound, and a population that attains it."
)
@click.option(
    "--without",
    type=click.Choice(["exchangeability", "comparisons", "independence"]),
    multiple=True,
    help="Leave out the statements of this kind. May be repeated.",
)
@click.option(
    "--method",
    type=click.Choice(["global", "relaxation"]),
    default="global",
    show_default=True,
    help="For comparisons and independence: the full search, or Capotorti's one-shot relaxation.",
)
@seconds_option
@gap_option
@json_option
@with_services
def bounds(services: "Services", files: Sequence[str], as_json: bool, **options: Any) -> None:
    """Find the least and greatest probabilities that a model allows.

    Each FILE is a .prob model or a .toml profile. The bounds assume nothing that the model does not state.
    """
    from indicant import coherence
    from indicant.errors import placed

    asked = {f"ask[{index}]": f'--ask "{query}"' for index, query in enumerate(options["ask"])}

    def bound(path: Path) -> coherence.Bounds:
        with placed(lambda place: asked.get(place, place)):
            return coherence.bounds(services, path, **options)

    judge_each(files, bound, as_json)
