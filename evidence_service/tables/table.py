"""The posterior of a yes/no question: independent betas for its sensitivity and specificity."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evidence_service.arrays import Floats
from evidence_service.divergence import Divergence, divergence
from evidence_service.weights import WeightLaw
from service_runtime.errors import InvalidInput

CELLS = ("tp", "fn", "fp", "tn")
MAX_COUNT = 10**10
FOR_AND_AGAINST = np.array([1.0, -1.0])


class Table(NamedTuple):
    """The last two axes are the state (diseased, healthy) and the answer (positive, negative); any others, tables."""

    counts: Floats
    posterior: Floats

    @classmethod
    def of(cls, cells: Sequence[float] | Sequence[Floats], prior: Sequence[float]) -> "Table":
        """From a number, or a column, for each of `CELLS`, and the imagined patients that the prior adds to each."""
        counts = np.array(cells).T
        wrong = ~((counts >= 0) & (counts <= MAX_COUNT) & (counts == np.floor(counts)))
        if wrong.any():
            *row, cell = np.argwhere(wrong)[0]
            field = CELLS[cell] + "".join(f"[{index}]" for index in row)
            raise InvalidInput(field, f"must be a whole number from 0 to {MAX_COUNT:,}, but is {counts[wrong][0]:.12g}")
        shape = (*counts.shape[:-1], 2, 2)
        return cls(counts.reshape(shape), (counts + prior).reshape(shape))

    def weights(self) -> WeightLaw:
        """The weights of the two answers, which become the last axis of every result."""
        by_answer = self.posterior.swapaxes(-1, -2)
        return WeightLaw(by_answer, by_answer[..., ::-1, :], FOR_AND_AGAINST)

    def divergence(self) -> Divergence:
        return divergence(self.posterior[..., 0, :], self.posterior[..., 1, :])
