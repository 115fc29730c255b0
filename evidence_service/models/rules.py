"""Gauss quadrature rules as stand-ins for random variables: a few points that keep a law's first moments."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_expit

from evidence_service.arrays import Floats
from evidence_service.models.patterns import Indices

POINTS = 10
GRID = np.linspace(-1, 1, 161)


class Rule(NamedTuple):
    """One law in each row."""

    points: Floats
    masses: Floats

    @classmethod
    def certain(cls, rows: int) -> "Rule":
        """The logarithm of 1."""
        return cls(np.zeros((rows, POINTS)), np.full((rows, POINTS), 1 / POINTS))

    def take(self, rows: Indices) -> "Rule":
        return Rule(self.points[rows], self.masses[rows])

    def put(self, rows: Indices, rule: "Rule") -> None:
        self.points[rows], self.masses[rows] = rule

    def mean(self) -> Floats:
        return np.asarray(np.vecdot(self.points, self.masses))

    def variance(self) -> Floats:
        return np.asarray(np.vecdot((self.points - self.mean()[:, None]) ** 2, self.masses))


def beta_rule(a: Floats, b: Floats) -> Rule:
    """For the logit of Beta(a, b), on a grid that is fine at the mode and reaches far into both exponential tails."""
    a, b = a[:, None], b[:, None]
    width = np.minimum(np.sqrt(1 / a + 1 / b), 1)
    steps = GRID * np.arcsinh(12 + 30 / np.minimum(a, b) / width)
    logits = np.log(a / b) + width * np.sinh(steps)
    log_density = a * log_expit(logits) + b * log_expit(-logits)
    masses = np.exp(log_density - log_density.max(axis=1, keepdims=True)) * np.cosh(steps)
    return Rule(logits, masses / masses.sum(axis=1, keepdims=True))


def log_product(share: Rule, log_value: Rule) -> Rule:
    """For ln(p X), from the logit of p and ln X."""
    first = _condense(log_expit(share.points), share.masses)
    return _condense(
        first.points[:, :, None] + log_value.points[:, None], first.masses[:, :, None] * log_value.masses[:, None]
    )


def log_mixture(share: Rule, first: Rule, second: Rule) -> Rule:
    """For ln(p X + (1 - p) Y), from the logit of p, ln X and ln Y."""
    share = _condense(*share)
    one = log_expit(share.points)[:, :, None, None] + first.points[:, None, :, None]
    other = log_expit(-share.points)[:, :, None, None] + second.points[:, None, None, :]
    masses = share.masses[:, :, None, None] * first.masses[:, None, :, None] * second.masses[:, None, None, :]
    return _condense(np.logaddexp(one, other), masses)


def _condense(points: Floats, masses: Floats) -> Rule:
    """The Gauss rule of a law on many points, by the Lanczos recurrence (Golub and Welsch 1969)."""
    rows = len(points)
    points, vector = points.reshape(rows, -1), np.sqrt(masses.reshape(rows, -1))
    jacobi, previous, link = np.zeros((rows, POINTS + 1, POINTS)), np.zeros_like(vector), np.zeros(rows)
    for step in range(POINTS):
        moved = points * vector - link[:, None] * previous
        jacobi[:, step, step] = np.vecdot(moved, vector)
        moved -= jacobi[:, step, step, None] * vector
        jacobi[:, step + 1, step] = link = np.sqrt(np.vecdot(moved, moved))
        previous, vector = vector, moved / np.maximum(link, 1e-300)[:, None]
    nodes, vectors = np.linalg.eigh(jacobi[:, :POINTS])
    return Rule(nodes, vectors[:, 0] ** 2)
