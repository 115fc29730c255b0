"""The linear programs of one search: one side of one query, under the stated lines and stand-ins for the links."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from coherence_service.comparisons.boxes import Box, Range
from coherence_service.comparisons.links import Link
from coherence_service.engine import Engine, Side
from coherence_service.layers import Bound, Refutation
from coherence_service.statements import Assessment, Conditional, Inequality
from service_runtime.budget import Budget

Rows = list[Assessment | Inequality]
NOISE = 1e-12


@dataclass(frozen=True)
class Point:
    """A solution's value of each probability that the links mention."""

    values: Mapping[Conditional, float]

    def shortfall(self, link: Link) -> float:
        """By how much the link's left side misses its limit."""
        if link.lapsing and not (self.values.get(link.shares[0]) and link.left in self.values):
            return 0.0
        return max(0.0, link.sign * (float(link.f(Fraction(self.values[link.right]))) - self.values[link.left]))

    def violated(self, links: Iterable[Link]) -> list[Link]:
        """The worst first."""
        shortfalls = {link: self.shortfall(link) for link in links}
        failing = [link for link, amount in shortfalls.items() if amount > NOISE * self.values[link.right]]
        return sorted(failing, key=shortfalls.__getitem__, reverse=True)


@dataclass(frozen=True)
class Programs:
    engine: Engine
    assessments: Sequence[Assessment]
    links: Sequence[Link]
    term: Conditional
    side: Side
    budget: Budget

    def score(self, value: float) -> float:
        """The search minimises this. It is its own inverse."""
        return value if self.side == "lower" else -value

    def solve(self, rows: Rows) -> Bound | None:
        return self.bound(self.term, self.side, rows)

    def bound(self, term: Conditional, side: Side, rows: Rows) -> Bound | None:
        return self.engine.bound(term, side, self.budget, [*self.assessments, *rows], outer=True)

    def range_of(self, axis: Conditional, rows: Rows) -> Range | None:
        """Rounded outwards, or None if the rows have no solution."""
        lower = self.bound(axis, "lower", rows)
        upper = lower and self.bound(axis, "upper", rows)
        return lower and upper and Range(Fraction(lower.value * (1 - 1e-15)), Fraction(min(upper.value + 3e-16, 1)))

    def walls(self, box: Box) -> Rows:
        """The box itself."""
        sources = {axis: link.source for link in self.links for axis in link.axes if axis in box or axis is link.right}
        return [Assessment(source, axis, *box[axis]) for axis, source in sources.items()]

    def relaxation(self, box: Box) -> Rows:
        return [*self.walls(box), *(row for link in self.links for row in link.envelope(box))]

    def read(self, bound: Bound) -> Point | None:
        """None if the layers below the optimal one prove that the rows have no solution."""
        terms = dict.fromkeys(term for link in self.links for term in (link.left, link.right, *link.shares))
        values: Mapping[Conditional, float | Fraction | None] = {term: bound.estimate(term) for term in terms}
        if any(values[link.right] is None or (values[link.left] is None and not link.lapsing) for link in self.links):
            witness = bound.witness(self.budget)
            if isinstance(witness, Refutation):
                return None
            values = {term: witness.probability(term) for term in terms}
        return Point({term: float(value) for term, value in values.items() if value is not None})
