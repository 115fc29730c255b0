"""From the masses in each clique to a joint distribution on few atoms.

The total mass is a line. Each clique lays its atoms along it, under the atoms of its parent that they agree with.
Every piece between two cuts is then one atom of the whole model.
"""

from collections import deque
from collections.abc import Mapping, Sequence
from itertools import pairwise

from flint import fmpq

from coherence_service.atoms.tables import Clique
from coherence_service.language.formulas import Variable
from coherence_service.linear.joint import SparseJoint
from coherence_service.programs.rational import ZERO, Vector

Stretch = tuple[fmpq, fmpq]

FEW_CLIQUES = 8


def glue(
    root: Clique, edges: Sequence[tuple[Clique, Clique]], homes: Mapping[Variable, Clique], point: Vector
) -> SparseJoint:
    """`edges` are (child, parent), from the top down. `homes` has a clique for each variable to be listed."""
    laid = _lay_all(root, edges, point)
    cuts = sorted({ZERO} | {end for atoms in laid.values() for stretches in atoms.values() for _, end in stretches})
    bit = {cut: 1 << index for index, cut in enumerate(cuts)}
    where = {variable: [0] * len(variable.values) for variable in homes}
    for variable, clique in homes.items():
        values = clique.table.digits(clique.axes[variable])
        for atom, stretches in laid[clique].items():
            where[variable][values[atom]] |= sum(bit[end] - bit[start] for start, end in stretches)
    return SparseJoint([end - start for start, end in pairwise(cuts)], where)


def _lay_all(
    root: Clique, edges: Sequence[tuple[Clique, Clique]], point: Vector
) -> dict[Clique, dict[int, list[Stretch]]]:
    """Many findings side by side start at different places, so that few atoms have them all true at once.

    The layer then gives no mass to most long conjunctions, and those need no program.
    """
    atoms = range(len(root.table.cells))
    whole = sum((point.get(root.offset + atom, ZERO) for atom in atoms), ZERO)
    laid = {root: _lay(root, atoms, deque([(ZERO, whole)]), point)}
    shared = {variable for child, parent in edges for variable in child.axes if variable in parent.axes}
    for index, (child, parent) in enumerate(edges):
        turns = len(edges) > FEW_CLIQUES and shared.isdisjoint(child.axes.keys() - parent.axes.keys())
        laid[child], above = {}, parent.margins(child)
        for key, members in child.margins(parent).items():
            room = _merged(sorted(stretch for atom in above[key] for stretch in laid[parent].get(atom, ())))
            if turns:
                room += _take(room, sum((end - start for start, end in room), ZERO) * fmpq(index * 37 % 100, 100))
            laid[child] |= _lay(child, members, room, point)
    return laid


def _lay(clique: Clique, atoms: Sequence[int], room: deque[Stretch], point: Vector) -> dict[int, list[Stretch]]:
    return {atom: _take(room, point[clique.offset + atom]) for atom in atoms if clique.offset + atom in point}


def _merged(stretches: list[Stretch]) -> deque[Stretch]:
    merged: deque[Stretch] = deque()
    for start, end in stretches:
        merged.append((merged.pop()[0] if merged and merged[-1][1] == start else start, end))
    return merged


def _take(room: deque[Stretch], mass: fmpq) -> list[Stretch]:
    """Removes this much from the start of the room."""
    taken = []
    while mass:
        start, end = room.popleft()
        if start + mass < end:
            room.appendleft((start + mass, end))
            end = start + mass
        taken.append((start, end))
        mass -= end - start
    return taken
