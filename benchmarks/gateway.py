"""How soon CDS Hooks cards arrive when eight callers each send one signed call after another."""

import json
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.timing import Row, main
from tests.client.ehr.gateway.calling import ISSUER, PUBLIC_URL, bearer, connect, gateway, write_keys
from tests.client.ehr.synthetic import NEGATIVE, POSITIVE, TESTS, bundle, hook_call, observation

CALLERS, CALLS, QUESTIONS, RECORDS = 8, 125, 10, 5000
AIM_SECONDS = 0.1


def write_profile(folder: Path, name: str, studied_together: int, random: np.random.Generator) -> Path:
    """Some questions come from one study's records, where they depend on each other; the rest have a table each."""
    diseased = random.random(RECORDS) < 0.4
    severity = 1.5 * diseased + random.normal(size=RECORDS)
    answers = severity[:, None] * random.uniform(0.3, 1.2, QUESTIONS) + random.normal(size=(RECORDS, QUESTIONS)) > 0.7
    names = [f"Q{number}" for number in range(QUESTIONS)]
    table = np.column_stack([diseased, answers[:, :studied_together]])
    np.savetxt(
        folder / f"{name}.csv", table, "%d", ",", header=",".join(["ill", *names[:studied_together]]), comments=""
    )
    lines = ['disease = "Ill"', "prevalence = 0.3", "thresholds = [0.05, 0.9]"]
    lines += ["[[study]]", f'records = "{name}.csv"', 'disease = "ill=1"']
    for question, column in zip(names[studied_together:], answers.T[studied_together:], strict=True):
        counts = np.bincount(2 * diseased + column)
        lines += ["[[study]]", f'question = "{question}"', *map("{} = {}".format, ("tn", "fp", "fn", "tp"), counts)]
    lines += [f'[question.{question}]\ncodes = ["{TESTS}|{question}"]' for question in names]
    (folder / f"{name}.toml").write_text("\n".join(lines))
    return folder / f"{name}.toml"


def patient(random: np.random.Generator) -> bytes:
    """One to ten questions answered, each by one to three dated results."""
    results = [
        observation(POSITIVE if random.random() < 0.5 else NEGATIVE, f"2025-06-0{day + 1}", f"Q{q}", id=f"{q}-{day}")
        for q in random.permutation(QUESTIONS)[: random.integers(1, QUESTIONS + 1)]
        for day in range(random.integers(1, 4))
    ]
    return json.dumps(hook_call(bundle(*results))).encode()


def latencies(server, name: str, random: np.random.Generator) -> list[float]:
    def caller(calls):
        seconds = []
        with closing(connect(server)) as connection:
            for body, token in calls:
                start = time.perf_counter()
                connection.request("POST", f"/cds-services/{name}", body, token)
                reply = connection.getresponse().read()
                seconds.append(time.perf_counter() - start)
                assert reply.startswith(b'{"cards":[{'), reply
        return seconds

    work = [[(patient(random), bearer(f"/{name}")) for _ in range(CALLS)] for _ in range(CALLERS)]
    with ThreadPoolExecutor(CALLERS) as threads:
        return [taken for seconds in threads.map(caller, work) for taken in seconds]


def rows():
    random = np.random.default_rng(8)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        profiles = {"one study": write_profile(folder, "one", 10, random)}
        profiles["eight studies"] = write_profile(folder, "eight", 3, random)
        trust = ["--issuer", ISSUER, write_keys(folder / "keys.json"), "--public-url", PUBLIC_URL]
        with gateway(*profiles.values(), *trust) as server:
            for label, path in profiles.items():
                slow = statistics.quantiles(latencies(server, path.stem, random), n=100)[98]
                workload = f"99th percentile of cards, {CALLERS} callers, {QUESTIONS} questions from {label}"
                yield Row(workload, "The aim", slow, AIM_SECONDS, 1)


if __name__ == "__main__":
    main(rows)
