"""The time that one call may use. Every long loop checks it."""

import math
import time

from service_runtime.errors import OutOfTime


class Budget:
    """A deadline, which any thread can bring forward to now by cancelling."""

    def __init__(self, seconds: float = math.inf, whole: "Budget | None" = None) -> None:
        self._deadline = time.monotonic() + seconds
        self.whole = whole

    def remaining(self) -> float:
        """Seconds left; zero once cancelled."""
        own = max(0.0, self._deadline - time.monotonic())
        return min(own, self.whole.remaining()) if self.whole else own

    def check(self) -> None:
        if not self.remaining():
            raise OutOfTime

    def cancel(self) -> None:
        self._deadline = -math.inf

    def within(self, seconds: float) -> "Budget":
        """A part of this budget: it ends after `seconds`, or with the whole."""
        return Budget(seconds, self)
