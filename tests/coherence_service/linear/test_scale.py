"""Large models with closed-form answers, extreme magnitudes, limits and budgets."""

import random
import threading
from fractions import Fraction
from itertools import combinations, product

import pytest

from benchmarks import families
from benchmarks.families import names, text
from coherence_service import cases
from coherence_service.language.formulas import TRUE
from coherence_service.language.parser import parse_model, parse_queries
from coherence_service.language.statements import Inequality
from coherence_service.linear.engine import Engine
from coherence_service.linear.layers import Agreement, Refutation
from coherence_service.programs import highs
from indicant.diagnosis import diagnose, export, load_profile
from service_runtime.budget import Budget
from service_runtime.errors import LimitExceeded, OutOfTime

FOREVER = Budget()


def answer(model, way=None):
    """The bounds of the model's first query, and the way taken."""
    engine = Engine(model.statements, way=way)
    bounds = [engine.bound(model.queries[0].term, side, FOREVER).value for side in ("lower", "upper")]
    return bounds, engine.effort.way


def test_a_panel_of_1000_tests_asked_about_all_has_frechets_bound():
    model = parse_model(families.panel(1000))
    prevalence, *accuracies = model.statements
    diseased = prevalence.lower * (1 - sum(1 - each.lower for each in accuracies[::2]))
    healthy = (1 - prevalence.lower) * min(each.upper for each in accuracies[1::2])
    assert answer(model) == (pytest.approx([diseased / (diseased + healthy), 1], abs=1e-7), "clique tree")


def test_a_chain_of_500_events_follows_its_recurrence():
    model = parse_model(families.chain(500))
    first, *steps = model.statements
    lower, upper = float(first.lower), float(first.upper)
    for after, otherwise in zip(steps[::2], steps[1::2], strict=True):
        lower = lower * after.lower + (1 - lower) * otherwise.lower
        upper = upper * after.upper + (1 - upper) * otherwise.upper
    assert answer(model) == (pytest.approx([lower, upper], abs=1e-7), "clique tree")


def test_a_conjunction_in_any_order_runs_along_a_chain():
    links = names("X", 200)
    steps = [f"P({links[i + 1]} | {links[i]}) in [0.998, 0.999]" for i in range(199)]
    shuffled = random.Random(0).sample(links, len(links))
    model = parse_model(text(links, "P(X0) = 0.9", *steps, f"ask P({' and '.join(shuffled)})"))
    (lower, upper), way = answer(model)
    # Each step loses at most 0.002 of the mass of the event before, which is between what is left and 1.
    assert 0.9 - 199 * 0.002 <= lower <= 0.9 * 0.998**199
    assert (upper, way) == (pytest.approx(0.9 * 0.999, abs=1e-7), "clique tree")


@pytest.mark.parametrize("size", [7, 50, 500])
def test_the_majority_of_exchangeable_raters_has_markovs_bound(size):
    model = parse_model(families.raters(size))
    prevalence, sensitivity, false_alarms = model.statements[:3]
    short, enough = Fraction(size // 2, size), Fraction(size // 2 + 1, size)
    diseased = prevalence.lower * (sensitivity.lower - short) / (1 - short)
    healthy = (1 - prevalence.lower) * false_alarms.upper / enough
    assert answer(model) == (pytest.approx([diseased / (diseased + healthy), 1], abs=1e-9), "counts")


def test_two_counted_panels_and_formulas_that_single_raters_out():
    first, second = names("A", 6), names("B", 6)
    lines = [f"exchangeable {', '.join(panel)} given {state}" for panel in (first, second) for state in ("D", "not D")]
    lines += ["P(D) = 0.2", "P(A0 | D) = 0.9", "P(B1 | D) = 0.8", f"P(exactly(4, {', '.join(first)}) | not D) = 1"]
    model = parse_model(text(["D", *first, *second], *lines, "ask P((A0 or A1) and (A1 or A2) | not D)"))
    patterns = list(combinations(range(6), 4))
    share = sum(1 in true or {0, 2} <= set(true) for true in patterns) / len(patterns)
    assert answer(model) == (pytest.approx([share, share], abs=1e-9), "counts")
    layer = Engine(model.statements).check(FOREVER).layers[0]
    both, with_b, without_b = parse_queries(model, ["P(A0 and D)", "P(A0 and B0 and D)", "P(A0 and not B0 and D)"])
    assert layer.mass(with_b.term.event) + layer.mass(without_b.term.event) == layer.mass(both.term.event)
    assert layer.mass(both.term.event) == Fraction(18, 100)


@pytest.mark.parametrize("query", ["P(R0 | G and D)", "P(R0 | not D)", "P(D | R0)", "P(R0 | D)", "P(R0 and R1 | D)"])
def test_raters_are_counted_only_where_averaging_changes_nothing(query):
    raters = names("R", 6)
    everyone = ", ".join(raters)
    lines = [f"exchangeable {everyone} given D", "P(D) = 0.5", "P(G | D) = 0.5", f"P(exactly(3, {everyone})) = 1"]
    model = parse_model(text(["D", "G", *raters], *lines, f"ask {query}"))
    assert answer(model)[0] == pytest.approx(answer(model, "enumeration")[0], abs=1e-9)


def test_dense_clauses_take_column_generation():
    """A clause with one more literal is at least as likely."""
    model = parse_model(families.clauses(100))
    (lower, upper), way = answer(model)
    assert way == "column generation"
    assert model.statements[-1].lower - 1e-9 <= lower < upper <= 1


def test_column_generation_agrees_with_enumeration_on_tight_clauses():
    model = parse_model(families.clauses(11, seed=1, width=0.02).rsplit("ask", 1)[0] + "ask P(E0)")
    bounds = answer(model, "enumeration")[0]
    assert bounds != [0, 1]
    assert answer(model, "column generation")[0] == pytest.approx(bounds, abs=1e-9)


def test_a_condition_with_a_mass_of_1e_30_has_bayes_bounds():
    tests, lines = names("T", 50), ["P(D) in [0.1, 0.2]"]
    for index, test in enumerate(tests):
        lines.append(f"P({test} | {' and '.join(['D', *tests[:index]])}) in [0.25, 0.26]")
        lines.append(f"P({test} | {' and '.join(['not D', *tests[:index]])}) in [0.24, 0.25]")
    model = parse_model(text(["D", *tests], *lines, f"ask P(D | {' and '.join(tests)})"))
    odds = 0.25 * (26 / 24) ** 50
    assert answer(model)[0] == pytest.approx([0.1, odds / (1 + odds)], abs=1e-9)


@pytest.mark.parametrize("way", ["clique tree", "column generation"])
@pytest.mark.parametrize(("limit", "outcome"), [("1e-20", Agreement), ("0.999999999e-20", Refutation)])
def test_the_last_digit_of_a_tiny_mass_decides(way, limit, outcome):
    steps = [f"P(X{i + 1} | X{i}) >= 1e-4" for i in range(4)]
    model = parse_model(text(names("X", 5), "P(X0) = 1e-4", *steps, f"P(X4) <= {limit}"))
    assert isinstance(Engine(model.statements, way=way).check(FOREVER), outcome)


def test_coefficients_beyond_the_range_of_highs_are_solved_exactly():
    model = parse_model(text(["A"], "P(A) <= 1e-20", "ask P(A)"))
    [stated], term = model.statements, model.queries[0].term
    huge = Inequality(stated.source, TRUE, ((Fraction(10**30), term.event), (Fraction(-1), TRUE)))
    bound = Engine(model.statements).bound(term, "lower", FOREVER, [stated, huge])
    assert bound.value == pytest.approx(1e-30, rel=1e-6, abs=0)


def test_a_tiny_upper_bound_is_not_rounded_to_zero():
    steps = [f"P(X{i + 1} | X{i}) in [0.1, 0.2]\nP(X{i + 1} | not X{i}) = 0" for i in range(29)]
    model = parse_model(text(names("X", 30), "P(X0) in [0.1, 0.2]", *steps, "ask P(X29)"))
    assert answer(model)[0] == pytest.approx([0.1**30, 0.2**30], rel=1e-6, abs=0)


def test_hundreds_of_strata_need_few_layers():
    strata = names("s", 300)
    lines = [f"variable S in {{{', '.join(strata)}}}", *(f"P(A | S is {each}) in [0.2, 0.4]" for each in strata)]
    assert len(Engine(parse_model(text(["A"], *lines)).statements).check(FOREVER).layers) <= 3


def test_most_patterns_of_50_findings_need_no_program():
    model = parse_model(families.panel(50))
    engine, draw = Engine(model.statements), random.Random(0)
    patterns = [" and ".join(draw.choice(("", "not ")) + test for test in names("T", 50)) for _ in range(1100)]
    for query in parse_queries(model, [f"P(D | {pattern})" for pattern in patterns]):
        assert [engine.bound(query.term, side, FOREVER).value for side in ("lower", "upper")] == [0, 1]
    assert engine.effort.programs < 5


def interlinked(size):
    """A long chain, after 30 events that all depend on one another."""
    links, knot = names("X", size), names("K", 30)
    ties = [f"P({one} | {other}) <= 0.9" for one, other in combinations(knot, 2)]
    return text([*links, *knot], *ties, *(f"P({links[i + 1]} | {links[i]}) <= 0.9" for i in range(size - 1))), len(ties)


def test_a_model_past_the_limits_is_refused_with_the_lines_that_make_it_wide():
    source, knotted = interlinked(1200)
    engine = Engine(parse_model(source).statements)
    with pytest.raises(LimitExceeded, match=f"through lines 2, 3, .* and {knotted - 10} more"):
        engine.check(FOREVER)
    assert engine.effort.programs == 0


def test_a_vote_of_thousands_is_refused_by_its_line():
    voters = names("V", 3000)
    model = parse_model(text(voters, "P(V0) = 0.5", f"P(atleast(1500, {', '.join(voters)})) = 0.5"))
    with pytest.raises(LimitExceeded, match=r"through line 3\."):
        Engine(model.statements).check(FOREVER)


def test_many_raters_that_cannot_be_counted_are_refused_by_their_line():
    model = parse_model(families.raters(30).replace("ask", "events G\nP(G | R0) = 0.5\nask"))
    with pytest.raises(LimitExceeded, match="30 events on line 5"):
        Engine(model.statements)


def test_cancelling_stops_highs_and_the_engine_still_works(monkeypatch):
    tests = names("T", 60)
    model = parse_model(families.panel(60).rsplit("ask", 1)[0] + f"ask P(D | atleast(31, {', '.join(tests)}))")
    engine, budget, statuses = Engine(model.statements), Budget(), []
    engine.check(FOREVER)
    run_watched = highs._run_watched

    def cancelling(solver, *arguments):
        threading.Thread(target=budget.cancel).start()
        run_watched(solver, *arguments)
        statuses.append(solver.getModelStatus().name)

    with monkeypatch.context() as patch, pytest.raises(OutOfTime):
        patch.setattr(highs, "WATCH_SECONDS", 0.001)
        patch.setattr(highs, "_run_watched", cancelling)
        engine.bound(model.queries[0].term, "lower", budget)
    assert statuses == ["kInterrupt"]
    assert 0 < engine.bound(model.queries[0].term, "lower", FOREVER).value < 1


def network(seed):
    """Events and a variable, each assessed under conditions on others, at times with circles, overlaps or logic."""
    draw, events = random.Random(seed), names("E", 7)
    literals = {event: [event, f"not {event}"] for event in events} | {"V": ["V is a", "V is b", "V is c"]}
    order = draw.sample(list(literals), len(literals))

    def limits():
        lower = draw.choice((0, 0, 5, 20, 30))
        return f"in [{lower}%, {draw.choice((max(lower, 1), 40, 60, 100))}%]"

    lines = ["variable V in {a, b, c}"]
    for index, name in enumerate(order):
        parents = draw.sample(order[:index], min(index, 2))
        conditions = [" and ".join(("true", *values)) for values in product(*map(literals.get, parents))]
        lines += [f"P({literals[name][0]} | {condition}) {limits()}" for condition in conditions]
    for _ in range(draw.choice((0, 1, 2))):
        one, other = (draw.choice(literals[name]) for name in draw.sample(order[:5], 2))
        lines.append(
            draw.choice(
                (f"P({one} | {other}) {limits()}", f"always {one} or {other}", f"P({one} or {other}) in [0.5, 1]")
            )
        )
    for _ in range(4):
        asked, *given = (draw.choice(literals[name]) for name in draw.sample(order, draw.randint(1, 3)))
        lines.append(f"ask P({asked} | {' and '.join(['true', *given])})")
    return parse_model(text(events, *lines))


def test_leaving_out_what_cannot_bear_on_a_query_changes_no_bound():
    shortened = 0
    for model in map(network, range(40)):
        engine, whole = Engine(model.statements), Engine(model.statements, way="enumeration")
        for query, side in product(model.queries, ("lower", "upper")):
            if isinstance(whole.check(FOREVER), Agreement) and whole.possible(query.term.condition, FOREVER):
                bound = engine.bound(query.term, side, FOREVER)
                assert bound.value == pytest.approx(whole.bound(query.term, side, FOREVER).value, abs=1e-9)
                if not bound.found.sequence and side == "lower":
                    shortened += 1
                    witness = bound.witness(FOREVER)
                    assert witness.probability(query.term) == pytest.approx(bound.value, abs=1e-9)
                    binding = [each for each in whole.assessments if whole.possible(each.term.condition, FOREVER)]
                    assert all(each.lower <= witness.probability(each.term) <= each.upper for each in binding)
    assert shortened > 20


def test_a_profile_with_50_studies_gives_frechets_bounds(services, tmp_path):
    table = "[[study]]\nquestion = 'T{}'\ntp = 99990\nfn = 10\nfp = 10000\ntn = 90000\n"
    path = tmp_path / "fifty.toml"
    path.write_text("title = 'Synthetic'\ndisease = 'D'\nprevalence = 0.2\n" + "".join(map(table.format, range(50))))
    profile = load_profile(path)
    result = diagnose(services, profile, dict.fromkeys(names("T", 50), "positive"))
    stated = parse_model(export(services, profile)).statements[1:]
    diseased = 0.2 * (1 - sum(1 - each.lower for each in stated if each.lower > 0.5))
    healthy = 0.8 * min(each.upper for each in stated if each.lower < 0.5)
    assert (result.bounds.lower, result.bounds.upper) == pytest.approx((diseased / (diseased + healthy), 1), abs=1e-9)


def test_large_models_push_one_another_out_of_the_servers_memory(monkeypatch):
    def visit(source):
        with cases.borrowed(source, FOREVER) as case:
            case.check(FOREVER)
            return case

    first = visit(families.chain(20, seed=1))
    monkeypatch.setattr(cases, "KEPT_SIZE", 1.5 * first.size)
    assert visit(families.chain(20, seed=1)) is first
    visit(families.chain(20, seed=2))
    assert visit(families.chain(20, seed=1)) is not first
