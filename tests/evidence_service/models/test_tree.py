"""The tree's weights, with and without gaps, against simulation from its posterior."""

import numpy as np
import pytest
from scipy.special import expit

from evidence_service.models import tree
from evidence_service.models.requests import _load
from tests.evidence_service.models.calls import BILIARY, DISEASED, FULL, HEALTHY, assess, fit, score

DRAWS = 150_000


def nested_study(sizes, patients, kept, seed):
    """Each later question is answered by a share of those who answered the one before."""
    random = np.random.default_rng(seed)
    laws = random.dirichlet(np.ones(np.prod(sizes)), 2)
    cells = np.concatenate([random.choice(len(law), patients, p=law) for law in laws])
    answered = np.cumprod(random.random((len(sizes), len(cells))) < [[1]] + [[kept]] * (len(sizes) - 1), axis=0)
    return (np.array(np.unravel_index(cells, sizes)) + 1) * answered, np.repeat([DISEASED, HEALTHY], patients)


def posterior(codes, states, sizes):
    """The chance of every full pattern in each state: first its mean, then draws. Shares no code with the service."""
    random, joint = np.random.default_rng(0), np.ones((1 + DRAWS, 2))
    for depth in range(1, len(sizes) + 1):
        parameters = np.full((2, *sizes[:depth]), 2 / np.prod(sizes[:depth]))
        answered = codes[:depth].all(axis=0)
        np.add.at(parameters, (DISEASED - states[answered], *codes[:depth, answered] - 1), 1)
        shares = np.concatenate([[parameters], random.standard_gamma(parameters, (DRAWS, *parameters.shape))])
        joint = joint[..., None] * shares / shares.sum(axis=-1, keepdims=True)
    return joint


def chance_of(joint, pattern):
    matching = joint[:, :, *(slice(code - 1, code) if code else slice(None) for code in pattern)]
    return matching.reshape(len(joint), 2, -1).sum(axis=-1)


@pytest.mark.parametrize(
    ("sizes", "patients", "kept"), [([2, 2], 40, 0.3), ([2, 2, 2], 60, 0.6), ([3, 2, 2], 1000, 0.2), ([2, 3], 30, 1)]
)
def test_every_pattern_of_answers_and_gaps_agrees_with_simulation(sizes, patients, kept):
    codes, states = nested_study(sizes, patients, kept, seed=len(sizes))
    patterns, joint = np.indices(np.add(sizes, 1)).reshape(len(sizes), -1), posterior(codes, states, sizes)
    scores = score([fit(codes, states, dependence=FULL, sizes=sizes).model], patterns)
    for row, pattern in enumerate(patterns.T):
        chances = chance_of(joint, pattern)
        weights = np.log(chances[1:, 0] / chances[1:, 1])
        tolerance = max(0.02, 4 * weights.std() / np.sqrt(DRAWS / 2))
        assert scores.weight[row] == pytest.approx(weights.mean(), abs=tolerance)
        assert scores.weight_sd[row] == pytest.approx(weights.std(), abs=tolerance)
        if not scores.guarded[row]:
            assert scores.probability[row] == pytest.approx(chances[0, 0] / chances[0].sum(), abs=1e-12)
            limits = expit(np.quantile(weights, [0.025, 0.975]))
            assert [scores.lower[row], scores.upper[row]] == pytest.approx(limits, abs=0.015)


def test_a_question_that_no_record_answered_is_summed_rightly_though_its_law_is_symmetric():
    codes, states = nested_study([3, 2, 2], 30, 0.1, seed=1)
    codes[2] = 0
    chances = chance_of(posterior(codes, states, [3, 2, 2]), [2, 0, 1])[1:]
    weights = np.log(chances[:, 0] / chances[:, 1])
    weight = assess([fit(codes, states, dependence=FULL, sizes=[3, 2, 2]).model], [2, 0, 1]).estimate.weight
    assert [weight.mean, weight.sd] == pytest.approx([weights.mean(), weights.std()], abs=0.04)


def test_a_later_answer_alone_is_not_weighed_by_the_records_that_have_it():
    """Among the diseased, the second test was mostly done after a negative first one, which its margin ignores."""
    codes = [[1, 1, 2, 1, 1, 2, 2], [1, 0, 2, 1, 2, 1, 2]]
    model = fit(codes, [DISEASED] * 3 + [HEALTHY] * 4, [100, 800, 100, 250, 250, 250, 250]).model
    assert assess([model], [0, 1]).estimate.probability == pytest.approx(0.9 / 1.4, abs=0.002)


def test_a_tree_too_large_to_remember_weighs_alike(monkeypatch):
    model, patterns = fit(**BILIARY).model, np.tile(np.indices([3, 3]).reshape(2, -1), 2)
    remembered = score([model], patterns)
    _load.cache_clear()
    monkeypatch.setattr(tree, "REMEMBERED_PATTERNS", 0)
    assert score([model], patterns).weight_sd == pytest.approx(remembered.weight_sd, abs=1e-12)


@pytest.mark.parametrize("pattern", [[0, 0, 0], [1, 0, 0], [0, 0, 2], [2, 0, 1]])
def test_the_next_questions_chances_and_diagnosability_agree_with_simulation(pattern):
    codes, states = nested_study([2, 3, 2], 150, 1, seed=3)
    joint, model = posterior(codes, states, [2, 3, 2]), fit(codes, states, dependence=FULL).model
    (question,) = (each for each in assess([model], pattern, prevalence=0.3).next if each.question == "Q1")
    after = np.array([chance_of(joint, [pattern[0], code, pattern[2]]) for code in (1, 2, 3)])
    predictive = after[:, 0] @ [0.3, 0.7]
    assert [outcome.chance for outcome in question.outcomes] == pytest.approx(predictive / predictive.sum())
    assert [outcome.probability for outcome in question.outcomes] == pytest.approx(0.3 * after[:, 0, 0] / predictive)
    diseased, healthy = (after / after.sum(axis=0)).T
    drawn = ((diseased - healthy) * np.log(diseased / healthy)).sum(axis=1)
    assert question.diagnosability == pytest.approx(drawn.mean(), abs=0.01)
