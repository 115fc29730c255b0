"""The simplex method in rational numbers, to confirm the basis that HiGHS found or to finish from it."""

from collections.abc import Iterable, Iterator

from flint import fmpq

from coherence_service.programs.program import SHORTFALL, Program
from coherence_service.programs.rational import ONE, ZERO, Vector, combination, dot, solve
from service_runtime.budget import Budget

STALL = 30


class Vertex:
    """The exact solution at one basis, in which j is a column and ~i the slack of row i.

    `values` are the variables that are not zero. `violations` has -1 for each that is negative, and 1 for each that is
    positive but must be zero. A singular basis is a ZeroDivisionError.
    """

    def __init__(self, program: Program, basis: Iterable[int], budget: Budget) -> None:
        self.program, self.basis, self._budget = program, set(basis), budget
        self.values = self._express({len(program.rows) - 1: ONE})
        self.cost = dot(program.costs, self.values)
        self.violations = {
            variable: ONE if value > ZERO else -ONE
            for variable, value in self.values.items()
            if value < ZERO or self._is_fixed(variable)
        }
        self._prices: tuple[Vector, Vector] | None = None

    def prices(self) -> tuple[Vector, Vector]:
        """The duals and the negative reduced costs. With none of those, the duals prove that no point costs less.

        At a vertex that is not feasible, the cost in question is the sum of the violations.
        """
        if self._prices is None:
            costs = self.violations or self.program.costs
            duals = self._duals(costs)
            self._prices = duals, self._improvements(costs, duals)
        return self._prices

    def walk(self) -> Iterator["Vertex"]:
        """The feasible vertices on the way from here to the optimum. There are none if the program is infeasible."""
        vertex, stalled = self, 0
        while True:
            self._budget.check()
            if not vertex.violations:
                yield vertex
            if not (candidates := vertex.prices()[1]):
                return
            # The steepest candidate is quick, and the first one cannot cycle (Bland 1977).
            entering = min(candidates) if stalled > STALL else min(candidates, key=candidates.__getitem__)
            step, leaving = min(vertex._blocks(entering))
            stalled = 0 if step else stalled + 1
            vertex = Vertex(self.program, vertex.basis - {leaving} | {entering}, self._budget)

    def _is_fixed(self, variable: int) -> bool:
        if variable >= 0:
            return variable == SHORTFALL and not self.program.elastic
        return not self.program.inequalities.start <= ~variable < self.program.inequalities.stop

    def _tight_rows(self) -> dict[int, Vector]:
        basis = self.basis
        return {
            i: {j: value for j, value in row.items() if j in basis and value}
            for i, row in enumerate(self.program.rows)
            if ~i not in basis
        }

    def _express(self, target: Vector) -> Vector:
        """The combination of the basic variables that makes up a column of numbers."""
        point = solve(self._tight_rows(), target, self._budget)
        slacks = {}
        for variable in self.basis:
            if variable < 0:
                self._budget.check()
                if slack := dot(self.program.rows[~variable], point) - target.get(~variable, ZERO):
                    slacks[variable] = slack
        return point | slacks

    def _duals(self, costs: Vector) -> Vector:
        known = {~variable: -cost for variable, cost in costs.items() if variable < 0}
        remaining = combination([(ONE, costs), *((-dual, self.program.rows[i]) for i, dual in known.items())])
        columns: dict[int, Vector] = {variable: {} for variable in self.basis if variable >= 0}
        for i, row in self._tight_rows().items():
            for j, value in row.items():
                columns[j][i] = value
        return known | solve(columns, remaining, self._budget)

    def _improvements(self, costs: Vector, duals: Vector) -> Vector:
        reduced = combination([(ONE, costs), *((-dual, self.program.rows[i]) for i, dual in duals.items())])
        reduced |= {~i: dual for i, dual in duals.items()}
        return {
            variable: cost
            for variable, cost in reduced.items()
            if variable not in self.basis and cost < ZERO and not self._is_fixed(variable)
        }

    def _blocks(self, entering: int) -> Iterator[tuple[fmpq, int]]:
        """How far the entering variable can rise before each basic one reaches zero."""
        rows = self.program.rows
        column = {~entering: -ONE} if entering < 0 else {i: r[entering] for i, r in enumerate(rows) if entering in r}
        for variable, fall in self._express(column).items():
            step = self.values.get(variable, ZERO) / fall
            if step > ZERO or (not step and (fall > ZERO or self._is_fixed(variable))):
                yield step, variable
