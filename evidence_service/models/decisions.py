"""From weights to probabilities and decisions: the one rule for a batch and for the bedside."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from evidence_service.arrays import Floats
from evidence_service.models.patterns import Codes, Flags, Indices
from evidence_service.models.studies import Evidence, Weights
from evidence_service.models.weighing import normal_reach
from service_runtime.budget import Budget

UNBOUNDED = np.array([[0.0], [1.0]])
BATCH_TOLERANCE = 0.01
"""How far a batch's limits on a probability may be from the exact ones."""


class Decision(IntEnum):
    NONE = 0
    ABOVE_THRESHOLD = 1
    BELOW_THRESHOLD = 2
    SEEK_EVIDENCE = 3


class Basis(IntEnum):
    NONE = 0
    ESTIMATE = 1
    BOUNDS = 2
    DISAGREEMENT = 3


class Policy(NamedTuple):
    thresholds: tuple[float, float] | None
    level: float
    independent_studies: bool = False
    k: float | None = None
    k_prime: float | None = None


class Patients(NamedTuple):
    """The last axis of each field has one place a patient, or, after `codes`, a single place for them all."""

    codes: Codes
    prevalence: Floats
    """The least, the middle and the greatest."""
    bounds: Floats
    other_findings: Flags

    def take(self, rows: Indices | slice) -> "Patients":
        def part(field: NDArray[Any]) -> NDArray[Any]:
            return field[..., rows] if field.shape[-1] > 1 else field

        return Patients(self.codes[:, rows], part(self.prevalence), part(self.bounds), part(self.other_findings))

    def differ_only_in_answers(self) -> bool:
        return all(field.shape[-1] == 1 for field in self[1:])


class Verdicts(NamedTuple):
    weights: Weights
    probability: Floats
    lower: Floats
    upper: Floats
    decision: Codes
    basis: Codes


def judge(evidence: Evidence, patients: Patients, policy: Policy, tolerance: float, budget: Budget) -> Verdicts:
    """Limits are exact wherever their approximation could pass `tolerance` on the probability, or change a decision."""
    weights = evidence.weigh(patients.codes, policy.level, budget)
    studies = evidence.studies_used(patients.codes)
    if (rows := _in_doubt(weights, studies, patients, policy, tolerance)).size:
        exact = evidence.weigh_exactly(patients.codes[:, rows], policy.level, budget)
        weights.lower[rows], weights.upper[rows] = exact.lower, exact.upper
    lower, upper = _log_odds_limits(weights, patients, policy)
    decision, basis = _decide(lower, upper, studies, patients, policy)
    probability = _probability(weights.log_ratio + logit(patients.prevalence[1]))
    return Verdicts(weights, probability, _probability(lower), _probability(upper), decision, basis)


def _in_doubt(weights: Weights, studies: Indices, patients: Patients, policy: Policy, tolerance: float) -> Indices:
    if not (tolerance and weights.error.any()):
        return np.flatnonzero(weights.error)
    narrow, wide = (_log_odds_limits(weights, patients, policy, side * weights.error) for side in (-1, 1))
    doubt = np.zeros(len(studies), bool)
    for one, other in zip(*(_decide(*limits, studies, patients, policy) for limits in (narrow, wide)), strict=True):
        doubt |= one != other
    rough = np.flatnonzero(weights.error > 4 * tolerance)  # the logistic curve's slope is at most 1/4
    for inner, outer in zip(narrow, wide, strict=True):
        doubt[rough] |= np.abs(_probability(inner[rough]) - _probability(outer[rough])) > tolerance
    return np.flatnonzero(doubt)


def _log_odds_limits(
    weights: Weights, patients: Patients, policy: Policy, widening: Floats | float = 0.0
) -> tuple[Floats, Floats]:
    """Over the whole range of the prevalence, and always around the estimate.

    A guarded answer may not narrow them: they hold the estimate with the doubt that the other answers leave.
    """
    lower = weights.lower - widening if policy.k is None else weights.mean - policy.k * weights.sd
    upper = weights.upper + widening if policy.k_prime is None else weights.mean + policy.k_prime * weights.sd
    least = most = weights.log_ratio
    if weights.guarded.any():
        other_sd = np.sqrt(np.maximum(weights.sd**2 * (1 - 1e-12) - weights.guarded, 0)) * (weights.guarded > 0)
        below, above = (normal_reach(policy.level) if k is None else k for k in (policy.k, policy.k_prime))
        least, most = least - below * other_sd, most + above * other_sd
    return (
        np.minimum(lower, least) + logit(patients.prevalence[0]),
        np.maximum(upper, most) + logit(patients.prevalence[2]),
    )


def _decide(lower: Floats, upper: Floats, studies: Indices, patients: Patients, policy: Policy) -> tuple[Codes, Codes]:
    """The decision and its basis, from the estimate's limits as log odds."""
    if policy.thresholds is None:
        return np.zeros(len(lower), np.uint8), np.zeros(len(lower), np.uint8)
    low, high = logit(policy.thresholds)
    least, most = logit(patients.bounds)
    other_findings, bounds_above, bounds_below = (  # NumPy's logic is ten times slower on a broadcast value
        np.full(len(lower), flags) for flags in (patients.other_findings, least > high, most < low)
    )
    by_bounds = other_findings if policy.independent_studies else other_findings | (studies > 1)
    disagree = (studies > 0) & ((lower > most) | (upper < least))
    above = ~disagree & ((by_bounds & bounds_above) | (~by_bounds & (lower > high)))
    below = ~disagree & ((by_bounds & bounds_below) | (~by_bounds & (upper < low)))
    any_finding = other_findings | (studies > 0)
    return (
        _chosen(
            any_finding, {Decision.ABOVE_THRESHOLD: above, Decision.BELOW_THRESHOLD: below}, Decision.SEEK_EVIDENCE
        ),
        _chosen(any_finding, {Basis.DISAGREEMENT: disagree, Basis.BOUNDS: by_bounds & ~disagree}, Basis.ESTIMATE),
    )


def _chosen(applies: Flags, cases: dict[int, Flags], otherwise: int) -> Codes:
    """As `np.select` for cases that exclude each other, and 0 where none applies, but without branching."""
    chosen = np.full(len(applies), otherwise, np.uint8)
    for value, where in cases.items():
        chosen ^= where.view(np.uint8) * np.uint8(value ^ otherwise)
    return chosen * applies.view(np.uint8)


def _probability(log_odds: Floats) -> Floats:
    """The logistic function; SciPy's is not vectorised and takes twice as long."""
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp(-log_odds)))
