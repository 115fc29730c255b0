"""The one-shot linear relaxation of Capotorti (2005), (18) to (20).

The paper adds an unknown `y = t x` for each atom, held between `l x` and `u x`, where `[l, u]` is the extension of the
linear statements to the right side t. Only the sums of y over the two conditions matter. Eliminating them leaves two
rows a link, with the same solutions in x and no new unknowns. For odds, lines that bound f stand in for the factor.
"""

from collections.abc import Iterator
from fractions import Fraction

from coherence_service.comparisons.boxes import Box
from coherence_service.comparisons.links import Link, Row
from coherence_service.comparisons.programs import Programs, Rows, implied_range
from coherence_service.comparisons.ratios import Ratio
from coherence_service.comparisons.tightening import SIDES
from coherence_service.language.formulas import all_of, negation
from coherence_service.language.statements import Inequality


def paper_rows(programs: Programs) -> Rows | None:
    """None if the linear statements turn out to be incoherent."""
    box = Box({})
    for axis in dict.fromkeys(pivot for link in programs.links for pivot in link.pivots):
        for side in SIDES:
            if not (bound := programs.bound(axis, side, [])):
                return None
            box = box.narrowed(axis, implied_range(side, bound))
    return [*programs.walls(box), *(row for link in programs.links for row in _rows(link, box))]


def _rows(link: Link, box: Box) -> Iterator[Row]:
    if not isinstance(link, Ratio):
        yield from link.envelope(box)
        return
    near, far = box[link.right][:: link.sign]
    yield link.limit(near)
    left_event, left, right_event, right = (term.event for term in link.terms)
    for line in link.lines(box[link.right]):
        # y has all of the right event's mass, less what the atoms outside the left condition can take.
        terms = (
            (Fraction(1), left_event),
            (-line.intercept, left),
            (-line.slope, right_event),
            (-line.slope * near, all_of(left, negation(right))),
            (line.slope * far, all_of(right, negation(left))),
        )
        yield Inequality(link.source, link.shares[0].condition, tuple((link.sign * c, event) for c, event in terms))
