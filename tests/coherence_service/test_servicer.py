"""What the service does with a request: its options, its faults, its time and its kept models."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from coherence_service import cases, servicer
from indicant.coherence import bounds, check, restrict
from indicant.errors import InputError
from indicant_api.coherence.v1 import coherence_pb2 as api
from service_runtime.budget import Budget

MODEL = """events D, T
variable Pain in {typical, none}
always Pain is typical -> T
P(D) in [0.1, 0.2]
P(T | D) = 0.9
P(T | not D) = 0.1
P(T) in [0, 0.5]
ask P(T)
"""
IMPOSSIBLE = "P(D | Pain is typical and not T)"


def limits(result):
    return [pytest.approx((bound.lower, bound.upper), abs=1e-9) for bound in result.bounds]


def places(call):
    with pytest.raises(InputError) as raised:
        call()
    return [problem.place for problem in raised.value.problems]


def test_further_queries_follow_the_models_own(services):
    result = bounds(services, MODEL, ["P(D | T)", "accuracy of T for D", "P(D | T)"])
    assert [bound.label for bound in result.bounds][2:7] == ["sensitivity", "specificity", "PPV", "NPV", "prevalence"]
    assert limits(result)[:3] == [(0.18, 0.26), (0.5, 0.18 / 0.26), (0.9, 0.9)]
    assert result.bounds[-1] == result.bounds[1]
    assert result.verdict == "loose"
    assert [(row.line, row.lower, row.upper) for row in result.tightened] == [pytest.approx((7, 0.18, 0.26))]


def test_ask_only_skips_the_rest(services):
    result = bounds(services, MODEL, "P(D)", ask_only=True)
    assert (result.verdict, limits(result)) == ("consistent", [(0.1, 0.2)])


def test_only_check_examines_a_large_model(services):
    text = "events " + ", ".join(f"E{i}" for i in range(201)) + "".join(f"\nP(E{i}) >= 0.1" for i in range(201))
    assert (bounds(services, text).verdict, check(services, text).verdict) == ("consistent", "coherent")


def test_leaving_out_a_kind_of_statement(services, examples):
    models = examples / "models"
    whole = bounds(services, models / "asbestosis-exchangeable.prob")
    bare = bounds(services, models / "asbestosis-exchangeable.prob", without="exchangeability")
    assert (whole.assumptions, bare.assumptions) == (("exchangeability",), ())
    assert [(bound.lower, bound.upper) for bound in bare.bounds] == limits(bounds(services, models / "asbestosis.prob"))


def test_the_relaxation_contains_the_bounds_and_measures_its_violation(services, examples):
    path = examples / "models" / "two-tests-limited.prob"
    tight, relaxed = (bounds(services, path, method=method).bounds[0] for method in ("global", "relaxation"))
    assert relaxed.lower < tight.lower < tight.upper <= relaxed.upper + tight.gap
    assert (tight.violation, relaxed.violation > 0) == (None, True)


def test_an_impossible_condition_is_traced_to_its_query_without_quoting_it(services):
    with pytest.raises(InputError) as raised:
        bounds(services, MODEL, ["accuracy of T for D", IMPOSSIBLE, "P(D)", IMPOSSIBLE])
    assert [problem.place for problem in raised.value.problems] == ["ask[1]", "ask[3]"]
    assert "typical" not in str(raised.value)


def test_a_batch_can_have_impossible_conditions_marked(services):
    request = api.BoundsRequest(model=MODEL, ask=[IMPOSSIBLE, "P(D)"], ask_only=True, mark_impossible=True)
    response = services.call(request, api.BoundsResponse)
    assert [(bound.impossible, bound.HasField("lower")) for bound in response.bounds] == [(True, False), (False, True)]
    declared = [(variable.name, list(variable.values)) for variable in response.judgement.variables]
    assert declared == [("D", []), ("T", []), ("Pain", ["typical", "none"])]


def test_all_impossible_conditions_of_a_model_come_together(services):
    text = f"{MODEL}{IMPOSSIBLE} = 0.5\nP(D) >= P(T | D and not D)\nexchangeable D, T given false\nask {IMPOSSIBLE}"
    expected = ["line 9, column 1", "line 10, column 9", "line 11, column 1", "line 12, column 5"]
    assert places(lambda: check(services, text)) == places(lambda: check(services, text)) == expected


def test_logic_without_atoms_is_a_conflict_and_not_a_fault_of_its_conditions(services):
    result = bounds(services, "events A, B\nalways A\nalways not A\nP(B | A) = 0.5", "P(A | B)")
    assert (result.conflict.lines, result.bounds) == ((2, 3), ())


@pytest.mark.parametrize(
    ("options", "place"),
    [
        ({"ask": ["P(D)", "P(Dd)"]}, "ask[1]"),
        ({"ask": [""]}, "ask[0]"),
        ({"ask": [None]}, "ask[0]"),
        ({"ask": ["P(\udcff)"]}, "ask[0]"),
        *(({"seconds": value}, "seconds") for value in (0, -1, float("nan"), float("inf"), "1")),
        *(({"gap": value}, "gap") for value in (0, 1, float("nan"))),
        ({"method": "fast"}, "method"),
        ({"without": ["logic"]}, "without"),
    ],
)
def test_bad_options(services, options, place):
    assert places(lambda: bounds(services, MODEL, **options)) == [place]


@pytest.mark.parametrize("query", ["accuracy of T for D", IMPOSSIBLE, "P("])
def test_restrict_takes_one_possible_probability(services, query):
    assert places(lambda: restrict(services, MODEL, query)) == ["query"]


@pytest.mark.parametrize("fields", [{"method": 7}, {"without": [0]}])
def test_unknown_enum_values_are_refused(services, fields):
    request = api.BoundsRequest(model=MODEL, **fields)
    assert places(lambda: services.call(request, api.BoundsResponse)) == list(fields)


def test_without_time_nothing_is_claimed_and_nothing_false_is_kept(services):
    text = MODEL + "# not yet kept"
    rushed = bounds(services, text, seconds=1e-9, explain=True)
    assert (rushed.verdict, rushed.exit_status) == ("undecided", 3)
    assert [(bound.lower, bound.upper, bound.gap) for bound in rushed.bounds] == [(0, 1, 1)]
    assert "may be too wide" in str(rushed)
    assert check(services, text, seconds=1e-9).verdict == "undecided"
    assert restrict(services, text, "P(D)", seconds=1e-9).verdict == "undecided"
    assert limits(bounds(services, text)) == [(0.18, 0.26)]


def test_the_search_ends_before_the_calls_deadline():
    draw, tests = random.Random(1), [f"T{i}" for i in range(7)]
    rows = [f"events D, {', '.join(tests)}", "P(D) in [0.1, 0.2]"]
    for test, other in zip(tests, tests[1:] + tests[:1], strict=True):
        rows += [f"P({test} | {state}) in [{draw.randint(20, 40)}%, 70%]" for state in ("D", "not D")]
        rows += [
            f"odds({test} | {other} and {state}) = 2 * odds({test} | not {other} and {state})"
            for state in ("D", "not D")
        ]
    request = api.BoundsRequest(model="\n".join(rows), ask=["P(D | T0 and T2 and not T4)"], search={"gap": 1e-8})
    call = Budget(2)
    (bound,) = servicer.bounds(request, call).bounds
    assert bound.gap > 1e-8
    assert 0 <= bound.lower < bound.upper <= 1


def test_threads_that_send_one_model_get_their_own_answers(services):
    queries = {"P(D | T)": (0.5, 0.18 / 0.26), "P(T)": (0.18, 0.26), "P(D and T)": (0.09, 0.18)}
    asked = list(queries) * 20
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda query: bounds(services, MODEL, query, ask_only=True), asked))
    assert [[queries[query]] for query in asked] == list(map(limits, results))


def test_a_model_is_kept_until_newer_ones_push_it_out():
    def borrow(text):
        with cases.borrowed(text, Budget()) as case:
            return case

    first = borrow("events Kept")
    assert borrow("events Kept") is first
    for number in range(cases.KEPT_MODELS):
        borrow(f"events Other{number}")
    assert borrow("events Kept") is not first
