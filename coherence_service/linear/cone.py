"""The measures on the atoms under which no bet is expected to lose, and the programs over them."""

from collections.abc import Sequence
from dataclasses import dataclass

from coherence_service.atoms.representation import Representation, Term, Way
from coherence_service.language.formulas import FALSE, TRUE, Formula
from coherence_service.linear.bets import Bet, conditions
from coherence_service.programs.optimum import Optimum, Start
from coherence_service.programs.program import SHORTFALL, Program
from coherence_service.programs.rational import ONE, Vector, combination
from service_runtime.budget import Budget

ACCURACY = 5e-10
LARGE_ACCURACY = 5e-8
"""Half of what is promised, since column generation takes as much again."""
LARGE_STATEMENTS = 200
RELATIVE_ACCURACY = 1e-7
PRICE_OF_MASS = ONE / 2**16
REMEMBERED_STARTS = 16


@dataclass
class Effort:
    """The largest program so far, and how many were solved."""

    way: Way = "enumeration"
    columns: int = 0
    rows: int = 0
    entries: int = 0
    programs: int = 0

    def record(self, way: Way, program: Program) -> None:
        self.programs += 1
        self.entries = max(self.entries, len(program.matrix.values))
        if program.width * len(program.rows) >= self.columns * self.rows:
            self.way, self.columns, self.rows = way, program.width, len(program.rows)


class Cone:
    """Builds programs on one representation. Each reuses the last one's rows, and starts where a like one ended."""

    def __init__(self, atoms: Representation, effort: Effort) -> None:
        self.atoms, self._effort = atoms, effort
        self._gains: dict[Bet, Vector] = {}
        self._most_bets = 0
        self._starts: dict[tuple[int, int, int], Start] = {}

    def least_mass(self, bets: Sequence[Bet], avoided: Formula, budget: Budget, *, exact: bool = False) -> Optimum:
        """The least mass of `avoided` when the bets' conditions have a mass of 1 between them.

        It is either exactly zero or proved to be at least the floor. If no measure gives those conditions any mass,
        the shortfall takes its place. Atoms outside all conditions play no part, and that bounds the total mass.
        """
        among = conditions(bets)
        if TRUE in among:
            return self._least_mass(bets, avoided, [TRUE], 1.0, exact, budget)
        return self._least_mass(bets, avoided, among, 2 / self.atoms.grain, exact, budget)

    def least_probability(
        self, bets: Sequence[Bet], term: Term, reach: float, outer: bool, budget: Budget
    ) -> Optimum | None:
        """The least probability of a term, or None if it is proved that its condition can have no mass.

        The floor is close to it, and so is the vertex, which an `outer` answer may go without.
        """
        scale, costs = self.atoms.mass(Term(TRUE, term.condition)), self.atoms.mass(term)
        large = len({id(bet.statement.source) for bet in bets}) > LARGE_STATEMENTS
        accuracy = LARGE_ACCURACY if large else ACCURACY
        lenient = outer or large or not self.atoms.complete

        def is_close(value: float) -> bool:
            relative = accuracy if lenient else RELATIVE_ACCURACY * min(value, 1 - value)
            return value - optimum.floor < min(accuracy, relative)

        while True:
            optimum = self._guess(bets, scale, costs, reach, budget)
            trusted = outer and is_close(optimum.estimate) and optimum.program.nearly_allows(optimum.guess.point)
            if not (trusted or (optimum.guess.optimal and optimum.confirm(is_close, budget))):
                feasible = self._least_mass(bets, FALSE, [term.condition], reach, False, budget)
                if not feasible.is_zero:
                    return None
                optimum.end.basis = feasible.end.basis
                if self.atoms.width > optimum.program.width or not optimum.confirm(is_close, budget):
                    continue
            if self.atoms.complete or optimum.estimate < accuracy or not self.atoms.exhaust(optimum, accuracy, budget):
                optimum.floor = optimum.floor if self.atoms.complete else max(0.0, optimum.floor - accuracy)
                return optimum

    def spread(self, bets: Sequence[Bet], avoided: Formula, budget: Budget) -> Vector:
        """A measure that avoids the formula and gives mass to many conditions at once. It may be all zero.

        Each condition should have a mass of 1, and a column of its own pays for what it lacks.
        """
        atoms, gains = self.atoms, self._gains_of(bets, budget)
        masses = [atoms.mass(Term(TRUE, condition)) for condition in conditions(bets)]
        null, costs = atoms.mass(Term(TRUE, avoided)), combination([(PRICE_OF_MASS, atoms.mass(Term(TRUE, TRUE)))])
        unit = atoms.width
        for lack, mass in enumerate(masses, unit + 1):
            gains.append(mass | {lack: ONE, unit: -ONE})
            costs[lack] = ONE
        program = Program(unit + 1 + len(masses), [*atoms.ties, null], gains, {unit: ONE}, costs, elastic=False)
        optimum = Optimum(program, 1.0, Start(), budget)
        if not (optimum.guess.optimal and optimum.confirm(lambda _: True, budget) and optimum.vertex):
            return {}
        return {column: value for column, value in optimum.vertex.values.items() if 0 <= column < unit}

    def _least_mass(
        self, bets: Sequence[Bet], avoided: Formula, among: list[Formula], reach: float, exact: bool, budget: Budget
    ) -> Optimum:
        scale = combination([(ONE, self.atoms.mass(Term(TRUE, condition))) for condition in among])
        costs = self.atoms.mass(Term(TRUE, avoided)) | {SHORTFALL: ONE}
        while True:
            optimum = self._guess(bets, scale, costs, reach, budget)
            if exact or not optimum.floor > 0.9 * abs(optimum.estimate):
                optimum.confirm(lambda _: False, budget)
            optimum.floor /= 2  # the other half is left for columns that are not there yet
            if optimum.is_zero or not self.atoms.exhaust(optimum, optimum.floor, budget):
                return optimum

    def _guess(self, bets: Sequence[Bet], scale: Vector, costs: Vector, reach: float, budget: Budget) -> Optimum:
        atoms, gains, elastic = self.atoms, self._gains_of(bets, budget), SHORTFALL in costs
        shape, aim = (len(atoms.ties), len(gains)), 0 if elastic else hash(frozenset(costs))
        while True:
            program = Program(atoms.width, atoms.ties, gains, scale | {SHORTFALL: ONE}, costs, elastic)
            self._effort.record(atoms.way, program)
            start = self._starts.pop((*shape, aim), None) or self._nearest_start(shape)
            optimum = Optimum(program, reach, start, budget)
            self._starts[*shape, aim] = optimum.end
            if len(self._starts) > REMEMBERED_STARTS:
                del self._starts[next(iter(self._starts))]
            if not atoms.propose(optimum, budget):
                return optimum

    def _nearest_start(self, shape: tuple[int, int]) -> Start:
        """For new costs. The opposite bound ends as far away as can be, and a least mass about half way.

        With no earlier program, each tie is solved for its last column, which saves a pivot a tie.
        """
        latest = (start for key, start in reversed(self._starts.items()) if key[:2] == shape)
        if start := self._starts.get((*shape, 0)) or next(latest, None):
            return start
        ties, gains = shape
        if not (ties and self.atoms.complete):
            return Start()
        return Start([*map(max, self.atoms.ties), *(~i for i in range(ties, ties + gains + 1))])

    def _gains_of(self, bets: Sequence[Bet], budget: Budget) -> list[Vector]:
        gains = [self._gains.get(bet) or self._gain(bet, budget) for bet in bets]
        self._most_bets = max(self._most_bets, len(bets))
        if len(self._gains) > 2 * self._most_bets:
            self._gains.clear()
        self._gains.update(zip(bets, gains, strict=True))
        return gains

    def _gain(self, bet: Bet, budget: Budget) -> Vector:
        budget.check()
        return combination([(amount, self.atoms.mass(term)) for amount, term in bet.payoffs]) | {SHORTFALL: ONE}
