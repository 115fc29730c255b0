"""What the client promises in both modes, on a stand-in service."""

import asyncio
import inspect
import itertools
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from indicant.errors import IncoherentError, InputError, LimitError, Problem, UnavailableError
from indicant.transport import Credentials, Services, awaitable
from indicant_api.coherence.v1.coherence_pb2 import RestrictResponse
from service_runtime import errors
from service_runtime.budget import Budget
from service_runtime.service import MAX_MESSAGE_BYTES
from tests import stand_in
from tests.servers import running, wait_for
from tests.stand_in import SECRET, ask, order


@pytest.fixture(scope="module")
def server():
    with running("-m", "tests.stand_in") as started:
        yield started


@pytest.fixture(params=["embedded", "remote"])
def address(request, monkeypatch):
    monkeypatch.setitem(sys.modules, "coherence_service.servicer", stand_in)
    return request.getfixturevalue("server").address if request.param == "remote" else ""


@pytest.fixture
def client(address):
    with closing(Services(coherence=address)) as opened:
        yield opened


def batch(client, texts):
    return [reply.suggestion.split(" ", 1)[1] for reply in client.map(map(order, texts), RestrictResponse)]


def test_bad_input_names_each_place(client):
    with pytest.raises(InputError) as caught:
        ask(client, "raise invalid")
    assert caught.value.problems == (Problem("tp", "must not be negative"), Problem("fn", "is missing"))


@pytest.mark.parametrize("text", ["", " spaces ", "a\nb\r\tc", "100% %41 %", "a\0b", "P(Ä) ≥ 😀"])
def test_any_error_text_arrives_as_it_was(client, text):
    with pytest.raises(InputError) as caught:
        ask(client, f"refuse {text}")
    assert caught.value.problems == (Problem("", text),)


def test_a_flood_of_faults_is_cut_short_and_counted(client):
    for _ in range(20):  # between its soft and hard limits on metadata, gRPC refuses at random
        with pytest.raises(InputError) as caught:
            ask(client, "raise many")
    first, *listed, last = caught.value.problems
    assert first == Problem("a", "≤" * 233 + "...")
    assert listed[0] == Problem("tp[0]", "é" * 40)
    assert str(last) == f"and {5000 - len(listed):,} more"


@pytest.mark.parametrize(
    ("failure", "kind", "text"),
    [
        ("limit", LimitError, "^more than 3 questions$"),
        ("memory", LimitError, "more memory"),
        ("solver", UnavailableError, "failed: the program is too ill-conditioned$"),
        ("bug", UnavailableError, "failed: internal error$"),
    ],
)
def test_failures_become_the_same_exceptions(client, failure, kind, text):
    with pytest.raises(kind, match=text) as caught:
        ask(client, f"raise {failure}")
    assert SECRET not in str(caught.value)


def test_the_message_limit_is_exact(client):
    largest = "x" * (MAX_MESSAGE_BYTES - 5)
    assert order(largest).ByteSize() == MAX_MESSAGE_BYTES
    assert ask(client, largest).endswith(largest)
    with pytest.raises(LimitError, match="16 MiB"):
        ask(client, largest + "x")


def test_the_deadline_stops_the_work(address, tmp_path):
    with closing(Services(coherence=address, timeout=1)) as client, pytest.raises(LimitError, match="deadline"):
        ask(client, f"hold {tmp_path}/a")
    wait_for((tmp_path / "a.stopped").exists)


def test_a_batch_keeps_its_order(client):
    texts = [f"sleep {0.001 * (i * 7 % 11)}" for i in range(40)]
    assert batch(client, texts) == texts
    assert batch(client, []) == []


def test_a_batch_reads_only_a_little_ahead(client):
    numbers = itertools.count()
    with closing(client.map((order(str(number)) for number in numbers), RestrictResponse)) as replies:
        next(replies)
    assert next(numbers) <= 5


def test_leaving_a_batch_cancels_what_is_in_flight(client, tmp_path):
    with closing(client.map(map(order, ["first", f"hold {tmp_path}/a"]), RestrictResponse)) as replies:
        next(replies)
        wait_for((tmp_path / "a").exists)
    wait_for((tmp_path / "a.stopped").exists)
    assert ask(client, "again").endswith("again")


def test_a_failed_chunk_fails_the_batch(client):
    with pytest.raises(LimitError):
        batch(client, ["a", "raise limit", "b"])


def test_a_dozen_threads_share_one_client(client):
    jobs = [[f"sleep 0.00{job}{chunk}" for chunk in range(12)] for job in range(12)]
    with ThreadPoolExecutor(12) as threads:
        assert list(threads.map(lambda texts: batch(client, texts), jobs)) == jobs


def test_operations_can_be_awaited(client):
    awaited = awaitable(ask)

    async def both():
        return await asyncio.gather(awaited(client, "a"), awaited(client, text="b"))

    assert [reply[-1] for reply in asyncio.run(both())] == ["a", "b"]
    assert inspect.iscoroutinefunction(awaited)
    assert awaited.__doc__ == ask.__doc__


def test_cancelling_a_task_cancels_its_call(client, tmp_path):
    async def give_up():
        task = asyncio.create_task(client.run(ask, f"hold {tmp_path}/a"))
        await asyncio.to_thread(wait_for, (tmp_path / "a").exists)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(give_up())
    wait_for((tmp_path / "a.stopped").exists)


def test_a_server_on_the_client_passes_its_budget_down(client, tmp_path):
    with pytest.raises(errors.OutOfTime), client.serving(Budget(0.2)) as bound:
        ask(bound, f"hold {tmp_path}/a")


@pytest.mark.parametrize(
    ("raised", "relayed"),
    [
        (InputError("Test1", "is unknown"), errors.InvalidInput),
        (IncoherentError("lines 2 and 3 conflict"), errors.FailedPrecondition),
        (LimitError("too many"), errors.LimitExceeded),
        (UnavailableError("cannot reach it"), errors.Unavailable),
    ],
)
def test_a_server_on_the_client_relays_its_errors(raised, relayed):
    with pytest.raises(relayed, match=str(raised)), Services().serving(Budget()):
        raise raised


def test_a_server_on_the_client_does_not_pass_a_bug_off_as_an_outage(client):
    with pytest.raises(errors.SolverFailure, match="internal error"), client.serving(Budget()) as bound:
        ask(bound, "raise bug")


def test_a_closed_client_can_be_used_again(client):
    ask(client, "a")
    client.close()
    assert ask(client, "b").endswith("b")


def test_addresses_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("INDICANT_EVIDENCE", "localhost:1, [::1]:2")
    assert Services().addresses == {"evidence": ("localhost:1", "[::1]:2"), "coherence": ()}
    assert Services(evidence="").addresses["evidence"] == ()


@pytest.mark.parametrize("address", ["localhost", "http://localhost:1", "localhost:65536", "localhost:1,", " ", 50051])
def test_a_bad_address_is_refused(address):
    with pytest.raises(InputError, match="evidence: the address must be HOST:PORT"):
        Services(evidence=address)


@pytest.mark.parametrize("timeout", [0, -1, float("nan"), float("inf"), "soon", []])
def test_a_bad_timeout_is_refused(timeout):
    with pytest.raises(InputError, match="timeout: must be above 0"):
        Services(timeout=timeout)


def test_a_token_leaves_the_machine_only_encrypted():
    with pytest.raises(InputError, match="in clear"):
        Credentials(token="t").check_safe_for("elsewhere")
    Credentials(token="t").check_safe_for("[::1]")
    Credentials(token="t", tls=True).check_safe_for("elsewhere")
    Credentials(token="t", allow_plaintext=True).check_safe_for("elsewhere")
    assert SECRET not in repr(Credentials(token=SECRET))


@pytest.mark.parametrize(
    "variables",
    [{"INDICANT_TOKEN": " "}, {"INDICANT_TOKEN_FILE": "absent"}, {"INDICANT_TLS": "maybe"}, {"INDICANT_CERT": "a.pem"}],
)
def test_bad_credentials_are_refused(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError):
        Credentials.from_environment()
