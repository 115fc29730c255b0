"""DiagnosisService: between messages and the client's `diagnose`."""

import json
from functools import partial

from indicant.diagnosis import Diagnosis, diagnose
from indicant.ehr.bindings import require_codes
from indicant.ehr.bundles import entries, parse_json
from indicant.ehr.charts import read_chart
from indicant.ehr.diagnosing import diagnose_chart
from indicant.ehr.gateway.catalogue import Catalogue
from indicant.ehr.times import Clock
from indicant.transport import Services
from indicant_api.diagnosis.v1 import diagnosis_pb2 as messages
from service_runtime.budget import Budget
from service_runtime.errors import InvalidInput
from service_runtime.service import Service


def diagnosis_service(services: Services, catalogue: Catalogue) -> Service:
    return Service(
        messages.DESCRIPTOR.services_by_name["DiagnosisService"],
        {"ListProfiles": partial(_list_profiles, catalogue), "Diagnose": partial(_diagnose, services, catalogue)},
    )


def _list_profiles(catalogue: Catalogue, _: messages.ListProfilesRequest, __: Budget) -> messages.ListProfilesResponse:
    response = messages.ListProfilesResponse()
    for name, fitted, bindings in catalogue:
        title, disease = fitted.profile.title, fitted.profile.disease
        response.profiles.add(name=name, title=title, disease=disease, questions=fitted.questions, codes=list(bindings))
    return response


def _diagnose(
    services: Services, catalogue: Catalogue, request: messages.DiagnoseRequest, budget: Budget
) -> messages.DiagnoseResponse:
    _, fitted, bindings = catalogue[request.profile]
    prevalence = _prevalence(request)
    with services.serving(budget) as bound:
        if not request.HasField("fhir"):
            if request.HasField("as_of"):
                raise InvalidInput("as_of", "applies only to `fhir`")
            return _response(diagnose(bound, fitted.profile, dict(request.findings), prevalence=prevalence))
        if request.findings:
            raise InvalidInput("findings", "cannot be given together with `fhir`")
        require_codes(bindings)
        clock = Clock(request.as_of if request.HasField("as_of") else None)
        chart = read_chart(entries(parse_json(request.fhir, "fhir"), "fhir"), bindings, clock, "fhir")
        diagnosis = diagnose_chart(bound, fitted.profile, chart, clock, prevalence)
    response = _response(diagnosis)
    if chart.patient and chart.used:
        response.risk_assessment = json.dumps(diagnosis.to_risk_assessment())
    return response


def _prevalence(request: messages.DiagnoseRequest) -> tuple[float, float] | None:
    if not request.HasField("prevalence"):
        return None
    if not (request.prevalence.HasField("lower") and request.prevalence.HasField("upper")):
        raise InvalidInput("prevalence", "needs both `lower` and `upper`")
    return request.prevalence.lower, request.prevalence.upper


def _response(diagnosis: Diagnosis) -> messages.DiagnoseResponse:
    """The message has the JSON's fields; only the words of its enums differ."""
    fields = diagnosis.to_dict()
    for decided in [fields, *(outcome for question in fields["next"] for outcome in question["outcomes"])]:
        for enum in decided.keys() & {"decision", "basis"}:
            decided[enum] = f"{enum}_{decided[enum] or 'unspecified'}".upper()
    return messages.DiagnoseResponse(**fields)
