"""What the commands share: options, where the services are, and how a result is printed."""

import functools
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from indicant.results import Result

Command = TypeVar("Command", bound=Callable[..., None])

level_option = click.option("--level", type=float, help="The credibility of the intervals.  [default: 0.95]")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def with_services(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that say where the services are, and pass the command `services` in their place."""

    @click.option("--evidence", metavar="HOST:PORT", help="A remote evidence service [env: INDICANT_EVIDENCE].")
    @click.option("--coherence", metavar="HOST:PORT", help="A remote coherence service [env: INDICANT_COHERENCE].")
    @click.option("--timeout", type=float, metavar="SECONDS", help="For each call; 300 [env: INDICANT_TIMEOUT].")
    @functools.wraps(command)
    def connected(evidence: str | None, coherence: str | None, timeout: float | None, **arguments: Any) -> None:
        from indicant.transport import Services

        with closing(Services(evidence=evidence, coherence=coherence, timeout=timeout)) as services:
            command(services=services, **arguments)

    return connected


def show(result: "Result", as_json: bool) -> None:
    click.echo(result.to_json() if as_json else result)
