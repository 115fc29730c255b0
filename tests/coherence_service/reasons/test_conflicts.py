"""Conflicts and repairs whose right form is known by hand. Random models are in `test_random_models`."""

import random
from fractions import Fraction

import pytest

from coherence_service.language.parser import parse_model
from coherence_service.reasons.conflicts import minimal_conflict
from indicant.coherence import bounds, check
from indicant.transport import Services
from service_runtime.budget import Budget
from tests.coherence_service.audit import Audit, pasted


def checked(text):
    return check(Services(), text, explain=True)


def lines(*rows):
    return "\n".join(rows)


def panel(tests):
    draw = random.Random(tests)
    yield "events D, X, Y, " + ", ".join(f"T{i}" for i in range(tests))
    yield "P(D) in [0.1, 0.2]"
    for i in range(tests):
        yield f"P(T{i} | D) in [{draw.randint(70, 90)}%, 95%]"
        yield f"P(T{i} | not D) in [5%, {draw.randint(6, 30)}%]"


def test_three_lines_planted_among_two_thousand():
    rows = list(panel(1000))
    planted = {300: "P(X | T5) >= 0.9", 901: "P(X and Y | T5) <= 0.3", 1502: "P(Y | T5) >= 0.6"}
    for line, text in planted.items():
        rows.insert(line - 1, text)
    result = checked(lines(*rows))
    assert {statement.line: statement.text for statement in result.conflict.statements} == planted
    assert result.conflict.minimal
    assert result.repair.widening == 0.067  # 0.9 + 0.6 - 1 exceeds 0.3 by 0.2, which three numbers share
    assert [replacement.line for replacement in result.repair.replacements] == list(planted)


@pytest.mark.parametrize("link", ["P(X{1} | X{0}) >= 0.999", "always X{0} -> X{1}"])
def test_a_conflict_along_a_chain_needs_every_link_and_no_branch(link):
    links = [link.format(i, i + 1) for i in range(120)]
    branches = [link.format(i, i + 121) for i in range(0, 120, 10)]
    events = "events " + ", ".join(f"X{i}" for i in range(240))
    conflict = checked(lines(events, "P(X120) <= 0.5", "P(X0) >= 0.9", *links, *branches)).conflict
    assert (conflict.lines, conflict.minimal) == (tuple(range(2, 124)), True)


def test_each_conflict_gets_its_own_least_amount():
    text = lines("events A, B", "P(A) >= 0.9", "P(B) in [0.1, 0.5]", "P(A) <= 0.5", "P(B) = 0.52")
    result = checked(text)
    assert {conflict.lines for conflict in (result.conflict, *result.further_conflicts)} == {(2, 4), (3, 5)}
    assert [replacement.text for replacement in result.repair.replacements] == [
        "P(A) >= 0.7",
        "P(B) in [0.1, 0.51]",
        "P(A) <= 0.7",
        "P(B) in [0.51, 0.52]",
    ]


def test_many_conflicts_through_one_line_share_the_amount_of_the_worst():
    tests = [f"T{i}" for i in range(30)]
    rows = [row for i, test in enumerate(tests) for row in (f"always {test} -> D", f"P({test}) >= {21 + i}%")]
    text = lines(f"events D, {', '.join(tests)}", "P(D) <= 0.1", *rows)
    repair = checked(text).repair
    assert repair.widening == 0.2  # 10% and 50% meet half way
    assert checked(pasted(text, repair)).verdict != "incoherent"


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (["P(A) >= 0.9", "odds(A) <= 2"], "at least 90%, but line 3 says that it is at most 66.667%."),
        (["P(A) = 0.5", "P(A) = 0.500000001"], "at most 50%, but line 3 says that it is at least 50.0000001%."),
        (["P(A) = 1e-300", "P(B | A) = 1e-10", "P(A and B) = 0"], "1e-308%, but line 4 says that it is at most 0%."),
    ],
)
def test_a_clash_shows_the_digits_that_matter(rows, words):
    assert str(checked(lines("events A, B", *rows)).conflict.clash).endswith(words)


def test_ratios_are_widened_to_short_decimals():
    text = lines("events A", "P(A) = 1/3", "P(A) = 3/7")
    repair = checked(text).repair
    assert repair.widening == 0.048  # half of 2/21, rounded up
    assert [replacement.text for replacement in repair.replacements] == [
        "P(A) in [1/3, 0.3814]",
        "P(A) in [0.3805, 3/7]",
    ]


@pytest.mark.parametrize("exponent", [9, 18, 40, 250])
def test_a_repair_can_be_pasted_at_any_magnitude(exponent):
    text = lines("events A, B", "always A -> B", f"P(not A) = 1e-{exponent}", f"P(not B) = 3e-{exponent}")
    result = checked(text)
    assert result.repair.widening == pytest.approx(10.0 ** -min(exponent, 64), rel=0.02, abs=0)
    assert checked(pasted(text, result.repair)).verdict != "incoherent"


@pytest.mark.parametrize(
    ("name", "rounding_only"),
    [("gist-rounded", True), ("gist-conflict", False), ("zero-layer-conflict", False), ("comparison-conflict", False)],
)
def test_rounding_is_blamed_only_when_it_is_enough(examples, name, rounding_only):
    assert checked((examples / "models" / f"{name}.prob").read_text()).repair.rounding_only is rounding_only


def test_neighbouring_roundings_do_not_agree():
    assert checked(lines("events A", "P(A) = 0.55", "P(A) = 0.56")).repair.rounding_only is False


@pytest.mark.parametrize(
    ("structure", "conflict"),
    [
        (["always A", "always B or C", "always not A"], (3, 5)),
        (["always C or A", "exchangeable A, B", "always A -> B"], (4, 5)),
        (["always A", "P(C) >= P(B)", "P(B) >= 2 * P(A)"], (3, 5)),
    ],
)
def test_no_number_mends_a_conflict_of_structure(structure, conflict):
    result = checked(lines("events A, B, C", "P(C) = 0.5", *structure))
    unmendable = [found.lines for found in (result.conflict, *result.further_conflicts) if not found.mendable]
    assert (unmendable, result.repair) == ([conflict], None)
    assert "No change to a stated probability can mend this" in str(result)


def test_a_conflict_of_structure_is_named_beside_one_of_numbers():
    result = checked(lines("events A, B, C", "P(C) = 0.5", "P(C) = 0.6", "exchangeable A, B", "always A -> B"))
    assert (4, 5) in [found.lines for found in (result.conflict, *result.further_conflicts)]
    assert result.repair is None
    assert "Time ran out" not in str(result)


def test_a_conflict_with_a_comparison(examples):
    text = (examples / "models" / "comparison-conflict.prob").read_text()
    result = checked(text)
    assert result.conflict.lines == (3, 4, 5, 6)
    assert result.conflict.stakes == ()
    assert (result.conflict.clash.stated, result.conflict.clash.implied) == (0.38, pytest.approx(0.36, abs=1e-4))
    amount = Fraction(str(result.repair.widening))
    for tried, enough in ((amount, True), (amount - Fraction("0.0001"), False)):
        assert ((Fraction("0.6") + tried) ** 2 >= Fraction("0.38") - tried) is enough
    rows = text.split("\n")
    shorter = [lines(*rows[: line - 1], *rows[line:]) for line in result.conflict.lines]
    for model in (pasted(text, result.repair), *shorter):
        asked = model + "\nask P(A)"
        Audit(asked).everything(found := bounds(Services(), asked, explain=True))
        assert found.bounds


def test_a_conflict_among_fifty_exchangeable_raters():
    raters = ", ".join(f"R{i}" for i in range(50))
    text = lines(f"events {raters}", f"exchangeable {raters}", "P(R0) = 0.1", f"P(atleast(25, {raters})) >= 0.5")
    result = checked(text)
    assert result.conflict.lines == (2, 3, 4)
    assert result.conflict.clash.implied == pytest.approx(0.2)  # Markov's inequality: 5 / 25
    assert checked(pasted(text, result.repair)).verdict != "incoherent"


def test_without_time_a_conflict_is_not_called_minimal():
    statements = parse_model(lines("events A, B", "P(A) = 0.1", "P(B) = 0.1", "P(A) = 0.2")).statements
    conflict = minimal_conflict(statements, Budget(0))
    assert (conflict.lines, conflict.minimal) == ({2, 3, 4}, False)
