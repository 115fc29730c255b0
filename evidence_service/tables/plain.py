"""The familiar estimates from the counts alone, with their confidence intervals. What is undefined is None."""

import math
from typing import NamedTuple

from scipy.special import betainccinv, betaincinv, ndtri


class Estimate(NamedTuple):
    estimate: float
    lower: float | None = None
    upper: float | None = None


def plain_estimates(
    tp: float, fn: float, fp: float, tn: float, level: float, prevalence: float | None
) -> dict[str, Estimate | None]:
    tail = (1 - level) / 2
    estimates = {
        "sensitivity": _clopper_pearson(tp, fn, tail),
        "specificity": _clopper_pearson(tn, fp, tail),
        "lr_positive": _katz(tp, tp + fn, fp, fp + tn, tail),
        "lr_negative": _katz(fn, tp + fn, tn, fp + tn, tail),
        "odds_ratio": _woolf(tp, fn, fp, tn, tail),
    }
    if prevalence is not None:
        diseased, healthy = prevalence * (fp + tn), (1 - prevalence) * (tp + fn)
        estimates |= {"ppv": _share(tp * diseased, fp * healthy), "npv": _share(tn * healthy, fn * diseased)}
    return estimates


def _share(right: float, wrong: float) -> Estimate | None:
    return Estimate(right / (right + wrong)) if right + wrong else None


def _clopper_pearson(right: float, wrong: float, tail: float) -> Estimate | None:
    if not right + wrong:
        return None
    lower = float(betaincinv(right, wrong + 1, tail)) if right else 0.0
    upper = float(betainccinv(right + 1, wrong, tail)) if wrong else 1.0
    return Estimate(right / (right + wrong), lower, upper)


def _katz(above: float, diseased: float, below: float, healthy: float, tail: float) -> Estimate | None:
    if not above * below:
        return None
    variance = (1 / above - 1 / diseased) + (1 / below - 1 / healthy)
    return _log_normal(above * healthy / (below * diseased), variance, tail)


def _woolf(tp: float, fn: float, fp: float, tn: float, tail: float) -> Estimate | None:
    return _log_normal(tp * tn / (fp * fn), 1 / tp + 1 / fn + 1 / fp + 1 / tn, tail) if tp * fn * fp * tn else None


def _log_normal(ratio: float, log_variance: float, tail: float) -> Estimate:
    factor = math.exp(-ndtri(tail) * math.sqrt(log_variance))
    return Estimate(ratio, ratio / factor, ratio * factor) if log_variance else Estimate(ratio)
