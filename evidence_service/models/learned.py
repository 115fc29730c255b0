"""The learned model: an answer's own weight plus what its context adds, each shrunk, with a normal law for the sum."""

from typing import NamedTuple

import numpy as np
from scipy.special import zeta

from evidence_service.arrays import Floats
from evidence_service.divergence import Divergence
from evidence_service.models.lookups import Lookup, merged, summed
from evidence_service.models.model import Contrast, Factor, with_prior
from evidence_service.models.patterns import Codes, Indices
from evidence_service.models.weighing import (
    COLUMNS,
    GUARDED,
    LOG_RATIO,
    MEAN,
    SIGNS,
    VARIANCE,
    Posterior,
    chances,
    normal_reach,
)
from evidence_service.weights import WeightLaw
from service_runtime.budget import Budget

CONTEXT_PRIOR = 10.0
"""The imagined patients in each context, who answer as the margin does. Part of the model format."""
NEARLY_NORMAL = 1e4
"""The difference of two logarithms of beta variables with both parameters this large passes for a normal variable."""

SAMPLING_ALLOWANCE, MISFIT_ALLOWANCE, SHRINKAGE_ALLOWANCE, RELIEF_ALLOWANCE = 1.5, 2.0, 0.25, 3.0
"""With several answers, the multiples of the counts' variance, the misfit and the squared discount (more so when it is
partly given back) that make the weight's variance. On synthetic cohorts they give about the claimed coverage."""

SHRUNK, DISCOUNT, SAMPLING_VARIANCE, HELD = range(4)
"""The columns of a question's lookup table. The discount is what shrinkage took from the weight."""


class Cells(NamedTuple):
    """One question in one kind of context. The last axis is its answer."""

    chances: Floats
    weight: Floats
    variance: Floats
    ceilings: Floats
    """For each state, the most that the weight may say in its favour."""


def cells_of(factor: Factor, prior: float, left_out: int | None = None) -> list[Cells]:
    """The margin, then each context. With `left_out`, each cell is without one of its patients in that state."""
    gone, even = np.array([[state == left_out] for state in range(2)]), 2 * prior / factor.margin.shape[1]
    margin = _cells(factor.margin, gone, even, 2 * prior, 0.0)
    imagined, ceilings = CONTEXT_PRIOR * margin.chances[:, None], np.maximum(np.outer(SIGNS, margin.weight), 0)[:, None]
    contexts = (_cells(counts, gone[:, None], imagined, CONTEXT_PRIOR, ceilings) for _, counts in factor.contexts)
    return [margin, *contexts]


def _cells(counts: Floats, gone: Floats, imagined: Floats | float, mass: float, unseen: Floats | float) -> Cells:
    kept = np.maximum(counts - gone, 0)
    parameters, total = kept + imagined, counts.sum(axis=-1, keepdims=True) - (counts - kept) + mass
    chance, ceilings = parameters / total, np.where(kept > 0, np.inf, unseen)
    weight = np.clip(np.log(chance[0] / chance[1]), -ceilings[1], ceilings[0])
    return Cells(chance, weight, (1 / parameters - 1 / total).sum(axis=0), ceilings)


def by_context(factor: Factor, margin: Floats, contexts: list[Floats]) -> Lookup:
    """Values by answer and column, taken from the first context that a patient answered, or else from the margin."""
    table = margin
    for values in reversed(contexts):
        answered = values.reshape(len(values), *[1] * (table.ndim - 2), *margin.shape)
        table = np.concatenate([table[None], np.broadcast_to(answered, (len(values), *table.shape))])
    table = np.concatenate([np.zeros_like(table[..., :1, :]), table], axis=-2)
    return Lookup((*(given for (given,), _ in factor.contexts), factor.question), table)


def relief(answered: Floats, contrast: Contrast) -> Floats:
    """The share of the shrinkage that a patient with few answers is spared.

    Shrinkage discounts what the answers say twice. A lone answer repeats nothing, so it keeps its whole weight; with
    as many answers as the records usually had, the fitted factors apply in full.
    """
    usual = sum(factor.margin.sum() for factor in contrast.factors) / contrast.totals.sum()
    return np.asarray(np.clip(1 - (answered - 1) / max(usual - 1, 1), 0, 1) ** 2)


class Learned:
    """A `Weigher`. Its mean weight is the logarithm of its predictive ratio."""

    def __init__(self, contrast: Contrast, prior: float) -> None:
        self.order = tuple(factor.question for factor in contrast.factors)
        self._contrast, self._prior = contrast, prior
        self._factors = {factor.question: factor for factor in contrast.factors}
        self._cells = {factor.question: cells_of(factor, prior) for factor in contrast.factors}
        self._lookups = {factor.question: self._lookup(factor) for factor in contrast.factors}
        self._blocks = merged(self._lookups.values())
        self._relief = relief(np.arange(len(self.order) + 1.0), contrast)
        self._discount_allowance = SHRINKAGE_ALLOWANCE + RELIEF_ALLOWANCE * self._relief * (1 - self._relief)

    def _lookup(self, factor: Factor) -> Lookup:
        margin, *contexts = self._cells[factor.question]

        def columns(cells: Cells) -> Floats:
            weight = factor.shrinkage * margin.weight + factor.context_shrinkage * (cells.weight - margin.weight)
            shrunk = np.clip(weight, -cells.ceilings[1], cells.ceilings[0])
            variance = margin.variance + factor.context_shrinkage * np.maximum(cells.variance - margin.variance, 0)
            held = np.abs(np.log(cells.chances[0] / cells.chances[1]) - cells.weight) > 1e-12
            return np.stack([shrunk, cells.weight - shrunk, variance, held], axis=-1)

        return by_context(factor, columns(margin), [columns(cells) for cells in contexts])

    def _moments(self, looked_up: Floats, answered: Indices | int, parts: int = 1) -> tuple[Floats, Floats]:
        """The mean and variance of weights, for patients with so many answers; or of one of `parts` of a weight."""
        shrunk, discount, sampling = looked_up[:, SHRUNK], looked_up[:, DISCOUNT], looked_up[:, SAMPLING_VARIANCE]
        misfit = MISFIT_ALLOWANCE * self._contrast.misfit / len(self.order) / parts * answered
        variance = SAMPLING_ALLOWANCE * sampling + self._discount_allowance.take(answered) * discount**2 + misfit
        return shrunk + self._relief.take(answered) * discount, np.where(answered > 1, variance, sampling)

    def weigh(self, codes: Codes, budget: Budget) -> Floats:
        looked_up, columns = summed(self._blocks, codes), np.zeros((COLUMNS, codes.shape[1]))
        columns[MEAN], columns[VARIANCE] = self._moments(looked_up, (codes > 0).view(np.uint8).sum(0, dtype=np.uint8))
        columns[LOG_RATIO], columns[GUARDED] = columns[MEAN], columns[VARIANCE] * (looked_up[:, HELD] > 0)
        return columns.T

    def law(self, codes: Codes, budget: Budget) -> WeightLaw:
        each = 2 * (zeta(2, NEARLY_NORMAL) - zeta(2, 2 * NEARLY_NORMAL))
        scale = np.sqrt(self.weigh(codes, budget)[:, VARIANCE, None] / each) * SIGNS
        return WeightLaw(np.full_like(scale, NEARLY_NORMAL), np.full_like(scale, NEARLY_NORMAL), scale)

    def context(self, answers: Codes, question: int) -> tuple[int, ...]:
        return next((given for given, _ in self._factors[question].contexts if answers[given]), ())

    def answer_weights(self, answers: Codes, level: float, budget: Budget) -> list[Posterior]:
        lookups = [self._lookups[question] for question in self.order if answers[question]]
        looked_up = np.array([table[*answers[list(scope)]] for scope, table in lookups])
        mean, variance = self._moments(looked_up, len(lookups), len(lookups))
        reach = normal_reach(level) * np.sqrt(variance)
        return list(map(Posterior, mean, np.sqrt(variance), mean - reach, mean + reach))

    def prospect(self, answers: Codes, question: int) -> tuple[Floats, float]:
        (*given, _), table = self._lookups[question]
        margin, *contexts = self._cells[question]
        known = (cells.chances[:, code - 1] for code, cells in zip(answers[given], contexts, strict=True) if code)
        chance = next(known, margin.chances)
        weight, _ = self._moments(table[*answers[given]][1:], int(np.count_nonzero(answers)) + 1)
        return chance, max(float((chance[0] - chance[1]) @ weight), 0.0)

    def divergence(self) -> Divergence:
        """For patients who answer everything; the variances are to first order, and take the shrinkage as known."""
        total = np.zeros(5)
        for question, factor in self._factors.items():
            counts, table = factor.margin, self._lookups[question].table[..., 1:, :]
            if factor.contexts:
                counts, table = factor.contexts[0].counts, table[1:, 0] if len(factor.contexts) > 1 else table[1:]
            parameters, cells = with_prior(counts, self._prior).reshape(2, -1), table.reshape(counts[0].size, -1)
            chance, weight = chances(parameters), cells[:, SHRUNK]
            alphas = chance @ weight
            from_cases = np.maximum(chance @ weight**2 - alphas**2, 0) / (parameters.sum(axis=1) + 1)
            from_weights = (chance * cells[:, SAMPLING_VARIANCE]) @ chance.T
            total += [*alphas * SIGNS, *(from_cases + from_weights.diagonal()), -from_weights[0, 1]]
        return Divergence(*total)
