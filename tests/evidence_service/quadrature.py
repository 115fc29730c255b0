"""A weight's distribution by direct quadrature, sharing no code and no method with the service.

`python -m tests.evidence_service.quadrature 5000` compares that many random quantiles with it.
"""

import sys

import numpy as np
from scipy.special import betainc, betaincc, betaln, log_expit

from evidence_service.weights import WeightLaw

NODES, WEIGHTS = np.polynomial.legendre.leggauss(12)
SPREAD = np.sinh(np.linspace(-22, 22, 441))


def chance_below(x, first, second):
    """P(ln X - ln Y <= x), for X ~ Beta(*first) and Y ~ Beta(*second), integrating over the logit of Y."""
    a, b = second
    edges = logit_landmarks(*second)
    with np.errstate(all="ignore"):
        log_y = np.append(log_expit(logit_landmarks(*first)), 0) - x
        mapped = log_y - np.log(-np.expm1(log_y))
    edges = np.unique(np.append(edges, mapped[(edges[0] < mapped) & (mapped < edges[-1])]))
    half = np.diff(edges)[:, None] / 2
    logit = edges[:-1, None] + half * (1 + NODES)
    log_density = log_density_of_logit(logit, a, b)
    mass = np.exp(log_density - log_density.max()) * half * WEIGHTS
    return (mass * beta_cdf_at_log(np.minimum(log_expit(logit) + x, 0), *first)).sum() / mass.sum()


def logit_landmarks(a, b):
    return np.log(a / b) + SPREAD * min(1, np.sqrt(1 / a + 1 / b))


def log_density_of_logit(logit, a, b):
    """Up to a constant, and measured from the mode, so that it keeps its digits for large a and b."""
    away = logit - np.log(a / b)
    near = np.clip(away, -1, 1)
    close = -a * np.log1p(b / (a + b) * np.expm1(-near)) - b * np.log1p(a / (a + b) * np.expm1(near))
    far = a * (log_expit(logit) + np.log1p(b / a)) + b * (log_expit(-logit) + np.log1p(a / b))
    return np.where(near == away, close, far)


def beta_cdf_at_log(log_x, a, b):
    underflowing = np.exp(a * np.minimum(log_x, -600) - np.log(a) - betaln(a, b) * (a < 1))
    usual = np.where(log_x < -0.7, betainc(a, b, np.exp(log_x)), betaincc(b, a, -np.expm1(log_x)))
    return np.where(log_x < -600, underflowing, usual)


def random_cases(seed, count):
    """Posteriors from empty cells to 10^9 patients and from tiny priors, each with a tail probability."""
    random = np.random.default_rng(seed)
    counts = np.floor(10 ** (random.random((count, 4)) * random.choice([1, 3, 9], (count, 4))))
    counts[random.random((count, 4)) < 0.25] = 0
    prior = random.choice([1, 1, 0.5, 0.1, 1e-3, 1e-6], (count, 1))
    return counts + prior, random.choice([0.025, 0.025, 0.3, 0.499, 1e-4, 5e-10], count)


def misses(cells, tails):
    """The cases whose lower quantile is further from the truth than docs/evidence.md allows."""
    found = WeightLaw(cells[:, ::2], cells[:, 1::2], np.array([1.0, -1.0])).quantile(tails)
    for row, tail, weight in zip(cells, tails, found, strict=True):
        slack = (1e-4 if row.min() < 0.01 else 1e-6) * max(1, abs(weight) / 100)
        below, above = (chance_below(weight + step, row[:2], row[2:]) for step in (-slack, slack))
        if not below <= tail <= above:
            yield row.tolist(), tail, weight, below, above


if __name__ == "__main__":
    wrong = list(misses(*random_cases(seed=1, count=int(sys.argv[1]))))
    print(*wrong, f"{len(wrong)} of {sys.argv[1]} quantiles missed", sep="\n")
    sys.exit(bool(wrong))
