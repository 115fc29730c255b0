"""What a model says before any patient is seen."""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from evidence_service.arrays import Floats
from evidence_service.divergence import divergence
from evidence_service.models.independent import Independent
from evidence_service.models.model import Dependence, Model, with_prior
from evidence_service.models.studies import weigher_of
from evidence_service.models.weighing import Posterior, Weigher, dirichlet_law, posteriors
from service_runtime.budget import Budget

MAX_LISTED_PATTERNS = 64


class Pattern(NamedTuple):
    answers: dict[str, str]
    weight: Posterior
    independent_weight: Posterior
    diseased: float
    healthy: float


class AnswerSummary(NamedTuple):
    answer: str
    diseased: float
    healthy: float
    weight: Posterior


class QuestionSummary(NamedTuple):
    question: str
    answers: list[AnswerSummary]
    diagnosability: Posterior
    context: list[str]
    shrinkage: float
    unused: float


class Summary(NamedTuple):
    dependence: int
    diseased: float
    healthy: float
    diagnosability: Posterior
    alpha: Posterior
    alpha_prime: Posterior
    independent_diagnosability: Posterior
    patterns: list[Pattern]
    questions: list[QuestionSummary]
    remarks: list[str]


def summarise(model: Model, level: float, budget: Budget) -> Summary:
    weigher, independent = weigher_of(model), Independent(model.contrast, model.prior)
    together, claimed = weigher.divergence(), independent.divergence()
    questions = list(_questions(model, level, budget))
    return Summary(
        model.dependence,
        model.contrast.totals[0],
        model.contrast.totals[1],
        _moments(together.mean, together.variance),
        _moments(together.alpha, together.alpha_variance),
        _moments(together.alpha_prime, together.alpha_prime_variance),
        _moments(claimed.mean, claimed.variance),
        list(_patterns(model, weigher, independent, level, budget)),
        questions,
        list(_remarks(model, questions)),
    )


def _moments(mean: Floats, variance: Floats) -> Posterior:
    return Posterior(float(mean), math.sqrt(variance))


def _questions(model: Model, level: float, budget: Budget) -> Iterator[QuestionSummary]:
    for question, margin, contexts, shrinkage, _ in model.contrast.factors:
        budget.check()
        name, labels = model.questions[question]
        parameters = with_prior(margin, model.prior)
        weights, alone = posteriors(dirichlet_law(parameters), level), divergence(*parameters)
        answers = list(map(AnswerSummary, labels, *margin, weights))
        context = [model.questions[earlier].name for tally in contexts for earlier in tally.given]
        unused = margin.sum() - contexts[0].counts.sum() if contexts and model.dependence is Dependence.FULL else 0
        yield QuestionSummary(name, answers, _moments(alone.mean, alone.variance), context, shrinkage, unused)


def _patterns(model: Model, weigher: Weigher, independent: Weigher, level: float, budget: Budget) -> Iterator[Pattern]:
    sizes = [len(question.answers) for question in model.questions]
    if model.dependence is not Dependence.FULL or math.prod(sizes) > MAX_LISTED_PATTERNS:
        return
    codes = np.indices(sizes, np.uint8).reshape(len(sizes), -1) + 1
    last = model.contrast.factors[-1]
    counts = (last.contexts[0].counts if last.contexts else last.margin).transpose(0, *np.argsort(weigher.order) + 1)
    names = [question.name for question in model.questions]
    answers = (dict(zip(names, labels, strict=True)) for labels in product(*(q.answers for q in model.questions)))
    weights = (posteriors(each.law(codes, budget), level) for each in (weigher, independent))
    yield from map(Pattern, answers, *weights, *counts.reshape(2, -1))


def _remarks(model: Model, questions: list[QuestionSummary]) -> Iterator[str]:
    if unused := [f"{question.unused:,.0f} to {question.question}" for question in questions if question.unused]:
        yield f"Answers not used in the tree, because an earlier question was unanswered: {', '.join(unused)}."
    for state, name in enumerate(("diseased", "healthy")):
        if silent := [model.questions[f.question].name for f in model.contrast.factors if not f.margin[state].any()]:
            yield f"No {name} patient answered {', '.join(silent)}, so only the prior says how they would."
    last = model.contrast.factors[-1]
    if model.dependence is Dependence.FULL and last.contexts:
        counts = last.contexts[0].counts
        if (empty := int((counts == 0).any(axis=0).sum())) > counts[0].size / 2:
            yield (
                f"{empty:,} of the {counts[0].size:,} patterns were never seen in one of the states. Their weights "
                "and the diagnosability rest largely on the prior; fewer questions or a learned model would do better."
            )
