"""The mean and variance of a predictive value: odds X / (odds X + Y), for independent betas X and Y.

`a` and `b` have a row for each value, with X's parameter and then Y's.
"""

import math

import numpy as np
from scipy.special import log_expit

from evidence_service.arrays import Floats
from evidence_service.weights import WeightLaw

SPACING = 0.2
POINTS_AT_ONCE = 50_000
HUGE = 1e13
"""With this b, ln Beta(a, b) is a shifted ln Gamma(a), and the difference of two such logarithms is logistic."""


def logistic_moments(a: Floats, b: Floats, odds: Floats) -> Floats:
    """A row of means and a row of variances."""
    found, vague = np.empty((2, len(a))), a.min(1) < 0.5
    for rows, method in ((~vague, _by_quadrature), (vague, _by_inversion)):
        if rows.any():
            found[:, rows] = method(a[rows], b[rows], odds[rows])
    return found


def _by_quadrature(a: Floats, b: Floats, odds: Floats) -> Floats:
    """The trapezoid rule on each logit, with steps that grow away from its mode."""
    a, b, spacing = a[..., None], b[..., None], SPACING * min(a.min(), 1)
    reach = math.ceil(math.asinh(25 / min(b.min(), 0.5)) / spacing)
    steps = spacing * np.arange(-reach, reach + 1)
    away = np.minimum(np.sqrt(1 / a + 1 / b), 1) * np.sinh(steps)
    logits = np.log(a / b) + away
    log_chances = log_expit(logits)
    log_masses = a * log_chances + b * log_expit(-logits)
    log_masses -= log_masses[..., reach, None]
    masses = np.exp(log_masses) * np.cosh(steps)
    masses /= masses.sum(-1, keepdims=True)
    chances, found = np.exp(log_chances) + 1e-280, np.empty((2, len(a)))
    size = max(1, POINTS_AT_ONCE // len(steps) ** 2)
    for rows in (slice(start, start + size) for start in range(0, len(a), size)):
        right, across, down = (
            odds[rows, None, None] * chances[rows, 0, :, None],
            masses[rows, :1],
            masses[rows, 1, :, None],
        )
        values = right / (right + chances[rows, 1:])
        mean = across @ values @ down
        found[:, rows] = mean.ravel(), (across @ (values - mean) ** 2 @ down).ravel()
    return found


def _by_inversion(a: Floats, b: Floats, odds: Floats) -> Floats:
    """Where a tiny prior spreads the weight too far for any grid.

    E[logistic(U)^k] is the chance that the greatest of k logistic variables lies below U, and those are log-betas too.
    """
    signs = np.array([1.0, -1.0])
    side = np.where(WeightLaw(a, b, signs).cumulant(1) + np.log(odds) > 0, -1.0, 1.0)  # the value or 1 less it
    all_a, all_b, scale = np.empty((3, 2, len(a), 4))
    all_a[..., :2], all_b[..., :2], scale[..., :2] = a, b, -side[:, None] * signs
    all_a[0, :, 2:], all_a[1, :, 2:], all_b[..., 2:], scale[..., 2:] = (1, 1), (2, 1), HUGE, signs
    mean, square = WeightLaw(all_a, all_b, scale).cdf(side * np.log(odds))
    return np.array([np.where(side > 0, mean, 1 - mean), np.maximum(square - mean**2, 0)])
