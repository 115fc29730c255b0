"""What every command promises: one clear message and the documented exit status."""

import socket
from importlib import import_module

import pytest
from click.testing import CliRunner

from indicant.cli import COMMANDS, main


def assert_refused(run, status, *words):
    assert (run.returncode, run.stdout) == (status, "")
    assert len(run.stderr.splitlines()) == 1
    assert all(word in run.stderr for word in words), run.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("weigh --tp 20 --fn -1 --fp 3 --tn 147", ["fn", "-1"]),
        ("diagnose biliary.toml Test1=positive --prevalence 82", ["prevalence", "between 0 and 1"]),
        ("diagnose biliary.toml Test1=maybe", ["Test1", "positive, negative"]),
        ("diagnose biliary.toml Test3=positive", ["Test3", "Test1, Test2"]),
        ("diagnose biliary.toml Test1=positive test1=negative", ["Test1", "twice"]),
        ("diagnose biliary.toml Test1", ["QUESTION=ANSWER"]),
        ("export absent.toml", ["absent.toml"]),
    ],
)
def test_bad_input(cli, examples, arguments, words):
    assert_refused(cli(*arguments.split(), cwd=examples), 2, *words)


@pytest.mark.parametrize(("line", "words"), [("P(Fever) = 82", ["82%"]), ("P(Fevre) = 0.1", ["Fevre", "Fever"])])
def test_a_bad_model(cli, tmp_path, line, words):
    (tmp_path / "m.prob").write_text(f"events Fever\n{line}\n")
    assert_refused(cli("check", "m.prob", cwd=tmp_path), 2, "m.prob", "line 2", *words)


def test_an_unreachable_service(cli, examples):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        run = cli("diagnose", examples / "biliary.toml", "Test1=positive", "--coherence", address)
    assert_refused(run, 3, "coherence", address)


def test_a_crash_is_not_mistaken_for_incoherence(monkeypatch):
    monkeypatch.setattr("indicant.diagnosis.load_profile", lambda path: 1 / 0)
    assert CliRunner().invoke(main, ["export", "any.toml"]).exit_code == 3


def test_the_help_gives_each_summary_whole(cli):
    summaries = cli("--help").stdout.partition("Commands:\n")[2].splitlines()
    assert [line.split()[0] for line in summaries] == list(COMMANDS)
    assert [line for line in summaries if line.endswith("...")] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_module_names_it(name):
    assert import_module(f"indicant.cli.{name}").__doc__.startswith(f"`indicant {name}`")
