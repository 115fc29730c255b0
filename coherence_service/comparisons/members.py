"""From a relaxation's solution to a member of the agreeing class near it.

Fixing each right side makes the links linear, so any solution of that program agrees. Good values come from the
relaxation, or from Newton's method when equalities leave no slack. Where they are irrational, a range so thin that it
keeps every link within the tolerance takes their place.
"""

from collections.abc import Iterator, Mapping
from fractions import Fraction

from coherence_service.comparisons.boxes import Box, Range
from coherence_service.comparisons.links import Link
from coherence_service.comparisons.programs import Point, Programs, Rows
from coherence_service.statements import Assessment, Conditional, Inequality

THINNESS = 4e-11
"""Half the width of a thin range, relative to the smaller of t and 1 - t."""

NEWTON_STEPS = 8


def restrictions(programs: Programs, box: Box, point: Point) -> Iterator[Rows]:
    """Linear statements that imply the links, the cheapest attempt first."""
    yield _restriction(programs, _fixed(programs, box, point, 0))
    if polished := _newton(programs, box, point):
        if polished is not point:
            yield _restriction(programs, _fixed(programs, box, polished, 0))
        yield _restriction(programs, _fixed(programs, box, polished, THINNESS))


def _fixed(programs: Programs, box: Box, point: Point, thinness: float) -> dict[Conditional, Range]:
    ranges = {}
    for axis in dict.fromkeys(link.right for link in programs.links):
        t = point.values[axis]
        margin, centre = Fraction(thinness * min(t, 1 - t)), _intended(t, box[axis])
        ranges[axis] = Range(box[axis].clip(centre - margin), box[axis].clip(centre + margin))
    return ranges


def _intended(value: float, limits: Range) -> Fraction:
    """The rational number that a float most likely stands for."""
    for candidate in (Fraction(value).limit_denominator(100_000), *limits):
        if abs(float(candidate) - value) <= 1e-13 * max(value, float(limits.upper)):
            return candidate
    return Fraction(value)


def _restriction(programs: Programs, ranges: Mapping[Conditional, Range]) -> Rows:
    rows: Rows = []
    for link in programs.links:
        lower, upper = ranges[link.right]
        if link.sign > 0:
            rows += [Assessment(link.source, link.right, None, upper), link.limit(lower)]
        else:
            rows += [Assessment(link.source, link.right, lower, None), link.limit(upper)]
    return rows


def _newton(programs: Programs, box: Box, point: Point) -> Point | None:
    """Solve again and again with each link's tangent plane at the last solution, until that meets them all."""
    walls = programs.walls(box)
    for _ in range(NEWTON_STEPS):
        if not point.violated(programs.links):
            return point
        bound = programs.solve([*walls, *(_tangent_plane(link, point) for link in programs.links)])
        if not (following := bound and programs.read(bound)):
            return None
        point = following
    return point


def _tangent_plane(link: Link, point: Point) -> Inequality:
    t, left, right = (Fraction(point.values[term]) for term in (link.right, *link.shares))
    return link.plane(link.tangent(t), t, left, right) if left and right else link.limit(t)
