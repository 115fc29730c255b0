import json
import pickle
import random

import pytest
from scipy.stats import beta

from indicant import IncoherentError, InputError, load_profile
from indicant.diagnosis import bound_patients, diagnose, fit_profile
from tests.client.agreement import assert_agree
from tests.client.diagnosis.entries import BILIARY, table

BOTH = {"Test1": "positive", "Test2": "positive"}
ACROSS = {"Test1": "positive", "Biopsy": "positive"}


def bayes(prevalence, diseased, healthy):
    return prevalence * diseased / (prevalence * diseased + (1 - prevalence) * healthy)


def test_the_biliary_child(services, examples):
    result = diagnose(services, load_profile(examples / "biliary.toml"), BOTH)
    assert result.estimate.probability == pytest.approx(0.948814, abs=1e-6)
    assert sum(w.weight.mean for w in result.weights) == pytest.approx(2.710815, abs=1e-6)  # the paper's Table 3
    assert (result.decision, result.basis) == ("above_threshold", "estimate")
    assert pickle.loads(pickle.dumps(result)) == result


def test_bounds_are_bayes_at_the_ends_of_the_simultaneous_intervals(services, profile):
    tail = 0.05 / 6 / 2  # the tree has three nodes in each state

    def path(*nodes, upper):
        first, second = (beta.ppf(1 - tail if upper else tail, *node) for node in nodes)
        return first * second

    diseased, healthy = ((48, 6), (28.5, 12.5)), ((12, 38), (2.5, 9.5))
    lower = bayes(0.6, path(*diseased, upper=False), path(*healthy, upper=True))
    upper = bayes(0.6, path(*diseased, upper=True), path(*healthy, upper=False))
    bounds = diagnose(services, profile(BILIARY), BOTH).bounds
    assert lower - 0.01 < bounds.lower <= lower
    assert upper <= bounds.upper < upper + 0.01


def test_across_studies_the_bounds_decide(services, profile):
    result = diagnose(services, profile(BILIARY + table("Biopsy")), ACROSS)
    assert result.estimate.probability == pytest.approx(bayes(0.6, 48 / 54 * 46 / 52, 12 / 50 * 5 / 52))
    assert result.estimate.lower > 0.9
    assert (result.decision, result.basis) == ("seek_evidence", "bounds")
    assert "assumes that their findings are independent" in " ".join(str(result).split())
    assert [study.study for study in result.studies] == ["biliary.csv", "Biopsy table"]


def test_independent_studies_lets_the_estimate_decide(services, profile):
    top = "prevalence = 0.6\nthresholds = [0.1, 0.9]\nindependent_studies = true"
    result = diagnose(services, profile(BILIARY + table("Biopsy"), top), ACROSS)
    assert (result.decision, result.basis) == ("above_threshold", "estimate")


def test_the_offered_lines_narrow_the_bounds(services, profile):
    studies, findings = table("A") + table("B"), {"A": "positive", "B": "negative"}
    before = diagnose(services, profile(studies), findings)
    assert (before.bounds.lower, before.bounds.upper) == (0, 1)
    assert "Nothing is guaranteed" in str(before)
    after = diagnose(services, profile(studies, knowledge="\n".join(before.narrowing)), findings)
    assert 0.01 < after.bounds.lower < after.estimate.probability < after.bounds.upper < 0.999
    assert not after.narrowing


def test_tables_for_one_question_are_settings(services, profile):
    tables = table("T", 90, 10, 10, 90), table("t", 60, 40, 30, 70)
    first, second = (diagnose(services, profile(one), {"T": "positive"}) for one in tables)
    both = diagnose(services, profile("".join(tables)), {"T": "positive"})
    assert second.estimate.probability < both.estimate.probability < first.estimate.probability
    assert (both.estimate.lower, both.estimate.upper) == pytest.approx((second.estimate.lower, first.estimate.upper))
    assert both.bounds.lower <= second.bounds.lower
    assert both.bounds.upper >= first.bounds.upper
    twice = diagnose(services, profile(tables[0] * 2), {"T": "positive"})
    assert (twice.estimate.lower, twice.estimate.probability) == pytest.approx(
        (first.estimate.lower, first.estimate.probability)
    )


def test_a_prevalence_range_covers_both_ends(services, profile):
    low, high, both = (diagnose(services, profile(BILIARY), BOTH, prevalence=p) for p in (0.2, 0.7, (0.2, 0.7)))
    assert (both.estimate.lower, both.estimate.upper) == pytest.approx((low.estimate.lower, high.estimate.upper))
    assert (both.bounds.lower, both.bounds.upper) == pytest.approx((low.bounds.lower, high.bounds.upper))


def test_a_finding_that_only_the_knowledge_declares(services, profile):
    loaded = profile(BILIARY, knowledge="events Marker\nalways Marker -> D")
    alone = diagnose(services, loaded, {"marker": "yes"})
    assert (alone.unweighed, alone.bounds.lower, alone.decision) == (("Marker",), 1, "above_threshold")
    against = diagnose(services, loaded, {"Marker": "yes", "Test1": "negative", "Test2": "negative"})
    assert (against.decision, against.basis) == ("seek_evidence", "disagreement")


def test_findings_that_the_knowledge_rules_out(services, profile):
    loaded = profile(BILIARY, knowledge="events Marker\nalways Marker -> Test1")
    with pytest.raises(InputError, match="cannot occur together"):
        diagnose(services, loaded, {"Marker": "yes", "Test1": "no"})
    impossible, possible = bound_patients(services, fit_profile(services, loaded), [(2, 0, 1), (1, 1, 0)])
    assert impossible is None
    assert_agree(possible.to_dict(), diagnose(services, loaded, BOTH).bounds.to_dict())


def test_a_prevalence_that_the_knowledge_contradicts(services, profile):
    with pytest.raises(IncoherentError, match=r"P\(D\) = 0.1"):
        diagnose(services, profile(BILIARY, knowledge="P(D) >= 0.5"), BOTH, prevalence=0.1)


def test_no_finding_gives_no_decision_but_a_next_question(services, profile):
    result = diagnose(services, profile(BILIARY, "prevalence = 0.95\nthresholds = [0.1, 0.9]"), {"Test1": "?"})
    assert (result.decision, result.estimate.probability) == (None, pytest.approx(0.95))
    assert {question.question for question in result.next} == {"Test1", "Test2"}


def test_fifty_studies(services, profile):
    draw = random.Random(50)
    counts = {f"T{i}": [draw.randint(*r) for r in ((40, 90), (2, 20), (2, 20), (40, 90))] for i in range(50)}
    loaded = profile("".join(table(name, *cells) for name, cells in counts.items()))
    everything = diagnose(services, loaded, dict.fromkeys(counts, "positive"))
    assert (len(everything.weights), everything.decision) == (50, "seek_evidence")
    tp, fn, fp, tn = counts["T7"]
    tail = 0.05 / 100 / 2
    lower = bayes(0.6, beta.ppf(tail, tp + 1, fn + 1), beta.isf(tail, fp + 1, tn + 1))
    assert lower - 0.01 < diagnose(services, loaded, {"T7": "positive"}).bounds.lower <= lower


def test_the_command_gives_the_same_as_json(services, cli, examples):
    run = cli("diagnose", examples / "cass.toml", "exercise= Yes", "--prevalence", 0.3, "--json")
    expected = diagnose(services, load_profile(examples / "cass.toml"), {"Exercise": True}, prevalence=0.3)
    assert_agree(json.loads(run.stdout), expected.to_dict())
    assert expected.estimate.probability == pytest.approx(bayes(0.3, 503 / 610, 69 / 265))


def test_the_command_takes_a_prevalence_range(cli, examples):
    run = cli("diagnose", examples / "cass.toml", "exercise=yes", "--prevalence", "0.2,0.4", "--json")
    assert json.loads(run.stdout)["prevalence"] == {"lower": 0.2, "upper": 0.4}


def test_a_path_stands_for_its_profile(services, examples):
    assert diagnose(services, examples / "biliary.toml", BOTH).estimate.probability == pytest.approx(0.948814, abs=1e-6)


@pytest.mark.parametrize("findings", [["Test1=positive"], "Test1=positive", ["ab"], None])
def test_findings_must_be_pairs(services, profile, findings):
    with pytest.raises(InputError, match="must map questions to answers"):
        diagnose(services, profile(BILIARY), findings)


@pytest.mark.parametrize("answer", ["positive", "negative"])
def test_findings_tend_to_agree_about_the_disease_not_in_their_labels(services, profile, answer):
    studies = table("Normal", 5, 45, 46, 4) + table("B")
    agree, limit, *_ = diagnose(services, profile(studies), {"Normal": answer, "B": answer}).narrowing
    assert agree == "P(B | not Normal and D) >= P(B | D)"
    assert limit == "odds(B | not Normal and D) <= 4 * odds(B | Normal and D)"


def test_settings_are_not_all_credited_to_the_first(services, profile):
    studies = table("T", 48, 2, 0, 5000) + "name = 'Clinic'\n" + table("T") + "name = 'Hospital'\n"
    result = diagnose(services, profile(studies), {"T": "positive"})
    assert result.weights[0].study == "Clinic / Hospital"
    assert "  Clinic / Hospital" in str(result)


def test_the_output_says_what_the_estimate_leaves_out(services, profile):
    loaded = profile(BILIARY, knowledge="events Marker")
    text = str(diagnose(services, loaded, {"Marker": "yes", "Test1": "positive"}))
    assert ", without Marker" in text
    assert "These figures leave out Marker" in text


def test_every_open_question_is_named(services, profile):
    loaded = profile("".join(table(f"T{fn}", fn=fn) for fn in range(1, 8)), top="prevalence = 0.5")
    assert "Ranked lower: T6, T7." in str(diagnose(services, loaded, {}))


def test_a_bad_cost_is_named_as_the_profile_has_it(services, profile):
    with pytest.raises(InputError, match=r"question\.T\.cost: must be"):
        diagnose(services, profile(table("T") + "[question.T]\ncost = 0"), {})


def test_an_answer_that_is_not_counted_is_not_shown_as_evidence(services, profile):
    result = diagnose(services, profile(table("A") + table("Rare", 0, 50, 0, 5000)), {"A": "yes", "Rare": "yes"})
    assert [weight.guarded for weight in result.weights] == [False, True]
    assert "Rare: positive unseen, not counted +4.58 +0.92 to +8.23" in " ".join(str(result).split())


@pytest.mark.parametrize("dependence", ["full", "none", "learned"])
def test_only_the_unseen_answer_of_a_study_is_shown_as_no_evidence(services, profile, tmp_path, dependence):
    (tmp_path / "r.csv").write_text("A,Rare,d,n\ny,n,1,40\nn,n,1,10\ny,n,0,500\nn,n,0,4500\n")
    study = f"[[study]]\nrecords = 'r.csv'\ndisease = 'd=1'\ncount = 'n'\ndependence = '{dependence}'"
    result = diagnose(services, profile(study), {"A": "yes", "Rare": "yes"})
    counted = {found.question: 0 if found.guarded else found.weight.mean for found in result.weights}
    assert counted["A"] > 1
    assert counted["Rare"] == pytest.approx(0)


def test_stated_independence_is_not_denied(services, profile):
    loaded = profile(table("A") + table("B"), knowledge="independent A, B given D\nindependent A, B given not D")
    result = diagnose(services, loaded, {"A": "positive", "B": "negative"})
    assert "given the profile's knowledge" in str(result)
    assert "no independence" not in str(result)
    assert not result.narrowing
