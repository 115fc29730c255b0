"""`indicant serve`: run the services, or the gateway, until stopped."""

from importlib import import_module
from typing import Any

import click

from service_runtime.settings import Settings, with_settings

PORTS = {"evidence": 50051, "coherence": 50052}


@click.command()
@click.argument("service", type=click.Choice(list(PORTS)), required=False)
@with_settings
def services(service: str | None, settings: Settings) -> None:
    """Run the services over gRPC.

    With no word, one process serves both, on ports 50051 and 50052 or else on --port.
    For whole diagnoses and CDS Hooks, see `indicant serve gateway --help`.
    """
    from service_runtime import server

    names = [service] if service else list(PORTS)
    chosen = [import_module(f"{name}_service.servicer").SERVICE for name in names]
    server.serve(chosen, settings, [PORTS[name] for name in names])


class Serve(click.Command):
    """Hands over to one of two commands. In a group, options before the word would be dropped in silence."""

    def make_context(
        self, info_name: str | None, args: list[str], parent: click.Context | None = None, **extra: Any
    ) -> click.Context:
        if args[:1] != ["gateway"]:
            return services.make_context(info_name, args, parent, **extra)
        from indicant.cli.gateway import gateway

        return gateway.make_context(f"{info_name} gateway", args[1:], parent, **extra)


serve = Serve("serve", help="Run the services, or the gateway.")
