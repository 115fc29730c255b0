"""Comparisons and independence, against published values, closed forms and SCIP."""

import json
import math
from fractions import Fraction
from itertools import product
from pathlib import Path

import pytest

from coherence_service.agreeing import DEFAULT_GAP, AgreeingClass
from coherence_service.language.parser import parse_model
from coherence_service.linear.layers import Agreement, Refutation
from service_runtime.budget import Budget
from service_runtime.errors import LimitExceeded, OutOfTime
from tests.coherence_service.comparisons.sweep import assert_agrees, compare_with_fixed_values, compare_with_scip

SIDES = ("lower", "upper")
REFERENCES = json.loads((Path(__file__).parents[1] / "references" / "models.json").read_text())
REFERENCES = REFERENCES.get("models", REFERENCES)


def check(text):
    return AgreeingClass(parse_model(text).statements).check(Budget(120))


def extremes(text, **options):
    model = parse_model(text)
    agreeing = AgreeingClass(model.statements)
    assert isinstance(agreeing.check(Budget(120)), Agreement)
    return [agreeing.extreme(query.term, side, Budget(120), **options) for query in model.queries for side in SIDES]


def assert_bounds(text, expected, slack=1e-9):
    """Each bound is outside the true one, by no more than its gap."""
    found = extremes(text)
    for extreme, truth, sign in zip(found, expected, [1, -1] * (len(expected) // 2), strict=True):
        assert extreme.gap <= DEFAULT_GAP
        assert -slack <= sign * (truth - extreme.value) <= extreme.gap + slack
    return found


@pytest.mark.parametrize(
    "name",
    [
        "asbestosis-comparisons",
        "asbestosis-independent",
        "comparison-zero-layer",
        "two-tests-independent",
        "two-tests-limited",
        "two-tests-positive",
    ],
)
def test_reference_models_and_their_witnesses(examples, name):
    text = (examples / "models" / f"{name}.prob").read_text()
    model = parse_model(text)
    found = assert_bounds(text, [end for pair in REFERENCES[f"{name}.prob"]["bounds"] for end in pair], slack=2e-6)
    for extreme, query in zip(found, [query for query in model.queries for _ in SIDES], strict=True):
        witness = extreme.witness(Budget())
        assert_agrees(model, witness)
        assert abs(witness.probability(query.term) - extreme.value) <= extreme.gap + 1e-9


@pytest.mark.parametrize("seed", [0, 1, 3, 7, 8, 9, 12, 13, 14, 16])
def test_random_models_agree_with_scip(seed):
    assert compare_with_scip(seed, seconds=120) in ("agreed", "incoherent")


@pytest.mark.parametrize("seed", range(20, 35))
def test_random_models_with_zero_layers_hold_their_linear_special_cases(seed):
    assert compare_with_fixed_values(seed, seconds=120) in ("agreed", "witnessed only", "incoherent")


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        # a^2 = 1/2 has no rational root.
        ("independent A, B; P(A) = P(B); P(A and B) = 1/2; ask P(A)", [0.5**0.5] * 2),
        # a (1 - a) is greatest inside the range.
        ("independent A, B; P(B) = P(not A); P(A) in [0.1, 0.7]; ask P(A and B)", [0.09, 0.25]),
        # a (1 - a) <= 0.09 leaves two pieces.
        ("independent A, B; P(B) = P(not A); P(A and B) <= 0.09; P(A) >= 0.2; ask P(A)", [0.9, 1]),
        # Under one condition a comparison is linear, however little mass is left for the query.
        ("P(A) >= P(B); P(A <-> B) <= 0.999999; ask P(A | not (A <-> B))", [0.5, 1]),
        ("P(A | C) = 0.2; odds(A | C) >= 4 * odds(B); ask P(B)", [0, 1 / 17]),
        ("P(A) = 1; odds(B | C) >= 0.01 * odds(A); ask P(B | C)", [1, 1]),
        ("P(A | B) >= 3 * P(C); ask P(C)", [0, 1 / 3]),
        # The sides lie in different layers.
        ("P(C) = 0; P(A) in [0.2, 0.3]; P(B | C) = 2 * P(A); ask P(B | C)", [0.4, 0.6]),
        ("P(C) = 0; P(A | C) in [0.2, 0.3]; P(B | C) >= 0.5; independent A, B given C; ask P(A and B | C)", [0.1, 0.3]),
        # Independence is about the joint law, and says nothing given a pattern of probability 0.
        ("independent A, B; P(A) = 0; P(B) = 0.3; ask P(B | A)", [0, 1]),
        ("independent A, B, C; P(A) >= 0.1; P(B) >= 0.1; P(C) in [0.3, 0.4]; ask P(C | A and B)", [0.3, 0.4]),
    ],
)
def test_closed_forms(lines, expected):
    assert_bounds("events A, B, C\n" + lines.replace(";", "\n"), expected)


def test_rare_events_keep_their_digits():
    text = "events A, B, C\nindependent A, B, C\n" + "".join(f"P({e}) in [1e-6, 2e-6]\n" for e in "ABC")
    lower, upper = extremes(text + "ask P(C | A and B)")
    assert (lower.value, upper.value) == pytest.approx((1e-6, 2e-6), rel=1e-3)
    assert isinstance(check(text + "P(A and B and C) = 0"), Refutation)
    assert isinstance(check(text + "P(A and B and C) = 8e-18"), Agreement)
    assert isinstance(check(text + "P(A and B and C) = 8.0001e-18"), Refutation)


@pytest.mark.parametrize(
    "lines",
    [
        "independent A, B; P(B) = P(not A); P(A and B) >= 0.2501",
        "P(C) = 0; P(A | C) >= 0.6; P(B | C and A) >= 2 * P(A | C)",
        "P(A | C) <= 0.1; P(A | C) = 1; odds(B) >= 2 * odds(A)",
        "always A and not A; independent A, B",
        "always A and not A; P(A | B) >= P(A)",
    ],
)
def test_incoherence_is_proved(lines):
    assert isinstance(check("events A, B, C\n" + lines.replace(";", "\n")), Refutation)


def test_a_refutation_names_the_ranges_that_it_used(examples):
    text = (examples / "models" / "comparison-conflict.prob").read_text() + "events C\nP(C | A) = 0.5"
    assert {source.line for source in check(text).sources} == {3, 4, 5, 6}


def panel(size):
    """Independent tests, and each one's range of positive answers among the diseased and the healthy."""
    ranges = [[(60 + n % 7 * 3, 66 + n % 7 * 3), (38 + n % 5 * 4, 44 + n % 5 * 4)] for n in range(size)]
    tests = ", ".join(f"T{n}" for n in range(size))
    lines = [f"events D, {tests}", "P(D) in [0.1, 0.2]"]
    for index, state in enumerate(("D", "not D")):
        lines += [f"P(T{n} | {state}) in [{own[index][0]}%, {own[index][1]}%]" for n, own in enumerate(ranges)]
        lines.append(f"independent {tests} given {state}")
    return "\n".join(lines), tests, [[[end / 100 for end in own[index]] for own in ranges] for index in (0, 1)]


def posterior_range(diseased, healthy):
    odds = (min(diseased) / max(healthy) / 9, max(diseased) / min(healthy) / 4)
    return [each / (1 + each) for each in odds]


@pytest.mark.parametrize("size", [3, 10, 30])
def test_independent_tests_multiply_their_likelihood_ratios(size):
    text, _, ranges = panel(size)
    findings = " and ".join(f"T{n}" if n % 3 else f"not T{n}" for n in range(size))
    chances = [[ends if n % 3 else [1 - ends[1], 1 - ends[0]] for n, ends in enumerate(own)] for own in ranges]
    likelihoods = [list(map(math.prod, zip(*own, strict=True))) for own in chances]
    assert_bounds(f"{text}\nask P(D | {findings})", posterior_range(*likelihoods))


@pytest.mark.parametrize(("rule", "counts"), [("atleast", {2, 3, 4, 5}), ("atmost", {0, 1, 2}), ("exactly", {2})])
def test_counts_of_independent_tests(rule, counts):
    text, tests, ranges = panel(5)
    patterns = [pattern for pattern in product((0, 1), repeat=5) if sum(pattern) in counts]

    def chance(margins):
        return sum(math.prod(t if true else 1 - t for t, true in zip(margins, p, strict=True)) for p in patterns)

    likelihoods = [list(map(chance, product(*own))) for own in ranges]
    (lower, _) = assert_bounds(f"{text}\nask P(D | {rule}(2, {tests}))", posterior_range(*likelihoods))
    assert_agrees(parse_model(text), lower.witness(Budget()))


def test_a_stated_tally_pins_the_margins():
    """Alike and independent, with a majority of 3 t^2 - 2 t^3 = 0.352 at t = 0.4."""
    text = "events A, B, C\nindependent A, B, C\nP(A) = P(B)\nP(B) = P(C)\nP(atleast(2, A, B, C)) = 0.352\nask P(A)"
    assert_bounds(text, [0.4, 0.4])


@pytest.mark.parametrize(("tie", "least", "most"), [("P(T0) = P(T1)", 0.16, 0.25), ("P(T0) <= P(T1)", 0.04, 0.25)])
def test_a_long_product_whose_margins_are_tied(tie, least, most):
    """The greatest value of t (1 - t) is inside the box, and ten more factors could each be divided in vain."""
    events = [f"T{n}" for n in range(12)]
    text = f"events {', '.join(events)}\nindependent {', '.join(events)}\n{tie}\n"
    text += "".join(f"P({event}) in {'[0.2, 0.8]' if n < 2 else '[0.9, 0.99]'}\n" for n, event in enumerate(events))
    text += f"ask P(T0 and not {' and '.join(events[1:])})"
    assert_bounds(text, [least * 0.9**10, most * 0.99**10])


def test_events_that_are_tied_to_others_get_every_product():
    """X is `A and B` under another name, so the query is a product that no formula shows."""
    text = "events A, B, C, X\nindependent A, B, C\nalways X <-> A and B\n"
    text += "".join(f"P({event}) in [0.5, 0.6]\n" for event in "ABC")
    assert_bounds(text + "ask P(X and C)", [0.5**3, 0.6**3])


@pytest.mark.parametrize(
    ("size", "lines", "cause"),
    [
        (11, "always atleast(1, {0})", "line 2 makes 11 events independent"),
        (101, "P(atleast(9, {0})) = 0.5", "joins 101 of the independent events of line 2"),
        (2, "independent {0}\n" * 100, "100 `independent` lines"),
        (2, "P(T0 | T1) = P(T0)\n" * 5_001, "10,000 nonlinear"),
    ],
    ids=["tied", "counted", "lines", "links"],
)
def test_limits(size, lines, cause):
    events = ", ".join(f"T{n}" for n in range(size))
    with pytest.raises(LimitExceeded, match=cause):
        check(f"events {events}\nindependent {events}\n{lines.format(events)}")


class Checks(Budget):
    """A budget that ends after so many looks at it, whatever the machine's speed."""

    def __init__(self, count):
        super().__init__()
        self.count = count

    def remaining(self):
        self.count -= 1
        return 1e6 if self.count > 0 else 0


def test_a_bound_holds_whenever_the_budget_ends(examples):
    model = parse_model((examples / "models" / "two-tests-limited.prob").read_text())
    truth, gaps = 0.578407, []
    for count in (2**power for power in range(14)):
        extreme = AgreeingClass(model.statements).extreme(model.queries[0].term, "lower", Checks(count))
        assert extreme.value - 1e-6 <= truth <= extreme.value + extreme.gap + 1e-6
        gaps.append(extreme.gap)
    assert gaps == sorted(gaps, reverse=True)
    assert (gaps[0], gaps[-1]) == (1, 0)
    assert any(0 < gap < 1 for gap in gaps)


def test_an_interrupted_search_goes_on_where_it_stopped():
    """Simpson's paradox: P(R | not T) is all in G, at 0.5 / 0.7, and G is 0.2 of T."""
    model = parse_model(
        "events R, T, G\nP(G | T) in [0.2, 0.3]\nP(G | not T) in [0.6, 0.7]\nP(R | not T) = 0.5\nask P(R | T)\n"
        "P(R | T and G) >= 1.1 * P(R | not T and G)\nP(R | T and not G) >= 1.1 * P(R | not T and not G)"
    )
    extreme = AgreeingClass(model.statements).extreme(model.queries[0].term, "lower", Checks(2000), gap=0.02)
    assert extreme.gap > 0.02
    for _ in range(30):
        extreme = extreme.resume(Checks(2000))
        assert extreme.value - 1e-9 <= 1.1 * 0.2 * 0.5 / 0.7 <= extreme.value + extreme.gap + 1e-9
    assert extreme.gap <= 0.02


def test_a_check_that_runs_out_of_time_decides_nothing(examples):
    model = parse_model((examples / "models" / "asbestosis-independent.prob").read_text())
    with pytest.raises(OutOfTime):
        AgreeingClass(model.statements).check(Checks(60))


def test_the_papers_relaxation_contains_the_bounds_and_measures_its_violation(examples):
    text = (examples / "models" / "two-tests-limited.prob").read_text()
    exact, relaxed = extremes(text), extremes(text, relaxed=True)
    for tight, wide, sign in zip(exact, relaxed, [1, -1] * 2, strict=True):
        assert sign * (tight.value - wide.value) > DEFAULT_GAP
        assert wide.violation > 0
        assert wide.gap >= abs(tight.value - wide.value)


def test_the_papers_relaxation_is_the_one_with_an_unknown_for_each_atom():
    """(18) to (20) as printed, for P(A | B) >= 1.2 P(A | C), solved by SciPy."""
    from scipy.optimize import linprog

    text = "events A, B, C\nP(A | C) in [0.3, 0.7]\nP(C) = 0.6\nP(B | C) = 0.9\nP(B) = 0.7\nP(A and C) >= 0.36"
    (lower, _) = extremes(text + "\nP(A | B) >= 1.2 * P(A | C)\nask P(A and B and not C)", relaxed=True)

    def row(on_x, on_y=lambda *atom: 0):
        return [float(weight(*atom)) for weight in (on_x, on_y) for atom in product((0, 1), repeat=3)]

    least, most = Fraction(6, 10), Fraction(7, 10)
    at_most_zero = [
        row(lambda a, b, c: least * c - a * c),
        row(lambda a, b, c: a * c - most * c),
        row(lambda a, b, c: -a * b, lambda a, b, c: 1.2 * b),
    ]
    for atom, (sign, limit) in product(range(8), ((1, least), (-1, most))):
        at_most_zero.append([{atom: sign * float(limit), 8 + atom: -sign}.get(column, 0) for column in range(16)])
    equalities = [row(lambda *_: 1), row(lambda a, b, c: c), row(lambda a, b, c: b * c), row(lambda a, b, c: b)]
    equalities.append(row(lambda a, b, c: a * c, lambda a, b, c: -c))
    costs = row(lambda a, b, c: a * b * (1 - c))
    printed = linprog(costs, at_most_zero, [0] * len(at_most_zero), equalities, [1, 0.6, 0.54, 0.7, 0])
    assert lower.value == pytest.approx(printed.fun, abs=1e-9)
    assert lower.value > 0.1
