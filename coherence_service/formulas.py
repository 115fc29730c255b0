"""Propositions about events and variables. Equal formulas compare and hash equal."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Variable:
    """Exactly one of its values holds. An event is a variable with the values of `TRUTH`."""

    name: str
    values: tuple[str, ...]


TRUTH = ("false", "true")


@dataclass(frozen=True, slots=True)
class Is:
    """The variable has the value at this index. The event E is `Is(E, 1)`."""

    variable: Variable
    value: int


@dataclass(frozen=True, slots=True)
class Not:
    part: "Formula"


@dataclass(frozen=True, slots=True)
class Count:
    """Between `least` and `most` of the parts are true. Every connective but negation is one of these."""

    parts: tuple["Formula", ...]
    least: int
    most: int


Formula = Is | Not | Count

TRUE = Count((), 0, 0)
FALSE = Not(TRUE)


def all_of(*parts: Formula) -> Formula:
    return parts[0] if len(parts) == 1 else Count(parts, len(parts), len(parts))


def any_of(*parts: Formula) -> Formula:
    return parts[0] if len(parts) == 1 else Count(parts, 1, len(parts))
