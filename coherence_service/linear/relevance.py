"""Which statements can bear on a query, in a model that is known to be coherent.

A node is all that is assessed about one variable under one condition. If no other term looks at that variable where
the condition holds, any probability for the other statements can be made to satisfy the node as well, by drawing the
variable afresh there. So the node can go, and then perhaps the nodes that only it looked at. A diagnosis from three
findings thus needs three studies, and one branch of each study's tree.
"""

from collections import defaultdict
from collections.abc import Sequence

from coherence_service.language.formulas import Formula, Is, Not, Scope, Variable, all_of, conjuncts
from coherence_service.language.statements import Assessment, Conditional, Constraint, Exchangeability, Statement

MAX_NODES = 20_000


class Relevance:
    """Sets of nodes are the bits of an integer."""

    def __init__(self, statements: Sequence[Statement]) -> None:
        rules = [each for each in statements if isinstance(each, Constraint)]
        symmetries = [each for each in statements if isinstance(each, Exchangeability)]
        bound = all_of(*(rule.formula for rule in rules), *(all_of(*s.events, s.condition) for s in symmetries)).scope
        self._structure: list[Statement] = [*rules, *symmetries]
        nodes: dict[tuple[Scope, Formula], list[Assessment]] = defaultdict(list)
        self._others: list[Assessment] = []
        for each in statements:
            if isinstance(each, Assessment):
                scope, condition = each.term.event.scope, each.term.condition
                free = len(scope) == 1 and not (scope <= bound or scope <= condition.scope) and len(nodes) < MAX_NODES
                (nodes[scope, condition] if free else self._others).append(each)
        self._nodes = list(nodes.values())
        self._about: dict[Variable, int] = defaultdict(int)
        self._fixing: dict[Variable, int] = defaultdict(int)
        self._fixing_at: dict[tuple[Variable, int], int] = defaultdict(int)
        for index, ((variable,), condition) in enumerate(nodes):
            self._about[variable] |= 1 << index
            for literal in _literals(condition):
                self._fixing[literal[0]] |= 1 << index
                self._fixing_at[literal] |= 1 << index
        self._sees = [self._seen(node[0].term) & ~(1 << index) for index, node in enumerate(self._nodes)]
        seen = self._on_circles()
        for each in self._others:
            seen |= self._seen(each.term)
        self._always = self._closure(seen, 0)

    def statements(self, term: Conditional) -> list[Statement]:
        nodes = self._closure(self._seen(term), self._always)
        needed = [self._nodes[index] for index, bit in enumerate(reversed(f"{nodes:b}")) if bit == "1"]
        return [*self._structure, *self._others, *(each for node in needed for each in node)]

    def _seen(self, term: Conditional) -> int:
        """The nodes about the term's variables, but for those whose condition plainly contradicts the term's."""
        nodes = 0
        for variable in term.event.scope | term.condition.scope:
            nodes |= self._about.get(variable, 0)
        for literal in _literals(term.condition):
            nodes &= ~self._fixing.get(literal[0], 0) | self._fixing_at.get(literal, 0)
        return nodes

    def _closure(self, nodes: int, closed: int) -> int:
        while new := nodes & ~closed:
            index = new.bit_length() - 1
            nodes, closed = nodes | self._sees[index], closed | 1 << index
        return closed

    def _on_circles(self) -> int:
        """A node from every circle of nodes that see one another. Such nodes can constrain their conditions."""
        unvisited, path, on_path, found = (1 << len(self._nodes)) - 1, list[int](), 0, 0
        while unvisited:
            if ahead := unvisited & self._sees[path[-1]] if path else unvisited:
                path.append(index := ahead.bit_length() - 1)
                unvisited, on_path = unvisited ^ 1 << index, on_path | 1 << index
                found |= self._sees[index] & on_path
            else:
                on_path ^= 1 << path.pop()
        return found


def _literals(condition: Formula) -> list[tuple[Variable, int]]:
    """The values that the condition plainly fixes."""
    literals = []
    for part in conjuncts(condition):
        if isinstance(part, Is):
            literals.append((part.variable, part.value))
        elif isinstance(part, Not) and isinstance(part.part, Is) and len(part.part.variable.values) == 2:
            literals.append((part.part.variable, 1 - part.part.value))
    return literals
