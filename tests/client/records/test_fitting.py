import json

import numpy as np
import polars as pl
import pytest

from indicant.errors import InputError
from indicant.records import cohort
from indicant.records.comparing import compare
from indicant.records.fitting import fit
from indicant.records.model import load_model

BILIARY = {"disease": "state=intrahepatic", "count": "children"}


@pytest.fixture(scope="module")
def biliary(examples):
    return pl.read_csv(examples / "biliary.csv")


@pytest.fixture(scope="module")
def clinic():
    """Synthetic patients. A tenth of the cholesterol values are 0, for "not measured"."""
    draw = np.random.default_rng(1)
    return pl.DataFrame(
        {
            "dx": draw.choice(["flu", "cold", "well"], 200),
            "Fever": draw.choice(["yes", "no"], 200),
            "Pain": draw.choice(["none", "mild", "severe"], 200),
            "chol": np.where(draw.random(200) < 0.1, 0, draw.normal(220, 40, 200).round()),
        }
    )


def answers(model):
    return {question.name: list(question.answers) for question in model.message.questions}


def test_the_biliary_weights_of_pereira_and_pericchi(services, examples):
    expected = json.loads((examples.parent / "tests/references/evidence.json").read_text())["biliary"]
    model = fit(services, examples / "biliary.csv", **BILIARY)
    signs = {"positive": "+", "negative": "-"}
    weights = {signs[p.answers["Test1"]] + signs[p.answers["Test2"]]: p.weight.mean for p in model.patterns}
    assert weights == pytest.approx({name: w["mean"] for name, w in expected["weights"].items()}, abs=1e-6)
    assert model.diagnosability.mean == pytest.approx(expected["diagnosability"]["mean"], abs=1e-6)
    for shown in ("state = extrahepatic", "would claim 3.79", "+2.71  +1.57 to +4.28  for", "+3.28"):
        assert shown in str(model)
    assert model.to_frame()["weight.mean"].to_list() == list(weights.values())


def test_the_same_records_in_any_form_give_the_same_model(services, biliary, tmp_path, monkeypatch):
    monkeypatch.setattr(cohort, "CHUNK_BYTES", 300)
    expected = fit(services, biliary, **BILIARY).message
    each = biliary.select(pl.exclude("children").repeat_by("children").explode())
    typed = each.with_columns(Test1=pl.col("Test1") == "positive", Test2=(pl.col("Test2") == "positive") * 1.0)
    each[:30].write_csv(tmp_path / "a.csv", separator=";")
    each[30:].select(reversed(each.columns)).rename(str.upper).write_excel(tmp_path / "b.xlsx")
    for records in (each, each.reverse(), typed, typed.to_pandas(), [tmp_path / "a.csv", tmp_path / "b.xlsx"]):
        assert fit(services, records, disease=" State = INTRAHEPATIC").message == expected


def test_a_saved_model_loads_as_it_was(services, biliary, tmp_path):
    biliary.write_csv(records := tmp_path / "records.csv")
    model = fit(services, records, **BILIARY)
    model.save(path := tmp_path / "model.json")
    assert load_model(services, path) == model
    with pytest.raises(InputError, match="is also an input"):
        model.save(records)
    for text in (
        "",
        "[]",
        "{}",
        '{"title": 1}',
        path.read_text().replace('"format_version": 1', '"format_version": 9'),
    ):
        path.write_text(text)
        with pytest.raises(InputError, match=r"model\.json"):
            load_model(services, path)


@pytest.mark.parametrize("cut", ["CHOL=200,240.5", ["chol=200", "chol=240.5"], {"chol": [200, 240.5]}])
def test_cuts_and_missing_values(services, clinic, cut):
    model = fit(services, clinic, disease="dx=flu,cold", cut=cut, missing={"chol": 0, "Pain": "none"})
    assert answers(model) == {
        "Fever": ["positive", "negative"],
        "Pain": ["mild", "severe"],
        "chol": ["under 200", "200 to under 240.5", "240.5 and over"],
    }
    [chol] = (question for question in model.questions if question.question == "chol")
    assert chol.answers[0].diseased == len(clinic.filter(pl.col("chol").is_between(1, 199), pl.col("dx") != "well"))
    assert (model.states.diseased, model.states.healthy) == (("flu", "cold"), ("well",))
    assert "chol is 0" not in str(model)


def test_remarks(services, clinic):
    records = clinic.with_columns(
        Site=pl.lit("A"),
        Fever=pl.when(pl.int_range(200) == 9).then(pl.lit("unknown")).otherwise("Fever"),
        Dip=pl.int_range(200) % 40 / 10,
    )
    remarks = " ".join(fit(services, records, disease="dx=flu,measles", cut=["chol=200", "Dip=1"]).remarks)
    for remark in ("--missing 'chol=0'", "Site has only the answer 'A'", "and also unknown", "dx = measles"):
        assert remark in remarks
    assert "Dip is 0" not in remarks


def test_every_spelling_of_a_yes_is_diseased(services):
    records = pl.DataFrame({"ill": ["Yes", "y", "YES ", "no", "unsure", "no"], "a": [1, 1, 0, 0, 0, 1]})
    model = fit(services, records, disease="ill=yes")
    assert (model.diseased, model.healthy, model.states.healthy) == (3, 3, ("no", "unsure"))


def test_records_with_no_diagnosis_stop_the_fit(services, clinic):
    options = {"disease": "dx=flu", "questions": "Fever", "missing": "dx=cold"}
    unlabelled = (clinic["dx"] == "cold").sum()
    with pytest.raises(InputError, match=f"column dx: .*{unlabelled}"):
        fit(services, clinic, **options)
    model = fit(services, clinic, skip_unlabelled=True, **options)
    assert model.diseased + model.healthy == 200 - unlabelled


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"questions": None}, "column chol: .* a measurement; choose the questions .* --cut 'chol="),
        ({"questions": "chol"}, "column chol: .* a measurement"),
        ({"questions": "Fever,Fevr"}, "no column 'Fevr'; did you mean 'Fever'"),
        ({"questions": "Fever,dx"}, "is the diagnosis"),
        ({"questions": []}, "questions: must be names"),
        ({"disease": "dx"}, "must be COLUMN=VALUE"),
        ({"disease": "dx=plague"}, "has no value 'plague'; its values are cold, flu, well"),
        ({"disease": "dx=flu,colds"}, "has no value 'colds'"),
        ({"disease": "dx=flu,cold,well"}, "column dx: .*healthy"),
        ({"questions": "chol", "cut": "chol=240,200"}, "rising"),
        ({"questions": "chol", "cut": {"chol": "high"}}, "must be numbers"),
        ({"questions": "Pain", "cut": "Pain=1"}, "row 0, column Pain: '.*' is not a number"),
        ({"count": "Pain"}, "row 0, column Pain"),
        ({"dependence": "some"}, "must be one of auto"),
        ({"skip_unlabelled": "no"}, "must be true or false"),
        ({"prior": -1}, "^prior: "),
        ({"level": "high"}, "level: must be a number"),
        ({"cuts": "chol=1"}, "cuts: is not an option"),
    ],
)
def test_bad_options(services, clinic, options, message):
    with pytest.raises(InputError, match=message):
        fit(services, clinic, **{"disease": "dx=flu", "questions": "Fever,Pain"} | options)


@pytest.mark.parametrize(("name", "rows"), [("Patient ID", 4), ("code", 10), ("code", 200)])
def test_an_identifier_is_not_a_question(services, clinic, name, rows):
    records = clinic[:rows].select("dx", "Fever", pl.format("P{}", pl.int_range(rows)).alias(name))
    with pytest.raises(InputError, match=f"column {name}: .*an identifier"):
        fit(services, records, disease="dx=cold")


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ("(final),(yes/no),(grade)\n", "", "row 2: has no value in common"),
        ("", "Source: the ward's own records,,\n", "row 202: has no value in common"),
        ("", "flu,#N/A,mild\n", "row 202, column Fever: '#N/A' is a spreadsheet's error, not an answer"),
    ],
)
def test_a_row_that_is_no_record(services, clinic, tmp_path, before, after, message):
    rows = clinic.drop("chol").write_csv(include_header=False)
    (path := tmp_path / "r.csv").write_text(f"dx,Fever,Pain\n{before}{rows}{after}")
    with pytest.raises(InputError, match=message):
        fit(services, path, disease="dx=flu")


def test_a_rare_diagnosis_in_the_last_row_is_a_record(services, clinic):
    records = clinic.select("dx", "chol").vstack(pl.DataFrame({"dx": ["gout"], "chol": [180.0]}))
    assert "gout" in fit(services, records, disease="dx=flu", cut="chol=200").states.healthy


def test_several_files_must_agree(services, clinic, examples):
    with pytest.raises(InputError, match="no column 'Pain'"):
        fit(services, [clinic["dx", "Fever"], clinic["dx", "Fever", "Pain"]], disease="dx=flu")
    with pytest.raises(InputError, match="given twice"):
        fit(services, [examples / "biliary.csv"] * 2, **BILIARY)


def test_compare_ranks_the_questions(services, biliary):
    comparison = compare(services, biliary.drop_nulls().select(reversed(biliary.columns)), **BILIARY)
    ranked = {question.question: question.diagnosability.mean for question in comparison.questions}
    assert list(ranked) == ["Test1", "Test2"]
    assert list(ranked.values()) == pytest.approx([2.050171, 1.586362], abs=1e-6)  # Pereira and Pericchi, section 4.3
    assert [(pair.first, pair.paired) for pair in comparison.pairs] == [("Test1", 93)]
    assert ">99%" in str(comparison)


def test_the_commands(cli, examples, tmp_path):
    arguments = [examples / "biliary.csv", "--disease", "state=intrahepatic", "--count", "children", "--json"]
    fitted = json.loads(cli("fit", *arguments, "-o", tmp_path / "m.json").stdout)
    assert fitted["dependence"] == "full"
    assert fitted["patterns"][0]["answers"] == {"Test1": "positive", "Test2": "positive"}
    assert json.loads((tmp_path / "m.json").read_text())["states"]["healthy"] == ["extrahepatic"]
    assert json.loads(cli("compare", *arguments).stdout)["questions"][0]["question"] == "Test1"
    refused = cli("fit", *arguments, "--questions", "Test3")
    assert (refused.returncode, refused.stdout, refused.stderr.count("\n")) == (2, "", 1)


def test_an_identifier_is_not_a_diagnosis(services):
    with pytest.raises(InputError, match="column id: has 20,000 different values"):
        fit(services, pl.DataFrame({"id": range(20_000), "a": 1}), disease="id=1")


def test_a_forgotten_count_is_not_a_question(services):
    table = pl.DataFrame({"a": ["y", "n", "y", "n"], "dx": [1, 1, 0, 0], "n": [30, 12, 2, 35]})
    with pytest.raises(InputError, match=r"column n: .*--count"):
        fit(services, table, disease="dx=1")


@pytest.mark.parametrize(
    ("cells", "remark"),
    [(["yes", None], "a is never negative"), (["yes", "no", "-"], "--missing 'a=-'"), (["+", "-"], None)],
)
def test_a_no_that_may_be_missing_or_the_reverse(services, cells, remark):
    records = pl.DataFrame({"a": cells * 2, "dx": [1] * len(cells) + [0] * len(cells)})
    remarks = " ".join(fit(services, records, disease="dx=1").remarks)
    assert remark in remarks if remark else not remarks


def test_a_quoted_name_keeps_its_comma(services, clinic):
    model = fit(services, clinic.rename({"Pain": "Pain, chest"}), disease="dx=flu", questions='Fever, "Pain, chest"')
    assert list(answers(model)) == ["Fever", "Pain, chest"]


def test_a_spreadsheets_error_is_named_in_a_measurement_too(services):
    records = pl.DataFrame({"dx": ["flu", "cold", "flu"], "chol": ["180", "#DIV/0!", "220"]})
    with pytest.raises(InputError, match="row 1, column chol: '#DIV/0!' is a spreadsheet's error"):
        fit(services, records, disease="dx=flu", cut="chol=200")


def test_a_record_that_only_some_rows_have_leaves_no_empty_column(services, clinic):
    frame = compare(services, clinic["dx", "Fever", "Pain"], disease="dx=flu").to_frame()
    assert frame["sensitivity.mean"].null_count() == 1
    assert not {"sensitivity", "specificity"} & set(frame.columns)


def test_a_level_near_one_does_not_read_as_certainty(services, biliary):
    assert "99.99999% interval" in str(fit(services, biliary, **BILIARY, level=0.9999999))
