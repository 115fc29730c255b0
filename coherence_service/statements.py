"""What a `.prob` text says, with its names resolved and its numbers exact."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from coherence_service.formulas import Formula, Variable


@dataclass(frozen=True, slots=True)
class Source:
    """Where a statement stands. `text` is the line without its comment."""

    line: int
    text: str


@dataclass(frozen=True, slots=True)
class Conditional:
    """The conditional event `event | condition`. `text` is how the user wrote it, as `P(...)`."""

    event: Formula
    condition: Formula
    text: str = ""


@dataclass(frozen=True, slots=True)
class Constraint:
    """`always formula`."""

    source: Source
    formula: Formula


@dataclass(frozen=True, slots=True)
class Assessment:
    """`lower <= P(term) <= upper`. A limit that the user did not state is None."""

    source: Source
    term: Conditional
    lower: Fraction | None
    upper: Fraction | None


@dataclass(frozen=True, slots=True)
class Exchangeability:
    source: Source
    events: tuple[Formula, ...]
    condition: Formula


@dataclass(frozen=True, slots=True)
class Independence:
    source: Source
    events: tuple[Formula, ...]
    condition: Formula


@dataclass(frozen=True, slots=True)
class Comparison:
    """`P(left) relation factor * P(right)`, or the same between their odds."""

    source: Source
    left: Conditional
    relation: Literal[">=", "<=", "="]
    factor: Fraction
    right: Conditional
    odds: bool


@dataclass(frozen=True, slots=True)
class Query:
    """One probability asked for. `label` names it when it comes from `ask accuracy of`."""

    source: Source
    term: Conditional
    label: str = ""


Statement = Constraint | Assessment | Exchangeability | Independence | Comparison


@dataclass(frozen=True, slots=True)
class Model:
    variables: tuple[Variable, ...]
    statements: tuple[Statement, ...]
    queries: tuple[Query, ...]
