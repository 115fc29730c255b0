"""A service with the coherence contract whose "model" is an order, such as `raise KeyError` or `hold FILE`.

It lets tests put the real runtime and client in states that the real services avoid. Run it with `python -m`.
"""

import os
import time
from pathlib import Path

from indicant_api.coherence.v1 import coherence_pb2
from indicant_api.coherence.v1.coherence_pb2 import RestrictRequest, RestrictResponse
from service_runtime import errors
from service_runtime.service import Service

SECRET = "troponin-4711"
FAILURES = {
    "invalid": errors.InvalidInput("tp", "must not be negative", errors.Violation("fn", "is missing")),
    "many": errors.InvalidInput("a", "≤" * 50_000, *[errors.Violation(f"tp[{i}]", "é" * 40) for i in range(5000)]),
    "limit": errors.LimitExceeded("more than 3 questions"),
    "solver": errors.SolverFailure("the program is too ill-conditioned"),
    "memory": MemoryError(),
    "bug": KeyError(SECRET),
}


def order(text):
    return RestrictRequest(model=text)


def ask(services, text):
    """The answering process's id and the order, with a space between them."""
    return services.call(order(text), RestrictResponse).suggestion


def hold(file, budget):
    """Make `file`, work until the test removes it, and leave `file.stopped` if the budget ends first."""
    file.touch()
    while file.exists():
        if not budget.remaining():
            file.with_suffix(".stopped").touch()
            raise errors.OutOfTime
        time.sleep(0.005)


def obey(request, budget):
    verb, _, rest = request.model.partition(" ")
    if verb == "raise":
        raise FAILURES[rest]
    if verb == "refuse":
        raise errors.InvalidInput("", rest)
    if verb == "hold":
        hold(Path(rest), budget)
    if verb == "sleep":
        time.sleep(float(rest))
    return RestrictResponse(suggestion=f"{os.getpid()} {request.model}")


SERVICE = Service(coherence_pb2.DESCRIPTOR.services_by_name["CoherenceService"], {"Restrict": obey})

if __name__ == "__main__":
    from service_runtime.server import main

    main(SERVICE, default_port=0)
