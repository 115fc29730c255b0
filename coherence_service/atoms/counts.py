"""Exchangeable events by how many of them are true: k + 1 numbers in place of 2^k."""

from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from math import comb

from flint import fmpq

from coherence_service.atoms.panels import Panel, Panels
from coherence_service.atoms.patterns import Patterns
from coherence_service.atoms.representation import Representation, Term
from coherence_service.language.formulas import Formula, all_of, substitute
from coherence_service.linear.joint import Atom, Joint
from coherence_service.programs.optimum import Optimum
from coherence_service.programs.rational import Vector, combination, fraction
from service_runtime.budget import Budget

Outline = tuple[tuple[Patterns, ...], ...]
"""What a term asks of a panel's events in each case and at each count. It is the same for any choice of events."""


class Counts(Representation):
    """A representation of the counts and the other variables, read as one of the measures averaged over the panels."""

    def __init__(self, panels: Panels, inner: Representation) -> None:
        self.way, self.ties, self.complete = "counts", inner.ties, inner.complete
        self.grain = 1 / max(comb(len(panel.events), len(panel.events) // 2) for panel in panels.panels)
        self._panels, self._inner = panels, inner
        self._classes = {panel: panel.classes() for panel in panels.panels}
        self._masses: dict[Term | tuple[Panel, Outline], Vector] = {}

    @property
    def width(self) -> int:
        return self._inner.width

    def covers(self, term: Term) -> bool:
        if term in self._masses:
            return True
        return self._panels.admits(term) if self._panels.singled_out(term) else self._inner.covers(self._counted(term))

    def mass(self, term: Term) -> Vector:
        if (panel := self._panels.singled_out(term)) is None:
            return self._inner.mass(self._counted(term))
        if term not in self._masses:
            if (key := (panel, self._outline(panel, term))) not in self._masses:
                self._masses[key] = combination([(share, self._inner.mass(part)) for share, part in self._parts(*key)])
            self._masses[term] = self._masses[key]
        return self._masses[term]

    def possible(self, term: Term, budget: Budget) -> bool:
        if (panel := self._panels.singled_out(term)) is None:
            return self._inner.possible(self._counted(term), budget)
        return any(self._inner.possible(part, budget) for _, part in self._parts(panel, self._outline(panel, term)))

    def joint(self, point: Vector) -> Joint:
        return CountedJoint(self._panels, self._inner.joint(point).atoms())

    def propose(self, optimum: Optimum, budget: Budget) -> bool:
        return self._inner.propose(optimum, budget)

    def exhaust(self, optimum: Optimum, tolerance: float, budget: Budget) -> bool:
        return self._inner.exhaust(optimum, tolerance, budget)

    def _counted(self, term: Term) -> Term:
        return Term(*map(self._panels.counted, term))

    def _outline(self, panel: Panel, term: Term) -> Outline:
        formula, counts = all_of(*self._counted(term)), range(len(panel.events) + 1)
        patterns = cache(lambda rest: Patterns.of(rest, [panel.scope]))
        return tuple(
            tuple(patterns(substitute(rest, {panel.count: count})) for count in counts)
            if panel.count in rest.scope
            else (patterns(rest),) * len(counts)
            for rest in (substitute(formula, case) for case in panel.cases)
        )

    def _parts(self, panel: Panel, outline: Outline) -> Iterator[tuple[fmpq, Term]]:
        """The classes of atoms that the term has a share of."""
        for by_count, classes in zip(outline, self._classes[panel], strict=True):
            for count, patterns in enumerate(by_count):
                if share := patterns.share([count]):
                    yield share, classes[count]


class CountedJoint:
    def __init__(self, panels: Panels, atoms: list[Atom]) -> None:
        self._panels, self._atoms = panels, atoms

    def mass(self, formula: Formula) -> Fraction:
        counted, panels, total = self._panels.counted(formula), self._panels.panels, Fraction(0)
        unset = dict.fromkeys(counted.scope - self._panels.scope, 0)
        for atom in self._atoms:
            patterns = Patterns.of(substitute(counted, unset | atom.values), [panel.scope for panel in panels])
            total += atom.mass * fraction(patterns.share([atom.values[panel.count] for panel in panels]))
        return total

    def atoms(self) -> list[Atom]:
        events = {panel.count: panel.events for panel in self._panels.panels}
        return [
            Atom(
                atom.mass,
                {variable: value for variable, value in atom.values.items() if variable not in events},
                {events[variable]: value for variable, value in atom.values.items() if variable in events},
            )
            for atom in self._atoms
        ]
