"""Zero layers: checking coherence and extending an assessment (Capotorti 2005, sections 2.2 and 2.3).

Both descend in the same way. Find a measure that gives mass to some condition that has had none, drop the bets on
those conditions, and repeat. The check must use up every bet. The extension to `H | E` keeps E without mass for as
long as it can, and then bounds H in the next layer, under the bets that are left.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from coherence_service.atoms.representation import Representation, Term
from coherence_service.language.formulas import FALSE, TRUE, Formula, all_of
from coherence_service.language.statements import Assessment, Conditional, Inequality, Source
from coherence_service.linear.bets import Bet, conditions
from coherence_service.linear.cone import Cone
from coherence_service.linear.joint import Joint
from coherence_service.programs.program import Floats
from coherence_service.programs.rational import Vector, dot, fraction
from service_runtime.budget import Budget

FEW_CONDITIONS = 6
VISIBLE_MASS = 1e-12


class Layer:
    """A measure under which none of the bets is expected to lose."""

    def __init__(self, atoms: Representation, point: Vector, bets: Sequence[Bet]) -> None:
        self._atoms, self._point, self._bets = atoms, point, bets
        self._joint: Joint | None = None
        self._left: list[Bet] | None = None

    def joint(self) -> Joint:
        self._joint = self._joint or self._atoms.joint(self._point)
        return self._joint

    def left(self) -> list[Bet]:
        """The bets whose condition it gives no mass."""
        if self._left is None:
            null = {condition for condition in conditions(self._bets) if not self.reaches(condition)}
            self._left = [bet for bet in self._bets if bet.condition in null] if null else []
        return self._left

    def reaches(self, condition: Formula) -> bool:
        if self._reads(term := Term(TRUE, condition)):
            return not self._atoms.mass(term).keys().isdisjoint(self._point.keys())
        return bool(self.joint().mass(condition))

    def probability(self, term: Conditional) -> Fraction:
        part, whole = Term(term.event, term.condition), Term(TRUE, term.condition)
        if self._reads(part) and self._reads(whole):
            return fraction(dot(self._atoms.mass(part), self._point) / dot(self._atoms.mass(whole), self._point))
        return self.joint().mass(all_of(*part)) / self.joint().mass(term.condition)

    def _reads(self, term: Term) -> bool:
        return self._atoms.complete and self._atoms.covers(term)


@dataclass(frozen=True)
class Descent:
    """The layers that avoid a formula, the bets that they leave, and the proof that no further layer avoids it.

    By the `binding` ones among those bets, the formula has at least `share` times the mass of their conditions.
    """

    layers: list[Layer]
    left: Sequence[Bet]
    share: float = 1.0
    binding: Sequence[int] = ()

    def sources(self, *more: int) -> tuple[Source, ...]:
        return tuple(dict.fromkeys([self.left[index].statement.source for index in sorted({*self.binding, *more})]))

    def reach(self, grain: float) -> float:
        """How much mass the next layer needs at most, when the formula has 1."""
        ratio = 1 / self.share if self.share else math.inf
        return ratio if TRUE in conditions(self.left) else (1 + ratio) / grain


def descend(
    cone: Callable[[], Cone], left: Sequence[Bet], avoided: Formula, known: Iterable[Layer], budget: Budget
) -> Descent:
    """`known` are successive layers for these bets. Each that happens to avoid the formula saves a program."""
    if avoided == TRUE:
        return Descent([], left)
    layers = []
    for layer in known:
        if layer.reaches(avoided):
            break
        layers.append(layer)
        left = layer.left()
    while left:
        optimum = cone().least_mass(left, avoided, budget)
        if not (optimum.vertex and optimum.is_zero):
            return Descent(layers, left, optimum.floor, optimum.binding())
        layers.append(Layer(cone().atoms, optimum.vertex.values, left))
        left = layers[-1].left()
        if len(conditions(left)) > FEW_CONDITIONS and (point := cone().spread(left, avoided, budget)):
            layers.append(Layer(cone().atoms, point, left))
            left = layers[-1].left()
    return Descent(layers, left)


@dataclass(frozen=True)
class Agreement:
    """A conditional probability that satisfies the statements exactly."""

    sequence: Sequence[Layer]

    @property
    def layers(self) -> tuple[Joint, ...]:
        return tuple(layer.joint() for layer in self.sequence)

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


def losing_stakes(cone: Cone, bets: Sequence[Bet], budget: Budget) -> tuple[Stake, ...]:
    """The exact multipliers that prove that none of these bets' conditions can have mass."""
    optimum = cone.least_mass(bets, FALSE, budget, exact=True)
    duals, first = optimum.exact_duals or {}, optimum.program.inequalities.start
    return tuple(Stake(bets[i].statement, bets[i].direction * fraction(duals[first + i])) for i in optimum.binding())


@dataclass(frozen=True)
class Bound:
    """The least or greatest value of a term. With the logic and the exchangeability, `sources` imply it."""

    value: float
    sources: tuple[Source, ...]
    witness: Callable[[Budget], Agreement | Refutation]
    """All the layers of a probability that attains it."""

    found: Agreement
    """The first of those layers, as far as they were worked out exactly."""

    unconfirmed: tuple[Representation, Floats] | None = None
    """The next one, in floating point."""

    def estimate(self, term: Conditional) -> float | None:
        """A term's value where the bound is attained. None if its condition has no mass in the layers at hand."""
        if (exact := self.found.probability(term)) is not None:
            return float(exact)
        terms = Term(term.event, term.condition), Term(TRUE, term.condition)
        if not (self.unconfirmed and all(map(self.unconfirmed[0].covers, terms))):
            return None
        atoms, point = self.unconfirmed[0], self.unconfirmed[1].tolist()
        part, whole = (sum([float(w) * point[j] for j, w in atoms.mass(each).items()]) for each in terms)
        return min(1.0, max(0.0, part / whole)) if whole > VISIBLE_MASS else None
