"""Which stated limits can be reached: condition (8) of Capotorti (2005)."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from coherence_service.agreeing import AgreeingClass
from coherence_service.language.statements import Assessment
from coherence_service.linear.engine import Side
from coherence_service.linear.layers import Agreement, Refutation
from service_runtime.budget import Budget

SIDES: tuple[Side, Side] = ("lower", "upper")


class Limit(NamedTuple):
    line: int
    side: Side
    value: Fraction


def stated_limits(assessments: Iterable[Assessment]) -> list[Limit]:
    return [
        Limit(assessment.source.line, side, value)
        for assessment in assessments
        for side, value in zip(SIDES, (assessment.lower, assessment.upper), strict=True)
        if value is not None
    ]


class Pins:
    """A consistent model's limits, other than point values, and its assessments with some of them met.

    A linear model has to meet a limit exactly, any other within the gap.
    """

    def __init__(self, agreeing: AgreeingClass, gap: float) -> None:
        self.agreeing = agreeing
        self.slack = Fraction(0) if agreeing.linear else Fraction(str(gap))
        self.stated = {assessment.source.line: assessment for assessment in agreeing.engine.assessments}
        self.limits = stated_limits(stated for stated in self.stated.values() if stated.lower != stated.upper)

    def pinned(self, limits: Iterable[Limit]) -> list[Assessment]:
        """The assessments with these limits met. No two may be of one line."""
        return list((self.stated | {limit.line: self._pin(limit) for limit in limits}).values())

    def out_of_reach(self, member: Agreement, budget: Budget) -> Iterator[Limit]:
        """The limits that no member of the class meets.

        Most limits can be met together, so they are pinned in batches, and each member found vouches for all it meets.
        """
        pending = self.unmet(sorted(self.limits, key=lambda limit: limit.side), member)
        size = len(pending)
        while pending:
            batch = _one_a_line(pending)[:size]
            while batch and isinstance(outcome := self.agreeing.check(budget, self.pinned(batch)), Refutation):
                lines = {source.line for source in outcome.sources}
                blamed = [limit for limit in batch if limit.line in lines] or batch
                if len(blamed) == 1:
                    pending.remove(blamed[0])
                    yield blamed[0]
                put_off = set(blamed[len(blamed) // 2 :])
                batch = [limit for limit in batch if limit not in put_off]
            if batch and isinstance(outcome, Agreement):
                met = set(batch)
                pending = self.unmet([limit for limit in pending if limit not in met], outcome)
            size = 2 * len(batch) or 1

    def _pin(self, limit: Limit) -> Assessment:
        stated = self.stated[limit.line]
        if limit.side == "lower":
            return replace(
                stated, upper=min(limit.value + self.slack, Fraction(1) if stated.upper is None else stated.upper)
            )
        return replace(stated, lower=max(limit.value - self.slack, stated.lower or Fraction(0)))

    def unmet(self, limits: Sequence[Limit], member: Agreement) -> list[Limit]:
        values = {line: member.probability(self.stated[line].term) for line in {limit.line for limit in limits}}
        return [
            limit for limit in limits if (value := values[limit.line]) is None or abs(value - limit.value) > self.slack
        ]


def _one_a_line(limits: Iterable[Limit]) -> list[Limit]:
    first: dict[int, Limit] = {}
    for limit in limits:
        first.setdefault(limit.line, limit)
    return list(first.values())
