"""The way of one gRPC call: its token, its turn, its handler and its status."""

import hmac
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass
from grpc_status import rpc_status

from service_runtime.admission import Admission
from service_runtime.budget import Budget
from service_runtime.errors import InvalidInput, OutOfTime, Unauthenticated
from service_runtime.observation import CallFailed, observed, request_id
from service_runtime.service import Handler, Service
from service_runtime.settings import Settings

REFUSING_THREADS = 4


class Calls:
    """Answers calls on threads of their own, so that health checks never wait behind them."""

    def __init__(self, settings: Settings, admission: Admission) -> None:
        self._max_seconds = settings.max_seconds
        self._tokens = [token.encode() for token in settings.tokens]
        self._admission = admission
        self._threads = ThreadPoolExecutor(admission.places + REFUSING_THREADS, "call")
        self._cut_off_at: dict[grpc.ServicerContext, float] = {}

    def route(self, service: Service) -> grpc.GenericRpcHandler:
        """Every method is served as a client stream, which is the same on the wire.

        gRPC then hands a call over before reading its request, so a refused call costs no memory.
        """
        methods: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {}
        for name, handler in service.handlers.items():
            answer = partial(self._answer, service.descriptor.methods_by_name[name], handler)
            answer.experimental_thread_pool = self._threads  # type: ignore[attr-defined]
            methods[name] = grpc.stream_unary_rpc_method_handler(answer)
        return grpc.method_handlers_generic_handler(service.descriptor.full_name, methods)

    def cut_off_overdue(self) -> None:
        """A call whose request never arrives waits inside gRPC, where no budget is checked."""
        for context, moment in self._cut_off_at.copy().items():
            if time.monotonic() > moment:
                context.cancel()

    def _answer(
        self, method: MethodDescriptor, handler: Handler, received: Iterator[bytes], context: grpc.ServicerContext
    ) -> bytes:
        metadata = dict(context.invocation_metadata())
        identity = request_id(metadata.get("x-request-id"))
        trailers = (("x-request-id", identity),)
        budget = self._admission.budget(min(self._max_seconds, context.time_remaining()))
        if not (context.add_callback(budget.cancel) and context.is_active()):
            budget.cancel()
        self._cut_off_at[context] = time.monotonic() + self._max_seconds + 1
        try:
            with observed(f"{method.containing_service.name}/{method.name}", identity):
                self._authenticate(str(metadata.get("authorization", "")))
                with self._admission.turn(budget):
                    requests = _parsed(received, method, budget)
                    reply = handler(requests if method.client_streaming else _only(requests), budget)
                    context.set_trailing_metadata(trailers)
                    return reply.SerializeToString()
        except CallFailed as failure:
            status = rpc_status.to_status(failure.status)
            context.set_trailing_metadata(trailers + status.trailing_metadata)
            return context.abort(status.code, status.details)
        finally:
            del self._cut_off_at[context]

    def _authenticate(self, authorization: str) -> None:
        scheme, _, offered = authorization.encode().partition(b" ")
        known = any(hmac.compare_digest(offered, token) for token in self._tokens)
        if self._tokens and not (known and scheme.lower() == b"bearer"):
            raise Unauthenticated


def _parsed(received: Iterator[bytes], method: MethodDescriptor, budget: Budget) -> Iterator[Message]:
    request_type = GetMessageClass(method.input_type)
    try:
        for data in received:
            budget.check()
            yield request_type.FromString(data)
    except DecodeError:
        raise InvalidInput("request", f"is not a valid {method.input_type.name}") from None
    except grpc.RpcError:  # the caller has gone
        raise OutOfTime from None


def _only(requests: Iterator[Message]) -> Message:
    for request in requests:
        return request
    raise InvalidInput("request", "is missing")
