"""The patients to score: their batches, and the column that answers each question."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from indicant.errors import InputError
from indicant.files.cells import listing, match
from indicant.files.reading import Source, is_path, name_list, read_batches
from indicant.files.table import Table
from indicant.scoring.scorer import Scorer


class Patients:
    """One table, or a Bulk Data export. `reading` holds the options of `read_batches`."""

    def __init__(
        self,
        given: Source,
        scorer: Scorer,
        unasked: str | Sequence[str] | None,
        as_of: datetime | str | None,
        **reading: Any,
    ) -> None:
        self.sources: list[Source] = list(given) if isinstance(given, list | tuple) else [given]
        self.absent: set[str] = set()
        """The questions that had no column."""
        self._questions = [coder.name for coder in scorer.coders]
        self._optional = set(self._questions[scorer.weighed :])  # those that only a profile's knowledge speaks of
        for name in [] if unasked is None else name_list(unasked, "unasked"):
            if (question := match(name, self._questions)) is None:
                raise InputError("unasked", f"{name!r} is not one of the questions: {listing(self._questions)}")
            self._optional.add(question)
        self._tables = self._read(scorer, as_of, reading)

    def __iter__(self) -> Iterator[tuple[Table, list[str | None]]]:
        for table in self._tables:
            columns = [self._column(table, question) for question in self._questions]
            if not any(columns):
                raise InputError(table.name, "has a column for none of the questions")
            only_answers = table.frame.width == len(columns) - len(self.absent)  # then an empty row is a patient
            yield table.without_empty_rows() if is_path(self.sources[0]) and not only_answers else table, columns

    def _read(self, scorer: Scorer, as_of: datetime | str | None, reading: dict[str, Any]) -> Iterator[Table]:
        paths = [Path(source) for source in self.sources if is_path(source)]
        if scorer.profile and paths and len(paths) == len(self.sources):
            from indicant.ehr import is_bulk, read_bulk

            if all(map(is_bulk, paths)):
                self._optional, row = set(self._questions), 2
                for frame in read_bulk(scorer.profile, paths, as_of):
                    yield Table(frame, listing(paths, 3), range(row, row := row + len(frame)))
                return
        if len(self.sources) != 1 or as_of is not None or any(".ndjson" in path.suffixes for path in paths):
            raise InputError("patients", "must be one table, or with a profile FHIR Bulk Data, which --as-of is for")
        yield from read_batches(self.sources[0], self._questions, **reading)

    def _column(self, table: Table, question: str) -> str | None:
        if question not in self._optional:
            return table.column(question, f"If nobody was asked it, say so with --unasked '{question}'.")
        if (column := table.find(question)) is None:
            self.absent.add(question)
        return column
