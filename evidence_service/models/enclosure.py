"""Credible intervals for the studies' probabilities that hold all at once, for the coherence service to build on."""

from collections.abc import Iterator, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from evidence_service.arrays import Floats
from evidence_service.models.model import Dependence, Model, Tally, with_prior
from evidence_service.models.studies import Study
from evidence_service.models.weighing import dirichlet_law
from service_runtime.budget import Budget

MAX_ENCLOSED_PATTERNS = 1024
"""A tree is enclosed node by node down to this many patterns, and its later questions by their margins."""
DIGITS = 3
SMALLEST_LIMIT = 1e-12


class Interval(NamedTuple):
    lower: float
    upper: float


class NodeInterval(NamedTuple):
    study: str
    question: str
    answer: str
    diseased: bool
    given: dict[str, str]
    interval: Interval


class _Level(NamedTuple):
    question: int
    given: tuple[int, ...]
    parameters: Floats
    """By state, context and answer."""

    def answers(self) -> int:
        """How many need an interval: the first of two fixes the other."""
        size: int = self.parameters.shape[-1]
        return 1 if size == 2 else size


def enclose(studies: Sequence[Study], level: float, budget: Budget) -> Iterator[NodeInterval]:
    """Each of the m intervals misses with a credibility of (1 - level) / m at most."""
    levels = [(study, settings) for study in studies for settings in zip(*map(_levels, study.settings), strict=True)]
    intervals = sum(first.parameters[..., : first.answers()].size for _, (first, *_) in levels)
    for study, settings in levels:
        budget.check()
        first, questions, tail = settings[0], study.settings[0].questions, (1 - level) / intervals / 2
        a, b, _ = dirichlet_law(np.stack([setting.parameters for setting in settings], axis=1))
        lower, short_of_one = betaincinv(a, b, tail).min(axis=0), betaincinv(b, a, tail).min(axis=0)
        names = [questions[earlier].name for earlier in first.given]
        for context, answers in enumerate(product(*(questions[earlier].answers for earlier in first.given))):
            for state, answer in product(range(2), range(first.answers())):
                limits = _outwards(lower[context, answer, state], short_of_one[context, answer, state])
                name, labels = questions[first.question]
                yield NodeInterval(
                    study.name, name, labels[answer], not state, dict(zip(names, answers, strict=True)), limits
                )


def _levels(model: Model) -> Iterator[_Level]:
    for question, margin, contexts, *_ in model.contrast.factors:
        tally = Tally((), margin)
        if model.dependence is Dependence.FULL and contexts and contexts[0].counts[0].size <= MAX_ENCLOSED_PATTERNS:
            tally = contexts[0]
        yield _Level(question, tally.given, with_prior(tally.counts, model.prior).reshape(2, -1, margin.shape[1]))


def _outwards(lower: float, short_of_one: float) -> Interval:
    return Interval(float(_rounded_down(lower)), float(1 - _rounded_down(short_of_one)))


def _rounded_down(chance: float) -> Decimal:
    """To a few significant digits of its distance from 0 or from 1, whichever is nearer."""
    if chance < SMALLEST_LIMIT:
        return Decimal(0)
    if chance <= 0.5:
        return Context(DIGITS, ROUND_FLOOR).create_decimal_from_float(chance)
    return 1 - Context(DIGITS, ROUND_CEILING).create_decimal_from_float(max(1 - chance, SMALLEST_LIMIT))
