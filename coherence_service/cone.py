"""The measures on the atoms that satisfy some inequalities, and the two programs over them."""

from collections.abc import Sequence
from dataclasses import dataclass

from coherence_service.atoms.representation import Representation, Term, Way
from coherence_service.formulas import FALSE, TRUE, Formula
from coherence_service.programs.optimum import Optimum, Start
from coherence_service.programs.program import SHORTFALL, Program
from coherence_service.programs.rational import ONE, Vector, combination, rational
from coherence_service.statements import Inequality
from service_runtime.budget import Budget

ACCURACY = 5e-10
LARGE_ACCURACY = 5e-8
LARGE_STATEMENTS = 200
RELATIVE_ACCURACY = 1e-7
REMEMBERED_STARTS = 16
PRICE_OF_MASS = ONE / 2**16


@dataclass
class Effort:
    """The largest program so far, and how many were solved."""

    way: Way = "enumeration"
    columns: int = 0
    rows: int = 0
    programs: int = 0

    def record(self, way: Way, program: Program) -> None:
        self.programs += 1
        if program.width * len(program.rows) >= self.columns * self.rows:
            self.way, self.columns, self.rows = way, program.width, len(program.rows)


def conditions(inequalities: Sequence[Inequality]) -> list[Formula]:
    return list(dict.fromkeys([inequality.condition for inequality in inequalities]))


class Cone:
    """Builds programs on one representation, and starts each from the basis of the last one like it.

    The rows of the `lasting` inequalities are built once.
    """

    def __init__(self, atoms: Representation, lasting: Sequence[Inequality], effort: Effort) -> None:
        self.atoms, self._lasting, self._effort = atoms, lasting, effort
        self._gains: dict[int, Vector | None] = dict.fromkeys(map(id, lasting))
        self._starts: dict[tuple[int, int, bool], Start] = {}

    def least_mass(
        self, inequalities: Sequence[Inequality], avoided: Formula, budget: Budget, *, exact: bool = False
    ) -> Optimum:
        """The least mass of `avoided` when the inequalities' conditions have a mass of 1 between them.

        It is either exactly zero or proved to be at least the floor. If no measure gives those conditions any mass,
        the shortfall takes its place. Atoms outside all conditions play no part, and that bounds the total mass.
        """
        among = conditions(inequalities)
        among, reach = ([TRUE], 1.0) if TRUE in among else (among, 2 / self.atoms.grain)
        return self._least_mass(inequalities, avoided, among, reach, exact, budget)

    def least_probability(
        self, inequalities: Sequence[Inequality], term: Term, reach: float, outer: bool, budget: Budget
    ) -> Optimum | None:
        """The least probability of a term, or None if it is proved that its condition can have no mass.

        The floor is close to it, and so is the vertex, which an `outer` answer may go without.
        """
        scale, costs = self.atoms.mass(Term(TRUE, term.condition)), self.atoms.mass(term)
        large = len({id(inequality.source) for inequality in inequalities}) > LARGE_STATEMENTS
        accuracy = LARGE_ACCURACY if large else ACCURACY
        lenient = outer or large or not self.atoms.complete

        def is_close(value: float) -> bool:
            relative = accuracy if lenient else RELATIVE_ACCURACY * min(value, 1 - value)
            return value - optimum.floor < min(accuracy, relative)

        while True:
            optimum = self._guess(inequalities, scale, costs, reach, budget)
            if optimum.guess.optimal and (
                (outer and is_close(optimum.estimate) and optimum.program.nearly_allows(optimum.guess.point))
                or optimum.confirm(is_close, budget)
            ):
                feasible = True
            else:
                width = self.atoms.width
                start = self._least_mass(inequalities, FALSE, [term.condition], reach, False, budget)
                if not start.is_zero:
                    return None
                optimum.end.basis = start.end.basis
                feasible = self.atoms.width == width and optimum.confirm(is_close, budget)
            if feasible and (optimum.estimate < accuracy or not self.atoms.exhaust(optimum, accuracy, budget)):
                if not self.atoms.complete:
                    optimum.floor = max(0.0, optimum.floor - accuracy)
                return optimum

    def spread(self, inequalities: Sequence[Inequality], avoided: Formula, budget: Budget) -> Vector:
        """A measure that avoids the formula and gives mass to many conditions at once. It may be all zero.

        Each condition should have a mass of 1, and a column of its own pays for what it lacks.
        """
        atoms, gains = self.atoms, self._gains_of(inequalities)
        masses = [atoms.mass(Term(TRUE, condition)) for condition in conditions(inequalities)]
        null, costs = atoms.mass(Term(TRUE, avoided)), combination([(PRICE_OF_MASS, atoms.mass(Term(TRUE, TRUE)))])
        unit = atoms.width
        for lack, mass in enumerate(masses, unit + 1):
            gains.append(mass | {lack: ONE, unit: -ONE})
            costs[lack] = ONE
        program = Program(unit + 1 + len(masses), [*atoms.ties, null], gains, {unit: ONE}, costs, elastic=False)
        optimum = Optimum(program, 1.0, Start(), budget)
        self._effort.record(atoms.way, program)
        if not (optimum.guess.optimal and optimum.confirm(lambda _: True, budget) and optimum.vertex):
            return {}
        return {column: value for column, value in optimum.vertex.values.items() if 0 <= column < unit}

    def _least_mass(
        self,
        inequalities: Sequence[Inequality],
        avoided: Formula,
        among: list[Formula],
        reach: float,
        exact: bool,
        budget: Budget,
    ) -> Optimum:
        scale = combination((ONE, self.atoms.mass(Term(TRUE, condition))) for condition in among)
        costs = self.atoms.mass(Term(TRUE, avoided)) | {SHORTFALL: ONE}
        while True:
            optimum = self._guess(inequalities, scale, costs, reach, budget)
            if exact or optimum.floor <= max(optimum.estimate, 0) / 2:
                optimum.confirm(lambda _: False, budget)
            optimum.floor /= 2  # the other half is left for columns that are not there yet
            if optimum.is_zero or not self.atoms.exhaust(optimum, optimum.floor, budget):
                return optimum

    def _guess(
        self, inequalities: Sequence[Inequality], scale: Vector, costs: Vector, reach: float, budget: Budget
    ) -> Optimum:
        atoms, elastic = self.atoms, SHORTFALL in costs
        gains = self._gains_of(inequalities)
        shape = (len(atoms.ties), len(gains))
        while True:
            program = Program(atoms.width, list(atoms.ties), gains, scale | {SHORTFALL: ONE}, costs, elastic)
            start = self._starts.pop((*shape, elastic), None) or self._starts.get((*shape, not elastic), Start())
            optimum = Optimum(program, reach, start, budget)
            self._effort.record(atoms.way, program)
            self._starts[*shape, elastic] = optimum.end
            if len(self._starts) > REMEMBERED_STARTS:
                del self._starts[next(iter(self._starts))]
            if not atoms.propose(optimum, budget):
                return optimum

    def _gains_of(self, inequalities: Sequence[Inequality]) -> list[Vector]:
        return [self._gains.get(id(inequality)) or self._gain(inequality) for inequality in inequalities]

    def _gain(self, inequality: Inequality) -> Vector:
        mass, condition = self.atoms.mass, inequality.condition
        gain = combination([(rational(amount), mass(Term(event, condition))) for amount, event in inequality.terms])
        gain[SHORTFALL] = ONE
        if id(inequality) in self._gains:
            self._gains[id(inequality)] = gain
        return gain
