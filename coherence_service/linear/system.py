"""Checking and extending one set of linear statements."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from coherence_service.atoms.representation import Term
from coherence_service.language.formulas import FALSE, TRUE, Formula, all_of, negation
from coherence_service.linear.bets import Bet, conditions, terms_of
from coherence_service.linear.cone import RELATIVE_ACCURACY, Cone
from coherence_service.linear.layers import Agreement, Bound, Descent, Layer, Refutation, descend, losing_stakes
from coherence_service.linear.widening import Cones
from coherence_service.programs.optimum import Optimum
from service_runtime.budget import Budget

Side = Literal["lower", "upper"]

KEPT_DESCENTS = 4


class System:
    """Remembers the check of the stated bets, and their descent for the latest condition."""

    def __init__(self, cones: Cones) -> None:
        self.cones = cones
        self._outcome: Agreement | Refutation | None = None
        self._descent: tuple[Formula, Descent] | None = None
        self._earlier: deque[Sequence[Layer]] = deque(maxlen=KEPT_DESCENTS)

    def check(self, bets: list[Bet], budget: Budget) -> Agreement | Refutation:
        if bets is not self.cones.stated:
            return _complete(self.cones, terms_of(bets), [], bets, budget)
        self._outcome = self._outcome or _complete(self.cones, [], [], bets, budget)
        return self._outcome

    def bound(self, bets: list[Bet], term: Term, side: Side, outer: bool, budget: Budget) -> Bound | None:
        terms = [term] if bets is self.cones.stated else [term, *terms_of(bets)]
        descent = self._descend(bets, term.condition, terms, budget)
        return _extend(self.cones, terms, descent, side, outer, budget) if descent else None

    def _descend(self, bets: list[Bet], avoided: Formula, terms: list[Term], budget: Budget) -> Descent | None:
        cone, stated = partial(self.cones.covering, terms, budget), self.cones.stated
        if bets[: len(stated)] == stated:
            if isinstance(outcome := self.check(stated, budget), Refutation):
                return None
            if not self._descent or self._descent[0] != avoided:
                self._descent = avoided, self._descend_stated(cone, avoided, outcome, budget)
            descent = self._descent[1]
            if bets is stated:
                return descent
            if not descent.layers and TRUE in conditions(stated):  # further bets cannot free the first layer of it
                return replace(descent, left=bets)
        return descend(cone, bets, avoided, (), budget)

    def _descend_stated(self, cone: Callable[[], Cone], avoided: Formula, check: Agreement, budget: Budget) -> Descent:
        """A layer has few atoms, so one that was found for the check or for another condition often avoids this one."""
        known = next((each for each in (check.sequence, *self._earlier) if each and not each[0].reaches(avoided)), ())
        descent = descend(cone, self.cones.stated, avoided, known, budget)
        if descent.layers and not known:
            self._earlier.appendleft(descent.layers)
        return descent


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
