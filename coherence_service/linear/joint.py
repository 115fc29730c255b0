"""One zero layer as a short list of atoms with exact masses, whichever representation found it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Protocol

from flint import fmpq

from coherence_service.language.formulas import Formula, Is, Variable, truth
from coherence_service.programs.rational import ZERO, fraction


@dataclass(frozen=True, slots=True)
class Atom:
    """A variable missing from `values` has its first value, unless it is counted.

    `counts` says how many of some exchangeable events are true. The mass is spread evenly over those patterns.
    """

    mass: Fraction
    values: dict[Variable, int]
    counts: dict[tuple[Variable, ...], int] = field(default_factory=dict)


class Joint(Protocol):
    """A distribution over all variables."""

    def mass(self, formula: Formula) -> Fraction: ...

    def atoms(self) -> list[Atom]: ...


class SparseJoint:
    """Atom i has `masses[i]`, and bit i of `where[variable][value]` is set if the variable has that value in it."""

    def __init__(self, masses: Sequence[fmpq], where: Mapping[Variable, Sequence[int]]) -> None:
        total = sum(masses, ZERO)
        self._masses = [mass / total for mass in masses]
        self._where = where
        self._everywhere = (1 << len(masses)) - 1

    def mass(self, formula: Formula) -> Fraction:
        return fraction(sum((self._masses[i] for i in _set_bits(truth(formula, self._bits, self._everywhere))), ZERO))

    def atoms(self) -> list[Atom]:
        atoms = [Atom(fraction(mass), {}) for mass in self._masses]
        for variable, places in self._where.items():
            for value, bits in enumerate(places):
                for i in _set_bits(bits):
                    atoms[i].values[variable] = value
        return atoms

    def _bits(self, literal: Is) -> int:
        places = self._where.get(literal.variable)
        return places[literal.value] if places else 0 if literal.value else self._everywhere


def _set_bits(bits: int) -> list[int]:
    return [i for i, digit in enumerate(reversed(f"{bits:b}")) if digit == "1"]
