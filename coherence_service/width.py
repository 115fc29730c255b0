"""The refusal of a model that no representation can hold, with the statements that cause it."""

from collections.abc import Sequence

from coherence_service.atoms.choice import MAX_SEARCHED_FORMULAS, MAX_SEARCHED_VARIABLES
from coherence_service.formulas import Formula, Scope, all_of
from coherence_service.statements import Assessment, Comparison, Constraint, Statement
from service_runtime.errors import LimitExceeded

NAMED_LINES = 10


def refusal(wide: Scope, statements: Sequence[Statement]) -> LimitExceeded:
    """Names the lines that mention most of the variables that would have to be enumerated together."""
    overlaps = [(len(wide & _mentions(statement).scope), statement.source.line) for statement in statements]
    culprits = [line for shared, line in sorted(overlaps, key=lambda each: -each[0]) if shared > 1]
    culprits = culprits or [line for shared, line in overlaps if shared]
    lines = ", ".join(map(str, sorted(culprits[:NAMED_LINES])))
    more = f" and {len(culprits) - NAMED_LINES:,} more" if len(culprits) > NAMED_LINES else ""
    cause = f"the statements on lines {lines}{more}" if culprits[1:] else f"line {lines}" if lines else "the query"
    return LimitExceeded(
        f"the model is too interlinked: through {cause}, too many events depend on one another to be listed. Such a"
        f" model may have up to {MAX_SEARCHED_VARIABLES:,} events and variables and {MAX_SEARCHED_FORMULAS:,}"
        " distinct probabilities and `always` lines."
    )


def _mentions(statement: Statement) -> Formula:
    if isinstance(statement, Constraint):
        return statement.formula
    if isinstance(statement, Assessment):
        return all_of(statement.term.event, statement.term.condition)
    if isinstance(statement, Comparison):
        return all_of(statement.left.event, statement.left.condition, statement.right.event, statement.right.condition)
    return all_of(*statement.events, statement.condition)
