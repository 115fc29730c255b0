"""What a `.prob` text says, with its names resolved and its numbers exact."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

from coherence_service.language.formulas import Formula, Scope, Variable, all_of

Relation = Literal[">=", "<=", "="]


@dataclass(frozen=True, slots=True)
class Source:
    """Where a statement stands. `text` is the line without its comment."""

    line: int
    text: str


@dataclass(frozen=True, slots=True)
class Conditional:
    """The conditional event `event | condition`. `text` is how the user wrote it, as `P(...)`, from `column` on."""

    event: Formula
    condition: Formula
    text: str = field(default="", compare=False)
    column: int = field(default=1, compare=False)


@dataclass(frozen=True, slots=True)
class Constraint:
    """`always formula`."""

    source: Source
    formula: Formula


@dataclass(frozen=True, slots=True)
class Assessment:
    """`lower <= P(term) <= upper`. A limit that the user did not state is None.

    `rounding` is half a unit of the last written digit of each limit, and 0 for a ratio, for 0 and for 1.
    """

    source: Source
    term: Conditional
    lower: Fraction | None
    upper: Fraction | None
    rounding: tuple[Fraction, Fraction] = field(default=(Fraction(0), Fraction(0)), compare=False)


@dataclass(frozen=True, slots=True)
class Inequality:
    """The sum of `coefficient * P(formula | condition)` is at least 0.

    Nobody writes one: they are what comparisons and independence imply.
    """

    source: Source
    condition: Formula
    terms: tuple[tuple[Fraction, Formula], ...]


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
    relation: Relation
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


def scope_of(statement: Statement) -> Scope:
    if isinstance(statement, Constraint):
        return statement.formula.scope
    if isinstance(statement, Assessment | Comparison):
        terms = [statement.term] if isinstance(statement, Assessment) else [statement.left, statement.right]
        return Scope().union(*(term.event.scope | term.condition.scope for term in terms))
    return all_of(*statement.events, statement.condition).scope


@dataclass(frozen=True, slots=True)
class Declaration:
    """A name as it was declared, and the variable or the defined formula that it stands for."""

    name: str
    meaning: Variable | Formula


@dataclass(frozen=True, slots=True)
class Model:
    """`names` holds the declarations by folded name, so that further queries can be read."""

    variables: tuple[Variable, ...]
    statements: tuple[Statement, ...]
    queries: tuple[Query, ...]
    names: Mapping[str, Declaration] = field(default_factory=dict, compare=False)
