"""One thread pool for all kernels.

numba's own `parallel=True` aborts the process when two threads enter it at once on the fallback
threading layer, so work is split here and the kernels only release the GIL.
"""

import os
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from vicinal import machine
from vicinal.knn.progress import Progress, unwatched

N_THREADS = int(os.environ.get("NUMBA_NUM_THREADS") or machine.n_cores())
_pool = ThreadPoolExecutor(max(1, N_THREADS - 1), thread_name_prefix="vicinal-kernel")


def even_grain(n_items: int, most: int) -> int:
    """The length of runs of at most `most` items, of which each thread can take equally many."""
    n_runs = N_THREADS * -(-n_items // (N_THREADS * most))
    return -(-n_items // n_runs)


def spread(
    work: Callable[[int, int], object], n_items: int, grain: int, progress: Progress = unwatched
) -> None:
    """Call `work(start, stop)` on each run of `grain` items, on as many cores as are free.

    The calling thread takes runs too, so a small request never queues behind a large one.
    """
    if n_items <= grain:
        work(0, n_items)
        progress(1.0)
        return
    starts = iter(range(0, n_items, grain))

    def take_runs(report: Progress) -> None:
        for start in starts:
            stop = min(start + grain, n_items)
            work(start, stop)
            report(stop / n_items)

    # A cancelled helper stays queued behind a long job, and must not keep the work's arrays alive.
    helpers = [_pool.submit(weakref.proxy(take_runs), unwatched) for _ in range(N_THREADS - 1)]
    try:
        take_runs(progress)
    finally:
        for _ in starts:  # After a cancel, leave the helpers nothing to take.
            pass
        for helper in helpers:
            if not helper.cancel():
                helper.result()
