"""A real server process with a stand-in service: what it tells operators, and how it takes load and stops."""

import json
import os
import queue
import signal
import subprocess
import sys
import urllib.request
from contextlib import ExitStack

import grpc
import pytest
from google.rpc.error_details_pb2 import RetryInfo
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from grpc_status import rpc_status
from prometheus_client.parser import text_string_to_metric_families

from service_runtime.probe import is_serving
from service_runtime.service import MAX_MESSAGE_BYTES
from tests.servers import ROOT, running, wait_for
from tests.stand_in import SECRET, order

RESTRICT = "/indicant_api.coherence.v1.CoherenceService/Restrict"
SMALL = ["-m", "tests.stand_in", "--workers", 2, "--queue", 1, "--metrics-port", 0, "--health-port", 0]


@pytest.fixture(scope="module")
def server():
    with running(*SMALL) as started:
        yield started


@pytest.fixture
def start():
    """Starts a call as a bare gRPC client would, with none of our client's care, and gives its future."""
    with ExitStack() as channels:

        def started(server, request, **options):
            channel = channels.enter_context(grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]))
            method = channel.unary_unary(RESTRICT)
            return method.future(order(request).SerializeToString() if isinstance(request, str) else request, **options)

        yield started


def metric(server, name, **labels):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://127.0.0.1:{server.listening['metrics_port']}/metrics") as page:
        samples = [each for family in text_string_to_metric_families(page.read().decode()) for each in family.samples]
    return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())


def test_it_listens_on_loopback_and_describes_itself(server):
    assert server.listening["host"] == "127.0.0.1"
    with grpc.insecure_channel(server.address) as channel:
        listed = ProtoReflectionDescriptorDatabase(channel).get_services()
    assert {"indicant_api.coherence.v1.CoherenceService", "grpc.health.v1.Health"} <= set(listed)


def test_a_call_is_logged_and_counted_under_its_request_id(server, start):
    counted = {"method": "CoherenceService/Restrict", "code": "OK"}
    before = metric(server, "indicant_calls_total", **counted)
    call = start(server, "a", metadata=[("x-request-id", "ward-7.12")])
    assert ("x-request-id", "ward-7.12") in call.trailing_metadata()
    assert server.log("call")[-1].items() >= {"request_id": "ward-7.12", **counted}.items()
    assert metric(server, "indicant_calls_total", **counted) == before + 1
    assert metric(server, "indicant_call_seconds_count") == metric(server, "indicant_calls_total")


def test_nothing_from_a_request_reaches_the_log(server, start):
    odd_id = [("x-request-id", f'"{SECRET}" for Test1')]
    calls = [start(server, request, metadata=odd_id) for request in (SECRET, "raise bug", b"\xff" + SECRET.encode())]
    assert [call.code().name for call in calls] == ["OK", "INTERNAL", "INVALID_ARGUMENT"]
    assert SECRET not in server.output() + str([(call.details(), call.trailing_metadata()) for call in calls])
    lines = [json.loads(line) for line in server.output().splitlines()]
    (fault,) = [line for line in lines if line["level"] == "error"]
    assert fault["exception"] == "KeyError"
    assert "stand_in.py" in fault["stack"][-1]


def test_a_message_over_the_limit_is_refused(server, start):
    assert start(server, "x" * MAX_MESSAGE_BYTES).code() == grpc.StatusCode.RESOURCE_EXHAUSTED


def test_overload_is_refused_while_health_answers_and_then_passes(server, start, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    held = [start(server, f"hold {file}") for file in (first, second)]
    wait_for(lambda: first.exists() and second.exists())
    waiting = start(server, "a")
    wait_for(lambda: metric(server, "indicant_calls_admitted") == 3)

    for refused in [start(server, "b") for _ in range(30)]:
        assert refused.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        assert rpc_status.from_call(refused).details[0].Is(RetryInfo.DESCRIPTOR)
    assert is_serving(server.address)
    assert not waiting.done()

    first.unlink()
    assert waiting.code() == start(server, "c").code() == grpc.StatusCode.OK
    second.unlink()
    assert [call.code() for call in held] == [grpc.StatusCode.OK] * 2


def test_cancelling_stops_the_work_and_frees_its_place(server, start, tmp_path):
    call = start(server, f"hold {tmp_path}/a")
    wait_for((tmp_path / "a").exists)
    call.cancel()
    wait_for((tmp_path / "a.stopped").exists)
    wait_for(lambda: metric(server, "indicant_calls_admitted") == 0)


def test_a_call_without_a_deadline_gets_the_servers(start, tmp_path):
    with running(*SMALL, env={"INDICANT_MAX_SECONDS": "1"}) as server:
        assert start(server, f"hold {tmp_path}/a").code() == grpc.StatusCode.DEADLINE_EXCEEDED
        assert (tmp_path / "a.stopped").exists()

        with grpc.insecure_channel(server.address) as channel:
            never_sent = queue.SimpleQueue()
            stalled = channel.stream_unary(RESTRICT).future(iter(never_sent.get, None))
            assert stalled.exception(60).code() == grpc.StatusCode.CANCELLED
            never_sent.put(None)
        wait_for(lambda: metric(server, "indicant_calls_admitted") == 0)


def test_draining_finishes_running_calls_and_takes_no_new_ones(start, tmp_path):
    with running(*SMALL) as server:
        environment = {**os.environ, "INDICANT_HEALTH_PORT": str(server.listening["health_port"])}
        probe = [sys.executable, "-m", "service_runtime.probe"]
        assert subprocess.call(probe, env=environment) == 0
        call = start(server, f"hold {tmp_path}/a")
        wait_for((tmp_path / "a").exists)

        server.process.send_signal(signal.SIGTERM)
        wait_for(lambda: start(server, "b").code() == grpc.StatusCode.UNAVAILABLE)
        assert subprocess.call(probe, env=environment) == 1
        (tmp_path / "a").unlink()
        assert call.code() == grpc.StatusCode.OK
        assert server.process.wait(30) == 0
        assert server.log()[-1]["event"] == "stopped"


def test_draining_gives_up_on_a_call_that_outlasts_it(start, tmp_path):
    with running(*SMALL, "--drain-seconds", 0) as server:
        call = start(server, f"hold {tmp_path}/a")
        wait_for((tmp_path / "a").exists)
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(30) == 0
        assert call.code() == grpc.StatusCode.UNAVAILABLE


@pytest.mark.parametrize("option", ["--port", "--health-port", "--metrics-port"])
def test_a_taken_port_stops_the_start(server, option):
    command = [sys.executable, "-m", "tests.stand_in", option, str(server.port)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60, cwd=ROOT)
    assert result.returncode == 2
    assert "cannot listen on 127.0.0.1" in result.stderr
    assert "Traceback" not in result.stderr
