"""The joint posterior of the two predictive values (Pereira and Pericchi 1990, section 2).

It is explored through the chances of a positive answer in the two states, which are independent betas on a square.
The line where they are equal collapses to the one point (prevalence, 1 - prevalence), where the density is infinite.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, betaln, expit, log_expit, logit, ndtr

from evidence_service.arrays import Floats

REGION_LEVELS = (0.5, 0.8, 0.9, 0.95, 0.99)
MESH_SIDE = 160


class Mesh(NamedTuple):
    ppv: Floats
    npv: Floats
    log_density: Floats


def joint_mode(posterior: Floats, prevalence: float) -> tuple[float, float] | None:
    """The peak reached by climbing from the centre; None if the climb ends where the density is infinite."""
    if posterior.min() < 1:
        return None
    at, sd = np.log(posterior[:, 0] / posterior[:, 1]), np.sqrt((1 / posterior).sum(1))
    offsets, stride = np.array([0, *range(-4, 0), *range(1, 5)]), 0.05
    for _ in range(200):
        logits = at[:, None] + stride * sd[:, None] * offsets
        mesh = _mesh(posterior, prevalence, *logits)
        best = np.unravel_index(mesh.log_density.argmax(), mesh.log_density.shape)
        at = logits[(0, 1), best]
        if np.abs(offsets[list(best)]).max() < 4:
            stride /= 4
        if stride < 1e-7 or np.abs(at).max() > 35:
            break
    return (mesh.ppv[best], mesh.npv[best]) if abs(at[0] - at[1]) > 1e-3 * sd.min() else None


def credible_regions(posterior: Floats, prevalence: float) -> tuple[Mesh, Floats]:
    """The density on a mesh that follows the posterior, and its logarithm on the edge of each of `REGION_LEVELS`."""
    scores = np.linspace(-4.5, 4.5, MESH_SIDE)
    chances = betaincinv(posterior[:, :1], posterior[:, 1:], ndtr(scores))
    mesh = _mesh(posterior, prevalence, *np.clip(logit(chances), -35, 35))
    mass = np.exp(-np.add.outer(scores**2, scores**2) / 2).ravel()
    order = np.argsort(-mesh.log_density, axis=None)
    return mesh, np.interp(REGION_LEVELS, np.cumsum(mass[order]) / mass.sum(), mesh.log_density.ravel()[order])


def _mesh(posterior: Floats, prevalence: float, diseased: Floats, healthy: Floats) -> Mesh:
    """At every pair of log odds of a positive answer among the diseased (rows) and among the healthy (columns)."""
    logits = diseased[:, None], healthy[None, :]
    (tp, fn), (fp, tn) = (
        (share * expit(x), share * expit(-x)) for share, x in zip((prevalence, 1 - prevalence), logits, strict=True)
    )
    log_betas = sum(
        (a - 1) * log_expit(x) + (b - 1) * log_expit(-x) - betaln(a, b)
        for (a, b), x in zip(posterior, logits, strict=True)
    )
    stretch = ((tp + fp) * (fn + tn)) ** 2 / (prevalence * (1 - prevalence) * np.abs(tp * tn - fp * fn) + 1e-300)
    return Mesh(tp / (tp + fp), tn / (tn + fn), log_betas + np.log(stretch))
