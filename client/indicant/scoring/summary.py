"""What a batch came to."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import polars as pl

from indicant import display
from indicant.display import Block, Paragraph
from indicant.files.table import Table
from indicant.results import Record, Result
from indicant.scoring.scorer import DECISIONS, Scores


class ProblemCount(Record):
    cause: str
    rows: int
    first_row: int


class ScoreSummary(Result):
    """The rows that were written, and why any of them has no score."""

    output: str
    patients: int
    scored: int
    unscored: int
    decisions: Mapping[str, int]
    problems: tuple[ProblemCount, ...]
    remarks: tuple[str, ...]

    def rows(self) -> Iterable[Record]:
        return self.problems

    def view(self) -> Iterator[Block]:
        yield Paragraph(f"Scored {self.scored:,} of {self.patients:,} rows into {self.output}.")
        if self.decisions:
            rows = [[decision, f"{count:,}"] for decision, count in self.decisions.items()]
            yield display.Table("lr", ["Decision", "Rows"], rows)
        if self.problems:
            yield Paragraph(f"Not scored: {self.unscored:,}. Each has its cause in the column `problem`.")
            rows = [[f"{p.rows:,}", str(p.first_row), p.cause] for p in self.problems]
            yield display.Table("rrl", ["Rows", "First in row", "Cause"], rows)
        yield from map(Paragraph, self.remarks)


class Tally:
    """Counts the batches as they go by."""

    def __init__(self) -> None:
        self.patients = self._unscored = self._guarded = 0
        self._decisions: Counter[str | None] = Counter()
        self._problems: Counter[str] = Counter()
        self._first_rows: dict[str, int] = {}

    def add(self, table: Table, scores: Scores) -> None:
        self.patients += len(table.frame)
        results = scores.results
        rows = 1 if scores.places is None else pl.Series(np.bincount(scores.places, minlength=len(results)))
        kinds = results.with_columns(rows=rows).group_by("decision", "guarded", pl.col("problem").is_not_null())
        for decision, guarded, unscored, count in kinds.agg(pl.sum("rows")).rows():
            self._unscored += count * unscored
            self._guarded += count * bool(guarded)
            self._decisions[decision] += count * bool(decision)
        for cause, at in scores.problems.items():
            self._problems[cause] += len(at)
            self._first_rows.setdefault(cause, int(table.rows[at.min()]))

    def summary(self, output: str, decides: bool, remarks: Iterable[str]) -> ScoreSummary:
        scored, remarks = self.patients - self._unscored, list(remarks)
        if not decides:
            remarks.append("There are no decisions, since no thresholds were given.")
        elif undecided := scored - self._decisions.total():
            remarks.append(f"Rows with no usable finding, and so no decision: {undecided:,}.")
        if self._guarded:
            remarks.append(
                f"Rows with an answer that was never seen in one state, and so does not count in its favour: "
                f"{self._guarded:,}."
            )
        return ScoreSummary(
            output=output,
            patients=self.patients,
            scored=scored,
            unscored=self._unscored,
            decisions={name: self._decisions[name] for name in DECISIONS if decides},
            problems=tuple(
                ProblemCount(cause=cause, rows=rows, first_row=self._first_rows[cause])
                for cause, rows in self._problems.most_common()
            ),
            remarks=tuple(remarks),
        )
