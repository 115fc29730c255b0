"""Capotorti's (2005) section 3.3."""

from dataclasses import replace

import pytest

from indicant.coherence import check, restrict
from indicant.transport import Services
from tests.coherence_service.audit import Audit
from tests.coherence_service.oracle import Range
from tests.coherence_service.random_models import random_model


def test_the_gist_prevalence(services, examples):
    path = examples / "models" / "gist.prob"
    result = restrict(services, path, "P(GIST)")
    assert len(result.pinned) == 10  # the paper's ten programs
    highest = max(result.pinned, key=lambda pinned: pinned.lower)
    assert (highest.pin, highest.lower) == ("P(CD34 | CD117) = 0.7", pytest.approx(0.793, abs=5e-4))
    assert result.intersection.lower == highest.lower
    assert check(services, path.read_text() + result.suggestion).verdict == "coherent"


def test_ranges_with_nothing_in_common(services):
    result = restrict(services, "events A\nP(A) in [0.2, 0.8]", "P(not A)")
    assert [(pinned.lower, pinned.upper) for pinned in result.pinned] == [pytest.approx((x, x)) for x in (0.8, 0.2)]
    assert (result.intersection, result.suggestion) == (None, None)
    assert "no value in common" in str(result)


def test_with_independence(services):
    text = "events A, B\nindependent A, B\nP(A) in [0.4, 0.5]\nP(B) in [0.2, 0.8]"
    found = [
        limit for pinned in restrict(services, text, "P(A and B)").pinned for limit in (pinned.lower, pinned.upper)
    ]
    assert found == pytest.approx([0.08, 0.32, 0.1, 0.4, 0.08, 0.1, 0.32, 0.4], abs=3e-4)


def test_an_incoherent_model_has_only_its_conflict(services, examples):
    result = restrict(services, examples / "models" / "gist-conflict.prob", "P(GIST)")
    assert (result.verdict, result.pinned, result.intersection) == ("incoherent", (), None)


@pytest.mark.parametrize("seed", range(40))
def test_against_the_oracle(seed):
    model = random_model(seed)
    if not model.consistent():
        return
    query = model.queries[0]
    result = restrict(Services(), model.text(), str(query))
    pins = [
        replace(model, statements=(*model.statements, Range(stated.term, limit, limit)))
        for stated in model.statements
        if isinstance(stated, Range) and stated.lower != stated.upper
        for limit in (stated.lower, stated.upper)
        if limit is not None
    ]
    exact = [pinned.bounds(query) for pinned in pins if pinned.consistent()]
    assert [(pinned.lower, pinned.upper) for pinned in result.pinned] == [
        pytest.approx(tuple(map(float, limits)), abs=1e-9) for limits in exact
    ]
    if result.suggestion:
        narrowed = Audit(model.text() + result.suggestion).model()
        assert narrowed.consistent()
        assert narrowed.tightened().keys() == model.tightened().keys()
