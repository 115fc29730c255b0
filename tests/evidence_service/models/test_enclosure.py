import numpy as np
import pytest
from scipy.stats import beta

from tests.evidence_service.models.calls import BILIARY, DISEASED, FULL, HEALTHY, LEARNED, NONE, enclose, fit, table


def assert_rounded_outwards(node, intervals, *settings, level=0.95):
    limits = np.array([beta.interval(1 - (1 - level) / intervals, *parameters) for parameters in settings])
    for found, exact, side in (node.interval.lower, limits.min(), -1), (node.interval.upper, limits.max(), 1):
        assert 0 <= side * (found - exact) <= 0.01 * min(exact, 1 - exact)
        assert len(f"{min(found, 1 - found):.6e}".split("e")[0].rstrip("0")) <= 4


def test_a_trees_nodes_share_the_level(services):
    nodes = enclose([fit(**BILIARY).model], services)
    posteriors = [(48, 6), (12, 38), (28.5, 12.5), (2.5, 9.5), (1.5, 4.5), (2.5, 35.5)]
    assert [dict(node.given) for node in nodes] == [{}, {}, {"Q0": "1"}, {"Q0": "1"}, {"Q0": "2"}, {"Q0": "2"}]
    assert [(node.answer, node.diseased) for node in nodes] == [("1", True), ("1", False)] * 3
    for node, posterior in zip(nodes, posteriors, strict=True):
        assert_rounded_outwards(node, 6, posterior)


@pytest.mark.parametrize("dependence", [NONE, LEARNED])
def test_other_models_give_margins_from_all_who_answered(dependence):
    nodes = enclose([fit(**BILIARY, dependence=dependence).model], level=0.9)
    for node, posterior in zip(nodes, [(48, 6), (12, 38), (30, 17), (5, 45)], strict=True):
        assert not node.given
        assert_rounded_outwards(node, 4, posterior, level=0.9)


def test_settings_are_all_covered_and_every_study_and_answer_counts():
    ranges = fit([[1, 2, 3] * 2], [DISEASED] * 3 + [HEALTHY] * 3, [70, 7, 8, 15, 27, 108]).model
    nodes = enclose([[table("A", 90, 10, 5, 95), table("A", 30, 30, 9, 41)], ranges])
    assert len(nodes) == 8
    assert_rounded_outwards(nodes[0], 8, (91, 11), (31, 31))
    assert_rounded_outwards(nodes[3], 8, (7 + 2 / 3, 78 + 4 / 3))


def test_limits_near_the_ends_keep_their_digits_or_reach_the_end():
    sure, rare = enclose([table("A", 1e9, 0, 30, 1e9)])
    assert 1 - 1e-8 < sure.interval.lower < sure.interval.upper < 1
    assert_rounded_outwards(rare, 2, (31, 1e9 + 1))
    sure, never = enclose([fit([[1, 2]], [DISEASED, HEALTHY], [50, 50], prior=0.05).model])
    assert (sure.interval.upper, never.interval.lower) == (1, 0)
    assert not enclose([])


def test_a_deep_tree_ends_in_margins():
    nodes = enclose([fit([[1, 2]] * 12, [DISEASED, HEALTHY], dependence=FULL).model])
    assert len(nodes) == 2 * (1023 + 2)
    assert [(node.question, len(node.given)) for node in nodes[-6::2]] == [("Q9", 9), ("Q10", 0), ("Q11", 0)]
