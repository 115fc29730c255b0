"""Bulk Data exports in `score`."""

import csv
import gzip
import json

import pytest

from indicant.diagnosis import fit_profile
from indicant.ehr import bulk, diagnose_fhir, read_bulk
from indicant.errors import InputError
from tests.client.ehr.synthetic import NEGATIVE, NOW, bundle, condition, observation, quantity, troponin

CHARTS = {
    "a": [troponin(quantity(60), patient="a"), condition(patient="a")],
    "007": [observation(NEGATIVE, patient="007"), troponin(quantity(1, "ug/L"), patient="007", id="unit")],
    "withdrawn": [observation(patient="withdrawn", id="w")],
    "nothing": [],
}


def ndjson(resources):
    return "".join(json.dumps(resource) + "\r\n" for resource in resources) + "\n"


@pytest.fixture
def export(tmp_path):
    folder = tmp_path / "export"
    folder.mkdir()
    results = [resource for resources in CHARTS.values() for resource in resources]
    (folder / "1.ndjson").write_text(ndjson({"resourceType": "Patient", "id": name} for name in CHARTS), "utf-8-sig")
    (folder / "2.ndjson").write_text(ndjson([bundle({"request": {"method": "DELETE", "url": "Observation/w"}})]))
    (folder / "3.ndjson").write_text(ndjson(results[::2]))
    (folder / "4.ndjson.gz").write_bytes(gzip.compress(ndjson([*results[1::2], observation(subject=None)]).encode()))
    (folder / "manifest.json").write_text("{}")
    return folder


def test_each_patient_is_one_row_whichever_files_hold_the_results(embedded, profile, export, monkeypatch):
    monkeypatch.setattr(bulk, "CHUNK_PATIENTS", 2)
    rows = [row for frame in read_bulk(fit_profile(embedded, profile), [export], NOW) for row in frame.to_dicts()]
    assert [(row["patient"], row["Troponin"], row["Swab"], row["Pain"]) for row in rows] == [
        ("Patient/a", "52 and over", None, "positive"),
        ("Patient/007", None, "negative", None),
        ("Patient/withdrawn", None, None, None),
        ("Patient/nothing", None, None, None),
        (None, None, None, None),
    ]
    assert rows[0]["Troponin date"] == "2025-06-10T08:00:00Z"
    assert [row["passed_over"] for row in rows] == [
        None,
        "Troponin, Observation/unit: its unit is ug/L, and the profile wants ng/L",
        "Swab, Observation/w: it was deleted",
        None,
        "Swab, Observation in 4.ndjson.gz, line 3: it names no patient",
    ]


def test_a_uuid_that_is_a_patients_id_does_not_split_the_patient(embedded, profile, tmp_path):
    results = [observation(subject={"reference": "urn:uuid:p"}), condition(), {"resourceType": "Patient", "id": "p"}]
    (tmp_path / "all.ndjson").write_text(ndjson(results))
    [frame] = read_bulk(fit_profile(embedded, profile), [tmp_path], NOW)
    assert frame.select("patient", "Swab", "Pain").rows() == [("Patient/p", "positive", "positive")]


@pytest.mark.parametrize("as_files", [False, True])
def test_score_agrees_with_diagnose(embedded, profile, export, cli, tmp_path, as_files):
    sources = sorted(export.glob("*.ndjson*")) if as_files else [export]
    run = cli("score", profile.path, *sources, "--as-of", NOW, "-o", tmp_path / "scores.csv")
    assert (tmp_path / "scores.csv").exists(), run.stderr
    rows = list(csv.DictReader((tmp_path / "scores.csv").read_text("utf-8-sig").splitlines()))
    for row, resources in zip(rows[:2], CHARTS.values(), strict=False):
        one = diagnose_fhir(embedded, profile, bundle(*resources), as_of=NOW)
        numbers = [float(row[name]) for name in ("probability", "bound_lower", "bound_upper")]
        assert numbers == pytest.approx([one.estimate.probability, one.bounds.lower, one.bounds.upper], abs=1e-6)
        assert row["decision"] == one.decision
    assert [row["decision"] for row in rows[2:]] == [""] * 3


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x.ndjson", ndjson([observation()]).encode() + b'{"resourceType": "Obs', r"x\.ndjson, line 3: .*truncated"),
        ("x.ndjson", b"", "names no patient"),
        ("x.ndjson", b"\xff\xfe", "cannot be read"),
        ("x.ndjson.gz", gzip.compress(b"\n" * 100)[:-9], "cannot be read"),
        ("x.json", b"", r"holds no \.ndjson file"),
    ],
    ids=range(5),
)
def test_a_bad_export_is_refused(embedded, profile, tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        list(read_bulk(fit_profile(embedded, profile), [tmp_path]))
