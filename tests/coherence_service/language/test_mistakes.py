"""Faulty text gets its place and cause, and text past a limit is refused."""

import pytest

from coherence_service.language.parser import MAX_MISTAKES, parse_model, parse_queries
from service_runtime.budget import Budget
from service_runtime.errors import InvalidInput, LimitExceeded, OutOfTime
from tests.coherence_service.language.fuzz import fuzz

HEAD = "events Fibrosis, A, B\nvariable Pain in {typical, none}\n"


def violations(read, *arguments):
    with pytest.raises(InvalidInput) as caught:
        read(*arguments)
    return caught.value.violations


@pytest.mark.parametrize(
    ("line", "column", "words"),
    [
        ("P(Fibrosys) = 0.5", 3, "did you mean `Fibrosis`?"),
        ("P(Zzz) = 0.5", 3, "declare it first"),
        ("P(A) = 82", 8, "`82%`"),
        ("P(A) = 120%", 8, "from 0 to 1"),
        ("P(A) = -0.1", 8, "never negative"),
        ("P(A) = NaN", 8, "a number"),
        ("P(A) = 1/0", 8, "divisor"),
        ("P(A) = 0,82", 9, "not a comma"),
        ("P(A) in [0,1, 0,2]", 13, "not a comma"),
        ("P(A) in [0,5; 0,7]", 13, "not a comma"),
        ("P(A) = 0.5²", 11, "end of the line"),
        ("P(A) in [0.9, 0.1]", 15, "at least the lower"),
        ("P(A) in (0.1, 0.9)", 9, "includes its ends"),
        ("P(A) > 0.5", 6, "closed"),
        ("0.1 <= P(A) < 0.5", 13, "closed"),
        ("0.1 <= P(A) >= 0.5", 13, "end of the line"),
        ("P(A) => 0.5", 6, "`>=`"),
        ("P(A | B | Fibrosis) = 1", 9, "`or`"),
        ("P(A || B) = 1", 5, "`or`"),
        ("always A | B", 10, "`or`"),
        ("P(A, B) = 1", 4, "`and`"),
        ("P(A and) = 1", 8, "an event"),
        ("P(A", 4, "the line ends"),
        ("P(A) >= odds(B)", 9, "as on the other side"),
        ("P(A) >= 0 * P(B)", 9, "above 0"),
        ("2 * P(A) >= 0.5", 1, "no factor"),
        ("0.5 = 0.5", 7, "two numbers"),
        ("P(Pain) = 1", 7, "{typical, none}"),
        ("P(Pain is sharp) = 1", 11, "{typical, none}"),
        ("always atleast(1.5, A, B)", 16, "whole number"),
        ("exchangable A, B", 1, "did you mean `exchangeable`?"),
        ("independent A", 14, "second event"),
        ("exchangeable A, B, a", 20, "each event once"),
        ("events fibrosis", 8, "already declared"),
        ("events chest pain", 14, "double quotes"),
        ("events S-100", 9, "double quotes"),
        ("events given", 8, "double quotes"),
        ('events "open', 8, "pair of double quotes"),
        ('events ""', 8, "between the quotes"),
        ('events "a\\d"', 8, "backslash"),
        ('events "\\ud800"', 8, "JSON"),
        ("events X\x1b", 8, "<U+001B>"),
        ("variable X in {a, A}", 19, "already in the list"),
        ("variable X in {}", 16, "a value"),
        ("define X = X or A", 12, "declared name"),
        ("ask accuracy of A", 18, "`for`"),
        ("P(Pain = none) = 1", 8, "`V is a`"),
        ("P(A | B != true) = 1", 9, "`not A`"),
        ("P(A) + P(B) <= 1", 6, "cannot be added"),
        ("P(A) = 0.8 +- 0.1", 12, "`in [0.1, 0.2]`"),
        ("P(A) = 0.8 ± 0.1", 12, "`in [0.1, 0.2]`"),
        ("events CD34+", 12, "double quotes"),
        ("P(A | B) / P(A | not B) >= 5", 10, "as a factor"),
        ("P(A | B) = ?", 12, "`ask P(A | B)`"),
        ("P(A ∪ B) = 1", 5, "write `or`"),
        ("Pr(A) = 1", 1, "did you mean `P`?"),
        ("A -> B", 1, "starts with `always`"),
        ("// a remark", 1, "starts with `#`"),
        ("independent A and B", 20, "`A, B given C`"),
        ("event X, Y\nP(X | Y) = 1", 1, "did you mean `events`?"),
        ("variables V in {x, y}\nP(V is x) = 1", 1, "did you mean `variable`?"),
        ("ask A", 5, "`P(...)`"),
    ],
)
def test_a_mistake_has_its_place_and_cause(line, column, words):
    ((field, description),) = violations(parse_model, HEAD + line)
    assert field == f"line 3, column {column}"
    assert description.startswith("expected")
    assert words in description


def test_all_mistakes_come_together_and_none_is_blamed_on_later_lines():
    text = "events A, 2, B\r\nvariable V in {x y}\r\ndefine M = A and\r\nP(B | M and V is x) = 1\r\nP(X | Y) = 2"
    places = [(1, 11), (2, 18), (3, 17), (5, 3), (5, 7), (5, 12)]
    assert [field for field, _ in violations(parse_model, text)] == [f"line {n}, column {c}" for n, c in places]


@pytest.mark.parametrize("text", ["", " \n# nothing\n"])
def test_an_empty_text_is_no_model(text):
    assert "events" in violations(parse_model, text)[0].description


def test_a_flood_of_mistakes_is_cut_short():
    found = violations(parse_model, HEAD + "P(X) = 1\n" * 10_000)
    assert len(found) == MAX_MISTAKES + 1
    assert "stopped" in found[-1].description


def test_mistakes_in_further_queries_do_not_quote_them():
    texts = ["P(A)", 'P(A | Pain is "secret")', "P(A | secret)", "P(A | B secret)", 'P(A | "secret)', "secret", ""]
    found = violations(parse_queries, parse_model(HEAD), texts)
    assert [field for field, _ in found] == [f"queries[{index}]" for index in range(1, 7)]
    assert all(text.startswith("column ") and "secret" not in text for _, text in found)


def defines(count, formula):
    return "define X0 = A\n" + "".join(f"define X{n + 1} = {formula.format(f'X{n}')}\n" for n in range(count))


OVER_THE_LIMIT = {
    "4,000,000": lambda: "#" * 4_000_000,
    "levels of nesting$": lambda: "always " + "(" * 5_000,
    "100 levels": lambda: "always " + "not " * 5_000 + "A",
    "nesting, with each `define`": lambda: defines(200, "B and {}"),
    "2,000,000 terms": lambda: defines(40, "{0} <-> {0}"),
    "200,000 words": lambda: "always " + "(" * 3_000_000,
    "100 digits": lambda: "P(A) = 0." + "3" * 5_000,
    "exponent of 300": lambda: "P(A) = 1e-999999999",
    "20,000 declared": lambda: "events " + ", ".join(f"E{n}" for n in range(20_000)),
    "500 characters": lambda: "events " + "E" + "\u0301\u0316" * 500_000,
    "1,000 values": lambda: "variable V in {" + ", ".join(map(str, range(1_001))) + "}",
    "50,000 statements": lambda: "always A\n" * 50_001,
    "50,000 queries": lambda: "ask accuracy of A for B\n" * 10_001,
}


def test_comments_and_blank_lines_are_not_statements():
    assert len(parse_model(HEAD + "  # note\n \n" * 50_001 + "always A").statements) == 1


@pytest.mark.parametrize("limit", OVER_THE_LIMIT)
def test_limits(limit):
    with pytest.raises(LimitExceeded, match=limit):
        parse_model(HEAD + OVER_THE_LIMIT[limit]())


def test_a_large_model_fits():
    tests = [f"T{n}" for n in range(10_000)]
    lines = [f"P({test} | {state}) in [0.1, 0.9]" for test in tests for state in ("D", "not D")]
    asks = [f"ask P(D | {connective.join(tests)})" for connective in (" and ", " -> ", " <-> ")]
    model = parse_model("\n".join([f"events D, {', '.join(tests)}", *lines, *asks]))
    assert (len(model.statements), len(model.queries[0].term.condition.parts)) == (20_000, 10_000)


def test_reading_stops_with_the_budget():
    with pytest.raises(OutOfTime):
        parse_model(HEAD, Budget(0))


def test_mutated_models_are_read_or_refused():
    outcomes = fuzz(range(1_500))
    assert outcomes["read"] > 50
    assert outcomes["InvalidInput"] > 50
