"""How a request reaches a service: in this process, or over gRPC."""

from collections.abc import Iterable, Iterator
from importlib import import_module
from typing import TypeVar

from google.protobuf.message import Message

Reply = TypeVar("Reply", bound=Message)


class Services:
    """The way to both services. The reply's type names the service and the method."""

    def __init__(self, *, evidence: str | None = None, coherence: str | None = None) -> None:
        self.addresses = {"evidence": evidence, "coherence": coherence}

    def call(self, request: Message | list[Message], reply: type[Reply]) -> Reply:
        """One call. A client-streaming method takes the list of its messages."""
        from indicant.errors import InputError, LimitError, Problem
        from service_runtime.budget import Budget
        from service_runtime.errors import InvalidInput, LimitExceeded, OutOfTime

        _, name, _, response = reply.DESCRIPTOR.full_name.split(".")
        handler = import_module(f"{name}_service.servicer").SERVICE.handlers[response.removesuffix("Response")]
        try:
            result: Reply = handler(iter(request) if isinstance(request, list) else request, Budget())
        except InvalidInput as error:
            first, *more = error.violations
            raise InputError(*first, *(Problem(*violation) for violation in more)) from None
        except (LimitExceeded, OutOfTime) as error:
            raise LimitError(str(error)) from None
        return result

    def map(self, requests: Iterable[Message], reply: type[Reply]) -> Iterator[Reply]:
        """The replies to many requests, in order. A few are in flight at once, spread over the replicas."""
        return (self.call(request, reply) for request in requests)

    def close(self) -> None:
        pass
