"""Studies, policies and patients as messages, with their input rules."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from evidence_service.arrays import Floats
from evidence_service.inputs import credibility, given
from evidence_service.models.decisions import UNBOUNDED, Patients, Policy
from evidence_service.models.messages import MAX_QUESTIONS, MAX_REPLY_BYTES, read_codes, read_doubles, require
from evidence_service.models.records import Question
from evidence_service.models.storage import read_model
from evidence_service.models.studies import Evidence, Study
from indicant_api.evidence.v1 import patients_pb2, quantities_pb2
from service_runtime.errors import InvalidInput, LimitExceeded

MAX_MODELS = 500
"""In one request: every setting of every study."""
MAX_K = 100
LOADED_PROFILES = 16
SCORE_BYTES = 42
"""Of a reply, for each patient; each disease takes 8 more."""

PREVALENCE_RULE = "must be above 0 and below 1, such as 0.3 for 30%"


def read_evidence(studies: Sequence[patients_pb2.Study]) -> Evidence:
    if sum(len(study.settings) for study in studies) > MAX_MODELS:
        raise LimitExceeded(f"the studies may hold at most {MAX_MODELS} models and tables in all")
    return _load(tuple(study.SerializeToString() for study in studies))


@lru_cache(maxsize=LOADED_PROFILES)
def _load(serialized: tuple[bytes, ...]) -> Evidence:
    studies: list[Study] = []
    names: set[str] = set()
    for place, message in enumerate(map(patients_pb2.Study.FromString, serialized)):
        studies.append(_read_study(message, f"studies[{place}]"))
        for name, _ in studies[-1].settings[0].questions:
            if name in names:
                raise InvalidInput(f"studies[{place}]", f"{name} is also in an earlier study, and would count twice")
            names.add(name)
        if len(names) > MAX_QUESTIONS:
            raise LimitExceeded(f"the studies may have at most {MAX_QUESTIONS} questions in all")
    return Evidence(studies)


def _read_study(message: patients_pb2.Study, field: str) -> Study:
    settings = [read_model(model, f"{field}.settings[{place}]") for place, model in enumerate(message.settings)]
    if not settings:
        raise InvalidInput(f"{field}.settings", "must hold a model")
    stated = message.settings[0].questions
    if len(settings) > 1 and any(len(m.questions) > 1 or m.questions != settings[0].questions for m in settings):
        raise InvalidInput(
            f"{field}.settings", "several settings must each have the same one question, with the same answers"
        )
    if any(model.questions[0].cuts != stated[0].cuts for model in message.settings):
        raise InvalidInput(f"{field}.settings", "several settings must cut their question at the same points")
    return Study.of(message.name, *settings)


def read_policy(message: patients_pb2.Policy) -> Policy:
    k, k_prime = given(message, "k"), given(message, "k_prime")
    for name, value in ("k", k), ("k_prime", k_prime):
        if value is not None and not 0 <= value <= MAX_K:
            raise InvalidInput(f"policy.{name}", f"must be from 0 to {MAX_K} standard deviations")
    thresholds = _range(message.thresholds, "policy.thresholds") if message.HasField("thresholds") else None
    return Policy(
        thresholds, credibility(given(message, "level"), "policy.level"), message.independent_studies, k, k_prime
    )


def _range(message: quantities_pb2.Interval, field: str) -> tuple[float, float]:
    lower, upper = given(message, "lower"), given(message, "upper")
    if lower is None or upper is None:
        raise InvalidInput(field, "must be given, with a lower and an upper limit")
    if not (0 <= lower <= 1 and 0 <= upper <= 1):
        raise InvalidInput(field, "must lie between 0 and 1, such as 0.3 for 30%")
    if lower > upper:
        raise InvalidInput(field, "must have the lower limit first")
    return lower, upper


def _prevalence(policy: patients_pb2.Policy) -> Floats:
    lower, upper = _range(policy.prevalence, "policy.prevalence")
    if not 0 < (lower + upper) / 2 < 1:
        raise InvalidInput("policy.prevalence", PREVALENCE_RULE)
    return np.array([[lower], [(lower + upper) / 2], [upper]])


def read_patient(request: patients_pb2.AssessRequest, questions: Sequence[Question]) -> Patients:
    codes = np.zeros((len(questions), 1), np.uint8)
    places = {question.name: place for place, question in enumerate(questions)}
    for name, answer in sorted(request.findings.items()):
        if name not in places:
            raise InvalidInput(
                "findings", f"one is not a question of the studies, which have: {', '.join(places) or 'none'}"
            )
        answers = questions[places[name]].answers
        if answer not in answers:
            raise InvalidInput(f"findings[{name}]", f"is not a known answer; those are: {', '.join(answers)}")
        codes[places[name]] = answers.index(answer) + 1
    bounds = np.array(_range(request.bounds, "bounds"))[:, None] if request.HasField("bounds") else UNBOUNDED
    return Patients(codes, _prevalence(request.policy), bounds, np.array([request.other_findings]))


def read_costs(costs: Mapping[str, float]) -> dict[str, float]:
    for name, cost in costs.items():
        if not 0 < cost < math.inf:
            raise InvalidInput(f"costs[{name}]", "must be a finite number above 0")
    return dict(costs)


def read_disease_prevalences(request: patients_pb2.ScoreRequest, evidence: Evidence) -> Floats:
    prevalences = np.array(request.disease_prevalences)
    if not len(prevalences):
        return prevalences
    diseases = [len(model.diseases) for study, _ in evidence.parts for model in study.settings]
    if diseases != [len(prevalences)]:
        raise InvalidInput(
            "disease_prevalences", "needs a single model that tells diseases apart, and one value for each"
        )
    if request.prevalence:
        raise InvalidInput("prevalence", "cannot be given together with disease_prevalences")
    if not ((prevalences > 0).all() and prevalences.sum() < 1):
        raise InvalidInput("disease_prevalences", "must each be above 0, and add up to less than 1")
    return prevalences


def read_patients(request: patients_pb2.ScoreRequest, questions: Sequence[Question], diseases: Floats) -> Patients:
    columns, others = list(request.answers), np.frombuffer(request.other_findings, np.uint8)
    count = (
        len(columns[0]) if columns else max(len(others), len(request.bound_lower) // 8, len(request.prevalence) // 8)
    )
    if count > (most := MAX_REPLY_BYTES // (SCORE_BYTES + 8 * len(diseases))):
        raise LimitExceeded(f"one call scores at most {most:,} patients; send them in chunks")
    if len(others) not in (0, count) or others.max(initial=0) > 1:
        raise InvalidInput("other_findings", f"must be empty or hold {count} bytes, each 0 or 1")
    if (own := read_doubles(request.prevalence, count, "prevalence")) is not None:
        require((own > 0) & (own < 1), "prevalence", PREVALENCE_RULE)
        prevalence = np.broadcast_to(own, (3, count))
    else:
        prevalence = np.full((3, 1), diseases.sum()) if len(diseases) else _prevalence(request.policy)
    codes = read_codes(columns, questions, count, "answers")
    return Patients(codes, prevalence, _bounds(request, count), others > 0 if others.any() else np.array([False]))


def _bounds(request: patients_pb2.ScoreRequest, count: int) -> Floats:
    lower = read_doubles(request.bound_lower, count, "bound_lower")
    upper = read_doubles(request.bound_upper, count, "bound_upper")
    if lower is None and upper is None:
        return UNBOUNDED
    if lower is None or upper is None:
        raise InvalidInput("bound_lower", "must be given together with bound_upper")
    require(
        (lower >= 0) & (lower <= upper) & (upper <= 1), "bound_lower", "the bounds must be in order between 0 and 1"
    )
    return np.array([lower, upper])
