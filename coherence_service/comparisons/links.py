"""What the search needs from a nonlinear tie between probabilities."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from coherence_service.comparisons.boxes import Box, Point
from coherence_service.language.statements import Assessment, Conditional, Inequality, Source

Row = Assessment | Inequality


class Link(ABC):
    """Ties `left` to a function of other probabilities, in a way that is linear once the `pivots` are fixed."""

    source: Source
    left: Conditional

    @property
    @abstractmethod
    def pivots(self) -> tuple[Conditional, ...]: ...

    @property
    def axes(self) -> tuple[Conditional, ...]:
        """The probabilities whose ranges decide how close the envelope is."""
        return self.pivots

    @property
    @abstractmethod
    def terms(self) -> tuple[Conditional, ...]:
        """The probabilities that its rows combine."""

    @property
    def readings(self) -> tuple[Conditional, ...]:
        """The probabilities that it looks up in a point."""
        return self.left, *self.axes

    @abstractmethod
    def envelope(self, box: Box) -> Iterable[Row]:
        """What the link implies throughout the box."""

    @abstractmethod
    def restriction(self, box: Box) -> Iterable[Row]:
        """Rows that imply the link, to within the width of the pivots' ranges."""

    @abstractmethod
    def tangent_planes(self, point: Point) -> Iterable[Row]:
        """The link to first order around a point."""

    @abstractmethod
    def shortfall(self, point: Point) -> float:
        """By how much the left side misses its limit, if by more than rounding. 0 if the point cannot tell."""

    def violation(self, point: Point) -> float:
        """The shortfall once the link is multiplied out, with a mass of 1 on its conditions together."""
        return self.shortfall(point)

    def is_decided(self, point: Point) -> bool:
        return all(pivot in point for pivot in self.pivots)

    def hint(self, point: Point, box: Box) -> Point:
        """Better values for the pivots than the point's own, if the left side suggests any."""
        return Point()


def beyond_rounding(shortfall: float, size: float) -> float:
    return shortfall if shortfall > 1e-12 * size else 0.0
