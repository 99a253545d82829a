"""Keeping glibc's allocator from holding on to freed memory. Elsewhere, this does nothing."""

import ctypes
import os
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8


def share_arenas() -> None:
    """By default, each of many threads keeps what it frees for itself. Call this before them."""
    if _GLIBC and "MALLOC_ARENA_MAX" not in os.environ:
        _GLIBC.mallopt(_M_ARENA_MAX, 2)
        os.environ["MALLOC_ARENA_MAX"] = "2"  # For the processes that this one starts.


def trim() -> None:
    """Give freed memory back to the system."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
