"""The rules of access that servers and clients share: what loopback is, and how tokens and TLS files are given."""

import ipaddress
import os
import re
from pathlib import Path


def is_loopback(host: str) -> bool:
    """Whether traffic to `host` stays on this machine. Of names, only `localhost` is trusted to."""
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_tls_files(authority: str | Path | None, key: str | Path | None, cert: str | Path | None) -> None:
    """Raise ValueError for a bad file, which gRPC would report as a port that cannot be bound or reached."""
    import ssl

    try:
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=authority or None)
        if cert:
            context.load_cert_chain(cert, key, password="")
    except ssl.SSLError:
        raise ValueError("the TLS files must be PEM certificates and their matching, unencrypted key") from None


def is_token(text: str) -> bool:
    return re.fullmatch(r"[!-~]+", text) is not None


def read_tokens(file: str | Path | None) -> tuple[str, ...]:
    """The tokens in `file`, or without one in INDICANT_TOKEN. White space separates them.

    A secret that came out blank must not switch authentication off, so that is a ValueError.
    """
    text = Path(file).read_text("latin-1") if file else os.environ.get("INDICANT_TOKEN")
    tokens = tuple((text or "").split())
    if text is not None and not (tokens and all(map(is_token, tokens))):
        raise ValueError(f"{file or 'INDICANT_TOKEN'} must hold a token of printable ASCII characters")
    return tokens
