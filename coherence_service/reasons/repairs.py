"""The least widening of stated ranges that ends every conflict of a model."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from coherence_service.agreeing import AgreeingClass
from coherence_service.layers import Refutation
from coherence_service.notation import number_text
from coherence_service.reasons.conflicts import Conflict, minimal_conflict, refuted
from coherence_service.reasons.subsets import assessments_of, irreducible, structure_of, suspects, trial
from coherence_service.statements import Assessment, Statement
from coherence_service.tightness import Limit, stated_limits
from service_runtime.budget import Budget
from service_runtime.errors import OutOfTime

STEPS_A_DECADE = 90
WITHIN_ROUNDING = Fraction(999, 1000)
"""Just short of half a unit: 0.55 cannot stand for both 0.5 and 0.6."""


class Repair(NamedTuple):
    """The assessments to put in place of those on the same lines, and the largest amount by which one was widened."""

    widened: list[Assessment]
    amount: Fraction
    rounding_only: bool | None


class _Cluster(NamedTuple):
    """Conflicts that share assessments, and so are widened by one amount."""

    lines: frozenset[int]
    amount: Fraction
    widened: list[Assessment]


def mend(
    agreeing: AgreeingClass, statements: Sequence[Statement], first: Conflict, budget: Budget
) -> tuple[list[Conflict], Repair | None]:
    """The conflicts met while repairing the model, starting with `first`, and the repair if there is one in time.

    Each round ends one conflict together with the earlier ones that overlap it, so clusters only grow.
    """
    stated = {statement.source.line: statement for statement in statements}
    numerical = {assessment.source.line for assessment in assessments_of(statements)}
    conflicts, latest = [first], first
    clusters: list[_Cluster] = []
    try:
        if first.mendable and isinstance(outcome := agreeing.check(budget, []), Refutation):
            conflicts.append(minimal_conflict(suspects(structure_of(statements), outcome.sources), budget))
        while conflicts[-1].mendable:
            joined = [cluster for cluster in clusters if cluster.lines & latest.lines & numerical]
            lines = latest.lines.union(*(cluster.lines for cluster in joined))
            clusters = [cluster for cluster in clusters if cluster not in joined]
            clusters.append(_Cluster(lines, *_least_widening([stated[line] for line in sorted(lines)], budget)))
            widened = {new.source.line: new for cluster in clusters for new in cluster.widened}
            mended = list((stated | widened).values())
            outcome = agreeing.check(budget, assessments_of(mended))
            if not isinstance(outcome, Refutation):
                amount = max(cluster.amount for cluster in clusters)
                changes = [widened[line] for line in sorted(widened)]
                return conflicts, Repair(changes, amount, _rounding_explains(agreeing, statements, budget))
            latest = minimal_conflict(suspects(mended, outcome.sources), budget)
            as_stated = [stated[line] for line in sorted(latest.lines)]
            found = minimal_conflict(as_stated, budget) if latest.lines & widened.keys() else latest
            if all(found.lines != known.lines for known in conflicts):
                conflicts.append(found)
    except OutOfTime:
        pass
    return conflicts, None


def _least_widening(statements: Sequence[Statement], budget: Budget) -> tuple[Fraction, list[Assessment]]:
    """The least common amount with which the statements agree, and the assessments whose limits have to move by it."""
    agreeing, assessments = AgreeingClass(statements), assessments_of(statements)
    limits = stated_limits(assessments)

    def agree(moved: Iterable[Limit], amount: Fraction, share: Budget) -> bool:
        return not refuted(agreeing, _widened(assessments, dict.fromkeys(moved, amount)), share)

    amount = _least_amount(lambda amount: bool(trial(partial(agree, limits, amount), budget)))
    budget.check()
    moved, _ = irreducible(
        limits, lambda kept, share: agree(kept, amount, share), budget.within(budget.remaining() / 4)
    )
    widened = _widened(assessments, dict.fromkeys(moved, amount))
    return amount, [new for new, old in zip(widened, assessments, strict=True) if new != old]


def _least_amount(enough: Callable[[Fraction], bool]) -> Fraction:
    """The least of 1, 0.99, ... 0.1, 0.099, ... that is enough, given that 1 is and 0 is not."""

    def amount(step: int) -> Fraction:
        decade, within = divmod(step, STEPS_A_DECADE)
        return Fraction(100 - within, 10 ** (decade + 2))

    works, fails = 0, 2 * STEPS_A_DECADE
    while enough(amount(fails)):
        works, fails = fails, 2 * fails
    return amount(bisect_left(range(fails), True, lo=works + 1, key=lambda step: not enough(amount(step))) - 1)


def _widened(assessments: Iterable[Assessment], amounts: dict[Limit, Fraction]) -> list[Assessment]:
    changed = {assessment.source.line: assessment for assessment in assessments}
    for (line, side, value), amount in amounts.items():
        if side == "lower":
            changed[line] = replace(changed[line], lower=max(Fraction(0), _decimal(value - amount, amount, math.floor)))
        else:
            changed[line] = replace(changed[line], upper=min(Fraction(1), _decimal(value + amount, amount, math.ceil)))
    return list(changed.values())


def _decimal(limit: Fraction, amount: Fraction, outwards: Callable[[Fraction], int]) -> Fraction:
    """A widened ratio, such as 5/13 less 0.02, as a decimal with two digits more than the amount's first."""
    if "/" not in number_text(limit):
        return limit
    scale = 100 * 10 ** len(str(amount.denominator // amount.numerator))
    return Fraction(outwards(limit * scale), scale)


def _rounding_explains(agreeing: AgreeingClass, statements: Sequence[Statement], budget: Budget) -> bool | None:
    assessments = assessments_of(statements)
    amounts = {
        limit: WITHIN_ROUNDING * half_unit
        for assessment in assessments
        for limit in stated_limits([assessment])
        if (half_unit := assessment.rounding[limit.side == "upper"])
    }
    return trial(lambda share: not refuted(agreeing, _widened(assessments, amounts), share), budget)
