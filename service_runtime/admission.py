"""Bounded admission: a few calls work, some more wait in line, and the rest are refused at once."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from service_runtime.budget import Budget
from service_runtime.errors import Overloaded


class Admission:
    """One line, in order of arrival. The calls at its head are the ones at work."""

    def __init__(self, workers: int, queue: int) -> None:
        self.places = workers + queue
        self._workers = workers
        self._line: list[threading.Event] = []
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._line)

    @contextmanager
    def turn(self, budget: Budget) -> Iterator[None]:
        """Wait for a worker's place and hold it. A call whose budget ends leaves the line."""
        called = threading.Event()
        with self._lock:
            if len(self._line) >= self.places:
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
