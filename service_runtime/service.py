"""A service as the servers and the embedded client both see it."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.message import Message

from service_runtime.budget import Budget

MAX_MESSAGE_BYTES = 16 * 2**20
"""The largest request message. Bigger jobs come as a stream, or as several calls."""

Handler = Callable[[Any, Budget], Message]
"""Takes the request (an iterator of them for a client-streaming method) and returns the one response."""


class Service(NamedTuple):
    descriptor: ServiceDescriptor
    handlers: Mapping[str, Handler]
    """By method name."""
