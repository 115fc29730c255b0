"""The lines that relate a probability to numbers (assessments) or to another probability (comparisons)."""

from fractions import Fraction
from typing import NamedTuple

from coherence_service.language.notation import number_text
from coherence_service.language.phrases import EXACT, Number, Phrases
from coherence_service.language.statements import Assessment, Comparison, Conditional, Relation, Source
from coherence_service.language.tokens import NAME, NUMBER, Mistake

_REVERSED: dict[Relation, Relation] = {">=": "<=", "<=": ">=", "=": "="}


class _Term(NamedTuple):
    column: int
    conditional: Conditional
    odds: bool
    factor: Fraction | None


def read_relation(phrases: Phrases, source: Source) -> Assessment | Comparison:
    tokens = phrases.tokens
    left = _side(phrases)
    if isinstance(left, _Term) and (tokens.accept("∈") or tokens.accept_word("in")):
        return _assessment(phrases, source, left, _interval(phrases))
    relation, right = _relation(phrases), _side(phrases)
    if isinstance(left, _Term):
        if isinstance(right, _Term):
            return _comparison(source, left, relation, right)
        return _assessment(phrases, source, left, {relation: right})
    if isinstance(right, Number):
        raise Mistake(right.column, "expected `P(...)` or `odds(...)` on one side, found two numbers")
    limits = {_REVERSED[relation]: left}
    if relation != "=" and tokens.accept(relation):
        limits[relation] = phrases.number()
    return _assessment(phrases, source, right, limits)


def _relation(phrases: Phrases) -> Relation:
    for relation in _REVERSED:
        if phrases.tokens.accept(relation):
            return relation
    raise phrases.tokens.unexpected("`=`, `>=`, `<=` or `in [lower, upper]`")


def _side(phrases: Phrases) -> Number | _Term:
    tokens = phrases.tokens
    column, factor = tokens.column, None
    if tokens.kind == NUMBER:
        number = phrases.number()
        if not tokens.accept("*") and tokens.kind != NAME:
            return number
        factor = number.value
    odds = tokens.accept_word("odds")
    if not odds:
        otherwise = "a number, " if factor is None else "the end of the line, or after a factor "
        tokens.expect_word("p", f"{otherwise}`P(...)` or `odds(...)`")
    conditional = phrases.conditional()
    if factor is None and tokens.accept("*"):
        factor = phrases.number().value
    if tokens.kind == "/":
        raise tokens.unexpected("no division", "write a ratio as a factor, as in `P(A | B) >= 1/2 * P(A | not B)`")
    if factor == 0:
        raise Mistake(column, "expected a factor above 0")
    return _Term(column, conditional, odds, factor)


def _interval(phrases: Phrases) -> dict[Relation, Number]:
    phrases.tokens.expect("[", "`[`, since a range includes its ends")
    lower = phrases.number()
    phrases.tokens.expect(",")
    upper = phrases.number()
    phrases.tokens.expect("]")
    return {">=": lower, "<=": upper}


def _assessment(phrases: Phrases, source: Source, term: _Term, limits: dict[Relation, Number]) -> Assessment:
    phrases.tokens.expect_end()  # first, so that a decimal comma is not blamed on the digits after it
    if term.factor is not None:
        raise Mistake(term.column, "expected no factor here: a factor belongs in a comparison of two probabilities")
    limits = {relation: _probability(phrases, number, term.odds) for relation, number in limits.items()}
    lower, upper = limits.get(">=", limits.get("=")), limits.get("<=", limits.get("="))
    if lower and upper and lower.value > upper.value and not phrases.mistakes:
        raise Mistake(upper.column, "expected an upper limit that is at least the lower limit")
    rounding = (lower.rounding if lower else EXACT, upper.rounding if upper else EXACT)
    return Assessment(
        source, term.conditional, lower.value if lower else None, upper.value if upper else None, rounding
    )


def _probability(phrases: Phrases, number: Number, odds: bool) -> Number:
    if odds:
        return Number(number.column, number.value / (1 + number.value), EXACT)
    if number.value > 1:
        text = number_text(number.value)
        advice = f": for a percentage write `{text}%`" if number.value <= 100 and "/" not in text else ""
        phrases.note(number.column, f"expected a probability from 0 to 1, found {text}{advice}")
    return number


def _comparison(source: Source, left: _Term, relation: Relation, right: _Term) -> Comparison:
    if left.odds != right.odds:
        raise Mistake(right.column, f"expected `{'odds' if left.odds else 'P'}(...)`, as on the other side")
    factor = Fraction(right.factor or 1) / (left.factor or 1)
    return Comparison(source, left.conditional, relation, factor, right.conditional, left.odds)
