"""From a relaxation's solution to a member of the agreeing class near it.

Fixing each pivot makes the links linear, so any solution of that program agrees. Good values come from the
relaxation, or from Newton's method when the links leave little slack. Where they are irrational, ranges so thin that
every link holds within the tolerance take their place.
"""

import math
from fractions import Fraction

from coherence_service.comparisons.boxes import Box, Point, Range
from coherence_service.comparisons.programs import Programs, Rows

THINNESS = 3e-11
"""Half the width of a thin range, relative to the smaller of t and 1 - t."""

NEWTON_STEPS = 9


def restriction(programs: Programs, box: Box, point: Point, thinness: float = 0) -> Rows:
    """Linear statements that imply the links, with each pivot at the point's value."""
    ranges = {pivot: box[pivot] for link in programs.links for pivot in link.pivots}
    for pivot, limits in ranges.items():
        t = point[pivot]
        ranges[pivot] = limits.around(_intended(t, limits), Fraction(thinness * min(t, 1 - t)))
    fixed = Box(ranges)
    return list(dict.fromkeys(row for link in programs.links for row in link.restriction(fixed)))


def _intended(value: float, limits: Range) -> Fraction:
    """The rational number that a float most likely stands for."""
    for candidate in (Fraction(value).limit_denominator(100_000), *limits):
        if abs(float(candidate) - value) <= 1e-13 * float(limits.upper):
            return candidate
    return Fraction(value)


def newton(programs: Programs, box: Box, point: Point) -> Point:
    """Solve again and again with each link's tangent plane at the last solution, until that meets them all.

    Once a step fails to halve the shortfall, the moves are held in proportion to it, or the solutions could jump
    between corners for ever.
    """
    radius, stride, last = 1.0, 4.0, math.inf
    for _ in range(NEWTON_STEPS):
        if not (violated := programs.violated(point)):
            break
        shortfall = violated[0].shortfall(point)
        if radius < 1 or shortfall > last / 2:
            radius = min(stride * shortfall, radius / 3, 0.1)
        planes = [plane for link in programs.links for plane in link.tangent_planes(point)]
        bound = programs.solve([*programs.walls(box.near(point, radius)), *planes])
        if bound and (following := programs.read(bound)) is not None:
            point, last = following, shortfall
        elif radius < 1 and stride < 100:
            radius, stride = min(24 * radius, 0.9), 8 * stride
        else:
            break
    return point
