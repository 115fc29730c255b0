"""The agreeing class of any statements, linear or not: whether it is empty, and how far a probability ranges in it."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from coherence_service.comparisons.boxes import Box, axis_of
from coherence_service.comparisons.independence import all_links, needed_links
from coherence_service.comparisons.links import Link
from coherence_service.comparisons.members import THINNESS, restriction
from coherence_service.comparisons.programs import Programs, member_at
from coherence_service.comparisons.ratios import comparison_links
from coherence_service.comparisons.relaxation import paper_rows
from coherence_service.comparisons.search import Search
from coherence_service.language.formulas import TRUE
from coherence_service.language.statements import Assessment, Comparison, Conditional, Independence, Source, Statement
from coherence_service.linear.engine import Engine, Side
from coherence_service.linear.layers import Agreement, Refutation
from service_runtime.budget import Budget
from service_runtime.errors import LimitExceeded, OutOfTime

DEFAULT_GAP = 1e-4
ACCURACY = 1e-9
"""That of a linear bound. A smaller gap is no gap."""

MAX_INDEPENDENCES = 100
MAX_LINKS = 10_000
MAX_WITNESSED_EVENTS = 7
"""A witness lists every pattern of the events that are independent."""

ANYTHING = Conditional(TRUE, TRUE)


@dataclass(frozen=True)
class Extreme:
    """No member of the class is beyond `value`, and the witness is a member within `gap` of it, if one was found."""

    value: float
    gap: float
    sources: tuple[Source, ...]
    witness: Callable[[Budget], Agreement | None]
    violation: float = 0.0
    resume: "Callable[[Budget], Extreme | None] | None" = None
    """Goes on with the search behind it, if there was one."""


class AgreeingClass:
    """A call's `assessments` replace the stated ones. Use it from one thread at a time."""

    def __init__(self, statements: Iterable[Statement]) -> None:
        statements = tuple(statements)
        assessments = [each for each in statements if isinstance(each, Assessment)]
        self.structure = [each for each in statements if not isinstance(each, Assessment)]
        self._independences = [each for each in statements if isinstance(each, Independence)]
        if len(self._independences) > MAX_INDEPENDENCES:
            raise LimitExceeded(f"the model has more than {MAX_INDEPENDENCES} `independent` lines")
        self.linear = not any(isinstance(each, Comparison | Independence) for each in self.structure)
        self._stated = Box.stated(() if self.linear else assessments)
        self._links = self._links_for(ANYTHING, assessments, self._stated)
        self._member: Agreement | None = None
        self.engine = Engine(statements, dict.fromkeys(term for link in self._links for term in link.terms))

    def check(self, budget: Budget, assessments: Sequence[Assessment] | None = None) -> Agreement | Refutation:
        """A member, as far as the statements' own terms can tell, or a proof that there is none.

        Raises `OutOfTime` if undecided. Only a linear model's refutation has stakes.
        """
        if self.linear:
            return self.engine.check(budget, assessments)
        programs, box = self._programs(ANYTHING, "lower", budget, assessments)
        outcome = programs.check(programs.relaxation(box))
        if isinstance(outcome, Refutation):
            return replace(outcome, sources=self._sources(outcome.sources, programs))
        search = Search(programs)
        search.offer(None if programs.links else outcome)
        search.run(box, math.inf)
        if assessments is None:
            self._member = search.member
        return search.member or Refutation(self._sources(None, programs), lambda _: ())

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
            return Extreme(bound.value, 0.0, bound.sources, partial(member_at, bound)) if bound else None
        programs, box = self._programs(term, side, budget, assessments)
        if relaxed:
            return self._relaxed(programs)
        search = Search(programs)
        if assessments is None and set(self._links).issuperset(programs.links):
            search.offer(self._member)
        return self._searched(search, box, max(gap, ACCURACY), budget)

    def _searched(self, search: Search, box: Box, gap: float, budget: Budget) -> Extreme | None:
        programs = search.programs
        programs.budget = budget
        with suppress(OutOfTime):
            search.run(box, gap)
        if search.outer == math.inf:
            return None
        value, sources = programs.score(search.outer), self._sources(search.sources, programs)
        distance = search.inner - search.outer if search.member else _room(value, programs.side)
        witness = partial(self._witness, programs, box, search.member)
        resume = partial(self._searched, search, box, gap)
        return Extreme(value, distance if distance > ACCURACY else 0.0, sources, witness, resume=resume)

    def _relaxed(self, programs: Programs) -> Extreme | None:
        rows = paper_rows(programs)
        bound = None if rows is None else programs.solve(rows)
        if not bound or (point := programs.read(bound)) is None:
            return None
        gap = _room(bound.value, programs.side) if programs.violated(point) else 0.0
        violation = max((link.violation(point) for link in programs.links), default=0.0)
        return Extreme(bound.value, gap, self._sources(None, programs), lambda _: None, violation)

    def _programs(
        self, term: Conditional, side: Side, budget: Budget, assessments: Sequence[Assessment] | None
    ) -> tuple[Programs, Box]:
        box = self._stated if assessments is None else Box.stated(assessments)
        assessments = self.engine.assessments if assessments is None else assessments
        return Programs(self.engine, assessments, self._links_for(term, assessments, box), (term, side), budget), box

    def _links_for(self, term: Conditional, assessments: Sequence[Assessment], stated: Box) -> list[Link]:
        links: list[Link] = []
        for each in self.structure:
            if isinstance(each, Comparison):
                links += comparison_links(each, stated)
            elif isinstance(each, Independence):
                links += needed_links(each, [*self.structure, *assessments], term)
            if len(links) > MAX_LINKS:
                raise LimitExceeded(
                    f"by line {each.source.line}, the model needs more than {MAX_LINKS:,} nonlinear inequalities"
                )
        return links

    def _sources(self, used: Sequence[Source] | None, programs: Programs) -> tuple[Source, ...]:
        """The statements used, and those that gave their links' axes a range. All of them if that is not known."""
        if used is None:
            return tuple(dict.fromkeys(each.source for each in (*self.structure, *programs.assessments)))
        conditions = {axis.condition for link in programs.links if link.source in used for axis in link.axes}
        ranges = [each.source for each in programs.assessments if axis_of(each.term).condition in conditions]
        return tuple(dict.fromkeys([*used, *ranges]))

    def _witness(self, programs: Programs, box: Box, member: Agreement | None, budget: Budget) -> Agreement | None:
        """The member, with the full product law wherever the search needed only some of the products."""
        if not member or any(len(each.events) > MAX_WITNESSED_EVENTS for each in self._independences):
            return None
        missing = {link: None for each in self._independences for link in all_links(each) if link not in programs.links}
        if not missing:
            return member
        links = [*self._links_for(programs.term, programs.assessments, box), *missing]
        whole = Programs(self.engine, programs.assessments, links, (programs.term, programs.side), budget)
        point = whole.point_of(member)
        attempts = (whole.solve(restriction(whole, box, point, thinness)) for thinness in (0, 3 * THINNESS))
        return next(filter(None, (member_at(bound, budget) for bound in attempts)), None)


def _room(value: float, side: Side) -> float:
    """The gap of a bound that nothing is known to approach."""
    return 1 - value if side == "lower" else value
