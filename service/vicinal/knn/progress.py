"""How long work reports on itself, and how it is stopped."""

from collections.abc import Callable, Iterator

# Takes the share of the work that is done, from 0 to 1. It may raise, which ends the work.
Progress = Callable[[float], None]


def unwatched(done: float) -> None:
    """The progress of work that nobody follows."""


def stage(progress: Progress, start: float, stop: float) -> Progress:
    """The progress of a step that fills the stretch from `start` to `stop` of a longer job."""
    return lambda done: progress(start + done * (stop - start))


def batches_of(n_items: int, size: int, progress: Progress) -> Iterator[tuple[int, int, Progress]]:
    """Each batch's start and stop, and its share of the progress."""
    for start in range(0, n_items, size):
        stop = min(start + size, n_items)
        yield start, stop, stage(progress, start / n_items, stop / n_items)
