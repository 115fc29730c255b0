"""The learned model: an answer's own weight plus what its context adds, each shrunk, with a normal law for the sum."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, zeta

from evidence_service.arrays import Floats
from evidence_service.divergence import Divergence
from evidence_service.models.lookups import Lookup, merged, summed
from evidence_service.models.model import Contrast, Factor, with_prior
from evidence_service.models.patterns import Codes
from evidence_service.models.weighing import COLUMNS, GUARDED, LOG_RATIO, MEAN, SIGNS, VARIANCE, Posterior, chances
from evidence_service.weights import WeightLaw
from service_runtime.budget import Budget

CONTEXT_PRIOR = 10.0
"""The imagined patients in each context, who answer as the margin does. Part of the model format."""
NEARLY_NORMAL = 1e4
"""The difference of two logarithms of beta variables with both parameters this large passes for a normal variable."""

SHRUNK, SHRUNK_VARIANCE, PLAIN, PLAIN_VARIANCE, HELD = range(5)
"""The columns of a question's lookup table."""


class Cells(NamedTuple):
    """One question in one kind of context. The last axis is its answer."""

    chances: Floats
    weight: Floats
    variance: Floats
    ceilings: Floats
    """For each state, the most that the weight may say in its favour."""


def cells_of(factor: Factor, prior: float, left_out: int | None = None) -> list[Cells]:
    """The margin, then each context. With `left_out`, every cell is as if one of its patients in that state were gone."""
    gone = np.array([[state == left_out] for state in range(2)])
    margin = _cells(
        factor.margin, gone, np.full((1, 1), 2 * prior / factor.margin.shape[1]), 2 * prior, np.zeros((2, 1))
    )
    from_margin = np.maximum(SIGNS[:, None] * margin.weight, 0)[:, None]
    imagined = CONTEXT_PRIOR * margin.chances[:, None]
    return [
        margin,
        *(_cells(counts, gone[:, None], imagined, CONTEXT_PRIOR, from_margin) for _, counts in factor.contexts),
    ]


def _cells(counts: Floats, gone: Floats, imagined: Floats, mass: float, unseen_ceilings: Floats) -> Cells:
    kept = np.maximum(counts - gone, 0)
    parameters, total = kept + imagined, counts.sum(axis=-1, keepdims=True) - (counts - kept) + mass
    chance, ceilings = parameters / total, np.where(kept > 0, np.inf, unseen_ceilings)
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

    def _lookup(self, factor: Factor) -> Lookup:
        margin, *contexts = self._cells[factor.question]
        misfit = self._contrast.misfit / len(self.order)

        def columns(cells: Cells) -> Floats:
            weight = factor.shrinkage * margin.weight + factor.context_shrinkage * (cells.weight - margin.weight)
            added = np.maximum(cells.variance - margin.variance, 0)
            variance = max(factor.shrinkage, 1) ** 2 * margin.variance + factor.context_shrinkage * added + misfit
            held = np.abs(np.log(cells.chances[0] / cells.chances[1]) - cells.weight) > 1e-12
            shrunk = np.clip(weight, -cells.ceilings[1], cells.ceilings[0])
            return np.stack([shrunk, variance, cells.weight, cells.variance, held], axis=-1)

        return by_context(factor, columns(margin), [columns(cells) for cells in contexts])

    def _blended(self, looked_up: Floats, codes: Codes) -> tuple[Floats, Floats]:
        """The mean and the variance."""
        spared = self._relief.take((codes > 0).sum(axis=0, dtype=np.uint8))
        shrunk, shrunk_variance, plain, plain_variance, _ = looked_up.T
        return shrunk + spared * (plain - shrunk), shrunk_variance + spared * (plain_variance - shrunk_variance)

    def weigh(self, codes: Codes, budget: Budget) -> Floats:
        looked_up, columns = summed(self._blocks, codes), np.zeros((COLUMNS, codes.shape[1]))
        columns[MEAN], columns[VARIANCE] = self._blended(looked_up, codes)
        columns[LOG_RATIO], columns[GUARDED] = columns[MEAN], looked_up[:, HELD]
        return columns.T

    def law(self, codes: Codes, budget: Budget) -> WeightLaw:
        each = 2 * (zeta(2, NEARLY_NORMAL) - zeta(2, 2 * NEARLY_NORMAL))
        scale = np.sqrt(self.weigh(codes, budget)[:, VARIANCE, None] / each) * SIGNS
        return WeightLaw(np.full_like(scale, NEARLY_NORMAL), np.full_like(scale, NEARLY_NORMAL), scale)

    def context(self, answers: Codes, question: int) -> tuple[int, ...]:
        return next((given for given, _ in self._factors[question].contexts if answers[given]), ())

    def answer_weights(self, answers: Codes, level: float, budget: Budget) -> list[Posterior]:
        lookups = (self._lookups[question] for question in self.order if answers[question])
        mean, variance = self._blended(
            np.array([table[*answers[list(scope)]] for scope, table in lookups]), answers[:, None]
        )
        reach = ndtri((1 + level) / 2) * np.sqrt(variance)
        return list(map(Posterior, mean, np.sqrt(variance), mean - reach, mean + reach))

    def prospect(self, answers: Codes, question: int) -> tuple[Floats, float]:
        margin, *contexts = self._cells[question]
        (*given, _), table = self._lookups[question]
        known = (
            cells.chances[:, answers[earlier] - 1]
            for earlier, cells in zip(given, contexts, strict=True)
            if answers[earlier]
        )
        chance = next(known, margin.chances)
        weight, _ = self._blended(table[*answers[given], 1:], np.append(answers, 1)[:, None])
        return chance, max(float((chance[0] - chance[1]) @ weight), 0.0)

    def divergence(self) -> Divergence:
        """For patients who answer everything; the variances are to first order, and take the shrinkage as known."""
        total = np.zeros(5)
        for question, factor in self._factors.items():
            (*given, _), table = self._lookups[question]
            counts = factor.contexts[0].counts if given else factor.margin
            parameters = with_prior(counts, self._prior).reshape(2, -1)
            cells = table[*[slice(1, None), 0][: len(given)], 1:].reshape(-1, table.shape[-1])
            chance, weight = chances(parameters), cells[:, SHRUNK]
            alphas = chance @ weight
            from_cases = (chance @ weight**2 - alphas**2) / (parameters.sum(axis=1) + 1)
            from_weights = (chance * (cells[:, SHRUNK_VARIANCE] - self._contrast.misfit / len(self.order))) @ chance.T
            total += [*alphas * SIGNS, *(from_cases + from_weights.diagonal()), -from_weights[0, 1]]
        return Divergence(*total)
