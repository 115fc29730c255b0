"""Fitting a learned model: the contexts by marginal likelihood, the shrinkage on left-out weights, then the misfit.

Shrinking weights by logistic regression is from Spiegelhalter and Knill-Jones (1984). Leaving out one patient at a time
needs no random folds, so the fit depends only on how many patients had each record.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import expit, gammaln, log_expit

from evidence_service.arrays import Floats
from evidence_service.models.learned import CONTEXT_PRIOR, by_context, cells_of, relief
from evidence_service.models.lookups import Lookup
from evidence_service.models.model import (
    MAX_CONTEXTS,
    MAX_FACTOR_CELLS,
    MAX_MISFIT,
    MAX_SHRINKAGE,
    Contrast,
    Factor,
    Tally,
    with_prior,
)
from evidence_service.models.records import HEALTHY, Records
from evidence_service.models.weighing import chances
from service_runtime.budget import Budget

SAMPLED_RECORDS = 20_000
"""A state with more distinct records is thinned to this many for choosing and shrinking. The counts use them all."""
SHRINKAGE_SPREAD = 0.5
"""The prior SD of the factors about their common mean, which itself has mean 1 and SD 1."""
RECORDS_AT_ONCE = 256
MAX_ROUNDS = 50
STORED_DECIMALS = 4


def learn(records: Records, margins: Sequence[Factor], budget: Budget) -> Contrast:
    sample = _thinned(records)
    ordered = sorted(margins, key=lambda factor: _precedence(factor, records))
    factors = []
    for place, factor in enumerate(ordered):
        chosen = _best_contexts(sample, factor, [earlier.question for earlier in ordered[:place]], budget)
        contexts = tuple(Tally((given,), records.tally([given, factor.question])) for given in chosen)
        factors.append(factor._replace(contexts=contexts))
    contrast = Contrast(records.totals(), tuple(factors))

    own, added = np.stack([_left_out_weights(sample, factor) for factor in factors], axis=1)
    spared = relief((sample.codes > 0).sum(axis=0), contrast)
    offset = math.log(np.divide(*sample.totals())) + spared * (own + added).sum(axis=0)
    has_context = np.array([bool(factor.contexts) for factor in factors])
    weights = np.vstack([own, added[has_context]]) * (1 - spared)
    fitted = _regress(weights, offset, sample, budget).round(STORED_DECIMALS)
    for_contexts = iter(fitted[len(factors) :])
    shrunk = (
        factor._replace(shrinkage=shrinkage, context_shrinkage=next(for_contexts) if factor.contexts else 1.0)
        for factor, shrinkage in zip(factors, fitted, strict=False)
    )
    misfit = _misfit(own, expit(_log_odds(offset, fitted, weights)), sample)
    return Contrast(contrast.totals, tuple(shrunk), round(misfit, STORED_DECIMALS))


def _thinned(records: Records) -> Records:
    """Every so many patients of the sorted records."""
    counts = records.counts.copy()
    for state in (records.states == HEALTHY, records.states != HEALTHY):
        if state.sum() > SAMPLED_RECORDS:
            passed = counts[state].cumsum()
            counts[state] = np.diff(np.round(passed * (SAMPLED_RECORDS / passed[-1])), prepend=0)
    return records.weighted(counts)


def _log_likelihood(counts: Floats, prior: Floats) -> float:
    """Of counts whose last axis has this Dirichlet prior."""
    cells = gammaln(counts + prior) - gammaln(prior)
    return float(cells.sum() - (gammaln((counts + prior).sum(axis=-1)) - gammaln(prior.sum(axis=-1))).sum())


def _precedence(factor: Factor, records: Records) -> tuple[float, float, str]:
    """Most answered first, so that contexts are seldom missing; then most telling."""
    even = np.full(factor.margin.shape[1], 2 * records.prior / factor.margin.shape[1])
    telling = _log_likelihood(factor.margin, even) - _log_likelihood(factor.margin.sum(axis=0), even)
    return -factor.margin.sum(), -round(telling, 6), records.questions[factor.question].name


def _best_contexts(sample: Records, factor: Factor, earlier: Sequence[int], budget: Budget) -> list[int]:
    """The earlier questions that the data support as contexts, best first, as far as they fit.

    Each must beat the margin by a Bayes factor above the number of candidates, or the luckiest of them would pass.
    """
    margin, gains = chances(with_prior(factor.margin, sample.prior))[:, None], {}
    room = MAX_FACTOR_CELLS // (factor.margin.shape[1] + 1)
    for given in earlier:
        budget.check()
        if len(sample.questions[given].answers) < room:
            counts = sample.tally([given, factor.question])
            gains[given] = round(_log_likelihood(counts, CONTEXT_PRIOR * margin) - (counts * np.log(margin)).sum(), 6)
    chosen: list[int] = []
    for given in sorted(gains, key=lambda given: -gains[given]):
        size = len(sample.questions[given].answers) + 1
        if gains[given] > math.log(len(gains)) and size <= room and len(chosen) < MAX_CONTEXTS:
            chosen.append(given)
            room //= size
    return chosen


def _left_out_weights(sample: Records, factor: Factor) -> Floats:
    """Each record's own weight for a question, and what the context adds to it, from all the other patients."""
    tables = []
    for state in range(2):
        margin, *contexts = cells_of(factor, sample.prior, left_out=state)
        parts = [
            np.stack(np.broadcast_arrays(margin.weight, cells.weight - margin.weight), -1)
            for cells in (margin, *contexts)
        ]
        scope, table = by_context(factor, parts[0], parts[1:])
        tables.append(table)
    codes = np.vstack([sample.states == HEALTHY, sample.codes[list(scope)]])
    return Lookup(tuple(range(len(codes))), np.array(tables)).at(codes).T


def _log_odds(offset: Floats, factors: Floats, weights: Floats) -> Floats:
    return np.asarray(offset + np.einsum("f,fr", factors, weights))


def _products(left: Floats, right: Floats) -> Floats:
    """`left @ right.T`, in pieces too small for BLAS to start its threads, which crawl on a busy machine."""
    total = np.zeros((len(left), len(right)))
    for start in range(0, left.shape[1], RECORDS_AT_ONCE):
        total += left[:, start : start + RECORDS_AT_ONCE] @ right[:, start : start + RECORDS_AT_ONCE].T
    return total


def _regress(weights: Floats, offset: Floats, sample: Records, budget: Budget) -> Floats:
    """The likeliest factors from 0 to MAX_SHRINKAGE, by projected Newton steps.

    None may be negative: a left-out weight leans slightly against the patient's own state, and a negative factor
    could read the diagnosis from that.
    """
    size, sign = len(weights), np.where(sample.states == HEALTHY, -1.0, 1.0)
    precision = (np.eye(size) - 1 / size) / SHRINKAGE_SPREAD**2 + 1 / size**2

    def loss(factors: Floats) -> float:
        misses = -(sample.counts * log_expit(sign * _log_odds(offset, factors, weights))).sum()
        return float(misses + (factors - 1) @ precision @ (factors - 1) / 2)

    factors = np.full(size, 0.5)
    least = loss(factors)
    for _ in range(MAX_ROUNDS):
        budget.check()
        wrong = expit(-sign * _log_odds(offset, factors, weights))
        slope = np.einsum("fr,r", weights, sample.counts * sign * wrong) - precision @ (factors - 1)
        scaled = weights * np.sqrt(sample.counts * wrong * (1 - wrong))
        free = np.where(slope < 0, factors > 1e-6, factors < MAX_SHRINKAGE - 1e-6)
        step = np.zeros(size)
        step[free] = np.linalg.solve((_products(scaled, scaled) + precision)[np.ix_(free, free)], slope[free])
        while (trial := loss(moved := np.clip(factors + step, 0, MAX_SHRINKAGE))) > least and np.abs(step).max() > 1e-7:
            step /= 2
        factors, least, change = moved, trial, np.abs(moved - factors).max()
        if change < 1e-5:
            break
    return factors


def _misfit(own: Floats, probability: Floats, sample: Records) -> float:
    """The variance of the log odds that the model leaves out, as far as products of two answers' weights show it.

    Each product's squared score statistic exceeds 1, on average, by its part of that variance times the information.
    """
    information = sample.counts * probability * (1 - probability) + 1e-12
    residuals = sample.counts * ((sample.states != HEALTHY) - probability)
    centred = own - np.average(own, axis=1, weights=information, keepdims=True)
    squares = centred**2
    scores = _products(centred * residuals, centred)
    spreads = _products(squares * information, squares)
    pairs = np.triu(spreads > 1e-12)
    excess = (scores[pairs] ** 2 / spreads[pairs] - 1).sum()
    return min(max(float(excess), 0) / max(float(information.sum()), 1), MAX_MISFIT)
