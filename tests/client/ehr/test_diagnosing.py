"""From FHIR to a diagnosis and back to a RiskAssessment, in Python and on the command line."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from indicant.diagnosis import diagnose
from indicant.ehr import diagnose_fhir
from indicant.errors import InputError
from tests.client.agreement import assert_agree
from tests.client.ehr.synthetic import NEGATIVE, NOW, bundle, condition, observation, quantity, troponin

PATIENT = bundle(
    troponin(quantity(60), id="t"),
    observation(id="s", time="2025-06-01"),
    observation(NEGATIVE, id="wrong", status="entered-in-error"),
    condition(id="c", clinical="resolved"),
)


def test_the_diagnosis_is_that_of_the_same_findings_typed(services, profile):
    read = diagnose_fhir(services, profile, PATIENT, as_of=datetime(2025, 6, 10, 12, tzinfo=UTC), prevalence=0.2)
    typed = diagnose(services, profile, {"Troponin": 60, "Swab": "positive"}, prevalence=0.2).to_dict()
    assert {key: read.to_dict()[key] for key in typed} == typed
    assert (read.patient, read.as_of) == ("Patient/p", NOW)


def test_the_reader_sees_each_date_and_each_reason(embedded, profile):
    lines = [line.split() for line in str(diagnose_fhir(embedded, profile, PATIENT, as_of=NOW)).splitlines()]
    assert ["Swab", "positive", "2025-06-01", "Observation/s"] in lines
    assert ["Swab", "2025-06-10T08:00:00Z", "Observation/wrong", "its", "status", "is", "entered-in-error"] in lines
    assert ["Pain", "undated", "Condition/c", "it", "is", "confirmed,", "but", "no", "longer", "active"] in lines


def test_the_headline_counts_the_questions_left_open_by_unusable_results(embedded, profile):
    def headline(*results):
        return diagnose_fhir(embedded, profile, bundle(observation(), *results), as_of=NOW).headline()

    wrong_unit = troponin(quantity(9, "ug/L"))
    assert headline(observation(NEGATIVE, status="entered-in-error")) == headline()
    assert headline(wrong_unit, wrong_unit) == f"{headline()}; 1 finding unusable"
    assert headline(wrong_unit, condition(clinical="resolved")) == f"{headline()}; 2 findings unusable"


@pytest.mark.parametrize(("prevalence", "words"), [(None, "be 30.0%."), ((0.2, 0.4), "be 20.0% to 40.0%.")])
def test_the_risk_assessment_says_what_its_numbers_rest_on(embedded, profile, prevalence, words):
    risk = diagnose_fhir(embedded, profile, observation(), prevalence=prevalence).to_risk_assessment()
    estimated, bounded = (prediction["rationale"] for prediction in risk["prediction"])
    assert (words in estimated, "95% credibility" in bounded, "knowledge" in bounded) == (True, True, False)


def test_no_usable_result_gives_no_decision_and_no_risk_assessment(embedded, profile):
    result = diagnose_fhir(embedded, profile, observation(status="preliminary"))
    assert (result.findings, result.decision, len(result.passed_over)) == ({}, None, 1)
    with pytest.raises(InputError, match="no usable result"):
        result.to_risk_assessment()
    with pytest.raises(InputError, match="names no patient"):
        diagnose_fhir(embedded, profile, observation(subject=None)).to_risk_assessment()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "truncated"),
        (b"<Bundle/>", "JSON is malformed"),
        (b"[]", "Expected `object`"),
        (b'{"resourceType": "Observation", "valueInteger": NaN}', "JSON is malformed"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"resourceType": "OperationOutcome"}', "OperationOutcome"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_named(embedded, profile, tmp_path, content, message):
    (tmp_path / "bad.json").write_bytes(content)
    with pytest.raises(InputError, match=rf"bad\.json: .*{message}"):
        diagnose_fhir(embedded, profile, tmp_path / "bad.json")


@pytest.mark.parametrize("as_of", ["yesterday", "", "0000", 2025])
def test_a_bad_time_is_refused(embedded, profile, as_of):
    with pytest.raises(InputError, match="as_of"):
        diagnose_fhir(embedded, profile, PATIENT, as_of=as_of)


def test_the_risk_assessment_is_in_percent(embedded, profile, cli, tmp_path):
    result = diagnose_fhir(embedded, profile, PATIENT, as_of=NOW)
    (tmp_path / "p.json").write_text(json.dumps(PATIENT), "utf-8-sig")
    printed = cli("diagnose", profile.path, "--fhir", tmp_path / "p.json", "--as-of", NOW, "--risk-assessment")
    risk = json.loads(printed.stdout)
    assert_agree(risk, result.to_risk_assessment(), accuracy=1e-7)  # in percent
    assert risk["subject"] == {"reference": "Patient/p"}
    assert risk["basis"] == [{"reference": "Observation/t"}, {"reference": "Observation/s"}]
    assert "independent" in risk["prediction"][0]["rationale"]
    for prediction, interval in zip(risk["prediction"], (result.estimate, result.bounds), strict=True):
        low, high = (prediction["probabilityRange"][end] for end in ("low", "high"))
        assert (low["value"] / 100, high["value"] / 100) == pytest.approx((interval.lower, interval.upper))
        assert 0 <= low["value"] <= high["value"] <= 100
        assert {(end["system"], end["code"]) for end in (low, high)} == {("http://unitsofmeasure.org", "%")}


def test_two_outside_validators_accept_the_risk_assessments(embedded, profile, node_modules):
    subjects = [{"reference": "urn:uuid:0b9e8f0a-51c3-4b5e-8a3c-6d1f7e2c9a10"}, {"identifier": {"value": "007"}}]
    charts = [PATIENT, condition("refuted"), *(observation(subject=subject) for subject in subjects)]
    risks = [diagnose_fhir(embedded, profile, fhir, as_of=NOW).to_risk_assessment() for fhir in charts]
    risks.append(diagnose_fhir(embedded, profile, observation(), prevalence=1e-9).to_risk_assessment())
    not_percent = json.loads(json.dumps(risks[0]).replace('"code": "%"', '"code": "1"'))
    validated = subprocess.run(
        ["node", Path(__file__).with_name("validate.cjs")],
        input=json.dumps([*risks, not_percent, risks[0] | {"status": "done"}]),
        env={**os.environ, "NODE_PATH": str(node_modules)},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    *ours, wrong_unit, wrong_code = json.loads(validated.stdout)
    assert ours == [{"medplum": [], "fhir": []}] * len(risks)
    assert wrong_unit["medplum"]
    assert wrong_code["fhir"]


def test_reading_fhir_imports_no_extra():
    check = "import sys, indicant.ehr; print(*{'polars', 'grpc', 'jwt', 'starlette', 'uvicorn'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", check], capture_output=True, check=True).stdout.strip() == b""
