"""The links that independence makes: an event keeps its margin whatever is known of the others."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from coherence_service.comparisons.boxes import CERTAIN, Box, Point, Range
from coherence_service.comparisons.links import Link
from coherence_service.formulas import Count, Formula, Not, all_of, conjuncts
from coherence_service.statements import Conditional, Inequality, Source

SLACK = 1e-12
"""More than the relative error of a share that is worked out in floating point."""

TINY = 1e-250
"""Below this, a share may have lost digits to underflow."""

VISIBLE_SHARE = 1e-11


class Step(NamedTuple):
    """An event, given that exactly `count` of some others (or their negations) are true."""

    event: Formula
    before: tuple[Formula, ...]
    count: int


@dataclass(frozen=True)
class Product(Link):
    """It speaks only of the layer of its right condition, so it lapses where its left one has no mass in that layer.

    The left share follows from the margins in `factors`, each with whether its event is affirmed.
    """

    factors: tuple[tuple[Conditional, bool], ...] = ()
    count: int = 0

    @cached_property
    def axes(self) -> tuple[Conditional, ...]:
        return self.right, *(margin for margin, _ in self.factors)

    def limit(self, t: Fraction) -> Inequality:
        return self.combined(Fraction(1), -t)

    def share_ranges(self, box: Box) -> tuple[Range, Range]:
        lower = self._share(lambda margin: (float(box[margin].lower), float(1 - box[margin].upper)))
        upper = self._share(lambda margin: (float(box[margin].upper), float(1 - box[margin].lower)))
        return Range(
            Fraction(lower * (1 - SLACK) if lower > TINY else 0), Fraction(min(1, max(upper, TINY) * (1 + SLACK)))
        ), CERTAIN

    def shares_at(self, point: Point) -> tuple[float, float]:
        """Those of the product law. Tangent planes at one such law never contradict each other."""
        return self._share(lambda margin: (point[margin], 1 - point[margin])), 1

    def is_decided(self, point: Point) -> bool:
        return self.right in point

    def shortfall(self, point: Point) -> float:
        return super().shortfall(point) if self.left in point and point[self.shares[0]] > VISIBLE_SHARE else 0.0

    def _share(self, chances: Callable[[Conditional], tuple[float, float]]) -> float:
        """The chance that so many factors hold, from each margin's chance of being true and of being false."""
        by_failures = [1.0] + [0.0] * (len(self.factors) - self.count)
        for margin, is_affirmed in self.factors:
            holds, fails = chances(margin)[:: 1 if is_affirmed else -1]
            by_failures = [
                same * holds + fewer * fails for same, fewer in zip(by_failures, [0, *by_failures], strict=False)
            ]
        return by_failures[-1]


def product_links(source: Source, margins: Mapping[Formula, Conditional], step: Step) -> list[Link]:
    right = margins[step.event]
    known = Count(step.before, step.count, step.count)
    left = Conditional(step.event, all_of(*conjuncts(right.condition), *conjuncts(known)))
    factors = tuple((margins[affirmed(part)], part == affirmed(part)) for part in step.before)
    return [Product(source, left, sign, right, factors=factors, count=step.count) for sign in (1, -1)]


def affirmed(formula: Formula) -> Formula:
    return formula.part if isinstance(formula, Not) else formula
