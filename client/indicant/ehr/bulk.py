"""A Bulk Data export as a table of answers, one row a patient."""

import gzip
import zlib
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from indicant.diagnosis import FittedProfile
from indicant.ehr.bindings import bind, question_names, require_codes
from indicant.ehr.bundles import Entry, entries, parse_json
from indicant.ehr.charts import Chart, read_charts
from indicant.ehr.times import Clock
from indicant.errors import InputError

if TYPE_CHECKING:
    import polars

CHUNK_PATIENTS = 50_000
SUFFIXES = (".ndjson", ".ndjson.gz")


def is_bulk(path: Path) -> bool:
    return path.is_dir() or path.name.lower().endswith(SUFFIXES)


def read_bulk(
    fitted: FittedProfile, paths: Sequence[Path], as_of: datetime | str | None = None
) -> Iterator["polars.DataFrame"]:
    """Frames of text: `patient`, each question's answer and its date, and the results that were `passed_over`."""
    import polars

    bindings = bind(fitted)
    require_codes(bindings)
    questions = question_names(bindings)
    columns = ["patient", *(name for question in questions for name in (question, f"{question} date")), "passed_over"]
    if len(set(columns)) < len(columns):
        raise InputError("profile", "a question has the name of another output column, such as `patient`")
    files = list(dict.fromkeys(file for path in paths for file in _files(path)))
    charts = read_charts(lambda: (entry for file in files for entry in _entries(file)), bindings, Clock(as_of))
    rows = (_row(chart, questions) for chart in charts)
    if not (chunk := list(islice(rows, CHUNK_PATIENTS))):
        raise InputError(", ".join(map(str, paths)), "names no patient")
    while chunk:
        yield polars.DataFrame(chunk, dict.fromkeys(columns, polars.String), orient="row")
        chunk = list(islice(rows, CHUNK_PATIENTS))


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if files := sorted(file for file in path.rglob("*") if file.name.lower().endswith(SUFFIXES)):
        return files
    raise InputError(str(path), "holds no .ndjson file")


def _entries(file: Path) -> Iterator[Entry]:
    try:
        with (gzip.open if file.suffix.lower() == ".gz" else open)(file, "rt", encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                if not line.isspace():
                    place = f"{file}, line {number}"
                    yield from entries(parse_json(line, place), place, depth=1)
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        raise InputError(str(file), f"cannot be read: {getattr(error, 'strerror', None) or error}") from None


def _row(chart: Chart, questions: Sequence[str]) -> list[str | None]:
    used = {result.question: (result.answer, result.date) for result in chart.used}
    passed_over = "; ".join(f"{result.question}, {result.resource}: {result.reason}" for result in chart.passed_over)
    return [chart.patient, *(cell for name in questions for cell in used.get(name, (None, None))), passed_over or None]
