"""How a client proves who it is, and whom it trusts."""

import dataclasses
import os
from pathlib import Path
from typing import Self

from indicant.errors import InputError
from service_runtime.access import is_loopback, is_token, read_tokens


@dataclasses.dataclass(frozen=True, kw_only=True)
class Credentials:
    """For remote services.

    `token` is a bearer token. `ca` is the PEM file of the authority that signed the servers' certificates; with
    `tls=True` alone the public authorities are trusted. `cert` and `key` are this client's PEM files, for mutual TLS.
    A token leaves this machine only over TLS, unless `allow_plaintext` says that something else encrypts it.
    """

    token: str | None = dataclasses.field(default=None, repr=False)
    tls: bool = False
    ca: str | Path | None = None
    cert: str | Path | None = None
    key: str | Path | None = None
    allow_plaintext: bool = False

    def __post_init__(self) -> None:
        if self.token is not None and not (isinstance(self.token, str) and is_token(self.token)):
            raise InputError("token", "must be printable ASCII characters, without spaces")
        if bool(self.cert) != bool(self.key):
            raise InputError("credentials", "a client certificate and its key must be given together")

    @classmethod
    def from_environment(cls) -> Self:
        try:
            tokens = read_tokens(os.environ.get("INDICANT_TOKEN_FILE"))
        except (OSError, ValueError) as error:
            raise InputError("token", str(error)) from None
        return cls(
            token=tokens[0] if tokens else None,
            tls=_switch("INDICANT_TLS"),
            ca=os.environ.get("INDICANT_CA"),
            cert=os.environ.get("INDICANT_CERT"),
            key=os.environ.get("INDICANT_KEY"),
            allow_plaintext=_switch("INDICANT_ALLOW_PLAINTEXT"),
        )

    @property
    def encrypted(self) -> bool:
        return bool(self.tls or self.ca or self.cert)

    def check_safe_for(self, host: str) -> None:
        if self.token and not (self.encrypted or self.allow_plaintext or is_loopback(host)):
            raise InputError(
                "token",
                f"would reach {host} in clear: set INDICANT_CA or INDICANT_TLS=1, "
                "or INDICANT_ALLOW_PLAINTEXT=1 if something else encrypts the traffic",
            )


def _switch(name: str) -> bool:
    import click

    try:
        return bool(click.BOOL(os.environ.get(name) or "0"))
    except click.BadParameter:
        raise InputError(name, "must be 1 or 0") from None
