"""The exact posterior law of a weight of evidence: a sum of independent, scaled logarithms of beta variables."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import digamma, ndtri, zeta

from evidence_service.arrays import Floats
from evidence_service.inversion import BLUR, Tail, log_moments
from evidence_service.trigamma import trigamma
from service_runtime.errors import SolverFailure

TERMS_AT_ONCE = 4096
MAX_ROUNDS = 120
FEW_TERMS = 64


class WeightLaw(NamedTuple):
    """The law of sum `scale` ln X over the last axis, where X ~ Beta(`a`, `b`). The other axes hold separate weights.

    A term of scale 0 counts for nothing.
    """

    a: Floats
    b: Floats
    scale: Floats

    def cumulant(self, order: int) -> Floats:
        """The mean for order 1, the variance for 2, and so on."""
        a, b, scale = self
        if order == 1:
            terms = scale * (digamma(a) - digamma(a + b))
        elif order == 2:
            terms = scale**2 * np.maximum(trigamma(a) - trigamma(a + b), 0)
        else:
            terms = math.factorial(order - 1) * (-scale) ** order * np.maximum(zeta(order, a) - zeta(order, a + b), 0)
        return np.asarray(np.einsum("...i->...", terms))  # far quicker than `sum` on so short an axis

    def interval(self, level: float) -> tuple[Floats, Floats]:
        """The limits of the equal-tailed credible interval."""
        tails = np.array([(1 - level) / 2, (1 + level) / 2])
        few = 0 < self.a.size <= FEW_TERMS and self.a.shape == np.broadcast(*self).shape
        limits = _fourier_quantiles(self, tails) if few and level <= 0.999 else None
        if limits is None:
            limits = WeightLaw(*(part[..., None, :] for part in self)).quantile(tails)
        return limits[..., 0], np.maximum(limits[..., 0], limits[..., 1])

    def quantile(self, probability: ArrayLike) -> Floats:
        return self._at_each(probability, _quantile)

    def cdf(self, weight: ArrayLike) -> Floats:
        return self._at_each(weight, _cdf)

    def density(self, weight: ArrayLike) -> Floats:
        return self._at_each(weight, _density)

    def _at_each(self, points: ArrayLike, function: Callable[["WeightLaw", Floats], Floats]) -> Floats:
        """Give `function` one flat row for each point, a block at a time so that memory stays flat."""
        parts = (*self, np.asarray(points, dtype=float)[..., None])
        shape = np.broadcast(*parts).shape
        rows = np.empty((4, *shape))
        for row, part in zip(rows, parts, strict=True):
            row[...] = part
        rows = rows.reshape(4, -1, shape[-1])
        results, size = np.empty(rows.shape[1]), max(1, TERMS_AT_ONCE // shape[-1])
        for start in range(0, len(results), size):
            a, b, scale, at = rows[:, start : start + size]
            with np.errstate(all="ignore"):  # a step that overflows is found and not taken
                results[start : start + size] = function(WeightLaw(a, b, scale), at[:, 0])
        if np.isnan(results).any():
            raise SolverFailure("a weight's distribution could not be computed to the stated accuracy")
        return results.reshape(shape[:-1])


def _fourier_quantiles(law: WeightLaw, probabilities: Floats) -> Floats | None:
    """A short cut for a few weights, whose time goes on NumPy's overhead: one short Fourier series (Davies 1973).

    Its period leaves under 1e-9 outside, as a log-beta is sub-gamma. None if the series or Newton's method falls short.
    """
    by_probability = WeightLaw(law.a[..., None, :], law.b[..., None, :], law.scale[..., None, :])
    _, sd, weight = _rough_quantile(by_probability, ndtri(probabilities))
    period = 10 * sd + 28 * (np.abs(by_probability.scale) / by_probability.a).max(-1)
    harmonics = np.arange(0.5, min(3 * (period / sd).max(), 100))
    z = 2j * np.pi / period * harmonics
    spectrum = np.exp(log_moments(*law, z))
    if not np.abs(spectrum[..., -1]).max() < 1e-9:
        return None
    for _ in range(5):
        terms = np.exp(-weight[..., None] * z[..., None, :]) * spectrum[..., None, :]
        error = 0.5 - probabilities - terms.imag @ (1 / (np.pi * harmonics))
        step = error * period / np.maximum(2 * terms.real.sum(-1), 1e-9)
        weight, size = weight - step, np.abs(step / sd).max()
        if not 1e-4 < size < 0.5:
            break
    return weight if size <= 1e-4 else None


def _rough_quantile(law: WeightLaw, normal: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean, the SD, and Wilson and Hilferty's guess at the quantile that goes with a standard normal one."""
    mean, sd = law.cumulant(1), np.sqrt(law.cumulant(2) + BLUR**2)
    bend = np.maximum(np.minimum(law.cumulant(3) / sd**3 / 6, 0.6), -0.6) + 1e-9
    return mean, sd, mean + sd * (np.maximum(1 + bend * (normal - bend), 0.2) ** 3 - 1) / (3 * bend)


def _nearer_tail(law: WeightLaw, weight: Floats) -> tuple[Floats, Floats, Floats]:
    """Which side of the mean each weight is on, the probability beyond it, and the density there."""
    side = np.where(weight < law.cumulant(1), -1.0, 1.0)
    beyond, density = Tail(law.a, law.b, law.scale * side[:, None], weight * side).at_start()
    return side, np.clip(beyond, 0, 1), np.maximum(density, 0)


def _cdf(law: WeightLaw, weight: Floats) -> Floats:
    side, beyond, _ = _nearer_tail(law, weight)
    return np.where(side < 0, beyond, 1 - beyond)


def _density(law: WeightLaw, weight: Floats) -> Floats:
    return _nearer_tail(law, weight)[2]


def _quantile(law: WeightLaw, probability: Floats) -> Floats:
    """A lower quantile is an upper one of the negated weight, so a small tail keeps all its digits."""
    side = np.where(probability < 0.5, -1.0, 1.0)
    beyond = np.minimum(probability, 1 - probability)
    return side * _upper_quantile(WeightLaw(law.a, law.b, law.scale * side[:, None]), beyond)


def _upper_quantile(law: WeightLaw, beyond: Floats) -> Floats:
    """Newton's method from a rough start, which nearly always ends in one round, kept safe by bisection."""
    mean, sd, weight = _rough_quantile(law, -ndtri(beyond))
    low, high = (
        np.minimum(mean - 2 * sd, weight),
        mean + 2 * sd / np.sqrt(beyond),
    )  # Cantelli's inequality, with room to spare
    found, rows = np.full(len(mean), np.nan), np.arange(len(mean))
    for attempt in range(MAX_ROUNDS):
        tail = Tail(*law, weight)
        step, settled = tail.step_to(beyond)
        found[rows[settled]] = (weight + step)[settled]
        if settled.all():
            break
        too_low = tail.at_start()[0] > beyond
        low, high = np.where(too_low, weight, low), np.where(too_low, high, weight)
        middle = BLUR * np.sinh((np.arcsinh(low / BLUR) + np.arcsinh(high / BLUR)) / 2)
        pinned = ~settled & (high - low < BLUR * (1 + np.abs(weight)))
        found[rows[pinned]] = middle[pinned]
        weight = weight + step
        weight = np.where((low < weight) & (weight < high) & (attempt % 3 < 2), weight, middle)
        left = ~(settled | pinned)
        if not left.any():
            break
        law = WeightLaw(*(part[left] for part in law))
        rows, weight, beyond, low, high = (values[left] for values in (rows, weight, beyond, low, high))
    return found
