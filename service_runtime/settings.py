"""A server's settings, from flags and the environment. Unsafe combinations are refused here."""

import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from service_runtime.access import is_loopback, read_tokens


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    host: str = "127.0.0.1"
    port: int | None = None
    health_port: int | None = None
    metrics_port: int | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    tls_client_ca: Path | None = None
    tokens: tuple[str, ...] = dataclasses.field(default=(), repr=False)
    allow_unauthenticated: bool = False
    allow_plaintext: bool = False
    workers: int = 4
    queue: int = 60
    max_seconds: int = 300
    drain_seconds: int = 25
    log_level: str = "info"

    def __post_init__(self) -> None:
        if bool(self.tls_cert) != bool(self.tls_key) or (self.tls_client_ca and not self.tls_cert):
            raise ValueError("TLS needs both --tls-cert and --tls-key")
        if self.on_loopback:
            return
        if not (self.tokens or self.tls_client_ca or self.allow_unauthenticated):
            raise ValueError(
                f"{self.host!r} is beyond loopback, so callers must authenticate: give --token-file or "
                "--tls-client-ca, or --allow-unauthenticated if the network already keeps strangers out"
            )
        if self.tokens and not (self.tls_cert or self.allow_plaintext):
            raise ValueError(
                "tokens would cross the network in clear: give --tls-cert and --tls-key, "
                "or --allow-plaintext if something else encrypts the traffic"
            )

    @property
    def on_loopback(self) -> bool:
        return is_loopback(self.host)


_PORT = {"type": click.IntRange(0, 65535), "metavar": "PORT"}
_FILE = {"type": click.Path(exists=True, dir_okay=False, path_type=Path)}
_COUNT = {"type": click.IntRange(min=0), "metavar": "N"}
_POSITIVE = {"type": click.IntRange(min=1), "metavar": "N"}
_OPTIONS: dict[str, tuple[dict[str, Any], str]] = {
    "host": ({"metavar": "ADDRESS"}, "Where to listen."),
    "port": (_PORT, "The gRPC port; 0 takes a free one. Evidence has 50051, coherence 50052 and the gateway 50053."),
    "health_port": (_PORT, "Answer health checks here too, without TLS, for probes."),
    "metrics_port": (_PORT, "Serve Prometheus metrics here."),
    "tls_cert": (_FILE, "The server's certificate chain (PEM)."),
    "tls_key": (_FILE, "Its private key (PEM)."),
    "tls_client_ca": (_FILE, "Require client certificates from this authority (PEM)."),
    "token_file": (_FILE, "Require one of the bearer tokens in this file, or without it in INDICANT_TOKEN."),
    "allow_unauthenticated": ({"is_flag": True}, "Listen beyond loopback with no authentication."),
    "allow_plaintext": ({"is_flag": True}, "Take tokens beyond loopback without TLS."),
    "workers": (_POSITIVE, "Calls at work at once."),
    "queue": (_COUNT, "Calls that may wait; more are refused."),
    "max_seconds": (_POSITIVE, "The longest that a call may take."),
    "drain_seconds": (_COUNT, "How long running calls get after SIGTERM."),
    "log_level": ({"type": click.Choice(["info", "warning", "error"])}, "At warning, only failed calls are logged."),
}


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options of a server to a click command, and pass it `settings` in their place."""

    @functools.wraps(command)
    def configured(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in _OPTIONS}
        try:
            settings = Settings(tokens=read_tokens(given.pop("token_file")), **given)
        except ValueError as error:
            raise click.UsageError(str(error)) from None
        command(settings=settings, **arguments)

    for name, (kind, text) in reversed(_OPTIONS.items()):
        click.option(
            f"--{name.replace('_', '-')}",
            envvar=f"INDICANT_{name.upper()}",
            default=getattr(Settings, name, None),
            help=text,
            show_default=True,
            show_envvar=True,
            **kind,
        )(configured)
    return configured
