"""The calls on models and patients."""

from collections.abc import Iterator
from itertools import chain

from evidence_service.inputs import credibility, given
from evidence_service.models import bedside, enclosure, fitting, requests, scoring
from evidence_service.models.diseases import AnyDisease
from evidence_service.models.messages import read_records, reply
from evidence_service.models.model import Dependence
from evidence_service.models.storage import read_model, write_model
from evidence_service.models.summary import summarise
from indicant_api.evidence.v1 import models_pb2, patients_pb2
from service_runtime.budget import Budget
from service_runtime.errors import InvalidInput


def fit(stream: Iterator[models_pb2.FitRequest], budget: Budget) -> models_pb2.FitResponse:
    first = next(stream, models_pb2.FitRequest())
    design, level = first.design, credibility(given(first, "level"))
    if int(design.dependence) not in list(Dependence):
        raise InvalidInput("design.dependence", "must be full, none, learned or unspecified")
    records = read_records(design, chain([first.records], map(_later_records, stream)), budget)
    diseases = len(design.states.diseased) if design.each_disease else 0
    model = fitting.fit(records, Dependence(design.dependence), diseases, budget)
    stored, summary = write_model(model, design), summarise(model, level, budget)
    if records.skipped:
        summary.remarks.append(
            f"Patients left out for want of a diagnosis: {records.skipped:,.0f}. "
            "If the answers decided who was verified, the weights are biased."
        )
    return reply(models_pb2.FitResponse, model=stored, summary=summary)


def _later_records(request: models_pb2.FitRequest) -> models_pb2.Records:
    if request.HasField("design") or request.HasField("level"):
        raise InvalidInput("design", "the design and the level belong in the first message only")
    return request.records


def describe(request: models_pb2.DescribeRequest, budget: Budget) -> models_pb2.DescribeResponse:
    summary = summarise(read_model(request.model, "model"), credibility(given(request, "level")), budget)
    return reply(models_pb2.DescribeResponse, summary=summary)


def assess(request: patients_pb2.AssessRequest, budget: Budget) -> patients_pb2.AssessResponse:
    evidence, policy = requests.read_evidence(request.studies), requests.read_policy(request.policy)
    patient, costs = requests.read_patient(request, evidence.questions), requests.read_costs(request.costs)
    return reply(patients_pb2.AssessResponse, **bedside.assess(evidence, patient, policy, costs, budget)._asdict())


def score(request: patients_pb2.ScoreRequest, budget: Budget) -> patients_pb2.ScoreResponse:
    evidence, policy = requests.read_evidence(request.studies), requests.read_policy(request.policy)
    diseases = requests.read_disease_prevalences(request, evidence)
    patients = requests.read_patients(request, evidence.questions, diseases)
    mixture = AnyDisease(evidence.parts[0][0], diseases) if len(diseases) else None
    scores = scoring.score(mixture or evidence, patients, policy, budget)
    response = patients_pb2.ScoreResponse()
    for name, column in scores._asdict().items():
        setattr(response, name, column.tobytes())
    if mixture:
        shares = mixture.shares(patients.codes, policy.level, budget)
        response.disease_probabilities.extend((share * scores.probability).tobytes() for share in shares)
    return response


def enclose(request: patients_pb2.EncloseRequest, budget: Budget) -> patients_pb2.EncloseResponse:
    studies = [study for study, _ in requests.read_evidence(request.studies).parts]
    intervals = list(enclosure.enclose(studies, credibility(given(request, "level")), budget))
    return reply(patients_pb2.EncloseResponse, intervals=intervals)
