"""Zero layers: checking coherence and extending an assessment (Capotorti 2005, sections 2.2 and 2.3).

Both descend in the same way. Find a measure that gives mass to some condition that has had none, drop the inequalities
tied to those conditions, and repeat. The check must use up every inequality. The extension to `H | E` keeps E without
mass for as long as it can, and then bounds H in the next layer, under the inequalities that are left.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from coherence_service.atoms.representation import Representation, Term
from coherence_service.cone import Cone, conditions
from coherence_service.formulas import FALSE, TRUE, Formula, all_of
from coherence_service.joint import Joint
from coherence_service.programs.optimum import Optimum
from coherence_service.programs.rational import Vector, dot, fraction
from coherence_service.statements import Assessment, Conditional, Inequality, Source
from coherence_service.trades import Trade
from service_runtime.budget import Budget

FEW_CONDITIONS = 6
VISIBLE_MASS = 1e-12


@dataclass(frozen=True)
class Layer:
    """A measure that satisfies the inequalities exactly."""

    atoms: Representation
    point: Vector
    inequalities: Sequence[Inequality]

    @cached_property
    def joint(self) -> Joint:
        return self.atoms.joint(self.point)

    @cached_property
    def left(self) -> list[Inequality]:
        """The inequalities whose condition it gives no mass."""
        null = {condition for condition in conditions(self.inequalities) if not self.reaches(condition)}
        return [inequality for inequality in self.inequalities if inequality.condition in null] if null else []

    def reaches(self, condition: Formula) -> bool:
        term = Term(TRUE, condition)
        if self._reads(term):
            return not self.atoms.mass(term).keys().isdisjoint(self.point.keys())
        return bool(self.joint.mass(condition))

    def probability(self, term: Conditional) -> Fraction:
        part, whole = Term(term.event, term.condition), Term(TRUE, term.condition)
        if self._reads(part) and self._reads(whole):
            return fraction(dot(self.atoms.mass(part), self.point) / dot(self.atoms.mass(whole), self.point))
        return self.joint.mass(all_of(*part)) / self.joint.mass(term.condition)

    def _reads(self, term: Term) -> bool:
        return self.atoms.complete and self.atoms.covers(term)


@dataclass(frozen=True)
class Descent:
    """The layers that avoid a formula, the inequalities that they leave, and the proof that no more layers avoid it.

    In any measure for those inequalities, the formula has at least `share` times the mass of their conditions.
    """

    layers: list[Layer]
    left: Sequence[Inequality]
    share: float = 1.0
    binding: Sequence[int] = ()

    def sources(self, *more: int) -> tuple[Source, ...]:
        return tuple(dict.fromkeys(self.left[index].source for index in sorted({*self.binding, *more})))

    def reach(self, grain: float) -> float:
        """How much mass the next layer needs at most, when the formula has 1."""
        ratio = 1 / self.share if self.share else math.inf
        return ratio if TRUE in conditions(self.left) else (1 + ratio) / grain


def descend(
    cone: Callable[[], Cone], left: Sequence[Inequality], avoided: Formula, known: Iterable[Layer], budget: Budget
) -> Descent:
    """`known` are successive layers for these inequalities. Each that happens to avoid the formula saves a program."""
    if avoided == TRUE:
        return Descent([], left)
    layers = []
    for layer in known:
        if layer.reaches(avoided):
            break
        layers.append(layer)
        left = layer.left
    while left:
        optimum = cone().least_mass(left, avoided, budget)
        if not (optimum.vertex and optimum.is_zero):
            return Descent(layers, left, optimum.floor, optimum.binding())
        layers.append(Layer(cone().atoms, optimum.vertex.values, left))
        left = layers[-1].left
        if len(conditions(left)) > FEW_CONDITIONS and (point := cone().spread(left, avoided, budget)):
            layers.append(Layer(cone().atoms, point, left))
            left = layers[-1].left
    return Descent(layers, left)


@dataclass(frozen=True)
class Agreement:
    """A conditional probability that satisfies the statements exactly."""

    sequence: Sequence[Layer]

    @property
    def layers(self) -> tuple[Joint, ...]:
        return tuple(layer.joint for layer in self.sequence)

    def probability(self, term: Conditional) -> Fraction | None:
        """Read in the first layer that gives the condition any mass. None if no layer does."""
        return next((layer.probability(term) for layer in self.sequence if layer.reaches(term.condition)), None)


@dataclass(frozen=True, slots=True)
class Stake:
    """A positive amount buys the assessed event at its lower limit, and a negative one sells it at its upper limit."""

    assessment: Assessment | Inequality
    amount: Fraction


@dataclass(frozen=True)
class Refutation:
    """Proof that no probability agrees with the logic and these statements. With none, the logic allows no atom."""

    sources: tuple[Source, ...]
    stakes: Callable[[Budget], tuple[Stake, ...]]
    """Bets that together lose on every atom, unless all are called off."""


def losing_stakes(cone: Cone, inequalities: Sequence[Inequality], budget: Budget) -> tuple[Stake, ...]:
    """The exact multipliers that prove that none of these inequalities' conditions can have mass."""
    optimum = cone.least_mass(inequalities, FALSE, budget, exact=True)
    assert optimum.exact_duals
    stakes = []
    for index in optimum.binding():
        bet, amount = inequalities[index], fraction(optimum.exact_duals[len(optimum.program.ties) + index])
        stakes.append(Stake(bet.assessment, bet.direction * amount) if isinstance(bet, Trade) else Stake(bet, amount))
    return tuple(stakes)


@dataclass(frozen=True)
class Bound:
    """The least or greatest value of a term. With the logic and the exchangeability, `sources` imply it."""

    value: float
    sources: tuple[Source, ...]
    witness: Callable[[Budget], Agreement | Refutation]
    """All the layers of a probability that attains it."""

    found: Agreement
    """The first of those layers, as far as they were worked out exactly."""

    unconfirmed: tuple[Representation, Optimum] | None = None

    def probability(self, term: Conditional) -> Fraction | None:
        return self.found.probability(term)

    def estimate(self, term: Conditional) -> float | None:
        """The term's value where the bound is attained, in floating point. None if its condition has no mass yet."""
        if (exact := self.probability(term)) is not None:
            return float(exact)
        if not self.unconfirmed:
            return None
        atoms, optimum = self.unconfirmed
        terms = Term(term.event, term.condition), Term(TRUE, term.condition)
        if not all(map(atoms.covers, terms)):
            return None
        point = optimum.guess.point.tolist()
        part, whole = (sum([float(w) * point[j] for j, w in atoms.mass(each).items()]) for each in terms)
        return min(1.0, max(0.0, part / whole)) if whole > VISIBLE_MASS else None
