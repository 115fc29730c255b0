"""Formulas as an integer program."""

from collections.abc import Iterable, Mapping

import numpy as np

from coherence_service.language.formulas import Formula, Is, Not, Variable
from coherence_service.programs.highs import Problem, run_branch_and_bound
from coherence_service.programs.program import Matrix
from service_runtime.budget import Budget

Sum = Mapping[int, float]
"""Factors by column. Column 0 is the constant 1, and every other is 0 or 1."""

UNIT: Sum = {0: 1}


def _add(*terms: tuple[float, Sum]) -> Sum:
    total: dict[int, float] = {}
    for factor, term in terms:
        for column, value in term.items():
            total[column] = total.get(column, 0) + factor * value
    return total


class Encoding:
    """Each formula is a sum that equals its truth wherever no row is negative."""

    def __init__(self, rules: Iterable[Formula]) -> None:
        self._width = 1
        self._rows: list[Sum] = [UNIT]
        self._truths: dict[Formula, Sum] = {}
        self._values: dict[Variable, list[Sum]] = {}
        for rule in rules:
            self._rows.append(_add((1, self._truth(rule)), (-1, UNIT)))

    def maximise(self, weights: Mapping[Formula, float], budget: Budget) -> tuple[dict[Variable, int] | None, float]:
        """The atom whose true formulas weigh most, and a ceiling on that weight."""
        objective = _add(*((-weight, self._truth(formula)) for formula, weight in weights.items()))
        costs, lower = np.zeros(self._width), np.zeros(self._width)
        costs[list(objective)], lower[0] = list(objective.values()), 1
        rows, columns, values = np.array([(i, *entry) for i, row in enumerate(self._rows) for entry in row.items()]).T
        matrix = Matrix(rows.astype(np.int32), columns.astype(np.int32), values.astype(np.float64))
        row_limits = np.zeros(len(self._rows)), np.full(len(self._rows), np.inf)
        point, floor = run_branch_and_bound(Problem(costs, matrix, (lower, np.ones(self._width)), row_limits), budget)
        if point is None:
            return None, -floor
        return {
            variable: int(np.argmax([sum(factor * point[j] for j, factor in value.items()) for value in sums]))
            for variable, sums in self._values.items()
        }, -floor

    def _truth(self, formula: Formula) -> Sum:
        if isinstance(formula, Is):
            return self._values_of(formula.variable)[formula.value]
        if isinstance(formula, Not):
            return _add((1, UNIT), (-1, self._truth(formula.part)))
        if formula not in self._truths:
            parts = list(map(self._truth, formula.parts))
            enough, too_many = self._at_least(formula.least, parts), self._at_least(formula.most + 1, parts)
            self._truths[formula] = _add((1, enough), (-1, too_many)) if formula.least <= formula.most else {}
        return self._truths[formula]

    def _values_of(self, variable: Variable) -> list[Sum]:
        if variable not in self._values:
            others = [self._column() for _ in variable.values[1:]]
            first = _add((1, UNIT), *((-1, other) for other in others))
            self._rows.append(first)
            self._values[variable] = [first, *others]
        return self._values[variable]

    def _at_least(self, least: int, parts: list[Sum]) -> Sum:
        if not 0 < least <= len(parts):
            return UNIT if least <= 0 else {}
        gate, total = self._column(), _add(*((1, part) for part in parts))
        if least == len(parts):
            self._rows += [_add((1, part), (-1, gate)) for part in parts]
        else:
            self._rows.append(_add((1, total), (-least, gate)))
        if least == 1:
            self._rows += [_add((1, gate), (-1, part)) for part in parts]
        else:
            self._rows.append(_add((least - 1, UNIT), (len(parts) - least + 1, gate), (-1, total)))
        return gate

    def _column(self) -> Sum:
        self._width += 1
        return {self._width - 1: 1}
