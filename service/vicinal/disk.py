"""Large things that are made from the database, in files that all processes of a machine map.

A file's name starts with the id of the blob that it comes from. It appears only once it is whole
and on disk, and never changes, so any of them may be deleted at any time. Past the budget, the
least recently opened go first, but none that a process still has mapped.
"""

import fcntl
import os
from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Thread
from typing import IO
from weakref import WeakSet

from vicinal import scratch

Maker = Callable[[], Iterable[bytes | memoryview]]

# A file ends with its own length, so that one that was cut short is made again.
_TRAILER_BYTES = 8
_LOCK, _PARTIAL = ".lock", ".partial"


class DiskCache:
    def __init__(self, folder: Path, budget: int) -> None:
        self._folder, self._budget = folder, budget
        self._publishing: WeakSet[Thread] = WeakSet()

    def get(self, name: str, make: Maker) -> memoryview:
        """Of many processes that ask for one missing file, one makes it and the rest wait."""
        path = self._folder / name
        if (found := _opened(path)) is not None:
            return found
        with scratch.full_disk_reported(), ExitStack() as turn:
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            fcntl.flock(turn.enter_context(path.with_name(name + _LOCK).open("a")), fcntl.LOCK_EX)
            if (found := _opened(path)) is not None:
                return found
            self._trim()
            partial = path.with_name(name + _PARTIAL)
            partial.unlink(missing_ok=True)
            turn.callback(partial.unlink, missing_ok=True)
            file = turn.enter_context(partial.open("x+b"))
            fcntl.flock(file, fcntl.LOCK_SH)
            file.writelines(make())
            file.write(file.tell().to_bytes(_TRAILER_BYTES, "little"))
            whole = memoryview(scratch.mapped(file))
            # Its maker need not wait for the disk.
            publishing = Thread(target=self._publish, args=(file, partial, path, turn.pop_all()))
            publishing.start()
            self._publishing.add(publishing)
            return whole[:-_TRAILER_BYTES]

    def flush(self) -> None:
        """Wait until all that this process has made is there for others."""
        for publishing in list(self._publishing):
            publishing.join()

    def _publish(self, file: IO[bytes], partial: Path, path: Path, turn: ExitStack) -> None:
        """If this fails, or the blob has been deleted meanwhile, the file is only not kept."""
        with suppress(OSError), turn:
            os.fsync(file.fileno())
            partial.replace(path)
            self._trim()

    def blob_ids(self) -> set[str]:
        return {path.name.partition(".")[0] for path in self._files()}

    def discard(self, blob_ids: Collection[str]) -> None:
        for path in self._files():
            if path.name.partition(".")[0] in blob_ids:
                path.unlink(missing_ok=True)

    def _files(self) -> list[Path]:
        return list(self._folder.glob("*.*"))

    def _trim(self) -> None:
        found = []
        for path in self._files():
            with suppress(FileNotFoundError):
                found.append((path.stat().st_mtime, path.stat().st_size, path))
        excess = sum(size for _, size, _ in found) - self._budget
        for _, size, path in sorted(found):
            if excess > 0 and size:
                with suppress(FileNotFoundError, BlockingIOError), path.open("rb") as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    path.unlink()
                    excess -= size


def _opened(path: Path) -> memoryview | None:
    """The mapping keeps the shared lock, which marks the file as in use."""
    with suppress(FileNotFoundError, ValueError), path.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        os.utime(file.fileno())
        whole = memoryview(scratch.mapped(file))
        content, trailer = whole[:-_TRAILER_BYTES], whole[-_TRAILER_BYTES:]
        if len(content) == int.from_bytes(trailer, "little"):
            return content
    return None
