"""The stored form of a model. Files are kept for years and edited by hand, so nothing in one is taken on trust."""

import math
from collections.abc import Sequence

import numpy as np
from google.protobuf.message import Message

from evidence_service.arrays import Floats
from evidence_service.inputs import given, prior_patients
from evidence_service.models.messages import count_diseases, read_questions
from evidence_service.models.model import (
    MAX_CONTEXTS,
    MAX_FACTOR_CELLS,
    MAX_MISFIT,
    MAX_PATTERNS,
    MAX_SHRINKAGE,
    Contrast,
    Dependence,
    Factor,
    Model,
    Tally,
)
from evidence_service.models.records import Question
from indicant_api.evidence.v1 import models_pb2
from service_runtime.errors import InvalidInput, LimitExceeded

FORMAT_VERSION = 1
MAX_MODEL_BYTES = 1_000_000


def write_model(model: Model, design: models_pb2.Design) -> models_pb2.Model:
    message = models_pb2.Model(
        format_version=FORMAT_VERSION,
        questions=design.questions,
        states=design.states,
        dependence=models_pb2.Dependence.ValueType(model.dependence),
        prior=model.prior,
        contrast=_write_contrast(model.contrast, model),
        diseases=[_write_contrast(contrast, model) for contrast in model.diseases],
    )
    _check_size(message)
    return message


def _write_contrast(contrast: Contrast, model: Model) -> models_pb2.Contrast:
    def tally(context: tuple[int, ...], counts: Floats) -> models_pb2.Tally:
        diseased, healthy = counts.reshape(2, -1).astype(int).tolist()
        return models_pb2.Tally(
            given=[model.questions[place].name for place in context], diseased=diseased, healthy=healthy
        )

    learned = model.dependence is Dependence.LEARNED
    factors = [
        models_pb2.Factor(
            question=model.questions[factor.question].name,
            margin=tally((), factor.margin),
            contexts=[tally(*context) for context in factor.contexts],
            shrinkage=factor.shrinkage if learned else None,
            context_shrinkage=factor.context_shrinkage if learned and factor.contexts else None,
        )
        for factor in contrast.factors
    ]
    diseased, healthy = map(int, contrast.totals)
    return models_pb2.Contrast(
        diseased=diseased, healthy=healthy, factors=factors, misfit=contrast.misfit if learned else None
    )


def _check_size(message: models_pb2.Model) -> None:
    if message.ByteSize() > MAX_MODEL_BYTES:
        raise LimitExceeded(
            f"a model takes at most {MAX_MODEL_BYTES:,} bytes as a message; use fewer questions or diseases"
        )


def read_model(message: models_pb2.Model, field: str) -> Model:
    if message.format_version != FORMAT_VERSION:
        raise InvalidInput(
            f"{field}.format_version",
            f"this version of Indicant reads models of format {FORMAT_VERSION}, not {message.format_version}",
        )
    _check_size(message)
    if int(message.dependence) not in (Dependence.FULL, Dependence.NONE, Dependence.LEARNED):
        raise InvalidInput(f"{field}.dependence", "must be full, none or learned")
    if message.diseases and len(message.diseases) != count_diseases(message.states, f"{field}.states"):
        raise InvalidInput(f"{field}.diseases", "must have one entry for each value of states.diseased")
    reader = _Reader(read_questions(message.questions, f"{field}.questions"), Dependence(message.dependence))
    return Model(
        reader.questions,
        reader.dependence,
        prior_patients(message.prior, f"{field}.prior"),
        reader.contrast(message.contrast, f"{field}.contrast"),
        tuple(reader.contrast(each, f"{field}.diseases[{place}]") for place, each in enumerate(message.diseases)),
    )


class _Reader:
    def __init__(self, questions: tuple[Question, ...], dependence: Dependence) -> None:
        self.questions, self.dependence, self.learned = questions, dependence, dependence is Dependence.LEARNED
        self.places = {question.name: place for place, question in enumerate(questions)}
        self.sizes = {question.name: len(question.answers) for question in questions}
        if dependence is Dependence.FULL and math.prod(self.sizes.values()) > MAX_PATTERNS:
            raise LimitExceeded(f"a full tree has at most {MAX_PATTERNS:,} patterns of answers")

    def contrast(self, message: models_pb2.Contrast, field: str) -> Contrast:
        totals = np.array([message.diseased, message.healthy], float)
        if not totals.all():
            raise InvalidInput(field, "needs both diseased and healthy patients")
        order = [factor.question for factor in message.factors]
        if sorted(order) != sorted(self.places):
            raise InvalidInput(f"{field}.factors", "must name each question once")
        factors: list[Factor] = []
        for place, factor in enumerate(message.factors):
            factors.append(self._factor(factor, order[:place], factors, totals, f"{field}.factors[{place}]"))
        return Contrast(totals, tuple(factors), _number(message, "misfit", MAX_MISFIT, self.learned, field, 0))

    def _factor(
        self, message: models_pb2.Factor, earlier: list[str], before: Sequence[Factor], totals: Floats, field: str
    ) -> Factor:
        if message.margin.given:
            raise InvalidInput(f"{field}.margin.given", "must be empty")
        margin = self._tally(message.margin, message.question, f"{field}.margin").counts
        _check_within(margin.sum(axis=1), totals, f"{field}.margin", "the model")
        self._check_contexts(message, earlier, f"{field}.contexts")
        contexts = []
        for place, context in enumerate(message.contexts):
            where = f"{field}.contexts[{place}]"
            contexts.append(self._tally(context, message.question, where))
            counts, parent = contexts[-1].counts, before[earlier.index(context.given[-1])]
            _check_within(counts.reshape(2, -1, margin.shape[1]).sum(axis=1), margin, where, "its margin")
            above = parent.contexts[0].counts if len(context.given) > 1 else parent.margin
            _check_within(counts.sum(axis=-1), above, where, "its context")
        shrinkage = _number(message, "shrinkage", MAX_SHRINKAGE, self.learned, field, 1)
        for_context = _number(message, "context_shrinkage", MAX_SHRINKAGE, self.learned and bool(contexts), field, 1)
        return Factor(self.places[message.question], margin, tuple(contexts), shrinkage, for_context)

    def _check_contexts(self, message: models_pb2.Factor, earlier: list[str], field: str) -> None:
        contexts = [list(context.given) for context in message.contexts]
        if self.dependence is Dependence.NONE and contexts:
            raise InvalidInput(field, "must be empty in an independent model")
        if self.dependence is Dependence.FULL and contexts != ([earlier] if earlier else []):
            raise InvalidInput(field, "must be one tally, given all the earlier questions in order")
        if self.dependence is Dependence.LEARNED:
            names = {names[0] for names in contexts if len(names) == 1 and names[0] in earlier}
            if not len(names) == len(contexts) <= MAX_CONTEXTS:
                raise InvalidInput(
                    field, f"must be at most {MAX_CONTEXTS} tallies, each given another earlier question"
                )
            if math.prod(self.sizes[name] + 1 for name in (*names, message.question)) > MAX_FACTOR_CELLS:
                raise LimitExceeded(
                    f"a learned question and its contexts have at most {MAX_FACTOR_CELLS:,} combinations"
                )

    def _tally(self, message: models_pb2.Tally, question: str, field: str) -> Tally:
        shape = [self.sizes[name] for name in (*message.given, question)]
        if not len(message.diseased) == len(message.healthy) == math.prod(shape):
            raise InvalidInput(field, f"must hold {math.prod(shape)} counts for each state")
        counts = np.array([message.diseased[:], message.healthy[:]], float).reshape(2, *shape)
        return Tally(tuple(self.places[name] for name in message.given), counts)


def _number(message: Message, name: str, most: float, wanted: bool, field: str, default: float) -> float:
    value: float | None = given(message, name)
    if wanted and (value is None or not 0 <= value <= most):
        raise InvalidInput(f"{field}.{name}", f"must be a number from 0 to {most:g}")
    if not wanted and value is not None:
        raise InvalidInput(f"{field}.{name}", "has no meaning here")
    return default if value is None else value


def _check_within(counts: Floats, most: Floats, field: str, whole: str) -> None:
    if (counts > most).any():
        raise InvalidInput(field, f"counts more patients than {whole} has")
