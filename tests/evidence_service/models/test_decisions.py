import numpy as np
import pytest
from scipy.special import expit, logit

from benchmarks.cohorts import Population
from evidence_service.models import handlers
from evidence_service.models.weighing import columns_of, cumulant_limits
from evidence_service.weights import WeightLaw
from indicant.errors import InputError, LimitError
from indicant_api.evidence.v1 import models_pb2 as m
from indicant_api.evidence.v1 import patients_pb2 as p
from service_runtime.budget import Budget
from service_runtime.errors import InvalidInput, OutOfTime
from tests.evidence_service.models.calls import (
    ABOVE,
    BELOW,
    BILIARY,
    DISEASED,
    FULL,
    HEALTHY,
    LEARNED,
    NONE,
    SEEK,
    assess,
    columns,
    doubles,
    fit,
    fit_request,
    policy,
    score,
    studies,
    table,
)

THRESHOLDS = (0.2, 0.8)
STRONG = [table(name, 95, 5, 5, 95) for name in "AB"]


@pytest.fixture(scope="module")
def biliary():
    return fit(**BILIARY).model


def limits(estimate):
    return [estimate.lower, estimate.upper]


def test_the_whole_interval_must_clear_a_threshold(biliary, services):
    patients = [[1, 1], [1, 2], [2, 2], [0, 0]]
    options = {"prevalence": 0.6, "thresholds": (0.3, 0.8), "services": services}
    assert [assess([biliary], each, **options).decision for each in patients] == [ABOVE, SEEK, BELOW, 0]
    assert score([biliary], np.transpose(patients), **options).decision.tolist() == [ABOVE, SEEK, BELOW, 0]
    assert assess([biliary], [2, 2], prevalence=0.6, thresholds=THRESHOLDS).decision == SEEK  # the estimate is 0.15
    assert not assess([biliary], [1, 1]).decision


@pytest.mark.parametrize("dependence", [FULL, NONE, LEARNED])
def test_batch_and_bedside_agree_even_with_a_threshold_on_a_limit(dependence):
    population = Population(np.random.default_rng(dependence), [2, 3, 2, 2], "both")
    codes, healthy = population.draw(250, missing=0.1)
    models = [fit(codes, DISEASED - healthy, dependence=dependence).model, table("Q4", 9, 1, 3, 30)]
    patients = np.vstack([population.draw(25, missing=0.3)[0], np.arange(25) % 3])
    options = {"prevalence": (0.3, 0.4), "independent_studies": True}
    batch = score(models, patients, **options)
    for row, answers in enumerate(patients.T):
        reply = assess(models, answers, **options)
        estimate = reply.estimate
        found = [batch.probability[row], batch.weight[row], batch.weight_sd[row]]
        assert found == pytest.approx([estimate.probability, estimate.weight.mean, estimate.weight.sd], abs=1e-12)
        assert [batch.lower[row], batch.upper[row]] == pytest.approx(limits(estimate), abs=0.01)
        assert estimate.lower <= estimate.probability <= estimate.upper
        assert sum(finding.weight.mean for finding in reply.weights) == pytest.approx(estimate.weight.mean)
        if not (answers.any() and 1e-6 < estimate.lower < estimate.upper < 1 - 1e-6):
            continue
        for nudge, above, below in (-1e-6, ABOVE, SEEK), (1e-6, SEEK, BELOW):
            lower, upper = expit(logit(limits(estimate)) + nudge)
            for thresholds, expected in ((0, lower), above), ((upper, 1), below):
                assert score(models, patients, thresholds=thresholds, **options).decision[row] == expected


@pytest.mark.parametrize("level", [0.3, 0.68, 0.9, 0.95, 0.99, 0.9999])
def test_the_bound_on_the_error_of_limits_from_cumulants_holds(level):
    random = np.random.default_rng(0)
    a, b = np.exp(random.uniform(-3, 8, (2, 600, 6)))
    law = WeightLaw(a, b, np.tile([1.0, -1.0], 3) * (np.arange(6) < random.choice([2, 4, 6], (600, 1))))
    _, lower, upper, error = cumulant_limits(columns_of(law, np.zeros(600)), level)
    assert (np.abs(np.array(law.interval(level)) - [lower, upper]) <= error + 1e-6).all()


def test_k_sds_replace_the_credible_limit(biliary):
    options = {"prevalence": 0.6, "thresholds": (0.2, 0.9)}
    assert assess([biliary], [1, 1], **options).decision == SEEK
    reply = assess([biliary], [1, 1], k=1, k_prime=3, **options)
    assert limits(reply.estimate) == pytest.approx(expit(logit(0.6) + 2.710815 + 0.695369 * np.array([-1, 3])))
    assert reply.decision == score([biliary], [[1], [1]], k=1, **options).decision[0] == ABOVE


def test_a_range_of_prevalences_and_one_for_each_patient(biliary):
    each = [assess([biliary], [1, 2], prevalence=value).estimate for value in (0.1, 0.3, 0.5)]
    ranged = assess([biliary], [1, 2], prevalence=(0.1, 0.5)).estimate
    assert [ranged.probability, *limits(ranged)] == pytest.approx([each[1].probability, each[0].lower, each[2].upper])
    own = score([biliary], [[1] * 3, [2] * 3], prevalence=None, fields={"prevalence": doubles([0.1, 0.3, 0.5])})
    assert own.probability == pytest.approx([estimate.probability for estimate in each])
    assert limits(assess([biliary], [1, 2], prevalence=(0, 1)).estimate) == [0, 1]


def test_repeated_patients_score_as_they_do_alone(biliary):
    patterns = np.indices([3, 3]).reshape(2, -1)
    rows = np.random.default_rng(0).integers(0, 9, 40_000)
    alone = score([biliary], patterns, thresholds=THRESHOLDS)
    for fields in {}, {"prevalence": doubles(np.full(len(rows), 0.5))}:
        batch = score([biliary], patterns[:, rows], thresholds=THRESHOLDS, fields=fields)
        for name in "probability", "lower", "upper", "weight", "weight_sd", "decision":
            np.testing.assert_allclose(getattr(batch, name), getattr(alone, name)[rows], atol=1e-12)
    assert not score([biliary], [[], []]).probability.size


@pytest.mark.parametrize("dependence", [FULL, NONE, LEARNED])
@pytest.mark.parametrize("few", [DISEASED, HEALTHY])
def test_an_answer_that_nobody_gave_neither_convicts_nor_clears(dependence, few):
    model = fit([[1, 2, 1, 2]], [few, few, 3 - few, 3 - few], [40, 10, 500, 4500], dependence, sizes=[3]).model
    reply = assess([model], [3], prevalence=0.3, thresholds=(0.29, 0.31), level=0.5)
    assert reply.estimate.probability == pytest.approx(0.3)
    assert reply.estimate.lower <= reply.estimate.probability <= reply.estimate.upper
    assert reply.decision == SEEK
    assert "never seen" in reply.remarks[0]
    assert score([model], [[1, 2, 3]]).guarded.tolist() == [False, False, True]
    if dependence != LEARNED:
        assert abs(reply.estimate.weight.mean) == pytest.approx(np.log(96), abs=0.1)  # the weight stays the paper's


def test_a_guarded_answer_does_not_lift_the_limit_that_the_other_answers_leave():
    models = [table("A", 20, 5, 5, 20), table("B", 0, 50, 0, 50_000)]
    options = {"thresholds": (0.1, 0.7), "independent_studies": True}
    alone, both = (assess(models, findings, **options) for findings in ({"A": 1}, {"A": 1, "B": 1}))
    assert both.estimate.probability == pytest.approx(alone.estimate.probability)
    assert both.estimate.lower <= alone.estimate.lower
    assert both.decision == alone.decision == SEEK


def test_a_question_never_put_to_the_diseased_does_not_speak_for_the_disease():
    codes = [[1, 2, 1, 2, 2], [1, 0, 1, 1, 2]]
    model = fit(codes, [DISEASED] * 2 + [HEALTHY] * 3, [95, 5, 20, 10, 70]).model
    first, rare, common = score([model], [[2, 2, 2], [0, 1, 2]]).probability
    assert common < rare == pytest.approx(first)


def test_a_pattern_that_nobody_had_is_held_though_its_first_answer_is_telling():
    model = fit([[1, 2], [1, 2]], [DISEASED, HEALTHY], [50, 5000]).model
    scores = score([model], [[1, 2, 1, 2], [2, 1, 1, 2]], prevalence=0.1, thresholds=THRESHOLDS)
    assert scores.probability[:2] == pytest.approx(0.1)
    assert scores.decision.tolist() == [SEEK, SEEK, ABOVE, BELOW]


def test_a_test_never_done_after_a_negative_one_leaves_that_ones_evidence_standing():
    model = fit([[1, 1, 2] * 2, [1, 2, 0] * 2], [DISEASED] * 3 + [HEALTHY] * 3, [80, 15, 5, 5, 15, 80]).model
    assert score([model], [[2, 2, 2], [0, 1, 2]]).probability == pytest.approx(6 / 87)


def test_across_studies_weights_add_and_the_bounds_decide():
    both = {"A": 1, "B": 1}
    reply = assess(STRONG, both, thresholds=THRESHOLDS)
    assert reply.estimate.weight.mean == pytest.approx(sum(study.estimate.weight.mean for study in reply.studies))
    assert reply.estimate.probability == pytest.approx(16**2 / (16**2 + 1))
    assert reply.estimate.lower > 0.8
    cases = [
        (both, {}, SEEK, p.BASIS_BOUNDS),
        (both, {"bounds": (0.85, 1)}, ABOVE, p.BASIS_BOUNDS),
        (both, {"independent_studies": True}, ABOVE, p.BASIS_ESTIMATE),
        (both, {"independent_studies": True, "other_findings": True}, SEEK, p.BASIS_BOUNDS),
        (both, {"bounds": (0.82, 0.9)}, SEEK, p.BASIS_DISAGREEMENT),
        ({"A": 1}, {"bounds": (0, 1)}, ABOVE, p.BASIS_ESTIMATE),
        ({"A": 1}, {"bounds": (0, 0.1)}, SEEK, p.BASIS_DISAGREEMENT),
        ({}, {"bounds": (0, 0.1), "other_findings": True}, BELOW, p.BASIS_BOUNDS),
        ({}, {"bounds": (0, 0.1)}, p.DECISION_UNSPECIFIED, p.BASIS_UNSPECIFIED),
    ]
    for findings, options, decision, basis in cases:
        reply = assess(STRONG, findings, thresholds=THRESHOLDS, **options)
        assert (reply.decision, reply.basis) == (decision, basis)
        lower, upper = options.get("bounds", (0, 1))
        fields = {"bound_lower": doubles([lower] * 2), "bound_upper": doubles([upper] * 2)}
        fields["other_findings"] = bytes([options.get("other_findings", False)] * 2)
        codes, independent = [[findings.get(name, 0)] * 2 for name in "AB"], "independent_studies" in options
        batch = score(STRONG, codes, thresholds=THRESHOLDS, independent_studies=independent, fields=fields)
        assert batch.decision.tolist() == [decision] * 2


def test_with_no_studies_the_bounds_decide():
    assert assess([], {}, thresholds=THRESHOLDS, bounds=(0.9, 1), other_findings=True).decision == ABOVE
    fields = {"bound_lower": doubles([0.9, 0]), "bound_upper": doubles([1, 0.1]), "other_findings": b"\1\1"}
    assert score([], [], thresholds=THRESHOLDS, fields=fields).decision.tolist() == [ABOVE, BELOW]


def test_settings_are_averaged_and_all_covered_never_summed():
    settings = [table("A", 899, 99, 99, 899), table("A", 59, 39, 29, 69)]
    reply = assess([settings], {"A": 1})
    alone = [assess([setting], {"A": 1}).estimate for setting in settings]
    assert list(reply.studies[0].settings) == alone
    assert reply.estimate.probability == pytest.approx((0.9 + 0.6) / (0.9 + 0.6 + 0.1 + 0.3))
    assert limits(reply.estimate) == pytest.approx([alone[1].lower, alone[0].upper])
    twice = assess([settings[:1] * 2], {"A": 1}).estimate
    assert [twice.probability, *limits(twice)] == pytest.approx([alone[0].probability, *limits(alone[0])])

    together = assess([settings, STRONG[1]], {"A": 1, "B": 2}).estimate
    for setting in settings:
        one = assess([setting, STRONG[1]], {"A": 1, "B": 2}).estimate
        assert together.lower <= one.lower < one.upper <= together.upper


def test_settings_that_never_saw_an_answer_do_not_convict_on_it():
    estimate = assess([[table("A", 0, 50, 0, 5000), table("A", 0, 20, 0, 900)]], {"A": 1}, level=0.5).estimate
    assert [estimate.probability, estimate.lower] == pytest.approx([0.5, 0.5])


def test_the_next_question_is_the_likeliest_to_settle_the_case_for_its_cost():
    tests = [table("Specific", 40_000, 60_000, 100, 99_900), table("Sensitive", 95_000, 5000, 50_000, 50_000)]
    by_diagnosability = assess(tests, {}, prevalence=0.2).next
    assert [question.question for question in by_diagnosability] == ["Specific", "Sensitive"]
    assert not by_diagnosability[0].HasField("settles")
    ranked = assess(tests, {}, prevalence=0.2, thresholds=(0.05, 0.9)).next
    assert [question.question for question in ranked] == ["Sensitive", "Specific"]
    assert [question.settles for question in ranked] == pytest.approx([0.41, 0.0808], abs=1e-4)
    assert (
        assess(tests, {}, prevalence=0.2, thresholds=(0.05, 0.9), costs={"Sensitive": 6}).next[0].question == "Specific"
    )
    assert not ranked[0].assumes_independence
    assert assess(tests, {"Sensitive": 1}, prevalence=0.2).next[0].assumes_independence
    assert not assess(tests, {"Specific": 1}, prevalence=0.2, thresholds=(0.05, 0.9)).next


def test_several_diseases_share_the_probability_by_bayes_rule():
    counts = np.array([[800, 100, 100], [100, 800, 100], [100, 200, 700]])  # the healthy, then each disease
    request = fit_request([[1, 2, 3] * 3], np.repeat([1, 2, 3], 3), counts.ravel(), each_disease=True, prior=1e-6)
    request.design.states.diseased.extend(["A", "B"])
    model = handlers.fit(iter([request]), Budget()).model
    scores = score([model], [[1, 2, 3, 0]], thresholds=THRESHOLDS, fields={"disease_prevalences": [0.3, 0.1]})
    joint = np.hstack([counts, np.ones((3, 1))]) * [[0.6], [0.3], [0.1]]  # not the records' mix of the diseases
    assert np.vstack([1 - scores.probability, scores.diseases]) == pytest.approx(joint / joint.sum(axis=0))
    assert scores.decision.tolist() == [BELOW, SEEK, SEEK, 0]

    random = np.random.default_rng(0)
    healthy, one, other = (random.dirichlet(state, 100_000) for state in counts)
    lower, upper = np.quantile(1 / (1 + 0.6 * healthy / (0.3 * one + 0.1 * other)), [0.025, 0.975], axis=0)
    assert scores.lower[:3] == pytest.approx(lower - 0.005, abs=0.005)
    assert scores.upper[:3] == pytest.approx(upper + 0.005, abs=0.005)

    request.design.states.diseased.append("C")
    with pytest.raises(InvalidInput, match="no patient has this disease"):
        handlers.fit(iter([request]), Budget())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"findings": {"A": "maybe"}}, r"findings\[A\].*those are: 1, 2$"),
        ({"findings": {"maybe": 1}}, "which have: A, B$"),
        ({"prevalence": None}, "policy.prevalence"),
        ({"prevalence": 82}, "between 0 and 1"),
        ({"prevalence": 0}, "above 0"),
        ({"prevalence": np.nan}, "policy.prevalence"),
        ({"thresholds": (0.9, 0.1)}, "lower limit first"),
        ({"level": 1}, "policy.level"),
        ({"k": -1}, "policy.k"),
        ({"costs": {"A": 0}}, r"costs\[A\]"),
        ({"bounds": (0.5, 2)}, "bounds"),
        ({"models": [STRONG[0], STRONG[0]]}, "count twice"),
        ({"models": [STRONG]}, "the same one question"),
        ({"models": [[]]}, "must hold a model"),
        ({"models": [m.Model()]}, "format"),
    ],
)
def test_a_bad_patient_or_policy_is_refused_without_repeating_a_finding(change, message):
    with pytest.raises(InputError, match=message) as refusal:
        assess(**{"models": STRONG, "findings": {"A": 1}} | change)
    assert "maybe" not in str(refusal.value)


@pytest.mark.parametrize(
    ("codes", "fields", "message"),
    [
        ([[1, 3], [1, 1]], {}, r"answers\[0\]\[1\]"),
        ([[1, 1], [1]], {}, r"answers\[1\]"),
        ([[1, 1]], {}, "2 columns"),
        ([[1, 1]] * 2, {"prevalence": doubles([0.5, np.nan])}, r"prevalence\[1\]"),
        ([[1, 1]] * 2, {"bound_lower": doubles([0, 0])}, "together"),
        ([[1, 1]] * 2, {"bound_lower": doubles([0, 1]), "bound_upper": doubles([1, 0])}, r"bound_lower\[1\]"),
        ([[1, 1]] * 2, {"other_findings": b"\1"}, "other_findings"),
        ([[1, 1]] * 2, {"disease_prevalences": [0.1, 0.1]}, "tells diseases apart"),
    ],
)
def test_a_bad_batch_is_refused(codes, fields, message):
    with pytest.raises(InputError, match=message):
        score(STRONG, codes, fields=fields)


def test_the_largest_batch_has_a_reply_under_four_megabytes(biliary):
    request = p.ScoreRequest(studies=studies([biliary]), policy=policy(), answers=columns(np.ones((2, 95_238))))
    assert handlers.score(request, Budget()).ByteSize() < 4 * 2**20
    with pytest.raises(LimitError, match="95,238 patients"):
        score([biliary], np.ones((2, 95_239)))


def test_work_stops_when_the_budget_ends(biliary):
    with pytest.raises(OutOfTime):
        handlers.fit(iter([fit_request(**BILIARY)]), Budget(0))
    with pytest.raises(OutOfTime):
        handlers.score(p.ScoreRequest(studies=studies([biliary]), policy=policy(), answers=[b"\1"] * 2), Budget(0))
