import csv
import subprocess
import sys

import polars as pl
import pytest

from indicant.errors import InputError
from indicant.files.text import read_text, write_text
from indicant.files.writing import write_table

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "-e1"]
PLAIN = ["-1", "-0.5", "+3", "-1,5", "-1e-3", "007", "+", "-", "a=b", "2020-01-02"]


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(FORMULAS + PLAIN)])
def test_text_cannot_become_a_formula_and_numbers_stay_numbers(tmp_path, dtype):
    frame = pl.DataFrame({"=name": pl.Series(FORMULAS + PLAIN, dtype=dtype)}).with_columns(weight=-1.5)
    write_table(tmp_path / "out.csv", frame)
    header, *rows = csv.reader((tmp_path / "out.csv").read_text().splitlines())
    assert header == ["'=name", "weight"]
    assert rows == [[cell, "-1.5"] for cell in [*("'" + formula for formula in FORMULAS), *PLAIN]]


@pytest.mark.parametrize("cell", FORMULAS)
def test_one_formula_among_plain_cells_is_found(tmp_path, cell):
    for others in (["yes", "no"], ["1", "0"], ["1", "yes"]):
        write_table(tmp_path / "out.csv", pl.DataFrame({"a": [*others, cell, None], "b": 1}))
        assert pl.read_csv(tmp_path / "out.csv", infer_schema=False)["a"][2] == "'" + cell


@pytest.mark.parametrize("name", ["out.csv", "out.TSV", "out.parquet"])
def test_batches_are_written_in_order(tmp_path, name):
    whole = pl.DataFrame({"n": range(50), "text": [f"row, {i}" for i in range(50)]})
    write_table(path := tmp_path / name, whole.iter_slices(4))
    read = pl.read_parquet(path) if "parquet" in name else pl.read_csv(path, separator="," if "csv" in name else "\t")
    assert read.equals(whole)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
@pytest.mark.parametrize("failure", [KeyboardInterrupt(), InputError("t.csv", "is bad")])
def test_a_failed_run_leaves_the_old_output(tmp_path, name, failure):
    def batches():
        yield pl.DataFrame({"a": [1]})
        raise failure

    (path := tmp_path / name).write_text("old")
    with pytest.raises(type(failure)):
        write_table(path, batches())
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_an_input_is_not_overwritten_under_any_name(tmp_path):
    (source := tmp_path / "in.csv").write_text("old")
    (link := tmp_path / "link.csv").symlink_to(source)
    for path in (source, link, tmp_path / ".." / tmp_path.name / "in.csv"):
        with pytest.raises(InputError, match="is also an input"):
            write_text(path, "new", inputs=[str(source), pl.DataFrame()])
    assert source.read_text() == "old"


def test_a_private_output_stays_private(tmp_path):
    (path := tmp_path / "out.txt").touch(0o600)
    write_text(path, "new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


@pytest.mark.parametrize(
    ("name", "message"),
    [("no/out.csv", "folder does not exist"), (".", "not an ordinary file"), ("o.xlsx", "must end")],
)
def test_an_output_that_cannot_be_written(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        write_table(tmp_path / name, pl.DataFrame({"a": [1]}))


def test_text_from_a_windows_editor(tmp_path):
    (path := tmp_path / "model.prob").write_bytes("\ufeffevents É\r\nP(É) = 0.5\r\n".encode())
    assert read_text(path) == "events É\nP(É) = 0.5\n"
    path.write_bytes("events É".encode("cp1252"))
    with pytest.raises(InputError, match=r"model\.prob: is not UTF-8"):
        read_text(path)


def test_text_answers_and_models_need_no_polars():
    code = "import sys, indicant.records.answers, indicant.records.model; assert 'polars' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
