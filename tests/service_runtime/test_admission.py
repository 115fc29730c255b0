import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from service_runtime.admission import Admission
from service_runtime.budget import Budget
from service_runtime.errors import OutOfTime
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


def test_a_part_of_a_budget_ends_with_the_whole_but_not_the_reverse():
    whole = Budget(100)
    short, long = whole.within(1), whole.within(1000)
    assert short.remaining() <= 1 < long.remaining() <= 100
    short.cancel()
    whole.check()
    whole.cancel()
    with pytest.raises(OutOfTime):
        long.check()
