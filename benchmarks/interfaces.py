"""What gRPC and the command line add to the work itself, against the floors that Python sets."""

import itertools
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import numpy as np

import indicant
from benchmarks.timing import Row, main, race
from tests.hard_models import clauses
from tests.servers import ROOT, running

ECHO_SERVER = """
import concurrent.futures, grpc, json
server = grpc.server(concurrent.futures.ThreadPoolExecutor(8))
methods = {"Echo": grpc.unary_unary_rpc_method_handler(lambda request, context: request)}
server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("Floor", methods)])
port = server.add_insecure_port("127.0.0.1:0")
server.start()
print(json.dumps({"event": "listening", "host": "127.0.0.1", "ports": [port]}), flush=True)
server.wait_for_termination()
"""


def latency_rows():
    """Every call has other counts or findings than the last. The timings include the client's own work."""
    random = np.random.default_rng(1)
    tables = (
        dict(zip(["tp", "fn", "fp", "tn"], row, strict=True)) for row in random.integers(0, 400, (999, 4)).tolist()
    )
    answers = itertools.product(["positive", "negative"], repeat=2)
    patients, others = itertools.tee(itertools.cycle({"Test1": first, "Test2": second} for first, second in answers))
    profile = indicant.load_profile(ROOT / "examples/biliary.toml")
    with (
        running("-c", ECHO_SERVER) as floor,
        running("-m", "evidence_service") as evidence,
        running("-m", "coherence_service") as coherence,
        grpc.insecure_channel(floor.address, [("grpc.enable_http_proxy", 0)]) as channel,
        indicant.connect(evidence=evidence.address, coherence=coherence.address) as client,
    ):
        echo = channel.unary_unary("/Floor/Echo")
        bare, table, diagnosis, remodelled = race(
            lambda: echo(b"x" * 40),
            lambda: client.weigh(**next(tables)),
            lambda: client.diagnose(profile, next(patients)),
            lambda: client.diagnose(profile, next(others), prevalence=round(random.uniform(0.05, 0.9), 3)),
            repeats=500,
        )
    yield Row("One table over gRPC, median", "A bare Python echo call", table, bare, 1 / 4)
    yield Row("`diagnose` on a loaded profile over gRPC, median", "A bare Python echo call", diagnosis, bare, 1 / 20)
    yield Row("The same with a new prevalence in each call", "A bare Python echo call", remodelled, bare, 1 / 20)


def replica_rows():
    """Each model is new, so no server has it ready."""
    models = (clauses(seed, events=8, statements=16) for seed in itertools.count())

    def solve(client, batch):
        with ThreadPoolExecutor(4) as callers:
            list(callers.map(lambda model: client.bounds(model, ["P(E0 | E1)"], ask_only=True), batch))

    with (
        running("-m", "coherence_service") as alone,
        running("-m", "coherence_service") as first,
        running("-m", "coherence_service") as second,
        indicant.connect(coherence=alone.address) as one,
        indicant.connect(coherence=f"{first.address},{second.address}") as two,
    ):
        batches = [list(itertools.islice(models, 60)) for _ in range(5)]
        for_two, for_one = iter(batches), iter(batches)
        pair, single = race(lambda: solve(two, next(for_two)), lambda: solve(one, next(for_one)))
    yield Row("60 solver-bound calls on two replicas", "One replica", pair, single, 1.7)


def process_rows(cache):
    """Both sides keep their bytecode in `cache`, as installed packages would beside their sources."""
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": cache}

    def process(*command):
        return lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=ROOT, env=environment)

    command = Path(sys.executable).with_name("indicant")
    for arguments, library in [
        (["weigh", "--tp=20", "--fn=130", "--fp=3", "--tn=147", "--prevalence=0.1"], "scipy.special"),
        (["bounds", "examples/models/asbestosis-exchangeable.prob"], "highspy"),
    ]:
        floor = process(sys.executable, "-c", f"import grpc, numpy, {library}")
        seconds = race(process(command, *arguments), floor, repeats=9)
        yield Row(
            f"`indicant {arguments[0]}`, whole process", f"Importing grpc, numpy and {library}", *seconds, 1 / 1.5
        )
    helped, started = race(process(command, "--help"), process(sys.executable, "-c", ""), repeats=9)
    yield Row("`indicant --help`", "Starting Python, plus 150 ms", helped, started + 0.15, 1)


def rows():
    yield from latency_rows()
    yield from replica_rows()
    with tempfile.TemporaryDirectory() as cache:
        yield from process_rows(cache)


if __name__ == "__main__":
    main(rows)
