"""Rows that have been read, with what it takes to find a column and to point at a cell."""

import dataclasses
import difflib
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from indicant.errors import InputError
from indicant.files.cells import TWO_WAYS, Unreadable, fold, listing, match, number

Indices = NDArray[np.intp]
Floats = NDArray[np.float64]
Problems = Mapping[str, Indices]
"""From a cause, which holds no patient's value, to the positions of the rows that have it."""


@dataclasses.dataclass(frozen=True)
class Table:
    """A table, or one batch of it. The cells of a text file or a workbook are text, as they were typed."""

    frame: pl.DataFrame
    name: str
    rows: Indices | range
    """Each row's number as its user sees it."""
    problems: Problems = dataclasses.field(default_factory=dict)
    decimal: str | None = None
    """The decimal mark, if the user gave it."""
    likely_decimal: str | None = "."
    unquoted: str | None = None
    """A separator with which no cell needs quotes."""

    def find(self, name: str) -> str | None:
        """The column that `name` means, whatever its case and spaces."""
        found = match(name, self.frame.columns)
        if found is None and any(fold(name) == fold(column) for column in self.frame.columns):
            raise InputError(self.name, f"has more than one column called {name!r}; rename one")
        return found

    def column(self, name: str, advice: str = "") -> str:
        """As `find`, but the column must be there."""
        if (found := self.find(name)) is not None:
            return found
        columns = self.frame.columns
        close = difflib.get_close_matches(name, columns, 1)
        hint = f"did you mean {close[0]!r}?" if close else f"its columns are {listing(columns)}."
        raise InputError(self.name, f"has no column {name!r}; {hint} {advice}".strip())

    def check_free(self, names: Iterable[str], advice: str = "rename it") -> None:
        """Refuse to add columns whose names the table already uses."""
        for name in names:
            if name in self.frame.columns:
                raise InputError(self.name, f"already has a column {name!r}, which the results need; {advice}")

    def place(self, index: int, column: str = "") -> str:
        return f"{self.name}, row {self.rows[index]}" + (f", column {column}" if column else "")

    def refuse(self, problems: Problems, column: str = "") -> None:
        """Raise the first of the problems, if there is one."""
        if found := [(int(indices.min()), cause) for cause, indices in problems.items() if len(indices)]:
            index, cause = min(found)
            if column:
                value = self.frame[index, column]
                cause = f"{'the empty cell' if value is None else repr(value)} {cause}"
            others = sum(map(len, problems.values())) - 1
            raise InputError(self.place(index, column), cause + (f" (and {others:,} more)" if others else ""))

    def without(self, unwanted: pl.Series) -> Self:
        if not unwanted.any():
            return self
        kept = ~unwanted.to_numpy()
        position = np.cumsum(kept) - 1
        problems = {cause: position[at[kept[at]]] for cause, at in self.problems.items() if kept[at].any()}
        rows = np.asarray(self.rows)[kept]
        return dataclasses.replace(self, frame=self.frame.filter(kept), rows=rows, problems=problems)

    def without_empty_rows(self) -> Self:
        empty = pl.repeat(True, len(self.frame), eager=True)
        for column in self.frame:
            if column.dtype != pl.String:
                empty &= column.is_null()
            elif column.has_nulls() or (column < "!").any():  # far quicker than stripping
                empty &= column.fill_null("").str.strip_chars() == ""
            else:
                return self
            if not empty.any():
                break
        return self.without(empty)

    def counts(self, name: str) -> Floats:
        """A column of numbers of patients."""
        column = self.column(name)
        values, problems = dataclasses.replace(self, likely_decimal=None).read_numbers(column)
        self.refuse(problems, column)
        wrong = ~(values >= 0) | (values != np.floor(values))
        self.refuse({"is not a count: it must be a whole number, 0 or more": np.flatnonzero(wrong)}, column)
        return values

    def read_numbers(self, column: str) -> tuple[Floats, Problems]:
        """A column as `cells.number` reads it, with NaN for what is missing or has a problem."""
        values, decimal = self.plain_numbers(column)
        rest = np.flatnonzero(np.isnan(values))
        problems: dict[str, list[int]] = {}
        for row, raw in zip(rest.tolist(), self.cells(column).gather(rest), strict=True):
            try:
                values[row] = number(raw, decimal)
            except Unreadable as error:
                problems.setdefault(error.cause, []).append(row)
        return values, {cause: np.array(rows) for cause, rows in problems.items()}

    def plain_numbers(self, column: str) -> tuple[Floats, str | None]:
        """The numbers that polars can read beyond doubt, with NaN for the rest; and the column's decimal mark."""
        cells, decimal = self.cells(column), self.decimal or self.likely_decimal
        numeric = cells.dtype.is_integer() or cells.dtype == pl.Float64
        cells = cells if numeric else cells.cast(pl.String)
        values = cells.cast(pl.Float64, strict=False)
        if cells.dtype == pl.String and (decimal != "." or values.null_count() > cells.null_count()):
            values, decimal = self._typed_numbers(cells)
        found = values.to_numpy()
        return np.where(np.isfinite(found), found, np.nan), decimal

    def _typed_numbers(self, cells: pl.Series) -> tuple[pl.Series, str | None]:
        """Numbers with either decimal mark. Those such as 1,234 follow the mark that the rest of the column has."""
        two_ways = cells.str.contains(TWO_WAYS)
        if self.decimal:
            thousands = "," if self.decimal == "." else "."
            cells = cells.str.replace(thousands, "", literal=True).zip_with(two_ways, cells)
        values = cells.str.strip_chars().str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        if self.decimal:
            return values, self.decimal
        clear = cells.filter(~two_ways & values.is_not_null())
        marks = [mark for mark in ".," if clear.str.contains(mark, literal=True).any()]
        decimal = self.likely_decimal if not marks else marks[0] if len(marks) == 1 else None
        doubtful = two_ways & ~cells.str.contains(decimal, literal=True) if decimal else two_ways
        return values.set(doubtful.fill_null(False), None), decimal

    def cells(self, column: str) -> pl.Series:
        """A column that holds one value a cell."""
        cells = self.frame[column]
        if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration):
            raise InputError(f"{self.name}, column {column}", f"holds {cells.dtype}, not text or numbers")
        return cells


class Extended(NamedTuple):
    """A table with results beside it. Where rows share results, `places` gives each row's."""

    table: Table
    results: pl.DataFrame
    places: pl.Series | None

    def spread(self) -> pl.DataFrame:
        """A row of results for each row of the table."""
        return self.results if self.places is None else self.results.select(pl.all().gather(self.places))
