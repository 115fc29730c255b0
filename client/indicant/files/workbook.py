"""One sheet of a workbook, with every cell as text."""

import io
import re
import zipfile
from collections.abc import Collection, Sequence
from functools import reduce
from pathlib import Path
from xml.etree import ElementTree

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
        chosen = _choose(fastexcel.read_excel(content), name, expect, sheet)
        errors = _error_cells(content, chosen.name)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, KeyError, ElementTree.ParseError):
        raise InputError(name, "is not an .xlsx workbook, is damaged, or has a password") from None
    cells = pl.DataFrame(chosen)
    for column, info in zip(cells.columns, chosen.selected_columns, strict=True):
        if found := errors.get(info.absolute_index):
            cells = cells.with_columns(cells[column].scatter(list(found), list(found.values())))
    header = find_header(cells.head(HEAD_ROWS).rows(), name, expect, columns)
    if len(header.names) != cells.width:
        raise InputError(name, f"has {cells.width} columns, but {len(header.names)} are named")
    cells.columns = column_names(header.names, name)
    return header, Table(cells.slice(header.above), name, range(header.above + 1, len(cells) + 1))


def _choose(book: fastexcel.ExcelReader, name: str, expect: Collection[str], title: str | None) -> fastexcel.ExcelSheet:
    """The named sheet; else the only one with cells, or the only one with any of the expected columns."""

    def load(title: str) -> fastexcel.ExcelSheet:
        return book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")

    def is_likely(sheet: fastexcel.ExcelSheet) -> bool:
        return any(names_found(row, expect) for row in pl.DataFrame(sheet).head(HEAD_ROWS).rows())

    if title is not None:
        if (found := match(title, book.sheet_names)) is None:
            raise InputError(name, f"has no sheet {title!r}; its sheets are {listing(book.sheet_names)}")
        return load(found)
    sheets = [sheet for sheet in map(load, book.sheet_names) if sheet.width]
    if len(sheets) > 1:
        sheets = list(filter(is_likely, sheets)) or sheets
    if len(sheets) > 1:
        raise InputError(name, f"has several sheets ({listing(s.name for s in sheets)}); choose one with --sheet")
    if not sheets:
        raise InputError(name, "is empty")
    return sheets[0]


def _error_cells(content: bytes, title: str) -> dict[int, dict[int, str]]:
    """Cells such as #DIV/0!, by column and row. fastexcel reads them as empty, which would pass for "not asked"."""
    with zipfile.ZipFile(io.BytesIO(content)) as parts:
        sheets = ElementTree.fromstring(parts.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        [link] = (v for s in sheets if s.get("name") == title for key, v in s.items() if key.endswith("}id"))
        links = ElementTree.fromstring(parts.read("xl/_rels/workbook.xml.rels"))
        [target] = (entry.attrib["Target"] for entry in links if entry.get("Id") == link)
        sheet = parts.read(target[1:] if target.startswith("/") else f"xl/{target}")
    errors: dict[int, dict[int, str]] = {}
    for cell in ElementTree.fromstring(sheet).iterfind(".//{*}c[@t='e']") if b't="e"' in sheet else ():
        if (place := re.fullmatch(r"([A-Z]+)(\d+)", cell.get("r", ""))) and (text := cell.findtext("{*}v")):
            column = reduce(lambda number, letter: 26 * number + ord(letter) - 64, place[1], 0) - 1
            errors.setdefault(column, {})[int(place[2]) - 1] = text
    return errors
