"""The verdict on a model, with the reasons that come with it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from coherence_service.cases import Case
from coherence_service.extension import Emptied, Range, Search, extend
from coherence_service.language.statements import Assessment, Conditional, Statement
from coherence_service.linear.layers import Agreement, Refutation
from coherence_service.reasons.conflicts import Conflict, minimal_conflict
from coherence_service.reasons.repairs import Repair, mend
from coherence_service.reasons.subsets import suspects
from coherence_service.tightness import Limit, Pins
from service_runtime.budget import Budget
from service_runtime.errors import OutOfTime

MAX_EXAMINED_STATEMENTS = 200
"""Above this, bounds do not wait for an examination of the stated limits."""

Verdict = Literal["coherent", "loose", "incoherent", "consistent", "undecided"]


class Tightened(NamedTuple):
    stated: Assessment
    out_of_reach: list[Limit]
    reached: Range


class Judgement(NamedTuple):
    verdict: Verdict
    conflicts: Sequence[Conflict] = ()
    repair: Repair | None = None
    tightened: Sequence[Tightened] = ()


def judge(case: Case, search: Search, budget: Budget) -> Judgement:
    """The full verdict, or `undecided`."""
    judgement, _ = judge_and_extend(case, [], search, budget, examine=True)
    return Judgement("undecided") if judgement.verdict == "consistent" else judgement


def judge_and_extend(
    case: Case, terms: Sequence[Conditional], search: Search, budget: Budget, *, examine: bool
) -> tuple[Judgement, dict[Conditional, Range]]:
    """The verdict and the terms' ranges. Without `examine`, the best verdict is `consistent`.

    A search can use up any budget, so each stage leaves time for the next: outer bounds are of use even undecided.
    """

    def part(fraction: float) -> Budget:
        return budget if case.agreeing.linear or not terms else budget.within(budget.remaining() * fraction)

    try:
        outcome = case.check(part(0.6))
    except OutOfTime:
        outcome = None
    if isinstance(outcome, Refutation):
        return _incoherent(case, suspects(case.statements, outcome.sources), budget), {}
    try:
        ranges = extend(case.agreeing, terms, search, part(0.8))
        if outcome is None:
            return Judgement("undecided"), ranges
        return (_examined(case, outcome, search.gap, budget) if examine else Judgement("consistent")), ranges
    except Emptied:
        return _incoherent(case, case.statements, budget), {}


def _incoherent(case: Case, incoherent: Sequence[Statement], budget: Budget) -> Judgement:
    first = minimal_conflict(incoherent, budget.within(budget.remaining() * 0.7))
    return Judgement("incoherent", *mend(case.agreeing, case.statements, first, budget))


def _examined(case: Case, member: Agreement, gap: float, budget: Budget) -> Judgement:
    pins = Pins(case.agreeing, gap)
    missed: dict[int, list[Limit]] = {}
    try:
        for limit in pins.out_of_reach(member, budget.within(budget.remaining() * 0.8)):
            missed.setdefault(limit.line, []).append(limit)
    except OutOfTime:
        if not missed:
            return Judgement("consistent")
    loose = [pins.stated[line] for line in sorted(missed)]
    ranges = extend(case.agreeing, [stated.term for stated in loose], Search(gap), budget)
    tightened = [Tightened(stated, sorted(missed[stated.source.line]), ranges[stated.term]) for stated in loose]
    return Judgement("loose" if tightened else "coherent", tightened=tightened)
