"""Looking for an atom on which the prices of the true formulas add up to more than a threshold."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from coherence_service.atoms.encoding import Encoding
from coherence_service.language.formulas import (
    FALSE,
    TRUE,
    Formula,
    Scope,
    Variable,
    all_of,
    by_name,
    conjuncts,
    holds,
    substitute,
    truth,
)
from coherence_service.programs.rational import ZERO
from service_runtime.budget import Budget

Atoms = NDArray[np.int16]
"""A row for each variable, and a column for each atom."""

Values = dict[Variable, int]

WALKERS = 256
TEMPERATURES = (0.5, 0.25, 0.1, 0.0, 0.0)
LARGEST_WEIGHT = 1e7
RESOLUTION = 1e-5


class Search:
    def __init__(self, logic: Sequence[Formula], scope: Scope) -> None:
        self.variables = by_name(scope)
        self._rows = {variable: row for row, variable in enumerate(self.variables)}
        self._rules = [rule for formula in logic for rule in conjuncts(formula)]
        self._random = np.random.default_rng(0)

    def truth(self, formula: Formula, atoms: Atoms) -> NDArray[np.bool_]:
        rows = self._rows
        return truth(
            formula, lambda literal: atoms[rows[literal.variable]] == literal.value, np.ones(atoms.shape[1], bool)
        )

    def good(self, prices: Mapping[Formula, float], threshold: float, starts: Atoms, budget: Budget) -> Atoms:
        """Some such atoms, best first, by local search: from `starts` straight uphill, and from others by annealing."""
        penalty = 2 * sum(map(abs, prices.values()))
        weights = {**prices, **dict.fromkeys(self._rules, penalty)}
        touching = defaultdict(list)
        for formula, weight in weights.items():
            for variable in formula.scope:
                touching[variable].append((formula, weight))
        sizes = np.array([len(variable.values) for variable in self.variables], np.int16)[:, None]
        atoms = np.hstack([starts, self._random.integers(sizes, size=(len(sizes), WALKERS), dtype=np.int16)])
        heat = np.where(np.arange(atoms.shape[1]) < starts.shape[1], 0, penalty / 2 / max(len(prices), 1))
        for temperature in TEMPERATURES:
            for row in self._random.permutation(len(sizes)):
                budget.check()
                if formulas := touching[self.variables[row]]:
                    scores = self._random.gumbel(size=(sizes[row, 0], len(heat))) * (temperature * heat + 1e-13)
                    for value, score in enumerate(scores):
                        atoms[row] = value
                        for formula, weight in formulas:
                            score += weight * self.truth(formula, atoms)
                    atoms[row] = scores.argmax(axis=0)
        atoms = np.unique(atoms[:, self.truth(all_of(*self._rules), atoms)], axis=1)
        totals = sum(
            (price * self.truth(formula, atoms) for formula, price in prices.items()), np.zeros(atoms.shape[1])
        )
        return atoms[:, np.argsort(-totals)[: np.count_nonzero(totals > threshold)]]

    def best(self, prices: Mapping[Formula, fmpq], threshold: fmpq, budget: Budget) -> Atoms:
        """One such atom, or none if it is proved that there is none."""
        decided, values = self._by_integer_program(prices, threshold, budget)
        if not decided:
            values = _exhaustively(prices, all_of(*self._rules), threshold, budget)
        found = [] if values is None else [[values.get(variable, 0) for variable in self.variables]]
        return np.array(found, np.int16).reshape(len(found), len(self.variables)).T

    def _by_integer_program(
        self, prices: Mapping[Formula, fmpq], threshold: fmpq, budget: Budget
    ) -> tuple[bool, Values | None]:
        """Whether it could decide, and the atom if there is one.

        Prices are rounded up to whole units. HiGHS is believed only where the margin is far above its tolerances.
        """
        margin = 4 * len(prices) + 4
        if not threshold:
            return False, None
        weights = {formula: int((price / threshold * margin).ceil()) for formula, price in prices.items()}
        largest = max(map(abs, weights.values()), default=0)
        if largest > margin * LARGEST_WEIGHT / RESOLUTION:
            return False, None
        unit = min(1.0, LARGEST_WEIGHT / max(largest, 1))
        values, ceiling = Encoding(self._rules).maximise({f: weight * unit for f, weight in weights.items()}, budget)
        if ceiling < 0.9 * margin * unit:
            return True, None
        if values is None or not holds(all_of(*self._rules), values):
            return False, None
        return sum((price for formula, price in prices.items() if holds(formula, values)), ZERO) > threshold / 2, values


def _exhaustively(prices: Mapping[Formula, fmpq], logic: Formula, threshold: fmpq, budget: Budget) -> Values | None:
    """Branch and bound in exact arithmetic, for prices that differ by less than floating point can tell."""
    pending: list[tuple[Values, list[tuple[Formula, fmpq]], Formula]] = [({}, list(prices.items()), logic)]
    while pending:
        budget.check()
        values, open_prices, logic = pending.pop()
        logic, left = substitute(logic, values), defaultdict[Formula, fmpq](fmpq)
        for formula, price in open_prices:
            left[substitute(formula, values)] += price
        sure = left.pop(TRUE, ZERO)
        left.pop(FALSE, None)
        if logic == FALSE or sure + sum((price for price in left.values() if price > ZERO), ZERO) <= threshold:
            continue
        weightiest = max(left, key=lambda formula: abs(left[formula]), default=logic)
        if not weightiest.scope:
            return values
        variable = by_name(weightiest.scope)[0]
        rest = [*left.items(), (TRUE, sure)]
        pending += [(values | {variable: value}, rest, logic) for value in range(len(variable.values))]
    return None
