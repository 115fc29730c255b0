"""Patient records, from one or more tables to the coded columns that the evidence service takes."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
from google.protobuf.message import Message

from indicant.arguments import optional_number
from indicant.errors import InputError, placed
from indicant.files.cells import is_number, listing
from indicant.files.reading import Source, is_path, name_list, read_table
from indicant.files.table import Problems
from indicant.records.answers import Coder, key
from indicant.records.columns import Codes, Distinct, code_column
from indicant.records.options import RecordOptions, assignment, by_column, check_options, numbers
from indicant.records.questions import (
    MOST_ANSWERS,
    Seen,
    cut_question,
    doubtful_noes,
    not_a_question,
    plain_question,
    spike_at_zero,
    stray_answers,
)
from indicant.records.states import Labels
from indicant.transport import Services
from indicant_api.evidence.v1 import models_pb2 as pb
from indicant_api.evidence.v1.comparison_pb2 import CompareRequest

Reply = TypeVar("Reply", bound=Message)
MOST_DIAGNOSES = 10_000
CHUNK_BYTES = 3_000_000
DEPENDENCE = {
    "auto": pb.DEPENDENCE_UNSPECIFIED,
    "full": pb.DEPENDENCE_FULL,
    "learned": pb.DEPENDENCE_LEARNED,
    "none": pb.DEPENDENCE_NONE,
}


class Cohort:
    """Reads and codes records. `design` says what they hold, and `remarks` what their reader should know."""

    def __init__(self, records: Source | Sequence[Source], options: RecordOptions) -> None:
        check_options(options)
        if (dependence := options.get("dependence") or "auto") not in DEPENDENCE:
            raise InputError("dependence", f"must be one of {listing(DEPENDENCE)}, but is {dependence!r}")
        self.level = optional_number("level", options.get("level"))
        self.design = pb.Design(
            dependence=DEPENDENCE[dependence],
            prior=optional_number("prior", options.get("prior")),
            skip_unlabelled=options.get("skip_unlabelled", False),
            each_disease=options.get("each_disease", False),
        )
        disease, values = assignment(options.get("disease"), "disease")
        count = options.get("count")
        chosen = [] if (names := options.get("questions")) is None else name_list(names, "questions")
        cuts, missing = by_column(options.get("cut"), "cut"), by_column(options.get("missing"), "missing")
        reserved = [disease, count] if count else [disease]

        self.sources: list[Source] = list(records) if isinstance(records, list | tuple) else [records]
        self._read([*reserved, *chosen, *cuts], options)
        self._missing = {self._name(name): words for name, words in missing.items()}
        cuts = {self._name(name): points for name, points in cuts.items()}
        self.remarks: list[str] = []
        self._alone: list[list[bool | None]] = []
        self._counts = np.concatenate([table.counts(count) for table in self._tables]) if count else None
        self._states = self._code_states(self._name(disease), values)
        self._answers: list[Codes] = []
        for name in self._question_names(chosen, reserved):
            if name in cuts:
                self._add_measurement(name, numbers(cuts.pop(name), f"cut {name}"))
            else:
                self._add_question(name, bool(chosen))
        self.remarks += [f"{name} is not among the questions, so its cuts were not used." for name in cuts]
        self._check_rows()

    def send(self, services: Services, kind: type[pb.FitRequest | CompareRequest], reply: type[Reply]) -> Reply:
        size = CHUNK_BYTES // (len(self._answers) + 9)
        first, *more = (self._chunk(slice(start, start + size)) for start in range(0, len(self._states), size))
        requests: list[Message] = [kind(design=self.design, level=self.level, records=first)]
        requests += [kind(records=chunk) for chunk in more]
        with placed(self._user_place):
            return services.call(requests, reply)

    def _user_place(self, field: str) -> str:
        if found := re.match(r"design\.questions\[(\d+)\]", field):
            return f"{self.place}, column {self.design.questions[int(found[1])].name}"
        if field.startswith(("records.states", "design.states")):
            return f"{self.place}, column {self.design.states.column}"
        if field.startswith("records.counts"):
            return f"{self.place}, counts"
        return self.place if field.startswith(("records", "design.questions")) else field.removeprefix("design.")

    def _chunk(self, rows: slice) -> pb.Records:
        return pb.Records(
            answers=[codes[rows].tobytes() for codes in self._answers],
            states=self._states[rows].tobytes(),
            counts=b"" if self._counts is None else self._counts[rows].astype("<f8").tobytes(),
        )

    def _read(self, expect: Sequence[str], options: RecordOptions) -> None:
        how = {name: options.get(name) for name in ("columns", "sheet", "decimal")}
        self._tables = [read_table(source, expect, **how) for source in self.sources]
        names = [table.name for table in self._tables]
        self.place = listing(dict.fromkeys(names), 3)
        if not any(len(table.frame) for table in self._tables):
            raise InputError(self.place or "records", "has no records")
        paths = [Path(source).resolve() for source in self.sources if is_path(source)]
        if len(set(paths)) < len(paths):
            raise InputError(self.place, "a file is given twice, so its patients would count twice")

    def _name(self, name: str) -> str:
        return self._tables[0].column(name)

    def _question_names(self, chosen: Sequence[str], reserved: Sequence[str]) -> list[str]:
        taken = [self._name(name) for name in reserved]
        if not chosen:
            for table in self._tables[1:]:
                for name in table.frame.columns:
                    self._tables[0].column(name, f"It is in {table.name}; choose the questions with --questions.")
            return [name for name in self._tables[0].frame.columns if name not in taken]
        names = [self._name(name) for name in chosen]
        for i, name in enumerate(names):
            if name in taken + names[:i]:
                raise InputError("questions", f"{name!r} is named twice, or is the diagnosis or the count")
        return names

    def _distinct(self, name: str) -> list[Distinct]:
        return [Distinct.of(table.cells(table.column(name))) for table in self._tables]

    def _see(self, name: str, columns: Sequence[Distinct]) -> Seen:
        """The column's values. Notes, for the first and last row of each table, whether no other row has its value."""
        seen = Seen(columns, self._missing.get(name, []))
        ends = [key(column.values[column.places[i]]) for column in columns if len(column.places) for i in (0, -1)]
        self._alone.append([seen.rows[word] == 1 if word in seen.rows else None for word in ends])
        return seen

    def _code_states(self, name: str, values: Sequence[str]) -> Codes:
        columns = self._distinct(name)
        if (kinds := max(len(column.values) for column in columns) - 1) > MOST_DIAGNOSES:
            raise InputError(f"{self.place}, column {name}", f"has {kinds:,} different values, too many for diagnoses")
        labels = Labels(name, self._see(name, columns), values, self.place, self.design.each_disease)
        self.design.states.CopyFrom(labels.states)
        self.remarks += labels.remarks
        return np.concatenate([labels.code(column) for column in columns])

    def _add_question(self, name: str, chosen: bool) -> None:
        columns = self._distinct(name)
        if (kinds := max(len(column.values) for column in columns) - 1) > 4 * MOST_ANSWERS:
            numeric = any(map(is_number, columns[0].values[:3]))
            raise not_a_question(name, self.place, f"{kinds:,} different values", numeric)
        seen = self._see(name, columns)
        question = plain_question(name, seen, self._missing.get(name, []), self.place, chosen)
        if len(question.answers) < 2:
            cause = f"has only the answer {question.answers[0]!r}" if question.answers else "has no answers"
            if chosen:
                raise InputError(f"{self.place}, column {name}", f"{cause}, so it cannot be a question")
            self.remarks.append(f"{name} {cause}, so it was left out.")
            return
        self.remarks += stray_answers(name, seen) + doubtful_noes(name, seen)
        coder = Coder(question)
        self._add(question, [column.code(coder) for column in columns])

    def _add_measurement(self, name: str, cuts: Sequence[float]) -> None:
        question = cut_question(name, cuts, self._missing.get(name, []))
        coder = Coder(question)
        coded = [code_column(table, table.column(name), coder) for table in self._tables]
        self._add(question, coded)
        self._alone.append([False if codes[i] else None for codes, _ in coded if len(codes) for i in (0, -1)])
        if coder.code(0):
            values = np.concatenate([table.plain_numbers(table.column(name))[0] for table in self._tables])
            self.remarks += spike_at_zero(name, values[(self._answers[-1] > 0) & ~np.isnan(values)])

    def _add(self, question: pb.Question, coded: Sequence[tuple[Codes, Problems]]) -> None:
        for table, (_, problems) in zip(self._tables, coded, strict=True):
            table.refuse(problems, table.column(question.name))
        self.design.questions.append(question)
        self._answers.append(np.concatenate([codes for codes, _ in coded]))

    def _check_rows(self) -> None:
        """Refuse a first or last row that shares no value with any other: it is a heading, units or a note."""
        if not self._answers:
            raise InputError(self.place, "has no column that can be a question")
        ends = [(table, i) for table in self._tables if len(table.frame) for i in (0, -1)]
        for (table, index), alone in zip(ends, zip(*self._alone, strict=True), strict=True):
            if self._counts is None and len(table.frame) > 5 and True in alone and False not in alone:
                cause = "has no value in common with any other row, like a heading, units or a note; delete it"
                raise InputError(table.place(index), cause)
