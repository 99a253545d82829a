"""Arrays too large for memory, in files without a name.

The system pages them in and out as it sees fit, and frees them with their last reference or with
the process.
"""

import errno
import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from vicinal.admission import Lease
from vicinal.errors import StorageFull

_CACHE_LINE = 64
_BLOCK_BYTES = 2**22
# What a mapped byte counts for where memory is budgeted: a bound on what a process holds open.
_MAPPED_WEIGHT = 1 / 16

_folder: Path | None = None
_min_bytes = 2**28


def configure(folder: Path, min_bytes: int) -> None:
    """For the whole process, like its allocator."""
    global _folder, _min_bytes
    _folder, _min_bytes = folder, min_bytes


def is_large(nbytes: int) -> bool:
    return nbytes >= max(_min_bytes, 1)


def in_memory(nbytes: int) -> int:
    """The most that arrays of this size take of it, were they cut up or mapped."""
    return min(nbytes, _min_bytes)


@contextmanager
def full_disk_reported() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise StorageFull("The disk of the server's cache folder is full.") from error


def file() -> IO[bytes]:
    if _folder:
        _folder.mkdir(0o700, parents=True, exist_ok=True)
    return TemporaryFile(dir=_folder)


class _Mapping(mmap.mmap):
    lease: Lease | None = None


def mapped(source: IO[bytes], lease: Lease | None = None, writable: bool = False) -> mmap.mmap:
    """All that has been written to a file, which may then be closed. It keeps the lease."""
    source.flush()
    whole = _Mapping(source.fileno(), 0, access=mmap.ACCESS_WRITE if writable else mmap.ACCESS_READ)
    whole.lease = lease
    return whole


def zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    nbytes = prod(shape) * np.dtype(dtype).itemsize
    if not is_large(nbytes):
        return np.zeros(shape, dtype)
    (lease := Lease()).grow(nbytes)
    with full_disk_reported(), file() as backing:
        # Room is taken now, since a write to a mapping on a full disk would kill the process.
        getattr(os, "posix_fallocate", _extend)(backing.fileno(), 0, nbytes)
        return np.frombuffer(mapped(backing, lease, writable=True), dtype).reshape(shape)


def _extend(descriptor: int, start: int, nbytes: int) -> None:
    os.ftruncate(descriptor, start + nbytes)


def empty(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    is_mapped = is_large(prod(shape) * np.dtype(dtype).itemsize)
    return zeros(shape, dtype) if is_mapped else np.empty(shape, dtype)


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no load straddles two."""
    size, itemsize = prod(shape), np.dtype(dtype).itemsize
    spacious = zeros((size + _CACHE_LINE // itemsize,), dtype)
    skip = -spacious.ctypes.data % _CACHE_LINE // itemsize
    return spacious[skip : skip + size].reshape(shape)


def blocks_of(array: NDArray[Any]) -> Iterator[slice]:
    """Runs of rows that are small enough to be copied or computed on."""
    step = 1 + _BLOCK_BYTES // max(1, array[:1].nbytes)
    return (slice(start, start + step) for start in range(0, len(array), step))


def converted(array: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """In C order and of this type. The array itself, if it is so already."""
    if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned:
        return array
    return copied(array, dtype)


def copied(array: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    copy = empty(array.shape, dtype)
    copy[...] = array
    return copy


def footprint(*arrays: NDArray[Any]) -> int:
    """The bytes that arrays count for in a budget of memory."""
    return sum(int(it.nbytes * (_MAPPED_WEIGHT if _is_mapped(it) else 1)) for it in arrays)


def _is_mapped(owner: object) -> bool:
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.base if isinstance(owner, np.ndarray) else owner.obj
    return isinstance(owner, mmap.mmap)
