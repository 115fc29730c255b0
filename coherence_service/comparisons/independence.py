"""Independence as links: given any pattern of the earlier events, each event keeps its marginal probability.

All patterns of k events are 2^k links. Far fewer do when the rest of the model only joins the events with each other,
by `and`, `or` or a count. It is then enough that each such tally has the probability that the product law gives it:
putting the product law in place of the one found changes no probability that anybody mentions.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from coherence_service.comparisons.boxes import axis_of
from coherence_service.comparisons.links import Link
from coherence_service.comparisons.products import Product, affirmed, factor_of
from coherence_service.comparisons.tallies import Tally
from coherence_service.language.formulas import (
    FALSE,
    TRUTH,
    Count,
    Formula,
    Is,
    Not,
    Scope,
    Variable,
    all_of,
    conjuncts,
    negation,
    substitute,
)
from coherence_service.language.statements import (
    Assessment,
    Comparison,
    Conditional,
    Constraint,
    Independence,
    Statement,
)
from service_runtime.errors import LimitExceeded

MAX_ENTANGLED_EVENTS = 10
MAX_CONJOINED_EVENTS = 500
MAX_COUNTED_EVENTS = 100
SHORT_CONJUNCTION = 4
"""Up to here a chain of products, which is the tighter, stands for a conjunction."""

Step = tuple[Formula, tuple[Formula, ...]]
"""An event, and a pattern of some others."""


def all_links(independence: Independence) -> list[Link]:
    return _products(independence, _all_patterns(independence, independence.events))


def needed_links(independence: Independence, others: Iterable[Statement], query: Conditional) -> list[Link]:
    """Links that give the query the same bounds as `all_links` do."""
    tallies, entangled = _uses(independence, others, query)
    patterns = list(_all_patterns(independence, [event for event in independence.events if event.scope & entangled]))
    links: list[Link] = []
    for tally in tallies:
        if tally.is_conjunction and len(tally.parts) <= SHORT_CONJUNCTION:
            parts = sorted(tally.parts, key=lambda part: not part.scope & entangled)
            patterns += ((affirmed(part), tuple(parts[:index])) for index, part in enumerate(parts) if index)
        elif len(tally.parts) > (MAX_CONJOINED_EVENTS if tally.is_conjunction else MAX_COUNTED_EVENTS):
            raise LimitExceeded(
                f"a formula joins {len(tally.parts)} of the independent events of line {independence.source.line};"
                f" the limit is {MAX_CONJOINED_EVENTS} by `and`, and {MAX_COUNTED_EVENTS} by `or` or a count"
            )
        else:
            factors = tuple(factor_of(part, independence.condition) for part in tally.parts)
            left = Conditional(tally, factors[0].margin.condition)
            links.append(Tally(independence.source, left, factors, tally.least, tally.most))
    return [*_products(independence, patterns), *links]


def _all_patterns(independence: Independence, events: Sequence[Formula]) -> Iterator[Step]:
    if len(events) > MAX_ENTANGLED_EVENTS:
        raise LimitExceeded(
            f"line {independence.source.line} makes {len(events)} events independent that are also tied to other"
            f" events, by logic, exchangeability or a shared probability; the limit is {MAX_ENTANGLED_EVENTS}"
        )
    for index, event in enumerate(events[1:], 1):
        # The last pattern follows from the others, but in a box it still tightens them.
        for pattern in product(*((earlier, negation(earlier)) for earlier in events[:index])):
            yield affirmed(event), pattern


def _products(independence: Independence, steps: Iterable[Step]) -> list[Link]:
    links: list[Link] = []
    for event, pattern in {(event, frozenset(pattern)): (event, pattern) for event, pattern in steps}.values():
        margin = axis_of(Conditional(event, independence.condition))
        left = Conditional(event, all_of(*conjuncts(margin.condition), *conjuncts(all_of(*pattern))))
        factors = tuple(factor_of(part, independence.condition) for part in pattern)
        links += (Product(independence.source, left, sign, margin, factors=factors) for sign in (1, -1))
    return links


def _uses(independence: Independence, others: Iterable[Statement], query: Conditional) -> tuple[list[Count], Scope]:
    """The tallies of the events that the model mentions, and the variables that it mentions in any other way."""
    events = {affirmed(event) for event in independence.events}
    scope = Scope().union(*(event.scope for event in events))
    entangled, seen = set(independence.condition.scope), set[Variable]()
    for event in independence.events:
        entangled |= event.scope & seen if isinstance(affirmed(event), Is) else event.scope
        seen |= event.scope
    terms = [query]
    for other in others:
        if isinstance(other, Assessment | Comparison):
            terms += [other.term] if isinstance(other, Assessment) else [other.left, other.right]
        elif isinstance(other, Constraint):
            entangled |= other.formula.scope
        elif other is not independence and _within(independence.condition, other.condition) != FALSE:
            entangled.update(other.condition.scope, *(event.scope for event in other.events))
    tallies: dict[Count, None] = {}
    terms = [
        term for term in terms if not (scope.isdisjoint(term.event.scope) and scope.isdisjoint(term.condition.scope))
    ]
    for formula in dict.fromkeys(f for term in terms for f in (term.condition, all_of(term.condition, term.event))):
        if formula.scope & scope:
            rest = _within(independence.condition, formula)
            if tally := _tally(rest, events):
                tallies[tally] = None
            else:
                entangled |= rest.scope
    return list(tallies), Scope(entangled)


def _within(condition: Formula, formula: Formula) -> Formula:
    """The formula, simplified for the atoms that meet the condition."""
    given = set(conjuncts(condition))
    parts = [part for part in conjuncts(formula) if part not in given]
    if any(negation(part) in given for part in parts):
        return FALSE
    values = {part.variable: part.value for part in given if isinstance(part, Is)}
    denied = [part.part for part in given if isinstance(part, Not) and isinstance(part.part, Is)]
    values |= {part.variable: 1 - part.value for part in denied if part.variable.values == TRUTH}
    return substitute(all_of(*dict.fromkeys(parts)), values)


def _tally(formula: Formula, events: set[Formula]) -> Count | None:
    """The formula or its negation as a count of distinct events or their negations, if it is one."""
    while isinstance(formula, Not) or (isinstance(formula, Count) and len(formula.parts) == 1):
        formula = formula.part if isinstance(formula, Not) else formula.parts[0]
    if isinstance(formula, Is) or formula.is_conjunction:
        parts = tuple(conjuncts(formula))
        formula = Count(parts, len(parts), len(parts))
    distinct = len(formula.scope) == len(formula.parts)
    return (
        formula
        if distinct and all(isinstance(affirmed(part), Is) and affirmed(part) in events for part in formula.parts)
        else None
    )
