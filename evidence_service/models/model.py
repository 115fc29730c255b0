"""A fitted model: counts, and nothing that can be worked out from them."""

from enum import IntEnum
from typing import NamedTuple

from evidence_service.arrays import Floats
from evidence_service.models.records import Question

MAX_PATTERNS = 65_536
"""Of a full tree."""
MAX_CONTEXTS = 2
MAX_FACTOR_CELLS = 4096
"""Combinations, "not answered" included, of a learned question and its contexts."""
MAX_SHRINKAGE = 2.0
MAX_MISFIT = 1e4


class Dependence(IntEnum):
    AUTO = 0
    FULL = 1
    NONE = 2
    LEARNED = 3


class Tally(NamedTuple):
    given: tuple[int, ...]
    counts: Floats
    """By state (diseased first), each given question's answer, and the question's own."""


class Factor(NamedTuple):
    question: int
    margin: Floats
    """Counts by state and answer."""
    contexts: tuple[Tally, ...] = ()
    shrinkage: float = 1.0
    context_shrinkage: float = 1.0


class Contrast(NamedTuple):
    """What tells one group of patients from the healthy."""

    totals: Floats
    factors: tuple[Factor, ...]
    """In the order in which the questions are conditioned."""
    misfit: float = 0.0


class Model(NamedTuple):
    questions: tuple[Question, ...]
    dependence: Dependence
    prior: float
    contrast: Contrast
    diseases: tuple[Contrast, ...] = ()


def with_prior(counts: Floats, prior: float) -> Floats:
    """Dirichlet parameters: each state's counts, with a prior mass of twice `prior` spread evenly over its cells."""
    return counts + 2 * prior / (counts.size // 2)
