"""Between statuses and the client's exceptions, in both directions."""

from google.rpc import code_pb2
from google.rpc.error_details_pb2 import BadRequest
from google.rpc.status_pb2 import Status

from indicant.errors import IncoherentError, IndicantError, InputError, LimitError, Problem, UnavailableError
from service_runtime import errors


class DeadlineError(LimitError):
    """The limit that was hit is the call's time."""


class ServiceFault(UnavailableError):
    """The service was reached, and failed."""


def from_status(status: Status, source: str) -> IndicantError:
    """The exception for a failed call to `source`, such as "the evidence service"."""
    match status.code:
        case code_pb2.INVALID_ARGUMENT:
            first, *more = _problems(status) or [Problem("", status.message)]
            return InputError(*first, *more)
        case code_pb2.RESOURCE_EXHAUSTED:
            return LimitError(status.message)
        case code_pb2.DEADLINE_EXCEEDED:
            return DeadlineError(f"{source} did not finish before the deadline; a longer timeout may help")
        case code_pb2.UNAVAILABLE:
            return UnavailableError(f"cannot reach {source}: {status.message}")
        case code_pb2.UNAUTHENTICATED | code_pb2.PERMISSION_DENIED:
            return UnavailableError(f"{source} refused the call: {status.message}")
        case code_pb2.UNIMPLEMENTED:
            return UnavailableError(f"{source} does not know this call: is it another service, or an older version?")
        case _:
            return ServiceFault(f"{source} failed: {status.message}")


def _problems(status: Status) -> list[Problem]:
    request = BadRequest()
    any(detail.Unpack(request) for detail in status.details)
    return [Problem(violation.field, violation.description) for violation in request.field_violations]


def to_service_error(error: IndicantError) -> Exception:
    """What a server that is built on the client raises in place of `error`."""
    match error:
        case InputError(problems=(first, *more)):
            return errors.InvalidInput(*first, *(errors.Violation(*problem) for problem in more))
        case IncoherentError():
            return errors.FailedPrecondition(str(error))
        case ServiceFault():
            return errors.SolverFailure(str(error))
        case DeadlineError():
            return errors.OutOfTime()
        case LimitError():
            return errors.LimitExceeded(str(error))
        case _:
            return errors.Unavailable(str(error))
