"""The ways in which a call can fail. `status` turns them into what callers see."""

from typing import NamedTuple


class Violation(NamedTuple):
    """One fault in a request. `field` is its path in the message, such as `tp` or `tp[17]` in a column."""

    field: str
    description: str


class InvalidInput(Exception):
    """The request breaks an input rule. Descriptions reach the caller, so they hold no patient values."""

    def __init__(self, field: str, description: str, *more: Violation) -> None:
        super().__init__(f"{field}: {description}")
        self.violations = (Violation(field, description), *more)


class LimitExceeded(Exception):
    """The request is past a stated limit. The text names the limit and the cause."""


class OutOfTime(Exception):
    """The budget ended, or the caller gave up."""


class SolverFailure(Exception):
    """A numerical method failed, so there is no number to give."""


class FailedPrecondition(Exception):
    """The request is well formed, but something that the answer rests on is missing or unsound."""


class Unavailable(Exception):
    """A service that this one relies on gave no answer."""


class Unauthenticated(Exception):
    """The caller's credentials are missing or wrong. The caller is not told which."""


class Overloaded(Exception):
    """Every worker and every place in the queue is taken."""


class NotFound(Exception):
    """The request names something that this server does not have."""
