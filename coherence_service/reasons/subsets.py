"""The fewest statements that are enough for a conclusion, found by trying to do without them."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from random import Random
from typing import TypeVar

from coherence_service.agreeing import AgreeingClass
from coherence_service.language.statements import Assessment, Constraint, Exchangeability, Source, Statement
from service_runtime.budget import Budget
from service_runtime.errors import LimitExceeded, OutOfTime, SolverFailure

Item = TypeVar("Item")

FEW_ITEMS = 30
TRIAL_SHARE = 1 / 3
"""Of the time left, so that one hard trial does not starve the others."""


def trial(question: Callable[[Budget], bool], budget: Budget) -> bool | None:
    """The answer, or None when it could not be had. A verdict that is already proved must outlive a failed trial."""
    try:
        budget.check()
        return question(budget.within(budget.remaining() * TRIAL_SHARE))
    except (OutOfTime, LimitExceeded, SolverFailure):
        return None


def _irreducible(
    items: Sequence[Item], enough: Callable[[list[Item], Budget], bool], budget: Budget, *, singly: bool = False
) -> tuple[list[Item], bool]:
    """A part of the items that is still enough, and whether each item in it was shown to be needed.

    Blocks of items are dropped and halved on failure, which is quick when few are needed. If most are, go `singly`.
    Either way the trials soon reach all parts of a long list, so that `enough` can reuse what it learns.
    """
    kept = range(len(items))
    blocks = [kept[i : i + 1] for i in kept] if singly or not items else [kept]
    if len(blocks) > FEW_ITEMS:
        Random(0).shuffle(blocks)
    chosen, proved = list(kept), True
    while blocks and budget.remaining():
        block = blocks.pop()
        rest = [i for i in chosen if i not in block]
        answer = trial(partial(enough, [items[i] for i in rest]), budget)
        if answer:
            chosen = rest
        elif len(block) > 1:
            blocks[:0] = [block[: len(block) // 2], block[len(block) // 2 :]]
        elif answer is None:
            proved = False
    return [items[i] for i in chosen], proved and not blocks


def suspects(statements: Iterable[Statement], sources: Iterable[Source]) -> list[Statement]:
    """The statements that a proof names, and those that shape the atoms, which it uses without naming them."""
    lines = {source.line for source in sources}
    return [s for s in statements if s.source.line in lines or isinstance(s, Constraint | Exchangeability)]


def assessments_of(statements: Iterable[Statement]) -> list[Assessment]:
    return [statement for statement in statements if isinstance(statement, Assessment)]


def structure_of(statements: Iterable[Statement]) -> list[Statement]:
    return [statement for statement in statements if not isinstance(statement, Assessment)]


def fewest(
    statements: Sequence[Statement], enough: Callable[[AgreeingClass, list[Assessment], Budget], bool], budget: Budget
) -> tuple[list[Statement], bool]:
    """Statements that are still enough, and whether each was shown to be needed.

    The structure goes first, so that the assessments are all tried on one set of atoms.
    """
    assessments = assessments_of(statements)
    structure, structure_needed = _irreducible(
        structure_of(statements),
        lambda kept, share: enough(AgreeingClass([*kept, *assessments]), assessments, share),
        budget,
    )
    agreeing = AgreeingClass([*structure, *assessments])
    needed, all_needed = _irreducible(assessments, partial(enough, agreeing), budget, singly=agreeing.linear)
    return sorted([*structure, *needed], key=lambda statement: statement.source.line), structure_needed and all_needed
