"""The evidence of several studies. Weights add across studies; a question's settings are averaged, never summed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from itertools import accumulate, groupby, pairwise
from operator import iadd
from typing import NamedTuple

import numpy as np

from evidence_service.arrays import Floats
from evidence_service.models.independent import Independent
from evidence_service.models.learned import Learned
from evidence_service.models.model import Contrast, Dependence, Model
from evidence_service.models.patterns import Codes, Indices
from evidence_service.models.tree import Tree
from evidence_service.models.weighing import (
    COLUMNS,
    GUARDED,
    LOG_RATIO,
    MEAN,
    Weigher,
    cumulant_limits,
    exact_limits,
)
from evidence_service.weights import WeightLaw
from service_runtime.budget import Budget

EXACT = 1e-7
"""Limits within this of the exact ones count as exact."""
ANSWERS_AT_ONCE = 1024
REMEMBERED_LIMITS = 10_000
WEIGHERS: dict[Dependence, Callable[[Contrast, float], Weigher]] = {
    Dependence.FULL: Tree,
    Dependence.NONE: Independent,
    Dependence.LEARNED: Learned,
}


def weigher_of(model: Model) -> Weigher:
    lone = model.dependence is Dependence.FULL and len(model.questions) == 1  # the same model, weighed more quickly
    return WEIGHERS[Dependence.NONE if lone else model.dependence](model.contrast, model.prior)


class Weights(NamedTuple):
    """One value a patient in each field."""

    log_ratio: Floats
    mean: Floats
    sd: Floats
    lower: Floats
    upper: Floats
    error: Floats
    """How far the limits may be from the exact ones."""
    guarded: Floats
    """The part of the variance that comes from guarded answers; 0 where there are none."""

    @classmethod
    def stacked(cls, each: Iterable["Weights"]) -> "Weights":
        """With a new first axis in every field."""
        return cls(*np.stack(list(each), axis=1))

    def guarded_limits(self) -> tuple[Floats, Floats]:
        """The limits, widened to hold a ratio that the guard has moved."""
        held = np.where(self.guarded, self.log_ratio, np.nan)
        return np.fmin(self.lower, held), np.fmax(self.upper, held)


@dataclass(frozen=True, eq=False)
class Study:
    name: str
    settings: tuple[Model, ...]
    weighers: tuple[Weigher, ...]

    @classmethod
    def of(cls, name: str, *settings: Model) -> "Study":
        return cls(name, settings, tuple(map(weigher_of, settings)))

    @cached_property
    def diseases(self) -> list["Evidence"]:
        (model,) = self.settings
        return [Study.of(self.name, model._replace(contrast=contrast)).alone for contrast in model.diseases]

    @cached_property
    def alone(self) -> "Evidence":
        return Evidence([self])

    @cached_property
    def each_setting(self) -> list["Evidence"]:
        pairs = zip(self.settings, self.weighers, strict=True)
        return [Evidence([Study(self.name, (model,), (weigher,))]) for model, weigher in pairs]

    def prospect(self, answers: Codes, question: int) -> tuple[Floats, float]:
        chances, diagnosabilities = zip(
            *(weigher.prospect(answers, question) for weigher in self.weighers), strict=True
        )
        return np.add.reduce(chances) / len(chances), sum(diagnosabilities) / len(chances)


@lru_cache(maxsize=256)
def _averaged(study: Study, level: float) -> Weights:
    """For each code of a lone question, with each of its settings equally likely to be the patient's."""
    codes = np.arange(len(study.settings[0].questions[0].answers) + 1, dtype=np.uint8)[None]
    each = Weights.stacked(setting.weigh_exactly(codes, level, Budget()) for setting in study.each_setting)
    chances = np.stack([weigher.prospect(codes[:, 0], 0)[0] for weigher in study.weighers], axis=1)
    diseased, healthy = np.pad(chances, [(0, 0), (0, 0), (1, 0)], constant_values=1)
    ratio = np.exp(each.log_ratio)  # where the guard held it, the chance that only the prior supported is lowered
    diseased, healthy = np.minimum(diseased, healthy * ratio), np.minimum(healthy, diseased / ratio)
    variance = (each.sd**2).mean(axis=0) + each.mean.var(axis=0)
    lower, upper = each.guarded_limits()
    return Weights(
        np.log(diseased.sum(axis=0) / healthy.sum(axis=0)),
        each.mean.mean(axis=0),
        np.sqrt(variance),
        lower.min(axis=0),
        upper.max(axis=0),
        each.error.max(axis=0),
        variance * each.guarded.any(axis=0),
    )


class Evidence:
    """Studies that share no question. Codes have a row for each question of each study in turn."""

    def __init__(self, studies: Sequence[Study]) -> None:
        self.questions = [question for study in studies for question in study.settings[0].questions]
        ends = accumulate((len(study.settings[0].questions) for study in studies), initial=0)
        self.parts = [(study, slice(*rows)) for study, rows in zip(studies, pairwise(ends), strict=True)]
        self._single = [(study.weighers[0], rows) for study, rows in self.parts if len(study.settings) == 1]
        self._remembered: dict[tuple[float, bytes], tuple[float, float]] = {}

    def studies_used(self, codes: Codes) -> Indices:
        """How many studies weigh an answer of each patient."""
        used = np.zeros(codes.shape[1], np.uint8)
        for _, rows in self.parts:
            used += (codes[rows].max(axis=0) > 0).view(np.uint8)
        return used

    def weigh(self, codes: Codes, level: float, budget: Budget) -> Weights:
        """With limits from cumulants."""
        return self._with_settings(self._by_cumulants(codes, level, budget), codes, level)

    def weigh_exactly(self, codes: Codes, level: float, budget: Budget) -> Weights:
        weights = self._by_cumulants(codes, level, budget)
        if (rough := np.flatnonzero(weights.error > EXACT)).size:
            limits = self._exact_limits(codes[:, rough], weights.mean[rough], level, budget)
            weights.lower[rough], weights.upper[rough] = limits
        weights.error[:] = 0
        return self._with_settings(weights, codes, level)

    def _exact_limits(self, codes: Codes, means: Floats, level: float, budget: Budget) -> Floats:
        """Patterns that were worked out lately are remembered, since a batch meets the same ones in every chunk."""
        if len(self._remembered) > REMEMBERED_LIMITS:
            self._remembered = {}
        known, keys = self._remembered, [(level, pattern.tobytes()) for pattern in codes.T]
        new = list({key: row for row, key in enumerate(keys) if key not in known}.values())
        for rows in _blocks(new, codes):
            budget.check()
            block = codes[:, rows]
            laws = [weigher.law(block[part], budget) for weigher, part in self._single if block[part].any()]
            limits = exact_limits(WeightLaw(*map(np.hstack, zip(*laws, strict=True))), means[rows], level)
            known.update(zip((keys[row] for row in rows), zip(*limits, strict=True), strict=True))
        return np.transpose([known[key] for key in keys])

    def _by_cumulants(self, codes: Codes, level: float, budget: Budget) -> Weights:
        parts = (weigher.weigh(codes[rows], budget) for weigher, rows in self._single)
        columns = reduce(iadd, parts) if self._single else np.zeros((codes.shape[1], COLUMNS))
        return Weights(columns[:, LOG_RATIO], columns[:, MEAN], *cumulant_limits(columns, level), columns[:, GUARDED])

    def _with_settings(self, weights: Weights, codes: Codes, level: float) -> Weights:
        """The limits add, so that the interval covers every choice of settings."""
        for study, rows in self.parts:
            if len(study.settings) > 1:
                more = Weights(*(field.take(codes[rows][0]) for field in _averaged(study, level)))
                weights = Weights(*map(np.add, weights, more))._replace(sd=np.hypot(weights.sd, more.sd))
        return weights


def _blocks(patients: list[int], codes: Codes) -> Iterator[list[int]]:
    """A few patients at a time. All in a block cost as much as the one with most answers, so lone answers go apart."""
    step = max(1, ANSWERS_AT_ONCE // len(codes))
    several = {patient: np.count_nonzero(codes[:, patient]) > 1 for patient in patients}
    for _, group in groupby(sorted(patients, key=several.__getitem__), several.__getitem__):
        alike = list(group)
        yield from (alike[start : start + step] for start in range(0, len(alike), step))
