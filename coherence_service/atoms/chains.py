"""Wide formulas as chains of auxiliary variables, each of which takes in a few more parts."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import groupby

from coherence_service.atoms.elimination import TooWide, cells
from coherence_service.atoms.representation import Term
from coherence_service.language.formulas import (
    FALSE,
    TRUE,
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
    conjuncts,
    negation,
)

NARROW_CELLS = 16
CELLS_A_USE = 4
LONG_CHAIN = 128
BRANCH = 8
MAX_LINKS = 40_000

Need = tuple[int, int]
"""The least and the most of a count's remaining parts that may be true."""


class Chains:
    """The logic and the terms, rewritten so that none has a wide scope.

    A scope stays whole if it has at most `whole` cells, or if so many terms share it that chains would cost more.
    """

    def __init__(self, logic: Sequence[Formula], terms: Sequence[Term], whole: int) -> None:
        rules = [rule for formula in logic for rule in conjuncts(formula)]
        uses = Counter([event.scope | condition.scope for event, condition in terms] + [rule.scope for rule in rules])
        self._kept = dict.fromkeys(scope for scope, count in uses.items() if _fits(scope, whole, count))
        self._names: dict[Formula, Formula] = {}
        self._links = 0
        self.auxiliaries: set[Variable] = set()
        self.logic: list[Formula] = []
        if len(self._kept) < len(uses):
            self._arrange(uses)
        self.logic += [rule if self._is_whole(rule.scope) else self._literal(rule) for rule in rules]
        self.scopes = [*self._kept, *(self._narrow(term) for term in terms), *(rule.scope for rule in self.logic)]

    def shortened(self, formula: Formula) -> Formula:
        """The auxiliary that stands for the formula if there is one, and otherwise the formula."""
        return negation(self.shortened(formula.part)) if isinstance(formula, Not) else self._names.get(formula, formula)

    def _arrange(self, uses: Counter[Scope]) -> None:
        """Orders the variables along the scopes that stay whole, so that chains run with them and not across."""
        mentions: Counter[Variable] = Counter()
        for scope in uses:
            mentions.update(scope)
        self._around: dict[Variable, list[Scope]] = defaultdict(list)
        for scope in sorted(self._kept, key=len):
            for variable in scope:
                self._around[variable].append(scope)
        self._ranks: dict[Variable, int] = {}
        pending = sorted(by_name(Scope(mentions)), key=lambda variable: -mentions[variable])[::-1]
        priority = {variable: place for place, variable in enumerate(pending)}
        while pending:
            if (variable := pending.pop()) not in self._ranks:
                self._ranks[variable] = len(self._ranks)
                pending += sorted(Scope().union(*self._around[variable]), key=priority.__getitem__)
        for variable in self._ranks:  # a disease goes last, so that chains with it and without it are one
            if len(self._around[variable]) > max(2, len(self._kept) / 2):
                self._ranks[variable] += len(self._ranks)

    def _is_whole(self, scope: Scope) -> bool:
        if scope in self._kept:
            return True
        rarest = min(scope, key=lambda variable: len(self._around[variable]))
        return any(scope <= kept for kept in self._around[rarest])

    def _narrow(self, term: Term) -> Scope:
        scope = term.event.scope | term.condition.scope
        return scope if self._is_whole(scope) else self._literal(term.event).scope | self._literal(term.condition).scope

    def _literal(self, formula: Formula) -> Formula:
        """An equivalent formula in at most one variable."""
        if len(formula.scope) <= 1 or isinstance(formula, Is):
            return formula
        if isinstance(formula, Not):
            return negation(self._literal(formula.part))
        if formula not in self._names:
            self._names[formula] = self._name(formula) if self._is_whole(formula.scope) else self._chain(formula)
        return self._names[formula]

    def _chain(self, formula: Count) -> Formula:
        parts = sorted(conjuncts(formula) if formula.is_conjunction else formula.parts, key=self._rank)
        if not (formula.is_conjunction or formula.is_disjunction):
            return self._count(parts, formula)
        join = all_of if formula.is_conjunction else any_of
        if len(parts) > LONG_CHAIN:  # pivots are quicker on a bush of short chains
            while len(parts) > BRANCH:
                parts = [self._chain_of(join, parts[i : i + BRANCH]) for i in range(0, len(parts), BRANCH)]
        return self._chain_of(join, parts)

    def _chain_of(self, join: Callable[..., Formula], parts: list[Formula]) -> Formula:
        so_far: list[Formula] = []
        for place, group in groupby(parts, self._place):
            step = join(*so_far, *[part if isinstance(place, frozenset) else self._literal(part) for part in group])
            so_far = [step if len(step.scope) <= 1 else self._name(step)]
        return so_far[0]

    def _rank(self, part: Formula) -> int:
        return max([self._ranks[variable] for variable in part.scope], default=-1)

    def _place(self, part: Formula) -> Scope | int:
        """The largest whole scope around the part. Parts in one place join a chain in one step."""
        if part.scope:
            for kept in min((self._around[variable] for variable in by_name(part.scope)), key=len)[-1:]:
                if part.scope <= kept:
                    return kept
        return id(part)

    def _name(self, formula: Formula) -> Formula:
        """An auxiliary event that is true where the formula is. Chains that start alike share their first links."""
        if formula not in self._names:
            self._names[formula] = name = Is(self._auxiliary(TRUTH, formula), 1)
            self.logic.append(Not(Count((name, formula), 1, 1)))
        return self._names[formula]

    def _count(self, parts: list[Formula], formula: Count) -> Formula:
        """Each link's value is what the parts still to come must do."""
        if len(parts) * min(formula.most + 1, len(parts) - formula.least + 1, len(parts) // 2) > 4 * MAX_LINKS:
            raise TooWide(formula.scope)
        states: dict[Need | None, Formula] = {_need(formula.least, formula.most, len(parts)): TRUE}
        for done, part in enumerate(map(self._literal, parts), 1):
            ways = defaultdict(list)
            for need, state in states.items():
                for true, outcome in enumerate((negation(part), part)):
                    after = need and _need(need[0] - true, need[1] - true, len(parts) - done)
                    ways[after].append((state, outcome))
            link = self._auxiliary(tuple(map(str, ways)), formula)
            states = {need: Is(link, value) for value, need in enumerate(ways)}
            self.logic.append(any_of(*(all_of(states[need], *way) for need in ways for way in ways[need])))
        return states.get((0, 0), FALSE)

    def _auxiliary(self, values: tuple[str, ...], formula: Formula) -> Variable:
        self._links += len(values) - 1
        if self._links > MAX_LINKS:
            raise TooWide(formula.scope)
        variable = Variable(f"\0{len(self.auxiliaries):06}", values)
        self.auxiliaries.add(variable)
        return variable


def _fits(scope: Scope, whole: int, uses: int) -> bool:
    return len(scope) <= 2 or cells(scope) <= max(whole, NARROW_CELLS, CELLS_A_USE * uses)


def _need(least: int, most: int, remaining: int) -> Need | None:
    least, most = max(least, 0), min(most, remaining)
    return (least, most) if least <= most else None
