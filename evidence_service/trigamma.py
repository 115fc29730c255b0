"""The trigamma function, on which every variance rests."""

import numpy as np
from scipy.special import zeta

from evidence_service.arrays import Floats

SHIFT = 10
BERNOULLI = (5 / 66, -1 / 30, 1 / 42, -1 / 30, 1 / 6)


def trigamma(x: Floats) -> Floats:
    """On a long array, the recurrence and the asymptotic series are several times quicker than SciPy."""
    if x.size < 200:
        return zeta(2, x)
    inverse = 1 / (x + SHIFT)
    value = inverse * (1 + inverse * (0.5 + inverse * np.polyval(BERNOULLI, inverse**2)))
    for step in reversed(range(SHIFT)):
        value += 1 / (x + step) ** 2
    return np.asarray(value)
