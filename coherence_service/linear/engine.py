"""The linear statements of a model, built once and then checked and extended any number of times."""

from collections.abc import Iterable, Sequence

from coherence_service.atoms.representation import Term, Way
from coherence_service.language.formulas import Formula
from coherence_service.language.statements import Assessment, Conditional, Inequality, Statement
from coherence_service.linear.bets import Bet, terms_of
from coherence_service.linear.cone import Effort
from coherence_service.linear.layers import Agreement, Bound, Refutation
from coherence_service.linear.relevance import Relevance
from coherence_service.linear.system import Side as Side
from coherence_service.linear.system import System
from coherence_service.linear.widening import Cones
from service_runtime.budget import Budget

Linear = Sequence[Assessment | Inequality]

FEW_ASSESSMENTS = 24
SMALL_PART = 8
KEPT_QUERIES = 1000


class Engine:
    """Comparisons and independence are passed over. `terms` are those that later calls will constrain.

    A call's `assessments` replace the stated ones, while the logic and the exchangeability always apply. Any term may
    come up in any call, and the representation widens to take it in. Use an engine from one thread at a time.
    """

    def __init__(
        self, statements: Iterable[Statement], terms: Iterable[Conditional] = (), way: Way | None = None
    ) -> None:
        self._statements, self._way = tuple(statements), way
        self._terms = [Term(term.event, term.condition) for term in terms]
        self.assessments = tuple(each for each in self._statements if isinstance(each, Assessment))
        self.effort = Effort()
        self._whole = self._system(self._statements, self._terms)
        self._uncounted: tuple[list[Term], System] | None = None
        self._relevance: Relevance | None = None
        self._part: tuple[Conditional, System | None] | None = None
        self._queries = 0

    def possible(self, formula: Formula, budget: Budget) -> bool:
        """Whether the logic allows an atom in which the formula is true."""
        return self._whole.cones.possible(formula, budget)

    def check(self, budget: Budget, assessments: Linear | None = None) -> Agreement | Refutation:
        system, bets = self._setting(assessments, [])
        return system.check(bets, budget)

    def bound(
        self, term: Conditional, side: Side, budget: Budget, assessments: Linear | None = None, *, outer: bool = False
    ) -> Bound | None:
        """None if it comes upon a proof of incoherence. Given `assessments`, it need not find one.

        With `outer`, the value is only proved not to lie inside the true bound, and no exact layer need attain it.
        """
        asked = Term(term.event, term.condition)
        part = self._part_for(term, budget) if assessments is None else None

        def in_full(budget: Budget) -> Bound | None:
            system, bets = self._setting(assessments, [asked])
            return system.bound(bets, asked, side, outer, budget)

        def witness(budget: Budget) -> Agreement | Refutation:
            return bound.witness(budget) if (bound := in_full(budget)) else self.check(budget)

        if part is None:
            return in_full(budget)
        bound = part.bound(part.cones.stated, asked, side, outer, budget)
        return bound and Bound(bound.value, bound.sources, witness, Agreement([]))

    def _system(self, statements: Sequence[Statement], terms: list[Term]) -> System:
        return System(Cones(statements, terms, self._way, self.effort))

    def _setting(self, assessments: Linear | None, asked: list[Term]) -> tuple[System, list[Bet]]:
        """A call's system and bets. Exchangeable events cannot be counted if its terms tell them apart."""
        system, panels = self._whole, self._whole.cones.panels
        if panels.statements:
            terms = [*asked, *terms_of(system.cones.bets(assessments))] if assessments else asked
            if singling := [term for term in terms if not panels.admits(term)]:
                if not self._uncounted or self._uncounted[0] != singling:
                    self._uncounted = singling, self._system(self._statements, self._terms + singling)
                system = self._uncounted[1]
        return system, system.cones.stated if assessments is None else system.cones.bets(assessments)

    def _part_for(self, term: Conditional, budget: Budget) -> System | None:
        """The statements that bear on the term, if that is the quicker way to its bounds."""
        if not self._part or self._part[0] != term:
            self._queries += 1
            if self._queries % KEPT_QUERIES == 0:  # representations remember every term that they meet
                self._whole = self._system(self._statements, self._terms)
            self._part = term, self._relevant_part(term, budget)
        return self._part[1]

    def _relevant_part(self, term: Conditional, budget: Budget) -> System | None:
        if self._way or len(self.assessments) <= FEW_ASSESSMENTS:
            return None
        if isinstance(outcome := self.check(budget), Refutation):
            return None
        self._relevance = self._relevance or Relevance(self._statements)
        statements = self._relevance.statements(term)
        if len(statements) > len(self.assessments) / 2:
            return None
        if len(statements) > SMALL_PART and outcome.probability(term) is None:
            return None  # the check's own layers are the whole descent
        return self._system(statements, [Term(term.event, term.condition)])
