"""Truth tables for the variables of one clique."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, lru_cache
from math import prod

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from coherence_service.language.formulas import Formula, Is, Scope, by_name, truth
from coherence_service.programs.rational import Vector


class Table:
    """The allowed assignments to variables with these numbers of values. Sets of cells are the bits of an integer.

    Cliques of one shape share a table, so that a long chain of them costs little more than one.
    """

    def __init__(self, shape: tuple[int, ...], allowed: int) -> None:
        self.shape, self.allowed = shape, allowed
        self.cells = np.flatnonzero(self._unpack(allowed))
        self.select, self.group = lru_cache(64)(self._select), cache(self._group)

    def digits(self, axis: int) -> NDArray[np.intp]:
        return self.cells // prod(self.shape[:axis]) % self.shape[axis]

    def without(self, atoms: Iterable[int]) -> int:
        bits = self._unpack(self.allowed)
        bits[self.cells[list(atoms)]] = 0
        return int.from_bytes(np.packbits(bits, bitorder="little").tobytes(), "little")

    def _select(self, bits: int) -> list[int]:
        """The atoms among these cells, numbered from 0."""
        atoms: list[int] = np.flatnonzero(self._unpack(bits)[self.cells]).tolist()
        return atoms

    def _group(self, axes: tuple[int, ...]) -> dict[int, list[int]]:
        """The atoms by their assignment to some of the variables."""
        keys = np.zeros_like(self.cells)
        for axis in axes:
            keys = keys * self.shape[axis] + self.digits(axis)
        groups = defaultdict(list)
        for atom, key in enumerate(keys.tolist()):
            groups[key].append(atom)
        return groups

    def _unpack(self, bits: int) -> NDArray[np.uint8]:
        packed = bits.to_bytes(prod(self.shape) // 8 + 1, "little")
        return np.unpackbits(np.frombuffer(packed, np.uint8), bitorder="little")


def _stripes(shape: tuple[int, ...], axis: int) -> int:
    """The cells in which one variable has its first value."""
    stride, size = prod(shape[:axis]), prod(shape)
    bits, period = (1 << stride) - 1, stride * shape[axis]
    while period < size:
        bits, period = bits | bits << period, 2 * period
    return bits & (1 << size) - 1


class Clique:
    """Atom i of its table is column `offset + i`."""

    table: Table
    offset: int

    def __init__(self, scope: Scope) -> None:
        self.axes = {variable: axis for axis, variable in enumerate(by_name(scope))}
        self.shape = tuple(len(variable.values) for variable in self.axes)
        self.allowed = self._everywhere = (1 << prod(self.shape)) - 1
        self._stripes = {v: (_stripes(self.shape, axis), prod(self.shape[:axis])) for v, axis in self.axes.items()}

    def where(self, formula: Formula) -> int:
        return truth(formula, self._where, self._everywhere)

    def margins(self, other: "Clique") -> dict[int, list[int]]:
        """The atoms by their assignment to the variables shared with another clique."""
        return self.table.group(tuple([axis for variable, axis in self.axes.items() if variable in other.axes]))

    def columns(self, atoms: list[int], weight: fmpq) -> Vector:
        offset = self.offset
        return {offset + atom: weight for atom in atoms}

    def _where(self, literal: Is) -> int:
        stripes, stride = self._stripes[literal.variable]
        return stripes << stride * literal.value
