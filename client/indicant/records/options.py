"""The options of `fit` and `compare`, as they come from Python, the command line or a profile."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Required, TypedDict

from indicant.errors import InputError
from indicant.files.cells import Unreadable, fold, number

ByColumn = str | Sequence[str] | Mapping[str, object]


class RecordOptions(TypedDict, total=False):
    disease: Required[str]
    questions: str | Sequence[str] | None
    count: str | None
    cut: ByColumn | None
    missing: ByColumn | None
    dependence: str
    skip_unlabelled: bool
    each_disease: bool
    prior: float | None
    level: float | None
    columns: str | Sequence[str] | None
    sheet: str | None
    decimal: str | None


def check_options(options: RecordOptions) -> None:
    """Refuse the names and types that nothing later would."""
    kinds = {"disease": str, "count": str, "dependence": str, "skip_unlabelled": bool, "each_disease": bool}
    for name, value in ({"disease": ""} | options).items():
        if name not in RecordOptions.__annotations__:
            raise InputError(name, f"is not an option; the options are {', '.join(RecordOptions.__annotations__)}")
        if name in kinds and not isinstance(value, kinds[name]) and (value is not None or name == "disease"):
            raise InputError(name, f"must be {'text' if kinds[name] is str else 'true or false'}, but is {value!r}")


def numbers(given: object, option: str) -> list[float]:
    """Numbers given singly, as a list, or as text with commas between them."""
    try:
        found = [number(value) for value in _values(given)]
    except Unreadable:
        found = []
    if not found or None in found:
        raise InputError(option, f"must be numbers, with commas between them and decimal points, but is {given!r}")
    return [value for value in found if value is not None]


def assignment(text: object, option: str) -> tuple[str, list[str]]:
    """The column and the values of `COLUMN=VALUE,VALUE`. A value with a comma stands in double quotes."""
    parts = re.split(r"(?<![<>])=", text, maxsplit=1) if isinstance(text, str) else []
    if len(parts) < 2 or not parts[0].strip() or not _values(parts[1]):
        raise InputError(option, f"must be COLUMN=VALUE, but is {text!r}")
    return parts[0].strip(), _values(parts[1])


def by_column(given: ByColumn | None, option: str) -> dict[str, list[str]]:
    """Each column's values. Those of a column that is named twice are joined."""
    spelled: dict[str, str] = {}
    found: dict[str, list[str]] = {}
    for column, values in _assignments(given, option):
        found.setdefault(spelled.setdefault(fold(column), column), []).extend(values)
    return found


def _assignments(given: object, option: str) -> Iterator[tuple[str, list[str]]]:
    if isinstance(given, Mapping):
        yield from ((str(column), _values(values)) for column, values in given.items())
    elif given is not None:
        yield from (assignment(text, option) for text in (given if isinstance(given, list | tuple) else [given]))


def _values(given: object) -> list[str]:
    if isinstance(given, str):
        given = next(csv.reader([" ".join(given.split())], skipinitialspace=True))
    return [text for value in (given if isinstance(given, Iterable) else [given]) if (text := str(value).strip())]
