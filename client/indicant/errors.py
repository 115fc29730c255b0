"""The exceptions that Indicant raises, the same embedded and remote. Each knows the command line's exit status."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple


class IndicantError(Exception):
    """The base of the others."""

    exit_status = 3


class Problem(NamedTuple):
    """One fault in the input, such as `Problem("tp", "must not be negative, but is -1")`."""

    place: str
    cause: str

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}" if self.place else self.cause


class InputError(IndicantError, ValueError):
    """The input is wrong. `problems` gives each place and cause."""

    exit_status = 2

    def __init__(self, place: str, cause: str, *more: Problem) -> None:
        super().__init__(place, cause, *more)
        self.problems = (Problem(place, cause), *more)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class IncoherentError(IndicantError):
    """A profile contradicts itself, so it gives no diagnosis."""

    exit_status = 1


class UnavailableError(IndicantError):
    """A service could not be reached, refused the credentials, or failed."""


class LimitError(IndicantError):
    """A stated limit or a deadline was hit."""


@contextmanager
def placed(place: Callable[[str], str]) -> Iterator[None]:
    """Reword the places of the block's input errors, such as a service's fields, as the user knows them."""
    try:
        yield
    except InputError as error:
        first, *more = (Problem(place(problem.place), problem.cause) for problem in error.problems)
        raise InputError(*first, *more) from None
