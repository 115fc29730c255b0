import numpy as np
import pytest
from scipy import stats

from evidence_service.comparison.handler import MAX_PAIRED_QUESTIONS, compare
from indicant_api.evidence.v1 import comparison_pb2 as pb
from service_runtime.budget import Budget
from service_runtime.errors import InvalidInput

YES_NO = ["positive", "negative"]
BOTH = [(1, 1), (1, 2), (2, 1), (2, 2)]


def compared(patterns, diseased, healthy, answers=None):
    """Questions Q0, Q1, ... from patterns of answer codes, and the patients of each state who had them."""
    answers = answers or [YES_NO] * len(patterns[0])
    design = {
        "questions": [{"name": f"Q{index}", "answers": known} for index, known in enumerate(answers)],
        "states": {"column": "state", "diseased": ["ill"], "healthy": ["well"]},
    }
    records = {
        "answers": [bytes(column) * 2 for column in zip(*patterns, strict=True)],
        "states": bytes([2] * len(patterns) + [1] * len(patterns)),
        "counts": np.array([*diseased, *healthy], dtype=float).tobytes(),
    }
    return compare(iter([pb.CompareRequest(design=design, records=records)]), Budget())


def divergences(p, q):
    return ((p - q) * np.log(p / q)).sum(-1)


def test_the_two_biliary_tests_against_the_paper_and_a_simulation():
    diseased, healthy = [28, 12, 1, 4], [2, 9, 2, 35]  # Pereira and Pericchi (1990), Table 2 and section 4.3
    found = compared(BOTH, diseased, healthy)
    assert [question.diagnosability.mean for question in found.questions] == pytest.approx(
        [2.050171, 1.586362], abs=1e-6
    )
    random = np.random.default_rng(5)
    p, q = (random.dirichlet(np.add(cells, 0.5), 400_000).reshape(-1, 2, 2) for cells in (diseased, healthy))
    wins = (
        divergences(p.sum(2), q.sum(2)) > divergences(p.sum(1), q.sum(1)),
        p[:, 0, 1] > p[:, 1, 0],
        q[:, 1, 0] > q[:, 0, 1],
    )
    (pair,) = found.pairs
    assert (pair.first, pair.second, pair.paired) == ("Q0", "Q1", 93)
    assert [pair.diagnosability, pair.sensitivity, pair.specificity] == pytest.approx(np.mean(wins, 1), abs=0.006)
    assert found == compared(BOTH, diseased, healthy) and not found.remarks


def test_pairing_sharpens_a_comparison_that_separate_groups_leave_open():
    paired = compared(BOTH, [70, 6, 0, 24], [20, 0, 0, 80]).pairs[0]
    apart = compared([(1, 0), (2, 0), (0, 1), (0, 2)], [76, 24, 70, 30], [20, 80, 20, 80])
    grid = np.linspace(0, 1, 2001)
    separate = np.trapezoid(stats.beta.pdf(grid, 77, 25) * stats.beta.cdf(grid, 71, 31), grid)
    assert apart.pairs[0].sensitivity == pytest.approx(separate, abs=0.008)
    assert paired.sensitivity > 0.99 and paired.specificity == pytest.approx(0.5)
    assert apart.pairs[0].paired == 0 and "did not answer every question" in apart.remarks[0]


def test_a_question_with_three_answers_has_no_sensitivity():
    found = compared([(1, 1), (2, 2), (3, 2)], [70, 7, 8], [15, 27, 108], [["low", "middle", "high"], YES_NO])
    assert {question.question: question.HasField("sensitivity") for question in found.questions} == {
        "Q0": False,
        "Q1": True,
    }
    assert not found.pairs[0].HasField("sensitivity")


def test_a_question_that_only_one_state_answered_cannot_win_on_its_prior():
    found = compared([(1, 1), (2, 1), (1, 0), (2, 0)], [60, 40, 0, 0], [0, 0, 45, 55])
    assert [question.question for question in found.questions] == ["Q0", "Q1"]
    assert not found.pairs and "Q1" in found.remarks[-1]


def test_pairs_are_limited_to_the_best_questions():
    count = MAX_PAIRED_QUESTIONS + 1
    patterns = [[1 + (question < cut) for question in range(count)] for cut in range(count + 1)]
    found = compared(patterns, 1e6 * np.arange(1, count + 2) ** 2, [1e6] * (count + 1))
    assert (len(found.questions), len(found.pairs)) == (count, 190) and "20 best" in found.remarks[-1]


def test_an_empty_stream_is_refused():
    with pytest.raises(InvalidInput):
        compare(iter([]), Budget())
