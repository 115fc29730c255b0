"""Independence step by step: an event keeps its margin, given a pattern of some of the others."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from math import prod
from typing import NamedTuple

from coherence_service.comparisons.boxes import CERTAIN, Box, Point, Range, axis_of
from coherence_service.comparisons.ratios import Ratio
from coherence_service.language.formulas import Formula, Not
from coherence_service.language.statements import Conditional, Inequality

VISIBLE_SHARE = 1e-11


class Factor(NamedTuple):
    """One of the independent events, or its negation."""

    margin: Conditional
    is_affirmed: bool

    def within(self, box: Box) -> Range:
        return box[self.margin] if self.is_affirmed else box[self.margin].mirrored()

    def at(self, point: Point) -> float:
        return point[self.margin] if self.is_affirmed else 1 - point[self.margin]


def factor_of(part: Formula, condition: Formula) -> Factor:
    return Factor(axis_of(Conditional(affirmed(part), condition)), part == affirmed(part))


def affirmed(formula: Formula) -> Formula:
    return formula.part if isinstance(formula, Not) else formula


@dataclass(frozen=True)
class Product(Ratio):
    """It speaks only of the layer of its right condition, so it lapses where the pattern has no mass in that layer.

    The pattern's share is the product of its `factors`, so the search need only divide the margins.
    """

    factors: tuple[Factor, ...] = ()

    @cached_property
    def axes(self) -> tuple[Conditional, ...]:
        return self.right, *(factor.margin for factor in self.factors)

    def limit(self, t: Fraction) -> Inequality:
        return self.combined(Fraction(1), -t)

    def across_layers(self, t: Fraction) -> Iterator[Inequality]:
        yield self.limit(t)

    def share_ranges(self, box: Box) -> tuple[Range, Range]:
        lowers, uppers = zip(*(factor.within(box) for factor in self.factors), strict=True)
        return Range(Fraction(prod(lowers)), Fraction(prod(uppers))), CERTAIN

    def shares_at(self, point: Point) -> tuple[float, float]:
        """Those of the product law. Tangent planes at one such law never contradict each other."""
        return prod(factor.at(point) for factor in self.factors), 1

    def is_decided(self, point: Point) -> bool:
        return self.right in point

    def shortfall(self, point: Point) -> float:
        return super().shortfall(point) if point[self.shares[0]] > VISIBLE_SHARE else 0.0
