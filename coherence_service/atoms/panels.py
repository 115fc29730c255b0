"""Which exchangeable events need only be counted.

Averaging a measure over the orders of the events changes no term that sees only their count. Nor does it change a term
that singles some out, if it does so alike throughout a scenario in which they are declared exchangeable. So for such
terms it is enough to consider the averaged measures.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import product

from coherence_service.atoms.elimination import cells
from coherence_service.atoms.representation import Term, Way
from coherence_service.language.formulas import (
    TRUTH,
    Count,
    Formula,
    Is,
    Not,
    Scope,
    Variable,
    all_of,
    any_of,
    by_name,
    holds,
    negation,
    substitute,
)
from coherence_service.language.statements import Exchangeability

FEWEST_COUNTED = 6
MAX_COUNTED = 1000
MAX_PANELS = 32
MAX_CASES = 256


class Panel:
    """Events that are exchangeable in some scenarios. `cases` are the assignments to the scenarios' variables."""

    def __init__(self, statements: list[Exchangeability], logic: Sequence[Formula]) -> None:
        self.statements = statements
        self.scope = all_of(*statements[0].events).scope
        self.events = tuple(by_name(self.scope))
        self.count = Variable(f"\0count {self.events[0].name}", tuple(map(str, range(len(self.events) + 1))))
        self._context = _context(statements)
        variables, rules = by_name(self._context), all_of(*(rule for rule in logic if rule.scope <= self._context))
        assignments = product(*(range(len(variable.values)) for variable in variables))
        self.cases = [case for values in assignments if holds(rules, case := dict(zip(variables, values, strict=True)))]
        self._scenarios: list[set[int]] = []
        declared = [{i for i, case in enumerate(self.cases) if holds(each.condition, case)} for each in statements]
        for scenario in sorted(declared, key=len):
            if all(map(scenario.isdisjoint, self._scenarios)):
                self._scenarios.append(scenario)

    def classes(self) -> list[list[Term]]:
        """For each case, a term for each count."""
        counts = [Is(self.count, count) for count in range(len(self.events) + 1)]
        cases = [all_of(*(Is(*value) for value in case.items())) for case in self.cases]
        return [[Term(count, case) for count in counts] for case in cases]

    def admits(self, formula: Formula) -> bool:
        """Whether averaging leaves the mass of a formula that singles out some of the events as it was."""
        if not formula.scope - self.scope <= self._context | {self.count}:
            return False
        rests = [substitute(formula, case) for case in self.cases]
        alike = [scenario for scenario in self._scenarios if len({rests[i] for i in scenario}) == 1]
        return {i for i, rest in enumerate(rests) if rest.scope & self.scope} <= set().union(*alike)

    def vote(self, formula: Count) -> Formula | None:
        """A count of all the events, or of all their negations, as a range of the panel's count."""
        size = len(self.events)
        if formula.scope == self.scope and len(formula.parts) == size:
            votes = range(max(formula.least, 0), min(formula.most, size) + 1)
            if all(map(_is_event, formula.parts)):
                return any_of(*(Is(self.count, vote) for vote in votes))
            if all(_is_event(negation(part)) for part in formula.parts):
                return any_of(*(Is(self.count, size - vote) for vote in votes))
        return None


class Panels:
    """The panels that are counted. They share no event."""

    def __init__(self, panels: list[Panel]) -> None:
        self.panels = panels
        self.statements = [statement for panel in panels for statement in panel.statements]
        self.scope = Scope().union(*(panel.scope for panel in panels))
        self._counted: dict[Formula, Formula] = {}
        self._admitted: dict[Term, bool] = {}

    @classmethod
    def choose(
        cls, statements: Sequence[Exchangeability], logic: Sequence[Formula], terms: Sequence[Term], way: Way | None
    ) -> "Panels":
        groups = defaultdict(list)
        for statement in statements if way in (None, "counts") else ():
            groups[frozenset(statement.events)].append(statement)
        mentions = Counter(variable for events in groups for variable in all_of(*events).scope)
        mentions.update(_context(statements))
        chosen = []
        for events in sorted(groups, key=len, reverse=True)[:MAX_PANELS]:
            if (
                (2 if way else FEWEST_COUNTED) <= len(events) <= MAX_COUNTED
                and all(_is_event(event) and mentions[by_name(event.scope)[0]] == 1 for event in events)
                and all(len(statement.events) == len(events) for statement in groups[events])
                and cells(_context(groups[events])) <= MAX_CASES
            ):
                alone = cls([Panel(groups[events], logic)])
                if all(map(alone.admits, terms)) and not any(alone.counted(rule).scope & alone.scope for rule in logic):
                    chosen += alone.panels
        return cls(chosen)

    def counted(self, formula: Formula) -> Formula:
        """The formula with each vote of a whole panel written as a range of its count."""
        if isinstance(formula, Is) or formula.scope.isdisjoint(self.scope):
            return formula
        if isinstance(formula, Not):
            return Not(self.counted(formula.part))
        if formula not in self._counted:
            vote = next(filter(None, (panel.vote(formula) for panel in self.panels)), None)
            self._counted[formula] = vote or Count(tuple(map(self.counted, formula.parts)), formula.least, formula.most)
        return self._counted[formula]

    def singled_out(self, term: Term) -> Panel | None:
        """A panel of which the term sees more than the count."""
        scope = self.counted(term.event).scope | self.counted(term.condition).scope
        return next((panel for panel in self.panels if not scope.isdisjoint(panel.scope)), None)

    def admits(self, term: Term) -> bool:
        if (panel := self.singled_out(term)) is None:
            return True
        if term not in self._admitted:
            event, condition = map(self.counted, term)
            formulas = all_of(event, condition), all_of(negation(event), condition), condition
            self._admitted[term] = all(map(panel.admits, formulas))
        return self._admitted[term]


def _context(statements: Sequence[Exchangeability]) -> Scope:
    return Scope().union(*(statement.condition.scope for statement in statements))


def _is_event(formula: Formula) -> bool:
    return isinstance(formula, Is) and formula.value == 1 and formula.variable.values == TRUTH
