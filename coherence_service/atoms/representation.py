"""What the zero-layer algorithm needs from a representation of the atoms."""

from abc import ABC, abstractmethod
from typing import Literal, NamedTuple

from coherence_service.language.formulas import Formula
from coherence_service.linear.joint import Joint
from coherence_service.programs.optimum import Optimum
from coherence_service.programs.rational import Vector
from service_runtime.budget import Budget

Way = Literal["enumeration", "clique tree", "counts", "column generation"]

FIRST_COLUMN = 1  # column 0 is the programs' shortfall


class Term(NamedTuple):
    """Stands for the mass of `event and condition`."""

    event: Formula
    condition: Formula


class Representation(ABC):
    """The columns that are not negative and make every tie zero are the measures on the atoms that the logic allows.

    No column exceeds the measure's total mass.
    """

    way: Way
    ties: list[Vector]

    grain = 1.0
    """The least positive mass that a unit of one column can give a formula."""

    complete = True
    """Whether all columns are there from the start. If so, no two ties have the same last column."""

    @property
    @abstractmethod
    def width(self) -> int:
        """How many columns there are."""

    @abstractmethod
    def covers(self, term: Term) -> bool:
        """Whether `mass` can express the term. It can for all that the representation was built for."""

    @abstractmethod
    def mass(self, term: Term) -> Vector:
        """The term's mass as a linear function of the columns."""

    @abstractmethod
    def joint(self, point: Vector) -> Joint:
        """A distribution in proportion to these columns."""

    def possible(self, term: Term, budget: Budget) -> bool:
        return bool(self.mass(term))

    def propose(self, optimum: Optimum, budget: Budget) -> bool:
        """Adds columns that may lower the optimum, if a quick search finds any."""
        return False

    def exhaust(self, optimum: Optimum, tolerance: float, budget: Budget) -> bool:
        """Adds a column that may lower the optimum, unless it proves that none lowers it by more than `tolerance`."""
        return False
