"""The FHIR keys of a profile."""

import pytest

from indicant.diagnosis import load_profile
from indicant.ehr import diagnose_fhir
from indicant.errors import InputError
from tests.client.ehr.synthetic import (
    HL7,
    PROFILE,
    SNOMED,
    TESTS,
    condition,
    interpreted,
    observation,
    quantity,
    troponin,
    write_profile,
)


@pytest.fixture
def read(embedded, tmp_path):
    def with_change(old, new, resource, as_of="2025-06-10T12:00:00Z"):
        assert old in PROFILE
        profile = load_profile(write_profile(tmp_path, PROFILE.replace(old, new)))
        return diagnose_fhir(embedded, profile, resource, as_of=as_of)

    return with_change


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (f"{TESTS}|grade", "grade", r"question.Grade.codes: 'grade' must be system\|code"),
        (f"{TESTS}|growth", f"{TESTS}| growth", r"values.positive: .* must be system\|code"),
        ("no = ", "maybe = ", "values.maybe: is not one of the answers: positive, negative"),
        ("|sterile", "|growth", "already mapped"),
        *(("P1D", age, "max_age: .* positive ISO 8601") for age in ("1 day", "", "P0D", "PT", "-P1D", "P0.5Y")),
        ("codes = ", "# codes = ", "no question has `codes`"),
    ],
)
def test_a_bad_key_is_named(read, old, new, message):
    with pytest.raises(InputError, match=message):
        read(old, new, observation())


def test_months_are_calendar_months(read):
    result = troponin(quantity(5), "2025-02-01T00:00:00Z")
    assert read("P1D", "P1M", result, "2025-03-01T00:00:00Z").findings
    assert not read("P1D", "P1M", result, "2025-03-01T00:00:01Z").findings
    assert read("P1D", "P9000Y", result).findings


def test_a_quantity_needs_the_profiles_unit(read):
    [result] = read('unit = "ng/L"', "", troponin(quantity(5))).passed_over
    assert result.reason == "its unit is ng/L, and the profile gives no unit"


def test_the_profiles_values_override_the_built_in_ones(read):
    system = f"{HL7}/v3-ObservationInterpretation"
    for code in ("POS", "E"):
        assert (
            read(f"{TESTS}|sterile", f"{system}|{code}", observation(interpreted(code))).findings["Swab"] == "negative"
        )


def test_a_question_about_history_can_take_a_resolved_condition(read):
    codes = f'codes = ["{SNOMED}|29857009"]'
    history = f'{codes}\nvalues = {{ positive = ["{HL7}/condition-clinical|resolved"] }}'
    assert read(codes, history, condition(clinical="resolved")).findings == {"Pain": "positive"}
