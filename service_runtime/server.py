"""A server's life: it listens, serves until it is told to stop, and drains."""

import gc
import os
import signal
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack

import click
import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from prometheus_client import start_http_server

from service_runtime.access import check_tls_files
from service_runtime.admission import Admission
from service_runtime.calls import Calls
from service_runtime.observation import ADMITTED, log, start_logging
from service_runtime.service import MAX_MESSAGE_BYTES, Service
from service_runtime.settings import Settings, with_settings

Listener = Callable[[Admission], AbstractContextManager[int]]
"""An HTTP server beside the gRPC one. Entering starts it and gives its port; leaving drains it."""

GRPC_OPTIONS = {
    "grpc.so_reuseport": 0,  # or a taken port is shared in silence
    "grpc.max_receive_message_length": MAX_MESSAGE_BYTES,
    "grpc.max_connection_age_ms": 120_000,  # on reconnecting, clients find new replicas
    "grpc.keepalive_time_ms": 30_000,  # a caller that vanishes gives up its place
    "grpc.http2.min_ping_interval_without_data_ms": 10_000,
}


def main(service: Service, default_port: int) -> None:
    """The command line of a service's own process."""

    @click.command(help=f"Serve {service.descriptor.full_name} over gRPC.")
    @with_settings
    def command(settings: Settings) -> None:
        serve([service], settings, [default_port])

    command(max_content_width=100)


def serve(
    services: Sequence[Service], settings: Settings, default_ports: Sequence[int], listener: Listener | None = None
) -> None:
    """Serve until SIGTERM or SIGINT. Then refuse new calls, and give the running ones time to finish."""
    start_logging(settings.log_level)
    sys.setswitchinterval(0.0005)  # health checks and refusals get the interpreter soon, however busy the workers are
    signals = _stop_signals()
    admission = Admission(settings.workers, settings.queue)
    ADMITTED.set_function(lambda: len(admission))
    names = [service.descriptor.full_name for service in services]
    checks = health.HealthServicer()
    for name in names:
        checks.set(name, health_pb2.HealthCheckResponse.SERVING)
    server = _health_server(checks)
    calls = Calls(settings, admission)
    server.add_generic_rpc_handlers(list(map(calls.route, services)))
    reflection.enable_server_reflection([*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server)

    with ExitStack() as beside:
        try:
            credentials = _credentials(settings)
            ports = default_ports if settings.port is None else [settings.port]
            bound: dict[str, object] = {"ports": [_bind(server, settings.host, port, credentials) for port in ports]}
            server.start()
            if settings.metrics_port is not None:
                bound["metrics_port"] = _serve_metrics(settings, settings.metrics_port)
            if listener:
                bound["http_port"] = beside.enter_context(listener(admission))
            if settings.health_port is not None:
                probes = _health_server(checks)
                bound["health_port"] = _bind(probes, settings.host, settings.health_port, None)
                probes.start()
        except OSError as error:
            raise click.UsageError(f"cannot listen on {settings.host}: {error.strerror or error}") from None
        gc.freeze()  # or each full collection walks all the libraries' objects, and holds up every call meanwhile
        log("listening", services=names, host=settings.host, **bound, tls=bool(credentials), pid=os.getpid())
        while not signals:
            time.sleep(0.1)
            calls.cut_off_overdue()
        log("draining", signal=signals[0])
        checks.enter_graceful_shutdown()
        drained = server.stop(settings.drain_seconds)
    drained.wait()
    log("stopped")


def _stop_signals() -> list[str]:
    """A list that gets the name of SIGTERM or SIGINT when it comes. The same signal again ends the process."""
    received: list[str] = []

    def note(number: int, _frame: object) -> None:
        received.append(signal.Signals(number).name)
        signal.signal(number, signal.SIG_DFL)

    signal.signal(signal.SIGTERM, note)
    signal.signal(signal.SIGINT, note)
    return received


def _health_server(checks: health.HealthServicer) -> grpc.Server:
    server = grpc.server(ThreadPoolExecutor(32, "health"), options=list(GRPC_OPTIONS.items()))
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    return server


def _credentials(settings: Settings) -> grpc.ServerCredentials | None:
    if not (settings.tls_cert and settings.tls_key):
        return None
    try:
        check_tls_files(settings.tls_client_ca, settings.tls_key, settings.tls_cert)
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    authority = settings.tls_client_ca.read_bytes() if settings.tls_client_ca else None
    pair = (settings.tls_key.read_bytes(), settings.tls_cert.read_bytes())
    return grpc.ssl_server_credentials([pair], authority, require_client_auth=bool(authority))


def _bind(server: grpc.Server, host: str, port: int, credentials: grpc.ServerCredentials | None) -> int:
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    try:
        return server.add_secure_port(address, credentials) if credentials else server.add_insecure_port(address)
    except RuntimeError:
        raise OSError(f"port {port} is taken, or the address is not this machine's") from None


def _serve_metrics(settings: Settings, port: int) -> int:
    """Over the same TLS as the services, if they have any."""
    cert, key, authority = (
        str(path) if path else None for path in (settings.tls_cert, settings.tls_key, settings.tls_client_ca)
    )
    server, _ = start_http_server(
        port, settings.host, certfile=cert, keyfile=key, client_cafile=authority, client_auth_required=bool(authority)
    )
    return server.server_port
