"""From records to a model."""

import math

import numpy as np

from evidence_service.models.learning import learn
from evidence_service.models.model import MAX_PATTERNS, Contrast, Dependence, Factor, Model, Tally
from evidence_service.models.records import HEALTHY, Records
from service_runtime.budget import Budget
from service_runtime.errors import InvalidInput, LimitExceeded

ALWAYS_FULL = 8
"""Patterns up to which the full tree is chosen whatever the records."""
RECORDS_A_PATTERN = 20
"""Complete records in each state that justify a larger one."""


def fit(records: Records, dependence: Dependence, diseases: int, budget: Budget) -> Model:
    """The model of all the diseased against the healthy, and of each of `diseases` separate ones."""
    groups = [records, *map(records.of_disease, range(diseases))]
    for disease, group in enumerate(groups[1:]):
        if not group.totals().all():
            raise InvalidInput(f"design.states.diseased[{disease}]", "no patient has this disease")
    patterns = math.prod(len(question.answers) for question in records.questions)
    if dependence is Dependence.AUTO:
        dependence = Dependence.FULL if all(_supports_tree(group, patterns) for group in groups) else Dependence.LEARNED
    if dependence is Dependence.FULL and patterns > MAX_PATTERNS:
        raise LimitExceeded(
            f"a full tree has at most {MAX_PATTERNS:,} patterns of answers; choose fewer questions, or a learned model"
        )
    contrast, *separate = (_contrast(group, dependence, budget) for group in groups)
    return Model(records.questions, dependence, records.prior, contrast, tuple(separate))


def _supports_tree(records: Records, patterns: int) -> bool:
    if patterns <= ALWAYS_FULL or len(records.questions) == 1:
        return True
    complete = np.bincount(records.states == HEALTHY, records.counts * records.codes.all(axis=0))
    return patterns <= MAX_PATTERNS and bool(complete.min() >= RECORDS_A_PATTERN * patterns)


def _contrast(records: Records, dependence: Dependence, budget: Budget) -> Contrast:
    factors = []
    for question in range(len(records.questions)):
        budget.check()
        factors.append(Factor(question, records.tally([question])))
    if dependence is Dependence.LEARNED:
        return learn(records, factors, budget)
    if dependence is Dependence.FULL:
        factors.sort(key=lambda factor: -factor.margin.sum())  # most answered first: the nested order, if there is one
        order = [factor.question for factor in factors]
        for depth in range(1, len(order)):
            budget.check()
            tally = Tally(tuple(order[:depth]), records.tally(order[: depth + 1]))
            factors[depth] = factors[depth]._replace(contexts=(tally,))
    return Contrast(records.totals(), tuple(factors))
