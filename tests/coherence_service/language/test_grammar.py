"""What well-formed text means. Formulas are checked by truth table against Python's own operators."""

import itertools
import json
import random
import unicodedata
from fractions import Fraction

import pytest

from coherence_service.language.formulas import TRUE, Count, Is, Not
from coherence_service.language.notation import assessment_text, formula_text, number_text
from coherence_service.language.parser import parse_model, parse_queries
from coherence_service.language.statements import Comparison, Conditional, Exchangeability, Independence


def statement(line):
    return parse_model(f"events A, B, C, D\n{line}").statements[0]


def holds(formula, world):
    if isinstance(formula, Is):
        return world[formula.variable.name] == formula.value
    if isinstance(formula, Not):
        return not holds(formula.part, world)
    return formula.least <= sum(holds(part, world) for part in formula.parts) <= formula.most


def table(formula):
    return [holds(formula, dict(zip("ABCD", world, strict=True))) for world in itertools.product((0, 1), repeat=4)]


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("not A and B or C", lambda a, b, c, d: (not a and b) or c),
        ("A or B and not C", lambda a, b, c, d: a or (b and not c)),
        ("A -> B -> C", lambda a, b, c, d: a <= (b <= c)),
        ("(A -> B) -> C", lambda a, b, c, d: (a <= b) <= c),
        ("A or B -> C <-> D", lambda a, b, c, d: ((a or b) <= c) == d),
        ("A <-> B <-> C <-> D <-> A", lambda a, b, c, d: (((a == b) == c) == d) == a),
        ("¬A ∧ ~B ∨ !C & D → A ↔ B", lambda a, b, c, d: (((not a and not b) or (not c and d)) <= a) == b),
        ("atleast(2, A, B, C or D)", lambda a, b, c, d: a + b + (c or d) >= 2),
        ("ATMOST(1, a, b, Not c)", lambda a, b, c, d: a + b + (not c) <= 1),
        ("exactly(2, A, A, B)", lambda a, b, c, d: a and not b),
        ("atleast(3, A, B) or not atmost(3, A, B)", lambda a, b, c, d: False),
        ("true and not false and A is false", lambda a, b, c, d: not a),
    ],
)
def test_connectives_bind_in_order(text, meaning):
    expected = [bool(meaning(*world)) for world in itertools.product((0, 1), repeat=4)]
    assert table(statement(f"always {text}").formula) == expected


@pytest.mark.parametrize(
    ("line", "lower", "upper"),
    [
        ("P(A) = .82", "41/50", "41/50"),
        ("P(A) >= 5e-5", "1/20000", None),
        ("P(A | B) ≤ 82 %", None, "41/50"),
        ("p(A given B) ∈ [5/13, 1]", "5/13", "1"),
        ("P(A) in [0,1]", "0", "1"),
        ("0.6 <= P(A) <= 0.9", "3/5", "9/10"),
        ("0.9 >= P(A) >= 0.6", "3/5", "9/10"),
        ("0.6 <= P(A)", "3/5", None),
        ("odds(A) >= 3", "3/4", None),
    ],
)
def test_assessments_are_exact(line, lower, upper):
    assessment = statement(line)
    assert (assessment.lower, assessment.upper) == (lower and Fraction(lower), upper and Fraction(upper))


def test_rounding_is_half_the_last_written_digit():
    assert statement("P(A) in [0.080, 45%]").rounding == (Fraction(1, 2000), Fraction(1, 200))
    assert statement("P(A) in [5/13, 1]").rounding == (0, 0)


@pytest.mark.parametrize(
    ("line", "relation", "factor", "odds"),
    [
        ("P(A | B) >= P(A)", ">=", 1, False),
        ("odds(A | B) <= 2/3 * odds(A)", "<=", Fraction(2, 3), True),
        ("2 P(A | B) = P(A) × 3", "=", Fraction(3, 2), False),
    ],
)
def test_comparisons(line, relation, factor, odds):
    comparison = statement(line)
    assert isinstance(comparison, Comparison)
    assert (comparison.relation, comparison.factor, comparison.odds) == (relation, factor, odds)
    assert (comparison.left.text, comparison.right.text) == ("P(A | B)", "P(A)")


def test_given_is_optional():
    exchangeable, independent = statement("exchangeable A, B, C"), statement("independent A, not B given not D")
    assert isinstance(exchangeable, Exchangeability)
    assert (len(exchangeable.events), exchangeable.condition) == (3, TRUE)
    assert isinstance(independent, Independence)
    assert [formula_text(part) for part in (*independent.events, independent.condition)] == ["A", "not B", "not D"]


def test_accuracy_is_five_queries_whose_text_reads_back():
    model = parse_model("events A, B, D\nask accuracy of A or B for D")
    assert [(query.label, query.term.text) for query in model.queries] == [
        ("sensitivity", "P(A or B | D)"),
        ("specificity", "P(not (A or B) | not D)"),
        ("PPV", "P(D | A or B)"),
        ("NPV", "P(not D | not (A or B))"),
        ("prevalence", "P(D)"),
    ]
    for texts in ([query.term.text for query in model.queries], ["accuracy of A or B for D"]):
        assert [query.term for query in parse_queries(model, texts)] == [query.term for query in model.queries]


def test_words_of_the_language_that_are_not_reserved_are_names():
    model = parse_model("events P, Q, odds, in, for, ask\nP(P | Q) >= P(odds)\nask accuracy of for for in")
    assert model.queries[0].term.text == "P(for | in)"
    assert formula_text(model.statements[0].right.event) == "odds"


def test_pasted_text_means_the_same():
    plain = parse_model('events Fièvre, "chest pain", बुखार\nP(Fièvre | "chest pain" and बुखार) >= 5e-5 # note')
    pasted = "\ufeffEVENTS\tFièvre， “chest pain”, बुखार\r\nP（FIE\u0300VRE\u00a0∣ „Chest Pain“ ∧ बुखार\u200b） ⩾ 5e−5\r"
    (assessment,) = parse_model(pasted).statements
    assert (assessment.term, assessment.lower) == (plain.statements[0].term, plain.statements[0].lower)
    assert plain.statements[0].source.text.endswith("5e-5")


@pytest.mark.parametrize(
    "name",
    ["and", "not", "007", "1.5", "a # b", 'say "ah"', "C:\\new", "“x”", "a\nb", " ", "a\u2028b", "（", "<45", "é"],
)
def test_any_name_or_value_can_be_quoted(name):
    quoted = json.dumps(name, ensure_ascii=False)
    model = parse_model(f"variable {quoted} in {{other, {quoted}}}\nask P({quoted} is {quoted}) # {quoted}")
    assert (model.variables[0].name, model.variables[0].values) == (name, ("other", name))
    event = model.queries[0].term.event
    assert event == Is(model.variables[0], 1)
    assert parse_queries(model, [unicodedata.normalize("NFD", f"P({formula_text(event)})")])[0].term.event == event


def random_formula(rng, events, depth):
    if not depth or rng.random() < 0.2:
        return Is(rng.choice(events), rng.randrange(2))
    if rng.random() < 0.3:
        return Not(random_formula(rng, events, depth - 1))
    parts = tuple(random_formula(rng, events, depth - 1) for _ in range(rng.randint(1, 4)))
    return Count(parts, *sorted(rng.randint(0, len(parts)) for _ in range(2)))


def test_printed_statements_read_back():
    rng, events = random.Random(1), parse_model("events A, B, C, D").variables
    for _ in range(150):
        term = Conditional(random_formula(rng, events, 3), random_formula(rng, events, 2))
        lower, upper = sorted(Fraction(rng.randrange(8), rng.choice([7, 8, 10**30])) for _ in range(2))
        limits = rng.choice([(lower, upper), (lower, None), (None, upper)])
        read = statement(assessment_text(term, *limits))
        assert (table(read.term.event), table(read.term.condition)) == (table(term.event), table(term.condition))
        assert (read.lower, read.upper) == limits


def test_numbers_print_briefly():
    assert [number_text(Fraction(n)) for n in ("0.82", "5/13", "1", "0", "1e-12")] == [
        "0.82",
        "5/13",
        "1",
        "0",
        "1e-12",
    ]
