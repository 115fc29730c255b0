"""Exchangeable events by how many of them are true: k + 1 numbers in place of 2^k.

Averaging a measure over the orders of the events changes no term that sees only their count. Nor does it change a term
that singles some out, if it does so alike throughout a scenario in which they are declared exchangeable. So for such
terms it is enough to consider the averaged measures.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cache
from itertools import product
from math import comb, prod

from flint import fmpq, fmpz_poly

from coherence_service.atoms.elimination import cells
from coherence_service.atoms.representation import Representation, Term, Way
from coherence_service.formulas import (
    TRUTH,
    Count,
    Formula,
    Is,
    Not,
    Scope,
    Variable,
    all_of,
    any_of,
    by_name,
    holds,
    substitute,
)
from coherence_service.joint import Atom, Joint
from coherence_service.programs.optimum import Optimum
from coherence_service.programs.rational import Vector, combination, fraction
from coherence_service.statements import Exchangeability
from service_runtime.budget import Budget

FEWEST_COUNTED = 6
MAX_COUNTED = 1000
MAX_SCENARIO_CELLS = 256

Values = dict[Variable, int]


class Panel:
    """Events that are exchangeable in some scenarios. `cases` are the assignments to the scenarios' variables."""

    def __init__(self, statements: list[Exchangeability], logic: Sequence[Formula]) -> None:
        self.statements = statements
        self.scope = all_of(*statements[0].events).scope
        self.events = tuple(by_name(self.scope))
        self.count = Variable(f"\0{self.events[0].name}", tuple(map(str, range(len(self.events) + 1))))
        self.context = all_of(*(statement.condition for statement in statements)).scope
        variables = by_name(self.context)
        rules = all_of(*(rule for rule in logic if rule.scope <= self.context))
        assignments = product(*(range(len(variable.values)) for variable in variables))
        self.cases = [case for values in assignments if holds(rules, case := dict(zip(variables, values, strict=True)))]
        self.scenarios: list[set[int]] = []
        declared = [{i for i, case in enumerate(self.cases) if holds(each.condition, case)} for each in statements]
        for scenario in sorted(declared, key=len):
            if all(map(scenario.isdisjoint, self.scenarios)):
                self.scenarios.append(scenario)

    def cells(self) -> list[list[Term]]:
        """For each case, a term for each count."""
        counts = [Is(self.count, count) for count in range(len(self.events) + 1)]
        cases = [all_of(*(Is(*value) for value in case.items())) for case in self.cases]
        return [[Term(count, case) for count in counts] for case in cases]

    def admits(self, formula: Formula) -> bool:
        rests = [substitute(formula, case) for case in self.cases]
        singling = {i for i, rest in enumerate(rests) if rest.scope & self.scope}
        alike = [scenario for scenario in self.scenarios if len({rests[i] for i in scenario}) == 1]
        return singling <= set().union(*alike) and all(rest.scope - self.scope <= {self.count} for rest in rests)


class Panels:
    """The panels that are counted. They share no event."""

    def __init__(self, panels: list[Panel]) -> None:
        self.panels = panels
        self.statements = [statement for panel in panels for statement in panel.statements]
        self.scope = Scope().union(*(panel.scope for panel in panels))
        self._counted: dict[Formula, Formula] = {}

    @classmethod
    def choose(
        cls, statements: Sequence[Exchangeability], logic: Sequence[Formula], terms: Sequence[Term], way: Way | None
    ) -> "Panels":
        groups = defaultdict(list)
        for statement in statements if way in (None, "counts") else ():
            groups[frozenset(statement.events)].append(statement)
        mentions = Counter(variable for events in groups for variable in all_of(*events).scope)
        mentions.update(all_of(*(statement.condition for statement in statements)).scope)
        chosen = []
        for events, group in groups.items():
            plain = all(isinstance(e, Is) and (e.variable.values, e.value) == (TRUTH, 1) for e in events)
            if (
                plain
                and (2 if way else FEWEST_COUNTED) <= len(events) <= MAX_COUNTED
                and all(len(statement.events) == len(events) for statement in group)
                and all(mentions[variable] == 1 for variable in all_of(*events).scope)
                and cells(all_of(*(statement.condition for statement in group)).scope) <= MAX_SCENARIO_CELLS
            ):
                alone = cls([Panel(group, logic)])
                if all(map(alone.admits, terms)) and not any(alone.counted(rule).scope & alone.scope for rule in logic):
                    chosen += alone.panels
        return cls(chosen)

    def counted(self, formula: Formula) -> Formula:
        """The formula with each vote of a whole panel written as a range of its count."""
        if isinstance(formula, Is) or formula.scope.isdisjoint(self.scope):
            return formula
        if isinstance(formula, Not):
            return Not(self.counted(formula.part))
        if formula not in self._counted:
            self._counted[formula] = self._vote(formula) or Count(
                tuple(map(self.counted, formula.parts)), formula.least, formula.most
            )
        return self._counted[formula]

    def singled_out(self, term: Term) -> list[Panel]:
        scope = self.counted(term.event).scope | self.counted(term.condition).scope
        return [panel for panel in self.panels if not scope.isdisjoint(panel.scope)]

    def admits(self, term: Term) -> bool:
        return not self.panels or all(p.admits(all_of(*map(self.counted, term))) for p in self.singled_out(term))

    def share(self, formula: Formula, counts: Mapping[Variable, int]) -> fmpq:
        """The fraction of the patterns with these counts in which a formula of the panels' events is true."""
        return _share(self.patterns(formula), counts)

    def patterns(self, formula: Formula) -> "Patterns":
        sizes = [(panel, size) for panel in self.panels if (size := len(formula.scope & panel.scope))]
        powers, stride = {}, 1
        for panel, size in sizes:
            powers |= dict.fromkeys(formula.scope & panel.scope, fmpz_poly([0] * stride + [1]))
            stride *= size + 1
        return tuple(sizes), tuple(map(int, _true_patterns(formula, powers).coeffs()))

    def _vote(self, formula: Count) -> Formula | None:
        for panel in self.panels:
            size = len(panel.events)
            if formula.scope == panel.scope and len(formula.parts) == size:
                votes = range(max(formula.least, 0), min(formula.most, size) + 1)
                if all(isinstance(part, Is) and part.value for part in formula.parts):
                    return any_of(*(Is(panel.count, vote) for vote in votes))
                if all(
                    isinstance(part, Not) and isinstance(part.part, Is) and part.part.value for part in formula.parts
                ):
                    return any_of(*(Is(panel.count, size - vote) for vote in votes))
        return None


Patterns = tuple[tuple[tuple[Panel, int], ...], tuple[int, ...]]
"""How many events a formula mentions from each panel, and how many of their patterns satisfy it, by the number true."""


def _true_patterns(formula: Formula, powers: Mapping[Variable, fmpz_poly]) -> fmpz_poly:
    """The generating polynomial of the assignments to the formula's scope that make it true."""

    def every(scope: Scope) -> fmpz_poly:
        return prod((1 + powers[variable] for variable in scope), start=fmpz_poly([1]))

    @cache
    def true(formula: Formula) -> fmpz_poly:
        if isinstance(formula, Is):
            return powers[formula.variable] ** formula.value
        if isinstance(formula, Not):
            return every(formula.scope) - true(formula.part)
        mentions = Counter(variable for part in formula.parts for variable in part.scope)
        if shared := [variable for variable, count in mentions.items() if count > 1]:
            rests = [substitute(formula, {shared[0]: value}) for value in (0, 1)]
            no, yes = (true(rest) * every(formula.scope - rest.scope - {shared[0]}) for rest in rests)
            return no + powers[shared[0]] * yes
        exactly = {0: fmpz_poly([1])}
        for done, part in enumerate(formula.parts, 1):
            yes, no = true(part), true(Not(part))
            counts = range(max(0, formula.least - len(formula.parts) + done), min(done, formula.most) + 1)
            exactly = {count: no * exactly.get(count, 0) + yes * exactly.get(count - 1, 0) for count in counts}
        return sum((ways for count, ways in exactly.items() if count >= formula.least), fmpz_poly())

    return true(formula)


def _share(patterns: Patterns, counts: Mapping[Variable, int]) -> fmpq:
    sizes, satisfying = patterns
    total = 0
    for index, ways in enumerate(satisfying):
        for panel, size in sizes if ways else ():
            index, true = divmod(index, size + 1)
            others = counts[panel.count] - true
            ways *= comb(len(panel.events) - size, others) if others >= 0 else 0
        total += ways
    return fmpq(total, prod(comb(len(panel.events), counts[panel.count]) for panel, _ in sizes))


class Counts(Representation):
    """A representation of the counts and the other variables, read as one of the averaged measures."""

    def __init__(self, panels: Panels, inner: Representation) -> None:
        self.way, self.ties, self.complete = "counts", inner.ties, inner.complete
        self.grain = 1 / max(comb(len(panel.events), len(panel.events) // 2) for panel in panels.panels)
        self._panels, self._inner = panels, inner
        self._cells = {panel: panel.cells() for panel in panels.panels}
        self._masses: dict[Term, Vector] = {}
        self._case_mass = cache(self._case_mass_)

    @property
    def width(self) -> int:  # type: ignore[override]
        return self._inner.width

    def covers(self, term: Term) -> bool:
        if term in self._masses:
            return True
        if self._panels.singled_out(term):
            return self._panels.admits(term)
        return self._inner.covers(Term(*map(self._panels.counted, term)))

    def mass(self, term: Term) -> Vector:
        if term not in self._masses:
            counted = Term(*map(self._panels.counted, term))
            if panels := self._panels.singled_out(term):
                rests = [substitute(all_of(*counted), case) for case in panels[0].cases]
                self._masses[term] = self._case_mass(panels[0], tuple(self._by_count(panels[0], r) for r in rests))
            else:
                self._masses[term] = self._inner.mass(counted)
        return self._masses[term]

    def possible(self, term: Term, budget: Budget) -> bool:
        if self.complete:
            return bool(self.mass(term))
        counted = Term(*map(self._panels.counted, term))
        if not (panels := self._panels.singled_out(term)):
            return self._inner.possible(counted, budget)
        rests = tuple(self._by_count(panels[0], substitute(all_of(*counted), case)) for case in panels[0].cases)
        return any(self._inner.possible(cell, budget) for _, cell in self._parts(panels[0], rests))

    def joint(self, point: Vector) -> Joint:
        return CountedJoint(self._panels, self._inner.joint(point).atoms())

    def propose(self, optimum: Optimum, budget: Budget) -> bool:
        return self._inner.propose(optimum, budget)

    def exhaust(self, optimum: Optimum, tolerance: float, budget: Budget) -> bool:
        return self._inner.exhaust(optimum, tolerance, budget)

    def _by_count(self, panel: Panel, rest: Formula) -> tuple[Patterns, ...]:
        if panel.count not in rest.scope:
            return (self._panels.patterns(rest),)
        patterns = cache(self._panels.patterns)
        return tuple(patterns(substitute(rest, {panel.count: count})) for count in range(len(panel.events) + 1))

    def _parts(self, panel: Panel, rests: tuple[tuple[Patterns, ...], ...]) -> Iterator[tuple[fmpq, Term]]:
        for rest, terms in zip(rests, self._cells[panel], strict=True):
            for count, term in enumerate(terms):
                if share := _share(rest[count % len(rest)], {panel.count: count}):
                    yield share, term

    def _case_mass_(self, panel: Panel, rests: tuple[tuple[Patterns, ...], ...]) -> Vector:
        return combination((share, self._inner.mass(term)) for share, term in self._parts(panel, rests))


class CountedJoint:
    def __init__(self, panels: Panels, atoms: list[Atom]) -> None:
        self._panels, self._atoms = panels, atoms

    def mass(self, formula: Formula) -> Fraction:
        counted = self._panels.counted(formula)
        unset = dict.fromkeys(counted.scope - self._panels.scope, 0)
        shares = [self._panels.share(substitute(counted, unset | atom.values), atom.values) for atom in self._atoms]
        return sum((atom.mass * fraction(share) for atom, share in zip(self._atoms, shares, strict=True)), Fraction(0))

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
