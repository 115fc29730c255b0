"""The predictive values at a prevalence. Each is the logistic of a weight, so its law follows from the weight's."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, log_expit, logit, ndtr

from evidence_service.arrays import Floats
from evidence_service.tables.logistic import logistic_moments
from evidence_service.tables.table import FOR_AND_AGAINST, Table
from evidence_service.weights import WeightLaw
from service_runtime.errors import InvalidInput

MIN_PREVALENCE = 1e-12


class PredictiveValues:
    """The positive and the negative predictive value, along the last axis of every result."""

    def __init__(self, table: Table, prevalence: float) -> None:
        if not MIN_PREVALENCE <= prevalence <= 1 - MIN_PREVALENCE:
            raise InvalidInput(
                "prevalence", f"must lie strictly between 0 and 1, such as 0.1, but is {prevalence:.15g}"
            )
        a, b, scale = table.weights()
        self._law = WeightLaw(a, b, np.outer(FOR_AND_AGAINST, scale))
        self._prior_log_odds = FOR_AND_AGAINST * logit(prevalence)

    def interval(self, lower_weight: Floats, upper_weight: Floats) -> tuple[Floats, Floats]:
        """The credible limits that go with those of the two answers' weights."""
        ends = self._value(FOR_AND_AGAINST * lower_weight), self._value(FOR_AND_AGAINST * upper_weight)
        return np.minimum(*ends), np.maximum(*ends)

    def moments(self) -> tuple[Floats, Floats]:
        """The means and SDs."""
        a, b = (np.where([[True], [False]], part, part[..., ::-1]) for part in self._law[:2])  # the right state first
        odds = np.exp(np.broadcast_to(self._prior_log_odds, a.shape[:-1]))
        mean, variance = logistic_moments(a.reshape(-1, 2), b.reshape(-1, 2), odds.ravel()).reshape(2, *odds.shape)
        return mean, np.sqrt(variance)

    def modes(self) -> list[float | None]:
        """For one table. There is no mode where the density is infinite in more than one place."""

        def depth(weight: Floats) -> Floats:
            return -self._log_density(weight)

        grid = self._grid(4.5, 33)
        peak = _least(depth, grid)
        modes = np.where(peak == grid[0], 0, np.where(peak == grid[-1], 1, self._value(peak)))
        at_zero, at_one = (np.diagonal(a) < 1 for a in (self._law.a, self._law.a[:, ::-1]))
        poles = np.sum([at_zero, at_one, self._law.b.sum(-1) <= 1], axis=0)
        modes = np.where(at_zero, 0, np.where(at_one, 1, modes))
        return [float(mode) if count <= 1 else None for mode, count in zip(modes, poles, strict=True)]

    def shortest(self, level: float) -> tuple[Floats, Floats]:
        """For one table: the limits of the shortest credible intervals."""

        def limits(share_below: Floats) -> Floats:
            below = share_below * (1 - level)
            values = self._value(self._law.quantile(np.clip([below, below + level], 1e-13, 1 - 1e-13)))
            return np.array([np.where(share_below > 0, values[0], 0), np.where(share_below < 1, values[1], 1)])

        shares = np.linspace([0, 0], [1, 1], 17)
        lower, upper = limits(_least(lambda share: np.diff(limits(share), axis=0)[0], shares))
        return lower, np.maximum(lower, upper)

    def densities(self) -> tuple[Floats, Floats]:
        """For one table: values across nearly all of each posterior, and the density at each."""
        grid = self._grid(3.6, 241)
        return self._value(grid), np.exp(np.minimum(self._log_density(grid), 700))

    def _value(self, weight: Floats) -> Floats:
        return np.asarray(expit(weight + self._prior_log_odds))

    def _grid(self, sds: float, points: int) -> Floats:
        return self._law.quantile(ndtr(np.linspace(-sds, sds, points))[:, None])

    def _log_density(self, weight: Floats) -> Floats:
        log_odds = weight + self._prior_log_odds
        return np.asarray(np.log(self._law.density(weight) + 1e-300) - log_expit(log_odds) - log_expit(-log_odds))


def _least(function: Callable[[Floats], Floats], grid: Floats) -> Floats:
    """Where the function is least in each column, by zooming in on the best point of a grid."""
    columns = np.arange(grid.shape[1])
    for _ in range(5):
        best = function(grid).argmin(0)
        least = grid[best, columns]
        grid = np.linspace(
            grid[np.maximum(best - 1, 0), columns], grid[np.minimum(best + 1, len(grid) - 1), columns], 17
        )
    return np.asarray(least)
