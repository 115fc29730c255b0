"""A service over gRPC. Each call goes to the least busy replica, and is tried again while that can help."""

import random
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import grpc
from google.protobuf.message import Message

from indicant.transport.credentials import Credentials
from indicant.transport.replica import Replica
from service_runtime.budget import Budget
from service_runtime.errors import OutOfTime

if TYPE_CHECKING:
    from google.rpc.status_pb2 import Status

PAUSES = (0, 0.05, 0.1, 0.2, 0.4, 0.8, 0.8)
"""Seconds before each round of attempts, give or take a fifth. A round tries every replica once."""


class Remote:
    def __init__(self, name: str, addresses: Sequence[str], credentials: Credentials) -> None:
        self.parallel_calls = 4 * len(addresses)
        self._source = f"the {name} service at {', '.join(addresses)}"
        self._service = f"{name.title()}Service"
        self._replicas = deque(Replica(address, credentials) for address in addresses)
        self._replicas.rotate(random.randrange(len(addresses)))
        self._busy = dict.fromkeys(self._replicas, 0)
        self._lock = threading.Lock()

    def call(self, method: str, requests: Sequence[Message], reply: type[Message], budget: Budget) -> Message:
        """The services hold no state, so a call that got no answer can safely be made again."""
        path = f"/{reply.DESCRIPTOR.file.package}.{self._service}/{method}"
        messages = [request.SerializeToString() for request in requests]
        for replica in self._attempts(budget):
            try:
                budget.check()
                with self._using(replica):
                    return reply.FromString(replica.send(path, messages, budget))
            except (grpc.RpcError, OutOfTime) as error:
                status, passing = _read_failure(error)
                if not passing:
                    break
        from indicant.transport.failures import from_status

        raise from_status(status, self._source)

    def close(self) -> None:
        for replica in self._busy:
            replica.close()

    def _attempts(self, budget: Budget) -> Iterator[Replica]:
        for pause in PAUSES:
            if pause:
                if budget.remaining() < 2 * pause:  # the last failure says more than a missed deadline would
                    return
                time.sleep(pause * random.uniform(0.8, 1.2))
            with self._lock:
                self._replicas.rotate()  # equally busy ones take turns
                least_busy_first = sorted(self._replicas, key=self._busy.__getitem__)
            yield from least_busy_first

    @contextmanager
    def _using(self, replica: Replica) -> Iterator[None]:
        with self._lock:
            self._busy[replica] += 1
        try:
            yield
        finally:
            with self._lock:
                self._busy[replica] -= 1


def _read_failure(error: Any) -> tuple["Status", bool]:
    """The failure's status, and whether it may pass: an overload, or a connection that failed or was cut."""
    from google.rpc import code_pb2
    from google.rpc.error_details_pb2 import RetryInfo
    from google.rpc.status_pb2 import Status
    from grpc_status import rpc_status

    if isinstance(error, OutOfTime):
        return Status(code=code_pb2.DEADLINE_EXCEEDED), False
    if status := rpc_status.from_call(error):
        return status, any(detail.Is(RetryInfo.DESCRIPTOR) for detail in status.details)
    code = error.code().value[0]
    if code == code_pb2.UNAVAILABLE:
        return Status(code=code, message=_plain_cause(error.details())), True
    # A proxy whose replica dies in mid-reply resets the stream, which arrives as INTERNAL.
    return Status(code=code, message=error.details()), code in (code_pb2.INTERNAL, code_pb2.CANCELLED)


def _plain_cause(details: str) -> str:
    causes = {
        "connection refused": "nothing is listening there",
        "timed out": "it does not answer",
        "status: 502": "its balancer has no replica that answers",
        "resolving": "the host name is unknown",
        "handshake failed": "the TLS handshake failed; check the certificates, and that the server uses TLS",
        "socket closed": "it closed the connection; does it want TLS, or a client certificate?",
    }
    return next((cause for sign, cause in causes.items() if sign in details.lower()), details)
