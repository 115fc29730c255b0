"""The one shape of linear program that coherence needs, and what floating point can prove about it."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from coherence_service.programs.rational import Vector

Floats = NDArray[np.float64]
Indices = NDArray[np.int32]

SHORTFALL = 0
"""The column that has a 1 in every row but the ties, so that with it any program is feasible."""

ROUNDING = 2.0**-52
UNDERFLOW = 1e-150


@dataclass(frozen=True)
class Matrix:
    """Sparse rows in floating point. Entry k is `values[k]` at `(rows[k], columns[k])`, sorted by row."""

    rows: Indices
    columns: Indices
    values: Floats


class Program:
    """Minimise `costs . x` over x >= 0, where each tie is 0, each gain is at least 0 and `scale . x` is 1.

    No point costs less than nothing. Unless the program is `elastic`, the shortfall column is held at zero.
    """

    def __init__(
        self, width: int, ties: list[Vector], gains: list[Vector], scale: Vector, costs: Vector, elastic: bool
    ) -> None:
        self.width, self.costs, self.elastic = width, costs, elastic
        self.rows = [*ties, *gains, scale]
        self.inequalities = slice(len(ties), len(ties) + len(gains))
        rows = np.arange(len(self.rows), dtype=np.int32).repeat(list(map(len, self.rows)))
        columns = np.fromiter(chain.from_iterable(self.rows), np.int32, len(rows))
        values = np.fromiter(map(float, chain.from_iterable(map(dict.values, self.rows))), np.float64, len(rows))
        self.matrix = Matrix(rows, columns, values)
        self.float_costs = np.zeros(width)
        self.float_costs[list(costs)] = list(map(float, costs.values()))

    def nearly_allows(self, point: Floats) -> bool:
        """Whether each row holds to nine digits of its own terms, however small they are."""
        products = self.matrix.values * np.where(point > 1e-15, point, 0)[self.matrix.columns]
        misses = np.bincount(self.matrix.rows, products)
        misses[self.inequalities] = np.minimum(misses[self.inequalities], 0)
        misses[-1] -= 1
        return bool((np.abs(misses) <= 1e-9 * np.bincount(self.matrix.rows, np.abs(products))).all())

    def floor(self, duals: Floats, reach: float) -> float:
        """A value that no feasible point with entries up to `reach` goes below, rounding errors included.

        It holds for any duals that are not negative on the inequalities (Neumaier and Shcherbina 2004).
        """
        columns = self.matrix.columns
        products = self.matrix.values * duals[self.matrix.rows]
        reduced = self.float_costs - np.bincount(columns, products, self.width)
        sizes = np.abs(self.float_costs) + np.bincount(columns, np.abs(products), self.width)
        errors = (np.bincount(columns, products != 0, self.width) + 3) * ROUNDING * sizes + UNDERFLOW
        deficits = np.maximum(errors - reduced, 0)[0 if self.elastic else 1 :]
        return max(0.0, float(duals[-1]) - float(deficits.sum()) * reach * (1 + 1e-9))
