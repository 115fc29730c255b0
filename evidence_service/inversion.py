"""The upper tail of a weight, by inverting its moment generating function, which is a ratio of gamma functions.

P(W > x) is the integral of M(z) exp(-z x) / (2 pi i z) up any path that crosses the real axis between 0 and the first
pole of M. The path here crosses at the saddle point, so a tiny tail keeps its digits, and it is a hyperbola that leans
to the side where exp(-z x) dies away, so the trapezoid rule needs a few dozen nodes even when M itself barely decays,
as with an empty cell. (Boyarchenko and Levendorskii call this sinh acceleration.)
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import log1p, loggamma

from evidence_service.arrays import Floats
from service_runtime.errors import SolverFailure

Complexes = NDArray[np.complex128]

BLUR = 1e-10
"""The SD of a normal error added to each weight. Far below the stated accuracy, it makes every density smooth."""

LEAN = np.pi / 8
SPACING = 0.1
NODES_AT_ONCE = 16
NEGLIGIBLE = 1e-11
STIRLING_FROM = 1e4

_HEIGHTS = SPACING * np.arange(30 * NODES_AT_ONCE)
_PATH = np.sin(LEAN) * (np.cosh(_HEIGHTS) - 1) + 1j * np.cos(LEAN) * np.sinh(_HEIGHTS)
_STEPS = (np.sin(LEAN) * np.sinh(_HEIGHTS) + 1j * np.cos(LEAN) * np.cosh(_HEIGHTS)) * SPACING / (np.pi * 1j)
_STEPS[0] /= 2


class Tail:
    """For each row of terms, P(W > `weight` + step) as the real part of sum `terms` exp(-`nodes` step)."""

    def __init__(self, a: Floats, b: Floats, scale: Floats, weight: Floats) -> None:
        saddle, radius = _saddle(a, b, scale, weight)
        rightwards = _leans_right(a + scale * saddle[:, None], b, scale, weight)
        self.nodes, self.terms = _quadrature(a, b, scale, weight, saddle, radius, rightwards)
        if not (np.abs(self.terms) < 100).all():  # a probability cannot be read from such terms
            raise SolverFailure("a weight's distribution could not be computed to the stated accuracy")

    def at_start(self) -> tuple[Floats, Floats]:
        """The probability above the weight, and the density there."""
        return self.terms.real.sum(1), (self.terms * self.nodes).real.sum(1)

    def step_to(self, beyond: Floats) -> tuple[Floats, NDArray[np.bool_]]:
        """Newton's steps towards the weight that has `beyond` above it, and whether this path vouches for them."""
        step, terms = np.zeros(len(beyond)), self.terms
        for attempt in range(4):
            if attempt:
                terms = self.terms * np.exp(-self.nodes * step[:, None])
            tail, density = terms.real.sum(1), (terms * self.nodes).real.sum(1)
            change = np.log(tail / beyond) * tail / density
            step = np.where(np.isfinite(change), step + change, step)
            converged = np.abs(tail / beyond - 1) < 1e-5
            if converged.all():
                break
        coarse = 2 * terms[:, ::2].real.sum(1)
        last = terms[np.arange(len(terms)), np.count_nonzero(self.terms, axis=1) - 1]
        near_saddle = np.abs(step * self.nodes[:, 0].real) < 1.5
        return step, converged & near_saddle & (np.abs(coarse / tail - 1) < 1e-4) & (np.abs(last) < 1e-9 * tail)


def _saddle(a: Floats, b: Floats, scale: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """Roughly where the integrand is least on the real axis, and the radius of a path that stays clear of the poles."""
    inverse_pole = np.maximum((-scale / a).max(1), 0)
    rate = np.sqrt((scale**2 * _slopes(a, b)[1]).sum(1) + BLUR**2) / 2  # 1 / saddle - 1 / pole
    low, high = np.full_like(rate, 1e-40), np.full_like(rate, 1e20)
    for _ in range(100):
        saddle = 1 / (inverse_pole + rate)
        first, second = _slopes(a + scale * saddle[:, None], b)
        slope = (scale * first).sum(1) + BLUR**2 * saddle - 1 / saddle - weight
        width = ((scale**2 * second).sum(1) + BLUR**2 + saddle**-2) ** -0.5
        room = saddle * rate  # the share of the way to the pole that is left
        found = (np.abs(slope) * width < 0.5) | ((slope < 0) & (room < 1e-3))
        if found.all():
            break
        low, high = np.where(slope > 0, rate, low), np.where(slope > 0, high, rate)
        newton = rate * np.exp(np.clip(slope * width**2 / (saddle * room), -2, 2))
        guess = np.where((1.01 * low < newton) & (newton < high / 1.01), newton, np.sqrt(low * high))
        rate = np.where(found, rate, np.maximum(guess, 9e-4 * inverse_pole))
    return saddle, 2 * np.minimum(np.minimum(2 * width, saddle), room / inverse_pole)


def _slopes(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of ln Beta(a, b), cheaply and roughly, from digamma(x) = ln(x + 1/2) - 1/x."""
    near = b / (a * (a + b))
    return -np.log1p(b / (a + 0.5)) - near, b / ((a + 0.5) * (a + b + 0.5)) + near * (1 / a + 1 / (a + b))


def _leans_right(a: Floats, b: Floats, scale: Floats, weight: Floats) -> NDArray[np.bool_]:
    """Whether exp(-z x) outweighs M's own drift, at about the height where M dies away."""
    height = (np.sqrt(40 * a * (a + b) / b) + 13) * np.exp(np.minimum(20 / b, 40)) / np.abs(scale)
    far = a + 1j * scale * np.minimum(height.min(1), 1 / BLUR)[:, None]
    return np.asarray(weight > -(scale * np.log(np.abs(1 + b / far))).sum(1))


def _quadrature(
    a: Floats, b: Floats, scale: Floats, weight: Floats, saddle: Floats, radius: Floats, rightwards: NDArray[np.bool_]
) -> tuple[Complexes, Complexes]:
    """The nodes and terms of the upper half of each path, which ends at its first negligible term."""
    blocks, rows = [], np.arange(len(a))
    size = NODES_AT_ONCE * (1 if a.size > 64 else 3)
    floor = None
    for start in range(0, len(_PATH), size):
        path, steps, right = _PATH[start : start + size], _STEPS[start : start + size], rightwards[:, None]
        nodes = saddle[:, None] + radius[:, None] * np.where(right, path, -path.conj())
        z = nodes[rows]
        exponent = log_moments(a[rows], b[rows], scale[rows], z) + z * (BLUR**2 / 2 * z - weight[rows, None])
        found = np.exp(exponent) / z * radius[rows, None] * np.where(right[rows], steps, steps.conj())
        sizes = np.abs(found)
        floor = NEGLIGIBLE * sizes[:, :1] if floor is None else floor
        ended = np.logical_or.accumulate(sizes <= floor[rows], axis=1)
        found[:, 1:][ended[:, :-1]] = 0
        terms = np.zeros_like(nodes)
        terms[rows] = found
        blocks.append((np.where(terms == 0, 0, nodes), terms))
        rows = rows[~ended[:, -1]]
        if not len(rows):
            break
    return np.hstack([nodes for nodes, _ in blocks]), np.hstack([terms for _, terms in blocks])


def log_moments(a: Floats, b: Floats, scale: Floats, z: Complexes) -> Complexes:
    """ln E exp(z W), for each row's points z."""
    rises = _log_rise(np.array([a, a + b])[..., None], scale[..., None] * z[..., None, :])
    return np.asarray((rises[0] - rises[1]).sum(-2))


def _log_rise(x: Floats, z: Complexes) -> Complexes:
    """ln Gamma(x + z) - ln Gamma(x). Where x is large, Stirling's series lets the large parts cancel exactly."""
    rise: Complexes = loggamma(x + z) - loggamma(x)
    if x.max() > STIRLING_FROM:
        large = x[..., 0] > STIRLING_FROM
        x, z = x[large], np.broadcast_to(z, rise.shape)[large]
        rise[large] = (x + z - 0.5) * log1p(z / x) + z * (np.log(x) - 1) - z / (12 * x * (x + z))
    return rise
