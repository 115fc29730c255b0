"""`check`, `bounds` and `restrict` as a user runs them, and what their output says."""

import json
import socket

import pytest

from indicant.coherence import bounds, check
from indicant.errors import InputError
from indicant.transport import Services


def json_lines(run):
    return [json.loads(line) for line in run.stdout.splitlines()]


def test_a_bad_file_gets_its_line_and_the_others_run(cli, examples, tmp_path):
    (tmp_path / "typo.prob").write_text("events Fever\nP(Fevr) = 0.5\nP(Fever) = 82\n")
    (tmp_path / "wide.prob").write_text("events A", encoding="utf-16")
    (tmp_path / "notepad.prob").write_bytes("\ufeffevents Fièvre\r\n\r\nP(Fièvre) = 1\r\nP(Fièvre) = 0\r\n".encode())
    files = ["typo.prob", "missing.prob", "wide.prob", ".", "notepad.prob", str(examples / "biliary.toml")]
    run = cli("check", *files, "--json", cwd=tmp_path)
    typo, missing, wide, folder, notepad, profile = rows = json_lines(run)
    assert [row["file"] for row in rows] == files
    assert "line 2, column 3" in typo["error"] and "82%" in typo["error"]
    assert "cannot be read" in missing["error"] and "cannot be read" in folder["error"] and "UTF-8" in wide["error"]
    assert (notepad["verdict"], notepad["conflict"]["lines"]) == ("incoherent", [3, 4])
    assert profile["verdict"] == "coherent"
    assert run.returncode == 2
    assert "Error: typo.prob: line 3" in run.stderr and "Traceback" not in run.stderr


def test_bounds_in_the_order_asked(cli, examples, addresses):
    path = examples / "models" / "screening.prob"
    run = cli("bounds", path, "--ask", "P(D)", "--json", "--coherence", addresses["coherence"])
    (row,) = json_lines(run)
    assert (run.returncode, row["verdict"], row["conflict"]) == (0, "coherent", None)
    assert [bound["query"] for bound in row["bounds"]] == ["P(D | T)", "P(D)"]
    assert [row["bounds"][1][key] for key in ("lower", "upper", "gap")] == pytest.approx([5e-5, 1e-4, 0])


def test_restrict(cli, examples):
    (row,) = json_lines(cli("restrict", examples / "models" / "gist.prob", "P(GIST)", "--json"))
    assert row["intersection"]["lower"] == max(pinned["lower"] for pinned in row["pinned"])
    assert row["intersection"]["upper"] == min(pinned["upper"] for pinned in row["pinned"])


@pytest.mark.parametrize(
    ("name", "options", "status", "said"),
    [
        ("oil-wildcatter", [], 0, "54.7% to 65.3%"),
        ("gist-conflict", [], 1, "but line 14 says that it is at"),
        ("gist", ["--ask", "P(GIST)", "--ask", "P(GIST || SMA)"], 2, '--ask "P(GIST || SMA)": column'),
        ("gist", ["--seconds", "1e-9"], 3, "Undecided"),
        ("gist", ["--coherence", "127.0.0.1:{closed}"], 3, "127.0.0.1"),
    ],
)
def test_exit_statuses(cli, examples, name, options, status, said):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        arguments = [option.format(closed=closed.getsockname()[1]) for option in options]
        run = cli("bounds", examples / "models" / f"{name}.prob", *arguments)
    assert run.returncode == status
    assert said in run.stdout + run.stderr


def test_printed_bounds_round_outwards():
    text = "events A, B\nP(A) in [0.12389, 0.45611]\nP(B) in [1.2389e-6, 0.9999989]\nask P(A)\nask P(B)"
    rows = [line.split() for line in str(bounds(Services(), text)).splitlines()]
    assert ["P(A)", "12.3%", "45.7%"] in rows
    assert ["P(B)", "0.00012%", "99.99989%"] in rows


def test_the_gist_conflict_reads_without_jargon(examples):
    said = " ".join(str(check(Services(), examples / "models" / "gist-conflict.prob")).split())
    assert "line 14: P(S100 | CD117) in [0.096, 0.105]" in said
    assert "P(S100 | CD117) has to be at least" in said and "more than rounding" in said
    assert not any(word in said.lower() for word in ("linear", "program", "infeasible", "atom", "farkas"))


def test_a_models_text_cannot_drive_a_terminal_or_a_page():
    result = check(Services(), 'events "<b>\u202e"\nP("<b>\u202e") = 0\nP("<b>\u202e") = 1')
    assert "\u202e" not in str(result) and "<b>" not in result._repr_html_()


def test_bounds_as_a_frame(examples):
    frame = bounds(Services(), examples / "models" / "oil-wildcatter.prob").to_frame()
    assert frame["lower"].to_list() == pytest.approx([0.547, 0.222, 0.125])


@pytest.mark.parametrize(("model", "said"), [("gist.prob", "pass Path"), (None, "NoneType"), ("", "expected a model")])
def test_what_is_not_a_model(model, said):
    with pytest.raises(InputError, match=said):
        check(Services(), model)
