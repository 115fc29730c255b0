"""The atoms of each clique of a tree, with equal margins where cliques overlap. One clique is plain enumeration."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from math import prod

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from coherence_service.atoms.chains import Chains
from coherence_service.atoms.elimination import Decomposition
from coherence_service.atoms.representation import FIRST_COLUMN, Representation, Term
from coherence_service.formulas import Formula, Is, Scope, by_name, truth
from coherence_service.joint import Joint, SparseJoint
from coherence_service.programs.rational import ONE, ZERO, Vector
from service_runtime.budget import Budget

Stretch = tuple[fmpq, fmpq]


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


class CliqueTree(Representation):
    def __init__(self, chains: Chains, tree: Decomposition, budget: Budget) -> None:
        self.way = "enumeration" if len(tree.cliques) == 1 else "clique tree"
        self._chains, self._tree = chains, tree
        self._cliques = [Clique(scope) for scope in tree.cliques]
        self._edges = [(self._cliques[i], self._cliques[parent]) for i, parent in enumerate(tree.parents) if i]
        self._masses: dict[Term, Vector] = {}
        for rule in chains.logic:
            budget.check()
            clique = self._cliques[tree.home(rule.scope) or 0]
            clique.allowed &= clique.where(rule)

    @property
    def width(self) -> int:
        return self._cliques[-1].offset + len(self._cliques[-1].table.cells)

    def fits(self, terms: Sequence[Term], limit: int, budget: Budget) -> bool:
        """Whether the ties and the terms' conditions together have at most so many entries."""
        entries = sum(clique.allowed.bit_count() for edge in self._edges for clique in edge)
        largest = max(clique.allowed.bit_count() for clique in self._cliques)
        if entries + largest * (1 + len(terms)) <= limit:
            return True
        entries += largest
        for clique, (_, condition) in filter(None, map(self._locate, terms)):
            budget.check()
            if (entries := entries + (clique.allowed & clique.where(condition)).bit_count()) > limit:
                break
        return entries <= limit

    def lay_out(self, budget: Budget) -> "CliqueTree":
        """Drops each atom that no atom of the whole model extends, then numbers and ties the columns."""
        table = cache(Table)
        for clique in self._cliques:
            clique.table = table(clique.shape, clique.allowed)
        for clique, other in [(parent, child) for child, parent in reversed(self._edges)] + self._edges:
            budget.check()
            margins = clique.margins(other)
            if unmatched := margins.keys() - other.margins(clique).keys():
                clique.table = table(clique.shape, clique.table.without(a for key in unmatched for a in margins[key]))
        offset = FIRST_COLUMN
        for clique in self._cliques:
            clique.offset, offset = offset, offset + len(clique.table.cells)
        self.ties, minus_one = [], -ONE
        for child, parent in self._edges:
            budget.check()
            above = parent.margins(child)
            for key, atoms in child.margins(parent).items():
                self.ties.append(child.columns(atoms, ONE) | parent.columns(above[key], minus_one))
        return self

    def covers(self, term: Term) -> bool:
        return term in self._masses or self._locate(term) is not None

    def mass(self, term: Term) -> Vector:
        if (mass := self._masses.get(term)) is None:
            located = self._locate(term)
            assert located
            clique, (event, condition) = located
            mass = clique.columns(clique.table.select(clique.where(event) & clique.where(condition)), ONE)
            self._masses[term] = mass
        return mass

    def joint(self, point: Vector) -> Joint:
        """Lays each clique's atoms along a line, under the atoms of its parent that they agree with."""
        root = self._cliques[0]
        whole = sum((point.get(root.offset + atom, ZERO) for atom in range(len(root.table.cells))), ZERO)
        laid = {root: _lay(root, range(len(root.table.cells)), [(ZERO, whole)], point)}
        for child, parent in self._edges:
            laid[child], above = {}, parent.margins(child)
            for key, atoms in child.margins(parent).items():
                room = sorted(stretch for atom in above[key] for stretch in laid[parent].get(atom, ()))
                laid[child] |= _lay(child, atoms, room, point)
        cuts = sorted({ZERO} | {end for atoms in laid.values() for each in atoms.values() for _, end in each})
        bit = {cut: 1 << index for index, cut in enumerate(cuts)}
        where = {}
        for variable, home in self._tree.homes.items():
            if variable not in self._chains.auxiliaries:
                clique = self._cliques[home]
                values = clique.table.digits(clique.axes[variable])
                where[variable] = places = [0] * len(variable.values)
                for atom, stretches in laid[clique].items():
                    places[values[atom]] |= sum(bit[end] - bit[start] for start, end in stretches)
        return SparseJoint([end - start for start, end in pairwise(cuts)], where)

    def _locate(self, term: Term) -> tuple[Clique, Term] | None:
        if (home := self._tree.home(term.event.scope | term.condition.scope)) is None:
            term = Term(*map(self._chains.shortened, term))
            home = self._tree.home(term.event.scope | term.condition.scope)
        return None if home is None else (self._cliques[home], term)


def _lay(clique: Clique, atoms: Iterable[int], room: list[Stretch], point: Vector) -> dict[int, list[Stretch]]:
    """Shares out the room, which is in order, among the atoms according to their masses."""
    free: deque[Stretch] = deque()
    for start, end in room:
        free.append((free.pop()[0] if free and free[-1][1] == start else start, end))
    laid = defaultdict(list)
    for atom in atoms:
        mass = point.get(clique.offset + atom, ZERO)
        while mass:
            start, end = free.popleft()
            if start + mass < end:
                free.appendleft((start + mass, end))
                end = start + mass
            laid[atom].append((start, end))
            mass -= end - start
    return laid
