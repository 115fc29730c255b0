"""A model's representation, and wider ones for terms that it does not cover."""

from collections import deque
from collections.abc import Sequence

from coherence_service.atoms.choice import MAX_SEARCHED_FORMULAS, MAX_SEARCHED_VARIABLES, represent
from coherence_service.atoms.elimination import TooWide
from coherence_service.atoms.panels import Panels
from coherence_service.atoms.representation import Representation, Term, Way
from coherence_service.language.formulas import TRUE, Formula, Scope, all_of, holds, suggested_values
from coherence_service.language.statements import (
    Assessment,
    Constraint,
    Exchangeability,
    Inequality,
    Statement,
    scope_of,
)
from coherence_service.linear.bets import Bet, bets_of, even_odds
from coherence_service.linear.cone import Cone, Effort
from service_runtime.budget import Budget
from service_runtime.errors import LimitExceeded

KEPT_CONES = 2
FEW_RULES = 64
NAMED_LINES = 10


class Cones:
    """The cones for these statements and terms. All count the same panels, so a layer of one is a layer of any."""

    def __init__(self, statements: Sequence[Statement], terms: Sequence[Term], way: Way | None, effort: Effort) -> None:
        self._statements, self._way, self._effort = statements, way, effort
        self._logic = [each.formula for each in statements if isinstance(each, Constraint)]
        assessments = [each for each in statements if isinstance(each, Assessment)]
        symmetries = [each for each in statements if isinstance(each, Exchangeability)]
        terms = [*(Term(each.term.event, each.term.condition) for each in assessments), *terms]
        self.panels = Panels.choose(symmetries, self._logic, terms, way)
        odds = even_odds([each for each in symmetries if each not in self.panels.statements])
        self._terms = [*terms, *(Term(each.term.event, each.term.condition) for each in odds)]
        self._symmetry = [bet for each in odds for bet in bets_of(each)]
        self._lasting = {id(each): bets_of(each) for each in assessments}
        self._latest: dict[int, list[Bet]] = {}
        self.stated = self.bets(assessments)
        self._base: Cone | None = None
        self._widened: deque[Cone] = deque(maxlen=KEPT_CONES)

    def bets(self, assessments: Sequence[Assessment | Inequality]) -> list[Bet]:
        """Theirs, after those of the exchangeable events that are not counted. The same objects give the same bets."""
        lasting, latest = self._lasting, self._latest
        self._latest = {id(a): lasting.get(id(a)) or latest.get(id(a)) or bets_of(a) for a in assessments}
        return [*self._symmetry, *(bet for bets in self._latest.values() for bet in bets)]

    def covering(self, terms: Sequence[Term], budget: Budget) -> Cone:
        """A cone that covers the model's own terms and these."""
        if self._base is None:
            self._base = Cone(self._represent(self._terms, self.panels, budget), self._effort)
        for cone in (self._base, *self._widened):
            if all(map(cone.atoms.covers, terms)):
                return cone
        atoms = self._represent([*self._terms, *dict.fromkeys(terms)], self.panels, budget)
        self._widened.append(Cone(atoms, self._effort))
        return self._widened[-1]

    def possible(self, formula: Formula, budget: Budget) -> bool:
        if len(self._logic) <= FEW_RULES and holds(all_of(formula, *self._logic), suggested_values(formula)):
            return True
        term, atoms = Term(TRUE, formula), self.covering([], budget).atoms
        if not atoms.covers(term):
            atoms = self._represent([term], self.panels if self.panels.admits(term) else Panels([]), budget)
        return atoms.possible(term, budget)

    def _represent(self, terms: Sequence[Term], panels: Panels, budget: Budget) -> Representation:
        try:
            return represent(self._logic, terms, panels, self._way, budget)
        except TooWide as wide:
            raise LimitExceeded(
                f"too many events depend on one another, through {_cause(wide.scope, self._statements)}. A model so"
                f" interlinked may have up to {MAX_SEARCHED_VARIABLES:,} events and variables, and up to"
                f" {MAX_SEARCHED_FORMULAS:,} different probabilities and `always` lines."
            ) from None


def _cause(wide: Scope, statements: Sequence[Statement]) -> str:
    """The lines that mention most of the variables that would have to be listed together."""
    overlaps = sorted((-len(wide & scope_of(each)), each.source.line) for each in statements)
    lines = [line for shared, line in overlaps if shared <= -2] or [line for shared, line in overlaps if shared]
    if not lines:
        return "a query"
    more = f" and {len(lines) - NAMED_LINES:,} more" if len(lines) > NAMED_LINES else ""
    return f"line{'s' * (len(lines) > 1)} {', '.join(map(str, sorted(lines[:NAMED_LINES])))}{more}"
