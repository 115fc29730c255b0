"""A coherence server on loopback under ten times the load that it can serve, and after a missed deadline.

This prints measurements, not ratios, so it runs by itself: `python -m benchmarks.overload`. It takes three minutes.
"""

import itertools
import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import grpc
import psutil

from benchmarks.timing import duration, race
from indicant_api.coherence.v1.coherence_pb2 import BoundsRequest
from indicant_api.coherence.v1.coherence_pb2_grpc import CoherenceServiceStub
from service_runtime.probe import is_serving
from tests.hard_models import clauses
from tests.servers import running

ROUNDS, ROUND_SECONDS, DEADLINE, HARD_EVERY = 15, 8, 2, 20
HARD = [clauses(seed, events=100, statements=400) for seed in range(10)]
EASY = [clauses(seed, events=8, statements=16) for seed in range(200)]
_numbers = itertools.count()


def request(models):
    """A comment makes each text new, so that no server has it ready."""
    number = next(_numbers)
    return BoundsRequest(model=f"{models[number % len(models)]}\n# {number}", ask=["P(E0 | E1)"], ask_only=True)


def capacity(stub):
    """Easy calls a second."""
    with ThreadPoolExecutor(4) as callers:
        (seconds,) = race(lambda: list(callers.map(lambda _: stub.Bounds(request(EASY)), range(40))), repeats=3)
    return 40 / seconds


def flood(stub, rate):
    """Offer calls at a steady rate for one round. Gives each call's code and seconds."""
    outcomes, calls, start = [], [], time.perf_counter()
    for number in range(int(rate * ROUND_SECONDS)):
        time.sleep(max(0, start + number / rate - time.perf_counter()))
        sent = time.perf_counter()
        calls.append(stub.Bounds.future(request(EASY if number % HARD_EVERY else HARD), timeout=DEADLINE))
        calls[-1].add_done_callback(lambda call, at=sent: outcomes.append((call.code().name, time.perf_counter() - at)))
    for call in calls:
        call.code()
    return outcomes


def report_round(stub, server, rate):
    checks = []
    with ThreadPoolExecutor(1) as thread:
        load = thread.submit(flood, stub, rate)
        while not load.done():
            start = time.perf_counter()
            assert is_serving(server.address), "a health check failed"
            checks.append(time.perf_counter() - start)
            time.sleep(0.2)
    refusals = [seconds for code, seconds in load.result() if code == "RESOURCE_EXHAUSTED"]
    print(
        dict(Counter(code for code, _ in load.result())),
        f"median refusal {duration(statistics.median(refusals))}, slowest health check {duration(max(checks))},",
        f"{psutil.Process(server.process.pid).memory_info().rss / 2**20:.0f} MiB",
    )


def seconds_until_idle(stub, server):
    """From a 100 ms deadline on a hard model until the server's CPU time stops growing."""
    process, deadline = psutil.Process(server.process.pid), time.perf_counter() + 0.1
    stub.Bounds.future(request(HARD), timeout=0.1).code()
    used, last_busy = sum(process.cpu_times()[:2]), deadline
    while time.perf_counter() < last_busy + 0.5:
        time.sleep(0.02)
        if (now := sum(process.cpu_times()[:2])) > used:
            used, last_busy = now, time.perf_counter()
    return last_busy - deadline


if __name__ == "__main__":
    with (
        running("-m", "coherence_service") as server,
        grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel,
    ):
        stub = CoherenceServiceStub(channel)
        served = capacity(stub)
        print(f"Serves {served:.0f} calls a second. Offering {10 * served:.0f}, one in {HARD_EVERY} of them hard:")
        for _ in range(ROUNDS):
            report_round(stub, server, 10 * served)
        print(f"Afterwards it serves {capacity(stub):.0f} calls a second.")
        idle = max(seconds_until_idle(stub, server) for _ in range(5))
        print(f"After a 100 ms deadline it is idle within {duration(idle)}, at worst of five.")
