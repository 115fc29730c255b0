"""Independent Bayes: every question is weighed by its margin alone."""

import numpy as np

from evidence_service.arrays import Floats
from evidence_service.divergence import Divergence, divergence
from evidence_service.models import weighing
from evidence_service.models.lookups import Lookup, merged, summed
from evidence_service.models.model import Contrast, with_prior
from evidence_service.models.patterns import Codes
from evidence_service.models.weighing import COLUMNS, Posterior
from evidence_service.weights import WeightLaw
from service_runtime.budget import Budget


class Independent:
    """A `Weigher`."""

    def __init__(self, contrast: Contrast, prior: float) -> None:
        self._parameters = {factor.question: with_prior(factor.margin, prior) for factor in contrast.factors}
        self._laws = {question: weighing.dirichlet_law(counts) for question, counts in self._parameters.items()}
        lookups = []
        for question, margin, *_ in contrast.factors:
            columns = weighing.columns_of(self._laws[question], weighing.log_ratios(self._parameters[question]))
            weighing.guard(columns, np.where(margin > 0, np.inf, 0))
            lookups.append(Lookup((question,), np.vstack([np.zeros(COLUMNS), columns])))
        self.order, self._blocks = tuple(self._parameters), merged(lookups)

    def weigh(self, codes: Codes, budget: Budget) -> Floats:
        return summed(self._blocks, codes)

    def law(self, codes: Codes, budget: Budget) -> WeightLaw:
        answers = np.maximum(codes, 1) - 1
        a, b, scale = (
            np.hstack([law[part][answers[question]] for question, law in self._laws.items()]) for part in range(3)
        )
        return WeightLaw(a, b, scale * np.repeat(codes[list(self._laws)].T > 0, 2, axis=1))

    def context(self, answers: Codes, question: int) -> tuple[int, ...]:
        return ()

    def answer_weights(self, answers: Codes, level: float, budget: Budget) -> list[Posterior]:
        return [weighing.answer_posterior(self._parameters[q], answers[q], level) for q in self.order if answers[q]]

    def prospect(self, answers: Codes, question: int) -> tuple[Floats, float]:
        return weighing.chances(self._parameters[question]), float(divergence(*self._parameters[question]).mean)

    def divergence(self) -> Divergence:
        return Divergence(*np.sum([divergence(*parameters) for parameters in self._parameters.values()], axis=0))
