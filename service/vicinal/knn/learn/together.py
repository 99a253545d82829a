"""Long tasks side by side, which report as one and stop as one."""

from collections.abc import Callable, Sequence
from threading import Event, get_ident

from vicinal.knn.progress import Progress
from vicinal.knn.threads import spread


class _Stopped(Exception):
    """Another task has failed, or was cancelled."""


def together[Result](
    tasks: Sequence[Callable[[Progress], Result]], progress: Progress
) -> list[Result]:
    """Each task's result. Only the calling thread calls `progress`."""
    results: dict[int, Result] = {}
    done, caller, stopping = [0.0] * len(tasks), get_ident(), Event()

    def run(task: int, _: int) -> None:
        def report(share: float) -> None:
            done[task] = max(done[task], share)
            if stopping.is_set():
                raise _Stopped
            if get_ident() == caller:
                progress(sum(done) / len(tasks))

        try:
            report(0.0)
            results[task] = tasks[task](report)
            report(1.0)
        except _Stopped:
            pass
        except BaseException:
            stopping.set()
            raise

    if tasks:
        spread(run, len(tasks), 1)
    return [results[task] for task in range(len(tasks))]
