"""One program's optimum, made only as exact as the question about it needs."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from coherence_service.programs.highs import Guess, Problem, run_simplex
from coherence_service.programs.program import SHORTFALL, Floats, Program
from coherence_service.programs.rational import Vector
from coherence_service.programs.simplex import Vertex
from service_runtime.budget import Budget

NOISE = 1e-14


class Optimum:
    """Starts as HiGHS's guess. No point within `reach` costs less than `floor`, as `duals` prove."""

    def __init__(self, program: Program, reach: float, start: list[int] | None, budget: Budget) -> None:
        self.program, self.reach = program, reach
        self.guess = _guess(program, start, budget)
        self.basis = self.guess.basis
        self.vertex: Vertex | None = None
        self.estimate = float(program.float_costs @ self.guess.point) if self.guess.optimal else np.inf
        self.duals = _tidy(self.guess.duals, program) if self.guess.optimal else np.zeros(len(program.rows))
        self.floor = program.floor(self.duals, reach)
        self.exact_duals: Vector | None = None

    @property
    def is_zero(self) -> bool:
        return self.vertex is not None and not self.vertex.cost

    def confirm(self, suffices: Callable[[float], bool], budget: Budget) -> bool:
        """Moves to an exactly feasible vertex whose cost suffices, or else to the optimum. False if there is none."""
        for vertex in self._vertices(budget):
            self.vertex, self.basis, self.estimate = vertex, list(vertex.basis), float(vertex.cost)
            if not vertex.cost or suffices(self.estimate):
                return True
            if not vertex.improvements:
                self.floor, self.exact_duals = self.estimate, vertex.duals
                return True
        return False

    def binding(self) -> list[int]:
        """The gains that the proof of the floor rests on."""
        rows = self.program.inequalities
        used = np.flatnonzero(self.duals).tolist() if self.exact_duals is None else sorted(self.exact_duals)
        return [i - rows.start for i in used if rows.start <= i < rows.stop]

    def _vertices(self, budget: Budget) -> Iterator[Vertex]:
        if self.basis:
            with suppress(ZeroDivisionError):  # rounding can hide that a basis is singular
                yield from Vertex(self.program, self.basis, budget).walk()
                return
        yield from Vertex(self.program, (~i for i in range(len(self.program.rows))), budget).walk()


def _guess(program: Program, start: list[int] | None, budget: Budget) -> Guess:
    ceilings = np.full(program.width, np.inf)
    ceilings[SHORTFALL] = np.inf if program.elastic else 0
    lower = np.zeros(len(program.rows))
    lower[-1] = 1
    upper = lower.copy()
    upper[program.inequalities] = np.inf
    problem = Problem(program.float_costs, program.matrix, (np.zeros(program.width), ceilings), (lower, upper))
    return run_simplex(problem, start, budget)


def _tidy(duals: Floats, program: Program) -> Floats:
    duals = np.where(np.abs(duals) > NOISE, duals, 0.0)
    duals[program.inequalities] = np.maximum(duals[program.inequalities], 0)
    return duals
