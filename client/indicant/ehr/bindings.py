"""How a profile's questions are found in FHIR, and how a value there becomes an answer."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import timedelta

from isodate import Duration, parse_duration

from indicant.diagnosis import FittedProfile, QuestionEntry
from indicant.ehr.resources import Concept, Measured, Quantity
from indicant.errors import InputError
from indicant.files.cells import Unreadable
from indicant.records.answers import YES_NO, Coder
from indicant_api.evidence.v1.models_pb2 import Question

UCUM = "http://unitsofmeasure.org"
SNOMED = "http://snomed.info/sct"
INTERPRETATION_SYSTEMS = (
    "http://terminology.hl7.org/CodeSystem/v3-ObservationInterpretation",
    "http://terminology.hl7.org/CodeSystem/v2-0078",
    "http://hl7.org/fhir/v2/0078",
)


def _tokens(snomed: str, interpretations: str) -> set[str]:
    return {f"{SNOMED}|{code}" for code in snomed.split()} | {
        f"{system}|{code}" for system in INTERPRETATION_SYSTEMS for code in interpretations.split()
    }


BUILT_IN = {
    "positive": _tokens("10828004 260373001", "POS DET RR"),  # SNOMED: positive, detected
    "negative": _tokens("260385009 260415000", "NEG ND NR"),  # negative, not detected
}
# SNOMED: indeterminate, equivocal, inconclusive, specimen unsatisfactory. HL7 adds the ways in which an assay fails.
INDETERMINATE = _tokens("82334004 42425007 419984006 125154007", "IND E QCF AC TOX")

_TOKEN = re.compile(r"[^\s|]+\|[^\s|]+( [^\s|]+)*")
_NO_DIMENSION = re.compile(r"1?(\{[^}]*\})?")


class Unusable(Exception):
    """A result gives no answer. The text says why, and holds no measurement."""


class Binding:
    """One question's `codes`, `unit`, `max_age` and `values`."""

    def __init__(self, question: Question, entry: QuestionEntry, place: str) -> None:
        self.name = question.name
        self.entry = entry
        self.max_age = None if entry.max_age is None else _duration(entry.max_age, f"{place}.max_age")
        self._question = question
        self._coder = Coder(question)
        self._values: dict[str, str] = {}
        _check_tokens(entry.codes, f"{place}.codes")
        for raw, tokens in entry.values.items():
            self._map(raw, tokens, f"{place}.values.{raw}")
        for word, built_in in BUILT_IN.items():
            with suppress(Unusable):
                self._values = dict.fromkeys(built_in, self.answer(word)) | self._values

    def _map(self, raw: str, tokens: tuple[str, ...], place: str) -> None:
        _check_tokens(tokens, place)
        try:
            answer = self.answer(raw)
        except Unusable:
            raise InputError(place, f"is not one of the answers: {', '.join(self._question.answers)}") from None
        for token in tokens:
            if self._values.setdefault(token, answer) != answer:
                raise InputError(place, f"{token} is already mapped to another answer")

    def answer(self, raw: str | float) -> str:
        """By the rule for a value in a file."""
        try:
            answer = self._coder.answer(raw)
        except Unreadable:
            raise Unusable("its value is not one of the question's answers") from None
        if answer is None:
            raise Unusable("its value stands for a missing one")
        return answer

    def mapped(self, *concepts: Concept) -> str | None:
        """The one answer that these codes stand for, if any."""
        tokens = {token for concept in concepts for token in concept.tokens()}
        answers = {self._values[token] for token in tokens if token in self._values}
        if len(answers) > 1:
            raise Unusable("its codes give different answers")
        return next(iter(answers), None)

    def read(self, result: Measured) -> str:
        """The answer from a mapped code, a boolean, a quantity, or else the interpretation."""
        if result.data_absent_reason is not None:
            raise Unusable("its value is absent (dataAbsentReason)")
        for concept in (result.value_codeable_concept, *result.interpretation):
            if any(token not in self._values for token in concept.tokens() & INDETERMINATE):
                raise Unusable("it is indeterminate")
        if answer := self.mapped(result.value_codeable_concept):
            return answer
        if result.value_boolean is not None:
            return self.answer(YES_NO[not result.value_boolean])
        quantity = result.value_quantity or Quantity(value=result.value_integer)
        if quantity.value is not None and self._question.cuts:
            return self._measure(quantity, quantity.value)
        if quantity.value is not None and set(self._question.answers) != set(YES_NO):  # a grade or a count, perhaps
            with suppress(Unusable):
                return self._measure(quantity, quantity.value)
        if answer := self.mapped(*result.interpretation):
            return answer
        if quantity.value is not None:
            raise Unusable("it is a number that is none of the answers, and the question has no cuts")
        raise Unusable("it has no value or interpretation that the profile maps to an answer")

    def _measure(self, quantity: Quantity, value: float) -> str:
        self._check_unit(quantity)
        if isinstance(value, float) and not math.isfinite(value):
            raise Unusable("its value is not a finite number")
        if quantity.comparator is None:
            return self.answer(value)
        with suppress(Unusable):
            if quantity.comparator in ("<", "<=", ">=", ">"):
                return self.answer(f"{quantity.comparator}{value!r}")
        raise Unusable("its comparator leaves more than one answer possible")

    def _check_unit(self, quantity: Quantity) -> None:
        """Nothing is converted: another unit often means another assay, for which the cuts were not made."""
        wanted = self.entry.unit or ""
        unit = (quantity.code if quantity.system in (None, UCUM) else None) or quantity.unit or quantity.code or ""
        if unit == wanted or ("" in (unit, wanted) and _NO_DIMENSION.fullmatch(unit + wanted)):
            return
        found = f"its unit is {unit}" if unit else "it has no unit"
        raise Unusable(f"{found}, and the profile {f'wants {wanted}' if wanted else 'gives no unit'}")


Bindings = Mapping[str, Sequence[Binding]]
"""From each `system|code` to the questions that it answers, in the profile's order."""


def bind(fitted: FittedProfile) -> Bindings:
    by_code = defaultdict(list)
    for question in fitted.questions:
        if entry := fitted.entries.get(question.name):
            binding = Binding(question, entry, fitted.profile.place(f"question.{question.name}"))
            for code in dict.fromkeys(entry.codes):
                by_code[code].append(binding)
    return dict(by_code)


def require_codes(bindings: Bindings) -> None:
    if not bindings:
        raise InputError("profile", "no question has `codes`, so nothing can be found in FHIR")


def question_names(bindings: Bindings) -> list[str]:
    return list(dict.fromkeys(binding.name for bound in bindings.values() for binding in bound))


def _check_tokens(tokens: tuple[str, ...], place: str) -> None:
    for token in tokens:
        if not _TOKEN.fullmatch(token):
            raise InputError(place, f"{token!r} must be system|code, such as 'http://loinc.org|8480-6'")


def _duration(text: str, place: str) -> timedelta | Duration:
    with suppress(ValueError, OverflowError):
        age: timedelta | Duration = parse_duration(text)
        whole = not isinstance(age, Duration) or not (age.years % 1 or age.months % 1)
        if whole and not text.startswith("-") and age != timedelta():
            return age
    raise InputError(place, f"{text!r} must be a positive ISO 8601 duration, such as PT6H, P30D or P1Y")
