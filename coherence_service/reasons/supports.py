"""The statements that hold up a bound, and the witness that attains it."""

import math
from collections.abc import Collection, Sequence
from itertools import product
from typing import NamedTuple

from coherence_service.agreeing import AgreeingClass
from coherence_service.engine import Side
from coherence_service.extension import Range, Search
from coherence_service.layers import Agreement
from coherence_service.reasons.subsets import assessments_of, fewest, suspects
from coherence_service.statements import Assessment, Conditional, Statement
from coherence_service.tightness import SIDES
from service_runtime.budget import Budget
from service_runtime.errors import OutOfTime

MAX_PRUNED_ASSESSMENTS = 100
"""A longer proof of a bound is given as found: nobody reads it line by line, and pruning takes a program a line."""


class Reason(NamedTuple):
    """Statements that imply a bound, and a member of the class that attains it."""

    statements: list[Statement]
    witness: Agreement | None


def explain(
    statements: Sequence[Statement], ranges: Collection[Range], search: Search, budget: Budget
) -> dict[Conditional, list[Reason]]:
    """The reasons for each lower and upper bound, each found within an equal share of the time left."""
    reasons: dict[Conditional, list[Reason]] = {bounds.term: [] for bounds in ranges}
    for done, (bounds, side) in enumerate(product(ranges, SIDES)):
        share = budget.within(budget.remaining() / (2 * len(ranges) - done))
        reasons[bounds.term].append(_reason(statements, bounds, side, search, share))
    return reasons


def _reason(statements: Sequence[Statement], bounds: Range, side: Side, search: Search, budget: Budget) -> Reason:
    extreme, trivial = (bounds.least, 0) if side == "lower" else (bounds.greatest, 1)
    if extreme is None:
        return Reason([], None)
    try:
        witness = extreme.witness(budget)
    except OutOfTime:
        witness = None

    def imply(part: AgreeingClass, assessments: list[Assessment], share: Budget) -> bool:
        other = part.extreme(bounds.term, side, share, assessments, gap=search.gap, relaxed=search.relaxed)
        tolerance = 0 if part.linear and not extreme.gap else search.gap
        return other is not None and math.isclose(other.value - trivial, extreme.value - trivial, abs_tol=tolerance)

    support = [] if extreme.value == trivial else suspects(statements, extreme.sources)
    if support and len(assessments_of(support)) <= MAX_PRUNED_ASSESSMENTS:
        support, _ = fewest(support, imply, budget)
    return Reason(support, witness)
