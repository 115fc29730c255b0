"""Questions, and the records of diagnosed patients who answered them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from evidence_service.arrays import Floats
from evidence_service.models.patterns import Codes, cell_numbers, distinct
from service_runtime.budget import Budget
from service_runtime.errors import InvalidInput, LimitExceeded

MAX_PATIENTS = 4_000_000_000
"""In one state."""
MAX_RECORDS = 10_000_000
MAX_RECORD_ANSWERS = 200_000_000
"""Both count only distinct records; the second is those times the questions."""
REGROUP_AT = 2_000_000
MAX_TALLY_CELLS = 1 << 18
"""Up to here, counting the missing answers too is quicker than picking out the records without any."""

UNLABELLED, HEALTHY, DISEASED = range(3)


class Question(NamedTuple):
    name: str
    answers: tuple[str, ...]


@dataclass(frozen=True)
class Records:
    """Distinct records in sorted order, so that nothing fitted to them depends on how the rows came."""

    questions: tuple[Question, ...]
    prior: float
    codes: Codes
    states: Codes
    """HEALTHY, or DISEASED + i for disease i."""
    counts: Floats
    skipped: float = 0.0
    """Patients left out for want of a diagnosis."""

    def totals(self) -> Floats:
        """The diseased patients, and the healthy."""
        return np.bincount(self.states == HEALTHY, self.counts, 2).astype(float)

    def tally(self, questions: Sequence[int]) -> Floats:
        """The patients who answered all these questions, by state (diseased first) and then by each answer."""
        sizes = [len(self.questions[question].answers) for question in questions]
        healthy, answers = (self.states == HEALTHY).view(np.uint8), self.codes[list(questions)]
        with_missing = [2, *(size + 1 for size in sizes)]
        if math.prod(with_missing) <= MAX_TALLY_CELLS:
            return _count([healthy, *answers], with_missing, self.counts)[:, *[slice(1, None)] * len(questions)]
        answered = answers.all(axis=0)
        return _count([healthy[answered], *answers[:, answered] - 1], [2, *sizes], self.counts[answered])

    def weighted(self, counts: Floats) -> "Records":
        """The same records with other counts."""
        kept = counts > 0
        return replace(self, codes=self.codes.compress(kept, axis=1), states=self.states[kept], counts=counts[kept])

    def of_disease(self, disease: int) -> "Records":
        """The patients with this disease, and the healthy."""
        return self.weighted(self.counts * np.isin(self.states, (HEALTHY, DISEASED + disease)))


def _count(columns: Sequence[Codes], sizes: Sequence[int], counts: Floats) -> Floats:
    return np.bincount(cell_numbers(columns, sizes), counts, math.prod(sizes)).astype(float).reshape(sizes)


class Chunk(NamedTuple):
    """Records as they arrive: the states in the first row of `codes`, then a row for each question."""

    codes: Codes
    counts: Floats | None


def gather(
    questions: tuple[Question, ...], prior: float, chunks: Iterable[Chunk], skip_unlabelled: bool, budget: Budget
) -> Records:
    """Groups a stream of records as it comes, and refuses records that cannot support a model."""
    held = [Chunk(np.empty((len(questions) + 1, 0), np.uint8), None)]
    waiting = 0
    for chunk in chunks:
        budget.check()
        held.append(chunk)
        waiting += chunk.codes.shape[1]
        if waiting > max(min(REGROUP_AT, MAX_RECORD_ANSWERS // 4 // len(questions)), held[0].codes.shape[1]):
            held, waiting = [Chunk(*_group(held))], 0
    codes, counts = _group(held)
    unlabelled = codes[0] == UNLABELLED
    skipped = float(counts[unlabelled].sum())
    if skipped and not skip_unlabelled:
        raise InvalidInput(
            "records.states",
            f"{skipped:,.0f} of the {counts.sum():,.0f} patients have no diagnosis. Leaving them out biases the "
            "weights if the answers decided who was verified; to do so all the same, give --skip-unlabelled",
        )
    records = Records(questions, prior, codes[1:], codes[0], counts, skipped).weighted(counts * ~unlabelled)
    for state, total in zip(("diseased", "healthy"), records.totals(), strict=True):
        if not total:
            raise InvalidInput("records.states", f"there are no {state} patients; a weight of evidence needs both")
        if total > MAX_PATIENTS:
            raise LimitExceeded(f"a model holds at most {MAX_PATIENTS:,} {state} patients")
    return records


def _group(chunks: Sequence[Chunk]) -> tuple[Codes, Floats]:
    codes, places = distinct(np.concatenate([chunk.codes for chunk in chunks], axis=1))
    if codes.shape[1] > MAX_RECORDS or codes[1:].size > MAX_RECORD_ANSWERS:
        raise LimitExceeded(
            f"a fit takes at most {MAX_RECORDS:,} distinct records, and {MAX_RECORD_ANSWERS:,} answers in them"
        )
    counts = None
    if any(chunk.counts is not None for chunk in chunks):
        counts = np.concatenate([np.ones(part.shape[1]) if given is None else given for part, given in chunks])
    return codes, np.bincount(places, counts).astype(float)
