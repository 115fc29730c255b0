"""Asking both services about patients."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from indicant.diagnosis.fitted import FittedProfile, fit_profile
from indicant.diagnosis.profile import Prevalence, Profile
from indicant.diagnosis.result import Diagnosis, PatientBounds
from indicant.errors import InputError, Problem
from indicant.files.cells import Unreadable, fold
from indicant.files.text import FilePath
from indicant.results import Interval
from indicant.transport import Services
from indicant_api.coherence.v1.coherence_pb2 import BoundsResponse
from indicant_api.evidence.v1 import quantities_pb2
from indicant_api.evidence.v1.patients_pb2 import AssessRequest, AssessResponse, FindingWeight

Findings = Mapping[str, object] | Iterable[tuple[str, object]]

QUERIES_A_CALL = 64
NARROWED_PAIRS = 2


def diagnose(
    services: Services, profile: Profile | FilePath, findings: Findings, *, prevalence: Prevalence | None = None
) -> Diagnosis:
    """What one patient's findings say: an estimate, guaranteed bounds, a decision and the next question.

    `findings` maps questions to raw answers, such as `{"Test1": "positive", "Age": 52}`. `prevalence`, a probability
    or a pair of limits, replaces the profile's.
    """
    fitted = fit_profile(services, profile)
    profile, answers = fitted.profile, _answers(fitted, findings)
    fitted.check_prevalence(services, prevalence)
    query = fitted.vocabulary.query(answers.items())
    [bounds] = _read_bounds(fitted, services.call(fitted.bounds_request([query], prevalence), BoundsResponse))
    if bounds is None:
        raise InputError("findings", "the profile's knowledge says that these findings cannot occur together")

    weighable = [question.name for question in fitted.questions[: fitted.weighed]]
    weighed = {name: answers[name] for name in weighable if name in answers}
    request = AssessRequest(
        findings=weighed,
        policy=fitted.policy(prevalence),
        bounds=quantities_pb2.Interval(lower=bounds.lower, upper=bounds.upper),
        other_findings=len(weighed) < len(answers),
        costs={name: fitted.entries[name].cost for name in weighable if name in fitted.entries},
    )
    response = fitted.assess(services, request)
    return Diagnosis.from_message(
        response,
        title=profile.title or profile.disease,
        disease=profile.disease,
        findings=answers,
        prevalence=Interval.from_message(request.policy.prevalence),
        thresholds=Interval.from_message(request.policy.thresholds) if profile.thresholds else None,
        level=profile.level,
        bounds=bounds,
        knowledge=bool(profile.knowledge.strip()),
        unweighed=tuple(name for name in answers if name not in weighed),
        narrowing=() if fitted.states_independence else tuple(_narrowing(fitted, response)),
    )


def bound_patients(
    services: Services, fitted: FittedProfile, patients: Sequence[Sequence[int]], prevalence: Prevalence | None = None
) -> list[PatientBounds | None]:
    """The bounds for each row of answer codes, or None where the knowledge rules the findings out."""
    fitted.check_prevalence(services, prevalence)
    queries = [
        fitted.vocabulary.query(
            (q.name, q.answers[code - 1]) for q, code in zip(fitted.questions, codes, strict=True) if code
        )
        for codes in patients
    ]
    starts = range(0, len(queries), QUERIES_A_CALL)
    requests = (fitted.bounds_request(queries[start : start + QUERIES_A_CALL], prevalence) for start in starts)
    return [bounds for response in services.map(requests, BoundsResponse) for bounds in _read_bounds(fitted, response)]


def _read_bounds(fitted: FittedProfile, response: BoundsResponse) -> list[PatientBounds | None]:
    fitted.require_coherent(response.judgement)
    return [None if bound.impossible else PatientBounds.from_message(bound) for bound in response.bounds]


def _answers(fitted: FittedProfile, findings: Findings) -> dict[str, str]:
    """The findings that are not missing, spelled and ordered as the profile's questions."""
    given = findings.items() if hasattr(findings, "items") else findings
    pairs = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise InputError("findings", 'must map questions to answers, as in {"Test1": "positive"}')
    answers: dict[str, str | None] = {}
    problems = []
    for name, raw in pairs:
        coder = fitted.coders.get(fold(name))
        if coder is None:
            known = ", ".join(question.name for question in fitted.questions)
            problems.append(Problem(str(name), f"is not one of the profile's questions: {known}"))
        elif coder.name in answers:
            problems.append(Problem(coder.name, "is answered twice"))
        else:
            try:
                answers[coder.name] = coder.answer(raw)
            except Unreadable as error:
                problems.append(Problem(coder.name, f"the value {error.cause}"))
    if problems:
        raise InputError(*problems[0], *problems[1:])
    return {question.name: answer for question in fitted.questions if (answer := answers.get(question.name))}


def _narrowing(fitted: FittedProfile, response: AssessResponse) -> Iterator[str]:
    """Lines that the knowledge lacks, and that would tie each study's findings to the next one's."""
    firsts: dict[str, FindingWeight] = {}
    for weight in response.weights:
        firsts.setdefault(weight.study, weight)
    for pair in list(pairwise(firsts.values()))[:NARROWED_PAIRS]:
        yield from (line for line in fitted.vocabulary.dependence(*pair) if line not in fitted.profile.knowledge)
