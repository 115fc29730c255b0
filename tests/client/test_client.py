import asyncio
import subprocess
import sys

import pytest

import indicant
from indicant.transport import Services


def test_both_clients_offer_the_same_operations():
    operations = [{name for name in vars(c) if name[0] != "_"} for c in (indicant.Client, indicant.AsyncClient)]
    assert operations[0] == operations[1]
    assert not operations[0] & set(dir(Services))


def test_diagnoses_can_be_awaited_together(addresses, examples):
    profile = indicant.load_profile(examples / "biliary.toml")

    async def gather():
        async with indicant.AsyncClient(**addresses) as client:
            return await asyncio.gather(*(client.diagnose(profile, {"Test1": "+", "Test2": "+"}) for _ in range(12)))

    assert [result.estimate.probability for result in asyncio.run(gather())] == pytest.approx([0.948814] * 12, abs=1e-6)


def test_against_remote_services_the_client_is_thin(addresses, examples):
    program = f"""
import sys, indicant
with indicant.connect(**{addresses!r}) as client:
    client.diagnose(indicant.load_profile("biliary.toml"), {{"Test1": "positive"}})
print(sorted(sys.modules.keys() & {{"scipy", "highspy", "evidence_service", "coherence_service"}}))
"""
    assert subprocess.check_output([sys.executable, "-c", program], cwd=examples, text=True) == "[]\n"
