"""A service in this process: the servers' handlers and error mapping, without gRPC."""

import os
from collections.abc import Sequence
from importlib import import_module

from google.protobuf.message import Message

from service_runtime.budget import Budget
from service_runtime.service import Service


class Embedded:
    parallel_calls = min(os.cpu_count() or 1, 4)  # NumPy and HiGHS release the interpreter's lock

    def __init__(self, name: str) -> None:
        self._name = name
        self._service: Service = import_module(f"{name}_service.servicer").SERVICE

    def call(self, method: str, requests: Sequence[Message], reply: type[Message], budget: Budget) -> Message:
        streamed = self._service.descriptor.methods_by_name[method].client_streaming
        try:
            budget.check()
            return self._service.handlers[method](iter(requests) if streamed else requests[0], budget)
        except Exception as error:
            from indicant.transport.failures import from_status
            from service_runtime.status import to_status

            raise from_status(to_status(error), f"the {self._name} service") from error

    def close(self) -> None:
        pass
