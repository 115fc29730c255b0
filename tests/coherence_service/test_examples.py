"""The models of the papers and of other tools' test suites, against their reference answers."""

import json
from pathlib import Path

import pytest

from indicant.coherence import bounds, check
from indicant.transport import Services
from tests.coherence_service.audit import Audit

REFERENCES = json.loads((Path(__file__).parents[1] / "references" / "models.json").read_text())


def test_every_example_has_a_reference(examples):
    assert {path.name for path in (examples / "models").glob("*.prob")} == set(REFERENCES)


@pytest.mark.parametrize("name", REFERENCES)
def test_verdict_and_bounds(services, examples, name):
    expected, path = REFERENCES[name], examples / "models" / name
    result = bounds(services, path)
    assert check(services, path).verdict == result.verdict == expected["verdict"]
    assert [[found.lower, found.upper] for found in result.bounds] == [
        pytest.approx(limits, abs=expected["tolerance"]) for limits in expected.get("bounds", [])
    ]
    assert all(found.gap <= 1e-4 for found in result.bounds)


@pytest.mark.parametrize("name", REFERENCES)
def test_reasons(examples, name):
    text = (examples / "models" / name).read_text()
    Audit(text).everything(bounds(Services(), text, explain=True))
