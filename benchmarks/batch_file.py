"""Scoring a file of ten million patients, beside polars reading and writing it. Each run is a process of its own."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.timing import Row, main, race

ROWS = 10_000_000
QUESTIONS = 10
INDICANT = Path(sys.executable).with_name("indicant")
COPY = "import sys, polars; polars.read_csv(sys.argv[1]).write_csv(sys.argv[2])"


def synthetic(size: int, seed: int) -> pl.DataFrame:
    """Yes/no answers that depend on the disease and on a shared severity."""
    draw = np.random.default_rng(seed)
    diseased = draw.random(size) < 0.3
    severity = diseased + draw.normal(0, 0.7, size)
    answers = {f"q{i}": severity * (0.5 + i / 10) + draw.normal(0, 1, size) > 0.5 for i in range(QUESTIONS)}
    words = pl.Series(["no", "yes"])
    return pl.DataFrame({name: words.gather(yes.view(np.uint8)) for name, yes in (answers | {"ill": diseased}).items()})


def write_patients(path: Path, size: int) -> None:
    with path.open("wb") as file:
        for start in range(0, size, 500_000):
            patients = synthetic(500_000, start + 1).drop("ill").with_row_index("id", start)
            patients.write_csv(file, include_header=not start)


def run(*command) -> float:
    """The peak memory of the command, in MB."""
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert not status, command
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def rows():
    with tempfile.TemporaryDirectory() as name:
        records, model, patients, scored = (Path(name, file) for file in ("r.csv", "m.json", "p.csv", "s.csv"))
        synthetic(2000, 0).write_csv(records)
        run(INDICANT, "fit", records, "--disease", "ill=yes", "-o", model)
        score = [INDICANT, "score", model, patients, "--prevalence", "0.3", "--thresholds", "0.1,0.9", "-o", scored]
        write_patients(patients, ROWS // 10)
        tenth, peaks = run(*score), []
        write_patients(patients, ROWS)
        ours, peer = race(
            lambda: peaks.append(run(*score)),
            lambda: run(sys.executable, "-c", COPY, patients, Path(name, "copy.csv")),
            repeats=3,
        )
        assert pl.scan_csv(scored).select(pl.col("probability").count()).collect().item() == ROWS
    workload = f"Score a 10M-row file ({max(peaks):.0f} MB at the peak; {tenth:.0f} MB for 1M rows)"
    yield Row(workload, "polars reading and writing it", ours, peer, 1 / 2)


if __name__ == "__main__":
    main(rows)
