"""A comparison, `P(left) >= f(P(right))` or `<=`, and the linear statements that stand in for it.

Write t for `P(A' | B')` on the right and `A | B` for the left. In any layer that holds both conditions,
`x(A and B) >= f(t) x(B)` and `x(A' and B') = t x(B')`. A range of t makes the first linear. A range of the ratio
`x(B) / x(B')` as well gives the envelopes of McCormick (1976), whose error falls with the square of the box's size.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from coherence_service.comparisons.boxes import Box, Point, Range, axis_of
from coherence_service.comparisons.links import Link, Row, beyond_rounding
from coherence_service.language.formulas import TRUE, all_of, any_of, conjuncts, negation
from coherence_service.language.statements import Assessment, Comparison, Conditional, Inequality, Source


class Line(NamedTuple):
    intercept: Fraction
    slope: Fraction

    def at(self, t: Fraction) -> Fraction:
        return self.intercept + self.slope * t


@dataclass(frozen=True)
class Ratio(Link):
    """`sign * (P(left) - f(P(right))) >= 0`, where f multiplies a probability, or its odds, by `factor`."""

    source: Source
    left: Conditional
    sign: int
    right: Conditional
    factor: Fraction = Fraction(1)
    odds: bool = False

    def f(self, t: Fraction) -> Fraction:
        return self.factor * t / (1 + (self.factor - 1) * t) if self.odds else self.factor * t

    def swapped(self) -> "Ratio":
        return replace(self, left=self.right, sign=-self.sign, right=self.left, factor=1 / self.factor)

    @cached_property
    def shares(self) -> tuple[Conditional, Conditional]:
        """The probabilities of the left and of the right condition, given that one of them holds."""
        left, right = list(conjuncts(self.left.condition)), list(conjuncts(self.right.condition))
        common = dict.fromkeys(right).keys() & left
        own = [all_of(*(part for part in parts if part not in common)) for parts in (left, right)]
        either = [] if TRUE in own or own[0] == negation(own[1]) else [any_of(*own)]
        union = all_of(*(part for part in right if part in common), *either)
        return Conditional(own[0], union), Conditional(own[1], union)

    @property
    def pivots(self) -> tuple[Conditional, ...]:
        return (self.right,)

    @cached_property
    def axes(self) -> tuple[Conditional, ...]:
        left, right = self.shares
        mirrored = left.event == negation(right.event)
        return self.right, *(share for share in ([left] if mirrored else self.shares) if share.event != TRUE)

    @cached_property
    def terms(self) -> tuple[Conditional, ...]:
        """Each side's event and each side's condition, given that one of the conditions holds."""
        return tuple(
            term
            for share, side in zip(self.shares, (self.left, self.right), strict=True)
            for term in (Conditional(all_of(*conjuncts(share.event), side.event), share.condition), share)
        )

    @property
    def readings(self) -> tuple[Conditional, ...]:
        return self.left, *self.shares, *self.axes

    @property
    def is_linear(self) -> bool:
        """Probabilities under one condition are in proportion to masses, so `proportion` is the whole link."""
        return self.left.condition == self.right.condition and not self.odds

    def proportion(self) -> Inequality:
        return self.combined(Fraction(1), Fraction(0), -self.factor)

    def share_ranges(self, box: Box) -> tuple[Range, Range]:
        return box[self.shares[0]], box[self.shares[1]]

    def shares_at(self, point: Point) -> tuple[float, float]:
        return point[self.shares[0]], point[self.shares[1]]

    def is_decided(self, point: Point) -> bool:
        return self.left in point and self.right in point

    def shortfall(self, point: Point) -> float:
        if self.left not in point or self.right not in point:
            return 0.0
        limit = float(self.f(Fraction(point[self.right])))
        return beyond_rounding(self.sign * (limit - point[self.left]), limit)

    def violation(self, point: Point) -> float:
        return self.shortfall(point) * point[self.shares[0]] * point[self.shares[1]]

    def hint(self, point: Point, box: Box) -> Point:
        """When the sides lie in different layers, no envelope draws t towards the left side."""
        if all(self.shares_at(point)) or not self.shortfall(point):
            return Point()
        return Point({self.right: float(box[self.right].clip(self.swapped().f(Fraction(point[self.left]))))})

    def restriction(self, box: Box) -> Iterator[Row]:
        lower, upper = box[self.right]
        yield Assessment(self.source, self.right, *((None, upper) if self.sign > 0 else (lower, None)))
        yield self.limit(lower if self.sign > 0 else upper)

    def limit(self, t: Fraction) -> Inequality:
        """The left side is beyond f(t)."""
        payoffs = ((Fraction(self.sign), self.left.event), (-self.sign * self.f(t), TRUE))
        return Inequality(self.source, self.left.condition, payoffs)

    def combined(self, *amounts: Fraction) -> Inequality:
        """A combination of `terms` has the link's sign."""
        payoffs = (
            (amount if self.sign > 0 else -amount, term.event)
            for amount, term in zip(amounts, self.terms, strict=False)
            if amount
        )
        return Inequality(self.source, self.shares[0].condition, tuple(payoffs))

    def envelope(self, box: Box) -> Iterator[Row]:
        t = box[self.right]
        near, far = t[:: self.sign]
        yield self.limit(near)
        if near == far:
            return
        if self.sign > 0 and self.f(far) > 1:
            yield Assessment(self.source, self.right, None, 1 / self.factor)
        left, right = self.share_ranges(box)
        for line in self.lines(t):
            for corner, shares in ((near, (left.lower, right.upper)), (far, (left.upper, right.lower))):
                if all(shares):
                    yield self.plane(line, corner, *shares)

    def plane(self, line: Line, t: Fraction, left_share: Fraction, right_share: Fraction) -> Inequality:
        """The link with a line in place of f, made linear around one value of t and of the shares."""
        slope = line.slope * left_share / right_share
        return self.combined(Fraction(1), -line.at(t), -slope, slope * t)

    def tangent_planes(self, point: Point) -> Iterator[Row]:
        t, left, right = map(Fraction, (point[self.right], *self.shares_at(point)))
        if left and right:
            yield self.plane(self.tangent(t), t, left, right)
        else:
            yield from self.across_layers(t)

    def across_layers(self, t: Fraction) -> Iterator[Row]:
        """With one share at 0 there is no tangent plane, and t stays where it is."""
        return self.restriction(Box({self.right: Range(t, t)}))

    def lines(self, t: Range) -> list[Line]:
        """Lines that the left side is beyond whenever it is beyond f, for t in this range."""
        if not self.odds or t.lower == t.upper:
            return [self.tangent(t.lower)]
        if self.sign * (self.factor - 1) < 0:
            return [self.tangent(point) for point in (t.lower, (t.lower + t.upper) / 2, t.upper)]
        slope = (self.f(t.upper) - self.f(t.lower)) / (t.upper - t.lower)
        return [Line(self.f(t.lower) - slope * t.lower, slope)]

    def tangent(self, t: Fraction) -> Line:
        if not self.odds:
            return Line(Fraction(0), self.factor)
        slope = self.factor / (1 + (self.factor - 1) * t) ** 2
        return Line(self.f(t) - slope * t, slope)


SIGNS = {">=": (1,), "<=": (-1,), "=": (1, -1)}


def comparison_links(comparison: Comparison, stated: Box) -> list[Ratio]:
    """A side that the model fixes goes to the right, where it makes the link linear."""
    left, right = axis_of(comparison.left), axis_of(comparison.right)
    odds = comparison.odds and comparison.factor != 1
    links = [
        Ratio(comparison.source, left, sign, right, comparison.factor, odds) for sign in SIGNS[comparison.relation]
    ]
    return links if stated[left].width else [link.swapped() for link in links]
