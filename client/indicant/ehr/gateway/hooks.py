"""CDS Hooks over HTTP, with the runtime's admission, logs and metrics."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import quote

from google.rpc import code_pb2
from google.rpc.status_pb2 import Status
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from indicant.ehr.gateway import cards
from indicant.ehr.gateway.catalogue import Catalogue, Served
from indicant.transport import Services
from service_runtime.admission import Admission
from service_runtime.budget import Budget
from service_runtime.errors import LimitExceeded, OutOfTime, Overloaded, Unauthenticated
from service_runtime.observation import CallFailed, log, observed, request_id
from service_runtime.service import MAX_MESSAGE_BYTES

MAX_CALL_SECONDS = 30
# Embedded calls share one interpreter: more threads add no speed, and make the slowest cards twice as late.
EMBEDDED_THREADS = 2
HTTP_STATUS = {
    code_pb2.INVALID_ARGUMENT: 400,
    code_pb2.NOT_FOUND: 404,
    code_pb2.FAILED_PRECONDITION: 412,
    code_pb2.RESOURCE_EXHAUSTED: 413,
    code_pb2.UNAVAILABLE: 503,
    code_pb2.DEADLINE_EXCEEDED: 504,
}

Authenticate = Callable[[str, str], None]
"""Takes the Authorization header and the path that was called, and raises `Unauthenticated`."""


class Hooks:
    def __init__(
        self, services: Services, catalogue: Catalogue, admission: Admission, authenticate: Authenticate, seconds: float
    ) -> None:
        self._services = services
        self._catalogue = catalogue
        self._admission = admission
        self._authenticate = authenticate
        self._seconds = min(seconds, MAX_CALL_SECONDS)
        self._places = asyncio.Semaphore(admission.places)  # taken before a body is read, which bounds memory
        threads = admission.places if any(services.addresses.values()) else EMBEDDED_THREADS
        self._threads = ThreadPoolExecutor(threads, "hook")

    def application(self, origins: Sequence[str]) -> Starlette:
        routes = [
            Route("/cds-services", self._endpoint("discovery", self._discover)),
            Route("/cds-services/{name}", self._endpoint("patient-view", self._call), methods=["POST"]),
        ]
        cors = Middleware(CORSMiddleware, origins, ["GET", "POST"], ["Authorization", "X-Request-Id"])
        application = Starlette(routes=routes, middleware=[cors])
        application.router.redirect_slashes = False  # behind a proxy that ends TLS, it would redirect to plain HTTP
        return application

    def _endpoint(
        self, method: str, handle: Callable[[Request], Awaitable[dict[str, Any]]]
    ) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            identity = request_id(request.headers.get("x-request-id"))
            try:
                with observed(f"cds-hooks/{method}", identity):
                    self._check_caller(request, identity)
                    response: Response = JSONResponse(await handle(request))
            except CallFailed as failure:
                response = _refusal(failure.status)
            response.headers.update({"x-request-id": identity, "cache-control": "no-store"})
            return response

        return endpoint

    def _check_caller(self, request: Request, identity: str) -> None:
        """The caller gets a bare 401, so only the log can say what is wrong with an EHR's tokens."""
        try:
            self._authenticate(request.headers.get("authorization", ""), quote(request.scope["path"]))
        except Unauthenticated as refusal:
            log("token_refused", request_id=identity, reason=str(refusal))
            raise

    async def _discover(self, _: Request) -> dict[str, Any]:
        return {"services": [cards.describe(served) for served in self._catalogue]}

    async def _call(self, request: Request) -> dict[str, Any]:
        served = self._catalogue[request.path_params["name"]]
        if self._places.locked():
            raise Overloaded
        async with self._places:
            budget = Budget(self._seconds)
            body = await _body(request, budget)
            hung_up = asyncio.ensure_future(request.receive())
            hung_up.add_done_callback(lambda _: budget.cancel())
            try:
                return await asyncio.wrap_future(self._threads.submit(self._answer, served, body, budget))
            finally:
                hung_up.cancel()

    def _answer(self, served: Served, body: bytes, budget: Budget) -> dict[str, Any]:
        with self._admission.turn(budget), self._services.serving(budget) as services:
            return cards.answer(services, served, body)


async def _body(request: Request, budget: Budget) -> bytes:
    body = bytearray()
    try:
        async with asyncio.timeout(budget.remaining()):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_MESSAGE_BYTES:
                    raise LimitExceeded(f"a request may hold at most {MAX_MESSAGE_BYTES >> 20} MiB")
    except (TimeoutError, ClientDisconnect):
        raise OutOfTime from None
    return bytes(body)


def _refusal(status: Status) -> Response:
    if status.code == code_pb2.UNAUTHENTICATED:
        return Response(status_code=401, headers={"www-authenticate": "Bearer"})
    if status.code == code_pb2.RESOURCE_EXHAUSTED and status.details:  # overload, the one limit worth retrying
        return JSONResponse({"error": status.message}, 429, {"retry-after": "1"})
    return JSONResponse({"error": status.message}, HTTP_STATUS.get(status.code, 500))
