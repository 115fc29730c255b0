"""The linear statements of a model, built once and then checked and extended any number of times."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from coherence_service.atoms.representation import Term, Way
from coherence_service.bets import Bet, conditions
from coherence_service.cone import RELATIVE_ACCURACY, Effort
from coherence_service.formulas import FALSE, TRUE, Formula, all_of, negation
from coherence_service.layers import Agreement, Bound, Descent, Layer, Refutation, descend, losing_stakes
from coherence_service.programs.optimum import Optimum
from coherence_service.statements import Assessment, Conditional, Inequality, Statement
from coherence_service.widening import Cones
from service_runtime.budget import Budget

Side = Literal["lower", "upper"]
Linear = Sequence[Assessment | Inequality]

KEPT_CONDITIONS = 1000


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
        self._start_afresh()

    def _start_afresh(self) -> None:
        """Representations remember each term that they meet, so an engine that lives long lets them go in time."""
        self._cones = Cones(self._statements, self._terms, self._way, self.effort)
        self._outcome: Agreement | Refutation | None = None
        self._descent: tuple[Formula, Descent] | None = None
        self._uncounted: tuple[list[Term], Cones] | None = None
        self._conditions = 0

    def possible(self, formula: Formula, budget: Budget) -> bool:
        """Whether the logic allows an atom in which the formula is true."""
        return self._cones.possible(formula, budget)

    def check(self, budget: Budget, assessments: Linear | None = None) -> Agreement | Refutation:
        if assessments is not None:
            cones, bets, terms = self._setting(assessments, [])
            return _complete(cones, terms, [], bets, budget)
        self._outcome = self._outcome or _complete(self._cones, [], [], self._cones.stated, budget)
        return self._outcome

    def bound(
        self, term: Conditional, side: Side, budget: Budget, assessments: Linear | None = None, *, outer: bool = False
    ) -> Bound | None:
        """None if it comes upon a proof of incoherence. Given `assessments`, it need not find one.

        With `outer`, the value is proved not to lie inside the true bound, and no exact layer need attain it.
        """
        if self._conditions > KEPT_CONDITIONS:
            self._start_afresh()
        asked = Term(term.event, term.condition)
        cones, bets, terms = self._setting(assessments, [asked])
        cone, stated = partial(cones.covering, terms, budget), self._cones.stated
        if cones is self._cones and bets[: len(stated)] == stated:
            if isinstance(outcome := self.check(budget), Refutation):
                return None
            if not self._descent or self._descent[0] != term.condition:
                self._conditions += 1
                self._descent = term.condition, descend(cone, stated, term.condition, outcome.sequence, budget)
            # Further bets cannot take away mass that the first layer must give the condition.
            if bets is stated or (not self._descent[1].layers and TRUE in conditions(stated)):
                descent = self._descent[1] if bets is stated else replace(self._descent[1], left=bets)
                return _extend(cones, terms, descent, side, outer, budget)
        return _extend(cones, terms, descend(cone, bets, term.condition, (), budget), side, outer, budget)

    def _setting(self, assessments: Linear | None, asked: list[Term]) -> tuple[Cones, list[Bet], list[Term]]:
        """A call's cones, bets and terms. Exchangeable events are not counted if these terms tell them apart."""
        cones = self._cones
        bets = cones.stated if assessments is None else cones.bets(assessments)
        terms = asked if assessments is None else [*asked, *(term for bet in bets for _, term in bet.payoffs)]
        if cones.panels.statements and (singling := [term for term in terms if not cones.panels.admits(term)]):
            if not self._uncounted or self._uncounted[0] != singling:
                self._uncounted = singling, Cones(self._statements, self._terms + singling, self._way, self.effort)
            cones = self._uncounted[1]
            bets = cones.stated if assessments is None else cones.bets(assessments)
        return cones, bets, terms


def _complete(
    cones: Cones, terms: list[Term], layers: list[Layer], left: Sequence[Bet], budget: Budget
) -> Agreement | Refutation:
    """Adds layers until every possible condition has had mass."""
    cone = cones.covering(terms, budget)
    descent = descend(lambda: cone, left, FALSE, (), budget)
    if not (layers or descent.layers or cones.possible(TRUE, budget)):
        return Refutation((), lambda _: ())
    if not any(cones.possible(condition, budget) for condition in conditions(descent.left)):
        return Agreement([*layers, *descent.layers])
    counted = tuple(statement.source for statement in cones.panels.statements)
    return Refutation(descent.sources() + counted, partial(losing_stakes, cone, descent.left))


def _extend(cones: Cones, terms: list[Term], descent: Descent, side: Side, outer: bool, budget: Budget) -> Bound | None:
    """Bounds the first of the terms in the layer below the descent. An upper bound is 1 less the opposite's lower."""
    event, condition = terms[0]
    target, layers = Term(event if side == "lower" else negation(event), condition), list(descent.layers)

    def least(outer: bool, budget: Budget) -> Optimum | None:
        cone = cones.covering(terms, budget)
        optimum = cone.least_probability(descent.left, target, descent.reach(cone.atoms.grain), outer, budget)
        if optimum and optimum.vertex:
            layers.append(Layer(cone.atoms, optimum.vertex.values, descent.left))
        return optimum

    def witness(budget: Budget) -> Agreement | Refutation:
        if len(layers) == len(descent.layers):
            least(False, budget)
        left = layers[-1].left() if len(layers) > len(descent.layers) else descent.left
        return _complete(cones, terms, layers, left, budget)

    if not (descent.left or cones.panels.singled_out(target)):
        avoidable = cones.possible(all_of(negation(target.event), condition), budget)
        return Bound(float(avoidable == (side == "upper")), (), witness, Agreement(layers))
    if (optimum := least(outer, budget)) is None:
        return None
    value = optimum.floor if side == "lower" else 1 - optimum.floor
    sources = () if optimum.is_zero else descent.sources(*optimum.binding())
    if optimum.vertex is None:
        unconfirmed = cones.covering(terms, budget).atoms, optimum.guess.point
        return Bound(value, sources, witness, Agreement(layers), unconfirmed)
    attained = float(optimum.vertex.cost if side == "lower" else 1 - optimum.vertex.cost)
    close = optimum.estimate - optimum.floor <= (0 if outer else RELATIVE_ACCURACY * min(attained, 1 - attained))
    return Bound(attained if close else value, sources, witness, Agreement(layers))
