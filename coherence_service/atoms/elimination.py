"""A tree of cliques in which each given scope lies inside some clique."""

import heapq
import math
from collections.abc import Iterable
from dataclasses import dataclass

from coherence_service.language.formulas import Scope, Variable, by_name

MAX_CLIQUE_CELLS = 2**20
MAX_CLIQUE_VARIABLES = 24


class TooWide(Exception):
    """These variables would have to be enumerated together."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope


def cells(scope: Iterable[Variable]) -> int:
    """How many assignments these variables have."""
    return math.prod([len(variable.values) for variable in scope])


@dataclass(frozen=True)
class Decomposition:
    """Clique 0 is the root, and every other comes after its parent."""

    cliques: list[Scope]
    parents: list[int]
    homes: dict[Variable, int]
    """The first clique that holds each variable."""

    @classmethod
    def single(cls, scope: Scope) -> "Decomposition":
        if cells(scope) > MAX_CLIQUE_CELLS:
            raise TooWide(scope)
        return cls([scope], [0], dict.fromkeys(scope, 0))

    @classmethod
    def of(cls, scopes: Iterable[Scope]) -> "Decomposition":
        cliques: list[Scope] = [Scope()]
        parents, homes = [0], dict[Variable, int]()
        smallest: dict[Scope, int] = {}
        for variable, neighbours in reversed(_eliminate(scopes)):
            parent = max([homes[neighbour] for neighbour in neighbours], default=0)
            if len(neighbours) == len(cliques[parent]):
                cliques[parent] |= {variable}
                homes[variable] = parent
                continue
            # A small sibling makes a better parent than a large clique: the ties to it are shorter.
            sibling = smallest.setdefault(neighbours, len(cliques))
            nearer = sibling < len(cliques) and len(cliques[sibling]) < len(cliques[parent])
            homes[variable] = len(cliques)
            parents.append(sibling if nearer else parent)
            cliques.append(neighbours | {variable})
        return cls(cliques, parents, homes)

    @property
    def cells(self) -> int:
        return sum(map(cells, self.cliques))

    def home(self, scope: Scope) -> int | None:
        """A clique that holds the whole scope."""
        index = max([self.homes.get(variable, 0) for variable in scope], default=0)
        return index if scope <= self.cliques[index] else None


def _eliminate(scopes: Iterable[Scope]) -> list[tuple[Variable, Scope]]:
    """Removes one variable at a time and joins up its neighbours. The one that needs fewest new links goes first."""
    scopes = set(scopes)
    variables = by_name(Scope().union(*scopes))
    numbers = {variable: number for number, variable in enumerate(variables)}
    sizes = [len(variable.values) for variable in variables]
    around = [{number} for number in range(len(variables))]
    for scope in scopes:
        if cells(scope) > MAX_CLIQUE_CELLS:
            raise TooWide(scope)
        members = [numbers[variable] for variable in scope]
        for member in members:
            around[member].update(members)

    def cost(number: int) -> tuple[float, int, int]:
        clique = around[number]
        if len(clique) > MAX_CLIQUE_VARIABLES or (size := math.prod([sizes[n] for n in clique])) > MAX_CLIQUE_CELLS:
            return math.inf, len(clique), number
        return sum([len(clique - around[member]) for member in clique]), size, number

    costs = {number: cost(number) for number in range(len(variables))}
    queue, order = sorted(costs.values()), []
    while queue:
        links, _, number = entry = heapq.heappop(queue)
        if costs.get(number) != entry:
            continue
        del costs[number]
        neighbours = around[number] - {number}
        order.append((variables[number], Scope([variables[neighbour] for neighbour in neighbours])))
        if links == math.inf:
            raise TooWide(order[-1][1] | {variables[number]})
        for neighbour in neighbours:
            around[neighbour] |= neighbours
            around[neighbour].remove(number)
        for neighbour in neighbours:
            costs[neighbour] = cost(neighbour)
            heapq.heappush(queue, costs[neighbour])
    return order
