"""The agreeing class of any statements, linear or not: whether it is empty, and how far a probability ranges in it."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

from coherence_service.comparisons.boxes import Box, axis_of
from coherence_service.comparisons.independence import needed_links
from coherence_service.comparisons.links import Link, comparison_links
from coherence_service.comparisons.programs import Programs
from coherence_service.comparisons.relaxation import paper_rows, violation
from coherence_service.comparisons.search import Search
from coherence_service.engine import Engine, Side
from coherence_service.formulas import TRUE
from coherence_service.layers import Agreement, Bound, Refutation
from coherence_service.statements import Assessment, Comparison, Conditional, Independence, Source, Statement
from service_runtime.budget import Budget
from service_runtime.errors import OutOfTime

DEFAULT_GAP = 1e-4
ACCURACY = 1e-9
"""That of a linear bound. A smaller gap is no gap."""

ANYTHING = Conditional(TRUE, TRUE)


@dataclass(frozen=True)
class Extreme:
    """No member of the class is beyond `value`, and the witness is a member within `gap` of it, if one was found."""

    value: float
    gap: float
    sources: tuple[Source, ...]
    witness: Callable[[Budget], Agreement | None]
    violation: float = 0.0


class AgreeingClass:
    """A call's `assessments` replace the stated ones. Use it from one thread at a time."""

    def __init__(self, statements: Iterable[Statement]) -> None:
        self._statements = tuple(statements)
        self._nonlinear = [each for each in self._statements if isinstance(each, Comparison | Independence)]
        self._structure = [each for each in self._statements if not isinstance(each, Assessment)]
        self._assessments = [each for each in self._statements if isinstance(each, Assessment)]
        self.linear = not self._nonlinear
        self._links = self._links_for(ANYTHING, self._assessments, self._stated)
        self.engine = Engine(self._statements, dict.fromkeys(term for link in self._links for term in link.terms))
        self._member: Agreement | None = None

    def check(self, budget: Budget, assessments: Sequence[Assessment] | None = None) -> Agreement | Refutation:
        """A member, as far as the statements' own terms can tell, or a proof that there is none.

        Raises `OutOfTime` if undecided. Only a linear model's refutation has stakes.
        """
        if self.linear:
            return self.engine.check(budget, assessments)
        programs, box = self._programs(ANYTHING, "lower", budget, assessments)
        search = Search(programs)
        search.run(box, math.inf)
        if search.member is None:
            return Refutation(self._blamed(programs, box), lambda _: ())
        if assessments is None:
            self._member = search.member
        return search.member

    def extreme(
        self,
        term: Conditional,
        side: Side,
        budget: Budget,
        assessments: Sequence[Assessment] | None = None,
        *,
        gap: float = DEFAULT_GAP,
        relaxed: bool = False,
    ) -> Extreme | None:
        """One bound of a term, or None if the class proves empty. A search that runs out of time widens its gap.

        With `relaxed`, the paper's relaxation takes the place of the search.
        """
        if self.linear:
            bound = self.engine.bound(term, side, budget, assessments)
            return bound and Extreme(bound.value, 0.0, bound.sources, partial(_agreement, bound))
        programs, box = self._programs(term, side, budget, assessments)
        if relaxed:
            return self._relaxed(programs)
        search = Search(programs)
        if self._member and assessments is None and programs.links == self._links:
            search.offer(self._member)
        with suppress(OutOfTime):
            search.run(box, gap)
        if search.outer == math.inf:
            return None
        sources = self._sources(search.sources, programs)
        return Extreme(programs.score(search.outer) + 0.0, _gap(search), sources, partial(self._witness, search, box))

    @cached_property
    def _stated(self) -> Box:
        return Box.stated(() if self.linear else self._assessments)

    def _programs(
        self, term: Conditional, side: Side, budget: Budget, assessments: Sequence[Assessment] | None
    ) -> tuple[Programs, Box]:
        box = self._stated if assessments is None else Box.stated(assessments)
        assessments = self._assessments if assessments is None else assessments
        return Programs(self.engine, assessments, self._links_for(term, assessments, box), term, side, budget), box

    def _links_for(self, term: Conditional, assessments: Sequence[Assessment], stated: Box) -> list[Link]:
        links = []
        for each in self._nonlinear:
            if isinstance(each, Comparison):
                links += comparison_links(each, stated)
            else:
                links += needed_links(each, [*self._structure, *assessments], term)
        return links

    def _sources(self, used: set[Source] | None, programs: Programs) -> tuple[Source, ...]:
        """A link's rows rest on the assessments of its axes too."""
        axes = {axis.condition for link in programs.links if used and link.source in used for axis in link.axes}
        seeds = {each.source for each in programs.assessments if axes and axis_of(each.term).condition in axes}
        sources = dict.fromkeys(each.source for each in (*self._structure, *programs.assessments))
        return tuple(source for source in sources if used is None or source in used or source in seeds)

    def _blamed(self, programs: Programs, box: Box) -> tuple[Source, ...]:
        outcome = self.engine.check(programs.budget, [*programs.assessments, *programs.relaxation(box)])
        return self._sources(set(outcome.sources) if isinstance(outcome, Refutation) else None, programs)

    def _relaxed(self, programs: Programs) -> Extreme | None:
        rows = paper_rows(programs)
        bound = None if rows is None else programs.solve(rows)
        if not (bound and (point := programs.read(bound))):
            return None
        distance = 1 - bound.value if programs.side == "lower" else bound.value
        gap = distance if point.violated(programs.links) else 0.0
        return Extreme(bound.value, gap, self._sources(None, programs), lambda _: None, violation(programs, point))

    def _witness(self, search: Search, box: Box, budget: Budget) -> Agreement | None:
        return search.member


def _agreement(bound: Bound, budget: Budget) -> Agreement | None:
    witness = bound.witness(budget)
    return witness if isinstance(witness, Agreement) else None


def _gap(search: Search) -> float:
    worst = 1.0 if search.programs.side == "lower" else 0.0
    gap = min(search.inner, worst) - search.outer
    return gap if gap > ACCURACY else 0.0
