"""Side-by-side timing. Each benchmark module has `rows()`, which yields `Row`s, and ends in `main(rows)`."""

import statistics
import time
from typing import NamedTuple


class Row(NamedTuple):
    """One workload: our seconds and the peer's. The aim is `peer / ours >= reach`; "within 4x" is a reach of 1/4."""

    workload: str
    peer_name: str
    ours: float
    peer: float
    reach: float

    def __str__(self) -> str:
        ratio = self.peer / self.ours
        cells = [self.workload, self.peer_name, duration(self.ours), duration(self.peer), times(ratio)]
        return "| " + " | ".join([*cells, times(self.reach), "yes" if ratio >= self.reach else "**no**"]) + " |"


HEADER = "| Workload | Peer | Indicant | Peer's time | Measured | Aim | Reached |\n|---|---|--:|--:|--:|--:|---|"


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def times(ratio: float) -> str:
    size = max(ratio, 1 / ratio)
    return f"{size:,.{0 if size >= 10 else 2}f}".removesuffix(".00") + ("x faster" if ratio >= 1 else "x slower")


def race(*contestants, repeats: int = 5) -> list[float]:
    """Each callable's median seconds, run in turn so that all meet the same load."""
    seconds = [[] for _ in contestants]
    for _ in range(repeats):
        for contestant, taken in zip(contestants, seconds, strict=True):
            start = time.perf_counter()
            contestant()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken) for taken in seconds]


def main(*sources) -> None:
    print(HEADER)
    for rows in sources:
        for row in rows():
            print(row, flush=True)
