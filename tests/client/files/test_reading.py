import csv
import io
import random

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from indicant.errors import InputError
from indicant.files import delimited
from indicant.files.reading import beside, read_batches, read_table

CLEAN = "id,Age,Test\n007,52.5,yes\n008,40,\n009,61.25,no\n"
ROWS = [["id", "Age", "Test"], ["007", 52.5, "yes"], ["008", 40, None], ["009", 61.25, "no"]]
FORMS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "no last newline": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("52.5", '"52,5"').replace("61.25", '"61,25"'),
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Ward 3, spring\n\n" + CLEAN,
    "title saved by Excel": "Ward 3,,\n,,\n" + CLEAN,
    "title that names a column": "Age\n" + CLEAN,
    "export details": "Exported,2026-01-02\nRows,3\n\n" + CLEAN,
    "empty rows": "\n" + CLEAN.replace("008", "\n  \n,,\n008") + ",,\n\n",
    "header in capitals": CLEAN.replace("Age,Test", " AGE , test "),
    "spaces after separators": CLEAN.replace(",", ", "),
    "spaces before quotes": CLEAN.replace(",yes", ', "yes"'),
    "separator after every row": CLEAN.replace("\n", ",\n"),
    "separator after the data rows": CLEAN.replace("\n", ",\n").replace("Test,", "Test"),
    "separator after the header": CLEAN.replace("Test", "Test,"),
    "empty first column": "," + CLEAN.replace("\n", "\n,").removesuffix(","),
    "header repeated": CLEAN.replace("009", "id,Age,Test\n009"),
}
REFUSALS = [
    ("", "is empty"),
    (CLEAN.replace("40,", "40"), "row 3: has too few cells"),
    (CLEAN.replace("52.5", "52,5"), "row 2: has too many cells"),
    (CLEAN.replace("40,", "40,5,"), "row 3: has too many cells"),
    ("Title\n\n" + CLEAN.replace("40,", "40"), "row 5: has too few cells"),
    (CLEAN.replace("008", '"008'), "row 3: has a quoted cell that is not closed"),
    ('id,Age,Test\n1,",b\nx"y",5",', "row 2: has a quoted cell"),
    (CLEAN.replace("Test", "Age"), "more than one column called 'Age'"),
    (CLEAN.replace("Age,Test", "age,AGE"), "more than one column called 'Age'"),
    (CLEAN.replace("Age", "Ages"), "has no column 'Age'; did you mean 'Ages'"),
    (CLEAN.partition("\n")[2], "row 1: looks like data, not a header; name the columns with --columns"),
    ("1,33,no\n" + CLEAN, "row 1: is a full row above the header"),
    (CLEAN + "Total,153.75,\n", "row 5: looks like a row of totals"),
    (CLEAN.replace("40", "forty"), "row 3, column Age: 'forty' is not a number"),
    (CLEAN.replace("40", "inf"), "row 3, column Age: 'inf' is not a number"),
    (CLEAN.replace("40", '"1,234"'), "row 3, column Age: '1,234' may be a fraction or have a thousands separator"),
]


def numbers(table, column):
    values, problems = table.read_numbers(table.column(column))
    table.refuse(problems, column)
    return values


@pytest.fixture
def saved(tmp_path):
    def save(content, name="t.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in enumerate(rows):
                sheet.write_row(i, 0, row)
    return path


def assert_clean(table):
    assert table.frame.width == 3
    assert table.frame[table.column("id")].to_list() == ["007", "008", "009"]
    assert numbers(table, "Age").tolist() == [52.5, 40, 61.25]
    assert [(cell or "").strip() for cell in table.frame[table.column("Test")]] == ["yes", "", "no"]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_table(saved, form):
    assert_clean(read_table(saved(FORMS[form]), ["Age"]))


@pytest.mark.parametrize(("text", "message"), REFUSALS)
def test_what_could_be_misread_is_refused_with_its_place(saved, text, message):
    with pytest.raises(InputError, match=f"t.csv.*{message}"):
        numbers(read_table(saved(text), ["Age"]), "Age")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "utf-16-be"])
def test_other_encodings_are_refused(saved, encoding):
    with pytest.raises(InputError, match="not UTF-8"):
        read_table(saved(CLEAN.replace("yes", "sí").encode(encoding)), ["Age"])


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet"])
def test_a_file_that_is_not_what_its_name_says(saved, tmp_path, name):
    with pytest.raises(InputError, match="is not a"):
        read_table(saved(CLEAN, name))
    with pytest.raises(InputError, match="cannot be read: No such file"):
        read_table(tmp_path / "absent" / name)


def test_columns_name_a_file_without_a_header(saved):
    assert_clean(read_table(saved(CLEAN.partition("\n")[2]), columns="id,Age,Test"))
    assert_clean(read_table(saved(CLEAN), columns=["ID", "age", "test"]))
    with pytest.raises(InputError, match="has 3 columns, but 2 are named"):
        read_table(saved(CLEAN), columns="id,Age")


@pytest.mark.parametrize(
    ("separator", "cells", "decimal", "expected"),
    [
        (",", ["1.234", "2"], None, [1.234, 2]),
        (";", ["1.234", "2"], None, None),
        (";", ["1,234", "2"], None, None),
        (";", ["1,234", "2,5"], None, [1.234, 2.5]),
        (";", ["1.234", "2.5"], None, [1.234, 2.5]),
        ("\t", ["1.234", "2,5"], None, None),
        ("\t", ["1,234", "2.5"], None, None),
        ("\t", ["1,234", "2.5"], ".", [1234, 2.5]),
        ("\t", ["1.234", "1,234"], ",", [1234, 1.234]),
        (";", ["1.234,5", "0,125"], None, [1234.5, 0.125]),
        ("\t", ["1,234,567", "1 234"], None, [1234567, 1234]),
        (",", ["−2", "２８"], None, [-2, 28]),
    ],
)
def test_a_thousand_is_never_guessed(saved, separator, cells, decimal, expected):
    path = saved("".join(f"a{separator}{cell}\n" for cell in ["x", *cells]))
    table = read_table(path, ["x"], decimal=decimal)
    if expected:
        assert numbers(table, "x").tolist() == expected
    else:
        with pytest.raises(InputError, match=r"row 2, column x.*--decimal"):
            numbers(table, "x")


@pytest.mark.parametrize("cell", ["1.000", "-1", "2.5", "", "NaN"])
def test_counts_are_whole_and_unambiguous(saved, cell):
    assert read_table(saved("a,n\nx,2.8E+01\ny,3.0\n")).counts("n").tolist() == [28, 3]
    with pytest.raises(InputError, match="row 3, column n"):
        read_table(saved(f"a,n\nx,7\ny,{cell}\n")).counts("n")


def test_an_answer_called_total_is_not_a_row_of_totals(saved):
    assert len(read_table(saved("surgery,n\ntotal,1\npartial,2\ntotal,3\n")).frame) == 3


def test_workbooks(tmp_path):
    path = tmp_path / "t.xlsx"
    assert_clean(read_table(workbook(path, Notes=[["Read me"]], Data=[["Title"], [], *ROWS], Empty=[]), ["Age"]))
    workbook(path, Old=ROWS[:2], New=ROWS)
    with pytest.raises(InputError, match=r"several sheets \(Old, New\); choose one with --sheet"):
        read_table(path, ["Age"])
    assert_clean(read_table(path, ["Age"], sheet="new"))
    with pytest.raises(InputError, match="has no sheet 'Newer'"):
        read_table(path, sheet="Newer")
    with pytest.raises(InputError, match="row 7, column Age"):
        numbers(read_table(workbook(path, Data=[[], [], *ROWS, ["010", "old"]]), ["Age"]), "Age")


def test_an_error_in_a_workbook_is_not_an_empty_cell(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx") as book:
        book.add_worksheet("Notes").write_formula("AB5", "=NA()", None, "#N/A")
        sheet = book.add_worksheet("Data")
        for i, row in enumerate(ROWS, 1):
            sheet.write_row(i, 26, row)
        sheet.write_formula("AB4", "=1/0", None, "#DIV/0!")
    assert read_table(path, ["Age"]).frame["Age"].to_list() == ["52.5", "#DIV/0!", "61.25"]


def test_parquet_and_frames(tmp_path):
    frame = pl.DataFrame(ROWS[1:], ROWS[0], orient="row")
    frame.write_parquet(path := tmp_path / "t [1].parquet")
    mixed = pd.DataFrame({"id": ["007", "008", "009"], "Age": [52.5, "40", 61.25], "Test": ["yes", np.nan, "no"]})
    for source in (path, frame, frame.lazy(), frame.to_pandas(), mixed):
        assert_clean(read_table(source))
    with pytest.raises(InputError, match="not dict"):
        read_table({"Age": [1]})


def test_a_pandas_frame_goes_out_as_it_came():
    source = pd.DataFrame({"id": ["007", "008"], "n": pd.array([1, None], "Int64")}, index=[5, 5])
    out = beside(source, read_table(source), pl.DataFrame({"p": [0.25, 0.5]}))
    pd.testing.assert_frame_equal(out, source.assign(p=[0.25, 0.5]))


@pytest.mark.parametrize("seed", range(40))
def test_blocks_of_any_size_give_the_cells_that_were_written(saved, monkeypatch, seed):
    draw = random.Random(seed)
    monkeypatch.setattr(delimited, "BLOCK", draw.randrange(20, 400))
    separator = draw.choice(",;\t|")
    words = ["", "yes", "007", "a,b", "a;b", 'say "no"', "two\nlines", "é捐", '"', "#x"]
    rows = [[str(i), *draw.choices(words, k=3)] for i in range(60)]
    ragged = draw.sample(range(60), seed % 3)
    for i in ragged:
        rows[i] = rows[i][:-1] if i % 2 else [*rows[i], "extra"]
    text = io.StringIO()
    quoting = draw.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([list("abcd"), *rows])

    batches = list(read_batches(saved(text.getvalue()), ["a"]))

    read = [[cell or "" for cell in row] for batch in batches for row in batch.frame.rows()]
    flagged = [batch.rows[i] - 2 for batch in batches for at in batch.problems.values() for i in at]
    assert sorted(flagged) == sorted(ragged)
    assert [row for i, row in enumerate(read) if i not in ragged] == [row for row in rows if len(row) == 4]
    assert all(read[i][-1].endswith("extra") for i in ragged if not i % 2)


def test_an_inch_mark_is_text(saved):
    table = read_table(saved('a,b\n5" nail,1\nx,2\n6" nail,3\n7" nail,4\n'))
    assert table.frame["a"].to_list() == ['5" nail', "x", '6" nail', '7" nail']


def test_the_fast_parser_takes_only_blocks_that_the_exact_one_reads_alike():
    draw, taken = random.Random(0), 0
    cells = ["a", "", "b", '"q"', '"x,y"', '""', '"a""b"', '5"', ' "s"', '"l\nm"', "c,", ",", '"', " ", "\n"]
    for _ in range(600):
        rows = (",".join(draw.choices(cells, [20, 10, 20, *[1] * 12], k=3)) for _ in range(draw.randint(1, 4)))
        block = "\n".join(rows) + draw.choice(["", "\n"])
        if (fast := delimited._parse_regular(block, ",", list("abc"))) is not None:
            exact, _ = delimited._parse_irregular(block, ",", list("abc"), "t", 1)
            tidy = pl.all().fill_null("").str.strip_chars_start(" ")
            assert (fast.select(tidy).rows(), {}) == (exact.frame.select(tidy).rows(), exact.problems), block
            taken += 1
    assert taken > 200
