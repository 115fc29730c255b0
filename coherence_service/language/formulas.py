"""Propositions about events and variables. Equal formulas compare and hash equal.

Formulas are dictionary keys throughout, so each works out its hash and its scope (the variables it mentions) once.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import reduce
from itertools import pairwise
from operator import and_, or_
from typing import Any, TypeVar


@dataclass(frozen=True, slots=True)
class Variable:
    """Exactly one of its values holds. An event is a variable with the values of `TRUTH`."""

    name: str
    values: tuple[str, ...]

    def __hash__(self) -> int:
        return hash(self.name)


TRUTH = ("false", "true")

Scope = frozenset[Variable]


@dataclass(frozen=True, slots=True)
class _Node:
    scope: Scope = field(init=False, compare=False, repr=False)
    _hash: int = field(init=False, compare=False, repr=False)

    def _settle(self, scope: Scope, *key: object) -> None:
        object.__setattr__(self, "scope", scope)
        object.__setattr__(self, "_hash", hash(key))

    def __hash__(self) -> int:
        return self._hash


@dataclass(frozen=True, slots=True)
class Is(_Node):
    """The variable has the value at this index. The event E is `Is(E, 1)`."""

    variable: Variable
    value: int
    __hash__ = _Node.__hash__

    def __post_init__(self) -> None:
        self._settle(frozenset((self.variable,)), self.variable.name, self.value)


@dataclass(frozen=True, slots=True)
class Not(_Node):
    part: "Formula"
    __hash__ = _Node.__hash__

    def __post_init__(self) -> None:
        self._settle(self.part.scope, self.part._hash)


@dataclass(frozen=True, slots=True)
class Count(_Node):
    """Between `least` and `most` of the parts are true. Every connective but negation is one of these."""

    parts: tuple["Formula", ...]
    least: int
    most: int
    __hash__ = _Node.__hash__

    def __post_init__(self) -> None:
        scope = Scope().union(*[part.scope for part in self.parts])
        self._settle(scope, self.least, self.most, *[part._hash for part in self.parts])

    @property
    def is_conjunction(self) -> bool:
        return self.least == len(self.parts) <= self.most

    @property
    def is_disjunction(self) -> bool:
        return self.least == 1 and self.most >= len(self.parts) > 0


Formula = Is | Not | Count

TRUE = Count((), 0, 0)
FALSE = Not(TRUE)


def all_of(*parts: Formula) -> Formula:
    return parts[0] if len(parts) == 1 else Count(parts, len(parts), len(parts))


def any_of(*parts: Formula) -> Formula:
    return parts[0] if len(parts) == 1 else Count(parts, 1, len(parts))


def negation(formula: Formula) -> Formula:
    return formula.part if isinstance(formula, Not) else Not(formula)


def conjuncts(formula: Formula) -> Iterator[Formula]:
    """The parts that the formula joins by `and`, at any depth."""
    if isinstance(formula, Count) and formula.is_conjunction:
        for part in formula.parts:
            yield from conjuncts(part)
    else:
        yield formula


def by_name(scope: Scope) -> list[Variable]:
    """A set has no order that lasts from one process to the next, and answers must not depend on it."""
    return sorted(scope, key=lambda variable: variable.name)


Bits = TypeVar("Bits", bound=Any)


def truth(formula: Formula, where: Callable[[Is], Bits], everywhere: Bits) -> Bits:
    """The formula's truth on many atoms at once, as the bits of an integer or an array of booleans."""
    result: Bits
    if isinstance(formula, Is):
        return where(formula)
    if isinstance(formula, Not):
        result = everywhere ^ truth(formula.part, where, everywhere)
        return result
    parts = [truth(part, where, everywhere) for part in formula.parts]
    if formula.is_conjunction:
        return reduce(and_, parts, everywhere)
    if formula.is_disjunction:
        return reduce(or_, parts)
    exactly = [everywhere] + [everywhere ^ everywhere] * min(formula.most, len(parts))
    for part in parts:
        fails = everywhere ^ part
        exactly = [exactly[0] & fails, *(same & fails | fewer & part for fewer, same in pairwise(exactly))]
    result = reduce(or_, exactly[max(formula.least, 0) : formula.most + 1], everywhere ^ everywhere)
    return result


def holds(formula: Formula, values: Mapping[Variable, int]) -> bool:
    """Its truth on one atom, in which a variable that is left out has its first value."""
    return truth(formula, lambda literal: values.get(literal.variable, 0) == literal.value, True)


def substitute(formula: Formula, values: Mapping[Variable, int]) -> Formula:
    """What is left of the formula once these variables are known: `TRUE`, `FALSE` or a formula in the others."""
    if isinstance(formula, Is):
        value = values.get(formula.variable)
        return formula if value is None else TRUE if value == formula.value else FALSE
    if isinstance(formula, Not):
        return negation(substitute(formula.part, values))
    parts = [substitute(part, values) for part in formula.parts]
    unsettled = tuple(part for part in parts if part.scope)
    true = sum(part is TRUE for part in parts)
    least, most = max(formula.least - true, 0), min(formula.most - true, len(unsettled))
    if least > most:
        return FALSE
    return TRUE if (least, most) == (0, len(unsettled)) else Count(unsettled, least, most)


def suggested_values(formula: Formula, wanted: bool = True) -> dict[Variable, int]:
    """A quick attempt at values that give the formula this truth. It can fail where parts share variables."""
    if isinstance(formula, Is):
        return {formula.variable: formula.value if wanted else (formula.value + 1) % len(formula.variable.values)}
    if isinstance(formula, Not):
        return suggested_values(formula.part, not wanted)
    true = formula.least if wanted else formula.least - 1 if formula.least > 0 else formula.most + 1
    values: dict[Variable, int] = {}
    for index, part in enumerate(formula.parts):
        values |= suggested_values(part, index < true)
    return values
