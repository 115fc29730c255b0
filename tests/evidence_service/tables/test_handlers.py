"""Closed forms against simulation, and the extremes."""

import math

import numpy as np
import pytest
from google.protobuf.json_format import MessageToDict
from scipy import stats

from evidence_service.tables.handlers import MAX_TABLES, trace, weigh, weigh_tables
from evidence_service.tables.table import CELLS
from indicant_api.evidence.v1 import tables_pb2 as pb
from service_runtime.budget import Budget
from service_runtime.errors import InvalidInput, LimitExceeded, OutOfTime


def request(counts, **options):
    return pb.WeighRequest(**dict(zip(CELLS, counts, strict=True)), **options)


def simulate(counts, prior, prevalence, draws=400_000):
    tp, fn, fp, tn = np.add(counts, prior)
    random = np.random.default_rng(0)
    p, q = random.beta(tp, fn, draws), 1 - random.beta(fp, tn, draws)
    ppv = p * prevalence / (p * prevalence + (1 - q) * (1 - prevalence))
    return p, q, ppv, q * (1 - prevalence) / (q * (1 - prevalence) + (1 - p) * prevalence)


def test_every_closed_form_agrees_with_simulation_under_expert_priors():
    priors = {"sensitivity_prior": {"right": 8, "wrong": 2}, "specificity_prior": {"right": 5, "wrong": 3}}
    found = weigh(request((22, 14, 11, 40), prevalence=0.3, level=0.9, **priors), Budget())
    p, q, ppv, npv = simulate((22, 14, 11, 40), (8, 2, 3, 5), 0.3)
    positive, negative = p / (1 - q), (1 - p) / q
    alpha = p * np.log(positive) + (1 - p) * np.log(negative)
    alpha_prime = -q * np.log(negative) - (1 - q) * np.log(positive)
    pairs = [(found.alpha, alpha), (found.alpha_prime, alpha_prime), (found.diagnosability, alpha + alpha_prime)]
    pairs += [(found.sensitivity, p), (found.specificity, q), (found.odds_ratio, positive / negative)]
    pairs += [(found.ppv, ppv), (found.npv, npv)]
    for answer, ratio in [(found.positive, positive), (found.negative, negative)]:
        pairs += [(answer.weight, np.log(ratio)), (answer.likelihood_ratio, ratio)]
        pairs += [(answer.inverse_likelihood_ratio, 1 / ratio)]
    for posterior, draws in pairs:
        assert [posterior.mean, posterior.sd] == pytest.approx([draws.mean(), draws.std()], rel=0.01)
        if posterior.lower:
            assert [posterior.lower, posterior.upper] == pytest.approx(np.quantile(draws, [0.05, 0.95]), rel=0.005)
    assert found.positive.probability == pytest.approx(0.3 * p.mean() / np.mean(0.3 * p + 0.7 * (1 - q)), abs=1e-3)


@pytest.mark.parametrize(("counts", "prior"), [((0, 0, 0, 0), 1), ((9, 0, 0, 30), 0.5), ((0, 5, 0, 90), 0.2)])
def test_predictive_values_with_empty_cells_agree_with_simulation(counts, prior):
    found = weigh(request(counts, prior=prior, prevalence=0.2, modes=True), Budget())
    for value, draws in zip((found.ppv, found.npv), simulate(counts, prior, 0.2)[2:], strict=True):
        draws = np.sort(draws[np.isfinite(draws)])
        assert [value.mean, value.sd] == pytest.approx([draws.mean(), draws.std()], abs=2e-3)
        inside = int(0.95 * len(draws))
        narrowest = (draws[inside:] - draws[:-inside]).min()
        assert value.shortest.upper - value.shortest.lower == pytest.approx(narrowest, abs=3e-3)


def test_predictive_moments_are_the_same_on_both_sides_of_the_change_of_method():
    below, above = (weigh(request((0, 7, 3, 50), prior=0.5 + step, prevalence=0.1), Budget()) for step in (-1e-9, 0))
    assert [below.ppv.mean, below.ppv.sd] == pytest.approx([above.ppv.mean, above.ppv.sd], abs=1e-7)


def test_modes_on_an_edge_and_modes_that_do_not_exist():
    assert weigh(request((50, 5, 0, 500), prevalence=0.5, modes=True), Budget()).ppv.mode == 1
    two_poles = weigh(request((0, 5, 0, 9), prior=0.5, prevalence=0.5, modes=True), Budget())
    assert not two_poles.ppv.HasField("mode") and not two_poles.HasField("joint_mode")
    assert not weigh(request((20, 20, 21, 20), prevalence=0.3, modes=True), Budget()).HasField("joint_mode")


def test_moments_that_do_not_exist_are_unset():
    for fp, exists in enumerate([(False, False), (True, False), (True, True)]):
        found = weigh(request((9, 9, fp, 9)), Budget())
        for ratio in (found.positive.likelihood_ratio, found.odds_ratio):
            assert (ratio.HasField("mean"), ratio.HasField("sd")) == exists


def numbers_in(value):
    if isinstance(value, dict):
        for item in value.values():
            yield from numbers_in(item)
    elif not isinstance(value, list):
        yield value


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("prior", [1, 1e-6])
@pytest.mark.parametrize(
    "counts", [(0, 0, 0, 0), (1e9, 0, 0, 1e9), (1e9, 1e9, 1e9, 1e9), (1e9, 3, 0, 1), (0, 1e9, 1e9, 0), (1, 0, 7e8, 3e8)]
)
def test_extreme_tables_give_finite_ordered_results(counts, prior):
    found = weigh(request(counts, prior=prior, prevalence=0.01, modes=prior == 1), Budget())
    assert all(math.isfinite(number) for number in numbers_in(MessageToDict(found)))
    for posterior in (found.positive.weight, found.negative.weight, found.ppv, found.npv, found.sensitivity):
        assert posterior.lower <= posterior.upper and posterior.sd >= 0
        assert prior < 1 or posterior.lower <= posterior.mean <= posterior.upper
    assert found.diagnosability.mean > 0


def test_swapping_the_states_negates_the_weights():
    for tp, fn, fp, tn in np.floor(10 ** np.random.default_rng(0).uniform(-1, 5, (30, 4))):
        one, other = weigh(request((tp, fn, fp, tn)), Budget()), weigh(request((fp, tn, tp, fn)), Budget())
        for before, after in [
            (one.positive.weight, other.positive.weight),
            (one.negative.weight, other.negative.weight),
        ]:
            expected = [-before.mean, before.sd, -before.upper, -before.lower]
            assert [after.mean, after.sd, after.lower, after.upper] == pytest.approx(expected, abs=1e-7)
        assert [one.alpha.mean, one.alpha.sd] == pytest.approx([other.alpha_prime.mean, other.alpha_prime.sd])
        assert one.diagnosability.sd == pytest.approx(other.diagnosability.sd)


def test_the_prior_alone_does_not_convict_but_an_expert_may():
    found = weigh(request((0, 50, 0, 5000), prevalence=0.1), Budget())
    assert found.positive.probability == pytest.approx(0.1) and found.positive.weight.mean > 4
    assert "No diseased patient had a positive answer" in found.remarks[0]
    expert = request((0, 50, 0, 5000), prevalence=0.1, sensitivity_prior={"right": 5, "wrong": 5})
    assert weigh(expert, Budget()).positive.probability > 0.9


@pytest.mark.parametrize("counts", [(20, 130, 3, 147), (6, 4, 5, 9)])
def test_the_traced_densities_and_regions_hold_the_simulated_posterior(counts):
    found = trace(pb.TraceRequest(table=request(counts, prevalence=0.1)), Budget())
    _, _, ppv, npv = simulate(counts, 1, 0.1, draws=200_000)
    for curve, draws in [(found.ppv, ppv), (found.npv, npv)]:
        x, y = np.array(curve.x), np.array(curve.y)
        assert np.trapezoid(y[:150], x[:150]) == pytest.approx(np.mean(draws < x[149]), abs=0.005)
    a, b, b2, a2 = np.add(counts, 1)
    p, q = ppv * (npv - 0.9) / (0.1 * (ppv + npv - 1)), npv * (ppv - 0.1) / (0.9 * (ppv + npv - 1))  # the paper's (2.3)
    jacobian = np.abs((ppv - 0.1) * (npv - 0.9) / 0.09 / (ppv + npv - 1) ** 3)
    log_density = stats.beta.logpdf(p, a, b) + stats.beta.logpdf(q, a2, b2) + np.log(jacobian)
    assert len(found.joint.regions) == 5
    for region in found.joint.regions:
        assert np.mean(log_density >= region.log_density) == pytest.approx(region.level, abs=0.006)


def test_the_post_test_band_passes_through_the_predictive_values():
    asked = request((20, 130, 3, 147), prevalence=0.5)
    curve, found = trace(pb.TraceRequest(table=asked), Budget()).positive, weigh(asked, Budget())
    at_half = [np.interp(0.5, curve.before, line) for line in (curve.lower, curve.probability, curve.upper)]
    assert at_half == pytest.approx([found.ppv.lower, found.positive.probability, found.ppv.upper])


def test_bad_columns_are_refused():
    ones = np.ones(3).tobytes()
    with pytest.raises(InvalidInput, match="fn: must hold one double"):
        weigh_tables(pb.WeighTablesRequest(tp=ones, fn=ones[8:], fp=ones, tn=ones), Budget())
    with pytest.raises(InvalidInput, match=r"fp\[2\]: must be a whole number"):
        weigh_tables(pb.WeighTablesRequest(tp=ones, fn=ones, fp=np.array([1, 1, np.nan]).tobytes(), tn=ones), Budget())
    with pytest.raises(LimitExceeded):
        weigh_tables(pb.WeighTablesRequest(tp=bytes(8 * MAX_TABLES + 8)), Budget())
    with pytest.raises(OutOfTime):
        weigh_tables(pb.WeighTablesRequest(tp=ones, fn=ones, fp=ones, tn=ones), Budget(0))


def test_no_tables_give_empty_columns():
    assert weigh_tables(pb.WeighTablesRequest(prevalence=0.1), Budget()).ppv.mean == b""
