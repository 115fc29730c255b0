"""The trigamma function, on which every variance rests."""

import numpy as np
from scipy.special import zeta

from evidence_service.arrays import Floats

SHIFT = 8
BERNOULLI = (7 / 6, -691 / 2730, 5 / 66, -1 / 30, 1 / 42, -1 / 30, 1 / 6)


def trigamma(x: Floats) -> Floats:
    """On a long array, the recurrence and the asymptotic series are several times quicker than SciPy."""
    if x.size < 200:
        return zeta(2, x)
    values = x.flatten()
    small = np.flatnonzero(values < SHIFT)
    skipped = (1 / (values[small] + np.arange(SHIFT)[:, None]) ** 2).sum(0)
    values[small] += SHIFT
    inverse = 1 / values
    square, series = inverse * inverse, np.zeros_like(inverse)
    for coefficient in BERNOULLI:
        series += coefficient
        series *= square
    values = inverse * (1 + series) + square / 2
    values[small] += skipped
    return values.reshape(x.shape)
