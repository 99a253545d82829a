"""Rows at the same point. An index holds only the first, so masses of duplicates cost nothing."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from vicinal.knn.compiled import Ints, Mask, Out, Vector, inline, kernel
from vicinal.knn.search.lanes import prefetch
from vicinal.knn.search.space import Rows, cell, read_point
from vicinal.knn.threads import spread

Hashes = Annotated[NDArray[np.uint64], "uint64", 1]


def find_duplicates(rows: Rows) -> tuple[Ints, Ints]:
    """The first row at each point; and each row's next duplicate or −1, empty if there are none."""
    n_rows, n_columns = rows.values.shape
    hashes = np.empty(n_rows, np.uint64)
    # Fresh salts keep crafted rows from colliding. The result does not depend on them.
    salts: Hashes = np.random.default_rng().integers(2**64, size=(n_columns,), dtype=np.uint64)

    def hash_rows(start: int, stop: int) -> None:
        point = np.empty(n_columns)
        _hash(rows, start, stop, salts, point, point.view(np.uint64), hashes)

    spread(hash_rows, n_rows, 1 + 500_000 // n_columns)
    latest = np.full(1 << (2 * n_rows).bit_length(), -1, np.int32)
    duplicates, first = np.full(n_rows, -1, np.int32), np.ones(n_rows, bool)
    _link(rows, hashes, latest, duplicates, first)
    distinct = np.flatnonzero(first).astype(np.int32)
    return distinct, duplicates if len(distinct) < n_rows else np.empty(0, np.int32)


@kernel
def _hash(
    rows: Rows,
    start: int,
    stop: int,
    salts: Hashes,
    point: Out[Vector],
    bits: Hashes,
    hashes: Out[Hashes],
) -> None:
    for row in range(start, stop):
        read_point(rows, row, point)
        total = np.uint64(0)
        for column in range(len(point)):
            # −0.0 and 0.0 are one point.
            mixed = (bits[column] if point[column] != 0 else np.uint64(0)) ^ salts[column]
            mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
            mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
            total += mixed ^ (mixed >> np.uint64(32))
        hashes[row] = total


@inline
def _same_point(rows: Rows, a: int, b: int) -> bool:
    same = True
    for column in range(rows.values.shape[1]):
        same &= cell(rows, a, column) == cell(rows, b, column)
    return same


@kernel
def _link(
    rows: Rows, hashes: Hashes, latest: Out[Ints], duplicates: Out[Ints], first: Out[Mask]
) -> None:
    """Chain equal rows in index order, through an open hash table of the latest of each."""
    wrap = len(latest) - 1
    for row in range(len(hashes)):
        prefetch(latest, (np.int64(hashes[min(row + 16, len(hashes) - 1)]) & wrap,))
        place = np.int64(hashes[row]) & wrap
        while latest[place] >= 0:
            other = latest[place]
            if hashes[other] == hashes[row] and _same_point(rows, other, row):
                duplicates[other], first[row] = row, False
                break
            place = (place + 1) & wrap
        latest[place] = row
