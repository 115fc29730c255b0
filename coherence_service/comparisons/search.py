"""Branch and bound over boxes. The most promising box gives the outer bound, and the best member the inner one."""

import heapq
import math
import os
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import count

from coherence_service.comparisons.boxes import Box, Range
from coherence_service.comparisons.links import Link
from coherence_service.comparisons.members import restrictions
from coherence_service.comparisons.programs import Point, Programs, Rows
from coherence_service.layers import Agreement, Bound
from coherence_service.statements import Assessment, Source

K = lambda n, d: float(os.environ.get(n, d))


@dataclass(order=True)
class Node:
    """No member in the box scores under `score`. Among equals the newest comes first, so the search dives."""

    score: float
    age: int
    box: Box = field(compare=False)
    point: Point = field(compare=False)
    tighten: bool = field(compare=False)


class Search:
    """Its state is valid whenever the budget ends."""

    def __init__(self, programs: Programs) -> None:
        self.programs = programs
        self.member: Agreement | None = None
        self.inner = math.inf
        self.outer = programs.score(0.0 if programs.side == "lower" else 1.0)
        self.sources: set[Source] | None = set()
        self._ages = count(0, -1)

    def offer(self, member: Agreement) -> None:
        value = member.probability(self.programs.term)
        if value is not None and (score := self.programs.score(float(value))) < self.inner:
            self.member, self.inner = member, score

    def run(self, box: Box, gap: float) -> None:
        """Until the bounds meet within the gap. Both are infinite at the end if no member exists."""
        nodes = self._nodes([box], self.outer, tighten=True)
        while True:
            self.outer = min(nodes[0].score, self.inner) if nodes else self.inner
            if not nodes or self._closes(self.outer, gap):
                return
            node = heapq.heappop(nodes)
            self._look_for_member(node, gap)
            for child in [node] if self._closes(node.score, gap) else self._divide(node):
                heapq.heappush(nodes, child)

    def _closes(self, score: float, gap: float) -> bool:
        return self.member is not None and self.inner - score <= gap

    def _nodes(self, boxes: list[Box], floor: float, tighten: bool) -> list[Node]:
        nodes = []
        for box in boxes:
            bound = self._noted(self.programs.solve(self.programs.relaxation(box)))
            if point := bound and self.programs.read(bound):
                assert bound
                score = max(floor, self.programs.score(bound.value))
                nodes.append(Node(score, next(self._ages), box, point, tighten))
            else:
                self.sources = None
        return nodes

    def _noted(self, bound: Bound | None) -> Bound | None:
        self.sources = None if bound is None or self.sources is None else self.sources | set(bound.sources)
        return bound

    def _look_for_member(self, node: Node, gap: float) -> None:
        programs = self.programs
        for rows in restrictions(programs, node.box, node.point):
            bound = programs.solve(rows)
            if bound and programs.score(bound.value) < self.inner - 1e-9:
                witness = bound.witness(programs.budget)
                if isinstance(witness, Agreement):
                    self.offer(witness)
            if self._closes(node.score, gap):
                return

    def _divide(self, node: Node) -> list[Node]:
        links = node.point.violated(self.programs.links) or self.programs.links
        if node.tighten:
            box = self._tightened(node.box, links)
            children = self._nodes([box] if box else [], node.score, tighten=False)
            for child in children:
                child.tighten = self._progress(node, child)
            return children
        axis = max(links[0].axes, key=lambda axis: node.box[axis].width)
        lower, upper = node.box[axis]
        place = (node.point.values[axis] - float(lower)) / (node.box[axis].width or 1)
        cut = lower + (upper - lower) * Fraction(round(256 * min(max(place, 0.2), 0.8)), 256)
        halves = [node.box.narrowed(axis, half) for half in (Range(lower, cut), Range(cut, upper))]
        return self._nodes(halves, node.score, tighten=bool(K("TT", 1)))

    def _progress(self, node, child):
        return child.score - node.score > K("PR", 0.2) * (self.inner - node.score)

    def _tightened(self, box: Box, links: list[Link]) -> Box | None:
        """The box without the parts of these links' axes that hold no better member than the best so far."""
        for axis in dict.fromkeys(axis for link in links for axis in link.axes):
            if not box[axis].width:
                continue
            rows = [*self.programs.relaxation(box), *self._cutoff(links[0].source)]
            self.sources = None
            if (limits := self.programs.range_of(axis, rows)) is None:
                return None
            box = box.narrowed(axis, limits)
            if box[axis].width < 0:
                return None
        return box

    def _cutoff(self, source: Source) -> Rows:
        if not self.member:
            return []
        value = Fraction(self.programs.score(self.inner))
        limits = (None, value) if self.programs.side == "lower" else (value, None)
        return [Assessment(source, self.programs.term, *limits)]
