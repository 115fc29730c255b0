"""Linear statements in the one form that the programs need: inequalities, each tied to a condition."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, pairwise

from coherence_service.formulas import all_of, any_of, negation
from coherence_service.statements import Assessment, Conditional, Exchangeability, Inequality
from service_runtime.errors import LimitExceeded

MAX_PATTERNED_EVENTS = 12
HALF = Fraction(1, 2)


@dataclass(frozen=True, slots=True)
class Trade(Inequality):
    """To buy an assessed event at its lower limit (`direction` 1), or sell it at its upper one (-1), is no loss."""

    assessment: Assessment
    direction: int


def inequalities_of(statement: Assessment | Inequality) -> list[Inequality]:
    if isinstance(statement, Inequality):
        return [statement]
    source, event, condition = statement.source, statement.term.event, statement.term.condition
    lower, upper, opposite = statement.lower, statement.upper, negation(event)
    trades: list[Inequality] = []
    if lower is not None:
        trades.append(Trade(source, condition, ((1 - lower, event), (-lower, opposite)), statement, 1))
    if upper is not None:
        trades.append(Trade(source, condition, ((upper - 1, event), (upper, opposite)), statement, -1))
    return trades


def even_odds(statement: Exchangeability) -> list[Assessment]:
    """Exchangeability pattern by pattern: each is as likely as the next one with as many events true."""
    events = statement.events
    if len(events) > MAX_PATTERNED_EVENTS:
        raise LimitExceeded(
            f"line {statement.source.line} makes {len(events)} events exchangeable. More than {MAX_PATTERNED_EVENTS}"
            " can be handled only by counting them, which needs each probability that singles some of them out to"
            " mention nothing else but the conditions under which they are exchangeable."
        )
    opposites = [negation(event) for event in events]
    assessments = []
    for count in range(1, len(events)):
        patterns = [
            all_of(*(event if index in chosen else opposites[index] for index, event in enumerate(events)))
            for chosen in combinations(range(len(events)), count)
        ]
        for pattern, following in pairwise(patterns):
            term = Conditional(pattern, all_of(statement.condition, any_of(pattern, following)))
            assessments.append(Assessment(statement.source, term, HALF, HALF))
    return assessments
