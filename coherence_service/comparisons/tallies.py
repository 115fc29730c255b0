"""Independence in one step: the chance that so many of the events hold is a polynomial in their margins."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import chain, product
from math import prod
from typing import TypeVar

from coherence_service.comparisons.boxes import Box, Point, Range
from coherence_service.comparisons.links import Link, Row, beyond_rounding
from coherence_service.comparisons.products import Factor
from coherence_service.language.formulas import TRUE, negation
from coherence_service.language.statements import Assessment, Conditional, Inequality, Source

Number = TypeVar("Number", Fraction, float)

MAX_CORNERED_FACTORS = 7
MAX_ENVELOPED_FACTORS = 30
ROUNDING = 1e-14
"""More than floating point loses on a plane, for each pair of factors."""


@dataclass(frozen=True)
class Tally(Link):
    """`left` is the probability that from `least` to `most` of the factors hold."""

    source: Source
    left: Conditional
    factors: tuple[Factor, ...]
    least: int
    most: int

    @cached_property
    def pivots(self) -> tuple[Conditional, ...]:
        return tuple(factor.margin for factor in self.factors)

    @property
    def terms(self) -> tuple[Conditional, ...]:
        return self.left, *self.pivots

    def envelope(self, box: Box) -> Iterator[Row]:
        """Its range, and in a small box also its tangent plane, give or take the remainder of Taylor's formula."""
        limits = self._range(box)
        yield Assessment(self.source, self.left, *limits)
        if limits.width and self.least == len(self.factors) <= MAX_ENVELOPED_FACTORS:
            yield from self._product_planes(box)
            return
        # No mixed second derivative is over 2 in size, and the others vanish.
        remainder = (sum(box[margin].width for margin in self.pivots) / 2) ** 2 + ROUNDING * len(self.factors) ** 2
        if remainder < limits.width:
            yield from self._planes(Point({margin: float(sum(box[margin]) / 2) for margin in self.pivots}), remainder)

    def restriction(self, box: Box) -> Iterator[Row]:
        yield from (Assessment(self.source, margin, *box[margin]) for margin in self.pivots)
        yield Assessment(self.source, self.left, *self._range(box))

    def tangent_planes(self, point: Point) -> Iterator[Row]:
        return self._planes(point, 0)

    def shortfall(self, point: Point) -> float:
        value = self._value(point)
        return beyond_rounding(abs(value - point[self.left]), value) if self.left in point else 0.0

    def hint(self, point: Point, box: Box) -> Point:
        """A tally at an end of its range calls for the corner of the box where it has that value."""
        for corner in self._corners(box):
            value = self._chance([float(chance) for chance in corner])
            if abs(point[self.left] - value) <= 1e-6 * min(value, 1 - value):
                pairs = zip(self.factors, corner, strict=True)
                return Point({each.margin: float(t if each.is_affirmed else 1 - t) for each, t in pairs})
        return Point()

    def _corners(self, box: Box) -> list[tuple[Fraction, ...]]:
        """The factors' chances in some corners, among which are its extremes. None if they would be too many."""
        ranges = [factor.within(box) for factor in self.factors]
        if not self.least or self.most >= len(ranges):
            return list(zip(*ranges, strict=True))  # it rises with every factor, or falls with every one
        return list(product(*map(sorted, map(set, ranges)))) if len(ranges) <= MAX_CORNERED_FACTORS else []

    def _range(self, box: Box) -> Range:
        if values := [self._chance(corner) for corner in self._corners(box)]:
            return Range(min(values), max(values))
        lowers, uppers = zip(*(factor.within(box) for factor in self.factors), strict=True)
        return Range(self._chance(lowers, uppers), self._chance(uppers, lowers))

    def _chance(self, chances: Sequence[Number], others: Sequence[Number] = ()) -> Number:
        """That of enough factors, less that of too many, which may be taken at other chances."""
        return _at_least(self.least, chances) - _at_least(self.most + 1, others or chances)

    def _value(self, point: Point) -> float:
        return self._chance([factor.at(point) for factor in self.factors])

    def _product_planes(self, box: Box) -> Iterator[Inequality]:
        """A product is above its tangent planes at the least and the greatest corner.

        It is below a plane through both, whose slopes are those met on raising the factors one after another.
        """
        low, high = zip(*(factor.within(box) for factor in self.factors), strict=True)
        events = [each.margin.event if each.is_affirmed else negation(each.margin.event) for each in self.factors]
        for sign, earlier, later in ((1, low, low), (1, high, high), (-1, high, low), (-1, low, high)):
            slopes = [prod(earlier[:index]) * prod(later[index + 1 :]) for index in range(len(events))]
            intercept = prod(earlier) - sum(slope * t for slope, t in zip(slopes, earlier, strict=True))
            amounts = (sign * Fraction(amount) for amount in (-intercept, 1, *(-slope for slope in slopes)))
            terms = zip(amounts, (TRUE, self.left.event, *events), strict=True)
            yield Inequality(self.source, self.left.condition, tuple(terms))

    def _planes(self, point: Point, remainder: float) -> Iterator[Inequality]:
        point = Point({margin: point[margin] for margin in self.pivots})
        slopes = [self._value(Point(point | {t: 1.0})) - self._value(Point(point | {t: 0.0})) for t in point]
        intercept = self._value(point) - sum(slope * t for slope, t in zip(slopes, point.values(), strict=True))
        for sign in (1, -1):
            amounts = [remainder - sign * intercept, sign, *(-sign * slope for slope in slopes)]
            terms = zip(map(Fraction, amounts), (TRUE, *(term.event for term in self.terms)), strict=True)
            yield Inequality(self.source, self.left.condition, tuple(terms))


def _at_least(count: int, chances: Sequence[Number]) -> Number:
    """The chance that so many independent events hold, which is that few enough of them fail."""
    zero: Number = 0 * chances[0]
    if not 0 < count <= len(chances):
        return zero + (count == 0)
    by_failures: list[Number] = [zero + 1] + [zero] * (len(chances) - count)
    for chance in chances:
        earlier: Iterator[tuple[Number, Number]] = zip(by_failures, chain([zero], by_failures), strict=False)
        by_failures = [same * chance + fewer * (1 - chance) for same, fewer in earlier]
    return sum(by_failures, zero)
