"""The check that an argument is a number. Its range is the service's to judge."""

from numbers import Real

from indicant.errors import InputError


def as_number(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float | Real):  # the built-in types are quicker to test
        raise InputError(name, f"must be a number, but is {value!r}")
    try:
        return float(value)
    except OverflowError:
        raise InputError(name, "is far too large") from None


def optional_number(name: str, value: object) -> float | None:
    return None if value is None else as_number(name, value)
