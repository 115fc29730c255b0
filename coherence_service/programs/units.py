"""Running HiGHS on a program, in units that suit a point whose entries may lie many orders of magnitude apart.

HiGHS's tolerances are absolute, so it cannot see a mass of 1e-30 beside one of 1. It can once each row is measured
against its largest term at the point, and each column against the most that it can be without outweighing a row.
"""

from dataclasses import replace

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from coherence_service.programs.highs import Guess, Problem, run_simplex
from coherence_service.programs.program import SHORTFALL, Indices, Program
from coherence_service.programs.rational import Vector
from coherence_service.programs.simplex import Vertex
from service_runtime.budget import Budget

VISIBLE_BITS = 20
FAR_BITS = 30
NOTHING = -(2**28)
ROUNDS = 30


def magnitudes(point: Vector) -> dict[int, int]:
    """The binary exponent of each column."""
    return {j: _exponent(value) for j, value in point.items() if j >= 0}


def is_uneven(sizes: dict[int, int]) -> bool:
    return max(sizes.values(), default=0) - min(sizes.values(), default=0) > VISIBLE_BITS


def guess(program: Program, basis: list[int], sizes: dict[int, int], budget: Budget) -> Guess:
    """Starts from the basis if there is one, and works in units that suit the magnitudes if there are any."""
    if not sizes:
        return run_simplex(_problem(program), basis, budget)
    columns, rows = _units(program, sizes)
    problem, matrix, priced = _problem(program), program.matrix, np.flatnonzero(program.float_costs)
    cost = max((np.frexp(problem.costs[priced])[1] + columns[priced]).tolist(), default=0)
    matrix = replace(matrix, values=np.ldexp(matrix.values, columns[matrix.columns] - rows[matrix.rows]))
    found = run_simplex(replace(problem, costs=np.ldexp(problem.costs, columns - cost), matrix=matrix), basis, budget)
    with np.errstate(all="ignore"):
        point, duals = np.ldexp(found.point, columns - rows[-1]), np.ldexp(found.duals, cost - rows)
    return replace(found, point=point.clip(-1e150, 1e150), duals=duals.clip(-1e150, 1e150))


def mend(vertex: Vertex, budget: Budget) -> Guess:
    """Solves for the step from an infeasible vertex, magnified until its worst violation is about 1.

    This is iterative refinement (Gleixner, Steffy and Wolter 2016). Only the basis of the guess means anything.
    """
    problem, width = _problem(vertex.program), vertex.program.width
    worst = max(abs(vertex.values[variable]) for variable in vertex.violations)
    lower = np.zeros(width + len(vertex.program.rows))
    for variable, value in vertex.values.items():
        lower[variable] = -float(value / worst) if _exponent(value) - _exponent(worst) < FAR_BITS else -np.inf
    columns, rows = lower[:width], lower[: width - 1 : -1].copy()
    column_limits = columns, np.where(np.isinf(problem.column_limits[1]), np.inf, columns)
    row_limits = rows, np.where(np.isinf(problem.row_limits[1]), np.inf, rows)
    step = replace(problem, column_limits=column_limits, row_limits=row_limits)
    return run_simplex(step, list(vertex.basis), budget)


def _exponent(number: fmpq) -> int:
    return number.p.bit_length() - number.q.bit_length()


def _problem(program: Program) -> Problem:
    ceilings = np.full(program.width, np.inf)
    ceilings[SHORTFALL] = np.inf if program.elastic else 0
    lower = np.zeros(len(program.rows))
    lower[-1] = 1
    upper = lower.copy()
    upper[program.inequalities] = np.inf
    return Problem(program.float_costs, program.matrix, (np.zeros(program.width), ceilings), (lower, upper))


def _units(program: Program, sizes: dict[int, int]) -> tuple[Indices, Indices]:
    """Binary exponents for the columns and the rows."""
    matrix, least, most = program.matrix, min(sizes.values(), default=0), max(sizes.values(), default=0)
    exponents = np.where(matrix.values, np.frexp(matrix.values)[1], NOTHING // 4).astype(np.int32)

    def largest_terms(columns: Indices, among: NDArray[np.bool_] | slice = slice(None)) -> Indices:
        rows = np.full(len(program.rows), NOTHING, np.int32)
        np.maximum.at(rows, matrix.rows[among], (exponents + columns[matrix.columns])[among])
        return rows

    at_point = largest_terms(np.array([sizes.get(j, NOTHING) for j in range(program.width)], np.int32))[matrix.rows]
    positive, empty = matrix.values > 0, at_point < NOTHING // 8
    columns = np.full(program.width, most, np.int32)
    columns[SHORTFALL] = sizes.get(SHORTFALL, least)
    np.minimum.at(columns, matrix.columns[~empty], (at_point - exponents)[~empty])
    # In a row that is empty at the point, what it subtracts cannot outgrow what it adds; in a tie, nor the reverse.
    held = empty & (~positive | (matrix.rows < program.inequalities.start))
    for _ in range(ROUNDS):
        added, subtracted = (largest_terms(columns, side & empty)[matrix.rows] for side in (positive, ~positive))
        before = columns.sum()
        room = np.maximum(np.where(positive, subtracted, added) - exponents + 1, least)
        np.minimum.at(columns, matrix.columns[held], room[held])
        if columns.sum() == before:
            break
    rows = largest_terms(columns)
    return columns, np.where(rows > NOTHING // 8, rows, least).astype(np.int32)
