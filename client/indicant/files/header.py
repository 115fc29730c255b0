"""Finding a table's header among the first rows of a file, under any title."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from indicant.errors import InputError
from indicant.files.cells import fold, is_number

HEAD_ROWS = 100
Rows = Sequence[Sequence[str | None]]


class Header(NamedTuple):
    names: list[str]
    """Empty for a column with no name."""
    above: int
    """The rows above the data."""


def find_header(head: Rows, place: str, expect: Collection[str], columns: Sequence[str] | None) -> Header:
    """The first row that has most of the expected names; or the given `columns`, for a file without a header."""
    widths = [_filled(row) for row in head]
    if not any(widths):
        raise InputError(place, "is empty")
    if columns:
        repeats = (i for i, row in enumerate(head) if list(map(fold, row)) == list(map(fold, columns)))
        return Header(list(columns), next(repeats, -1) + 1)
    wide = [i for i, width in enumerate(widths) if width >= min(2, max(widths))]
    at = max(wide, key=lambda i: (names_found(head[i], expect), 2 * widths[i] > max(widths)))
    names = [cell or "" for cell in head[at]]
    filled = [name for name in names if name.strip()]
    like_data = 2 * sum(map(is_number, filled)) >= len(filled) or len(set(filled)) < len(filled)
    if like_data and not names_found(names, expect):
        raise InputError(f"{place}, row {at + 1}", "looks like data, not a header; name the columns with --columns")
    if at and widths[at - 1] >= widths[at] > 2:
        raise InputError(f"{place}, row {at}", "is a full row above the header; keep one header row, above the data")
    return Header(names, at + 1)


def names_found(row: Sequence[str | None], expect: Collection[str]) -> int:
    return len({fold(cell) for cell in row if cell} & set(map(fold, expect)))


def column_names(names: Sequence[str], place: str) -> list[str]:
    """The header's names, with one made up for each column that has none."""
    named = [name.strip() or f"column {i}" for i, name in enumerate(names, 1)]
    for name, times in Counter(named).items():
        if times > 1:
            raise InputError(place, f"has more than one column called {name!r}; rename one")
    return named


def _filled(row: Sequence[str | None]) -> int:
    return sum(bool(cell and cell.strip()) for cell in row)
