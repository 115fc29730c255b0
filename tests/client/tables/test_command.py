import json

import polars as pl
import pytest

TABLE = ("--tp", 20, "--fn", 130, "--fp", 3, "--tn", 147)


@pytest.fixture
def tables(tmp_path):
    path = tmp_path / "tables.csv"
    path.write_text("study;tp;fn;fp;tn\nEndometrium;20;130;3;147\n=1+1;100;0;40;60\n")
    return path


def test_the_readable_result(cli):
    shown = cli("weigh", *TABLE, "--prevalence", 0.1).stdout
    for text in ("+0.76 to +2.98", "for the disease", "36.8% after a positive", "17.3% to 65.7%", "uniform prior"):
        assert text in shown


def test_a_file_has_the_keys_of_one_table_on_each_line(cli, tables):
    alone = json.loads(cli("weigh", *TABLE, "--prevalence", 0.1, "--json").stdout)
    first, second = map(json.loads, cli("weigh", tables, "--prevalence", 0.1, "--json").stdout.splitlines())
    for found in (alone, first):
        weight = {"mean": 1.764406, "sd": 0.565148, "lower": 0.764686, "upper": 2.98292}
        assert found["positive"]["weight"] == pytest.approx(weight, abs=1e-6)
        others = found["negative"]["weight"]["upper"], found["diagnosability"]["sd"], found["npv"]["lower"]
        assert others == pytest.approx((-0.058157, 0.117155, 0.905114), abs=1e-6)
    assert (second["study"], second["tp"]) == ("=1+1", 100)


def test_a_file_is_shown_or_written(cli, tables):
    assert "Endometrium  +1.76 (+0.76 to +2.98)" in cli("weigh", tables).stdout
    assert cli("weigh", tables, "-o", tables.with_name("out.csv")).returncode == 0
    written = pl.read_csv(tables.with_name("out.csv"))
    assert written["study"].to_list() == ["Endometrium", "'=1+1"]
    assert written["negative.weight.mean"][0] == pytest.approx(-0.122454, abs=1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--tp", -1, *TABLE[2:]), "tp: must be a whole number"),
        (TABLE[2:], "tp: is missing"),
        ((*TABLE, "--prevalence", 82), "prevalence: must lie strictly between 0 and 1"),
        ((*TABLE, "--sensitivity-prior", "1,2,3"), "must be two numbers"),
        ((), "Give either"),
    ],
)
def test_bad_input_gets_one_message(cli, arguments, message):
    done = cli("weigh", *arguments)
    assert (done.returncode, done.stdout) == (2, "") and message in done.stderr and "Traceback" not in done.stderr
