"""Every command, and so every call of the two services, on a tiny, a usual and a ten-times input.

Each is timed in a running program with the services embedded and then over gRPC, and as a whole process. Every run
has new inputs, so that nothing is answered from a cache. The first argument is the seed.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import polars as pl
from click.testing import CliRunner

import indicant
from benchmarks import families
from benchmarks.cohorts import Population, frame
from benchmarks.timing import duration, race
from indicant.cli import main as command_line
from tests.servers import running

CELLS = ("tp", "fn", "fp", "tn")


def table(random, patients):
    return " ".join(f"--{cell} {random.integers(patients // 2)}" for cell in CELLS)


def tables(random, count):
    pl.DataFrame({cell: random.integers(0, 500, count) for cell in CELLS}).write_csv("tables.csv")
    return "tables.csv"


def records(random, count):
    population = Population(random, random.integers(2, 5, 12).tolist(), "both")
    frame(*population.draw(count, missing=0.1)).write_csv("records.csv")
    return "records.csv --disease ill=1"


def model(random, count):
    records(random, max(count, 200))
    indicant.connect().fit("records.csv", disease="ill=1").save("model.json")
    return "model.json"


def prob(random, size):
    Path("model.prob").write_text(families.panel(size, int(random.integers(2**31))))
    return "model.prob"


def profile(random, studies):
    lines = ["disease = 'D'", "prevalence = 0.3", "thresholds = [0.1, 0.9]"]
    for study in range(studies):
        counts = random.integers((40, 1, 1, 40), (200, 30, 30, 200))
        lines += ["[[study]]", f"question = 'Q{study}'", *map("{} = {}".format, CELLS, counts)]
    Path("profile.toml").write_text("\n".join(lines))
    return "profile.toml"


def patient(random, studies):
    findings = (f"Q{study}={random.integers(2)}" for study in range(0, studies, 2))
    return " ".join([profile(random, studies), *findings])


def patients(random, count):
    frame(random.integers(0, 3, (6, count))).write_csv("patients.csv")
    return f"{profile(random, 6)} patients.csv"


COMMANDS = [  # the command line around its input, the input, what its size counts, and three sizes
    ("weigh {} --prevalence 0.2", table, "patients", (10, 500, 5000)),
    ("weigh {} -o out.csv", tables, "tables", (3, 1000, 10_000)),
    ("fit {}", records, "records", (100, 10_000, 100_000)),
    ("compare {}", records, "records", (100, 10_000, 100_000)),
    ("score {} records.csv --prevalence 0.3 -o out.csv", model, "patients", (200, 10_000, 100_000)),
    ("score {} -o out.csv", patients, "patients, with a profile", (3, 1000, 10_000)),
    ("check {}", prob, "tests", (2, 10, 100)),
    ("bounds {}", prob, "tests", (2, 10, 100)),
    ("restrict {} P(T0)", prob, "tests", (2, 10, 100)),
    ("diagnose {}", patient, "studies", (1, 5, 50)),
    ("export {}", profile, "studies", (1, 5, 50)),
    ("report {} -o out.html", tables, "tables", (1, 3, 30)),
    ("report {} -o out.html", model, "records", (200, 10_000, 100_000)),
    ("report {} -o out.html", prob, "tests", (2, 10, 100)),
    ("report {} -o out.html", patient, "studies", (1, 5, 50)),
]


def in_program(arguments):
    result = CliRunner().invoke(command_line, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output


def lines(random, remote, cache):
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": cache}

    def as_process(arguments):
        subprocess.run([sys.executable, "-m", "indicant", *arguments], check=True, capture_output=True, env=environment)

    def seconds(run, line, draw, size):
        arguments = line.format(draw(random, size)).split()
        return race(lambda: run(arguments), repeats=1)[0]

    yield "| Command | Sizes | Embedded | Over gRPC | Whole process |\n|---|---|--:|--:|--:|"
    for line, draw, unit, sizes in COMMANDS:
        cells = [f"`{line.split()[0]}`", f"{' / '.join(f'{size:,}' for size in sizes)} {unit}"]
        for run in (in_program, lambda arguments: in_program(arguments + remote), as_process):
            _warm_up, *taken = (seconds(run, line, draw, size) for size in (sizes[0], *sizes))
            cells.append(" / ".join(map(duration, taken)))
        yield "| " + " | ".join(cells) + " |"


if __name__ == "__main__":
    with (
        running("-m", "evidence_service") as evidence,
        running("-m", "coherence_service") as coherence,
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
    ):
        addresses = ["--evidence", evidence.address, "--coherence", coherence.address]
        for text in lines(np.random.default_rng(int(sys.argv[1]) if sys.argv[1:] else 0), addresses, folder):
            print(text, flush=True)
