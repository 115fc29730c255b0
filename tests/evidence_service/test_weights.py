import numpy as np
import pytest
from scipy import stats

from evidence_service.weights import WeightLaw
from tests.evidence_service.quadrature import chance_below, misses, random_cases

SIGNS = np.array([1.0, -1.0])


def law_of(cells):
    cells = np.asarray(cells, dtype=float)
    return WeightLaw(cells[..., ::2], cells[..., 1::2], SIGNS)


def test_quantiles_agree_with_quadrature_from_empty_cells_to_a_billion_patients():
    assert list(misses(*random_cases(seed=0, count=150))) == []


@pytest.mark.parametrize(
    "cells",
    [
        [1870777.5, 140932.5, 0.5, 0.5],
        [259815984.1, 28395416.1, 44.1, 1.1],
        [215507.000001, 2.000001, 1e-6, 3.000001],
        [1527.001, 1.001, 0.001, 50.001],
        [13442, 126, 1, 49],
    ],
)
def test_a_first_guess_far_outside_a_short_tail_does_not_mislead(cells):
    assert list(misses(np.array([cells] * 3, dtype=float), np.array([0.025, 1e-4, 5e-10]))) == []


@pytest.mark.parametrize("level", [0.2, 0.95, 0.999])
def test_one_weight_alone_has_the_interval_that_it_has_in_a_batch(level):
    cells, _ = random_cases(seed=2, count=100)
    alone = np.array([law_of(row).interval(level) for row in cells]).T
    assert alone == pytest.approx(np.array(law_of(cells).interval(level)), abs=2e-7, rel=1e-8)


def test_with_no_patients_the_weight_is_laplace():
    law, probabilities, weights = law_of([1, 1, 1, 1]), [1e-12, 0.025, 0.5, 0.6], [-20, -1, 1e-3, 4]
    assert law.quantile(probabilities) == pytest.approx(stats.laplace.ppf(probabilities), abs=1e-7)
    assert law.cdf(weights) == pytest.approx(stats.laplace.cdf(weights), rel=1e-7)
    assert law.density(weights) == pytest.approx(stats.laplace.pdf(weights), rel=1e-7)


def test_the_density_is_the_slope_of_an_independent_distribution_function():
    for weight in (0.3, 1.7, 4):
        rise = chance_below(weight + 1e-4, (21, 131), (4, 148)) - chance_below(weight - 1e-4, (21, 131), (4, 148))
        assert law_of([21, 131, 4, 148]).density(weight) == pytest.approx(rise / 2e-4, rel=1e-6)


def test_a_chain_of_betas_has_the_law_of_the_one_beta_that_it_multiplies_to():
    """Beta(a, b) Beta(a + b, c) is Beta(a, b + c). Padding with terms of scale 0 changes nothing."""
    random = np.random.default_rng(0)
    for terms in (2, 7, 60):
        for top in (0, 2, 8):
            sums = np.cumsum(10 ** random.uniform(-1, top, terms + 1))
            law = WeightLaw(np.append(sums[:-1], 1), np.append(np.diff(sums), 1), np.append([-0.4] * terms, 0))
            exact = -0.4 * np.log(stats.beta.ppf([0.975, 0.025], sums[0], sums[-1] - sums[0]))
            assert law.interval(0.95) == pytest.approx(exact, abs=1e-6)


def test_cumulants_and_quantiles_of_scaled_terms_agree_with_simulation():
    random = np.random.default_rng(1)
    law = WeightLaw(np.array([3, 0.5, 40, 2]), np.array([9, 2, 0.5, 70]), np.array([0.7, -0.7, 1.3, -0.2]))
    draws = np.log(random.beta(law.a, law.b, (400_000, 4))) @ law.scale
    for order, tolerance in [(1, 0.01), (2, 0.02), (3, 0.04), (4, 0.1)]:
        assert law.cumulant(order) == pytest.approx(stats.kstat(draws, order), rel=tolerance)
    assert np.mean(draws[:, None] < law.quantile([0.025, 0.4, 0.975]), 0) == pytest.approx(
        [0.025, 0.4, 0.975], abs=2e-3
    )
