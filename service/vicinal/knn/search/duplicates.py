"""Rows at the same point. An index holds only the first, so masses of them cost nothing."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from vicinal.knn.compiled import Ints, Mask, Out, Vector, inline, kernel
from vicinal.knn.search.lanes import prefetch
from vicinal.knn.search.space import Rows, cell, read_point
from vicinal.knn.threads import spread

Hashes = Annotated[NDArray[np.uint64], "uint64", 1]


def find_duplicates(rows: Rows, among: Ints | None = None) -> tuple[Ints, Ints]:
    """The first row at each point; and each row's next duplicate or −1, empty if there are none.

    Of all rows, or only of those `among` them, which are sorted.
    """
    members = np.arange(len(rows.values), dtype=np.int32) if among is None else among
    n_rows, n_columns = len(members), rows.values.shape[1]
    hashes = np.empty(n_rows, np.uint64)
    # Fresh salts keep crafted rows from colliding. The result does not depend on them.
    salts: Hashes = np.random.default_rng().integers(2**64, size=(n_columns,), dtype=np.uint64)

    def hash_rows(start: int, stop: int) -> None:
        point = np.empty(n_columns)
        _hash(rows, members[start:stop], salts, point, point.view(np.uint64), hashes[start:stop])

    spread(hash_rows, n_rows, 1 + 500_000 // n_columns)
    latest = np.full(1 << (2 * n_rows).bit_length(), -1, np.int32)
    following, first = np.full(n_rows, -1, np.int32), np.ones(n_rows, bool)
    _link(rows, members, hashes, latest, following, first)
    if first.all():
        return members.copy(), np.empty(0, np.int32)
    duplicates = np.full(len(rows.values), -1, np.int32)
    duplicates[members] = following
    return members[first], duplicates


@kernel
def pass_on(duplicates: Ints, values: Out[Ints]) -> None:
    """Give each row the value of the first at its point."""
    for row, following in enumerate(duplicates):
        if following >= 0:
            values[following] = values[row]


@kernel
def _hash(
    rows: Rows,
    members: Ints,
    salts: Hashes,
    point: Out[Vector],
    bits: Hashes,
    hashes: Out[Hashes],
) -> None:
    for member, row in enumerate(members):
        read_point(rows, row, point)
        total = np.uint64(0)
        for column in range(len(point)):
            # −0.0 and 0.0 are one point.
            mixed = (bits[column] if point[column] != 0 else np.uint64(0)) ^ salts[column]
            mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
            mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
            total += mixed ^ (mixed >> np.uint64(32))
        hashes[member] = total


@inline
def _same_point(rows: Rows, a: int, b: int) -> bool:
    same = True
    for column in range(len(rows.space.fill)):
        same &= cell(rows, a, column) == cell(rows, b, column)
    return same


@kernel
def _link(
    rows: Rows,
    members: Ints,
    hashes: Hashes,
    latest: Out[Ints],
    following: Out[Ints],
    first: Out[Mask],
) -> None:
    """Chain equal rows in index order, through an open hash table of the latest of each."""
    wrap = len(latest) - 1
    for member, row in enumerate(members):
        prefetch(latest, (np.int64(hashes[min(member + 16, len(hashes) - 1)]) & wrap,))
        place = np.int64(hashes[member]) & wrap
        while latest[place] >= 0:
            other = latest[place]
            if hashes[other] == hashes[member] and _same_point(rows, members[other], row):
                following[other], first[member] = row, False
                break
            place = (place + 1) & wrap
        latest[place] = member
