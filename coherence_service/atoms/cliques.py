"""The atoms of each clique of a tree, with equal margins where cliques overlap. One clique is plain enumeration."""

from collections.abc import Sequence
from functools import cache

from coherence_service.atoms.chains import Chains
from coherence_service.atoms.elimination import Decomposition
from coherence_service.atoms.gluing import glue
from coherence_service.atoms.representation import FIRST_COLUMN, Representation, Term
from coherence_service.atoms.tables import Clique, Table
from coherence_service.linear.joint import Joint
from coherence_service.programs.rational import ONE, Vector
from service_runtime.budget import Budget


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
        real = [variable for variable in self._tree.homes if variable not in self._chains.auxiliaries]
        return glue(self._cliques[0], self._edges, {v: self._cliques[self._tree.homes[v]] for v in real}, point)

    def _locate(self, term: Term) -> tuple[Clique, Term] | None:
        if (home := self._tree.home(term.event.scope | term.condition.scope)) is None:
            term = Term(*map(self._chains.shortened, term))
            home = self._tree.home(term.event.scope | term.condition.scope)
        return None if home is None else (self._cliques[home], term)
