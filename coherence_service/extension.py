"""The bounds of several probabilities within one time budget."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from coherence_service.agreeing import AgreeingClass, Extreme
from coherence_service.language.statements import Assessment, Conditional
from coherence_service.linear.engine import Side
from coherence_service.tightness import SIDES
from service_runtime.budget import Budget
from service_runtime.errors import OutOfTime


class Emptied(Exception):
    """The search for a bound proved that no conditional probability agrees."""


class Search(NamedTuple):
    """How comparisons and independence are solved."""

    gap: float
    relaxed: bool = False


class Range(NamedTuple):
    """The bounds of a term. An extreme of None was not found in time."""

    term: Conditional
    least: Extreme | None
    greatest: Extreme | None

    @property
    def lower(self) -> float:
        return self.least.value if self.least else 0.0

    @property
    def upper(self) -> float:
        """Never below the lower bound, as rounding could make it for a point value."""
        return max(self.lower, self.greatest.value) if self.greatest else 1.0

    @property
    def gap(self) -> float:
        return min(self.upper - self.lower, max(_gap(self.least), _gap(self.greatest)))

    @property
    def violation(self) -> float | None:
        return max(self.least.violation, self.greatest.violation) if self.least and self.greatest else None


def extend(
    agreeing: AgreeingClass,
    terms: Sequence[Conditional],
    search: Search,
    budget: Budget,
    assessments: Sequence[Assessment] | None = None,
    known: Iterable[tuple[tuple[Conditional, Side], Extreme | None]] = (),
) -> dict[Conditional, Range]:
    """Each term's range. A search can use any amount of time, so each gets an equal share, then one of what is left."""
    found: dict[tuple[Conditional, Side], Extreme | None] = {(term, side): None for term in terms for side in SIDES}
    found.update(known)
    for _ in range(1 if agreeing.linear or search.relaxed else 2):
        unfinished = [key for key, extreme in found.items() if _gap(extreme) > search.gap or not extreme]
        for done, key in enumerate(unfinished):
            if not budget.remaining():
                break
            share = budget if agreeing.linear else budget.within(budget.remaining() / (len(unfinished) - done))
            try:
                if (earlier := found[key]) and earlier.resume:
                    extreme = earlier.resume(share)
                else:
                    extreme = agreeing.extreme(*key, share, assessments, gap=search.gap, relaxed=search.relaxed)
            except OutOfTime:
                continue
            if extreme is None:
                raise Emptied
            found[key] = extreme
    return {term: Range(term, found[term, "lower"], found[term, "upper"]) for term in terms}


def _gap(extreme: Extreme | None) -> float:
    return extreme.gap if extreme else 1.0
