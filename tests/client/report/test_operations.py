import html
import json
import re
import sys
from contextlib import closing
from xml.etree import ElementTree

import polars as pl
import pytest

from indicant.diagnosis import diagnose, load_profile
from indicant.errors import InputError, LimitError
from indicant.records.fitting import fit
from indicant.report.operations import report
from indicant.transport import Services
from tests.client.report.browser import visit

MARKUP = "<img src=/x>$\\frac$&"
TABLE = {"tp": 20, "fn": 130, "fp": 3, "tn": 147}
FIGURES = {
    "tables": ["weights", *(f"table-{n}-{name}" for n in (1, 2) for name in ("post-test", "regions", "ppv", "npv"))],
    "model": ["patterns", "answers", "questions"],
    "bounds": ["bounds"],
    "patient": ["probability", "evidence", "next-question"],
}


@pytest.fixture(scope="module")
def embedded():
    with closing(Services(evidence="", coherence="")) as services:
        yield services


@pytest.fixture(scope="module")
def reports(embedded, examples, tmp_path_factory):
    """Each kind of report, with markup wherever a user names something."""
    folder = tmp_path_factory.mktemp("reports")
    records = pl.read_csv(examples / "biliary.csv").rename({"Test1": MARKUP})
    model = fit(embedded, records, disease="state=intrahepatic", count="children")
    model.save(folder / "model.json")
    profile = f"title = '{MARKUP}'\ndisease = 'D'\nprevalence = 0.6\nthresholds = [0.1, 0.9]\n"
    (folder / "profile.toml").write_text(profile + "[[study]]\nmodel = 'model.json'\n")
    name = json.dumps(MARKUP).replace("\\\\", "\\")
    (folder / "model.prob").write_text(f"events {name}, B\nP({name} | B) = 0.8\nP(B) = 0.5\nask P({name})\n")
    inputs = {
        "tables": (
            pl.DataFrame([{"study": MARKUP, **TABLE}, {"study": "../b", **TABLE, "fn": 0}]),
            {"prevalence": 0.1},
        ),
        "model": (folder / "model.json", {}),
        "bounds": (folder / "model.prob", {}),
        "patient": (folder / "profile.toml", {"findings": {MARKUP: "positive"}}),
    }
    return {
        kind: report(embedded, source, folder / f"{kind}.html", figures=folder / kind, title=MARKUP, **options)
        for kind, (source, options) in inputs.items()
    }


@pytest.mark.parametrize("kind", FIGURES)
def test_a_browser_shows_markup_as_text_and_fetches_nothing(reports, kind):
    seen = visit(reports[kind].path.read_bytes())
    assert (seen.console, seen.requests) == ([], ["/"])
    assert "<img" not in seen.document and f"<h1>{html.escape(MARKUP)}</h1>" in seen.document
    assert re.findall(r'<figure id="(.*?)"><svg', seen.document) == FIGURES[kind]


def test_the_browser_would_notice_a_fetch(reports):
    seen = visit(reports["bounds"].path.read_bytes().replace(b"<main>", b"<main><img src=/x>"))
    assert seen.console and "<img" in seen.document


@pytest.mark.parametrize("kind", FIGURES)
def test_figures_have_fixed_names_and_keep_text_as_text(reports, kind):
    files = reports[kind].figures
    assert [path.name for path in files] == [f"{name}.{form}" for name in FIGURES[kind] for form in ("svg", "pdf")]
    assert all(path.read_bytes().startswith(b"%PDF") for path in files[1::2])
    assert MARKUP in " ".join(text for path in files[::2] for text in ElementTree.parse(path).getroot().itertext())


def test_the_pages_hold_the_papers_numbers(reports):
    assert "17.3% to 65.7%" in reports["tables"].path.read_text()
    assert all(number in reports["model"].path.read_text() for number in ("3.11", "3.79", "+2.71"))


def test_bounds_narrow_as_in_table_8(services, examples, tmp_path):
    page = report(services, examples / "models/asbestosis-comparisons.prob", tmp_path / "r.html").path.read_text()
    text = re.sub("(<.*?>)+", ";", page)
    assert ";Numbers alone;+ exchangeability;+ comparisons;" in text
    assert ";P(not D1 | not F);0% to 100%;60.3% to 100%;82.0% to 97.8%;" in text


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("counts", "prior"), [([0, 0, 0, 0], 1), ([10**9, 0, 0, 10**9], 1), ([5, 0, 0, 9], 1e-3)])
def test_extreme_tables_can_be_drawn(embedded, tmp_path, counts, prior):
    table = pl.DataFrame([counts], list(TABLE), orient="row")
    assert report(embedded, table, tmp_path / "r.html", prevalence=0.2, prior=prior).path.read_text().count("<svg") == 4


def test_a_table_through_the_service_and_without_a_prevalence(services, tmp_path):
    page = report(services, pl.DataFrame([TABLE]), tmp_path / "r.html").path.read_text()
    assert page.count("<svg") == 1 and "need a prevalence" in page


def test_an_estimate_across_studies_is_labelled_with_its_assumption(embedded, examples, tmp_path):
    found = diagnose(embedded, load_profile(examples / "two-studies.toml"), {"Test1": "+", "Biopsy": "-"})
    assert "Estimate, if studies" in report(embedded, found, tmp_path / "r.html").path.read_text()


def test_many_tables_get_an_overview_and_too_many_are_refused(embedded, tmp_path):
    page = report(embedded, pl.DataFrame([TABLE] * 40), tmp_path / "r.html").path.read_text()
    assert page.count("<svg") == 1 and "The rest are in the table." in page and "Row 39" in page
    with pytest.raises(LimitError, match="1,000 tables"):
        report(embedded, pl.DataFrame([TABLE] * 1001), tmp_path / "r.html")


def test_a_refused_report_leaves_the_old_one(embedded, examples, tmp_path, monkeypatch):
    output, model = tmp_path / "r.html", examples / "models/screening.prob"
    output.write_text("old")
    with pytest.raises(InputError, match="prevalence: has no meaning"):
        report(embedded, model, output, prevalence=0.1)
    with pytest.raises(InputError, match="cannot be made a folder"):
        report(embedded, model, output, figures=output)
    with pytest.raises(InputError, match=r"must end in \.html"):
        report(embedded, model, tmp_path / "r.pdf")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(InputError, match=r"pip install 'indicant\[report\]'"):
        report(embedded, model, output)
    assert list(tmp_path.iterdir()) == [output] and output.read_text() == "old"


def test_the_command_reports_a_conflict_and_says_so_in_its_status(cli, examples, tmp_path):
    done = cli("report", examples / "models/gist-conflict.prob", "-o", tmp_path / "r.html", "--json")
    assert (done.returncode, json.loads(done.stdout)) == (1, {"report": str(tmp_path / "r.html"), "figures": []})
    assert "P(S100 | CD117)" in (tmp_path / "r.html").read_text()


def test_the_command_takes_a_range_of_prevalences_for_a_profile_only(cli, examples, tmp_path):
    page, tables = tmp_path / "r.html", tmp_path / "t.csv"
    assert cli("report", examples / "biliary.toml", "Test1=+", "--prevalence", "0.2,0.4", "-o", page).returncode == 0
    assert "20.0% to 40.0%" in page.read_text()
    pl.DataFrame([TABLE]).write_csv(tables)
    refused = cli("report", tables, "--prevalence", "0.2,0.4", "-o", page)
    assert refused.returncode == 2 and "prevalence: must be a number" in refused.stderr
