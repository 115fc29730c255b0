"""Writing a profile's contents in the `.prob` language."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from indicant.records.answers import YES_NO, spell
from indicant_api.evidence.v1 import quantities_pb2
from indicant_api.evidence.v1.models_pb2 import Question
from indicant_api.evidence.v1.patients_pb2 import FindingWeight, NodeInterval

RESERVED = frozenset({"and", "or", "not", "true", "false", "is", "given", "atleast", "atmost", "exactly"})
ODDS_RATIO = 4


class Line(NamedTuple):
    """A line of the model, and the part of the profile that it comes from."""

    origin: str
    text: str


class Vocabulary:
    """The events and variables that stand for a disease and its questions."""

    def __init__(self, disease: str, questions: Iterable[Question]) -> None:
        self.disease = _name(disease)
        self._answers = {question.name: tuple(question.answers) for question in questions}
        self._events = {name for name, answers in self._answers.items() if sorted(answers) == sorted(YES_NO)}

    def declarations(self) -> Iterator[Line]:
        yield Line("disease", f"events {self.disease}")
        for question, answers in self._answers.items():
            values = ", ".join(map(_name, answers))
            kind = f"events {_name(question)}" if question in self._events else None
            yield Line(f"question {question}", kind or f"variable {_name(question)} in {{{values}}}")

    def finding(self, question: str, answer: str) -> str:
        if question in self._events:
            return _name(question) if answer == "positive" else f"not {_name(question)}"
        return f"{_name(question)} is {_name(answer)}"

    def prevalence(self, interval: quantities_pb2.Interval) -> Line:
        return Line("prevalence", _assessment(self.disease, interval))

    def node(self, node: NodeInterval) -> Line:
        given = [self.finding(name, node.given[name]) for name in self._answers if name in node.given]
        condition = " and ".join([*given, self._state(node.diseased)])
        term = f"{self.finding(node.question, node.answer)} | {condition}"
        return Line(f"study {node.study}", _assessment(term, node.interval))

    def query(self, findings: Iterable[tuple[str, str]]) -> str:
        condition = " and ".join(self.finding(*finding) for finding in findings)
        return f"P({self.disease} | {condition})" if condition else f"P({self.disease})"

    def dependence(self, first: FindingWeight, second: FindingWeight) -> Iterator[str]:
        """Judgements on how two findings go together: they tend to agree, but within a limit on their odds ratio."""
        (one, not_one), (other, _) = map(self._sides, (first, second))
        for state in map(self._state, (True, False)):
            yield f"P({other} | {one} and {state}) >= P({other} | {state})"
            yield f"odds({other} | {one} and {state}) <= {ODDS_RATIO} * odds({other} | {not_one} and {state})"

    def _sides(self, found: FindingWeight) -> tuple[str, str]:
        """A finding and its opposite, with the one that speaks for the disease first."""
        finding = self.finding(found.question, found.answer)
        opposite = f"not {finding}".removeprefix("not not ")
        return (finding, opposite) if found.weight.mean > 0 else (opposite, finding)

    def _state(self, diseased: bool) -> str:
        return self.disease if diseased else f"not {self.disease}"


def comment(text: str) -> Line:
    return Line("", "# " + " ".join(text.split()))


def _name(name: str) -> str:
    bare = name.isascii() and name.isidentifier() and name.lower() not in RESERVED
    return name if bare else json.dumps(name, ensure_ascii=False)


def _assessment(term: str, interval: quantities_pb2.Interval) -> str:
    lower, upper = spell(interval.lower), spell(interval.upper)
    return f"P({term}) = {lower}" if lower == upper else f"P({term}) in [{lower}, {upper}]"
