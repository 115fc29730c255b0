import json

import numpy as np
import pytest

from benchmarks.cohorts import Population
from evidence_service.models import learning, records
from indicant.errors import InputError, LimitError
from indicant_api.evidence.v1 import models_pb2 as m
from tests.evidence_service.models.calls import (
    AUTO,
    BILIARY,
    DISEASED,
    EMBEDDED,
    FULL,
    HEALTHY,
    LEARNED,
    NONE,
    assess,
    doubles,
    fit,
    fit_request,
    score,
)

SIGNS = {"+": 1, "-": 2}


@pytest.fixture(scope="module")
def references(examples):
    return json.loads((examples.parent / "tests/references/evidence.json").read_text())


def cohort(sizes, patients, missing=0.0, seed=0):
    codes, healthy = Population(np.random.default_rng(seed), sizes, "both").draw(patients, missing)
    return codes, DISEASED - healthy


def moments(posterior):
    return {"mean": posterior.mean, "sd": posterior.sd}


def test_the_biliary_tree_has_the_papers_values(services, references):
    expected, summary = references["biliary"], fit(**BILIARY, services=services).summary
    assert summary.dependence == FULL
    for pattern, signs in zip(summary.patterns, ["++", "+-", "-+", "--"], strict=True):
        assert pattern.answers == {"Q0": str(SIGNS[signs[0]]), "Q1": str(SIGNS[signs[1]])}
        assert moments(pattern.weight) == pytest.approx(expected["weights"][signs], abs=1e-6)
        assert moments(pattern.independent_weight) == pytest.approx(expected["independent"]["weights"][signs], abs=1e-6)
    for name in "alpha", "alpha_prime", "diagnosability":
        assert getattr(summary, name).mean == pytest.approx(expected[name]["mean"], abs=1e-6)
        assert getattr(summary, name).sd == pytest.approx(expected[name]["sd"], abs=1e-3)
    independent = expected["independent"]["diagnosability"]
    assert summary.independent_diagnosability.mean == pytest.approx(independent, abs=1e-6)
    assert fit(**BILIARY, dependence=NONE).summary.diagnosability.mean == pytest.approx(independent, abs=1e-6)
    assert [(pattern.diseased, pattern.healthy) for pattern in summary.patterns] == [(28, 2), (12, 9), (1, 2), (4, 35)]


def test_the_biliary_probability_is_the_posterior_predictive(services, references):
    estimate = assess([fit(**BILIARY).model], [1, 1], prevalence=0.6, services=services).estimate
    assert estimate.probability == pytest.approx(references["biliary"]["probability_at_prevalence_0_6"]["++"], abs=1e-6)


def test_each_biliary_test_alone_on_the_children_who_had_both(references):
    both = {name: np.delete(values, 4, axis=-1) for name, values in BILIARY.items()}
    expected = [each["diagnosability"] for each in references["biliary"]["single_tables_of_the_93"].values()]
    assert [each.diagnosability.mean for each in fit(**both).summary.questions] == pytest.approx(expected, abs=1e-6)


def test_three_ranges_of_ferritin(references):
    case = references["ferritin"]
    study = [[1, 2, 3] * 2], [DISEASED] * 3 + [HEALTHY] * 3, case["diseased"] + case["healthy"]
    without_prior = score([fit(*study, prior=1e-6).model], [[1, 2, 3]]).probability
    assert without_prior / (1 - without_prior) == pytest.approx(case["plain_likelihood_ratios"], rel=5e-4)

    random = np.random.default_rng(0)
    diseased, healthy = (random.dirichlet(np.add(case[state], 2 / 3), 400_000) for state in ("diseased", "healthy"))
    weights, summary = np.log(diseased / healthy), fit(*study).summary
    for answer, drawn in zip(summary.questions[0].answers, weights.T, strict=True):
        found = [answer.weight.mean, answer.weight.sd, answer.weight.lower, answer.weight.upper]
        assert found == pytest.approx([drawn.mean(), drawn.std(), *np.quantile(drawn, [0.025, 0.975])], abs=0.006)
    drawn = ((diseased - healthy) * weights).sum(axis=1)
    assert moments(summary.diagnosability) == pytest.approx({"mean": drawn.mean(), "sd": drawn.std()}, abs=0.004)


def test_the_nested_order_is_found_whatever_the_columns_order():
    swapped = fit(**BILIARY | {"codes": BILIARY["codes"][::-1]}).summary
    assert [question.question for question in swapped.questions] == ["Q1", "Q0"]
    assert swapped.diagnosability.mean == pytest.approx(3.110974, abs=1e-6)
    assert [(pattern.diseased, pattern.healthy) for pattern in swapped.patterns] == [(28, 2), (1, 2), (12, 9), (4, 35)]
    assert not swapped.remarks


def test_answers_without_their_context_are_counted_as_unused():
    summary = fit([[1, 2, 1, 0], [1, 2, 0, 1]], [DISEASED, HEALTHY, DISEASED, HEALTHY], [20, 20, 9, 4]).summary
    assert [question.unused for question in summary.questions] == [0, 4]
    assert "4 to Q1" in summary.remarks[0]


@pytest.mark.parametrize("dependence", [FULL, NONE, LEARNED])
def test_swapping_the_states_negates_the_weights(dependence):
    codes, states = cohort([2, 3, 2, 4], 300, missing=0.2)
    one, other = (score([fit(codes, s, dependence=dependence).model], codes) for s in (states, 3 - states))
    assert one.weight == pytest.approx(-other.weight, abs=1e-3 if dependence == LEARNED else 1e-9)
    assert one.lower == pytest.approx(1 - other.upper, abs=1e-3)


@pytest.mark.parametrize("dependence", [FULL, NONE, LEARNED])
def test_with_complete_records_the_order_of_the_questions_changes_nothing(dependence):
    sizes, order = np.array([2, 3, 2, 4]), [3, 0, 2, 1]
    codes, states = cohort(sizes.tolist(), 150)
    patients = np.indices(sizes + 1).reshape(4, -1)
    one = score([fit(codes, states, dependence=dependence).model], patients)
    other = score([fit(codes[order], states, dependence=dependence).model], patients[order])
    for name in "probability", "weight", "weight_sd", "lower", "upper":
        assert getattr(one, name) == pytest.approx(getattr(other, name), abs=1e-6)


@pytest.mark.parametrize("dependence", [FULL, NONE, LEARNED])
def test_counts_row_order_and_chunks_leave_no_trace_in_the_model(dependence, monkeypatch):
    monkeypatch.setattr(learning, "SAMPLED_RECORDS", 150)
    monkeypatch.setattr(records, "REGROUP_AT", 200)
    codes, states = cohort([2, 3, 2, 2, 3, 2], 2000, missing=0.1)
    distinct, counts = np.unique(np.vstack([states, codes]), axis=1, return_counts=True)
    counted = fit(distinct[1:, ::-1], distinct[0, ::-1], counts[::-1], dependence)
    first = fit_request(codes[:, :500], states[:500], dependence=dependence)
    later = [fit_request(codes[:, at : at + 100], states[at : at + 100]).records for at in range(500, 2000, 100)]
    later[3].counts = doubles(np.ones(100))
    assert EMBEDDED.call([first, *(m.FitRequest(records=chunk) for chunk in later)], m.FitResponse) == counted


def test_records_too_wide_for_one_integer_are_still_told_apart():
    codes = np.random.default_rng(0).integers(1, 4, (70, 40))
    codes[1:, 1] = codes[1:, 0]
    codes[0, :2] = 1, 2
    model = fit(codes, [DISEASED] * 20 + [HEALTHY] * 20, dependence=NONE).model
    margins = [list(factor.margin.diseased) for factor in model.contrast.factors]
    assert margins == [np.bincount(column[:20], minlength=4)[1:].tolist() for column in codes]


@pytest.mark.parametrize(
    ("sizes", "each", "expected"),
    [([2, 2, 2], 1, FULL), ([3, 3], 20, FULL), ([3, 3], 19, LEARNED), ([2] * 5, 20, FULL), ([12], 1, FULL)],
)
def test_auto_takes_the_tree_where_the_records_fill_it(sizes, each, expected):
    patterns = np.indices(sizes).reshape(len(sizes), -1) + 1
    states, counts = np.repeat([DISEASED, HEALTHY], patterns.shape[1]), np.repeat([500, each], patterns.shape[1])
    assert fit(np.tile(patterns, 2), states, counts, AUTO).model.dependence == expected


def test_records_with_no_diagnosis_stop_the_fit_unless_skipped():
    study = [[1, 2, 1, 2]], [DISEASED, HEALTHY, 0, 0], [10, 10, 3, 4]
    with pytest.raises(InputError, match="7 of the 27 patients have no diagnosis"):
        fit(*study)
    summary = fit(*study, skip_unlabelled=True).summary
    assert (summary.diseased, summary.healthy) == (10, 10)
    assert "diagnosis: 7." in summary.remarks[-1]


def test_billions_of_patients_give_finite_ordered_results():
    counts = np.array([1e9, 1e9, 0, 1, 7e8, 1e9, 0, 1e9, 1e9])
    patients = np.indices([3, 3]).reshape(2, -1)
    for dependence in FULL, NONE, LEARNED:
        scores = score([fit(**BILIARY | {"counts": counts}, dependence=dependence).model], patients)
        assert np.isfinite([scores.weight, scores.weight_sd]).all()
        assert ((scores.lower <= scores.probability) & (scores.probability <= scores.upper)).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"counts": [5, -1]}, r"records.counts\[1\].*whole number"),
        ({"counts": [0.5, 1]}, r"records.counts\[0\]"),
        ({"counts": [1, np.nan]}, r"records.counts\[1\]"),
        ({"counts": [1]}, "2 doubles"),
        ({"counts": [0, 4]}, "no diseased patients"),
        ({"states": [DISEASED, DISEASED]}, "no healthy patients"),
        ({"states": [3, HEALTHY]}, r"records.states\[0\]"),
        ({"codes": [[1, 3]], "sizes": [2]}, r"records.answers\[0\]\[1\].*only 2 answers"),
        ({"codes": [[1, 2, 1]]}, "2 bytes"),
        ({"sizes": [2, 2]}, "2 columns"),
        ({"sizes": [1]}, "at least two answers"),
        ({"codes": []}, "at least one question"),
        ({"codes": [[1, 2]] * 2, "names": ["A", "A"]}, "an earlier question"),
        ({"names": [" "]}, "needs a name"),
        ({"prior": 0}, "design.prior"),
        ({"dependence": 9}, "design.dependence"),
        ({"each_disease": True}, "at least two"),
    ],
)
def test_bad_records_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        fit(**{"codes": [[1, 2]], "states": [DISEASED, HEALTHY]} | change)


@pytest.mark.parametrize(
    ("questions", "options", "message"),
    [(17, {"dependence": FULL}, "65,536 patterns"), (201, {}, "200 questions"), (1, {"sizes": [255]}, "254 answers")],
)
def test_limits_are_named(questions, options, message):
    with pytest.raises(LimitError, match=message):
        fit([[1, 2]] * questions, [DISEASED, HEALTHY], **options)


def test_the_largest_tree_fits_in_a_reply_and_warns_that_it_is_empty():
    reply = fit(*cohort([2] * 16, 500), dependence=FULL)
    assert reply.ByteSize() < 1_000_000
    assert "rest largely on the prior" in reply.summary.remarks[0]
