"""Replicas that share the work, fail, are overloaded or are not there."""

import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from indicant.errors import LimitError, UnavailableError
from indicant.transport import Services, remote
from indicant_api.coherence.v1.coherence_pb2 import RestrictResponse
from tests.servers import running, wait_for
from tests.stand_in import ask, order


@pytest.fixture(scope="module")
def replicas():
    with running("-m", "tests.stand_in") as first, running("-m", "tests.stand_in") as second:
        yield first, second


@pytest.fixture
def unused_address():
    """Ours for the test, with nothing listening."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


def over(*servers):
    return closing(Services(coherence=",".join(server.address for server in servers)))


def answerer(reply):
    return int(reply.split()[0])


def test_calls_take_turns_over_the_replicas(replicas):
    with over(*replicas) as client:
        shares = Counter(answerer(ask(client, "a")) for _ in range(10))
    assert shares == {server.process.pid: 5 for server in replicas}


def test_calls_avoid_a_busy_replica(replicas, tmp_path):
    with over(*replicas) as client, ThreadPoolExecutor() as threads:
        held = threads.submit(ask, client, f"hold {tmp_path}/a")
        wait_for((tmp_path / "a").exists)
        answerers = {answerer(ask(client, "a")) for _ in range(10)}
        (tmp_path / "a").unlink()
        assert answerers == {server.process.pid for server in replicas} - {answerer(held.result())}


def test_a_batch_survives_the_death_of_a_replica(replicas):
    texts, answers = [f"sleep 0.01{number:03}" for number in range(100)], []
    with running("-m", "tests.stand_in") as doomed, over(replicas[0], doomed) as client:
        for reply in client.map(map(order, texts), RestrictResponse):
            answers.append(reply.suggestion.split(" ", 1))
            if answerer(reply.suggestion) == doomed.process.pid:
                doomed.process.kill()
    assert [text for _, text in answers] == texts
    assert len({pid for pid, _ in answers}) == 2


def test_an_overloaded_server_is_tried_again_for_a_while(tmp_path, monkeypatch):
    with (
        running("-m", "tests.stand_in", "--workers", 1, "--queue", 0) as server,
        over(server) as client,
        ThreadPoolExecutor() as threads,
    ):
        threads.submit(ask, client, f"hold {tmp_path}/a")
        wait_for((tmp_path / "a").exists)
        with monkeypatch.context() as patch, pytest.raises(LimitError, match="overloaded"):
            patch.setattr(remote, "PAUSES", (0, 0))
            ask(client, "a")
        patient = threads.submit(ask, client, "b")
        wait_for(lambda: len(server.log("call")) > 2)
        (tmp_path / "a").unlink()
        assert patient.result().endswith("b")


@pytest.mark.parametrize("failure", ["limit", "bug"])
def test_a_failure_that_will_not_pass_is_not_tried_again(replicas, failure):
    before = len(replicas[0].log("call"))
    with over(replicas[0]) as client, pytest.raises((LimitError, UnavailableError)):
        ask(client, f"raise {failure}")
    assert len(replicas[0].log("call")) == before + 1


def test_an_absent_service_gives_one_clear_message(cli, examples, unused_address):
    result = cli("check", examples / "models/screening.prob", "--coherence", unused_address)
    assert result.returncode == 3
    (message,) = (result.stdout + result.stderr).splitlines()
    assert message.endswith(f"cannot reach the coherence service at {unused_address}: nothing is listening there")


def test_a_short_timeout_does_not_hide_that_the_service_is_absent(unused_address):
    with (
        closing(Services(coherence=unused_address, timeout=1)) as client,
        pytest.raises(UnavailableError, match="nothing is listening"),
    ):
        ask(client, "a")


def test_a_proxy_is_not_used_for_loopback(replicas, unused_address, monkeypatch):
    monkeypatch.setenv("grpc_proxy", f"http://{unused_address}")
    with over(replicas[0]) as client:
        assert ask(client, "a").endswith("a")
