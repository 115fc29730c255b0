"""`indicant serve gateway`: whole diagnoses over gRPC and CDS Hooks."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from indicant.cli.options import with_services
from indicant.extras import require_extra
from service_runtime.settings import Settings, with_settings

if TYPE_CHECKING:
    from indicant.transport import Services


def _option(flag: str, *name: str, **kind: Any) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(flag, *name, envvar=f"INDICANT{flag[1:].upper().replace('-', '_')}", show_envvar=True, **kind)


@click.command()
@click.argument("profiles", metavar="PROFILE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@_option("--http-port", type=click.IntRange(0, 65535), metavar="PORT", default=8080, help="For CDS Hooks [8080].")
@_option(
    "--issuer",
    "issuers",
    type=(str, Path),
    metavar="ISS JWKS.json",
    multiple=True,
    help="Require CDS Hooks tokens, and trust this issuer's public keys. May be repeated.",
)
@_option("--public-url", metavar="URL", help="The URL that the EHR calls, up to /cds-services.")
@_option("--allow-origin", "origins", metavar="ORIGIN", multiple=True, help="Let this site's pages call (CORS).")
@_option("--no-hooks", is_flag=True, help="Serve gRPC alone.")
@with_settings
@with_services
def gateway(services: "Services", profiles: tuple[Path, ...], settings: Settings, no_hooks: bool, **hooks: Any) -> None:
    """Serve whole diagnoses over gRPC and CDS Hooks. Each profile is named after its file.

    This is decision support that a site must validate on its own patients. It is not a certified medical device.
    """
    require_extra("ehr", "the gateway")
    from indicant.ehr.gateway.server import HookSettings, serve_gateway

    serve_gateway(services, profiles, settings, None if no_hooks else HookSettings(**hooks))
