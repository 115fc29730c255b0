"""Statements that cannot all hold, and the bet that whoever accepts them must lose."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from coherence_service.agreeing import ACCURACY, DEFAULT_GAP, AgreeingClass
from coherence_service.extension import Emptied, Search, extend
from coherence_service.language.formulas import Scope
from coherence_service.language.statements import (
    Assessment,
    Comparison,
    Exchangeability,
    Independence,
    Statement,
    scope_of,
)
from coherence_service.linear.engine import Engine
from coherence_service.linear.layers import Refutation, Stake
from coherence_service.reasons.subsets import assessments_of, fewest
from service_runtime.budget import Budget
from service_runtime.errors import LimitExceeded, OutOfTime, SolverFailure


class Conflict(NamedTuple):
    """When `minimal`, the rest of the statements agree once any one is dropped."""

    statements: list[Statement]
    minimal: bool

    @property
    def lines(self) -> frozenset[int]:
        return frozenset(statement.source.line for statement in self.statements)

    @property
    def mendable(self) -> bool:
        """An assessment widened to [0, 1] is as good as dropped, and that ends a minimal conflict."""
        return bool(assessments_of(self.statements))


def refuted(agreeing: AgreeingClass, assessments: Sequence[Assessment], budget: Budget) -> bool:
    return isinstance(agreeing.check(budget, assessments), Refutation)


def minimal_conflict(incoherent: Sequence[Statement], budget: Budget) -> Conflict:
    """When time runs out, the smallest incoherent set found by then.

    Parts with no event in common agree if each does. So once both ends of a chain are known to be needed, every
    link between them is known to be, without a program.
    """
    scopes = {statement.source.line: scope_of(statement) for statement in incoherent}
    consistent: list[set[int]] = []

    def conflicting(agreeing: AgreeingClass, assessments: list[Assessment], share: Budget) -> bool:
        lines = {statement.source.line for statement in (*agreeing.structure, *assessments)}
        if consistent and all(any(part <= known for known in consistent) for part in _parts(lines, scopes)):
            return False
        if not (answer := refuted(agreeing, assessments, share)):
            consistent.append(lines)
        return answer

    return Conflict(*fewest(incoherent, conflicting, budget))


def _parts(lines: set[int], scopes: Mapping[int, Scope]) -> Iterator[set[int]]:
    """The groups of lines that shared events hold together."""
    mentions, left = defaultdict(set), set(lines)
    for line in lines:
        for variable in scopes[line]:
            mentions[variable].add(line)
    while left:
        part = [left.pop()]
        for line in part:
            linked = {other for variable in scopes[line] for other in mentions.pop(variable, ())} & left
            left -= linked
            part.extend(linked)
        yield set(part)


class Clash(NamedTuple):
    """A limit of one assessment, and the nearest value to it that the rest of its conflict allows."""

    assessment: Assessment
    stated: float
    implied: float


def clash(conflict: Conflict, budget: Budget) -> Clash | None:
    """The conflict as two numbers, told of its last assessment. None when they are too close to tell apart."""
    if not (conflict.minimal and conflict.mendable):
        return None
    *others, last = assessments_of(conflict.statements)
    with suppress(Emptied, LimitExceeded, SolverFailure):
        implied = extend(AgreeingClass(conflict.statements), [last.term], Search(DEFAULT_GAP), budget, others)[
            last.term
        ]
        if last.upper is not None and implied.lower > last.upper * (1 + ACCURACY):
            return Clash(last, float(last.upper), implied.lower)
        if last.lower is not None and implied.upper < last.lower * (1 - ACCURACY):
            return Clash(last, float(last.lower), implied.upper)
    return None


def losing_bet(conflict: Conflict, budget: Budget) -> list[Stake]:
    """The stakes, as the smallest whole numbers. A conflict with comparisons or independence has none.

    Exchangeable events are not counted here, as the bets would then lose only on average over their patterns.
    """
    if any(isinstance(statement, Comparison | Independence) for statement in conflict.statements):
        return []
    symmetric = any(isinstance(statement, Exchangeability) for statement in conflict.statements)
    try:
        outcome = Engine(conflict.statements, way="clique tree" if symmetric else None).check(budget)
        stakes = outcome.stakes(budget) if isinstance(outcome, Refutation) else ()
    except (OutOfTime, LimitExceeded, SolverFailure):
        return []
    amounts = [stake.amount for stake in stakes]
    unit = Fraction(math.gcd(*(a.numerator for a in amounts)), math.lcm(*(a.denominator for a in amounts)))
    whole = (replace(stake, amount=stake.amount / unit) for stake in stakes)
    return sorted(whole, key=lambda stake: stake.assessment.source.line)
