"""Bound tightening: shrink a box to where its own relaxation has solutions."""

from collections.abc import Iterable

from coherence_service.comparisons.boxes import Box, Point
from coherence_service.comparisons.programs import Programs, Rows, estimates, implied_range
from coherence_service.language.statements import Conditional
from coherence_service.linear.engine import Side

SIDES: tuple[Side, Side] = ("lower", "upper")

WORTHWHILE = 0.05
"""A wall is left alone when a known solution lies within this share of the width from it."""


def tightened(programs: Programs, box: Box, axes: Iterable[Conditional], known: Point, cutoff: Rows) -> Box | None:
    """None if the box has no solution that meets the cutoff."""
    axes, points = list(dict.fromkeys(axes)), [known]
    for axis in axes:
        for end, side in enumerate(SIDES):
            wall, width = float(box[axis][end]), box[axis].width
            if not width or any(axis in point and abs(point[axis] - wall) <= WORTHWHILE * width for point in points):
                continue
            if not (bound := programs.bound(axis, side, [*programs.relaxation(box), *cutoff])):
                return None
            points.append(estimates(bound, axes))
            box = box.narrowed(axis, implied_range(side, bound))
            if box[axis].lower > box[axis].upper:
                return None
    return box
