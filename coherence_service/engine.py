"""The linear statements of a model, built once and then checked and extended any number of times."""

from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import Literal, TypeVar

from coherence_service.atoms.choice import represent
from coherence_service.atoms.counts import Panels
from coherence_service.atoms.elimination import TooWide
from coherence_service.atoms.representation import Representation, Term, Way
from coherence_service.cone import RELATIVE_ACCURACY, Cone, Effort, conditions
from coherence_service.formulas import FALSE, TRUE, Formula, all_of, holds, negation, suggested_values
from coherence_service.layers import Agreement, Bound, Descent, Layer, Refutation, descend, losing_stakes
from coherence_service.statements import (
    Assessment,
    Conditional,
    Constraint,
    Exchangeability,
    Inequality,
    Statement,
)
from coherence_service.trades import even_odds, inequalities_of
from coherence_service.width import refusal
from service_runtime.budget import Budget

Side = Literal["lower", "upper"]
Linear = Sequence[Assessment | Inequality]
Key = TypeVar("Key")
Value = TypeVar("Value")

REMEMBERED = 4
FEW_RULES = 64


class Engine:
    """Comparisons and independence are passed over. `terms` are those that later calls will constrain.

    A call's `assessments` replace the stated ones, while the logic and the exchangeability always apply. Any term may
    come up in any call, and the representation widens to take it in. Use an engine from one thread at a time.
    """

    def __init__(
        self, statements: Iterable[Statement], terms: Iterable[Conditional] = (), way: Way | None = None
    ) -> None:
        self._statements, self._extra, self._way = tuple(statements), tuple(terms), way
        self.assessments = tuple(each for each in self._statements if isinstance(each, Assessment))
        self.effort = Effort()
        self._logic = [each.formula for each in self._statements if isinstance(each, Constraint)]
        terms = [*(assessment.term for assessment in self.assessments), *self._extra]
        symmetries = [each for each in self._statements if isinstance(each, Exchangeability)]
        self._panels = Panels.choose(symmetries, self._logic, [Term(t.event, t.condition) for t in terms], way)
        patterned = [odds for each in symmetries if each not in self._panels.statements for odds in even_odds(each)]
        self._terms = [Term(term.event, term.condition) for term in (*terms, *(odds.term for odds in patterned))]
        self._symmetry = [inequality for odds in patterned for inequality in inequalities_of(odds)]
        self._trades = {id(assessment): inequalities_of(assessment) for assessment in self.assessments}
        self._stated = self._inequalities(self.assessments)
        self._base: Cone | None = None
        self._verdict: Agreement | Refutation | None = None
        self._widened: dict[tuple[Term, ...], Cone] = {}
        self._descents: dict[Formula, Descent] = {}
        self._uncounted: dict[tuple[Term, ...], Engine] = {}

    def possible(self, formula: Formula, budget: Budget) -> bool:
        """Whether the logic allows an atom in which the formula is true."""
        if len(self._logic) <= FEW_RULES and holds(all_of(formula, *self._logic), suggested_values(formula)):
            return True
        term = Term(TRUE, formula)
        atoms = self._cone([], budget).atoms
        if not atoms.covers(term):
            atoms = self._represent([term], self._panels if self._panels.admits(term) else Panels([]), budget)
        return atoms.possible(term, budget)

    def check(self, budget: Budget, assessments: Linear | None = None) -> Agreement | Refutation:
        if assessments is None:
            self._verdict = self._verdict or self._complete([], self._stated, self._cone([], budget), budget)
            return self._verdict
        terms = self._foreign_terms(assessments)
        if (other := self._without_counts(terms)) is not self:
            return other.check(budget, assessments)
        return self._complete([], self._inequalities(assessments), self._cone(terms, budget), budget)

    def bound(
        self, term: Conditional, side: Side, budget: Budget, assessments: Linear | None = None, *, outer: bool = False
    ) -> Bound | None:
        """Presumes coherence, and gives None if it comes upon a proof of the opposite.

        With `outer`, the value is proved not to lie inside the true bound, and no exact layer need attain it.
        """
        target = Term(term.event if side == "lower" else negation(term.event), term.condition)
        terms = [Term(term.event, term.condition), *self._foreign_terms(assessments or ())]
        if (other := self._without_counts(terms)) is not self:
            return other.bound(term, side, budget, assessments, outer=outer)
        cone = cache(partial(self._cone, terms, budget))
        if assessments is not None:
            descent = descend(cone, self._inequalities(assessments), term.condition, (), budget)
        elif (descent := self._descents.get(term.condition)) is None:  # type: ignore[assignment]
            known = self._verdict.sequence if isinstance(self._verdict, Agreement) else ()
            descent = descend(cone, self._stated, term.condition, known, budget)
            _remember(self._descents, term.condition, descent)

        def witness(budget: Budget) -> Agreement | Refutation:
            wide, layers = self._cone(terms, budget), found
            if len(layers) == len(descent.layers):
                last = wide.least_probability(descent.left, target, descent.reach(wide.atoms.grain), False, budget)
                if not (last and last.vertex):
                    return self.check(budget, assessments)
                layers = [*layers, Layer(wide.atoms, last.vertex.values, descent.left)]
            return self._complete(layers, layers[-1].left, wide, budget)

        found = descent.layers
        if not (descent.left or self._panels.singled_out(target)):
            avoidable = self.possible(all_of(negation(target.event), target.condition), budget)
            return Bound(float(avoidable == (side == "upper")), (), witness, Agreement(found))
        atoms = cone().atoms
        optimum = cone().least_probability(descent.left, target, descent.reach(atoms.grain), outer, budget)
        if optimum is None:
            return None
        sources, least = descent.sources(*optimum.binding()), optimum.floor
        value = least if side == "lower" else 1 - least
        if optimum.vertex is None:
            return Bound(value, sources, witness, Agreement(found), (atoms, optimum))
        attained = float(optimum.vertex.cost if side == "lower" else 1 - optimum.vertex.cost)
        if optimum.estimate - least <= (0 if outer else RELATIVE_ACCURACY * min(attained, 1 - attained)):
            value = attained
        found = [*found, Layer(atoms, optimum.vertex.values, descent.left)]
        return Bound(value, sources, witness, Agreement(found))

    def _complete(
        self, layers: list[Layer], left: Sequence[Inequality], cone: Cone, budget: Budget
    ) -> Agreement | Refutation:
        """Adds layers until every possible condition has had mass."""
        if not self.possible(TRUE, budget):
            return Refutation((), lambda _: ())
        descent = descend(lambda: cone, left, FALSE, (), budget)
        if not any(self.possible(condition, budget) for condition in conditions(descent.left)):
            return Agreement([*layers, *descent.layers])
        counted = tuple(statement.source for statement in self._panels.statements)
        return Refutation(descent.sources() + counted, partial(losing_stakes, cone, descent.left))

    def _inequalities(self, assessments: Linear) -> list[Inequality]:
        trades = [self._trades.get(id(each)) or inequalities_of(each) for each in assessments]
        return [*self._symmetry, *(inequality for each in trades for inequality in each)]

    def _foreign_terms(self, assessments: Linear) -> list[Term]:
        terms = []
        for each in assessments:
            if isinstance(each, Inequality):
                terms += [Term(formula, each.condition) for _, formula in each.terms]
            elif id(each) not in self._trades:
                terms.append(Term(each.term.event, each.term.condition))
        return terms

    def _without_counts(self, terms: list[Term]) -> "Engine":
        """This engine, or one that lists the patterns of exchangeable events if these terms tell them apart."""
        if not (singling := tuple(dict.fromkeys(term for term in terms if not self._panels.admits(term)))):
            return self
        if singling not in self._uncounted:
            engine = Engine(self._statements, [*self._extra, *(Conditional(*term) for term in singling)], self._way)
            engine.effort = self.effort
            _remember(self._uncounted, singling, engine)
        return self._uncounted[singling]

    def _cone(self, terms: Sequence[Term], budget: Budget) -> Cone:
        """A cone that covers the model's own terms and these."""
        self._base = self._base or Cone(self._represent(self._terms, self._panels, budget), self._stated, self.effort)
        for cone in (self._base, *self._widened.values()):
            if all(map(cone.atoms.covers, terms)):
                return cone
        distinct = tuple(dict.fromkeys(terms))
        cone = Cone(self._represent([*self._terms, *distinct], self._panels, budget), self._stated, self.effort)
        _remember(self._widened, distinct, cone)
        return cone

    def _represent(self, terms: Sequence[Term], panels: Panels, budget: Budget) -> Representation:
        try:
            return represent(self._logic, terms, panels, self._way, budget)
        except TooWide as wide:
            raise refusal(wide.scope, self._statements) from None


def _remember(memory: dict[Key, Value], key: Key, value: Value) -> None:
    memory[key] = value
    if len(memory) > REMEMBERED:
        del memory[next(iter(memory))]
