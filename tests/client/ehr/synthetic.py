"""Synthetic FHIR resources, and a profile that reads them."""

NOW = "2025-06-10T12:00:00Z"
SNOMED = "http://snomed.info/sct"
TESTS = "http://example.org/tests"
HL7 = "http://terminology.hl7.org/CodeSystem"
POSITIVE, NEGATIVE = (
    {"valueCodeableConcept": {"coding": [{"system": SNOMED, "code": code}]}} for code in ("10828004", "260385009")
)

RECORDS = """state,Troponin,Grade,n
ill,5,1,10
ill,30,2,20
ill,90,3,60
well,5,1,70
well,30,2,15
well,90,3,5
"""
PROFILE = f"""
title = "Synthetic disease"
disease = "Ill"
prevalence = 0.3
thresholds = [0.1, 0.7]

[[study]]
records = "records.csv"
disease = "state=ill"
count = "n"
cut = "Troponin=14,52"
missing = "Troponin=9999"

[[study]]
question = "Swab"
tp = 90
fn = 10
fp = 5
tn = 95

[[study]]
question = "Pain"
tp = 60
fn = 40
fp = 30
tn = 70

[question.Troponin]
codes = ["{TESTS}|troponin"]
unit = "ng/L"
max_age = "P1D"

[question.Grade]
codes = ["{TESTS}|grade"]

[question.Swab]
codes = ["{TESTS}|swab", "http://example.org/other|swab"]
values = {{ positive = ["{TESTS}|growth"], no = ["{TESTS}|sterile"] }}

[question.Pain]
codes = ["{SNOMED}|29857009"]
"""


def write_profile(folder, text=PROFILE, name="synthetic"):
    (folder / "records.csv").write_text(RECORDS)
    (folder / f"{name}.toml").write_text(text)
    return folder / f"{name}.toml"


def concept(system, *codes):
    return {"coding": [{"system": system, "code": code} for code in codes]}


def interpreted(*codes):
    return {"interpretation": [concept(f"{HL7}/v3-ObservationInterpretation", code) for code in codes]}


def quantity(value, unit="ng/L", **more):
    return {"valueQuantity": {"value": value, "system": "http://unitsofmeasure.org", "code": unit, **more}}


def resource(kind, patient, **elements):
    """An element given as None is left out."""
    elements = {"resourceType": kind, "subject": {"reference": f"Patient/{patient}"}, **elements}
    return {name: value for name, value in elements.items() if value is not None}


def observation(value=POSITIVE, time="2025-06-10T08:00:00Z", test="swab", patient="p", **more):
    elements = {"status": "final", "code": concept(TESTS, test), "effectiveDateTime": time}
    return resource("Observation", patient, **elements | value | more)


def troponin(value, time="2025-06-10T08:00:00Z", **more):
    return observation(value, time, "troponin", **more)


def condition(verification="confirmed", clinical="active", patient="p", **more):
    elements = {
        "code": concept(SNOMED, "29857009"),
        "verificationStatus": verification and concept(f"{HL7}/condition-ver-status", verification),
        "clinicalStatus": clinical and concept(f"{HL7}/condition-clinical", clinical),
    }
    return resource("Condition", patient, **elements | more)


def bundle(*items, **more):
    """Each item is a resource, or a whole entry."""
    entries = [{"resource": item} if "resourceType" in item else item for item in items]
    return {"resourceType": "Bundle", "type": "collection", "entry": entries, **more}


def hook_call(observations, conditions=None, patient="p"):
    return {
        "hook": "patient-view",
        "hookInstance": "0b9e8f0a-51c3-4b5e-8a3c-6d1f7e2c9a10",
        "context": {"userId": "Practitioner/u", "patientId": patient},
        "prefetch": {"observations": observations, "conditions": conditions},
    }
