"""Narrowing an auxiliary probability without putting any stated limit out of reach: Capotorti (2005), section 3.3."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from coherence_service.agreeing import ACCURACY, AgreeingClass, Extreme
from coherence_service.cases import Case
from coherence_service.extension import Range, Search, extend
from coherence_service.language.statements import Assessment, Conditional, Source
from coherence_service.linear.engine import Side
from coherence_service.linear.layers import Refutation
from coherence_service.reasons.subsets import trial
from coherence_service.tightness import SIDES, Limit, Pins
from coherence_service.verdicts import Tightened
from service_runtime.budget import Budget
from service_runtime.errors import OutOfTime


class Restriction(NamedTuple):
    """`pinned` has each limit as a point value, with the range that it leaves."""

    unpinned: Range
    pinned: list[tuple[Assessment, Range]]
    intersection: tuple[float, float] | None
    suggestion: Assessment | None


def restriction(
    case: Case, term: Conditional, tightened: Sequence[Tightened], search: Search, budget: Budget
) -> Restriction:
    """Raises `OutOfTime` unless every range is found within the gap: ranges that are too wide intersect falsely."""

    def range_under(assessments: list[Assessment] | None, known: dict[Side, Extreme | None]) -> Range:
        kept = [((term, side), extreme) for side, extreme in known.items()]
        found = extend(case.agreeing, [term], search, budget, assessments, kept)[term]
        if found.gap > search.gap:
            raise OutOfTime
        return found

    pins, missed = Pins(case.agreeing, search.gap), {limit for loose in tightened for limit in loose.out_of_reach}
    limits, unpinned = [limit for limit in pins.limits if limit not in missed], range_under(None, {})
    extremes = dict(zip(SIDES, (unpinned.least, unpinned.greatest), strict=True))
    moving = {side: _may_move(pins, limits, term, side, extremes[side], budget) for side in SIDES}
    pinned = []
    for limit in limits:
        pin = replace(pins.stated[limit.line], lower=limit.value, upper=limit.value)
        # As a further line, a pin lets the engine keep what it has proved of the stated ones.
        assessments = [*pins.stated.values(), pin] if case.agreeing.linear else pins.pinned([limit])
        known = {side: extremes[side] for side in SIDES if limit not in moving[side]}
        pinned.append((pin, range_under(assessments, known)))
    ranges = [unpinned, *(found for _, found in pinned)]
    lower, upper = max(found.lower for found in ranges), min(found.upper for found in ranges)
    if lower > upper and not math.isclose(lower, upper, rel_tol=ACCURACY):
        return Restriction(unpinned, pinned, None, None)
    lower, upper = sorted((lower, upper))
    lines = (Assessment(Source(0, ""), term, *limits) for limits in _inside(lower, upper))
    harmless = (line for line in lines if trial(partial(_harmless, case, line, missed, search.gap), budget))
    return Restriction(unpinned, pinned, (lower, upper), next(harmless, None))


def _may_move(
    pins: Pins, limits: list[Limit], term: Conditional, side: Side, extreme: Extreme | None, budget: Budget
) -> set[Limit]:
    """A pin leaves a bound where it is if some member meets both. Often one member meets a great many pins."""
    if extreme and pins.agreeing.linear:
        for pinning in (None, *SIDES):
            batch = [limit for limit in limits if limit.side == pinning]
            found = pins.agreeing.extreme(term, side, budget, pins.pinned(batch)) if batch else extreme
            if found and math.isclose(found.value, extreme.value, rel_tol=1e-14) and (member := found.witness(budget)):
                limits = pins.unmet(limits, member)
    return set(limits)


def _inside(lower: float, upper: float) -> Iterator[tuple[Fraction, Fraction]]:
    """Short ways to write the interval. They round inwards, since the new line's own limits must be within reach."""
    if not math.isclose(lower, upper, rel_tol=ACCURACY):
        for digits in (3, 6):
            scale = 10 ** (digits - 1 - math.floor(math.log10(upper - lower)))
            least, most = math.ceil(round(lower * scale, 6)), math.floor(round(upper * scale, 6))
            yield Fraction(least, scale), Fraction(most, scale)
    middle = Fraction((lower + upper) / 2)
    for point in (middle.limit_denominator(10**6), Fraction(f"{float(middle):.12g}")):
        yield point, point


def _harmless(case: Case, line: Assessment, missed: set[Limit], gap: float, budget: Budget) -> bool:
    """Proposition 1 promises this only for models without structural statements, so it is checked."""
    agreeing = AgreeingClass([*case.statements, line])
    outcome = agreeing.check(budget)
    return not isinstance(outcome, Refutation) and missed.issuperset(Pins(agreeing, gap).out_of_reach(outcome, budget))
