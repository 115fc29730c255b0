"""CSV and its kin, a block at a time.

polars parses each block. It pads short rows in silence and cannot say where a fault is, so a block whose separators do
not add up goes through the `csv` module, which gives each row as it stands.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import TextIO

import numpy as np
import polars as pl

from indicant.errors import InputError
from indicant.files.header import HEAD_ROWS, Header, column_names, find_header, names_found
from indicant.files.table import Table
from indicant.files.text import FilePath, open_text

BLOCK = 1 << 23  # characters
SEPARATORS = "\t;|,"


def read_delimited(
    path: FilePath, expect: Collection[str], columns: Sequence[str] | None
) -> Iterator[tuple[Header, Table]]:
    with open_text(path) as file:
        name, blocks = str(path), _blocks(file)
        first = next(blocks, "")
        start = first[: 1 << 20]
        if "\0" in start[:4] or start.startswith("PK\x03\x04"):
            raise InputError(name, 'is not UTF-8 text; save it again as "CSV UTF-8" or as .xlsx')
        separator = _separator(start, expect, columns)
        head = _head(start, separator)
        header = _widened(find_header(head, name, expect, columns), head, name, given=bool(columns))
        names = column_names(header.names, name)
        body = io.StringIO(first)
        list(islice(_reader(body, separator), header.above))
        row = header.above + 1
        for block in chain([body.read()], blocks):
            frame = _parse_regular(block, separator, names)
            if frame is None:
                table, row = _parse_irregular(block, separator, names, name, row)
            else:
                rows = range(row, row := row + len(frame))
                table = Table(frame, name, rows, unquoted=None if '"' in block else separator)
            yield header, table if separator != ";" else replace(table, likely_decimal=None)


def _blocks(file: TextIO) -> Iterator[str]:
    """Whole rows. An odd number of quotes means that a cell goes on, unless it would be too long for a cell."""
    while text := file.read(BLOCK):
        lines = [text, file.readline()]
        quoted = sum(line.count('"') for line in lines if '"' in line) % 2
        room = csv.field_size_limit()
        while quoted and room > 0 and (line := file.readline()):
            lines.append(line)
            quoted, room = (quoted + line.count('"')) % 2, room - len(line)
        yield "".join(lines)


def _reader(text: TextIO, separator: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(text, delimiter=separator, skipinitialspace=True, strict=strict)


def _head(text: str, separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(islice(_reader(io.StringIO(text), separator), HEAD_ROWS))
    return rows


def _separator(text: str, expect: Collection[str], columns: Sequence[str] | None) -> str:
    """The one that Excel's first line names; else the one that shows the expected columns, in the most even rows."""
    if stated := re.match(r'"?sep=([\t;|, :])"?\n', text):
        return stated[1]

    def merit(separator: str) -> tuple[int, int, bool]:
        head = _head(text, separator)
        widths = Counter(len(row) for row in head if len(row) > 1)
        found = widths[len(columns)] if columns else max((names_found(row, expect) for row in head), default=0)
        even = max(widths.values(), default=0)
        return found, even, separator == "," and not even

    return max(SEPARATORS, key=merit)


def _widened(header: Header, head: Sequence[Sequence[str]], name: str, given: bool) -> Header:
    """The header with nameless columns added, where every row but it ends in a separator."""
    rows = [row for row in head[header.above :] if any(row)]
    widths, width = set(map(len, rows)), len(header.names)
    if len(widths) == 1 and (usual := widths.pop()) != width:
        if usual > width and not any(any(row[width:]) for row in rows):
            return header._replace(names=header.names + [""] * (usual - width))
        if usual < width and not any(header.names[usual:]):
            return header._replace(names=header.names[:usual])
        if given:
            raise InputError(name, f"has {usual} columns, but {width} are named")
    return header


def _parse_regular(block: str, separator: str, names: Sequence[str]) -> pl.DataFrame | None:
    """The block, if each of its rows has all its cells and is quoted by the book."""
    if block and not block.endswith("\n"):
        block += "\n"  # or polars overlooks a surplus separator at the very end
    data, quoted = block.encode(), '"' in block
    well_quoted = rf'\A(?:(?:"(?:[^"]|"")*"|[^"\n{separator}]*)[\n{separator}])*\z'
    if quoted and not pl.Series([block]).str.contains(well_quoted).item():
        return None
    try:
        schema = dict.fromkeys(names, pl.String)
        frame = pl.read_csv(data, has_header=False, separator=separator, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    if not frame[names[-1]].has_nulls():
        return frame
    separators = np.count_nonzero(np.frombuffer(data, np.uint8) == ord(separator))
    if quoted:
        separators -= sum(frame.select(pl.all().str.count_matches(separator, literal=True).sum()).row(0))
    return frame if separators == len(frame) * (len(names) - 1) else None


def _parse_irregular(block: str, separator: str, names: Sequence[str], name: str, first: int) -> tuple[Table, int]:
    """The block without its blank lines, and the next row's number. A long row keeps its surplus in its last cell."""
    width, row = len(names), first - 1
    records: list[list[str]] = []
    rows: list[int] = []
    ragged: dict[str, list[int]] = {}
    try:
        for row, cells in enumerate(_reader(io.StringIO(block), separator, strict=True), first):
            if len(cells) != width:
                if not "".join(cells).strip():
                    continue
                cause = f"has too {'few' if len(cells) < width else 'many'} cells for the {width} columns"
                ragged.setdefault(cause, []).append(len(rows))
                cells = [*cells[: width - 1], separator.join(cells[width - 1 :]), *[""] * width][:width]
            records.append(cells)
            rows.append(row)
    except csv.Error:
        cause = "has a quoted cell that is not closed, goes on after its closing quote, or is too long"
        raise InputError(f"{name}, row {row + 1}", cause) from None
    frame = pl.DataFrame(records, dict.fromkeys(names, pl.String), orient="row").select(pl.all().replace("", None))
    problems = {cause: np.array(at) for cause, at in ragged.items()}
    return Table(frame, name, np.array(rows, np.intp), problems), row + 1
