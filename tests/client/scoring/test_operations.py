import json
import os
import pty
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from indicant.diagnosis import bound_patients, diagnose, load_profile
from indicant.errors import InputError
from indicant.files import delimited
from indicant.records.fitting import fit
from indicant.scoring import scorer
from indicant.scoring.operations import score
from indicant.transport import Services

NEW = ["probability", "lower", "upper", "weight", "weight_sd", "decision", "problem"]
POLICY = {"prevalence": 0.6, "thresholds": (0.2, 0.8)}
BOTH_POSITIVE = 0.948814  # tests/references/evidence.json, biliary
UNKNOWN = "is not one of the known answers: positive, negative"
PATIENTS = "id,test1,Test2\n007,yes,+\n008,maybe,3\n009,,\n\n=1+1,no\n-11,NEG,no\n012,maybe,no\n,,\n"


@pytest.fixture(scope="module")
def model(examples, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.json"
    fit(Services(evidence=""), examples / "biliary.csv", disease="state=intrahepatic", count="children").save(path)
    return path


@pytest.fixture
def patients(tmp_path):
    (path := tmp_path / "patients.csv").write_text(PATIENTS)
    return path


def random_patients(size):
    draw, answers = np.random.default_rng(size), ["yes", "no", "?", "maybe"]
    columns = {name: draw.choice(answers, size, p=[0.45, 0.45, 0.08, 0.02]) for name in ("Test1", "Test2")}
    return pl.DataFrame({"id": [f"{i:05}" for i in range(size)], "note": draw.choice(["=x", "-1"], size), **columns})


def test_a_bad_row_gets_its_problem_and_the_rest_go_on(services, model, patients, tmp_path):
    summary = score(services, model, patients, output=tmp_path / "out.csv", **POLICY)
    out = pl.read_csv(tmp_path / "out.csv", schema_overrides={"id": pl.String})
    assert out.columns == ["id", "test1", "Test2", *NEW]
    assert out["id"].to_list() == ["007", "008", "009", "'=1+1", "-11", "012"]
    assert out["decision"].to_list() == ["above_threshold", None, None, None, "seek_evidence", None]
    assert out["probability"][[0, 2]].to_list() == pytest.approx([BOTH_POSITIVE, 0.6], abs=1e-6)
    assert out["problem"][1] == f"Test1 {UNKNOWN}; Test2 {UNKNOWN}"
    assert all(out[name].is_null().equals(out["problem"].is_not_null()) for name in NEW[:5])
    assert (summary.patients, summary.scored, summary.unscored) == (6, 3, 3)
    assert {(p.cause, p.rows, p.first_row) for p in summary.problems} == {
        (f"Test1 {UNKNOWN}", 2, 3),
        (f"Test2 {UNKNOWN}", 1, 3),
        ("has too few cells for the 3 columns", 1, 6),
    }
    assert summary.decisions == {"above_threshold": 1, "below_threshold": 0, "seek_evidence": 1}


@pytest.mark.parametrize(
    ("source", "output"), [("p.csv", "o.csv"), ("p.csv", "o.parquet"), ("p.parquet", "o.csv"), ("p.csv", "o.tsv")]
)
def test_batches_and_shared_patterns_change_no_score(services, model, tmp_path, monkeypatch, source, output):
    monkeypatch.setattr(delimited, "BLOCK", 5000)
    monkeypatch.setattr(scorer, "CHUNK_PATIENTS", 100)
    frame = random_patients(1000)
    getattr(frame, f"write_{source[2:]}")(tmp_path / source)
    ungrouped = score(services, model, frame.with_columns(d=0.6), prevalence_column="d", thresholds=(0.2, 0.8))
    expected, done = ungrouped.drop("d"), []

    summary = score(services, model, tmp_path / source, output=tmp_path / output, progress=done.append, **POLICY)

    if output == "o.parquet":
        out = pl.read_parquet(tmp_path / output)
    else:
        out = pl.read_csv(tmp_path / output, schema=expected.schema, separator="," if "csv" in output else "\t")
        expected = expected.with_columns(pl.col("note").replace("=x", "'=x"))
    assert_frame_equal(out, expected, rel_tol=1e-9)
    assert (done[-1], summary.unscored) == (1000, expected["problem"].count())


def test_frames_go_out_as_they_came(services, model):
    frame = pd.DataFrame({"Test1": [True, False], "Test2": [1.0, np.nan], "born": pd.to_datetime(["2001", "2002"])})
    frame.index = ["a", "b"]
    out = score(services, model, frame, **POLICY)
    pd.testing.assert_frame_equal(out.drop(columns=NEW), frame)
    assert out.loc["a", "probability"] == pytest.approx(BOTH_POSITIVE, abs=1e-6)
    assert (out.loc["a", "decision"], out["problem"].isna().all()) == ("above_threshold", True)
    assert score(services, model, pl.from_pandas(frame), **POLICY)["weight"].to_list() == list(out["weight"])


def test_no_patients_and_patients_with_no_answers(services, model, patients):
    patients.write_text("Test1,Test2\nyes,yes\n,\nyes,yes\n")
    assert score(services, model, patients, **POLICY)["weight"].sign().to_list() == [1, 0, 1]
    patients.write_text("Test1,Test2,d\n")
    assert score(services, model, patients, prevalence_column="d").shape == (0, 10)


def test_each_patient_may_have_a_prevalence(services, model):
    frame = pl.DataFrame({"d": ["0.6", "0,6", "60", "", "high", "0"]}).with_columns(Test1=1, Test2=1)
    out = score(services, model, frame, prevalence_column="D")
    assert out["probability"].to_list() == pytest.approx([BOTH_POSITIVE] * 2 + [None] * 4, abs=1e-6)
    assert out["problem"].str.contains("above 0 and below 1").to_list() == [None, None, True, True, False, True]


def test_a_missing_column_is_not_taken_for_unanswered(services, model):
    frame = pl.DataFrame({"Test1": ["yes"], "Test 2": ["yes"]})
    with pytest.raises(InputError, match=r"no column 'Test2'; did you mean 'Test 2'.*--unasked"):
        score(services, model, frame, **POLICY)
    alone = score(services, model, frame.with_columns(Test2=None), **POLICY)
    assert score(services, model, frame, unasked="test2", **POLICY)[NEW].equals(alone[NEW])


def test_a_column_with_the_name_of_a_result_is_kept(services, model):
    frame = pl.DataFrame({"Test1": ["yes"], "Test2": ["yes"], "weight": [12.5]})
    with pytest.raises(InputError, match=r"already has a column 'weight'.*--prefix"):
        score(services, model, frame, **POLICY)
    out = score(services, model, frame, prefix="dx_", **POLICY)
    assert out.select("weight", "dx_decision").row(0) == (12.5, "above_threshold")


def test_several_diseases(services):
    records = pl.DataFrame(
        {"dx": ["A", "A", "B", "B", "well", "well"], "Rash": [1, 0] * 3, "n": [90, 10, 10, 90, 5, 95]}
    )
    model = fit(services, records, disease="dx=A,B", count="n", each_disease=True)
    joint = np.array([0.1 * 91, 0.2 * 11, 0.7 * 6])  # Bayes' rule on the counts, with the prior's 1
    for prevalence in ("b=0.2,a=0.1", {"A": 0.1, "B": 0.2}):
        out = score(services, model, pl.DataFrame({"Rash": ["yes"]}), prevalence=prevalence)
        assert list(out["probability_A", "probability_B"].row(0)) == pytest.approx(list(joint[:2] / joint.sum()))
    with pytest.raises(InputError, match="once for each of A, B"):
        score(services, model, records, prevalence="A=0.1")


@pytest.mark.parametrize("prevalence", [None, 0.1, (0.2, 0.4)])
def test_a_profile_scores_as_it_diagnoses(services, examples, tmp_path, prevalence):
    shutil.copy(examples / "biliary.csv", tmp_path)
    knowledge = 'knowledge = """\nevents Stone\nalways Stone -> not Test1\nP(Stone | Intrahepatic) <= 0.01\n"""\n'
    (tmp_path / "p.toml").write_text(knowledge + (examples / "biliary.toml").read_text())
    profile = load_profile(tmp_path / "p.toml")
    rows = [("yes", "yes", None), ("no", None, "yes"), ("yes", "no", "yes"), ("no", "no", None), ("yes", "yes", None)]
    frame = pl.DataFrame(rows, ["Test1", "Test2", "Stone"], orient="row")

    out = score(services, profile, frame, prevalence=prevalence)

    assert out.columns[3:] == [*NEW, "bound_lower", "bound_upper"]
    assert out.row(2)[3:] == (*[None] * 6, scorer.RULED_OUT, None, None)
    for row in out.filter(pl.col("problem").is_null()).rows(named=True):
        one = diagnose(services, profile, {name: row[name] for name in frame.columns}, prevalence=prevalence)
        batch = [row[name] for name in ("probability", "bound_lower", "bound_upper", "decision")]
        assert batch == pytest.approx([one.estimate.probability, one.bounds.lower, one.bounds.upper, one.decision])
    if prevalence == 0.1:
        own = score(services, profile, frame.with_columns(d=0.1), prevalence_column="d")
        assert_frame_equal(own.drop("d"), out)
    with pytest.raises(InputError, match="is also an input"):
        score(services, profile, frame, output=tmp_path / "biliary.csv")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prevalence": None}, "prevalence: is needed"),
        ({"prevalence": 30}, "^prevalence"),
        ({"prevalence": "0,1"}, "one number or a range"),
        ({"prevalence": float("nan")}, "must be numbers"),
        ({"prevalence": {"A": 0.1}}, "--each-disease"),
        ({"prevalence_column": "id"}, "cannot be given together"),
        ({"thresholds": 0.5}, "two probabilities"),
        ({"thresholds": "0.9,0.1"}, "^thresholds"),
        ({"unasked": "Test3"}, "not one of the questions"),
    ],
)
def test_bad_options_write_nothing(services, model, patients, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        score(services, model, patients, output=tmp_path / "out.csv", **POLICY | options)
    assert list(tmp_path.iterdir()) == [patients]


def test_the_exit_status_tells_what_was_scored(cli, model, patients, tmp_path):
    arguments = ["score", model, patients, "--prevalence", 0.6, "--json", "-o"]
    some = cli(*arguments, tmp_path / "out.csv")
    assert (some.returncode, json.loads(some.stdout)["unscored"], some.stderr) == (4, 3, "")
    assert (cli(*arguments, patients).returncode, patients.read_text()) == (2, PATIENTS)
    patients.write_text("Test1,Test2\nyes,no\n")
    assert cli(*arguments, tmp_path / "out.csv").returncode == 0


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_run_shows_progress_and_can_be_stopped_without_harm(model, tmp_path, stop):
    (output := tmp_path / "out.csv").write_text("old")
    terminal, its_end = pty.openpty()
    command = [Path(sys.executable).with_name("indicant"), "score", model, "/dev/stdin", "--prevalence", "0.6"]
    with subprocess.Popen([*command, "-o", output], stdin=subprocess.PIPE, stderr=its_end) as process:
        os.close(its_end)
        process.stdin.write(b"Test1,Test2\n" + b"positive,negative\n" * (delimited.BLOCK // 18 + 100))
        process.stdin.flush()
        assert b"Scoring: " in os.read(terminal, 1000)
        process.send_signal(stop)
        assert process.wait(60) == 128 + stop
    os.close(terminal)
    assert (list(tmp_path.iterdir()), output.read_text()) == ([output], "old")


def test_each_patients_own_prevalence_needs_no_model_of_its_own(services, examples, monkeypatch):
    profile, asked = load_profile(examples / "two-studies.toml"), []
    findings = [("yes", "yes", None), ("no", None, None), ("yes", None, "no"), (None, None, None)]
    rows = [(*answers, own) for own in (1e-6, 0.2, 0.999) for answers in findings]
    frame = pl.DataFrame(rows, ["Test1", "Test2", "Biopsy", "own"], orient="row")
    monkeypatch.setattr(
        "indicant.diagnosis.bound_patients", lambda *call: asked.extend(call[2]) or bound_patients(*call)
    )

    out = score(services, profile, frame, prevalence_column="own")

    assert len(asked) == len(findings)
    for (*answers, own), row in zip(rows, out["bound_lower", "bound_upper", "decision"].rows(), strict=True):
        one = diagnose(services, profile, zip(frame.columns, answers, strict=False), prevalence=own)
        assert row[:2] == pytest.approx((one.bounds.lower, one.bounds.upper), rel=1e-9, abs=0)
        assert row[2] == one.decision
    assert score(services, profile, frame.clear(), prevalence_column="own").is_empty()
