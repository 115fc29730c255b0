"""The least widening of stated ranges that ends every conflict of a model."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from coherence_service.agreeing import AgreeingClass
from coherence_service.language.statements import Assessment, Statement
from coherence_service.linear.layers import Agreement, Refutation
from coherence_service.reasons.conflicts import Conflict, minimal_conflict, refuted
from coherence_service.reasons.subsets import TRIAL_SHARE, assessments_of, structure_of, suspects, trial
from coherence_service.tightness import Limit, stated_limits
from service_runtime.budget import Budget
from service_runtime.errors import LimitExceeded, OutOfTime, SolverFailure

STEPS_A_DECADE = 90
DECADES = 64
"""A finer widening would take more digits than a model may have."""
WITHIN_ROUNDING = Fraction(999, 1000)
"""Just short of half a unit: 0.555 cannot stand for both 0.55 and 0.56."""
COARSEST_ROUNDING = Fraction(1, 200)
"""Whoever writes 0.6 means 60%, not anything from 55% to 65%."""


class Repair(NamedTuple):
    """The assessments to put in place of those on the same lines, and the largest amount by which one was widened."""

    widened: list[Assessment]
    amount: Fraction
    rounding_only: bool | None


def mend(
    agreeing: AgreeingClass, statements: Sequence[Statement], first: Conflict, budget: Budget
) -> tuple[list[Conflict], Repair | None]:
    """The conflicts met while repairing the model, starting with `first`, and the repair if there is one in time.

    Only those limits move that some member of the widened class breaks.
    """
    conflicts = [first]
    if not first.mendable:
        return conflicts, None
    with suppress(OutOfTime, LimitExceeded, SolverFailure):
        if isinstance(outcome := agreeing.check(budget, []), Refutation):
            return [first, minimal_conflict(suspects(structure_of(statements), outcome.sources), budget)], None
        amounts, member = _widen_until_consistent(agreeing, statements, conflicts, budget)
        assessments = assessments_of(statements)
        rounding_only = _rounding_explains(agreeing, assessments, budget)
        terms = {assessment.source.line: assessment.term for assessment in assessments}
        amounts = {limit: amounts[limit] for limit in amounts if _broken(limit, member.probability(terms[limit.line]))}
        widened = [new for new, old in zip(_widened(assessments, amounts), assessments, strict=True) if new != old]
        return conflicts, Repair(widened, max(amounts.values(), default=Fraction(0)), rounding_only)
    return conflicts, None


def _widen_until_consistent(
    agreeing: AgreeingClass, statements: Sequence[Statement], conflicts: list[Conflict], budget: Budget
) -> tuple[dict[Limit, Fraction], Agreement]:
    """How far each limit moves, and a member of the class then. New conflicts are added to `conflicts` as they come.

    Conflicts that share assessments form a cluster with one amount. A cluster that grows keeps its amount, which is
    mostly enough. Only a conflict inside it, or a new cluster, calls for a bisection.
    """
    stated = {statement.source.line: statement for statement in statements}
    assessments, structure = assessments_of(statements), structure_of(statements)
    numerical = {assessment.source.line for assessment in assessments}
    amounts: dict[Limit, Fraction] = {}
    clusters: list[frozenset[int]] = []
    latest = conflicts[0].lines
    while True:
        budget.check()
        joined = latest.union(*(cluster for cluster in clusters if cluster & latest & numerical))
        members = [stated[line] for line in sorted(joined)]
        limits = stated_limits(assessments_of(members))
        inherited = [] if joined in clusters else [amounts[limit] for limit in limits if limit in amounts]
        amounts |= dict.fromkeys(limits, max(inherited) if inherited else _least_widening(members, budget))
        clusters = [*(cluster for cluster in clusters if not cluster <= joined), joined]
        widened = _widened(assessments, amounts)
        if isinstance(outcome := agreeing.check(budget, widened), Agreement):
            return amounts, outcome
        blamed = suspects([*structure, *widened], outcome.sources)
        share = budget.within(budget.remaining() * TRIAL_SHARE)
        latest = (Conflict(blamed, False) if agreeing.linear else minimal_conflict(blamed, share)).lines
        if not any(known.lines <= latest for known in conflicts):
            conflicts.append(minimal_conflict([stated[line] for line in sorted(latest)], share))


def _least_widening(statements: Sequence[Statement], budget: Budget) -> Fraction:
    """An amount that cannot be decided in time counts as too small, so the one chosen is always enough."""
    agreeing, assessments = AgreeingClass(statements), assessments_of(statements)
    limits, share = stated_limits(assessments), budget.within(budget.remaining() * TRIAL_SHARE)
    answers = []

    def enough(amount: Fraction) -> bool:
        answers.append(trial(partial(_agree, agreeing, assessments, dict.fromkeys(limits, amount)), share))
        return bool(answers[-1])

    amount = _least_amount(enough)
    if None in answers and not any(answers):
        raise OutOfTime
    return amount


def _broken(limit: Limit, value: Fraction | None) -> bool:
    return value is None or (value < limit.value if limit.side == "lower" else value > limit.value)


def _agree(
    agreeing: AgreeingClass, assessments: Sequence[Assessment], amounts: dict[Limit, Fraction], budget: Budget
) -> bool:
    return not refuted(agreeing, _widened(assessments, amounts), budget)


def _least_amount(enough: Callable[[Fraction], bool]) -> Fraction:
    """The least of 1, 0.99, ... 0.1, 0.099, ... that is enough, given that 1 is."""

    def amount(step: int) -> Fraction:
        decade, within = divmod(step, STEPS_A_DECADE)
        return Fraction(100 - within, 10 ** (decade + 2))

    works, fails = 0, 2 * STEPS_A_DECADE
    while fails < DECADES * STEPS_A_DECADE and enough(amount(fails)):
        works, fails = fails, 2 * fails
    return amount(bisect_left(range(fails + 1), True, lo=works + 1, key=lambda step: not enough(amount(step))) - 1)


def _widened(assessments: Iterable[Assessment], amounts: dict[Limit, Fraction]) -> list[Assessment]:
    changed = {assessment.source.line: assessment for assessment in assessments}
    for (line, side, value), amount in amounts.items():
        if side == "lower":
            changed[line] = replace(changed[line], lower=max(Fraction(0), _decimal(value - amount, amount, math.floor)))
        else:
            changed[line] = replace(changed[line], upper=min(Fraction(1), _decimal(value + amount, amount, math.ceil)))
    return list(changed.values())


def _decimal(limit: Fraction, amount: Fraction, outwards: Callable[[Fraction], int]) -> Fraction:
    """A widened ratio, such as 5/13 less 0.02, rounded two places beyond the amount's first digit."""
    if 10**30 % limit.denominator == 0:
        return limit
    scale = 100 * 10 ** len(str(amount.denominator // amount.numerator))
    return Fraction(outwards(limit * scale), scale)


def _rounding_explains(agreeing: AgreeingClass, assessments: Sequence[Assessment], budget: Budget) -> bool | None:
    amounts = {
        limit: WITHIN_ROUNDING * min(half_unit, COARSEST_ROUNDING)
        for assessment in assessments
        for limit in stated_limits([assessment])
        if (half_unit := assessment.rounding[limit.side == "upper"])
    }
    return trial(partial(_agree, agreeing, assessments, amounts), budget)
