"""The rule for one value, applied to a whole column by applying it once to each distinct value."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from indicant.files.cells import Unreadable
from indicant.files.table import Problems, Table
from indicant.records.answers import Coder

Codes = NDArray[np.uint8]
FEW = 8  # up to so many values, comparing with each beats hashing


class Distinct(NamedTuple):
    """A column as its distinct values, the first of them None, and each row's place among them."""

    values: list[object]
    places: NDArray[np.unsignedinteger[Any]]

    @classmethod
    def of(cls, cells: pl.Series) -> "Distinct":
        if cells.dtype == pl.Float32:
            cells = cells.cast(pl.String)  # 0.1, not 0.10000000149
        values = cells.gather_every(len(cells) // 256 + 1).drop_nulls().unique()
        if len(values) <= FEW:
            masks = [cells.is_null(), *(cells.eq_missing(value) for value in values)]
            sizes = [int(mask.sum()) for mask in masks]
            if sum(sizes) == len(cells):
                common = sizes.index(max(sizes))
                index = np.full(len(cells), common, np.uint8)
                for place, mask in enumerate(masks):
                    if sizes[place] and place != common:
                        index ^= mask.to_numpy().view(np.uint8) * np.uint8(place ^ common)
                return cls([None, *values], index)
        values = cells.drop_nulls().unique()
        places = pl.int_range(1, len(values) + 1, dtype=pl.UInt32, eager=True)
        return cls([None, *values], cells.replace_strict(values, places, default=0, return_dtype=pl.UInt32).to_numpy())

    def spread(self, codes: Sequence[int]) -> Codes:
        """Each row's code, from each value's."""
        if self.places.itemsize == 1:
            return np.frombuffer(self.places.tobytes().translate(bytes(codes).ljust(256, b"\0")), np.uint8)
        return np.array(codes, np.uint8).take(self.places)

    def code(self, coder: Coder, decimal: str | None = None) -> tuple[Codes, Problems]:
        codes = []
        unreadable: dict[str, list[int]] = {}
        for place, value in enumerate(self.values):
            try:
                codes.append(coder.code(value, decimal))
            except Unreadable as error:
                codes.append(0)
                unreadable.setdefault(error.cause, []).append(place)
        problems = {cause: np.flatnonzero(np.isin(self.places, at)) for cause, at in unreadable.items()}
        return self.spread(codes), problems


def code_column(table: Table, column: str, coder: Coder) -> tuple[Codes, Problems]:
    """Each row's code, which is 0 where the row has a problem."""
    cells = table.cells(column)
    if not coder.cuts:
        return Distinct.of(cells).code(coder)
    values, decimal = table.plain_numbers(column)
    codes = np.ones(len(values), np.uint8)
    for cut in coder.cuts:
        codes += values >= cut
    codes[np.isin(values, coder.missing_numbers)] = 0
    words = np.flatnonzero(np.isnan(values))  # missing, a band's name, a limit such as <5, or a problem
    codes[words], problems = Distinct.of(cells.gather(words)).code(coder, decimal)
    return codes, {cause: words[at] for cause, at in problems.items()}
