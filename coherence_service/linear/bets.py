"""Linear statements in the one form that the programs need: bets that are not expected to lose."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, pairwise

from flint import fmpq

from coherence_service.atoms.representation import Term
from coherence_service.language.formulas import Formula, all_of, any_of, negation
from coherence_service.language.statements import Assessment, Conditional, Exchangeability, Inequality
from coherence_service.programs.rational import ONE, rational
from service_runtime.errors import LimitExceeded

MAX_PATTERNS = 2**13
HALF = Fraction(1, 2)


@dataclass(eq=False, slots=True)
class Bet:
    """The sum of `amount * mass(term)` is at least 0. The bet is called off where its condition fails.

    `direction` is -1 for selling an assessed event at its upper limit, and otherwise 1.
    """

    statement: Assessment | Inequality
    condition: Formula
    payoffs: list[tuple[fmpq, Term]]
    direction: int = 1


def bets_of(statement: Assessment | Inequality) -> list[Bet]:
    if isinstance(statement, Inequality):
        payoffs = [(rational(amount), Term(event, statement.condition)) for amount, event in statement.terms]
        return [Bet(statement, statement.condition, payoffs)]
    event, condition = statement.term.event, statement.term.condition
    true, false = Term(event, condition), Term(negation(event), condition)
    bets = []
    if statement.lower is not None:
        price = rational(statement.lower)
        bets.append(Bet(statement, condition, [(ONE - price, true), (-price, false)]))
    if statement.upper is not None:
        price = rational(statement.upper)
        bets.append(Bet(statement, condition, [(price - ONE, true), (price, false)], -1))
    return bets


def conditions(bets: Sequence[Bet]) -> list[Formula]:
    return list(dict.fromkeys([bet.condition for bet in bets]))


def terms_of(bets: Sequence[Bet]) -> list[Term]:
    return [term for bet in bets for _, term in bet.payoffs]


def even_odds(statements: Sequence[Exchangeability]) -> list[Assessment]:
    """Exchangeability pattern by pattern: each is as likely as the next one with as many events true."""
    if sum(2 ** len(statement.events) for statement in statements) > MAX_PATTERNS:
        widest = max(statements, key=lambda statement: len(statement.events))
        raise LimitExceeded(
            f"the exchangeable events have more than {MAX_PATTERNS:,} patterns, above all the {len(widest.events):,}"
            f" events on line {widest.source.line}. So many can be handled only by counting how many are true. For"
            " that, declare them exchangeable in every scenario (such as `given D` and `given not D`), and let no"
            " probability join some of them with any event but those of the scenarios."
        )
    assessments = []
    for statement in statements:
        either = [(negation(event), event) for event in statement.events]
        for count in range(1, len(either)):
            chosen = combinations(range(len(either)), count)
            patterns = [all_of(*[pair[index in true] for index, pair in enumerate(either)]) for true in chosen]
            for pattern, following in pairwise(patterns):
                term = Conditional(pattern, all_of(statement.condition, any_of(pattern, following)))
                assessments.append(Assessment(statement.source, term, HALF, HALF))
    return assessments
