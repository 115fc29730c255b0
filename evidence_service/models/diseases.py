"""Several diseases. A patient has one or none, so "any disease" is their mixture in the caller's proportions."""

import numpy as np
from scipy.special import logsumexp, softmax

from evidence_service.arrays import Floats
from evidence_service.models.patterns import Codes
from evidence_service.models.studies import Evidence, Study, Weights
from service_runtime.budget import Budget


class AnyDisease(Evidence):
    """The predictive ratio is exact. The SD and the limits are cautious: they let all the diseases err together."""

    def __init__(self, study: Study, prevalences: Floats) -> None:
        super().__init__([study])
        self._diseases, self._log_shares = study.diseases, np.log(prevalences / prevalences.sum())[:, None]

    def weigh(self, codes: Codes, level: float, budget: Budget) -> Weights:
        return self._mixed(Weights.stacked(disease.weigh(codes, level, budget) for disease in self._diseases))

    def weigh_exactly(self, codes: Codes, level: float, budget: Budget) -> Weights:
        return self._mixed(Weights.stacked(disease.weigh_exactly(codes, level, budget) for disease in self._diseases))

    def _mixed(self, each: Weights) -> Weights:
        def mixed(weights: Floats) -> Floats:
            return np.asarray(logsumexp(weights + self._log_shares, axis=0) - logsumexp(self._log_shares))

        say, (lower, upper) = softmax(each.mean + self._log_shares, axis=0), each.guarded_limits()
        sd, guarded_sd = (say * each.sd).sum(axis=0), (say * np.sqrt(each.guarded)).sum(axis=0)
        error = each.error.max(axis=0)
        return Weights(mixed(each.log_ratio), mixed(each.mean), sd, mixed(lower), mixed(upper), error, guarded_sd**2)

    def shares(self, codes: Codes, level: float, budget: Budget) -> Floats:
        """For each disease, its chance given that the patient has one of them."""
        log_ratios = np.array([disease.weigh(codes, level, budget).log_ratio for disease in self._diseases])
        return np.asarray(softmax(log_ratios + self._log_shares, axis=0))
