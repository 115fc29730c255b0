"""The linear programs of one search: one side of one query, under the linear statements and stand-ins for the links."""

from collections.abc import Iterable, Sequence
from fractions import Fraction

from coherence_service.comparisons.boxes import Box, Point, Range
from coherence_service.comparisons.links import Link, Row
from coherence_service.comparisons.ratios import Ratio
from coherence_service.language.statements import Assessment, Conditional
from coherence_service.linear.engine import Engine, Side
from coherence_service.linear.layers import Agreement, Bound, Refutation
from service_runtime.budget import Budget

Rows = list[Row]


class Programs:
    def __init__(
        self,
        engine: Engine,
        assessments: Sequence[Assessment],
        links: Sequence[Link],
        query: tuple[Conditional, Side],
        budget: Budget,
    ) -> None:
        self.engine, self.assessments, self.budget = engine, assessments, budget
        self.term, self.side = query
        proportions = {link: link.proportion() for link in links if isinstance(link, Ratio) and link.is_linear}
        self.links = [link for link in links if link not in proportions] if proportions else links
        self._linear: Rows = [*assessments, *proportions.values()]
        self._axes = {axis: link.source for link in self.links for axis in link.axes}
        self._readings = {term for link in self.links for term in link.readings}
        self._envelopes: dict[int, tuple[list[Range], Rows]] = {}

    def score(self, value: float) -> float:
        """The search minimises this. It is its own inverse."""
        return value if self.side == "lower" else 0.0 - value

    def check(self, rows: Rows) -> Agreement | Refutation:
        return self.engine.check(self.budget, [*self._linear, *rows])

    def solve(self, rows: Rows) -> Bound | None:
        return self.bound(self.term, self.side, rows)

    def bound(self, term: Conditional, side: Side, rows: Rows) -> Bound | None:
        return self.engine.bound(term, side, self.budget, [*self._linear, *rows], outer=True)

    def walls(self, box: Box) -> Rows:
        """The box itself."""
        return [Assessment(source, axis, *box[axis]) for axis, source in self._axes.items()]

    def relaxation(self, box: Box) -> Rows:
        """What the links imply throughout the box. Most of them are the same as in the last box."""
        rows = self.walls(box)
        for index, link in enumerate(self.links):
            self.budget.check()
            ranges = [box[axis] for axis in link.axes]
            if index not in self._envelopes or self._envelopes[index][0] != ranges:
                self._envelopes[index] = ranges, list(link.envelope(box))
            rows += self._envelopes[index][1]
        return rows

    def read(self, bound: Bound) -> Point | None:
        """The solution, with its deeper layers if a link needs them. None if those prove that there is none."""
        point = estimates(bound, self._readings)
        if all(link.is_decided(point) for link in self.links):
            return point
        member = member_at(bound, self.budget)
        return self.point_of(member) if member else None

    def point_of(self, member: Agreement) -> Point:
        return Point({term: float(value) for term in self._readings if (value := member.probability(term)) is not None})

    def violated(self, point: Point) -> list[Link]:
        """The worst first."""
        shortfalls = [(link.shortfall(point), link) for link in self.links]
        return [link for amount, link in sorted(shortfalls, key=lambda pair: -pair[0]) if amount]


def member_at(bound: Bound | None, budget: Budget) -> Agreement | None:
    """All the layers of a solution, exactly."""
    witness = bound and bound.witness(budget)
    return witness if isinstance(witness, Agreement) else None


def estimates(bound: Bound, terms: Iterable[Conditional]) -> Point:
    return Point({term: value for term in terms if (value := bound.estimate(term)) is not None})


def implied_range(side: Side, bound: Bound) -> Range:
    """What a bound proves, rounded outwards by more than floating point can have lost."""
    if side == "lower":
        return Range(Fraction(bound.value * (1 - 1e-15)), Fraction(1))
    return Range(Fraction(0), Fraction(min(bound.value + 3e-16, 1)))
