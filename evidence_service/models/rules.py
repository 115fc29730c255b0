"""Gauss quadrature rules as stand-ins for random variables: a few points that keep a law's first moments."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_expit

from evidence_service.arrays import Floats
from evidence_service.models.patterns import Indices

GRID = np.linspace(-1, 1, 121)
SCALE = 4.0
"""Within this distance of a law's centre the points are spaced as usual; beyond it, ever more widely."""


class Rule(NamedTuple):
    """One law in each row."""

    points: Floats
    masses: Floats

    @classmethod
    def empty(cls, rows: int, size: int) -> "Rule":
        return cls(*np.empty((2, rows, size)))

    @property
    def size(self) -> int:
        return int(self.points.shape[1])

    def take(self, rows: Indices) -> "Rule":
        return Rule(self.points[rows], self.masses[rows])

    def put(self, rows: Indices, rule: "Rule") -> None:
        self.points[rows], self.masses[rows] = rule

    def mean(self) -> Floats:
        return np.asarray(np.vecdot(self.points, self.masses))

    def central_moment(self, order: int) -> Floats:
        return np.asarray(np.vecdot((self.points - self.mean()[:, None]) ** order, self.masses))


def log_beta(a: Floats, b: Floats, size: int) -> Rule:
    logits, masses = _beta_logits(a, b)
    return _of_logarithm(log_expit(logits), masses, size)


def log_product(first: Rule, second: Rule) -> Rule:
    """For ln(X Y), from ln X and ln Y."""
    points = first.points[:, :, None] + second.points[:, None]
    return _of_logarithm(points, first.masses[:, :, None] * second.masses[:, None], first.size)


def log_mixture(a: Floats, b: Floats, first: Rule, second: Rule) -> Rule:
    """For ln(p X + (1 - p) Y), where p is Beta(a, b), from ln X and ln Y."""
    share = _condense(*_beta_logits(a, b), np.log(a / b)[:, None], first.size)
    one = log_expit(share.points)[:, :, None, None] + first.points[:, None, :, None]
    other = log_expit(-share.points)[:, :, None, None] + second.points[:, None, None, :]
    masses = share.masses[:, :, None, None] * first.masses[:, None, :, None] * second.masses[:, None, None, :]
    return _of_logarithm(np.maximum(one, other) + np.log1p(np.exp(-np.abs(one - other))), masses, first.size)


def _beta_logits(a: Floats, b: Floats) -> Rule:
    """A grid that is fine at the mode and reaches far into both exponential tails."""
    a, b = a[:, None], b[:, None]
    width = np.minimum(np.sqrt(1 / a + 1 / b), 1)
    steps = GRID * np.arcsinh(12 + 30 / np.minimum(a, b) / width)
    logits = np.log(a / b) + width * np.sinh(steps)
    log_density = a * log_expit(logits) + b * log_expit(-logits)
    masses = np.exp(log_density - log_density.max(axis=1, keepdims=True)) * np.cosh(steps)
    return Rule(logits, masses / masses.sum(axis=1, keepdims=True))


def _of_logarithm(points: Floats, masses: Floats, size: int) -> Rule:
    """Centred on the logarithm of the mean, since in a sum it is the large values that matter."""
    points, masses = points.reshape(len(points), -1), masses.reshape(len(points), -1)
    return _condense(points, masses, np.log(np.vecdot(np.exp(points), masses) + 1e-300)[:, None], size)


def _condense(points: Floats, masses: Floats, centre: Floats, size: int) -> Rule:
    """The Gauss rule of a law on many points, by the Lanczos recurrence (Golub and Welsch 1969).

    It is found on an inverse hyperbolic scale, or a long tail would draw all the points away from the centre.
    """
    rows, points, vector = len(points), np.arcsinh((points - centre) / SCALE), np.sqrt(masses)
    jacobi, previous, link = np.zeros((rows, size + 1, size)), np.zeros_like(vector), np.zeros(rows)
    for step in range(size):
        moved = points * vector - link[:, None] * previous
        jacobi[:, step, step] = np.vecdot(moved, vector)
        moved -= jacobi[:, step, step, None] * vector
        jacobi[:, step + 1, step] = link = np.sqrt(np.vecdot(moved, moved))
        previous, vector = vector, moved / np.maximum(link, 1e-300)[:, None]
    nodes, vectors = np.linalg.eigh(jacobi[:, :size])
    nodes = np.clip(nodes, points.min(axis=1, keepdims=True), points.max(axis=1, keepdims=True))
    return Rule(centre + SCALE * np.sinh(nodes), vectors[:, 0] ** 2)
