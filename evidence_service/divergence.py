"""The expected weights of evidence over a tree of questions, with their exact means and variances.

At a node whose answers have chances p among the diseased and q among the healthy,
alpha = sum p (ln p - ln q + the alpha below that answer), and alpha' is its mirror image. Their sum is the divergence,
and its mean is the diagnosability (Pereira and Pericchi 1990, Results 2 and 4).

The moments follow from E[p_i f(p)] = E[p_i] E[f(p) | one more patient gave answer i]. Every term is centred first,
since E[alpha^2] - E[alpha]^2 would lose all its digits in a large study.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import digamma

from evidence_service.arrays import Floats
from evidence_service.trigamma import trigamma


class Divergence(NamedTuple):
    """The posterior moments of alpha and alpha'. Those of independent questions add, field by field."""

    alpha: Floats
    alpha_prime: Floats
    alpha_variance: Floats
    alpha_prime_variance: Floats
    covariance: Floats

    @property
    def mean(self) -> Floats:
        return self.alpha + self.alpha_prime

    @property
    def variance(self) -> Floats:
        return np.maximum(self.alpha_variance + self.alpha_prime_variance + 2 * self.covariance, 0)


def divergence(diseased: Floats, healthy: Floats, below: Divergence | None = None) -> Divergence:
    """One step up a tree: from nodes' Dirichlet parameters and their answers' subtrees, with answers on the last axis.

    Inside, the first axis is the state and the second the answer, so that `[::-1]` is the other state's value.
    """
    counts = _by_state(diseased, healthy)
    total = _over_answers(counts)
    chance, free = counts / total, counts.shape[1] - 1
    log_chance = digamma(counts) - digamma(total)
    weight = log_chance - log_chance[::-1] + (_by_state(*below[:2]) if below else 0)
    mean_weight = _over_answers(chance * weight)
    excess = weight - mean_weight

    later, total_later = trigamma(counts + 2), trigamma(total + 2)
    spread, total_spread = later + _two_steps(counts), total_later + _two_steps(total)
    chance_squared = chance * (counts + 1) / (total + 1)
    from_others = spread[::-1] + (_by_state(*below[2:4]) if below else 0)
    variance = (
        _over_answers(excess * (chance * excess + 2 / total)) / (total + 1)
        + _own_noise(counts, total, later, total_later)
        + (_over_answers(chance_squared * from_others) - total_spread[::-1])
    )

    with_log_chance = excess / total + chance * spread - total_spread - free / total**2
    shared = _over_answers(chance[::-1] * with_log_chance)
    covariance = free / (total[0] * total[1]) - shared[0] - shared[1]
    if below:
        covariance += (chance[0] * chance[1] * np.moveaxis(below.covariance, -1, 0)).sum(0)

    alpha, variance = (mean_weight + free / total)[:, 0], np.maximum(variance[:, 0], 0)
    return Divergence(alpha[0], alpha[1], variance[0], variance[1], covariance[0])


def _two_steps(x: Floats) -> Floats:
    """trigamma(x) - trigamma(x + 2)."""
    return 1 / x**2 + 1 / (x + 1) ** 2


def _own_noise(counts: Floats, total: Floats, later: Floats, total_later: Floats) -> Floats:
    """The variance of sum p (ln p - E ln p), given the trigammas two patients later."""
    step = 1 / total + 1 / (total + 1)
    lift, pairs = 1 - step * counts, counts * (counts + 1)
    same_answer = pairs * ((1 / counts + 1 / (counts + 1) - step) ** 2 + later)
    square = (_over_answers(lift) ** 2 + _over_answers(same_answer - lift**2)) / (total * (total + 1))
    return np.asarray(square - total_later - ((counts.shape[1] - 1) / total) ** 2)


def _by_state(diseased: Floats, healthy: Floats) -> Floats:
    """Both states' values, with the answers moved ahead of the nodes, where NumPy's loops are long and so quick."""
    answers_first = (-1, *range(diseased.ndim - 1))
    return np.array([diseased.transpose(answers_first), healthy.transpose(answers_first)], dtype=float)


def _over_answers(values: Floats) -> Floats:
    return np.asarray(np.add.reduce(values, axis=1, keepdims=True))
