"""The gateway's start: who may call CDS Hooks, and its HTTP server beside the gRPC one."""

import asyncio.constants
import socket
import ssl
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple

import uvicorn
from starlette.applications import Starlette

from indicant.ehr.gateway.catalogue import Catalogue
from indicant.ehr.gateway.hooks import Authenticate, Hooks
from indicant.ehr.gateway.servicer import diagnosis_service
from indicant.ehr.gateway.tokens import Issuers
from indicant.errors import InputError
from indicant.transport import Services
from service_runtime import server
from service_runtime.admission import Admission
from service_runtime.settings import Settings

GRPC_PORT = 50053
TLS_CLOSE_SECONDS = 2


class HookSettings(NamedTuple):
    http_port: int
    issuers: Sequence[tuple[str, Path]]
    public_url: str | None
    origins: Sequence[str]


def serve_gateway(services: Services, profiles: Sequence[Path], settings: Settings, hooks: HookSettings | None) -> None:
    """Serve until SIGTERM or SIGINT. Without `hooks`, only gRPC is served."""
    catalogue = Catalogue(services, profiles)
    listener = _listener(services, catalogue, settings, hooks) if hooks else None
    server.serve([diagnosis_service(services, catalogue)], settings, [GRPC_PORT], listener)


def _listener(services: Services, catalogue: Catalogue, settings: Settings, hooks: HookSettings) -> server.Listener:
    authenticate = _authentication(settings, hooks)

    def listen(admission: Admission) -> AbstractContextManager[int]:
        endpoints = Hooks(services, catalogue, admission, authenticate, settings.max_seconds)
        return _http_server(endpoints.application(hooks.origins), settings, hooks.http_port)

    return listen


def _authentication(settings: Settings, hooks: HookSettings) -> Authenticate:
    if not hooks.issuers:
        if (settings.tokens or not settings.on_loopback) and not settings.allow_unauthenticated:
            cause = "is needed, or CDS Hooks would be open to callers that gRPC refuses; --no-hooks serves gRPC alone"
            raise InputError("--issuer", cause)
        return lambda authorization, path: None
    base = (hooks.public_url or "").rstrip("/")
    if not base.startswith(("https://", "http://")):
        raise InputError("--public-url", "must be the URL that the EHR calls, since its tokens name it as `aud`")
    if not (settings.on_loopback or settings.tls_cert or settings.allow_plaintext):
        raise InputError("--tls-cert", "is needed beyond loopback, or --allow-plaintext if a proxy ends the TLS")
    issuers = Issuers(hooks.issuers)
    return lambda authorization, path: issuers.check(authorization, base + path)


@contextmanager
def _http_server(application: Starlette, settings: Settings, port: int) -> Iterator[int]:
    # An idle pooled connection never answers TLS's closing alert and would hold up the drain. Uvicorn has no setting.
    asyncio.constants.SSL_SHUTDOWN_TIMEOUT = TLS_CLOSE_SECONDS
    config = uvicorn.Config(
        application,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_graceful_shutdown=settings.drain_seconds,
        ssl_certfile=settings.tls_cert,
        ssl_keyfile=settings.tls_key,
        ssl_ca_certs=settings.tls_client_ca,
        ssl_cert_reqs=ssl.CERT_REQUIRED if settings.tls_client_ca else ssl.CERT_NONE,
    )
    config.load()
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    with socket.create_server((settings.host, port), family=family, dualstack_ipv6=settings.host == "::") as listening:
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each body waits 40 ms behind its headers
        http = uvicorn.Server(config)
        thread = threading.Thread(target=http.run, args=([listening],), name="http")
        thread.start()
        try:
            yield listening.getsockname()[1]
        finally:
            http.should_exit = True
            thread.join()
