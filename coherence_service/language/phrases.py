"""The phrases that statements are made of: names, numbers, formulas and probabilities."""

from collections.abc import Collection, Iterable
from fractions import Fraction
from functools import cache
from itertools import chain
from typing import NamedTuple, NoReturn

from coherence_service.language.formulas import FALSE, TRUE, TRUTH, Count, Formula, Is, Not, Variable, all_of, any_of
from coherence_service.language.notation import name_text
from coherence_service.language.statements import Conditional, Declaration
from coherence_service.language.tokens import NAME, NUMBER, QUOTED, RESERVED, Mistake, Tokens, folded
from service_runtime.errors import LimitExceeded

MAX_NESTING = 100
MAX_TERMS = 2_000_000
MAX_DIGITS = 100
MAX_EXPONENT = 300

BARE_VALUE = RESERVED - {"not"} | {NAME, NUMBER}

_CONNECTIVES = ("<->", "->", "or", "and")  # loosest first
_SUGGESTION_EFFORT = 200_000  # characters compared in one text's search for the names that were meant


EXACT = Fraction(0)


class Number(NamedTuple):
    """`rounding` is half a unit of the last written digit."""

    column: int
    value: Fraction
    rounding: Fraction


class Phrases:
    """Reads phrases from `tokens`, line after line. Mistakes that leave the line readable gather in `mistakes`."""

    def __init__(self, names: dict[str, Declaration]) -> None:
        self.names = names
        self.faulty: set[str] = set()  # names whose declaration had a mistake
        self.tokens = Tokens("")
        self.place = ""
        self.mistakes: list[Mistake] = []
        self._values: dict[str, dict[str, Is]] = {}
        self._terms = 0
        self._effort = 0

    def note(self, column: int, description: str) -> None:
        self.mistakes.append(Mistake(column, description))

    def refuse(self, limit: str) -> NoReturn:
        raise LimitExceeded(f"{self.place}, column {self.tokens.column}: the limit is {limit}")

    def suggestion(self, word: str, known: Collection[str]) -> str:
        """The known word that a misspelt one is closest to, or nothing."""
        from difflib import get_close_matches

        if self._effort > _SUGGESTION_EFFORT:
            return ""
        self._effort += len(word) + sum(map(len, known))
        return "".join(get_close_matches(folded(word), known, n=1, cutoff=0.5))

    def number(self) -> Number:
        column = self.tokens.column
        digits, exponent = self._decimal()
        divisor = 1
        if ratio := self.tokens.accept("/"):
            divisor, shift = self._decimal()
            exponent -= shift
            if not divisor:
                raise Mistake(column, "expected a divisor above 0")
        unit = _power_of_ten(exponent - 2 if self.tokens.accept("%") else exponent)
        value = Fraction(digits * unit.numerator, divisor * unit.denominator)
        return Number(
            column, value, EXACT if ratio or value in (0, 1) else Fraction(unit.numerator, 2 * unit.denominator)
        )

    def _decimal(self) -> tuple[int, int]:
        """The digits as a whole number, and the power of ten of the last one."""
        if self.tokens.kind != NUMBER:
            raise self.tokens.unexpected("a number, such as 0.82, 82% or 5/13")
        mantissa, _, exponent = self.tokens.text.lower().partition("e")
        whole, _, decimals = mantissa.partition(".")
        if len(whole + decimals + exponent) > MAX_DIGITS or abs(int(exponent or 0)) > MAX_EXPONENT:
            self.refuse(f"{MAX_DIGITS} digits in a number and an exponent of {MAX_EXPONENT}")
        self.tokens.advance()
        return int(whole + decimals), int(exponent or 0) - len(decimals)

    def conditional(self) -> Conditional:
        """`(event | condition)`, once the word before it has been passed."""
        tokens = self.tokens
        start, column = tokens.position, tokens.column
        tokens.expect("(")
        event, condition = self.formula(), self.condition()
        if not tokens.accept(")"):
            raise tokens.unexpected("`)` or a connective", "join events with `and` or `or`")
        word = tokens.written(start - 1, start)
        return Conditional(event, condition, "P" + tokens.written(start, tokens.position), column - len(word))

    def condition(self) -> Formula:
        return self.formula() if self.tokens.accept("|") or self.tokens.accept("given") else TRUE

    def formula(self) -> Formula:
        """A whole formula. Its depth and size are measured as they are with every `define` written out."""
        spent = self._terms
        formula = self._joined(0)
        self._terms = spent  # what was spent meanwhile was only a floor, to stop a huge formula early
        groups, depth = _parts_of([formula]), 1
        while groups:
            self._spend(sum(map(len, groups)))
            if depth > MAX_NESTING:
                self.refuse(f"{MAX_NESTING} levels of nesting, with each `define` written out")
            groups, depth = _parts_of(chain.from_iterable(groups)), depth + 1
        return formula

    def _spend(self, terms: int) -> None:
        self._terms += terms
        if self._terms > MAX_TERMS:
            self.refuse(f"{MAX_TERMS:,} terms in all formulas together, with each `define` written out")

    def _joined(self, depth: int, loosest: int = 0) -> Formula:
        """Operands joined by the connectives from `loosest` on, by precedence climbing."""
        tokens = self.tokens
        formula = self._operand(depth)
        while (connective := tokens.kind) in _CONNECTIVES[loosest:]:
            parts = [formula]
            while tokens.accept(connective):
                parts.append(self._joined(depth, _CONNECTIVES.index(connective) + 1))
            formula = _join(connective, parts)
        return formula

    def _operand(self, depth: int) -> Formula:
        tokens = self.tokens
        if depth > MAX_NESTING:
            self.refuse(f"{MAX_NESTING} levels of nesting")
        if tokens.kind in (NAME, QUOTED):
            return self._named()
        if tokens.accept("not"):
            return Not(self._operand(depth + 1))
        if tokens.accept("("):
            formula = self._joined(depth + 1)
            tokens.expect(")", "`)` or a connective")
            return formula
        if tokens.kind in ("atleast", "atmost", "exactly"):
            return self._count(depth + 1)
        if tokens.accept("true"):
            return TRUE
        tokens.expect("false", "an event or a formula")
        return FALSE

    def _count(self, depth: int) -> Formula:
        tokens = self.tokens
        kind = tokens.kind
        tokens.advance()
        tokens.expect("(")
        if tokens.kind != NUMBER or not tokens.text.isdigit():
            raise tokens.unexpected(f"a whole number, as in {kind}(2, A, B, C)")
        count, _ = self._decimal()
        tokens.expect(",")
        parts = [self._joined(depth)]
        while tokens.accept(","):
            parts.append(self._joined(depth))
        tokens.expect(")", "`,` or `)`")
        least = 0 if kind == "atmost" else count
        most = len(parts) if kind == "atleast" else min(count, len(parts))
        return Count(tuple(parts), least, most) if least <= most else FALSE

    def _named(self) -> Formula:
        tokens = self.tokens
        column, name = tokens.column, tokens.name("a name")
        declaration = self.names.get(folded(name))
        meaning = declaration.meaning if declaration else None
        if meaning is None and folded(name) not in self.faulty:
            self.note(column, f"expected a declared name, found {tokens.cited(name, 'another')}: {self._advice(name)}")
        if tokens.kind in ("=", "!="):
            raise tokens.unexpected(
                "`is` or a connective", "write `V is a` or `V is not a`; for an event, `A` or `not A`"
            )
        if tokens.accept("is"):
            negated = tokens.accept("not")
            formula = self._value(meaning)
            return Not(formula) if negated else formula
        if not isinstance(meaning, Variable):
            self._spend(len((meaning or TRUE).scope))
            return meaning or TRUE
        if meaning.values != TRUTH:
            self.note(tokens.column, f"expected `is` and a value after a variable: {_choices(meaning)}")
            return TRUE
        return self._literals(meaning)["true"]

    def _literals(self, variable: Variable) -> dict[str, Is]:
        """By folded value."""
        if variable.name not in self._values:
            self._values[variable.name] = {folded(v): Is(variable, i) for i, v in enumerate(variable.values)}
        return self._values[variable.name]

    def _advice(self, name: str) -> str:
        if not (closest := self.suggestion(name, self.names)):
            return "declare it first, with `events`, `variable` or `define`"
        return f"did you mean `{name_text(self.names[closest].name)}`?"

    def _value(self, variable: Variable | Formula | None) -> Formula:
        column, value = self.tokens.column, self.tokens.name("a value", BARE_VALUE)
        if not isinstance(variable, Variable):
            if variable is not None:
                self.note(column, "expected a variable before `is`, found a defined formula")
            return TRUE
        if formula := self._literals(variable).get(folded(value)):
            return formula
        self.note(column, f"expected {_choices(variable)}, found {self.tokens.cited(value, 'another value')}")
        return TRUE


@cache
def _power_of_ten(exponent: int) -> Fraction:
    return Fraction(10) ** exponent


def _parts_of(formulas: Iterable[Formula]) -> list[tuple[Formula, ...]]:
    return [f.parts if isinstance(f, Count) else (f.part,) for f in formulas if not isinstance(f, Is)]


def _choices(variable: Variable) -> str:
    shown = ", ".join(map(name_text, variable.values[:12]))
    return f"one of {{{shown}{', ...' if len(variable.values) > 12 else ''}}}"


def _join(connective: str, parts: list[Formula]) -> Formula:
    if connective == "and":
        return all_of(*parts)
    if connective == "or":
        return any_of(*parts)
    if connective == "->":
        return any_of(*map(Not, parts[:-1]), parts[-1])
    while len(parts) > 1:  # `<->` is associative, so pairing neighbours keeps a long chain shallow
        pairs = [tuple(parts[start : start + 2]) for start in range(0, len(parts), 2)]
        parts = [Not(Count(pair, 1, 1)) if len(pair) == 2 else pair[0] for pair in pairs]
    return parts[0]
