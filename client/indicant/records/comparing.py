"""Which question is better, and how sure that is."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Unpack

from indicant.display import Block, Heading, Paragraph, Table, percent, stated_percent
from indicant.files.reading import Source
from indicant.records.cohort import Cohort
from indicant.records.options import RecordOptions
from indicant.records.wording import States, with_sd
from indicant.results import Posterior, Record, Result
from indicant.transport import Services
from indicant_api.evidence.v1.comparison_pb2 import CompareRequest, CompareResponse

ALL_PAIRS = 10  # past so many, the view shows only neighbours in the ranking


class ComparedQuestion(Record):
    question: str
    diagnosability: Posterior
    sensitivity: Posterior | None
    specificity: Posterior | None
    diseased: float
    healthy: float


class ComparedPair(Record):
    """The posterior probabilities that `first` beats `second`."""

    first: str
    second: str
    diagnosability: float
    sensitivity: float | None
    specificity: float | None
    paired: float


class Comparison(Result):
    """The questions, best first, and the chance that each beats another."""

    states: States
    questions: tuple[ComparedQuestion, ...]
    pairs: tuple[ComparedPair, ...]
    level: float
    remarks: tuple[str, ...]

    def rows(self) -> Iterable[Record]:
        return self.questions

    def view(self) -> Iterator[Block]:
        yield Heading("The questions, best first")
        yield Table("ll", [], self.states.rows())
        level = stated_percent(self.level)
        header = [
            "Question",
            "Diseased",
            "Healthy",
            "Diagnosability",
            f"Sensitivity ({level})",
            f"Specificity ({level})",
        ]
        yield _table("lrrrrr", header, list(map(_question_cells, self.questions)))
        yield Paragraph("These are posterior means, with their SDs or credible intervals.")
        if self.pairs:
            yield from self._view_pairs()
        yield from map(Paragraph, self.remarks)

    def _view_pairs(self) -> Iterator[Block]:
        rank = {question.question: i for i, question in enumerate(self.questions)}
        shown = [p for p in self.pairs if len(self.pairs) <= ALL_PAIRS or rank[p.second] == rank[p.first] + 1]
        rows = [
            [p.first, p.second, f"{p.paired:,.0f}", *map(_chance, (p.diagnosability, p.sensitivity, p.specificity))]
            for p in shown
        ]
        yield Heading("The probability that the first is better")
        yield _table("llrrrr", ["First", "Second", "Had both", "Diagnosability", "Sensitivity", "Specificity"], rows)
        if len(shown) < len(self.pairs):
            yield Paragraph(f"These are neighbours in the ranking. The JSON has all {len(self.pairs)} pairs.")


def _table(align: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> Table:
    """Without the last two columns where no question is yes/no."""
    width = len(header) if any(row[-1] for row in rows) else len(header) - 2
    return Table(align[:width], header[:width], [row[:width] for row in rows])


def _question_cells(row: ComparedQuestion) -> list[str]:
    counts = [f"{row.diseased:,.0f}", f"{row.healthy:,.0f}"]
    return [row.question, *counts, with_sd(row.diagnosability), _rate(row.sensitivity), _rate(row.specificity)]


def _rate(rate: Posterior | None) -> str:
    if rate is None:
        return ""
    mean, lower, upper = (percent(value or 0) for value in (rate.mean, rate.lower, rate.upper))
    return f"{mean} ({lower[:-1]} to {upper[:-1]})"


def _chance(probability: float | None) -> str:
    if probability is None:
        return ""
    return ">99%" if probability > 0.99 else "<1%" if probability < 0.01 else f"{probability:.0%}"


def compare(services: Services, records: Source | Sequence[Source], **options: Unpack[RecordOptions]) -> Comparison:
    """Rank the questions of patient records by diagnosability. It takes the records and the options of `fit`."""
    cohort = Cohort(records, options)
    reply = cohort.send(services, CompareRequest, CompareResponse)
    states = States.from_message(cohort.design.states)
    return Comparison.from_message(reply, states=states, remarks=(*cohort.remarks, *reply.remarks))
