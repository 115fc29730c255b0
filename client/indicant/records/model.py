"""A fitted model: what it says, and its file."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import field, replace
from pathlib import Path
from typing import Self

from google.protobuf import json_format

from indicant.display import Block, Heading, Paragraph, Table
from indicant.errors import InputError, placed
from indicant.files.text import FilePath, read_text, write_text
from indicant.records.wording import States, signed, with_sd
from indicant.results import DEFAULT_LEVEL, Posterior, Record, Result
from indicant.tables.weighing import interval_title, speaks
from indicant.transport import Services
from indicant_api.evidence.v1 import models_pb2 as pb

DEPENDENCE = {
    "full": "each question is weighed given all the earlier ones.",
    "learned": "each question is weighed given an earlier one where the records support that, and its weight is "
    "scaled by a factor fitted on held-out records.",
    "none": "the questions are taken as independent, which overstates the evidence wherever they overlap.",
}


class Pattern(Record):
    """One answer to every question."""

    answers: Mapping[str, str]
    weight: Posterior
    independent_weight: Posterior
    diseased: float
    healthy: float


class AnswerSummary(Record):
    answer: str
    diseased: float
    healthy: float
    weight: Posterior


class QuestionSummary(Record):
    question: str
    answers: tuple[AnswerSummary, ...]
    diagnosability: Posterior
    context: tuple[str, ...]
    shrinkage: float
    unused: float


class AnswerRow(AnswerSummary):
    question: str


class FittedModel(Result):
    """What the records say about the disease. `score` applies it to patients, and `save` keeps it."""

    dependence: str
    states: States
    diseased: float
    healthy: float
    diagnosability: Posterior
    alpha: Posterior
    alpha_prime: Posterior
    independent_diagnosability: Posterior
    patterns: tuple[Pattern, ...]
    questions: tuple[QuestionSummary, ...]
    level: float
    remarks: tuple[str, ...]
    message: pb.Model = field(repr=False, default_factory=pb.Model)
    sources: tuple[Path, ...] = field(repr=False, compare=False)

    @classmethod
    def of(
        cls,
        model: pb.Model,
        summary: pb.Summary,
        level: float | None,
        remarks: Sequence[str] = (),
        sources: Sequence[FilePath] = (),
    ) -> Self:
        fitted = cls.from_message(
            summary,
            states=States.from_message(model.states),
            level=level or DEFAULT_LEVEL,
            remarks=(*remarks, *summary.remarks),
            sources=tuple(Path(source).resolve() for source in sources),
        )
        return replace(fitted, message=model)

    def save(self, path: FilePath) -> None:
        """Write the model as JSON. It holds labels and counts, and no patient's record."""
        content = json_format.MessageToDict(self.message, preserving_proto_field_name=True)
        write_text(path, json.dumps(content, ensure_ascii=False, indent=1) + "\n", inputs=self.sources)

    def rows(self) -> Iterable[Record]:
        """The patterns of a small tree; otherwise each answer alone."""
        return self.patterns or [AnswerRow(question=q.question, **vars(a)) for q in self.questions for a in q.answers]

    def view(self) -> Iterator[Block]:
        yield Heading(f"A model of {self.diseased + self.healthy:,.0f} patients")
        counts = (self.diseased, self.healthy)
        rows = [[state, f"{n:,.0f}", values] for (state, values), n in zip(self.states.rows(), counts, strict=True)]
        yield Table("lrl", [], rows)
        if diseases := self.message.diseases:
            each = (f"{name} ({part.diseased:,})" for name, part in zip(self.states.diseased, diseases, strict=True))
            yield Paragraph(f"Given a prevalence for each, score also tells these diseases apart: {', '.join(each)}.")
        claim = ""
        if len(self.questions) > 1:
            yield Paragraph(f"Dependence: {self.dependence}; {DEPENDENCE[self.dependence]}")
            if self.dependence != "none":
                claim = f" Assuming independence would claim {self.independent_diagnosability.mean:.2f}."
        yield Paragraph(f"Diagnosability: {with_sd(self.diagnosability)}.{claim}")
        if self.patterns and len(self.questions) > 1:
            yield Heading("The answers together")
            yield self._patterns_table()
        yield Heading("Each answer alone")
        yield self._answers_table()
        if len(self.questions) > 1:
            yield Heading("The questions, best first")
            yield self._questions_table()
        yield Paragraph(
            "A weight is the natural logarithm of a likelihood ratio: above 0 it speaks for the disease, below 0 "
            "against. Diagnosability is the expected weight among the diseased less that among the healthy."
        )
        yield from map(Paragraph, self.remarks)

    def _weight_header(self) -> list[str]:
        return ["Diseased", "Healthy", "Weight", interval_title(self.level), "Speaks"]

    def _patterns_table(self) -> Table:
        names = [question.question for question in self.questions]
        rows = [
            [
                *(pattern.answers[name] for name in names),
                *_weight_cells(pattern),
                signed(pattern.independent_weight.mean),
            ]
            for pattern in self.patterns
        ]
        return Table("l" * len(names) + "rrrrlr", [*names, *self._weight_header(), "If independent"], rows)

    def _answers_table(self) -> Table:
        rows = [
            ["" if i else question.question, answer.answer, *_weight_cells(answer)]
            for question in self.questions
            for i, answer in enumerate(question.answers)
        ]
        return Table("llrrrrl", ["Question", "Answer", *self._weight_header()], rows)

    def _questions_table(self) -> Table:
        ranked = sorted(self.questions, key=lambda question: -(question.diagnosability.mean or 0))
        joint = ", else " if self.dependence == "learned" else ", "
        shown = {"none": 2, "full": 3, "learned": 4}[self.dependence]
        rows = [
            [q.question, with_sd(q.diagnosability), joint.join(q.context), f"{q.shrinkage:.2f}"][:shown] for q in ranked
        ]
        return Table("lrlr"[:shown], ["Question", "Diagnosability alone", "Weighed given", "Factor"][:shown], rows)


def _weight_cells(row: Pattern | AnswerSummary) -> list[str]:
    weight, diseased, healthy = row.weight, row.diseased, row.healthy
    interval = f"{signed(weight.lower)} to {signed(weight.upper)}"
    return [f"{diseased:,.0f}", f"{healthy:,.0f}", signed(weight.mean), interval, speaks(weight, diseased, healthy)]


def read_model(path: FilePath) -> pb.Model:
    """The message in a model file. The evidence service checks its content."""
    try:
        model = json_format.Parse(read_text(path), pb.Model())
    except json_format.ParseError as error:
        detail = str(error).splitlines()[0]
        raise InputError(str(path), f"is not a model as `indicant fit -o` writes them ({detail})") from None
    if not model.questions:
        raise InputError(str(path), "is not a model as `indicant fit -o` writes them (it has no questions)")
    return model


def load_model(services: Services, path: FilePath, *, level: float | None = None) -> FittedModel:
    """Read a model that `FittedModel.save` or `indicant fit -o` wrote."""
    model = read_model(path)
    with placed(lambda field: f"{path}, {field.removeprefix('model.')}" if field.startswith("model") else field):
        reply = services.call(pb.DescribeRequest(model=model, level=level), pb.DescribeResponse)
    return FittedModel.of(model, reply.summary, level)
