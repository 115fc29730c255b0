"""The lines that bring names in. A faulty one still declares what it can, so that later lines are not blamed."""

from coherence_service.language.formulas import TRUE, TRUTH, Formula, Variable
from coherence_service.language.phrases import BARE_VALUE, Phrases
from coherence_service.language.statements import Declaration
from coherence_service.language.tokens import END, MAX_NAME_LENGTH, NAME, QUOTED, Mistake, folded

MAX_NAMES = 20_000
MAX_VALUES = 1_000


def declare_events(phrases: Phrases) -> None:
    """`events A, B, C`"""
    tokens = phrases.tokens
    try:
        while True:
            name = _new_name(phrases)
            _declare(phrases, name, Variable(name, TRUTH))
            if tokens.kind == END:
                return
            if not tokens.accept(","):
                raise tokens.unexpected("`,` or the end of the line", "a name of several words needs double quotes")
    except Mistake:
        excuse_names(phrases)
        raise


def excuse_names(phrases: Phrases) -> None:
    """Pass the rest of a faulty line that may have been meant to declare its names."""
    tokens = phrases.tokens
    while tokens.kind != END:
        if tokens.kind in (NAME, QUOTED):
            phrases.faulty.add(folded(tokens.text.strip('"“”„')))
        tokens.advance()


def declare_variable(phrases: Phrases) -> None:
    """`variable Pain in {typical, atypical, none}`"""
    name = _new_name(phrases)
    try:
        _declare(phrases, name, Variable(name, _values(phrases)))
    except Mistake:
        phrases.faulty.add(folded(name))
        raise


def define(phrases: Phrases) -> None:
    """`define Majority = atleast(2, A, B, C)`"""
    name = _new_name(phrases)
    formula: Formula = TRUE
    try:
        phrases.tokens.expect("=")
        formula = phrases.formula()
    finally:
        _declare(phrases, name, formula)


def _values(phrases: Phrases) -> tuple[str, ...]:
    tokens = phrases.tokens
    if not tokens.accept("∈"):
        tokens.expect_word("in")
    tokens.expect("{")
    values: dict[str, str] = {}
    while not values or tokens.accept(","):
        column, value = tokens.column, tokens.name("a value", BARE_VALUE)
        if folded(value) in values:
            phrases.note(column, f"expected a new value, but {tokens.cited(value)} is already in the list")
        values[folded(value)] = value
        if len(values) > MAX_VALUES or len(value) > MAX_NAME_LENGTH:
            phrases.refuse(f"{MAX_VALUES:,} values of a variable, of {MAX_NAME_LENGTH} characters each")
    if not tokens.accept("}"):
        raise tokens.unexpected("`,` or `}`", "a value of several words needs double quotes")
    return tuple(values.values())


def _new_name(phrases: Phrases) -> str:
    column, name = phrases.tokens.column, phrases.tokens.name("a name")
    if len(phrases.names) >= MAX_NAMES or len(name) > MAX_NAME_LENGTH:
        phrases.refuse(f"{MAX_NAMES:,} declared names, of {MAX_NAME_LENGTH} characters each")
    if folded(name) in phrases.names:
        cited = phrases.tokens.cited(name)
        phrases.note(column, f"expected a new name, but {cited} is already declared (letter case does not count)")
    return name


def _declare(phrases: Phrases, name: str, meaning: Variable | Formula) -> None:
    phrases.names.setdefault(folded(name), Declaration(name, meaning))
