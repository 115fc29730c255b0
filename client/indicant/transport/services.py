"""The way to both services, whether embedded or remote."""

import copy
import functools
import math
import os
import re
import threading
from collections import deque
from collections.abc import Callable, Coroutine, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar, cast

from google.protobuf.message import Message

from indicant.errors import IndicantError, InputError, LimitError
from indicant.transport.credentials import Credentials
from indicant.transport.embedded import Embedded
from service_runtime.budget import Budget
from service_runtime.service import MAX_MESSAGE_BYTES

if TYPE_CHECKING:
    from concurrent.futures import Future

    from indicant.transport.remote import Remote

Reply = TypeVar("Reply", bound=Message)
Outcome = TypeVar("Outcome")
Arguments = ParamSpec("Arguments")

DEFAULT_TIMEOUT = 300
MAX_TIMEOUT = 1_000_000


class Services:
    """Safe to share between threads. The reply's type names the service and the method.

    An address is `HOST:PORT`, or several with commas between them; an empty one means embedded. `timeout` is the
    seconds that each call may take. What is not given comes from the INDICANT_ environment variables.
    """

    def __init__(
        self,
        *,
        evidence: str | None = None,
        coherence: str | None = None,
        timeout: float | None = None,
        credentials: Credentials | None = None,
    ) -> None:
        self.addresses = {"evidence": _addresses("evidence", evidence), "coherence": _addresses("coherence", coherence)}
        self._timeout = _timeout(timeout)
        remote = [address for listed in self.addresses.values() for address in listed]
        self._credentials = credentials or (Credentials.from_environment() if remote else Credentials())
        for address in remote:
            self._credentials.check_safe_for(address.rpartition(":")[0])
        self._routes: dict[str, Embedded | Remote] = {}
        self._lock = threading.Lock()
        self._budget: Budget | None = None

    def call(self, request: Message | list[Message], reply: type[Reply]) -> Reply:
        """One call. A client-streaming method takes the list of its messages."""
        requests = request if isinstance(request, list) else [request]
        if any(message.ByteSize() > MAX_MESSAGE_BYTES for message in requests):
            raise LimitError(f"the request is larger than the limit of {MAX_MESSAGE_BYTES // 2**20} MiB a message")
        method = reply.DESCRIPTOR.name.removesuffix("Response")
        return cast(Reply, self._route(reply).call(method, requests, reply, Budget(self._timeout, self._budget)))

    def map(self, requests: Iterable[Message], reply: type[Reply]) -> Iterator[Reply]:
        """The replies to many requests, in order. A few are in flight at once, spread over the replicas."""
        from concurrent.futures import ThreadPoolExecutor

        width = self._route(reply).parallel_calls
        pending: deque[Future[Reply]] = deque()
        with ThreadPoolExecutor(width) as threads, self._cancelled_on_exit() as batch:
            for request in requests:
                pending.append(threads.submit(batch.call, request, reply))
                if len(pending) > width:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    async def run(
        self,
        operation: Callable[Concatenate["Services", Arguments], Outcome],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Outcome:
        """Await `operation(services, ...)`, which runs in a thread. Cancelling the task cancels its calls."""
        import asyncio

        with self._cancelled_on_exit() as services:
            return await asyncio.to_thread(operation, services, *args, **kwargs)

    @contextmanager
    def serving(self, budget: Budget) -> Iterator[Self]:
        """For a server built on the client: calls end with its caller's budget, and errors leave as a service's."""
        try:
            yield self._within(budget)
        except IndicantError as error:
            from indicant.transport.failures import to_service_error

            raise to_service_error(error) from error

    def close(self) -> None:
        """Close the connections. A later call opens new ones."""
        with self._lock:
            while self._routes:
                self._routes.popitem()[1].close()

    def _within(self, budget: Budget) -> Self:
        """The same connections, for calls that end when `budget` does."""
        view = copy.copy(self)
        view._budget = budget
        return view

    @contextmanager
    def _cancelled_on_exit(self) -> Iterator[Self]:
        budget = Budget(whole=self._budget)
        try:
            yield self._within(budget)
        finally:
            budget.cancel()

    def _route(self, reply: type[Message]) -> "Embedded | Remote":
        name = reply.DESCRIPTOR.file.package.split(".")[1]
        with self._lock:
            if name not in self._routes:
                self._routes[name] = self._connect(name) if self.addresses[name] else Embedded(name)
            return self._routes[name]

    def _connect(self, name: str) -> "Remote":
        os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # or gRPC prints, for each attempt, what the error will say
        from indicant.transport.remote import Remote

        return Remote(name, self.addresses[name], self._credentials)


def awaitable(
    operation: Callable[Concatenate[Services, Arguments], Outcome],
) -> Callable[Concatenate[Services, Arguments], Coroutine[Any, Any, Outcome]]:
    """The coroutine function for an operation, with its name, signature and docstring."""

    @functools.wraps(operation)
    async def awaited(services: Services, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Outcome:
        return await services.run(operation, *args, **kwargs)

    return awaited


def _addresses(name: str, given: str | None) -> tuple[str, ...]:
    text = os.environ.get(f"INDICANT_{name.upper()}", "") if given is None else given
    addresses = tuple(address.strip() for address in str(text).split(",")) if text != "" else ()
    for address in addresses:
        match = re.fullmatch(r"(?:[\w.-]+|\[[\da-fA-F:.]+\]):(\d{1,5})", address, re.ASCII)
        if not (match and 0 < int(match[1]) < 2**16):
            raise InputError(name, f"the address must be HOST:PORT, but is {address!r}")
    return addresses


def _timeout(given: float | None) -> float:
    value = (os.environ.get("INDICANT_TIMEOUT") or DEFAULT_TIMEOUT) if given is None else given
    try:
        seconds = float(value)
    except (TypeError, ValueError):
        seconds = math.nan
    if not 0 < seconds <= MAX_TIMEOUT:
        raise InputError("timeout", f"must be above 0 and at most {MAX_TIMEOUT:,} seconds, but is {value!r}")
    return seconds
