import weakref
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Event

import numpy as np
import pytest

from vicinal.knn.threads import N_THREADS, spread


@pytest.fixture
def long_job():
    """Keeps every helper busy."""
    started, ended = Barrier(N_THREADS + 1, timeout=60), Event()

    def work(start, stop):
        started.wait()
        ended.wait(60)

    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(spread, work, N_THREADS, 1)
        started.wait()
        yield
        ended.set()
        job.result()


def test_work_that_ends_beside_a_long_job_is_done_and_leaves_nothing_held(long_job):
    def request():
        visits = np.zeros(10)
        spread(lambda start, stop: np.add.at(visits, slice(start, stop), 1), 10, 3)
        assert visits.tolist() == [1] * 10
        return weakref.ref(visits)

    assert request()() is None
