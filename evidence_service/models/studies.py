"""The evidence of several studies. Weights add across studies; a question's settings are averaged, never summed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from itertools import accumulate, pairwise
from operator import iadd
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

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


def weigher_of(model: Model, contrast: Contrast) -> Weigher:
    lone = model.dependence is Dependence.FULL and len(model.questions) == 1  # the same model, weighed more quickly
    return WEIGHERS[Dependence.NONE if lone else model.dependence](contrast, model.prior)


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


@dataclass(frozen=True, eq=False)
class Study:
    name: str
    settings: tuple[Model, ...]
    weighers: tuple[Weigher, ...]

    @classmethod
    def of(cls, name: str, *settings: Model) -> "Study":
        return cls(name, settings, tuple(weigher_of(model, model.contrast) for model in settings))

    @cached_property
    def diseases(self) -> list[Weigher]:
        return [weigher_of(self.settings[0], contrast) for contrast in self.settings[0].diseases]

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
    each = Weights(*np.stack([setting.weigh_exactly(codes, level, Budget()) for setting in study.each_setting], axis=1))
    chances = np.stack([weigher.prospect(codes[:, 0], 0)[0] for weigher in study.weighers], axis=1)
    diseased, healthy = np.pad(chances, [(0, 0), (0, 0), (1, 0)], constant_values=1)
    ratio = np.exp(each.log_ratio)  # where the guard held it, the chance that only the prior supported is lowered
    diseased, healthy = np.minimum(diseased, healthy * ratio), np.minimum(healthy, diseased / ratio)
    return Weights(
        np.log(diseased.sum(axis=0) / healthy.sum(axis=0)),
        each.mean.mean(axis=0),
        np.sqrt((each.sd**2).mean(axis=0) + each.mean.var(axis=0)),
        np.minimum(each.lower, np.where(each.guarded, each.log_ratio, np.inf)).min(axis=0),
        np.maximum(each.upper, np.where(each.guarded, each.log_ratio, -np.inf)).max(axis=0),
        each.error.max(axis=0),
        each.guarded.max(axis=0),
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
        step = max(1, ANSWERS_AT_ONCE // len(codes))
        for rows in (new[start : start + step] for start in range(0, len(new), step)):
            budget.check()
            laws = [weigher.law(codes[part][:, rows], budget) for weigher, part in self._single]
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

    def disease_shares(self, codes: Codes, prevalences: Floats, budget: Budget) -> Floats:
        """For each disease, its chance given that the patient has one of them."""
        ((study, _),) = self.parts
        log_ratios = np.array([weigher.weigh(codes, budget)[:, LOG_RATIO] for weigher in study.diseases])
        return np.asarray(softmax(log_ratios + np.log(prevalences)[:, None], axis=0))
