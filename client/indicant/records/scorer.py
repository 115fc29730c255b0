"""One batch of patients, from its raw columns to its scores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from indicant.files.table import Floats, Indices, Problems, Table
from indicant.records.answers import Coder
from indicant.records.columns import Codes, code_column
from indicant.transport import Services
from indicant_api.evidence.v1.patients_pb2 import Decision, ScoreRequest, ScoreResponse

if TYPE_CHECKING:
    from indicant.diagnosis import FittedProfile

ESTIMATES = ("probability", "lower", "upper", "weight", "weight_sd")
BOUNDS = ("bound_lower", "bound_upper")
DECISIONS = [name.removeprefix("DECISION_").lower() for name in Decision.keys()[1:]]
RULED_OUT = "the profile's knowledge rules out these findings"
CHUNK_PATIENTS = 1 << 16
CHUNK_BYTES = 2_900_000


class Scores(NamedTuple):
    frame: pl.DataFrame
    problems: Problems
    guarded: int
    """The patients for whom an answer was not counted, since only the prior spoke for it."""


@dataclass
class Scorer:
    services: Services
    shared: ScoreRequest
    """What all chunks have in common."""
    coders: Sequence[Coder]
    diseases: Sequence[str] = ()
    prevalence_column: str | None = None
    profile: "FittedProfile | None" = None
    _bounds: dict[tuple[bytes, object], tuple[float, float]] = field(default_factory=dict)

    @property
    def weighed(self) -> int:
        """How many of the questions the studies cover. The rest bear only on a profile's bounds."""
        return self.profile.weighed if self.profile else len(self.coders)

    @property
    def columns(self) -> list[str]:
        each = [f"probability_{disease}" for disease in self.diseases]
        return [*ESTIMATES, "decision", "problem", *(BOUNDS if self.profile else ()), *each]

    def score(self, table: Table, columns: Sequence[str | None]) -> Scores:
        """Score the table, whose `columns` answer the questions in turn."""
        size, problems = len(table.frame), dict(table.problems)
        misshapen = _union(problems)

        def note(column: str, found: Problems) -> None:
            for cause, at in found.items():
                if len(at := np.setdiff1d(at, misshapen, assume_unique=True)):
                    problems[f"{column} {cause}"] = at

        answers = []
        for coder, column in zip(self.coders, columns, strict=True):
            codes, found = code_column(table, column, coder) if column else (np.zeros(size, np.uint8), {})
            answers.append(codes)
            note(coder.name, found)
        doubles: dict[str, Floats] = {}
        if self.prevalence_column:
            doubles["prevalence"], found = _prevalences(table, table.column(self.prevalence_column))
            note(self.prevalence_column, found)
        if self.profile:
            sound = np.setdiff1d(np.arange(size), _union(problems))
            bounds = self._bound(answers, doubles.get("prevalence"), sound, size)
            if len(ruled_out := np.flatnonzero(np.isnan(bounds[0]))):
                problems[RULED_OUT], bounds[:, ruled_out] = ruled_out, [[0], [1]]
            doubles |= dict(zip(BOUNDS, bounds, strict=True))
        replies = self.services.map(self._requests(answers, doubles, size), ScoreResponse)
        return self._collect(replies, doubles, problems)

    def _bound(self, answers: Sequence[Codes], prevalences: Floats | None, sound: Indices, size: int) -> Floats:
        """Two rows of bounds, NaN for impossible findings. Each distinct patient is bounded once in a run."""
        from indicant.diagnosis import bound_patients

        assert self.profile
        limits = self.shared.policy.prevalence
        patients = pl.DataFrame({str(i): codes[sound] for i, codes in enumerate(answers)})
        patients = patients.with_columns(prevalence=None if prevalences is None else pl.Series(prevalences[sound]))
        groups = patients.with_row_index().group_by(pl.exclude("index")).agg("index")
        keys = [(bytes(codes), own or (limits.lower, limits.upper)) for *codes, own in groups.drop("index").iter_rows()]
        new: dict[float | tuple[float, float], list[bytes]] = {}
        for codes, prevalence in keys:
            if (codes, prevalence) not in self._bounds:
                new.setdefault(prevalence, []).append(codes)
        for prevalence, rows in new.items():
            for codes, found in zip(rows, bound_patients(self.services, self.profile, rows, prevalence), strict=True):
                self._bounds[codes, prevalence] = (found.lower, found.upper) if found else (np.nan, np.nan)
        bounds = np.repeat([[0.0], [1.0]], size, axis=1)
        for patient, at in zip(keys, groups["index"], strict=True):
            bounds[:, sound[at.to_numpy()]] = np.array(self._bounds[patient])[:, None]
        return bounds

    def _requests(self, answers: Sequence[Codes], doubles: dict[str, Floats], size: int) -> Iterator[ScoreRequest]:
        """At least one, so that the service checks the options even when there are no patients."""
        step = min(CHUNK_PATIENTS, CHUNK_BYTES // max(self.weighed + 25, 42 + 8 * len(self.diseases)))
        for start in range(0, max(size, 1), step):
            rows, request = slice(start, start + step), ScoreRequest()
            request.CopyFrom(self.shared)
            request.answers.extend(codes[rows].tobytes() for codes in answers[: self.weighed])
            for name, values in doubles.items():
                setattr(request, name, values[rows].astype("<f8", copy=False).tobytes())
            if others := answers[self.weighed :]:
                request.other_findings = np.any([codes[rows] for codes in others], axis=0).tobytes()
            yield request

    def _collect(self, replies: Iterator[ScoreResponse], doubles: dict[str, Floats], problems: Problems) -> Scores:
        each = self.columns[len(self.columns) - len(self.diseases) :]
        parts, guarded = [], []
        for reply in replies:
            raw = {name: getattr(reply, name) for name in ESTIMATES}
            raw |= dict(zip(each, reply.disease_probabilities, strict=True))
            numbers = {name: np.frombuffer(data, "<f8") for name, data in raw.items()}
            parts.append(pl.DataFrame(numbers | {"decision": _decisions(reply.decision)}))
            guarded.append(reply.guarded)
        frame = pl.concat(parts).hstack([pl.Series(name, doubles[name]) for name in BOUNDS if name in doubles])
        problem = _problem_column(problems, len(frame))
        held = np.frombuffer(b"".join(guarded), np.uint8)
        if problems:
            frame = frame.select(pl.when(problem.is_null()).then(pl.all()))
            held = np.delete(held, _union(problems))
        return Scores(frame.hstack([problem])[self.columns], problems, int(np.count_nonzero(held)))


def _union(problems: Problems) -> Indices:
    return np.unique(np.concatenate([np.empty(0, np.intp), *problems.values()]))


def _prevalences(table: Table, column: str) -> tuple[Floats, Problems]:
    """Each patient's own prevalence. A row with a problem gets a stand-in, whose score is thrown away."""
    values, unreadable = table.read_numbers(column)
    wrong = ~((values > 0) & (values < 1))
    outside = np.setdiff1d(np.flatnonzero(wrong), _union(unreadable), assume_unique=True)
    return np.where(wrong, 0.5, values), {**unreadable, "must be a probability above 0 and below 1": outside}


def _decisions(codes: bytes) -> pl.Series:
    return pl.Series([None, *DECISIONS], dtype=pl.Enum(DECISIONS)).gather(np.frombuffer(codes, np.uint8))


def _problem_column(problems: Problems, size: int) -> pl.Series:
    """Each row's causes, joined."""
    column = pl.Series("problem", dtype=pl.String).clear(size)
    if not problems:
        return column
    found = pl.concat(pl.DataFrame({"row": at}).with_columns(cause=pl.lit(cause)) for cause, at in problems.items())
    joined = found.group_by("row").agg(pl.col("cause").str.join("; ")).sort("row")
    return column.scatter(joined["row"], joined["cause"])
