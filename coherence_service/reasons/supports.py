"""The statements that hold up a bound, and the witness that attains it."""

import math
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import product
from typing import NamedTuple

from coherence_service.agreeing import AgreeingClass, Extreme
from coherence_service.cases import Case
from coherence_service.extension import Range, Search
from coherence_service.language.statements import Assessment, Conditional, Statement
from coherence_service.linear.engine import Side
from coherence_service.linear.layers import Agreement
from coherence_service.reasons.subsets import fewest, suspects
from coherence_service.tightness import SIDES
from service_runtime.budget import Budget
from service_runtime.errors import OutOfTime

PRUNING_SECONDS = 0.25
"""For each bound. The statements that its proof names already imply it, so pruning them is not worth a wait."""
MAX_WITNESS_CELLS = 5_000_000
"""A witness has about one atom for each statement, and an atom a value for each event. This is for a whole reply."""


class Reason(NamedTuple):
    """Statements that imply a bound, and a member of the class that attains it."""

    statements: list[Statement]
    witness: Agreement | None


def explain(case: Case, ranges: Collection[Range], search: Search, budget: Budget) -> dict[Conditional, list[Reason]]:
    """The reasons for each lower and upper bound, each found within an equal share of the time left."""
    reasons: dict[Conditional, list[Reason]] = {bounds.term: [] for bounds in ranges}
    for done, (bounds, side) in enumerate(product(ranges, SIDES)):
        share = budget.within(budget.remaining() / (2 * len(ranges) - done))
        extreme = bounds.least if side == "lower" else bounds.greatest
        witness = None
        if extreme and (done + 1) * len(case.model.variables) * len(case.statements) <= MAX_WITNESS_CELLS:
            with suppress(OutOfTime):
                witness = extreme.witness(share)
        support = _support(case.statements, bounds.term, side, extreme, search, share) if extreme else []
        reasons[bounds.term].append(Reason(support, witness))
    return reasons


def _support(
    statements: Sequence[Statement], term: Conditional, side: Side, extreme: Extreme, search: Search, budget: Budget
) -> list[Statement]:
    trivial = float(side == "upper")
    if extreme.value == trivial:
        return []

    def imply(part: AgreeingClass, assessments: list[Assessment], share: Budget) -> bool:
        other = part.extreme(term, side, share, assessments, gap=search.gap, relaxed=search.relaxed)
        tolerance = 0 if part.linear and not extreme.gap else search.gap
        return other is not None and math.isclose(other.value - trivial, extreme.value - trivial, abs_tol=tolerance)

    return fewest(suspects(statements, extreme.sources), imply, budget.within(PRUNING_SECONDS))[0]
