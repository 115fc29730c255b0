"""Bounded admission: a few calls work, some more wait in line, and the rest are refused at once."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from service_runtime.budget import Budget
from service_runtime.errors import Overloaded

PAUSE_SECONDS = 0.02


class _Brake(Budget):
    """A budget without end that holds up whoever checks it during a pause.

    Refusing a call takes the interpreter's lock a dozen times. In a flood, threads that had to win it from the workers
    each time would fall behind by seconds. So a refusal starts a short pause, unless one has only just ended.
    """

    _until = 0.0

    def press(self) -> None:
        if (now := time.monotonic()) > self._until + PAUSE_SECONDS:
            self._until = now + PAUSE_SECONDS

    def remaining(self) -> float:
        if (pause := self._until - time.monotonic()) > 0:
            time.sleep(pause)
        return math.inf


class Admission:
    """One line, in order of arrival. The calls at its head are the ones at work."""

    def __init__(self, workers: int, queue: int) -> None:
        self.places = workers + queue
        self._workers = workers
        self._line: list[threading.Event] = []
        self._lock = threading.Lock()
        self._brake = _Brake()

    def __len__(self) -> int:
        return len(self._line)

    def budget(self, seconds: float) -> Budget:
        """A call's budget. Under overload, checking it gives way to the threads that refuse calls."""
        return self._brake.within(seconds)

    @contextmanager
    def turn(self, budget: Budget) -> Iterator[None]:
        """Wait for a worker's place and hold it. A call whose budget ends leaves the line."""
        called = threading.Event()
        with self._lock:
            if len(self._line) >= self.places:
                self._brake.press()
                raise Overloaded
            self._line.append(called)
            must_wait = len(self._line) > self._workers
        try:
            while must_wait and not called.wait(0.1):
                budget.check()
            budget.check()
            yield
        finally:
            with self._lock:
                self._line.remove(called)
                if len(self._line) >= self._workers:
                    self._line[self._workers - 1].set()
