"""The published values of tests/references/evidence.json, embedded and through a real server."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from indicant.errors import InputError
from indicant.tables.operations import weigh

REFERENCES = json.loads((Path(__file__).parents[2] / "references" / "evidence.json").read_text())
ENDOMETRIUM = REFERENCES["endometrium"]
COUNTS = ENDOMETRIUM["counts"]


def test_the_endometrium_table(services):
    found = weigh(services, **COUNTS, prevalence=0.1, modes=True)
    for name, posterior in [
        ("positive_weight", found.positive.weight),
        ("negative_weight", found.negative.weight),
        ("alpha", found.alpha),
        ("alpha_prime", found.alpha_prime),
        ("diagnosability", found.diagnosability),
    ]:
        assert {key: getattr(posterior, key) for key in ENDOMETRIUM[name]} == pytest.approx(ENDOMETRIUM[name], abs=1e-6)
    for name, ratio in [
        ("bayes_factor", found.positive.likelihood_ratio),
        ("inverse_bayes_factor", found.positive.inverse_likelihood_ratio),
        ("odds_ratio", found.odds_ratio),
    ]:
        assert {"mean": ratio.mean, "variance": ratio.sd**2} == pytest.approx(ENDOMETRIUM[name], abs=1e-6)
    for name in ("ppv", "npv"):
        value, expected = getattr(found, name), ENDOMETRIUM[name]
        for key in ("mean", "sd", "lower", "upper"):
            assert getattr(value, key) == pytest.approx(expected[key], abs=1e-6)
        peak = [value.mode, value.shortest.lower, value.shortest.upper]
        assert peak == pytest.approx([expected["mode"], *expected["shortest"]], abs=5e-5)
        assert getattr(found.plain, name).estimate == pytest.approx(expected["maximum_likelihood"], abs=5e-4)
    assert found.positive.probability == pytest.approx(ENDOMETRIUM["ppv"]["predictive"], abs=1e-6)
    assert [found.joint_mode.ppv, found.joint_mode.npv] == pytest.approx(ENDOMETRIUM["joint_mode"], abs=1e-6)


@pytest.mark.parametrize("case", REFERENCES["biliary"]["single_tables_of_the_93"].values())
def test_each_biliary_test_alone(services, case):
    assert weigh(services, **case["counts"]).diagnosability.mean == pytest.approx(case["diagnosability"], abs=1e-6)


@pytest.mark.parametrize("name", ["scott", "perfect_sensitivity", "small_counts"])
def test_the_values_of_other_packages(services, name):
    case = REFERENCES[name]
    found = weigh(services, **case["counts"])
    for key, expected in case["plain_estimate_and_95_interval_from_epiR"].items():
        plain = getattr(found.plain, key)
        assert (plain and [plain.estimate, plain.lower, plain.upper]) == pytest.approx(expected, abs=1e-6)
    for key, answer in [("lr_pos", found.positive), ("lr_neg", found.negative)]:
        limits = [answer.likelihood_ratio.lower, answer.likelihood_ratio.upper]
        assert limits == pytest.approx(case["credible_95_uniform_prior_from_PropCIs"][key], rel=2e-6)


def test_without_a_prevalence_there_are_no_predictive_values(services):
    found = weigh(services, **COUNTS)
    assert (found.ppv, found.npv, found.positive.probability, found.plain.ppv) == (None,) * 4
    assert "need a prevalence" in str(found)


def test_an_expert_prior_counts_as_patients(services):
    expert = weigh(services, **COUNTS, sensitivity_prior=(9, 3), specificity_prior=(6, 2))
    assert expert.positive.weight == weigh(services, tp=28, fn=132, fp=4, tn=152).positive.weight
    assert expert.prior == {"tp": 9, "fn": 3, "fp": 2, "tn": 6}


@pytest.mark.parametrize(
    ("change", "place"),
    [
        *(({"fp": bad}, "fp") for bad in (-1, 0.85, float("nan"), float("inf"), 1e11, 10**400, "3", True, None)),
        *(({"prevalence": bad}, "prevalence") for bad in (0, 1, 82, float("nan"), "0.1")),
        *(({"level": bad}, "level") for bad in (0, 1, 95)),
        *(({"prior": bad}, "prior") for bad in (0, -1, float("inf"))),
        ({"sensitivity_prior": 3}, "sensitivity_prior"),
        ({"specificity_prior": (3, 0)}, "specificity_prior.wrong"),
    ],
)
def test_bad_input_names_its_place(services, change, place):
    with pytest.raises(InputError) as caught:
        weigh(services, **COUNTS | change)
    assert caught.value.problems[0].place == place


def test_each_row_of_a_batch_gets_what_it_gets_alone(services):
    counts = np.floor(10 ** np.random.default_rng(0).uniform(-1, 5, (2100, 4))).astype(int)
    options = {"prevalence": 0.2, "prior": 0.5, "level": 0.8}
    frame = weigh(services, pl.DataFrame(counts, schema=list(COUNTS), orient="row"), **options)
    assert frame.shape == (2100, 4 + 18)
    for row in frame[[0, 7, 1999, 2000, 2099]].iter_rows(named=True):
        alone = weigh(services, **{cell: row.pop(cell) for cell in COUNTS}, **options).to_frame()
        assert row == pytest.approx(alone.select(list(row)).row(0, named=True), abs=1e-6)


def test_a_pandas_frame_goes_out_as_it_came(services):
    frame = pd.DataFrame([{"Study": "007", **{cell.upper(): count for cell, count in COUNTS.items()}}], index=["x"])
    found = weigh(services, frame, intervals=False)
    assert found.iloc[:, :5].equals(frame) and "positive.weight.lower" not in found
    assert found.loc["x", "positive.weight.mean"] == pytest.approx(1.764406, abs=1e-6)


def test_a_count_that_the_service_refuses_gets_its_row_and_column(services, tmp_path):
    path = tmp_path / "tables.csv"
    path.write_text("TP,FN,FP,TN\n" + "1,2,3,4\n" * 20_005 + "1,2,99999999999,4\n")
    with pytest.raises(InputError, match="row 20007, column FP: must be a whole number"):
        weigh(services, path, intervals=False)


def test_a_limit_just_under_zero_keeps_its_sign(services):
    assert "-0.072 to -0.000" in str(weigh(services, tp=0, fn=50, fp=0, tn=5000))
