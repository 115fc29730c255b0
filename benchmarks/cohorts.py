"""Synthetic cohorts whose true weights of evidence are known."""

import numpy as np
import polars as pl
from scipy.special import softmax

KINDS = {  # how strongly an answer follows the one before it, and a cause that nobody recorded
    "independent": (0.0, 0.0),
    "chained": (0.8, 0.0),
    "hidden cause": (0.0, 0.8),
    "both": (0.6, 0.6),
}
HIDDEN_LEVELS = np.array([-1.4, -0.5, 0.0, 0.5, 1.4])


class Population:
    """In each state and at each level of the hidden cause, the answers form a Markov chain."""

    def __init__(self, random, sizes, kind, prevalence=0.4):
        self.random, self.sizes, self.prevalence = random, sizes, prevalence
        chained, hidden = KINDS[kind]
        self.levels = softmax(np.outer([0.5, -0.5], HIDDEN_LEVELS) * hidden, axis=1)
        self.steps = []
        for before, size in zip([1, *sizes], sizes, strict=False):
            own = random.normal(0, 0.5, size) + random.normal(0, 0.5, (2, 1, 1, size))
            follows = random.normal(0, chained, (before, size)) + random.normal(0, chained / 3, (2, 1, before, size))
            caused = hidden * random.uniform(0.5, 1.5) * HIDDEN_LEVELS[:, None, None] * np.linspace(1, -1, size)
            self.steps.append(softmax(own + follows + caused, axis=-1))

    def draw(self, patients, missing=0.0):
        """The answers (a row a question, from 1; 0 where missing), and who is healthy."""
        healthy = (self.random.random(patients) > self.prevalence).astype(int)
        level, answer, codes = self._choose(self.levels[healthy]), 0, []
        for step in self.steps:
            answer = self._choose(step[healthy, level, answer])
            codes.append((answer + 1) * (self.random.random(patients) >= missing))
        return np.array(codes, np.uint8), healthy

    def _choose(self, chances):
        return (self.random.random((len(chances), 1)) > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)

    def weights(self, codes):
        reach = np.repeat(self.levels[:, :, None, None], codes.shape[1], axis=2)
        for step, column in zip(self.steps, codes, strict=True):
            reach = (reach @ step) * ((column[:, None] == 0) | (column[:, None] == np.arange(step.shape[-1]) + 1))
        diseased, healthy = reach.sum(axis=(1, 3))
        return np.log(diseased / healthy)


def frame(codes, healthy=None):
    """Whole numbers from 0, as scikit-learn wants them, and null where missing."""
    answers = pl.DataFrame({f"Q{place}": column.astype(np.int64) for place, column in enumerate(codes)})
    answers = answers.select(pl.when(pl.all() > 0).then(pl.all() - 1))
    return answers if healthy is None else answers.with_columns(ill=1 - healthy)
