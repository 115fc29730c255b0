"""One batch of patients, from its raw columns to its scores."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from indicant.files.table import Floats, Indices, Problems, Table
from indicant.records.answers import Coder
from indicant.records.columns import Codes, Distinct, code_column
from indicant.scoring.patterns import Patterns, Places, group, group_cheaply
from indicant.transport import Services
from indicant_api.evidence.v1.patients_pb2 import Decision, ScoreRequest, ScoreResponse

if TYPE_CHECKING:
    from indicant.diagnosis import FittedProfile

ESTIMATES = ("probability", "lower", "upper", "weight", "weight_sd")
BOUNDS = ("bound_lower", "bound_upper")
DECISIONS = [name.removeprefix("DECISION_").lower() for name in Decision.keys()[1:]]
RULED_OUT = "the profile's knowledge rules out these findings"
STAND_IN = 0.5  # a prevalence where one must be sent, but on which no score that is kept rests
CHUNK_PATIENTS = 1 << 16
CHUNK_BYTES = 2_900_000


class Scores(NamedTuple):
    results: pl.DataFrame
    """The new columns, and `guarded`: whether an answer was not counted, since only the prior spoke for it."""
    places: Places | None
    """Each patient's row of the results; None if each has their own."""
    problems: Problems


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

    def check(self) -> None:
        """Have the service judge the evidence and the options before any patient is read."""
        self.services.call(next(self._requests([np.empty(0, np.uint8)] * len(self.coders), {})), ScoreResponse)

    def score(self, table: Table, columns: Sequence[str | None]) -> Scores:
        """Score the table, whose `columns` answer the questions in turn."""
        answers, prevalences, problems = self._read(table, columns)
        patterns = (group if self.profile else group_cheaply)(answers, prevalences)
        results, places = self._score(patterns), patterns.places
        if self.profile:
            ruled_out = np.flatnonzero(results["impossible"].to_numpy()[places])
            if len(at := np.setdiff1d(ruled_out, _union(problems))):
                problems[RULED_OUT] = at
        if not problems:
            return Scores(results.with_columns(problem=pl.lit(None, pl.String)), places, problems)
        rows, causes = _causes(problems)
        distinct = Distinct.of(causes)
        places = np.arange(len(results), dtype=np.uint32) if places is None else places
        places[rows] = distinct.places.astype(np.uint32) + len(results)
        unscored = pl.DataFrame({"problem": pl.Series(distinct.values, dtype=pl.String)})
        return Scores(pl.concat([results, unscored], how="diagonal"), places, problems)

    def _read(
        self, table: Table, columns: Sequence[str | None]
    ) -> tuple[list[Codes], Floats | None, dict[str, Indices]]:
        """The coded answers, each patient's own prevalence, and the problems."""

        def code(coder: Coder, column: str | None) -> tuple[Codes, Problems]:
            return code_column(table, column, coder) if column else (np.zeros(len(table.frame), np.uint8), {})

        with ThreadPoolExecutor(pl.thread_pool_size()) as threads:
            coded = list(threads.map(code, self.coders, columns))
        found = [(coder.name, problems) for coder, (_, problems) in zip(self.coders, coded, strict=True)]
        prevalences = None
        if self.prevalence_column:
            prevalences, wrong = _prevalences(table, table.column(self.prevalence_column))
            found.append((self.prevalence_column, wrong))
        problems, misshapen = dict(table.problems), _union(table.problems)
        for column, causes in found:
            for cause, at in causes.items():
                if len(at := np.setdiff1d(at, misshapen, assume_unique=True)):
                    problems[f"{column} {cause}"] = at
        return [codes for codes, _ in coded], prevalences, problems

    def _score(self, patterns: Patterns) -> pl.DataFrame:
        """A row of results for each pattern."""
        doubles = {} if patterns.prevalences is None else {"prevalence": patterns.prevalences}
        bounds = {}
        if self.profile:
            rescalable = patterns.prevalences is not None and not self.profile.profile.knowledge.strip()
            lower, upper = (self._bound_by_odds if rescalable else self._bound)(self.profile, patterns)
            bounds = {"bound_lower": np.nan_to_num(lower, nan=0), "bound_upper": np.nan_to_num(upper, nan=1)}
        replies = self.services.map(self._requests(patterns.answers, doubles | bounds), ScoreResponse)
        frame = pl.concat(map(self._results, replies))
        return frame.hstack(pl.DataFrame(bounds | {"impossible": np.isnan(lower)})) if self.profile else frame

    def _bound_by_odds(self, profile: "FittedProfile", patterns: Patterns) -> Floats:
        """Studies alone say nothing of the prevalence, so Bayes' rule carries the bounds at even odds to any other."""
        distinct = group(patterns.answers, None)
        even = self._bound(profile, distinct._replace(prevalences=np.full(len(distinct.answers[0]), 0.5)))
        even, own = even[:, distinct.places], np.asarray(patterns.prevalences)
        return np.asarray(own * even / (own * even + (1 - own) * (1 - even)))

    def _bound(self, profile: "FittedProfile", patterns: Patterns) -> Floats:
        """A row of lower bounds and one of upper, NaN for impossible findings. A pattern is bounded once in a run."""
        from indicant.diagnosis import bound_patients

        rows, limits = np.column_stack(patterns.answers), self.shared.policy.prevalence
        own = (
            [(limits.lower, limits.upper)] * len(rows)
            if patterns.prevalences is None
            else patterns.prevalences.tolist()
        )
        keys = list(zip(map(bytes, rows), own, strict=True))
        new: dict[float | tuple[float, float], list[bytes]] = {}
        for codes, prevalence in keys:
            if (codes, prevalence) not in self._bounds:
                new.setdefault(prevalence, []).append(codes)
        for prevalence, patients in new.items():
            for codes, found in zip(
                patients, bound_patients(self.services, profile, patients, prevalence), strict=True
            ):
                self._bounds[codes, prevalence] = (found.lower, found.upper) if found else (np.nan, np.nan)
        return np.array([self._bounds[key] for key in keys]).reshape(-1, 2).T

    def _requests(self, answers: Sequence[Codes], doubles: dict[str, Floats]) -> Iterator[ScoreRequest]:
        """At least one, even for no patients."""
        step = min(CHUNK_PATIENTS, CHUNK_BYTES // max(self.weighed + 25, 42 + 8 * len(self.diseases)))
        for start in range(0, max(len(answers[0]), 1), step):
            rows, request = slice(start, start + step), ScoreRequest()
            request.CopyFrom(self.shared)
            request.answers.extend(codes[rows].tobytes() for codes in answers[: self.weighed])
            for name, values in doubles.items():
                setattr(request, name, values[rows].astype("<f8", copy=False).tobytes())
            if others := answers[self.weighed :]:
                request.other_findings = np.any([codes[rows] for codes in others], axis=0).tobytes()
            yield request

    def _results(self, reply: ScoreResponse) -> pl.DataFrame:
        raw = {name: getattr(reply, name) for name in ESTIMATES}
        raw |= dict(zip(map("probability_{}".format, self.diseases), reply.disease_probabilities, strict=True))
        numbers = {name: np.frombuffer(data, "<f8") for name, data in raw.items()}
        guarded = np.frombuffer(reply.guarded, np.uint8)
        return pl.DataFrame(numbers | {"decision": _decisions(reply.decision), "guarded": guarded})


def _union(problems: Problems) -> Indices:
    return np.unique(np.concatenate([np.empty(0, np.intp), *problems.values()]))


def _prevalences(table: Table, column: str) -> tuple[Floats, Problems]:
    """Each patient's own prevalence."""
    values, unreadable = table.read_numbers(column)
    wrong = ~((values > 0) & (values < 1))
    outside = np.setdiff1d(np.flatnonzero(wrong), _union(unreadable), assume_unique=True)
    return np.where(wrong, STAND_IN, values), {**unreadable, "must be a probability above 0 and below 1": outside}


def _decisions(codes: bytes) -> pl.Series:
    return pl.Series([None, *DECISIONS], dtype=pl.Enum(DECISIONS)).gather(np.frombuffer(codes, np.uint8))


def _causes(problems: Problems) -> tuple[Indices, pl.Series]:
    """The rows with problems, and each one's causes, joined."""
    found = pl.concat(pl.DataFrame({"row": at}).with_columns(cause=pl.lit(cause)) for cause, at in problems.items())
    joined = found.group_by("row").agg(pl.col("cause").str.join("; "))
    return joined["row"].to_numpy(), joined["cause"]
