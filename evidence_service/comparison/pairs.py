"""The posterior probability that one question beats another.

Patients are classed by both answers, with "unanswered" as one more class. A Dirichlet on the classes leaves each
question the posterior that it has alone, and ties the two together through the patients who answered both.
"""

import numpy as np
from scipy.special import betainc

from evidence_service.arrays import Floats
from service_runtime.budget import Budget

STANDARD_ERROR = 0.002
NUMBERS_AT_ONCE = 50_000


def chances_of_beating(counts: Floats, prior: float, budget: Budget) -> list[float]:
    """That the first has the greater divergence; then, if both have two answers, sensitivity and specificity.

    `counts` is by state, by the first's answer and by the second's, where answer 0 is "unanswered".
    """
    posterior = counts.copy()
    posterior[:, 1:, 1:] += 2 * prior / posterior[0, 1:, 1:].size
    chances = _by_drawing(posterior, budget)
    if counts.shape != (2, 3, 3):
        return chances[:1]
    for state, (right, wrong) in enumerate([(1, 2), (2, 1)]):
        cells = posterior[state]
        if not (cells[0, 1:].any() or cells[1:, 0].any()):  # all paired: only those who split the two questions count
            chances[1 + state] = float(betainc(cells[wrong, right], cells[right, wrong], 0.5))
    return chances


def _by_drawing(posterior: Floats, budget: Budget) -> list[float]:
    """Seeded draws, until every probability has the stated standard error. A tie counts half."""
    random, size = np.random.default_rng(0), max(1, NUMBERS_AT_ONCE // posterior.size)
    wins, draws = np.zeros(3), 0
    while draws < 1000 or ((wins + 1) * (draws - wins + 1)).max() > STANDARD_ERROR**2 * draws**3:
        budget.check()
        masses = random.standard_gamma(posterior[..., None], (*posterior.shape, size)) + 1e-290
        wins += (1 + np.sign(_merits(masses[:, 1:].sum(2)) - _merits(masses[:, :, 1:].sum(1)))).sum(1) / 2
        draws += size
    return list(map(float, wins / draws))


def _merits(masses: Floats) -> Floats:
    """Each draw's divergence, sensitivity and specificity, from masses by state, answer and draw."""
    diseased, healthy = masses / masses.sum(1, keepdims=True)
    return np.array([((diseased - healthy) * np.log(diseased / healthy)).sum(0), diseased[0], healthy[-1]])
