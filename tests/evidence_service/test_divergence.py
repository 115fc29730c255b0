import numpy as np
import pytest

from evidence_service.divergence import divergence


def test_a_tree_of_unequal_questions_agrees_with_simulation():
    random, draws = np.random.default_rng(0), 200_000
    top, lower = random.uniform(0.5, 12, (2, 3)), random.uniform(0.5, 12, (2, 3, 4))
    masses = [random.standard_gamma(level, (draws, *level.shape)) for level in (top, lower)]
    first, second = (mass / mass.sum(-1, keepdims=True) for mass in masses)
    p, q = (first[..., None] * second).reshape(draws, 2, -1).swapaxes(0, 1)
    alpha, alpha_prime = (p * np.log(p / q)).sum(1), (q * np.log(q / p)).sum(1)
    found, spread = divergence(*top, divergence(*lower)), np.cov(alpha, alpha_prime)
    assert found[:2] == pytest.approx([alpha.mean(), alpha_prime.mean()], rel=0.005)
    assert found[2:] == pytest.approx([spread[0, 0], spread[1, 1], spread[0, 1]], rel=0.02)


def test_a_tree_equals_the_one_question_whose_answers_are_its_patterns():
    cells = np.random.default_rng(1).uniform(0.1, 50, (2, 3, 5))
    tree = divergence(*cells.sum(-1), divergence(*cells))
    assert np.array(tree) == pytest.approx(np.array(divergence(*cells.reshape(2, -1))), rel=1e-10)


def test_a_billion_patients_give_the_delta_method_variance():
    p, q, n = 0.8, 0.1, 1e9
    log_odds_ratio = np.log(p / (1 - p) * (1 - q) / q)
    variance = sum((log_odds_ratio + (p - q) / (x * (1 - x))) ** 2 * x * (1 - x) / n for x in (p, q))
    assert divergence(n * np.array([p, 1 - p]), n * np.array([q, 1 - q])).variance == pytest.approx(
        variance, rel=1e-6, abs=0
    )


def test_a_useless_question_in_a_billion_patients_has_a_chi_squared_divergence():
    found = divergence(np.array([3e8, 7e8]), np.array([3e8, 7e8]))
    assert [found.mean * 1e9 / 2, found.variance * 1e18 / 4] == pytest.approx([1, 2], rel=1e-4)
