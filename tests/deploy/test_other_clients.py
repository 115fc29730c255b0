"""The examples of docs/grpc.md, run as written against real servers."""

import json
import re
import subprocess

import pytest

from tests.servers import ROOT

ENDOMETRIUM = json.loads((ROOT / "tests/references/evidence.json").read_text())["endometrium"]
MODELS = json.loads((ROOT / "tests/references/models.json").read_text())


@pytest.fixture(scope="module")
def run_examples(addresses):
    """What each of the page's blocks in one language prints."""
    page = (ROOT / "docs/grpc.md").read_text()
    page = page.replace("localhost:50051", addresses["evidence"]).replace("localhost:50052", addresses["coherence"])

    def run(language, *interpreter):
        blocks = re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)
        return [subprocess.check_output([*interpreter, block], text=True, cwd=ROOT, timeout=60) for block in blocks]

    return run


def assert_bounds(found, model):
    for bound, expected in zip(found, MODELS[model]["bounds"], strict=True):
        assert [bound["lower"], bound["upper"]] == pytest.approx(expected, abs=1e-9)


def test_grpcurl_gets_the_papers_answers(tool, run_examples):
    tool("grpcurl")
    listing, *replies = run_examples("sh", "bash", "-ec")
    table, screening, health = map(json.loads, replies)
    assert "indicant_api.evidence.v1.EvidenceService\n" in listing
    assert "indicant_api.coherence.v1.CoherenceService\n" in listing
    assert "optional double tp = 1;" in listing
    assert table["positive"]["weight"] == pytest.approx(ENDOMETRIUM["positive_weight"], abs=1e-5)
    assert table["diagnosability"] == pytest.approx(ENDOMETRIUM["diagnosability"], abs=1e-5)
    assert_bounds(screening["bounds"], "screening.prob")
    assert health == {"status": "SERVING"}


def test_node_gets_the_papers_answers(tool, run_examples):
    if subprocess.run([tool("node"), "-e", "require('@grpc/grpc-js')"], capture_output=True, cwd=ROOT).returncode:
        pytest.skip("needs the npm package @grpc/grpc-js; `source .ci/tools` installs it")
    (printed,) = run_examples("js", "node", "-e")
    weight, bounds = map(json.loads, printed.splitlines())
    assert weight == pytest.approx(ENDOMETRIUM["positive_weight"], abs=1e-5)
    assert_bounds(bounds, "asbestosis-exchangeable.prob")
