"""The rule that turns one raw value into an answer to a question."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise

from indicant.files.cells import ERROR_CELL, MISSING, Unreadable, fold, is_number, number
from indicant_api.evidence.v1.models_pb2 import Question

YES_NO = ("positive", "negative")
SYNONYMS = {
    **dict.fromkeys(["positive", "pos", "yes", "y", "true", "1", "+", "present", "detected"], "positive"),
    **dict.fromkeys(["negative", "neg", "no", "n", "false", "0", "-", "absent", "not detected"], "negative"),
}


def key(raw: object) -> str:
    """Values are the same answer when their keys are, as `1` and `1.0` or `Neg.` and `neg`. Missing is empty."""
    text = "" if raw is None else fold(raw)
    if text in MISSING:
        return ""
    try:
        value = number(text)
    except Unreadable:
        return re.sub(r"(?<=\w)\.$", "", text)
    return spell(value) if value is not None and abs(value) < 1e15 else text


def spell(value: float) -> str:
    return repr(value + 0.0).removesuffix(".0")


def bands(cuts: Sequence[float]) -> list[str]:
    """The answers that rising cut points make."""
    points = list(map(spell, cuts))
    return [f"under {points[0]}", *(f"{a} to under {b}" for a, b in pairwise(points)), f"{points[-1]} and over"]


class Coder:
    """Codes the answers to one question: 0 for none, and i + 1 for its answer i."""

    def __init__(self, question: Question) -> None:
        self.name, self.answers, self.cuts = question.name, tuple(question.answers), tuple(question.cuts)
        missing = set(map(key, question.missing))
        self.missing_numbers = [float(word) for word in missing if is_number(word)]
        self._codes = {key(answer): code for code, answer in enumerate(self.answers, 1)}
        if sorted(self.answers) == sorted(YES_NO):
            self._codes = {word: self._codes[answer] for word, answer in SYNONYMS.items()}
        self._spelled = {answer: code for code, answer in enumerate(self.answers, 1) if key(answer)}
        self._codes |= dict.fromkeys(["", *missing], 0)

    def code(self, raw: object, decimal: str | None = ".") -> int:
        """Raises `Unreadable` for a value that is no answer to the question."""
        if (code := self._spelled.get(str(raw)) or self._codes.get(key(raw))) is not None:
            return code
        if ERROR_CELL.fullmatch(fold(raw)):
            raise Unreadable("is a spreadsheet's error, not an answer; mend the cell, or empty it if there is none")
        if self.cuts:
            return self._band(raw, decimal) + 1
        raise Unreadable(f"is not one of the known answers: {', '.join(self.answers)}")

    def answer(self, raw: object) -> str | None:
        code = self.code(raw)
        return self.answers[code - 1] if code else None

    def _band(self, raw: object, decimal: str | None) -> int:
        """A laboratory's `<5` or `>=60` has a band if all that it allows lies in one."""
        sign = re.match(r"[<>]=?|[≤≥]|", text := fold(raw))[0]  # type: ignore[index]
        value = number(text[len(sign) :] if sign else raw, decimal)
        if value is None:
            raise Unreadable("is not a number")
        band = (bisect_left if sign == "<" else bisect_right)(self.cuts, value)
        if sign and band != (0 if sign[0] in "<≤" else len(self.cuts)):
            raise Unreadable(f"is a limit that allows more than one of the answers: {', '.join(self.answers)}")
        return band
