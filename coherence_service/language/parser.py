"""From `.prob` text to a `Model`, one statement a line. Every line is read, so all mistakes come in one reply."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from coherence_service.language.declarations import declare_events, declare_variable, define, excuse_names
from coherence_service.language.formulas import TRUE, Formula, Not, Variable
from coherence_service.language.phrases import Phrases
from coherence_service.language.relations import read_relation
from coherence_service.language.statements import (
    Conditional,
    Constraint,
    Declaration,
    Exchangeability,
    Independence,
    Model,
    Query,
    Source,
    Statement,
)
from coherence_service.language.tokens import END, NAME, NUMBER, Mistake, Tokens, folded
from service_runtime.budget import Budget
from service_runtime.errors import InvalidInput, LimitExceeded, Violation

MAX_CHARACTERS = 4_000_000
MAX_STATEMENTS = 50_000
MAX_QUERIES = 50_000
MAX_MISTAKES = 100

_KEYWORDS = ("events", "variable", "define", "always", "exchangeable", "independent", "ask")
_STATEMENT = re.compile(r"\s*+(?!#|$|(?:events|variable|define|ask)\b)", re.IGNORECASE)


def parse_model(text: str, budget: Budget | None = None) -> Model:
    """Raises `InvalidInput`, whose fields read `line 3, column 7`, or `LimitExceeded`."""
    _check_length(len(text))
    parser = _Parser({})
    lines = re.split(r"\r\n?|\n", text.removeprefix("\ufeff"))
    if (statements := sum(1 for line in lines if line and _STATEMENT.match(line))) > MAX_STATEMENTS:
        raise LimitExceeded(f"the model has {statements:,} statements; the limit is {MAX_STATEMENTS:,} statements")
    for number, line in enumerate(lines, 1):
        if line and not parser.read(Tokens(line), number, parser.statement, budget):
            break
    if not parser.names and not parser.violations:
        raise InvalidInput("line 1, column 1", "expected a model, which starts with a line such as `events A, B`")
    return parser.model()


def parse_queries(model: Model, texts: Sequence[str], budget: Budget | None = None) -> tuple[Query, ...]:
    """Further queries on a model's names. They may hold a patient's answers, so no message quotes them."""
    _check_length(sum(map(len, texts)))
    parser = _Parser(dict(model.names))
    for index, text in enumerate(texts):
        if not parser.read(Tokens(text, private=True), index, parser.further_query, budget):
            break
    return parser.model().queries


def _check_length(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise LimitExceeded(f"the text has {characters:,} characters; the limit is {MAX_CHARACTERS:,}")


class _Written(NamedTuple):
    formula: Formula
    text: str


class _Parser(Phrases):
    def __init__(self, names: dict[str, Declaration]) -> None:
        super().__init__(names)
        self.statements: list[Statement] = []
        self.queries: list[Query] = []
        self.violations: list[Violation] = []
        self.line = 0

    def read(self, tokens: Tokens, index: int, rule: Callable[[], None], budget: Budget | None) -> bool:
        """Apply a rule to one line, or to one further query. False when there are too many mistakes to go on."""
        if budget:
            budget.check()
        self.tokens, self.mistakes = tokens, []
        self.line, self.place = (0, f"queries[{index}]") if tokens.private else (index, f"line {index}")
        try:
            rule()
            tokens.expect_end()
        except Mistake as mistake:
            self.mistakes.append(mistake)
        self.violations += (
            Violation(self.place, f"column {mistake.column}: {mistake.description}")
            if tokens.private
            else Violation(f"{self.place}, column {mistake.column}", mistake.description)
            for mistake in self.mistakes
        )
        if len(self.queries) > MAX_QUERIES:
            self.refuse(f"{MAX_QUERIES:,} queries")
        return len(self.violations) <= MAX_MISTAKES

    def model(self) -> Model:
        if len(self.violations) > MAX_MISTAKES:
            place = self.violations[MAX_MISTAKES].field
            self.violations[MAX_MISTAKES:] = [Violation(place, f"reading stopped here, after {MAX_MISTAKES} mistakes")]
        if self.violations:
            raise InvalidInput(*self.violations[0], *self.violations[1:])
        variables = tuple(name.meaning for name in self.names.values() if isinstance(name.meaning, Variable))
        return Model(variables, tuple(self.statements), tuple(self.queries), self.names)

    def statement(self) -> None:
        tokens = self.tokens
        word = folded(tokens.text) if tokens.kind == NAME else ""
        if word in ("p", "odds") or tokens.kind == NUMBER:
            self.statements.append(read_relation(self, self._source()))
        elif word in _KEYWORDS:
            tokens.advance()
            self._keyword_statement(word)
        elif tokens.kind != END:
            expected = f"a statement, which starts with `P(`, `odds(`, a number or one of {', '.join(_KEYWORDS)}"
            mistake = tokens.unexpected(expected, self._opening_advice(word))
            excuse_names(self)
            raise mistake

    def _opening_advice(self, word: str) -> str:
        if word in self.names or self.tokens.kind in ("not", "("):
            return "a logical constraint starts with `always`"
        if self.tokens.kind == "/":
            return "a comment starts with `#`"
        closest = "P" if word in ("pr", "prob") else self.suggestion(word, _KEYWORDS)
        return closest and f"did you mean `{closest}`?"

    def further_query(self) -> None:
        self.tokens.accept_word("ask")
        self.queries += self._queries()

    def _keyword_statement(self, keyword: str) -> None:
        match keyword:
            case "events":
                declare_events(self)
            case "variable":
                declare_variable(self)
            case "define":
                define(self)
            case "always":
                self.statements.append(Constraint(self._source(), self.formula()))
            case "exchangeable":
                self.statements.append(Exchangeability(self._source(), self._members(), self.condition()))
            case "independent":
                self.statements.append(Independence(self._source(), self._members(), self.condition()))
            case _:
                self.queries += self._queries()

    def _source(self) -> Source:
        return Source(self.line, self.tokens.written())

    def _members(self) -> tuple[Formula, ...]:
        members: dict[Formula, None] = {}
        while not members or self.tokens.accept(","):
            column, member = self.tokens.column, self.formula()
            if member in members and not self.mistakes and not self.faulty:
                self.note(column, "expected each event once, but this one is already in the list")
            members[member] = None
        if len(members) < 2 and not self.mistakes and not self.faulty:
            raise self.tokens.unexpected("`,` and a second event, as in `A, B given C`")
        return tuple(members)

    def _queries(self) -> list[Query]:
        tokens = self.tokens
        if tokens.accept_word("p"):
            return [Query(self._source(), self.conditional())]
        column = tokens.column
        tokens.expect_word("accuracy", "`P(...)` or `accuracy of TEST for DISEASE`")
        tokens.expect_word("of")
        positive, negative = self._both_ways()
        tokens.expect_word("for")
        diseased, healthy = self._both_ways()
        pairs = {
            "sensitivity": (positive, diseased),
            "specificity": (negative, healthy),
            "PPV": (diseased, positive),
            "NPV": (healthy, negative),
        }
        terms = {
            label: Conditional(event.formula, given.formula, f"P({event.text} | {given.text})", column)
            for label, (event, given) in pairs.items()
        }
        terms["prevalence"] = Conditional(diseased.formula, TRUE, f"P({diseased.text})", column)
        return [Query(self._source(), term, label) for label, term in terms.items()]

    def _both_ways(self) -> tuple[_Written, _Written]:
        """A formula and its negation."""
        start, formula = self.tokens.position, self.formula()
        text = self.tokens.written(start, self.tokens.position)
        negated = f"not {text}" if self.tokens.position == start + 1 else f"not ({text})"
        return _Written(formula, text), _Written(Not(formula), negated)
