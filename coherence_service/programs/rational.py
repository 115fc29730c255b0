"""Sparse vectors and linear equations in exact rational numbers."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Mapping
from fractions import Fraction

from flint import fmpq, fmpq_mat

from service_runtime.budget import Budget

Vector = dict[int, fmpq]

ZERO, ONE = fmpq(0), fmpq(1)
SMALL_SYSTEM = 16


def rational(number: Fraction | float) -> fmpq:
    return fmpq(*number.as_integer_ratio())


def fraction(number: fmpq) -> Fraction:
    return Fraction(int(number.p), int(number.q))


def dot(first: Vector, second: Vector) -> fmpq:
    return sum([first[index] * second[index] for index in first.keys() & second.keys()], ZERO)


def combination(terms: Iterable[tuple[fmpq, Vector]]) -> Vector:
    """The sum of the vectors, each times its factor."""
    total: Vector = {}
    for factor, vector in terms:
        if factor:
            scaled = {index: factor if value is ONE else factor * value for index, value in vector.items()}
            for index in scaled.keys() & total.keys():
                scaled[index] += total[index]
            total |= scaled
    return total


def solve(equations: dict[int, Vector], constants: Mapping[int, fmpq], budget: Budget) -> Vector:
    """The non-zero unknowns of a square system, whose equations it uses up. A singular one is a ZeroDivisionError.

    Short equations are eliminated first, which keeps a sparse system sparse, and of those the one that has lain
    unchanged longest, which keeps the numbers short. FLINT solves the dense rest.
    """
    right = defaultdict(fmpq, constants)
    eliminated = _eliminate(equations, right, budget) if len(equations) > SMALL_SYSTEM else []
    solution = _solve_dense(equations, right)
    for pivot, rest, total in reversed(eliminated):
        budget.check()
        for unknown, value in rest.items():
            if unknown in solution:
                total += value * solution[unknown]
        if total:
            solution[pivot] = total
    return solution


def _eliminate(equations: dict[int, Vector], right: Vector, budget: Budget) -> list[tuple[int, Vector, fmpq]]:
    """Each step is `(unknown, rest, constant)`, for `unknown = rest + constant`."""
    users = defaultdict(set)
    for name, equation in equations.items():
        for unknown in equation:
            users[unknown].add(name)
    shortest = sorted((len(equation), 0, name) for name, equation in equations.items())
    steps = []
    while shortest:
        length, _, name = heapq.heappop(shortest)
        if name not in equations or len(equations[name]) != length:
            continue
        if not length or length > 8 + len(equations) // 16:
            break
        budget.check()
        equation = equations.pop(name)
        for unknown in equation:
            users[unknown].remove(name)
        pivot = min(equation, key=lambda unknown: len(users[unknown]))
        divisor = -equation.pop(pivot)
        rest, constant = {unknown: value / divisor for unknown, value in equation.items()}, -right[name] / divisor
        steps.append((pivot, rest, constant))
        for other in users.pop(pivot):
            target = equations[other]
            factor = target.pop(pivot)
            if constant:
                right[other] -= factor * constant
            for unknown, value in rest.items():
                if unknown not in target:
                    target[unknown] = factor * value
                    users[unknown].add(other)
                elif updated := target[unknown] + factor * value:
                    target[unknown] = updated
                else:
                    del target[unknown]
                    users[unknown].remove(other)
            heapq.heappush(shortest, (len(target), len(steps), other))
    return steps


def _solve_dense(equations: dict[int, Vector], right: Vector) -> Vector:
    unknowns = list(set().union(*equations.values()))
    size = len(equations)
    if len(unknowns) != size:
        raise ZeroDivisionError
    matrix = fmpq_mat(size, size, [equation.get(j, ZERO) for equation in equations.values() for j in unknowns])
    values = matrix.solve(fmpq_mat(size, 1, [right[name] for name in equations])).entries()
    return {unknown: value for unknown, value in zip(unknowns, values, strict=True) if value}
