"""The means and SDs of likelihood ratios and odds ratios (Pereira and Pericchi 1990, Result 7, corrected).

Each is a product of two independent factors. Carrying variances as shares of the squared mean avoids any subtraction.
"""

import math
from typing import NamedTuple


class Moments(NamedTuple):
    """A moment that does not exist is infinite."""

    mean: float
    relative_variance: float

    @property
    def sd(self) -> float:
        return self.mean * math.sqrt(self.relative_variance)

    def times(self, other: "Moments") -> "Moments":
        own, others = self.relative_variance, other.relative_variance
        return Moments(self.mean * other.mean, own + others + own * others)


def rate(a: float, b: float) -> Moments:
    """Of X ~ Beta(a, b)."""
    return Moments(a / (a + b), b / (a * (a + b + 1)))


def inverse_rate(a: float, b: float) -> Moments:
    """Of 1 / X."""
    return Moments((a + b - 1) / (a - 1) if a > 1 else math.inf, b / ((a + b - 1) * (a - 2)) if a > 2 else math.inf)


def odds(a: float, b: float) -> Moments:
    """Of X / (1 - X)."""
    return Moments(a / (b - 1) if b > 1 else math.inf, (a + b - 1) / (a * (b - 2)) if b > 2 else math.inf)
