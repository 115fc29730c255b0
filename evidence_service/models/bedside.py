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
    def estimate_of(setting: Evidence, rows: slice) -> Estimate:
        return _estimates(judge(setting, patient._replace(codes=patient.codes[rows]), policy, 0, budget))[0]

    used = [(study, rows) for study, rows in evidence.parts if patient.codes[rows].any()]
    codes = np.zeros((len(patient.codes), 1 + len(used)), np.uint8)  # the whole patient, then each study's part alone
    for column, (_, rows) in enumerate(used, 1):
        codes[rows, 0] = codes[rows, column] = patient.codes[rows, 0]
    verdict = judge(evidence, patient._replace(codes=codes), policy, 0, budget)
    (estimate, *each_alone), decision = _estimates(verdict), int(verdict.decision[0])
    weights: list[FindingWeight] = []
    studies, remarks = [], []
    for (study, rows), alone, guarded in zip(used, each_alone, verdict.weights.guarded[1:] > 0, strict=True):
        settings = [estimate_of(setting, rows) for setting in study.each_setting] if len(study.settings) > 1 else []
        studies.append(StudyEstimate(study.name, alone, settings))
        weights += _finding_weights(study, codes[rows, 0], alone.weight, bool(guarded), policy.level, budget)
        if guarded:
            remarks.append(_guard_remark(study))
    still_open = decision in (Decision.NONE, Decision.SEEK_EVIDENCE)
    next_questions = (
        _next_questions(evidence, patient, estimate.probability, policy, costs, budget) if still_open else []
    )
    return Assessment(estimate, decision, int(verdict.basis[0]), weights, studies, next_questions, remarks)


def _estimates(verdicts: Verdicts) -> list[Estimate]:
    weights = verdicts.weights
    fields = (
        verdicts.probability,
        verdicts.lower,
        verdicts.upper,
        weights.mean,
        weights.sd,
        weights.lower,
        weights.upper,
    )
    return [Estimate(p, lower, upper, Posterior(*weight)) for p, lower, upper, *weight in np.transpose(fields).tolist()]


def _finding_weights(
    study: Study, answers: Codes, total: Posterior, any_guarded: bool, level: float, budget: Budget
) -> Iterator[FindingWeight]:
    weigher, questions = study.weighers[0], study.settings[0].questions
    answered = [question for question in weigher.order if answers[question]]
    weights = [total] if len(answered) == 1 else weigher.answer_weights(answers, level, budget)
    learned = study.settings[0].dependence is Dependence.LEARNED  # its weights are already those that count
    for question, weight in zip(answered, weights, strict=True):
        context = weigher.context(answers, question)
        given = [questions[earlier].name for earlier in context]
        guarded = any_guarded and not learned and _always_guarded(study, answers, [*context, question], budget)
        name, labels = questions[question]
        yield FindingWeight(name, labels[answers[question] - 1], study.name, given, weight, guarded)


def _always_guarded(study: Study, answers: Codes, questions: list[int], budget: Budget) -> bool:
    """Whether, in every setting, something in the answers to these questions is left uncounted."""
    codes = np.zeros((len(answers), 1), np.uint8)
    codes[questions, 0] = answers[questions]
    return all(weigher.weigh(codes, budget)[0, GUARDED] > 0 for weigher in study.weighers)


def _guard_remark(study: Study) -> str:
    where = f" in {study.name}" if study.name else ""
    return (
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
