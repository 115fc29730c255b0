"""Independent Bayes: every question is weighed by its margin alone."""

from functools import cached_property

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

UNANSWERED = np.array([[[1.0, 1.0]], [[1.0, 1.0]], [[0.0, 0.0]]])
"""The two terms of a law that count for nothing."""


class Independent:
    """A `Weigher`."""

    def __init__(self, contrast: Contrast, prior: float) -> None:
        self._parameters = {factor.question: with_prior(factor.margin, prior) for factor in contrast.factors}
        lookups, terms = [], {}
        for question, margin, *_ in contrast.factors:
            law = weighing.dirichlet_law(self._parameters[question])
            terms[question] = np.hstack([UNANSWERED, law])
            columns = weighing.columns_of(law, weighing.log_ratios(self._parameters[question]))
            weighing.guard(columns, np.where(margin > 0, np.inf, 0))
            lookups.append(Lookup((question,), np.vstack([np.zeros(COLUMNS), columns])))
        self.order, self._blocks = tuple(self._parameters), merged(lookups)
        in_turn = [terms[question] for question in sorted(terms)]
        self._terms, self._starts = np.hstack(in_turn), np.cumsum([0, *(each.shape[1] for each in in_turn[:-1])])

    def weigh(self, codes: Codes, budget: Budget) -> Floats:
        return summed(self._blocks, codes)

    def law(self, codes: Codes, budget: Budget) -> WeightLaw:
        return WeightLaw(*self._terms[:, codes.T + self._starts].reshape(3, codes.shape[1], -1))

    def context(self, answers: Codes, question: int) -> tuple[int, ...]:
        return ()

    def answer_weights(self, answers: Codes, level: float, budget: Budget) -> list[Posterior]:
        return [weighing.answer_posterior(self._parameters[q], answers[q], level) for q in self.order if answers[q]]

    def prospect(self, answers: Codes, question: int) -> tuple[Floats, float]:
        return self._prospects[question]

    @cached_property
    def _prospects(self) -> dict[int, tuple[Floats, float]]:
        return {q: (weighing.chances(each), float(divergence(*each).mean)) for q, each in self._parameters.items()}

    def divergence(self) -> Divergence:
        return Divergence(*np.sum([divergence(*parameters) for parameters in self._parameters.values()], axis=0))
