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
