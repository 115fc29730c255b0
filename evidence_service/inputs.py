"""The input rules that several calls share. Each takes None for a field that was not set."""

from typing import Any

from google.protobuf.message import Message

from service_runtime.errors import InvalidInput

DEFAULT_LEVEL = 0.95
MAX_LEVEL = 0.999_999_999
MIN_PRIOR, MAX_PRIOR = 1e-6, 1e9


def given(message: Message, field: str) -> Any:
    """The field's value, or None if it is unset."""
    return getattr(message, field) if message.HasField(field) else None


def credibility(level: float | None, field: str = "level") -> float:
    if level is None:
        return DEFAULT_LEVEL
    if not 0 < level <= MAX_LEVEL:
        raise InvalidInput(field, f"must be above 0 and at most {MAX_LEVEL}, such as 0.95, but is {level:.12g}")
    return level


def prior_patients(prior: float | None, field: str = "prior") -> float:
    if prior is None:
        return 1.0
    if not MIN_PRIOR <= prior <= MAX_PRIOR:
        raise InvalidInput(field, f"must be from {MIN_PRIOR:f} to {MAX_PRIOR:,.0f} imagined patients, but is {prior:g}")
    return prior
