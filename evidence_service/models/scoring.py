"""Many patients at once."""

from typing import NamedTuple

import numpy as np

from evidence_service.arrays import Floats
from evidence_service.models.decisions import BATCH_TOLERANCE, Patients, Policy, judge
from evidence_service.models.patterns import Codes, Flags, few_patterns
from evidence_service.models.studies import Evidence
from service_runtime.budget import Budget

PATIENTS_AT_ONCE = 16_384
"""Few enough for the working arrays to stay in a processor's cache."""


class Scores(NamedTuple):
    probability: Floats
    lower: Floats
    upper: Floats
    weight: Floats
    weight_sd: Floats
    decision: Codes
    guarded: Flags


def score(evidence: Evidence, patients: Patients, policy: Policy, budget: Budget) -> Scores:
    if patients.differ_only_in_answers() and (grouped := few_patterns(patients.codes)):
        patterns, places = grouped
        scores = _score_each(evidence, patients._replace(codes=patterns), policy, budget)
        return Scores._make(np.take(column, places) for column in scores)
    return _score_each(evidence, patients, policy, budget)


def _score_each(evidence: Evidence, patients: Patients, policy: Policy, budget: Budget) -> Scores:
    count = patients.codes.shape[1]
    numbers, decisions, guarded = np.empty((5, count)), np.empty(count, np.uint8), np.empty(count, bool)
    for start in range(0, count, PATIENTS_AT_ONCE):
        budget.check()
        rows = slice(start, start + PATIENTS_AT_ONCE)
        weights, *estimate, decisions[rows], _ = judge(evidence, patients.take(rows), policy, BATCH_TOLERANCE, budget)
        for column, values in zip(numbers, (*estimate, weights.mean, weights.sd), strict=True):
            column[rows] = values
        guarded[rows] = weights.guarded > 0
    return Scores._make([*numbers, decisions, guarded])
