"""Writing a table, batch by batch, all or nothing."""

from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import polars as pl

from indicant.errors import InputError
from indicant.files.reading import PARQUET
from indicant.files.text import FilePath, replacing

SEPARATORS = {".csv": ",", ".txt": ",", "": ",", ".tsv": "\t", ".tab": "\t"}
FORMULA = r"^(?:\s*[=+@＝＋＠－-]|[\t\r])"
HARMLESS = r"^ *[+-](?:[0-9.,]+(?:[eE][+-]?[0-9]+)?%?)? *$"  # a signed number, or the answer + or -


def write_table(
    path: FilePath, frames: pl.DataFrame | Iterable[pl.DataFrame], *, inputs: Iterable[object] = ()
) -> None:
    """Write CSV, TSV or Parquet, as the name says. An existing file stays as it is until the new one is complete."""
    suffix = Path(path).suffix.lower()
    if suffix not in (*SEPARATORS, *PARQUET):
        raise InputError(str(path), "cannot be written: the name must end in .csv, .tsv or .parquet")
    batches = [frames] if isinstance(frames, pl.DataFrame) else frames
    with replacing(path, inputs) as draft:
        try:
            if suffix in PARQUET:
                _write_parquet(draft, batches)
            else:
                _write_delimited(draft, batches, SEPARATORS[suffix])
        except pl.exceptions.PolarsError as error:
            raise InputError(str(path), f"cannot be written: {str(error).splitlines()[0]}") from None


def _write_parquet(draft: Path, batches: Iterable[pl.DataFrame]) -> None:
    """polars cannot append to Parquet, so the batches wait on disk."""
    parts: list[Path] = []
    for batch in batches:
        parts.append(draft.with_name(f"{len(parts)}.part"))
        batch.write_ipc(parts[-1], compression="lz4")
    pl.scan_ipc(parts, glob=False).sink_parquet(draft)


def _write_delimited(draft: Path, batches: Iterable[pl.DataFrame], separator: str) -> None:
    """Each batch is written while the next is made."""

    def write(batch: pl.DataFrame, first: bool) -> None:
        if first:
            header = _as_text(pl.Series(batch.columns)).to_frame().transpose()
            header.write_csv(file, separator=separator, include_header=False)
        pl.DataFrame(map(_as_text, batch)).write_csv(file, separator=separator, include_header=False)

    with draft.open("wb") as file, ThreadPoolExecutor(1) as writer:
        written: Future[None] | None = None
        for batch in batches:
            if written:
                written.result()
            written = writer.submit(write, batch, written is None)
        if written:
            written.result()


def _as_text(cells: pl.Series) -> pl.Series:
    """The cells with a quote before any that a spreadsheet would take for a formula."""
    if isinstance(cells.dtype, pl.Enum) and not cells.dtype.categories.str.contains(FORMULA).any():
        return cells
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return cells
    text = cells.cast(pl.String)
    if not (risky := text.str.contains(FORMULA)).any():
        return text
    return ("'" + text).zip_with(risky & ~text.str.contains(HARMLESS), text).alias(cells.name)
