"""Column generation, for models too dense for a clique tree: only the atoms that a program asks for are listed."""

from collections.abc import Sequence

import numpy as np

from coherence_service.atoms.representation import FIRST_COLUMN, Representation, Term
from coherence_service.atoms.search import Atoms, Search
from coherence_service.language.formulas import FALSE, TRUE, Count, Formula, Not, Scope, all_of, negation
from coherence_service.linear.joint import Joint, SparseJoint
from coherence_service.programs.optimum import Optimum
from coherence_service.programs.rational import ONE, Vector, combination, rational
from service_runtime.budget import Budget
from service_runtime.errors import LimitExceeded, SolverFailure

MAX_ENTRIES = 4_000_000
PROPOSALS = 100
NEGLIGIBLE = 1e-9


class Generation(Representation):
    """Each formula has a column for its mass, tied to the sum of its atoms. The ties' duals price a new atom."""

    complete = False

    def __init__(self, logic: Sequence[Formula], scope: Scope) -> None:
        self.way, self.ties = "column generation", []
        self._scope, self._search = scope, Search(logic, scope)
        self._formulas: dict[Formula, int] = {}
        self._atoms: Atoms = np.zeros((len(scope), 0), np.int16)
        self._columns: dict[bytes, int] = {}

    @property
    def width(self) -> int:
        return FIRST_COLUMN + len(self._formulas) + len(self._columns)

    def covers(self, term: Term) -> bool:
        return term.event.scope | term.condition.scope <= self._scope

    def mass(self, term: Term) -> Vector:
        """Of an event and its negation only the rarer has a tie, which keeps the ties short."""
        event, condition = term
        if condition == FALSE:
            return {}
        if event == TRUE and condition != TRUE:
            return self.mass(Term(condition, TRUE))
        plain = event.part if isinstance(event, Not) else event
        rare = negation(plain) if isinstance(plain, Count) and plain.is_disjunction else plain
        if event != rare:
            return combination([(ONE, self.mass(Term(TRUE, condition))), (-ONE, self.mass(Term(rare, condition)))])
        return {self._column(event if condition == TRUE else all_of(event, condition)): ONE}

    def joint(self, point: Vector) -> Joint:
        used = [(index, point[column]) for index, column in enumerate(self._columns.values()) if column in point]
        where = {variable: [0] * len(variable.values) for variable in self._search.variables}
        for bit, (index, _) in enumerate(used):
            for places, value in zip(where.values(), self._atoms[:, index].tolist(), strict=True):
                places[value] |= 1 << bit
        return SparseJoint([mass for _, mass in used], where)

    def possible(self, term: Term, budget: Budget) -> bool:
        formula = all_of(*term)
        if self._search.truth(formula, self._atoms).any():
            return True
        return self._add(self._search.best({formula: ONE}, ONE / 2, budget))

    def propose(self, optimum: Optimum, budget: Budget) -> bool:
        if not optimum.guess.optimal or optimum.estimate < NEGLIGIBLE:
            return False
        prices = {formula: price for formula, price in zip(self._formulas, optimum.duals, strict=False) if price}
        in_use = self._atoms[:, optimum.guess.point[list(self._columns.values())] > 0]
        return self._add(self._search.good(prices, NEGLIGIBLE, in_use, budget)[:, :PROPOSALS])

    def exhaust(self, optimum: Optimum, tolerance: float, budget: Budget) -> bool:
        duals = optimum.exact_duals or {i: rational(dual) for i, dual in enumerate(optimum.duals.tolist()) if dual}
        prices = {formula: duals[i] for i, formula in enumerate(self._formulas) if i in duals}
        found = self._search.best(prices, rational(tolerance / optimum.reach), budget)
        if found.shape[1] and not self._add(found):
            raise SolverFailure("the prices of the atoms are too inexact to go on")
        return bool(found.shape[1])

    def _column(self, formula: Formula) -> int:
        if formula not in self._formulas:
            self.ties.append({self.width: -ONE} | self._members(formula, self._atoms, list(self._columns.values())))
            self._formulas[formula] = self.width
        return self._formulas[formula]

    def _members(self, formula: Formula, atoms: Atoms, columns: Sequence[int]) -> Vector:
        return {columns[index]: ONE for index in np.flatnonzero(self._search.truth(formula, atoms)).tolist()}

    def _add(self, atoms: Atoms) -> bool:
        new = {key: index for index, atom in enumerate(atoms.T) if (key := atom.tobytes()) not in self._columns}
        if not new:
            return False
        if sum(map(len, self.ties)) > MAX_ENTRIES:
            raise LimitExceeded(f"column generation needs more than {MAX_ENTRIES:,} coefficients for this model")
        atoms, columns = atoms[:, list(new.values())], range(self.width, self.width + len(new))
        for formula, tie in zip(self._formulas, self.ties, strict=True):
            tie |= self._members(formula, atoms, columns)
        self._columns.update(zip(new, columns, strict=True))
        self._atoms = np.hstack([self._atoms, atoms])
        return True
