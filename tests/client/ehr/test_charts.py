"""Each rule that turns Observations and Conditions into findings."""

import copy
import itertools
import random
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from indicant.errors import InputError
from tests.client.ehr.synthetic import (
    HL7,
    NEGATIVE,
    POSITIVE,
    SNOMED,
    TESTS,
    bundle,
    concept,
    condition,
    interpreted,
    observation,
    quantity,
    troponin,
)

LOW, MIDDLE, HIGH = "under 14", "14 to under 52", "52 and over"
EARLIER = "2025-06-10T06:00:00Z"
MODIFIED = {"modifierExtension": [{"url": "http://example.org/negated", "valueBoolean": True}]}


def coded(system, *codes):
    return {"valueCodeableConcept": concept(system, *codes)}


def answers(chart):
    return [result.answer for result in chart.used]


def reasons(chart):
    return " | ".join(result.reason for result in chart.passed_over)


@pytest.mark.parametrize(
    ("resource", "answer"),
    [
        *((observation(status=status), "positive") for status in ("final", "amended", "corrected")),
        *((observation(coded(SNOMED, code)), "positive") for code in ("10828004", "260373001")),
        *((observation(coded(SNOMED, code)), "negative") for code in ("260385009", "260415000")),
        *((observation(interpreted(code)), "positive") for code in ("POS", "DET", "RR")),
        *((observation(interpreted(code)), "negative") for code in ("NEG", "ND", "NR")),
        (observation(coded(TESTS, "growth")), "positive"),
        (observation(coded(TESTS, "sterile", "unmapped")), "negative"),
        (observation({"valueBoolean": True}), "positive"),
        (observation({"valueBoolean": False}), "negative"),
        (observation(NEGATIVE | interpreted("POS")), "negative"),
        (observation(coded(TESTS, "unmapped") | interpreted("A", "POS")), "positive"),
        (observation(quantity(1, "1") | interpreted("NR")), "negative"),
        (observation(code=concept("http://example.org/other", "swab")), "positive"),
        (observation(time=None), "positive"),
        (observation(time="1970"), "positive"),
        (observation({"valueInteger": 2}, test="grade"), "2"),
        (observation(quantity(3.0, "{score}"), test="grade"), "3"),
        (troponin(quantity(13.99)), LOW),
        (troponin(quantity(14)), MIDDLE),
        (troponin(quantity(52)), HIGH),
        (troponin(quantity(1.234)), LOW),
        (troponin({"valueQuantity": {"value": 60, "unit": "ng/L"}}), HIGH),
        (troponin(quantity(14, comparator="<")), LOW),
        (troponin(quantity(1e-7, comparator="<=")), LOW),
        (troponin(quantity(52, comparator=">=")), HIGH),
        (troponin(quantity(10000, comparator=">")), HIGH),
        (troponin(quantity(5), "2025-06-09T12:00:00Z"), LOW),
        (troponin(quantity(5), "2025-06-10"), LOW),
        (troponin(quantity(5), None, effectiveInstant=EARLIER), LOW),
        (troponin(quantity(5), None, issued=EARLIER), LOW),
        (troponin(quantity(5), None, effectivePeriod={"start": "2025-06-08T08:00:00Z", "end": EARLIER}), LOW),
        (troponin(quantity(5), None, effectivePeriod={"start": EARLIER}), LOW),
        (condition(), "positive"),
        (condition(clinical=None), "positive"),
        (condition(clinical="relapse", abatementDateTime="2020"), "positive"),
        (condition("refuted"), "negative"),
        (condition("refuted", "inactive"), "negative"),
    ],
)
def test_a_usable_result_gives_its_answer(chart, resource, answer):
    read = chart(resource)
    assert (answers(read), read.passed_over) == ([answer], ())


@pytest.mark.parametrize(
    ("resource", "reason"),
    [
        (observation({"dataAbsentReason": concept(f"{HL7}/data-absent-reason", "error")}), "absent"),
        (observation(interpreted("POS"), dataAbsentReason={"text": "haemolysed"}), "absent"),
        (observation(interpreted("IND")), "indeterminate"),
        (observation(POSITIVE | interpreted("E")), "indeterminate"),
        (observation(coded(SNOMED, "419984006") | interpreted("POS")), "indeterminate"),
        (observation(coded(SNOMED, "10828004", "260385009")), "different answers"),
        (observation(interpreted("POS", "NEG")), "different answers"),
        (observation(coded("http://example.org/elsewhere", "10828004")), "no value or interpretation"),
        (observation({"valueString": "not positive"}), "no value or interpretation"),
        (observation({"valueInteger": 1}), "no cuts"),
        (observation({}), "no value or interpretation"),
        (observation({"valueBoolean": "false"}), "malformed"),
        (observation(**MODIFIED), "modifier extension"),
        (observation(implicitRules="http://example.org/rules"), "implicit rules"),
        (observation(time="2999-01-01"), "future"),
        (observation(time="10/06/2025"), "date cannot be read"),
        (observation(time="2025-02-30"), "date cannot be read"),
        (observation(time=None, effectivePeriod={"start": "2025-06-09", "end": "2025-06-01"}), "date cannot be read"),
        (observation(subject=None), "who it is about"),
        (troponin(quantity(0.06, "ug/L")), "its unit is ug/L, and the profile wants ng/L"),
        (troponin({"valueQuantity": {**quantity(0.06, "ug/L")["valueQuantity"], "unit": "ng/L"}}), "unit is ug/L"),
        (troponin({"valueQuantity": {"value": 60}}), "no unit"),
        (troponin({"valueInteger": 60}), "no unit"),
        (troponin(quantity(20, comparator="<")), "comparator"),
        (troponin(quantity(14, comparator="<=")), "comparator"),
        (troponin(quantity(14, comparator=">")), "comparator"),
        (troponin(quantity(60, comparator="ad")), "comparator"),
        (troponin(quantity(9999)), "missing"),
        (troponin(quantity(float("nan"))), "finite"),
        (troponin(quantity("60")), "malformed"),
        (troponin({"valueBoolean": True}), "not one of the question's answers"),
        (troponin(quantity(5), None), "does not show"),
        (troponin(quantity(5), "2025-06"), "does not show"),
        (troponin(quantity(5), None, status="amended", issued="2025-06-10T09:00:00Z"), "does not show"),
    ],
)
def test_no_older_result_stands_in_for_an_unusable_one(chart, resource, reason):
    older = observation(NEGATIVE, EARLIER) if "swab" in str(resource) else troponin(quantity(5), EARLIER)
    read = chart(older, resource | {"id": "bad"})
    [bad] = [result for result in read.passed_over if result.resource == "Observation/bad"]
    assert (read.used, len(read.passed_over), bad.problem) == ((), 2, True)
    assert reason in bad.reason


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        *(({"status": s}, s) for s in ("registered", "preliminary", "cancelled", "entered-in-error", "unknown")),
        ({"status": None}, "not given"),
        ({"focus": [{"reference": "Patient/fetus"}]}, "focus"),
        ({"subject": {"reference": "Group/herd"}}, "not a patient"),
        ({"time": "2025-06-10T12:00:01Z"}, "later than the time asked about"),
    ],
)
def test_what_is_no_result_leaves_the_older_one_standing(chart, changes, reason):
    read = chart(observation(NEGATIVE, EARLIER), observation(**changes))
    assert answers(read) == ["negative"]
    assert [(reason in result.reason, result.problem) for result in read.passed_over] == [(True, False)]


@pytest.mark.parametrize(
    ("resource", "reason"),
    [
        (troponin(quantity(5), "2025-06-09T11:59:59Z"), "it is older than P1D"),
        (troponin(quantity(5), "2025-06-09T13:00:00+02:00"), "it is older than P1D"),
        (troponin(quantity(5), "2025-06-09"), "does not show"),
        (troponin(quantity(5), "2025-06-01", issued=EARLIER), "it is older than P1D"),
        *((condition(status), status) for status in ("provisional", "differential", "unconfirmed", "entered-in-error")),
        (condition(None), "not given"),
        *((condition(clinical=status), "no longer active") for status in ("resolved", "remission", "inactive")),
        (condition(clinical=None, abatementString="last year"), "no longer active"),
        (condition(**MODIFIED), "modifier extension"),
        ({"resourceType": "DiagnosticReport", "contained": [observation()]}, "contained"),
    ],
)
def test_a_result_is_passed_over_with_its_reason(chart, resource, reason):
    read = chart(resource)
    assert read.used == ()
    assert reason in reasons(read)


def test_no_record_is_not_a_negative(chart):
    others = [observation(test="sodium"), observation(code=concept("http://example.org/elsewhere", "swab"))]
    assert chart({"resourceType": "Patient", "id": "p"}, *others) == ("Patient/p", (), ())


def test_ages_count_from_now_by_default(chart):
    fresh, stale = ((datetime.now(UTC) - timedelta(hours=hours)).isoformat() for hours in (-0.01, 25))
    assert answers(chart(troponin(quantity(5), fresh), as_of=None)) == [LOW]
    assert answers(chart(troponin(quantity(5), stale), as_of=None)) == []


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("2025-06-01", "2025-06-02"),
        ("2024", "2025-01"),
        ("2025-05", "2025-06-01T10:00:00+02:00"),
        ("2025-06-01T23:00:00+09:00", "2025-06-01T10:00:00-05:00"),
        ("2025-06-01T10:00:00.1Z", "2025-06-01T10:00:00.2Z"),
        ("2025-06-01T10:00:00Z", "2025-06-02"),
    ],
)
def test_the_latest_by_clinical_time_wins(chart, earlier, later):
    old = observation(NEGATIVE, earlier, id="old", status="amended", issued="2025-06-09T00:00:00Z")
    for order in itertools.permutations([old, observation(POSITIVE, later, id="new")]):
        read = chart(*order)
        assert [(r.answer, r.resource, r.date) for r in read.used] == [("positive", "Observation/new", later)]
        assert [(r.resource, r.date, r.problem) for r in read.passed_over] == [("Observation/old", earlier, False)]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"time": EARLIER}, {"time": "2025-06-10T08:00:00+02:00"}),
        ({"time": "2025-06-01"}, {"time": "2025-06-01"}),
        ({"time": "2025-06"}, {"time": "2025-06-03"}),
        ({"time": "2025-06-01"}, {"time": "2025-06-01T22:00:00-05:00"}),
        ({"time": "2025-06-02"}, {"time": "2025-06-02T01:00:00+10:00"}),
        ({"time": "2025-06-01T08:00:00"}, {"time": "2025-06-01T10:00:00Z"}),
        ({"time": None}, {"time": EARLIER}),
        ({"time": None, "effectivePeriod": {"start": "2025-06-01", "end": "2025-06-05"}}, {"time": "2025-06-03"}),
    ],
)
def test_results_that_cannot_be_ordered_must_agree(chart, one, other):
    for order in itertools.permutations([observation(NEGATIVE, **one), observation(POSITIVE, **other)]):
        read = chart(*order, observation(POSITIVE, "2020"))
        assert read.used == ()
        assert reasons(read).count("disagrees") >= 2
    assert answers(chart(observation(**one), observation(**other))) == ["positive"]


def test_conditions_and_observations_share_one_timeline(chart):
    denied = observation({"valueBoolean": False}, "2025-03-01", code=concept(SNOMED, "29857009"))
    assert answers(chart(denied, condition(onsetDateTime="2025-02", recordedDate="2025-02-20"))) == ["negative"]
    [used] = chart(denied, condition(recordedDate="2025-04-01")).used
    assert (used.answer, used.date) == ("positive", "2025-04-01 (recorded)")
    ruled_out = condition("refuted", onsetDateTime="2025-01", recordedDate="2025-04-01")
    assert answers(chart(ruled_out, condition(onsetDateTime="2025-02"))) == ["negative"]


def test_a_condition_confirmed_after_it_was_ruled_out_is_not_negative(chart):
    confirmed = condition(onsetDateTime="2020", recordedDate="2025-04-01")
    assert reasons(chart(confirmed, condition("refuted", recordedDate="2022-01-01"))).count("disagrees") == 2
    assert answers(chart(confirmed, condition("refuted", recordedDate="2019-01-01"))) == ["positive"]
    assert answers(chart(confirmed, condition("refuted", recordedDate="2025-05-01"))) == ["negative"]


@pytest.mark.parametrize(
    "status",
    [
        {"text": "Resolved"},
        concept(SNOMED, "413322009"),
        concept("http://hl7.org/fhir/condition-clinical", "resolved"),
        concept(f"{HL7}/condition-clinical", "Resolved"),
    ],
)
def test_a_clinical_status_that_is_not_understood_is_not_taken_for_active(chart, status):
    read = chart(condition(clinicalStatus=status))
    assert (read.used, "clinical status" in reasons(read)) == ((), True)


def version(number):
    return {"id": "a", "meta": {"versionId": number}}


def updated(hour):
    return {"id": "a", "meta": {"versionId": f"v{20 - hour}", "lastUpdated": f"2025-06-10T{hour}:00:00Z"}}


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({"id": "a"}, observation(NEGATIVE, id="a", status="amended"), ["negative"]),
        ({"id": "a"}, observation(NEGATIVE, EARLIER, id="a", status="corrected"), ["negative"]),
        (version("9"), observation(NEGATIVE, **version("10")), ["negative"]),
        (updated(10) | {"status": "amended"}, observation(NEGATIVE, **updated(11)), ["negative"]),
        ({"id": "a"}, observation(id="a"), ["positive"]),
        ({"id": "a"}, observation(NEGATIVE, id="a"), []),
        ({"id": "a"}, observation(NEGATIVE, id="b", status="amended"), []),
        ({"id": "a"}, observation(id="a", status="entered-in-error"), []),
        ({"id": "a"}, {"resourceType": "Observation", "id": "a", "status": "entered-in-error"}, []),
        (version("1"), observation(test="sodium", **version("2")), []),
        (version("1"), {"request": {"method": "DELETE", "url": "Observation/a"}}, []),
    ],
)
def test_only_the_newest_version_of_a_resource_speaks(chart, first, second, expected):
    for order in itertools.permutations([observation(**first), second]):
        read = chart(*order)
        assert answers(read) == expected
        assert read.passed_over


def test_components_take_their_observations_status_and_time(chart):
    parts = [{"code": concept(TESTS, "troponin"), **quantity(60)}, {"code": concept(TESTS, "swab"), **NEGATIVE}]
    panel = observation(interpreted("POS"), component=parts)
    assert answers(chart(panel)) == [HIGH, "negative"]
    assert answers(chart(panel | {"status": "preliminary"})) == []
    assert answers(chart(panel | {"effectiveDateTime": "2024"})) == ["negative"]
    assert answers(chart(panel | {"component": [parts[0] | MODIFIED, parts[1]]})) == ["negative"]
    assert answers(chart(panel | {"component": [{"code": concept(TESTS, "swab")}]})) == []
    assert answers(chart(panel | {"component": [parts[1], parts[1] | POSITIVE]})) == []


SERVER = "https://ehr.example.org/fhir"
NUMBER = {"system": "http://example.org/numbers", "value": "007"}
PATIENT = {"resourceType": "Patient", "id": "p", "identifier": [NUMBER]}


@pytest.mark.parametrize(
    ("full_url", "subject"),
    [
        (f"{SERVER}/Patient/p", {"reference": f"{SERVER}/Patient/p"}),
        (f"{SERVER}/Patient/p", {"reference": "Patient/p/_history/3"}),
        ("urn:uuid:1", {"reference": "urn:uuid:1"}),
        ("urn:uuid:1", {"identifier": NUMBER}),
        ("urn:uuid:1", {"reference": "Patient?identifier=http://example.org/numbers%7C007"}),
    ],
)
def test_one_patient_may_be_named_in_many_ways(chart, full_url, subject):
    read = chart(observation(subject=subject), condition(), {"fullUrl": full_url, "resource": PATIENT})
    assert (read.patient, answers(read)) == ("Patient/p", ["positive", "positive"])


def contained(birth):
    return observation(subject={"reference": "#p"}, contained=[PATIENT | {"birthDate": birth}])


@pytest.mark.parametrize(
    "items",
    [
        [observation(), observation(patient="secret")],
        [observation(), observation(patient="secret", test="sodium", status="entered-in-error")],
        [observation(), condition(patient="secret")],
        [observation(), {"resourceType": "Patient", "id": "secret"}],
        [observation(), {"resourceType": "AllergyIntolerance", "patient": {"reference": "Patient/secret"}}],
        [observation(), bundle(observation(patient="secret"))],
        [observation(), observation(subject={"reference": "urn:uuid:secret"})],
        [observation(subject={"display": name}) for name in ("secret 1", "secret 2")],
        [observation(subject={"reference": f"https://{host}/Patient/secret"}) for host in "ab"],
        [{"fullUrl": f"https://{host}/Observation/{host}", "resource": observation()} for host in "ab"],
        [contained("2001"), contained("2002")],
    ],
)
def test_two_patients_are_refused(chart, items):
    with pytest.raises(InputError, match="more than one patient") as refusal:
        chart(*items)
    assert "secret" not in str(refusal.value)


def test_resources_that_name_nobody_are_one_patient(chart):
    read = chart(observation(subject=None), condition(subject=None))
    assert (read.patient, answers(read)) == (None, ["positive", "positive"])


def outcome(severity, code="processing"):
    return {"resourceType": "OperationOutcome", "issue": [{"severity": severity, "code": code}]}


def test_nested_bundles_are_read_and_warnings_ignored(chart):
    search = bundle(observation(), outcome("warning"), total=1, link=[{"relation": "self", "url": SERVER}])
    assert answers(chart({"resource": search, "response": {"status": "200 OK"}})) == ["positive"]


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        (bundle(observation(), link=[{"relation": "next", "url": SERVER}]), "one page of several"),
        (bundle(observation(), link=[{"relation": "previous", "url": SERVER}]), "one page of several"),
        (bundle(observation(), total=2), "fewer entries"),
        (bundle(observation(), {"resource": outcome("warning"), "search": {"mode": "outcome"}}, total=2), "fewer"),
        (bundle(observation(), {"resource": PATIENT, "search": {"mode": "include"}}, total=2), "fewer"),
        (outcome("error"), "OperationOutcome"),
        (outcome("warning", "incomplete"), "OperationOutcome"),
        (outcome("information", "too-costly"), "OperationOutcome"),
        ({"response": {"status": "403 Forbidden"}}, "failed"),
        ({"resource": observation(), **MODIFIED}, "modifier extension"),
        (bundle(entry={}), r"entry\[1\]: is malformed.*`\$.entry`"),
        ({"resource": {"id": "a"}}, "resourceType"),
        (observation(code={"coding": {}}), r"\$.code.coding"),
        (observation(subject="Patient/p"), r"\$.subject"),
    ],
)
def test_incomplete_or_malformed_input_is_refused(chart, item, cause):
    with pytest.raises(InputError, match=cause):
        chart(observation(), item)


def test_a_malformed_value_of_another_test_does_no_harm(chart):
    assert answers(chart(observation(), observation(quantity("high"), test="sodium"))) == ["positive"]


def test_endless_nesting_is_refused(chart):
    nested = bundle()
    nested["entry"].append({"resource": nested})
    with pytest.raises(InputError, match="nested more than 16 deep"):
        chart(nested)


def places(node):
    for key in range(len(node)) if isinstance(node, list) else node if isinstance(node, dict) else ():
        yield node, key
        yield from places(node[key])


def test_any_damage_gives_a_chart_or_an_input_error(chart):
    junk = [
        None,
        True,
        -1,
        10**400,
        1e308,
        "",
        "#",
        "0000",
        "9999-12-31T23:59:59-14:00",
        [],
        [None],
        [{}],
        {},
        "\ud800",
    ]
    period = {"effectivePeriod": {"start": "2025-06", "end": EARLIER}}
    whole = [
        {"fullUrl": "urn:uuid:1", "resource": PATIENT, "request": {"method": "PUT", "url": "Patient/p"}},
        troponin(quantity(5, comparator="<"), None, **period, **updated(10)),
        troponin({"valueInteger": 3}, issued=EARLIER, **version("2")),
        observation(interpreted("POS"), component=[{"code": concept(TESTS, "grade"), "valueInteger": 1}]),
        condition(onsetDateTime="2024", contained=[observation(), PATIENT]),
    ]
    draw, read = random.Random(1), 0
    for _ in range(1500):
        damaged = copy.deepcopy(whole)
        node, key = draw.choice(list(places(draw.choice(damaged))))
        node[key] = draw.choice(junk)
        with suppress(InputError):
            read += bool(chart(*damaged).used)
    assert read > 500
