"""Branch and bound over boxes. The most promising box gives the outer bound, and the best member the inner one."""

import heapq
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import count

from coherence_service.comparisons.boxes import Box, Point
from coherence_service.comparisons.links import Link
from coherence_service.comparisons.members import THINNESS, newton, restriction
from coherence_service.comparisons.programs import Programs, Rows, member_at
from coherence_service.comparisons.tightening import tightened
from coherence_service.language.statements import Assessment, Source
from coherence_service.linear.layers import Agreement
from service_runtime.errors import OutOfTime

MAX_BOXES = 20_000
"""The search stops here as if its time had ended, to bound its memory."""

PROGRESS = 0.2
"""A box is tightened again, and not yet split, when tightening closed this share of its gap."""

RELATIVE_GAP = 0.01
EXTRA_STEPS = 8
"""A gap of 1e-4 says nothing of a probability of 1e-6, so a few more steps go into a bound that is near 0 or 1."""


@dataclass(order=True)
class Node:
    """No member in the box scores under `score`. Among equals the newest comes first, so the search dives."""

    score: float
    age: int
    box: Box = field(compare=False)
    sources: tuple[Source, ...] = field(compare=False)
    point: Point = field(compare=False)
    tighten: bool = field(default=True, compare=False)


class Search:
    """`outer`, `inner` and `member` hold whenever the budget ends. `sources` are known until a box is divided."""

    def __init__(self, programs: Programs) -> None:
        self.programs = programs
        self.member: Agreement | None = None
        self.inner = math.inf
        self.outer = programs.score(0.0 if programs.side == "lower" else 1.0)
        self.sources: tuple[Source, ...] | None = ()
        self._open: list[Node] | None = None
        self._ages = count(0, -1)
        self._newton_pause = self._newton_failures = 0

    def offer(self, member: Agreement | None) -> None:
        value = member.probability(self.programs.term) if member else None
        if value is not None and (score := self.programs.score(float(value))) < self.inner:
            self.member, self.inner = member, score

    def run(self, box: Box, gap: float) -> None:
        """Until the bounds meet within the gap. Both are infinite at the end if no member exists.

        A run that was cut short goes on from its open boxes.
        """
        if self._open is None:
            self._open = self._nodes([box], self.outer)
            self.sources = self._open[0].sources if self._open else None
        nodes, extra_steps = self._open, EXTRA_STEPS
        while nodes:
            self.outer = min(nodes[0].score, self.inner)
            extra_steps -= self._closes(self.outer, gap)
            finer = RELATIVE_GAP * min(abs(self.inner), 1 - abs(self.inner))
            aim = min(gap, finer) if finer > 1e-12 and extra_steps > 0 else gap
            if self._closes(self.outer, aim):
                return
            if len(nodes) > MAX_BOXES:
                raise OutOfTime
            self._look_for_member(nodes[0], aim)
            if not self._closes(nodes[0].score, aim):
                children = self._divide(nodes[0])
                heapq.heappop(nodes)
                for child in children:
                    heapq.heappush(nodes, child)
        self.outer = self.inner

    def _closes(self, score: float, gap: float) -> bool:
        return self.member is not None and self.inner - score <= gap

    def _nodes(self, boxes: Iterable[Box], floor: float) -> list[Node]:
        """Without the boxes that prove empty."""
        programs, nodes = self.programs, []
        for box in boxes:
            bound = programs.solve(programs.relaxation(box))
            if bound and (point := programs.read(bound)) is not None:
                nodes.append(Node(max(floor, programs.score(bound.value)), next(self._ages), box, bound.sources, point))
        return nodes

    def _look_for_member(self, node: Node, gap: float) -> None:
        """Newton's method is dear, so it waits for more and more boxes while it brings nothing."""
        hints = {pivot: t for link in self.programs.links for pivot, t in link.hint(node.point, node.box).items()}
        if hints:
            self._attempt(node, Point(node.point | hints), 0)
        if not self._closes(node.score, gap):
            self._attempt(node, node.point, 0)
        self._newton_pause -= 1
        if self._closes(node.score, gap) or (self._newton_pause > 0 and self.programs.violated(node.point)):
            return
        before, point = self.inner, newton(self.programs, node.box, node.point)
        if point is not node.point:
            self._attempt(node, point, 0)
        if not self._closes(node.score, gap):
            self._attempt(node, point, THINNESS)
        self._newton_failures = 0 if self.inner < before else self._newton_failures + 1
        self._newton_pause = 2 * self._newton_failures

    def _attempt(self, node: Node, point: Point, thinness: float) -> None:
        """Exact layers are worked out only for a solution that narrows the gap noticeably."""
        programs = self.programs
        bound = programs.solve(restriction(programs, node.box, point, thinness))
        if bound and programs.score(bound.value) - node.score < 0.99 * (self.inner - node.score):
            self.offer(member_at(bound, programs.budget))

    def _divide(self, node: Node) -> list[Node]:
        self.sources = None
        if not (links := self._to_blame(node)):
            return []
        if not node.tighten:
            axis = max(links[0].axes, key=lambda axis: node.box[axis].width)
            halves = node.box[axis].split_near(node.point[axis])
            return self._nodes([node.box.narrowed(axis, half) for half in halves], node.score)
        axes = (axis for link in links for axis in link.axes)
        box = tightened(self.programs, node.box, axes, node.point, self._cutoff(links[0].source))
        children = self._nodes([box] if box else [], node.score)
        for child in children:
            child.tighten = child.score - node.score > PROGRESS * (self.inner - node.score)
        return children

    def _to_blame(self, node: Node) -> list[Link]:
        """The links that keep the box's solution from being a member, or none if the box proves empty."""
        programs = self.programs
        if links := programs.violated(node.point):
            return links
        if not (member := member_at(programs.solve(programs.relaxation(node.box)), programs.budget)):
            return []
        point = programs.point_of(member)
        return programs.violated(point) or sorted(
            programs.links, key=lambda link: -max(node.box[t].width for t in link.pivots)
        )

    def _cutoff(self, source: Source) -> Rows:
        """Only members at least as good as the best so far matter."""
        if not self.member:
            return []
        value = Fraction(self.programs.score(self.inner))
        limits = (None, value) if self.programs.side == "lower" else (value, None)
        return [Assessment(source, self.programs.term, *limits)]
