"""One patient: the verdict, what each finding and each study gave to it, and what to ask next."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from evidence_service.models.decisions import UNBOUNDED, Decision, Patients, Policy, Verdicts, judge
from evidence_service.models.model import Dependence
from evidence_service.models.patterns import Codes
from evidence_service.models.studies import Evidence, Study
from evidence_service.models.weighing import GUARDED, Posterior
from service_runtime.budget import Budget


class Estimate(NamedTuple):
    probability: float
    lower: float
    upper: float
    weight: Posterior


class FindingWeight(NamedTuple):
    question: str
    answer: str
    study: str
    given: list[str]
    weight: Posterior
    guarded: bool


class StudyEstimate(NamedTuple):
    study: str
    estimate: Estimate
    settings: list[Estimate]


class Outcome(NamedTuple):
    answer: str
    chance: float
    probability: float
    decision: int


class NextQuestion(NamedTuple):
    question: str
    diagnosability: float
    settles: float | None
    cost: float
    outcomes: list[Outcome]
    assumes_independence: bool


class Assessment(NamedTuple):
    estimate: Estimate
    decision: int
    basis: int
    weights: list[FindingWeight]
    studies: list[StudyEstimate]
    next: list[NextQuestion]
    remarks: list[str]


def assess(
    evidence: Evidence, patient: Patients, policy: Policy, costs: Mapping[str, float], budget: Budget
) -> Assessment:
    def estimate_of(part: Evidence, rows: slice) -> Estimate:
        return _estimate(
            judge(part, patient._replace(codes=patient.codes[rows]), policy._replace(thresholds=None), 0, budget)
        )

    verdict = judge(evidence, patient, policy, 0, budget)
    estimate, decision = _estimate(verdict), int(verdict.decision[0])
    used = [(study, rows) for study, rows in evidence.parts if patient.codes[rows].any()]
    weights: list[FindingWeight] = []
    studies, remarks = [], list[str]()
    for study, rows in used:
        alone = estimate if len(used) == 1 else estimate_of(study.alone, rows)
        settings = [estimate_of(setting, rows) for setting in study.each_setting] if len(study.settings) > 1 else []
        studies.append(StudyEstimate(study.name, alone, settings))
        weights += _finding_weights(study, patient.codes[rows, 0], alone.weight, policy.level, budget)
        remarks += _guard_remarks(study, patient.codes[rows, 0], budget)
    still_open = decision in (Decision.NONE, Decision.SEEK_EVIDENCE)
    next_questions = (
        _next_questions(evidence, patient, estimate.probability, policy, costs, budget) if still_open else []
    )
    return Assessment(estimate, decision, int(verdict.basis[0]), weights, studies, next_questions, remarks)


def _estimate(verdict: Verdicts) -> Estimate:
    weights = verdict.weights
    weight = Posterior(weights.mean[0], weights.sd[0], weights.lower[0], weights.upper[0])
    return Estimate(verdict.probability[0], verdict.lower[0], verdict.upper[0], weight)


def _finding_weights(
    study: Study, answers: Codes, total: Posterior, level: float, budget: Budget
) -> Iterator[FindingWeight]:
    weigher, questions = study.weighers[0], study.settings[0].questions
    answered = [question for question in weigher.order if answers[question]]
    weights = [total] if len(answered) == 1 else weigher.answer_weights(answers, level, budget)
    learned = study.settings[0].dependence is Dependence.LEARNED  # its weights are already those that count
    any_guarded = not learned and all(_guards(study, answers, budget))
    for question, weight in zip(answered, weights, strict=True):
        context = weigher.context(answers, question)
        given = [questions[earlier].name for earlier in context]
        so_far = answers * np.isin(np.arange(len(answers)), [*context, question])
        guarded = any_guarded and all(_guards(study, so_far, budget))
        name, labels = questions[question]
        yield FindingWeight(name, labels[answers[question] - 1], study.name, given, weight, guarded)


def _guards(study: Study, answers: Codes, budget: Budget) -> Iterator[bool]:
    """In each setting, whether something in these answers is left uncounted."""
    return (weigher.weigh(answers[:, None], budget)[0, GUARDED] > 0 for weigher in study.weighers)


def _guard_remarks(study: Study, answers: Codes, budget: Budget) -> Iterator[str]:
    if any(_guards(study, answers, budget)):
        where = f" in {study.name}" if study.name else ""
        yield (
            f"An answer, or this combination of answers, was never seen{where} among the diseased or never among the "
            "healthy. Only the prior would count it in favour of that state, so it was not counted, and the interval "
            "was widened to hold the result."
        )


def _next_questions(
    evidence: Evidence,
    patient: Patients,
    probability: float,
    policy: Policy,
    costs: Mapping[str, float],
    budget: Budget,
) -> list[NextQuestion]:
    """Best first. The bounds after an answer are not known here, so the estimate decides each outcome."""
    answers = patient.codes[:, 0]
    unanswered = np.flatnonzero(answers == 0).tolist()
    changes = [(place, code + 1) for place in unanswered for code in range(len(evidence.questions[place].answers))]
    if not changes:
        return []
    places, new_codes = np.transpose(changes)
    codes = np.repeat(patient.codes, len(changes), axis=1)
    codes[places, np.arange(len(changes))] = new_codes
    supposed = Patients(codes, patient.prevalence, UNBOUNDED, np.array([False]))
    after = judge(evidence, supposed, policy._replace(independent_studies=True), math.inf, budget)
    results = zip(after.probability.tolist(), after.decision.tolist(), strict=True)
    ranked = []
    for study, rows in evidence.parts:
        elsewhere = bool(patient.other_findings[0] or answers[: rows.start].any() or answers[rows.stop :].any())
        for place in np.flatnonzero(answers[rows] == 0).tolist():
            budget.check()
            name, labels = study.settings[0].questions[place]
            chances, diagnosability = study.prospect(answers[rows], place)
            predictive = (probability * chances[0] + (1 - probability) * chances[1]).tolist()
            outcomes = [
                Outcome(label, chance, *next(results)) for label, chance in zip(labels, predictive, strict=True)
            ]
            settling = sum(outcome.chance for outcome in outcomes if outcome.decision != Decision.SEEK_EVIDENCE)
            settles = min(settling, 1.0) if policy.thresholds else None
            ranked.append(NextQuestion(name, diagnosability, settles, costs.get(name, 1.0), outcomes, elsewhere))
    return sorted(ranked, key=_merit, reverse=True)


def _merit(question: NextQuestion) -> tuple[float, float]:
    return float(f"{(question.settles or 0) / question.cost:.10g}"), question.diagnosability
