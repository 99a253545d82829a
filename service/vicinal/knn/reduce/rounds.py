"""The progress of work that repeats until nothing changes."""

from collections.abc import Iterator

from vicinal.knn.progress import Progress, stage


def rounds(progress: Progress, share: float = 0.5) -> Iterator[Progress]:
    """Endless rounds, each of which is given the same share of what is left."""
    done = 0.0
    while True:
        progress(done)
        start, done = done, done + share * (1 - done)
        yield stage(progress, start, done)
