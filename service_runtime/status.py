"""The one mapping from failures to `google.rpc.Status`, for the servers and the embedded client alike."""

from collections.abc import Sequence
from itertools import accumulate

from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import Message
from google.rpc import code_pb2
from google.rpc.error_details_pb2 import BadRequest, RetryInfo
from google.rpc.status_pb2 import Status

from service_runtime import errors

# A status travels in gRPC's metadata, which peers start to refuse at 8 kB. Its message is sent twice, once
# percent-encoded, and its details in base 64.
MAX_TEXT_BYTES = 700
MAX_VIOLATION_BYTES = 3000


def to_status(error: Exception) -> Status:
    """What the caller sees. Only our own errors' texts get through, since any other may quote the input."""
    match error:
        case errors.InvalidInput():
            return _status(code_pb2.INVALID_ARGUMENT, str(error), _bad_request(error.violations))
        case errors.LimitExceeded():
            return _status(code_pb2.RESOURCE_EXHAUSTED, str(error))
        case errors.Overloaded():
            retry = RetryInfo(retry_delay=Duration(nanos=100_000_000))
            return _status(code_pb2.RESOURCE_EXHAUSTED, "the server is overloaded; try again later", retry)
        case MemoryError():
            return _status(code_pb2.RESOURCE_EXHAUSTED, "the call needs more memory than there is")
        case errors.OutOfTime():
            return _status(code_pb2.DEADLINE_EXCEEDED, "the deadline passed before there was an answer")
        case errors.NotFound():
            return _status(code_pb2.NOT_FOUND, str(error))
        case errors.FailedPrecondition():
            return _status(code_pb2.FAILED_PRECONDITION, str(error))
        case errors.Unavailable():
            return _status(code_pb2.UNAVAILABLE, str(error))
        case errors.Unauthenticated():
            return _status(code_pb2.UNAUTHENTICATED, "the token is missing or wrong")
        case errors.SolverFailure():
            return _status(code_pb2.INTERNAL, str(error) or "a numerical method failed")
        case _:
            return _status(code_pb2.INTERNAL, "internal error")


def _status(code: int, text: str, *details: Message) -> Status:
    status = Status(code=code, message=_shortened(text))
    for detail in details:
        status.details.add().Pack(detail)
    return status


def _bad_request(violations: Sequence[errors.Violation]) -> Message:
    """As many violations as fit, then how many did not."""
    listed = [
        BadRequest.FieldViolation(field=_shortened(field), description=_shortened(description))
        for field, description in violations[:100]
    ]
    fitting = sum(size <= MAX_VIOLATION_BYTES for size in accumulate(each.ByteSize() for each in listed))
    request = BadRequest(field_violations=listed[:fitting])
    if fitting < len(violations):
        request.field_violations.add(description=f"and {len(violations) - fitting:,} more")
    message: Message = request
    return message


def _shortened(text: str) -> str:
    encoded = text.encode(errors="replace")
    return encoded[:MAX_TEXT_BYTES].decode(errors="ignore") + ("..." if len(encoded) > MAX_TEXT_BYTES else "")
