import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from service_runtime import admission as module
from service_runtime.admission import Admission
from service_runtime.budget import Budget
from service_runtime.errors import OutOfTime, Overloaded
from tests.servers import wait_for


def test_waiting_calls_work_in_order_of_arrival_and_may_leave_the_line():
    admission, budgets, worked = Admission(workers=1, queue=6), [Budget() for _ in range(6)], []

    def work(number):
        with admission.turn(budgets[number]):
            worked.append(number)

    with ThreadPoolExecutor(6) as threads, admission.turn(Budget()):
        calls = []
        for number in range(6):
            calls.append(threads.submit(work, number))
            wait_for(lambda: len(admission) == len(calls) + 1)
        budgets[2].cancel()
        with pytest.raises(OutOfTime):
            calls[2].result()
        assert worked == []
    assert worked == [0, 1, 3, 4, 5]
    assert len(admission) == 0


def test_no_more_than_the_workers_work_at_once():
    admission, together = Admission(workers=3, queue=30), threading.Barrier(3)
    seats = threading.Semaphore(3)

    def work(_):
        with admission.turn(Budget()):
            seated = seats.acquire(blocking=False)
            together.wait(30)
            seats.release()
            return seated

    with ThreadPoolExecutor(30) as threads:
        assert all(threads.map(work, range(300)))


def test_refusals_pause_the_workers_for_at_most_half_of_the_time(monkeypatch):
    ticks, paused = range(1000), []
    clock = SimpleNamespace(monotonic=lambda: 0, sleep=paused.append)
    monkeypatch.setattr(module, "time", clock)
    admission = Admission(workers=1, queue=0)
    budget = admission.budget(1000)
    with admission.turn(budget):
        assert paused == []
        for tick in ticks:
            clock.monotonic = lambda tick=tick: 1 + tick / 1000
            with pytest.raises(Overloaded), admission.turn(Budget()):
                pass
            budget.check()
    assert 0.45 < len(paused) / len(ticks) <= 0.52


def test_a_part_of_a_budget_ends_with_the_whole_but_not_the_reverse():
    whole = Budget(100)
    short, long = whole.within(1), whole.within(1000)
    assert short.remaining() <= 1 < long.remaining() <= 100
    short.cancel()
    whole.check()
    whole.cancel()
    with pytest.raises(OutOfTime):
        long.check()
