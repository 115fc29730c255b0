"""The whole service against the exact oracle. For a longer run, give the first seed and the one to stop at:

python -m tests.coherence_service.test_random_models 0 5000
"""

import sys
from collections import Counter

import pytest

from indicant.coherence import bounds
from indicant.transport import Services
from tests.coherence_service.audit import Audit
from tests.coherence_service.random_models import random_model


def examine(seed):
    model = random_model(seed)
    result = bounds(Services(coherence=""), model.text(), explain=True)
    assert result.verdict == model.verdict()
    if result.verdict != "incoherent":
        exact = [float(limit) for query in model.queries for limit in model.bounds(query)]
        assert [limit for found in result.bounds for limit in (found.lower, found.upper)] == pytest.approx(
            exact, abs=1e-9
        )
        assert {row.line: (row.lower, row.upper) for row in result.tightened} == {
            line: pytest.approx(tuple(map(float, limits)), abs=1e-9) for line, limits in model.tightened().items()
        }
    Audit(model.text()).everything(result)
    return result.verdict


@pytest.mark.parametrize("seed", range(150))
def test_verdict_bounds_and_reasons(seed):
    examine(seed)


if __name__ == "__main__":
    verdicts = Counter()
    for seed in range(*map(int, sys.argv[1:])):
        try:
            verdicts[examine(seed)] += 1
        except Exception as error:
            verdicts["FAILED"] += 1
            print(f"seed {seed}: {error!r}", flush=True)
    print(dict(verdicts))
    sys.exit("FAILED" in verdicts)
