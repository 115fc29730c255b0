"""Many tables at once: their results as columns, as lines of JSON, and as a reader sees them."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from indicant.display import Block, Paragraph, percent, percent_range, stated_percent
from indicant.display import Table as Grid
from indicant.errors import InputError, placed
from indicant.files.table import Table
from indicant.results import DEFAULT_LEVEL
from indicant.tables.requests import CELLS, Assumptions
from indicant.tables.weighing import decimal_places
from indicant.transport import Services
from indicant_api.evidence.v1.tables_pb2 import WeighTablesRequest, WeighTablesResponse

WEIGHTS = {
    "positive.weight": "Positive weight",
    "negative.weight": "Negative weight",
    "diagnosability": "Diagnosability",
}
PREDICTIVE_VALUES = {"ppv": "Positive predictive value", "npv": "Negative predictive value"}
QUICK_CHUNK, EXACT_CHUNK = 20_000, 2_000


def weigh_rows(services: Services, table: Table, assumptions: Assumptions, intervals: bool = True) -> pl.DataFrame:
    """A row of results for each row of counts."""
    counts: dict[str, Any] = {cell: table.counts(cell).astype("<f8") for cell in CELLS}
    if table.frame.is_empty():
        raise InputError(table.name, "has no tables: there is no row under the header")
    size = EXACT_CHUNK if intervals or assumptions.prevalence is not None else QUICK_CHUNK
    requests = (
        WeighTablesRequest(
            **{cell: column[start : start + size].tobytes() for cell, column in counts.items()} | assumptions.fields(),
            skip_intervals=not intervals,
        )
        for start in range(0, len(table.frame), size)
    )

    def in_file(field: str) -> str:
        found = re.fullmatch(r"(\w+)\[(\d+)\]", field)
        return table.place(len(chunks) * size + int(found[2]), table.column(found[1])) if found else field

    chunks: list[pl.DataFrame] = []
    with placed(in_file):
        for reply in services.map(requests, WeighTablesResponse):
            chunks.append(_frame(reply))
    return pl.concat(chunks)


def _frame(reply: WeighTablesResponse) -> pl.DataFrame:
    return pl.DataFrame(
        {
            f"{quantity}.{field.name}": np.frombuffer(column, "<f8")
            for quantity in WEIGHTS | PREDICTIVE_VALUES
            for field, column in getattr(reply, quantity.replace(".", "_")).ListFields()
        }
    )


def labels(table: Table) -> list[str]:
    """What to call each table: the first of its other columns, or else its row."""
    cells = [table.column(cell) for cell in CELLS]
    names = next((table.cells(name) for name in table.frame.columns if name not in cells), [None] * len(table.frame))
    return [f"Row {row}" if name is None else str(name) for name, row in zip(names, table.rows, strict=True)]


def json_lines(table: Table, results: pl.DataFrame) -> str:
    """Each row's own columns, then its results nested under the same keys as those of one table."""
    nested = _nested(results.columns)
    table.check_free(nested)
    counts = {table.column(cell): table.counts(cell).astype(int) for cell in CELLS}
    return table.frame.with_columns(**counts).hstack(results.select(**nested)).write_ndjson()


def _nested(names: Sequence[str], prefix: str = "") -> dict[str, Any]:
    keys = dict.fromkeys(name.removeprefix(prefix).split(".")[0] for name in names if name.startswith(prefix))
    return {
        key: pl.col(prefix + key) if prefix + key in names else pl.struct(**_nested(names, f"{prefix}{key}."))
        for key in keys
    }


def view(table: Table, results: pl.DataFrame, assumptions: Assumptions) -> Iterator[Block]:
    def grid(titles: dict[str, str]) -> Grid:
        columns = [
            [_cell(quantity, *values) for values in results.select(pl.selectors.starts_with(quantity)).iter_rows()]
            for quantity in titles
        ]
        return Grid(
            "l" + "r" * len(titles), ["Table", *titles.values()], list(zip(labels(table), *columns, strict=True))
        )

    yield grid(WEIGHTS)
    if assumptions.prevalence:
        yield Paragraph(f"At a prevalence of {percent(assumptions.prevalence)}:")
        yield grid(PREDICTIVE_VALUES)
    interval = f"its exact {stated_percent(assumptions.level or DEFAULT_LEVEL)} credible interval or "
    yield Paragraph(
        f"Each figure is a posterior mean, with {interval * ('positive.weight.lower' in results)}its SD. "
        "A weight is the natural logarithm of a likelihood ratio."
        + " Where a cell is empty, its answer's weight leans on the prior."
        * any(0 in table.counts(c) for c in CELLS)
    )


def _cell(quantity: str, mean: float, sd: float, *limits: float) -> str:
    if quantity in PREDICTIVE_VALUES:
        return f"{percent(mean)} ({percent_range(*limits) if limits else f'SD {percent(sd)}'})"
    digits = decimal_places(sd)
    style = f"+.{digits}f" if quantity.endswith("weight") else f".{digits}f"
    spread = " to ".join(format(limit, style) for limit in limits) or f"SD {sd:.{digits}f}"
    return f"{mean:{style}} ({spread})"
