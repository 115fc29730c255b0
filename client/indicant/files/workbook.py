"""One sheet of a workbook, with every cell as text."""

from collections.abc import Collection, Sequence
from pathlib import Path

import fastexcel
import polars as pl

from indicant.errors import InputError
from indicant.files.cells import listing, match
from indicant.files.header import HEAD_ROWS, Header, column_names, find_header, names_found
from indicant.files.table import Table
from indicant.files.text import FilePath, naming


def read_workbook(
    path: FilePath, expect: Collection[str], columns: Sequence[str] | None, sheet: str | None
) -> tuple[Header, Table]:
    name = str(path)
    with naming(path):
        content = Path(path).read_bytes()
    try:
        cells = _choose(fastexcel.read_excel(content), name, expect, sheet)
    except fastexcel.FastExcelError:
        raise InputError(name, "is not a workbook, is damaged, or has a password") from None
    header = find_header(cells.head(HEAD_ROWS).rows(), name, expect, columns)
    if len(header.names) != cells.width:
        raise InputError(name, f"has {cells.width} columns, but {len(header.names)} are named")
    cells.columns = column_names(header.names, name)
    return header, Table(cells.slice(header.above), name, range(header.above + 1, len(cells) + 1))


def _choose(book: fastexcel.ExcelReader, name: str, expect: Collection[str], sheet: str | None) -> pl.DataFrame:
    """The named sheet; else the only one with cells, or the only one with any of the expected columns."""

    def load(title: str) -> pl.DataFrame:
        return pl.DataFrame(book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string"))

    if sheet is not None:
        if (title := match(sheet, book.sheet_names)) is None:
            raise InputError(name, f"has no sheet {sheet!r}; its sheets are {listing(book.sheet_names)}")
        return load(title)
    filled = {title: cells for title in book.sheet_names if not (cells := load(title)).is_empty()}
    likely = [
        title for title, cells in filled.items() if any(names_found(row, expect) for row in cells[:HEAD_ROWS].rows())
    ]
    if len(titles := likely or list(filled)) > 1:
        raise InputError(name, f"has several sheets ({listing(titles)}); choose one with --sheet")
    return filled[titles[0]] if titles else pl.DataFrame()
