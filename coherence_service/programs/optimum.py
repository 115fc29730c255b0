"""One program's optimum, made only as exact as the question about it needs."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
from flint import fmpq

from coherence_service.programs.highs import Guess
from coherence_service.programs.program import Floats, Program
from coherence_service.programs.rational import ONE, ZERO, Vector
from coherence_service.programs.simplex import Vertex
from coherence_service.programs.units import guess, is_uneven, magnitudes, mend
from service_runtime.budget import Budget

NOISE = 1e-14
PATIENCE = 12


@dataclass
class Start:
    """Where a similar program ended: its basis, and the magnitudes of its solution if they were far apart."""

    basis: list[int] = field(default_factory=list)
    sizes: dict[int, int] = field(default_factory=dict)


class Optimum:
    """Starts as HiGHS's guess. No point within `reach` costs less than `floor`, as the duals prove."""

    def __init__(self, program: Program, reach: float, start: Start, budget: Budget) -> None:
        self.program, self.reach = program, reach
        self.guess = guess(program, start.basis, start.sizes, budget)
        self.end, self._rescaled = Start(self.guess.basis), bool(start.sizes)
        self.vertex: Vertex | None = None
        self.estimate = float(program.float_costs @ self.guess.point) if self.guess.optimal else np.inf
        self.duals = _tidy(self.guess.duals, program)
        self.floor = program.floor(self.duals, reach)
        self.exact_duals: Vector | None = None

    @property
    def is_zero(self) -> bool:
        return self.vertex is not None and not self.vertex.cost

    def confirm(self, suffices: Callable[[float], bool], budget: Budget) -> bool:
        """Moves to an exactly feasible vertex whose cost suffices, or else to the optimum. False if there is none."""
        for vertex in self._feasible_vertices(budget):
            self.vertex, self.estimate = vertex, float(vertex.cost)
            # The cost of a probability is at most 1, and "certainly" is worth proving even where "nearly" suffices.
            if vertex.cost == ONE or (vertex.cost and not suffices(self.estimate)):
                duals, improvements = vertex.prices()
                if not improvements:
                    self.floor, self.exact_duals = self.estimate, duals
                elif not suffices(self.estimate):
                    continue
            sizes = magnitudes(vertex.values)
            self.end.basis, self.end.sizes = list(vertex.basis), sizes if is_uneven(sizes) else {}
            return True
        return False

    def binding(self) -> list[int]:
        """The gains that the proof of the floor rests on."""
        rows = self.program.inequalities
        used = np.flatnonzero(self.duals).tolist() if self.exact_duals is None else sorted(self.exact_duals)
        return [i - rows.start for i in used if rows.start <= i < rows.stop]

    def _feasible_vertices(self, budget: Budget) -> Iterator[Vertex]:
        """HiGHS goes on from each vertex in units that suit it, while that leads anywhere. Exact pivots finish."""
        program, basis, seen = self.program, self.end.basis, set()
        best: Vertex | None = None
        fruitless = 0
        with suppress(ZeroDivisionError):  # rounding can hide that a basis is singular
            while basis and fruitless < PATIENCE:
                seen.add(frozenset(basis))
                vertex = Vertex(program, basis, budget)
                fruitless = 0 if best is None or _distance(vertex) < _distance(best) else fruitless + 1
                if best is None or _distance(vertex) <= _distance(best):
                    best = vertex
                if not vertex.violations:
                    yield vertex
                guesses = self._guesses_from(vertex, budget)
                basis = next((new.basis for new in guesses if new.optimal and frozenset(new.basis) not in seen), [])
        yield from (best or Vertex(program, (~i for i in range(len(program.rows))), budget)).walk()

    def _guesses_from(self, vertex: Vertex, budget: Budget) -> Iterator[Guess]:
        """Violations are mended in plain units, until it turns out that those cannot show the optimum."""
        if vertex.violations and not self._rescaled:
            yield mend(vertex, budget)
        self._rescaled = True
        for start in (list(vertex.basis), []):
            yield guess(self.program, start, magnitudes(vertex.values), budget)


def _distance(vertex: Vertex) -> tuple[fmpq, fmpq]:
    """How far from the optimum: first by the worst violation, then by cost."""
    return max((abs(vertex.values[variable]) for variable in vertex.violations), default=ZERO), vertex.cost


def _tidy(duals: Floats, program: Program) -> Floats:
    duals = np.where(np.abs(duals) > NOISE, duals, 0.0)
    duals[program.inequalities] = np.maximum(duals[program.inequalities], 0)
    return duals
