"""A table from wherever it is: a text file, a workbook, Parquet, or a polars or pandas frame."""

import csv
import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from indicant.errors import InputError
from indicant.files.cells import fold
from indicant.files.delimited import read_delimited
from indicant.files.header import Header, column_names
from indicant.files.table import Table
from indicant.files.text import FilePath, naming

Source = Any
"""A path, or a polars or pandas frame."""

PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")  # the last three to be refused as workbooks, not as text
PARQUET_ROWS = 1 << 18
TOTALS = re.compile(r"((grand |sub-?)?totals?|totale|totaal|sum|summe|gesamt)( ?[:(].*)?")


def read_table(source: Source, expect: Collection[str] = (), **options: Any) -> Table:
    """A whole table, all of whose rows are sound. The options are those of `read_batches`."""
    batches = []
    for batch in read_batches(source, expect, **options):
        batches.append(batch.without_empty_rows() if is_path(source) else batch)
        batches[-1].refuse(batches[-1].problems)
    if len(batches) == 1:
        return batches[0]
    rows = np.concatenate([np.arange(r.start, r.stop) if isinstance(r := b.rows, range) else r for b in batches])
    return replace(batches[0], frame=pl.concat(batch.frame for batch in batches), rows=rows)


def read_batches(
    source: Source,
    expect: Collection[str] = (),
    *,
    columns: str | Sequence[str] | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Iterator[Table]:
    """A table in one or more batches, each with the problems of its rows.

    The names in `expect` help to find the header. `columns` names the columns of a file that has none, `sheet` chooses
    from a workbook, and `decimal` says whether 1,234 or 1.234 is the fraction.
    """
    if decimal not in (None, ".", ","):
        raise InputError("decimal", f"must be '.' or ',', but is {decimal!r}")
    if not isinstance(sheet, str | None):
        raise InputError("sheet", f"must be a sheet's name, but is {sheet!r}")
    names = None if columns is None else name_list(columns, "columns")
    suffix = Path(source).suffix.lower() if is_path(source) else None
    batches: Iterable[Table]
    if suffix is None:
        frame = _as_polars(source)
        batches = [Table(frame, "the frame", range(len(frame)))]
    elif suffix in PARQUET:
        batches = _read_parquet(source)
    elif suffix in WORKBOOKS:
        from indicant.files.workbook import read_workbook

        batches = _tidied([read_workbook(source, expect, names, sheet)])
    else:
        batches = _tidied(read_delimited(source, expect, names))
    return (replace(batch, decimal=decimal) for batch in batches)


def is_path(source: Source) -> bool:
    return isinstance(source, str | os.PathLike)


def name_list(names: object, option: str) -> list[str]:
    """Names given as a list, or as text with commas between them."""
    if isinstance(names, str):
        names = next(csv.reader([" ".join(names.splitlines())], skipinitialspace=True))
    listed = list(names) if isinstance(names, Iterable) else []
    if not listed or not all(isinstance(name, str) and name.strip() for name in listed):
        raise InputError(option, f"must be names, such as A,B, but is {names!r}")
    return [name.strip() for name in listed]


def beside(source: Source, table: Table, results: pl.DataFrame) -> Any:
    """The table's columns and then the results, as a pandas frame if the source was one."""
    table.check_free(results.columns)
    if not _is_pandas(source):
        return table.frame.hstack(results)
    return source.assign(**{column.name: _for_pandas(column) for column in results})


def _for_pandas(column: pl.Series) -> Any:
    """A column that pandas can take without pyarrow."""
    if not isinstance(column.dtype, pl.Enum):
        return column.to_numpy()
    codes = column.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
    return sys.modules["pandas"].Categorical.from_codes(codes, list(column.dtype.categories))


def _is_pandas(source: Source) -> bool:
    return "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame)


def _as_polars(source: Source) -> pl.DataFrame:
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source.collect() if isinstance(source, pl.LazyFrame) else source
    if not _is_pandas(source):
        raise InputError("", f"a table must be a path or a polars or pandas frame, not {type(source).__name__}")
    names = column_names(list(map(str, source.columns)), "the frame")
    return pl.DataFrame({name: _from_pandas(source.iloc[:, i]) for i, name in enumerate(names)})


def _from_pandas(column: Any) -> pl.Series:
    if column.dtype != object:
        with suppress(ImportError, NotImplementedError, TypeError, ValueError):  # only NumPy's types need no pyarrow
            return pl.Series(pl.from_pandas(column))
    cells = column.astype(object).where(column.notna(), None)
    return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)


def _read_parquet(path: FilePath) -> Iterator[Table]:
    try:
        with naming(path), Path(path).open("rb") as file:
            scan, row = pl.scan_parquet(file), 1
            for frame in scan.collect_batches(chunk_size=PARQUET_ROWS):
                yield Table(frame, str(path), range(row, row := row + len(frame)))
            if row == 1:
                yield Table(scan.collect(), str(path), range(0))
    except pl.exceptions.PolarsError:
        raise InputError(str(path), "is not a Parquet file, or is damaged") from None


def _tidied(batches: Iterable[tuple[Header, Table]]) -> Iterator[Table]:
    """The batches without what a spreadsheet leaves around its data: spare columns and repeated headers."""
    spare = None
    for header, table in batches:
        nameless = [column for column, name in zip(table.frame, header.names, strict=True) if not name.strip()]
        empty = {column.name for column in nameless if not (column.str.strip_chars() != "").any()}
        spare = empty if spare is None else spare
        for name in spare - empty:
            table.refuse({"stands in a column with no name": np.flatnonzero(table.frame[name].is_not_null())}, name)
        table = replace(table, frame=table.frame[[name for name in table.frame.columns if name not in spare]])
        yield _marking_totals(table.without(_repeats_header(table.frame)))


def _repeats_header(frame: pl.DataFrame) -> pl.Series:
    repeats = pl.repeat(frame.width > 1, len(frame), eager=True)
    for column in frame:
        repeats &= column.eq_missing(column.name)
        if not repeats.any():
            break
    return repeats


def _marking_totals(table: Table) -> Table:
    """A row near the end is a problem if its first text is a word such as "Total" that its column has nowhere else."""
    totals = []
    for index, row in enumerate(table.frame.tail(20).iter_rows(named=True), max(0, len(table.frame) - 20)):
        for column, cell in row.items():
            if cell and cell.strip():
                if TOTALS.fullmatch(fold(cell)) and (table.frame[column] == cell).sum() == 1:
                    totals.append(index)
                break
    found = {"looks like a row of totals; delete it": np.array(totals)} if totals else {}
    return replace(table, problems={**table.problems, **found})
