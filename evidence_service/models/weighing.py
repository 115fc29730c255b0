"""What every kind of model says of a patient, in columns that add up over independent parts."""

from functools import lru_cache
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import ndtri

from evidence_service.arrays import Floats
from evidence_service.divergence import Divergence
from evidence_service.models.patterns import Codes
from evidence_service.weights import WeightLaw
from service_runtime.budget import Budget

COLUMNS = 6
LOG_RATIO, MEAN, VARIANCE, THIRD, FOURTH, GUARDED = range(COLUMNS)
"""The logarithm of the predictive ratio; the weight's four cumulants; and the variance of the guarded answers."""

SIGNS = np.array([1.0, -1.0])
"""With which the diseased and the healthy enter a weight."""


class Posterior(NamedTuple):
    mean: float
    sd: float
    lower: float | None = None
    upper: float | None = None

    def moved_to(self, mean: float) -> "Posterior":
        shift = mean - self.mean
        return Posterior(mean, self.sd, *(None if limit is None else limit + shift for limit in self[2:]))


class Weigher(Protocol):
    order: tuple[int, ...]
    """The questions, in the order in which they are conditioned."""

    def weigh(self, codes: Codes, budget: Budget) -> Floats:
        """A row of the columns above for each patient."""

    def law(self, codes: Codes, budget: Budget) -> WeightLaw:
        """The law of each patient's weight, but for a constant."""

    def context(self, answers: Codes, question: int) -> tuple[int, ...]:
        """Those of one patient's earlier answers on which this question's weight depends."""

    def answer_weights(self, answers: Codes, level: float, budget: Budget) -> list[Posterior]:
        """The weight of each of one patient's answers, in order, given the earlier ones. The means add up."""

    def prospect(self, answers: Codes, question: int) -> tuple[Floats, float]:
        """An open question's chances, by state and answer, and its diagnosability, given one patient's answers."""

    def divergence(self) -> Divergence:
        """Of all the questions together."""


def dirichlet_law(parameters: Floats) -> WeightLaw:
    """The law of each answer's weight. The states move from the first axis to the last, which holds the terms."""
    counts = np.moveaxis(parameters, 0, -1)
    before, after = np.zeros_like(counts), np.zeros_like(counts)  # a total less one answer would lose a small rest
    before[..., 1:, :] = counts[..., :-1, :].cumsum(axis=-2)
    after[..., :-1, :] = counts[..., :0:-1, :].cumsum(axis=-2)[..., ::-1, :]
    return WeightLaw(counts, before + after, np.broadcast_to(SIGNS, counts.shape))


def answer_posterior(parameters: Floats, code: int, level: float) -> Posterior:
    """The weight of one answer, from its question's Dirichlet parameters."""
    return _lone_posterior(tuple(parameters[:, code - 1]), tuple(np.delete(parameters, code - 1, 1).sum(axis=1)), level)


@lru_cache(maxsize=4096)
def _lone_posterior(a: tuple[float, ...], b: tuple[float, ...], level: float) -> Posterior:
    return posteriors(WeightLaw(np.array([a]), np.array([b]), SIGNS[None]), level)[0]


def posteriors(law: WeightLaw, level: float) -> list[Posterior]:
    fields = law.cumulant(1), np.sqrt(law.cumulant(2)), *law.interval(level)
    return [Posterior(*row) for row in np.transpose(fields).tolist()]


def columns_of(law: WeightLaw, log_ratio: Floats) -> Floats:
    """The columns before the guard."""
    return np.stack([log_ratio, *map(law.cumulant, (1, 2, 3, 4)), np.zeros_like(log_ratio)], axis=-1)


def chances(parameters: Floats) -> Floats:
    return np.asarray(parameters / parameters.sum(axis=-1, keepdims=True))


def log_ratios(parameters: Floats) -> Floats:
    diseased, healthy = np.log(chances(parameters))
    return np.asarray(diseased - healthy)


def guard(columns: Floats, ceilings: Floats, vouched_variance: Floats | float = 0.0) -> None:
    """Keeps the prior alone from convicting: holds each log ratio to the most that it may say for each state."""
    held = np.clip(columns[..., LOG_RATIO], -ceilings[1], ceilings[0])
    guarded_variance = np.maximum(columns[..., VARIANCE] - vouched_variance, np.finfo(float).tiny)
    columns[..., GUARDED] = np.where(np.abs(held - columns[..., LOG_RATIO]) > 1e-12, guarded_variance, 0)
    columns[..., LOG_RATIO] = held


def normal_reach(level: float) -> float:
    """The SDs from the mean to a normal law's credible limits."""
    return -float(ndtri((1 - level) / 2))


def cumulant_limits(columns: Floats, level: float) -> tuple[Floats, Floats, Floats, Floats]:
    """The SD, the credible limits by Cornish and Fisher's correction for skewness, and a bound on their error.

    The next terms of their series go as the kurtosis and the squared skewness. In a sum of log-beta terms the first
    bounds the second and cannot cancel, so the error is a multiple of it: here, twice the largest found in trials.
    """
    z = normal_reach(level)
    sd = np.sqrt(columns[:, VARIANCE])
    centre, error = columns[:, MEAN], np.zeros_like(sd)
    if columns[:, FOURTH].any():
        variance = columns[:, VARIANCE] + 1e-100
        centre = centre + (z**2 - 1) / 6 * columns[:, THIRD] / variance
        error = (0.25 + max(z - 1.7, 0) ** 4) * columns[:, FOURTH] / variance / (sd + 1e-100)
    return sd, centre - z * sd, centre + z * sd, error


def exact_limits(law: WeightLaw, mean: Floats, level: float) -> tuple[Floats, Floats]:
    """The credible limits of weights that have this law but for a constant, and this mean."""
    used = np.argsort(law.scale == 0, axis=1, kind="stable")[:, : np.count_nonzero(law.scale, axis=1).max()]
    law = WeightLaw(*(np.take_along_axis(part, used, axis=1) for part in law))
    lower, upper = law.interval(level)
    shift = mean - law.cumulant(1)
    return lower + shift, upper + shift
