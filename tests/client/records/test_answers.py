import random

import polars as pl
import pytest

from indicant.files.cells import Unreadable
from indicant.files.table import Table
from indicant.records.answers import YES_NO, Coder, bands
from indicant.records.columns import code_column
from indicant_api.evidence.v1.models_pb2 import Question

TEST = Question(name="Test", answers=YES_NO)
PAIN = Question(name="Pain", answers=["none", "1", "2.5", "Sévère", "++"], missing=["9"])
AGE = Question(name="Age", answers=bands([0.1, 45, 60]), cuts=[0.1, 45, 60], missing=["0", "unknown"])
ANSWERS = [
    (TEST, "positive", ["Yes", " y ", "TRUE", True, 1, 1.0, "1.0", "1,0", "pos.", "+", "Present", "detected"]),
    (TEST, "negative", ["No", "n", False, 0, "-0.0", "neg", "-", "−", "absent", "Not  Detected"]),
    (TEST, None, [None, "", " ", "NA", "n/a", "NaN", float("nan"), "?", "<NA>"]),
    (PAIN, "none", ["None", "none "]),
    (PAIN, "1", [1, 1.0, "1.00", "１"]),
    (PAIN, "2.5", ["2,5", 2.5]),
    (PAIN, "Sévère", ["SE\u0301VE\u0300RE"]),
    (PAIN, "++", ["'++"]),
    (PAIN, None, [9, "9.0"]),
    (AGE, "under 0.1", [-1, "<0.1", "<= 0,05"]),
    (AGE, "0.1 to under 45", [0.1, "44,9", 1.234, "1.234"]),
    (AGE, "45 to under 60", [45, "45", "45 to Under 60"]),
    (AGE, "60 and over", [60, ">60", "≥ 70", "1,234.5"]),
    (AGE, None, [0, "0.0", "Unknown", "?"]),
]
PROBLEMS = [
    (TEST, "known answers: positive, negative", ["maybe", 2, "none", "inf"]),
    (PAIN, "known answers: none, 1, 2.5", ["yes", 3]),
    (AGE, "not a number", ["old", float("inf"), "1e999", "<", "52 years", True, "1_0"]),
    (AGE, "more than one of the answers", ["<50", ">45", "<=0.1"]),
    (AGE, "thousands separator", ["1,234"]),
]


@pytest.mark.parametrize(("question", "answer", "values"), ANSWERS)
def test_the_spellings_of_an_answer(question, answer, values):
    assert [Coder(question).answer(raw) for raw in values] == [answer] * len(values)


@pytest.mark.parametrize(("question", "cause", "values"), PROBLEMS)
def test_a_problem_is_told_without_its_value(question, cause, values):
    causes = set()
    for raw in values:
        with pytest.raises(Unreadable, match=cause) as caught:
            Coder(question).answer(raw)
        causes.add(caught.value.cause)
    assert len(causes) == 1


def by_the_rule(coder, raw):
    try:
        return coder.code(raw), None
    except Unreadable as error:
        return 0, error.cause


@pytest.mark.parametrize("question", [TEST, PAIN, AGE], ids=lambda question: question.name)
@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Int64, pl.UInt8, pl.Float64, pl.Float32, pl.Boolean])
@pytest.mark.parametrize("kinds", [1, 3, 30])
def test_a_column_is_coded_as_its_cells_are(question, dtype, kinds):
    draw = random.Random(kinds)
    if dtype in (pl.String, pl.Categorical):
        pool = [str(raw) for _, _, values in ANSWERS + PROBLEMS for raw in values if ",2" not in str(raw)]
        pool = [raw for raw in pool if raw != "1.234"]  # which is settled by the rest of its column
    elif dtype == pl.Boolean:
        pool = [True, False]
    else:
        pool = [0, 1, 9, 45, 200] + [0.1, 2.5, float("nan"), float("inf")] * dtype.is_float()
    cells = draw.choices([None, *draw.choices(pool, k=kinds)], k=2000)
    cells[1001] = draw.choice(pool)
    coder, frame = Coder(question), pl.DataFrame({"x": pl.Series(cells, dtype=dtype)})

    codes, problems = code_column(Table(frame, "t", range(2000)), "x", coder)

    causes = {i: cause for cause, at in problems.items() for i in at}
    assert [(code, causes.get(i)) for i, code in enumerate(codes)] == [by_the_rule(coder, raw) for raw in cells]
