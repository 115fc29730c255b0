"""Writing a table, batch by batch, all or nothing."""

from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

import polars as pl

from indicant.errors import InputError
from indicant.files.reading import PARQUET
from indicant.files.table import Extended
from indicant.files.text import FilePath, replacing

Batch = pl.DataFrame | Extended

SEPARATORS = {".csv": ",", ".txt": ",", "": ",", ".tsv": "\t", ".tab": "\t"}
FORMULA = r"^(?:\s*[=+@＝＋＠－-]|[\t\r])"
HARMLESS = r"^ *[+-](?:[0-9.,]+(?:[eE][+-]?[0-9]+)?%?)? *$"  # a signed number, or the answer + or -


def write_table(path: FilePath, rows: pl.DataFrame | Iterable[Batch], *, inputs: Iterable[object] = ()) -> None:
    """Write CSV, TSV or Parquet, as the name says. An existing file stays as it is until the new one is complete."""
    suffix = Path(path).suffix.lower()
    if suffix not in (*SEPARATORS, *PARQUET):
        raise InputError(str(path), "cannot be written: the name must end in .csv, .tsv or .parquet")
    batches = [rows] if isinstance(rows, pl.DataFrame) else rows
    with replacing(path, inputs) as draft:
        try:
            if suffix in PARQUET:
                _write_parquet(draft, batches)
            else:
                _write_delimited(draft, batches, SEPARATORS[suffix])
        except pl.exceptions.PolarsError as error:
            raise InputError(str(path), f"cannot be written: {str(error).splitlines()[0]}") from None


def _whole(batch: Batch) -> pl.DataFrame:
    return batch.table.frame.hstack(batch.spread()) if isinstance(batch, Extended) else batch


def _write_parquet(draft: Path, batches: Iterable[Batch]) -> None:
    """polars cannot append to Parquet, so the batches wait on disk."""
    parts: list[Path] = []
    for batch in batches:
        parts.append(draft.with_name(f"{len(parts)}.part"))
        _whole(batch).write_ipc(parts[-1], compression="lz4")
    pl.scan_ipc(parts, glob=False).sink_parquet(draft)


def _write_delimited(draft: Path, batches: Iterable[Batch], separator: str) -> None:
    """Each batch is written while the next is made."""
    with draft.open("wb") as file, ThreadPoolExecutor(1) as writer:
        written: Future[None] | None = None
        for batch in batches:
            if written:
                written.result()
            else:
                names = (
                    batch.table.frame.columns + batch.results.columns if isinstance(batch, Extended) else batch.columns
                )
                _write_rows(file, pl.DataFrame([names], orient="row"), separator)
            written = writer.submit(_write_rows, file, batch, separator)
        if written:
            written.result()


def _write_rows(file: BinaryIO, batch: Batch, separator: str) -> None:
    """Formatting numbers is most of the work, so results that rows share are formatted once."""
    if isinstance(batch, Extended) and batch.places is not None and batch.table.unquoted == separator:
        shared = _guarded(batch.results).write_csv(separator=separator, include_header=False, line_terminator="\0")
        if len(ends := shared.split("\0")[:-1]) == len(batch.results):
            rows = _guarded(batch.table.frame).hstack([pl.Series("", ends, pl.String).gather(batch.places)])
            rows.write_csv(file, separator=separator, include_header=False, quote_style="never")
            return
    _guarded(_whole(batch)).write_csv(file, separator=separator, include_header=False)


def _guarded(frame: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([_as_text(cells).alias(f"column {i}") for i, cells in enumerate(frame)])


def _as_text(cells: pl.Series) -> pl.Series:
    """The cells with a quote before any that a spreadsheet would take for a formula."""
    if isinstance(cells.dtype, pl.Enum) and not cells.dtype.categories.str.contains(FORMULA).any():
        return cells
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return cells
    text = cells.cast(pl.String)
    if _plainly_safe(text) or not (risky := text.str.contains(FORMULA)).any():
        return text
    return ("'" + text).zip_with(risky & ~text.str.contains(HARMLESS), text)


def _plainly_safe(text: pl.Series) -> bool:
    """Whether all cells start with a letter, or all with a digit: comparing is several times quicker than matching."""
    return any(not ((text < low).any() or (text >= high).any()) for low, high in (("A", "\uff00"), ("0", ":")))
