"""Designs, records and results as messages, with their input rules."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from google.protobuf.message import Message

from evidence_service.arrays import Floats
from evidence_service.inputs import given, prior_patients
from evidence_service.models.patterns import Codes, Flags
from evidence_service.models.records import DISEASED, MAX_PATIENTS, Chunk, Question, Records, gather
from indicant_api.evidence.v1 import models_pb2
from service_runtime.budget import Budget
from service_runtime.errors import InvalidInput, LimitExceeded

MAX_QUESTIONS = 200
MAX_ANSWERS = 254
MAX_DISEASES = 32
MAX_NAME = 200
MAX_REPLY_BYTES = 4_000_000

Reply = TypeVar("Reply", bound=Message)


def read_questions(questions: Sequence[models_pb2.Question], field: str) -> tuple[Question, ...]:
    if not questions:
        raise InvalidInput(field, "there must be at least one question")
    if len(questions) > MAX_QUESTIONS:
        raise LimitExceeded(f"a model has at most {MAX_QUESTIONS} questions, not {len(questions):,}")
    _check_labels([question.name for question in questions], field, "question")
    for place, question in enumerate(questions):
        name, answers, cuts = question.name, question.answers, question.cuts
        if len(answers) > MAX_ANSWERS:
            raise LimitExceeded(f"a question has at most {MAX_ANSWERS} answers, but {name} has {len(answers):,}")
        if len(answers) < 2:
            raise InvalidInput(f"{field}[{place}].answers", f"{name} needs at least two answers")
        _check_labels(answers, f"{field}[{place}].answers", "answer")
        rising = all(one < other for one, other in pairwise([-math.inf, *cuts, math.inf]))
        if cuts and not (rising and len(cuts) == len(answers) - 1):
            raise InvalidInput(
                f"{field}[{place}].cuts", f"{name} needs one finite, rising cut between each two answers"
            )
    return tuple(Question(question.name, tuple(question.answers)) for question in questions)


def _check_labels(labels: Sequence[str], field: str, kind: str) -> None:
    seen = set()
    for place, label in enumerate(labels):
        if not label.strip() or len(label) > MAX_NAME:
            raise InvalidInput(f"{field}[{place}]", f"each {kind} needs a name of 1 to {MAX_NAME} characters")
        if label in seen:
            raise InvalidInput(f"{field}[{place}]", f"has the name of an earlier {kind}")
        seen.add(label)


def count_diseases(states: models_pb2.States, field: str) -> int:
    """How many diseases are to be told apart."""
    if len(states.diseased) < 2:
        raise InvalidInput(f"{field}.diseased", "telling diseases apart needs at least two of them")
    if len(states.diseased) > MAX_DISEASES:
        raise LimitExceeded(f"a model tells at most {MAX_DISEASES} diseases apart, not {len(states.diseased):,}")
    _check_labels(states.diseased, f"{field}.diseased", "disease")
    return len(states.diseased)


def read_records(design: models_pb2.Design, chunks: Iterable[models_pb2.Records], budget: Budget) -> Records:
    questions = read_questions(design.questions, "design.questions")
    prior = prior_patients(given(design, "prior"), "design.prior")
    diseases = count_diseases(design.states, "design.states") if design.each_disease else 1
    return gather(questions, prior, _read_chunks(chunks, questions, diseases), design.skip_unlabelled, budget)


def _read_chunks(chunks: Iterable[models_pb2.Records], questions: Sequence[Question], diseases: int) -> Iterator[Chunk]:
    start = 0
    for chunk in chunks:
        states = np.frombuffer(chunk.states, np.uint8)
        answers = list(chunk.answers) or [b""] * (0 if len(states) else len(questions))
        codes = read_codes(answers, questions, len(states), "records.answers", start)
        require(states < DISEASED + diseases, "records.states", f"must be from 0 to {DISEASED + diseases - 1}", start)
        counts = read_doubles(chunk.counts, len(states), "records.counts")
        if counts is not None:
            whole = (counts >= 0) & (counts <= MAX_PATIENTS) & (counts == np.floor(counts))
            require(whole, "records.counts", f"must be a whole number from 0 to {MAX_PATIENTS:,}", start)
        yield Chunk(np.vstack([states, codes]), counts)
        start += len(states)


def read_codes(
    columns: Sequence[bytes], questions: Sequence[Question], count: int, field: str, start: int = 0
) -> Codes:
    if len(columns) != len(questions):
        raise InvalidInput(field, f"must hold {len(questions)} columns, one a question, not {len(columns)}")
    codes = np.empty((len(columns), count), np.uint8)
    for place, (column, (name, answers)) in enumerate(zip(columns, questions, strict=True)):
        if len(column) != count:
            raise InvalidInput(f"{field}[{place}]", f"must hold {count} bytes, one a patient, not {len(column)}")
        codes[place] = np.frombuffer(column, np.uint8)
        if codes[place].max(initial=0) > len(answers):
            require(codes[place] <= len(answers), f"{field}[{place}]", f"{name} has only {len(answers)} answers", start)
    return codes


def read_doubles(column: bytes, count: int, field: str) -> Floats | None:
    """None for an empty column."""
    if len(column) not in (0, 8 * count):
        raise InvalidInput(field, f"must be empty or hold {count} doubles, one a patient")
    return np.frombuffer(column, "<f8") if column else None


def require(valid: Flags, field: str, rule: str, start: int = 0) -> None:
    """Names the first patient whose value breaks a rule."""
    if not valid.all():
        raise InvalidInput(f"{field}[{start + valid.argmin()}]", rule)


def reply(kind: type[Reply], **fields: object) -> Reply:
    """A message from results whose fields have its names."""
    message = kind(**{name: _plain(value) for name, value in fields.items()})
    if message.ByteSize() > MAX_REPLY_BYTES:
        raise LimitExceeded(f"the answer would pass {MAX_REPLY_BYTES:,} bytes; use fewer questions or shorter names")
    return message


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return dict(zip(value._fields, map(_plain, value), strict=True))  # type: ignore[attr-defined]
    return list(map(_plain, value)) if isinstance(value, list) else value
