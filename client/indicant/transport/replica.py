"""One address of a service, and the channel to it."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import grpc

from indicant.errors import InputError
from indicant.transport.credentials import Credentials
from service_runtime.access import check_tls_files, is_loopback
from service_runtime.budget import Budget

CHANNEL_OPTIONS = {
    "grpc.lb_policy_name": "round_robin",  # over all the addresses that a name has
    "grpc.max_receive_message_length": -1,
    "grpc.min_reconnect_backoff_ms": 2000,  # despite its name, the time that a connection may take to open
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1000,
    "grpc.keepalive_time_ms": 15_000,  # a server that vanishes during a call is noticed
    "grpc.http2.ping_timeout_ms": 10_000,
    "grpc.http2.max_pings_without_data": 0,
    "grpc.use_local_subchannel_pool": 1,  # a new client does not inherit another's back-off
}


class Replica:
    def __init__(self, address: str, credentials: Credentials) -> None:
        host = address.rpartition(":")[0]
        options = list({**CHANNEL_OPTIONS, "grpc.enable_http_proxy": int(not is_loopback(host))}.items())
        self._metadata = (("authorization", f"Bearer {credentials.token}"),) if credentials.token else None
        if credentials.encrypted:
            files = (credentials.ca, credentials.key, credentials.cert)
            tls = grpc.ssl_channel_credentials(*map(_read, files))
            try:
                check_tls_files(*files)
            except ValueError as error:
                raise InputError(", ".join(str(file) for file in files if file), str(error)) from None
            self._channel = grpc.secure_channel(f"dns:///{address}", tls, options)
        else:
            self._channel = grpc.insecure_channel(f"dns:///{address}", options)

    def send(self, path: str, messages: Sequence[bytes], budget: Budget) -> bytes:
        """One attempt. A stream of one message is a unary call on the wire, which needs no thread to feed it."""
        single = len(messages) == 1
        method: Any = self._channel.unary_unary(path) if single else self._channel.stream_unary(path)
        request = messages[0] if single else iter(messages)
        options = {"timeout": budget.remaining(), "metadata": self._metadata}
        if not budget.whole:  # nobody else can cancel this call, and blocking is quicker
            return bytes(method(request, **options))
        call = method.future(request, **options)
        try:
            while True:
                with suppress(grpc.FutureTimeoutError):
                    return bytes(call.result(timeout=0.05))
                budget.check()
        finally:
            call.cancel()

    def close(self) -> None:
        self._channel.close()


def _read(file: str | Path | None) -> bytes | None:
    if not file:
        return None
    try:
        return Path(file).read_bytes()
    except OSError as error:
        raise InputError(str(file), error.strerror or "cannot be read") from None
