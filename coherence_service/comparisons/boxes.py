"""Ranges for some conditional probabilities, the axes along which the search divides a model."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import NamedTuple

from coherence_service.language.formulas import TRUE, Formula, Not, all_of, conjuncts, negation
from coherence_service.language.notation import formula_text
from coherence_service.language.statements import Assessment, Conditional


class Range(NamedTuple):
    lower: Fraction
    upper: Fraction

    @property
    def width(self) -> float:
        return float(self.upper - self.lower)

    def mirrored(self) -> "Range":
        return Range(1 - self.upper, 1 - self.lower)

    def clip(self, value: Fraction) -> Fraction:
        return min(max(value, self.lower), self.upper)

    def around(self, centre: Fraction, radius: Fraction) -> "Range":
        return Range(self.clip(centre - radius), self.clip(centre + radius))

    def split_near(self, value: float) -> tuple["Range", "Range"]:
        """Never close to an end, so that both parts shrink."""
        place = (value - float(self.lower)) / (self.width or 1)
        cut = self.lower + (self.upper - self.lower) * Fraction(round(256 * min(max(place, 0.2), 0.8)), 256)
        return Range(self.lower, cut), Range(cut, self.upper)


UNKNOWN = Range(Fraction(0), Fraction(1))
CERTAIN = Range(Fraction(1), Fraction(1))


class Box:
    """Knows each range from both sides, since that of `not E | C` is the mirror of that of `E | C`."""

    def __init__(self, ranges: Mapping[Conditional, Range]) -> None:
        self._ranges = dict(ranges)

    @classmethod
    def stated(cls, assessments: Iterable[Assessment]) -> "Box":
        box = cls({})
        for assessment in assessments:
            upper = UNKNOWN.upper if assessment.upper is None else assessment.upper
            box._narrow(axis_of(assessment.term), Range(assessment.lower or UNKNOWN.lower, upper))
        return box

    def __getitem__(self, axis: Conditional) -> Range:
        return CERTAIN if axis.event == TRUE else self._ranges.get(axis, UNKNOWN)

    def narrowed(self, axis: Conditional, limits: Range) -> "Box":
        box = Box(self._ranges)
        box._narrow(axis, limits)
        return box

    def near(self, point: Mapping[Conditional, float], radius: float) -> "Box":
        return Box({axis: self[axis].around(Fraction(value), Fraction(radius)) for axis, value in point.items()})

    def _narrow(self, axis: Conditional, limits: Range) -> None:
        self._ranges[axis] = limits = Range(max(self[axis].lower, limits.lower), min(self[axis].upper, limits.upper))
        self._ranges[Conditional(negation(axis.event), axis.condition)] = limits.mirrored()


class Point(dict[Conditional, float]):
    """A solution's probabilities. One that no layer decides counts as 0."""

    def __missing__(self, term: Conditional) -> float:
        return 0.0


def axis_of(term: Conditional) -> Conditional:
    """One spelling for terms that differ only in the order and repetition of their conjuncts."""
    given = _parts(term.condition)
    return Conditional(_in_order(_parts(term.event) - given), _in_order(given))


def _parts(formula: Formula) -> set[Formula]:
    return {Not(_in_order(_parts(part.part))) if isinstance(part, Not) else part for part in conjuncts(formula)}


def _in_order(parts: set[Formula]) -> Formula:
    return all_of(*(sorted(parts, key=formula_text) if len(parts) > 1 else parts))
