"""`indicant serve`, and what the real services let out through their logs, errors and imports."""

import signal
import subprocess
import sys

import pytest

import indicant
from indicant.errors import InputError
from indicant.transport import Services
from indicant_api.evidence.v1.patients_pb2 import AssessRequest, AssessResponse, Study
from tests.servers import ROOT, running

SECRET = "hiv-4711"


@pytest.fixture(scope="module")
def both():
    with running("-m", "indicant", "serve") as server:
        yield server


def python(script, *arguments):
    return [sys.executable, "-c", script, *arguments]


def test_one_process_serves_both(both, examples):
    profile, findings = indicant.load_profile(examples / "biliary.toml"), {"Test1": "positive"}
    with indicant.connect(evidence=both.address, coherence=both.address) as remote, indicant.connect() as embedded:
        assert remote.diagnose(profile, findings) == embedded.diagnose(profile, findings)
    assert {line["method"].split("/")[0] for line in both.log("call")} == {"EvidenceService", "CoherenceService"}


def test_a_word_chooses_one_service():
    with running("-m", "indicant", "serve", "coherence") as server:
        assert server.listening["services"] == ["indicant_api.coherence.v1.CoherenceService"]


def test_no_patient_value_is_in_any_log_or_error(both, examples):
    with indicant.connect(evidence=both.address, coherence=both.address) as client:
        study = Study(
            name="a",
            settings=[client.fit(examples / "biliary.csv", disease="state=intrahepatic", count="children").message],
        )
        client.bounds(f'events "{SECRET}"', [f'P("{SECRET}")'])
        services, policy = Services(evidence=both.address), {"prevalence": {"lower": 0.3, "upper": 0.3}}
        mistakes = [
            lambda: services.call(
                AssessRequest(studies=[study], policy=policy, findings={"Test1": SECRET}), AssessResponse
            ),
            lambda: services.call(
                AssessRequest(studies=[study], policy=policy, findings={SECRET: "positive"}), AssessResponse
            ),
            lambda: client.bounds("events D\nvariable T in {a, b}", [f'P(D | T is "{SECRET}")']),
            lambda: client.bounds(f'events D, "{SECRET}"\nalways not "{SECRET}"', [f'P(D | "{SECRET}")']),
        ]
        for mistake in mistakes:
            with pytest.raises(InputError) as caught:
                mistake()
            assert SECRET not in str(caught.value)
    assert [line["code"] for line in both.log("call")[-4:]] == ["INVALID_ARGUMENT"] * 4
    assert SECRET not in both.output()


def test_each_mode_imports_only_what_it_needs(both):
    script = """
import sys, indicant
client = indicant.connect(evidence=sys.argv[1], coherence=sys.argv[1])
client.weigh(tp=1, fn=2, fp=3, tn=4), client.bounds("events A", ["P(A)"])
print(*sorted({"grpc", "highspy", "scipy"} & set(sys.modules)))
"""
    assert subprocess.check_output(python(script, ""), text=True) == "highspy scipy\n"
    assert subprocess.check_output(python(script, both.address), text=True) == "grpc\n"


@pytest.mark.parametrize("remote", [False, True])
def test_ctrl_c_stops_a_hard_model(both, remote):
    script = """
import os, signal, sys, threading, indicant
from tests.hard_models import clauses
client = indicant.connect(coherence=sys.argv[1])
client.check("events A\\nP(A) = 0.5")
model = clauses(0, events=100, statements=400)
threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
client.check(model, seconds=250)
"""
    result = subprocess.run(python(script, both.address if remote else ""), capture_output=True, cwd=ROOT, timeout=60)
    assert result.returncode == -signal.SIGINT
