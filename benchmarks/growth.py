"""Time and peak memory of `bounds` for each family of linear models, at its usual size and ten times that."""

import multiprocessing
import resource
import time

import indicant
from benchmarks import families
from benchmarks.timing import duration

SECONDS = 60
FAMILIES = [
    ("Panel of tests, asked about all", families.panel, 100),
    ("Chain of events", families.chain, 50),
    ("Findings with two causes among 10 diseases", families.causes, 20),
    ("Events under twice as many random clauses", families.clauses, 10),
    ("Exchangeable raters", families.raters, 5),
]
HEADER = "| Family | Size | Way | Largest program | Time | Peak memory |\n|---|--:|---|--:|--:|--:|"


def measure(family, size):
    """The cells of one row. It runs in a process of its own, whose peak memory is then this model's."""
    text, query = family(size, seed=size).rsplit("ask ", 1)
    with indicant.connect() as client:
        client.bounds(families.panel(2))
        start = time.perf_counter()
        try:
            result = client.bounds(text, query.strip(), ask_only=True, seconds=SECONDS)
            programs = result.programs
            cells = [programs.representation.replace("_", " "), f"{programs.rows:,} × {programs.columns:,}"]
            finished = result.verdict != "undecided" and not any(bound.gap for bound in result.bounds)
        except indicant.LimitError:
            cells, finished = ["refused", ""], True
        seconds = duration(time.perf_counter() - start) if finished else f"stopped at {SECONDS} s"
    return [*cells, seconds, f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB"]


def lines():
    yield HEADER
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name, family, tenth in FAMILIES:
            for size in (tenth, 10 * tenth, 100 * tenth):
                yield "| " + " | ".join([name, f"{size:,}", *pool.apply(measure, (family, size))]) + " |"


if __name__ == "__main__":
    for line in lines():
        print(line, flush=True)
