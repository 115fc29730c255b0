"""The time that one call may use. Every long loop checks it."""

import math
import threading
import time

from service_runtime.errors import OutOfTime


class Budget:
    """A deadline, and a cancellation that any thread can trigger."""

    def __init__(self, seconds: float = math.inf, cancelled: threading.Event | None = None) -> None:
        self._deadline = time.monotonic() + seconds
        self._cancelled = cancelled or threading.Event()

    def remaining(self) -> float:
        """Seconds left; zero once cancelled."""
        return 0.0 if self._cancelled.is_set() else max(0.0, self._deadline - time.monotonic())

    def check(self) -> None:
        if not self.remaining():
            raise OutOfTime

    def cancel(self) -> None:
        self._cancelled.set()

    def within(self, seconds: float) -> "Budget":
        """A part of this budget: it ends after `seconds`, or with the whole."""
        return Budget(min(seconds, self.remaining()), self._cancelled)
