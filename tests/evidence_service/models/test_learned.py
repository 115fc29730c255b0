import numpy as np
import pytest

import indicant
from benchmarks.cohorts import Population
from benchmarks.coverage import coverage
from tests.evidence_service.models.calls import DISEASED, HEALTHY, LEARNED, NONE, assess, fit, score, table


@pytest.fixture(scope="module")
def study():
    population = Population(np.random.default_rng(2), [2, 3, 2, 2, 4, 2, 2, 3, 2, 2], "both")
    codes, healthy = population.draw(3000, missing=0.1)
    return population, {kind: fit(codes, DISEASED - healthy, dependence=kind) for kind in (LEARNED, NONE)}


def test_it_is_nearer_the_true_weights_than_independent_bayes(study):
    population, fitted = study
    patients, _ = population.draw(2000, missing=0.1)
    errors = {
        kind: score([reply.model], patients).weight - population.weights(patients) for kind, reply in fitted.items()
    }
    assert np.mean(errors[LEARNED] ** 2) < np.mean(errors[NONE] ** 2) / 2


def test_its_diagnosability_is_the_gap_between_the_states_mean_weights(study):
    population, fitted = study
    patients, healthy = population.draw(40_000)
    weights, found = score([fitted[LEARNED].model], patients).weight, fitted[LEARNED].summary.diagnosability
    assert found.mean == pytest.approx(weights[healthy == 0].mean() - weights[healthy == 1].mean(), abs=2 * found.sd)
    assert 0 < found.sd < found.mean / 10


def test_a_lone_answer_keeps_its_whole_weight(study):
    lone = np.eye(10, dtype=int)
    learned, margins = (score([reply.model], lone).probability for reply in study[1].values())
    assert learned == pytest.approx(margins)


def test_a_question_asked_five_times_counts_about_once():
    model = fit([[1, 2, 1, 2]] * 5, [DISEASED] * 2 + [HEALTHY] * 2, [800, 200, 200, 800], LEARNED).model
    assert score([model], np.tri(5, dtype=int).T).probability[[0, 4]] == pytest.approx(0.8, abs=0.01)


def test_a_context_is_found_and_the_margin_serves_without_it():
    """Two answers that agree in the diseased and differ in the healthy, and say nothing alone."""
    codes = [[1, 2, 1, 2] * 2, [1, 2, 2, 1] * 2]
    model = fit(codes, [DISEASED] * 4 + [HEALTHY] * 4, [450, 450, 50, 50, 50, 50, 450, 450], LEARNED).model
    assert score([model], [[1, 1, 0], [1, 2, 1]]).probability == pytest.approx([0.9, 0.1, 0.5], abs=0.01)
    assert [list(finding.given) for finding in assess([model], [1, 1]).weights] == [[], ["Q0"]]
    assert assess([model], [1, 0]).next[0].diagnosability == pytest.approx(1.6 * np.log(9), abs=0.1)


def test_noise_is_given_almost_no_weight():
    random = np.random.default_rng(0)
    model = fit(random.integers(1, 4, (30, 300)), random.integers(1, 3, 300), dependence=LEARNED).model
    assert score([model], random.integers(1, 4, (30, 500))).weight.std() < 0.4  # independent Bayes gives about 0.9


def test_beside_another_study_its_law_is_normal(study):
    models, answers = [study[1][LEARNED].model, table("Q10", 1e8, 1e8, 1e8, 1e8)], [1] * 10
    alone = assess(models, answers).estimate.weight
    both = assess([models[0], table("Q10", 3000, 1000, 3000, 1000)], [*answers, 1]).estimate.weight
    assert [both.lower, both.upper] == pytest.approx([alone.lower, alone.upper], abs=0.005)


@pytest.mark.parametrize(
    ("dependence", "studies", "least", "most"), [("full", 60, 0.92, 0.98), ("learned", 15, 0.9, 1)]
)
def test_intervals_cover_the_truth(dependence, studies, least, most):
    with indicant.connect(evidence="") as client:
        held = coverage(client, dependence, "both", records=2000, studies=studies)
    assert ((least <= held) & (held <= most)).all()
