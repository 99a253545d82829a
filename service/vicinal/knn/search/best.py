"""Each query's best rows so far, sorted by (distance, index), and how measured rows join them."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vicinal.knn.compiled import (
    IntMatrix,
    Ints,
    Longs,
    Matrix,
    Out,
    Vector,
    frozen,
    inline,
    unsigned,
)
from vicinal.knn.search.classes import Classes
from vicinal.knn.search.lanes import greater, lesser

Bits = Annotated[NDArray[np.uint8], "uint8", 1]

NOBODY = np.iinfo(np.int32).max

# Up to this k, rows are put roughly in order and then inserted. Beyond it, where bad luck would
# make that quadratic, they go through a heap.
_MAX_INSERTED = 512
_MIN_PRESORTED = 12


class Search(NamedTuple):
    """One batch of queries against one part of an index."""

    queries: Matrix
    avoided: Ints  # the label that each query passes over; may be empty
    classes: Classes
    first_index: int  # of this part's rows
    distances: Out[Matrix]
    indices: Out[IntMatrix]
    goes_on: bool = False  # from the rows that those two hold, or else begins afresh
    # The rows that may be neighbors, or empty for all. Bits, unlike bytes, stay in the CPU's cache.
    allowed: Bits = frozen(np.empty(0, np.uint8))
    hides_many: bool = False  # whether a scan should hide the others before it scores them
    # How many more hidden rows to pass over before the search gives up.
    patience: Out[Longs] = np.zeros(1, np.int64)


@inline
def avoids(search: Search, query: int, labels: Ints, position: int) -> bool:
    return len(search.avoided) > 0 and labels[position] == search.avoided[query]


@inline
def has_bit(bits: Bits, row: int) -> bool:
    return bool(bits[unsigned(row >> 3)] >> (row & 7) & 1)


@inline
def is_allowed(search: Search, row: int) -> bool:
    return has_bit(search.allowed, row)


@inline
def accepts(search: Search, query: int, row: int) -> bool:
    if len(search.allowed) and not is_allowed(search, row):
        search.patience[0] -= 1
        return False
    return not avoids(search, query, search.classes.of_rows, row)


@inline
def accepts_any(search: Search, query: int, duplicates: Ints, row: int) -> bool:
    """Of a row and its duplicates."""
    while row >= 0 and not accepts(search, query, row):
        row = duplicates[unsigned(row)] if len(duplicates) else -1
    return bool(row >= 0)


@inline
def begin(search: Search, query: int) -> float:
    """Returns the distance to beat, which earlier parts of the index may have set."""
    if not search.goes_on:
        for place in range(search.distances.shape[1]):
            search.distances[query, place], search.indices[query, place] = np.inf, NOBODY
    return float(search.distances[query, -1])


@inline
def admit(
    search: Search,
    query: int,
    duplicates: Ints,
    found: Vector,
    rows: Vector,
    scratch: Out[IntMatrix],
) -> None:
    """Let rows at the distances `found`, and their duplicates, take the places they deserve."""
    distances, indices = search.distances[query], search.indices[query]
    k, order = len(distances), scratch[0]
    by_heap, n_filled = k > _MAX_INSERTED, 0
    _presort(found, order, scratch[1])
    while n_filled < k and indices[n_filled] != NOBODY:
        n_filled += 1
    if by_heap:
        _reverse(distances, indices)
    worst = 0 if by_heap else k - 1
    for entry in order[: len(found)]:
        distance, row = found[entry], int(rows[entry])
        while row >= 0 and before(
            distance, search.first_index + row, distances[worst], indices[worst]
        ):
            if accepts(search, query, row):
                if by_heap:
                    _replace_top(distances, indices, k, distance, search.first_index + row)
                else:
                    _insert(distances, indices, n_filled, distance, search.first_index + row)
                    n_filled += 1
            row = duplicates[row] if len(duplicates) else -1
    if by_heap:
        _sort_heap(distances, indices)


def ranks_before(distance: Any, index: Any, other_distance: Any, other_index: Any) -> Any:
    """The order of rows, for arrays. `before` is the same for a kernel."""
    return (distance < other_distance) | ((distance == other_distance) & (index < other_index))


before = inline(ranks_before)


@inline
def _presort(values: Vector, order: Out[Ints], starts: Out[Ints]) -> None:
    """A counting sort into twice as many buckets as there are values."""
    if len(values) < _MIN_PRESORTED:
        for entry in range(len(values)):
            order[entry] = entry
        return
    low, high = np.inf, 0.0
    for value in values:
        low, high = lesser(low, value), greater(high, value)
    n_buckets = 2 * len(values)
    zoom = (n_buckets - 1) / greater(high - low, 1e-290)
    for bucket in range(n_buckets + 1):
        starts[bucket] = 0
    for value in values:
        starts[np.uint64((value - low) * zoom + 1)] += 1
    total = 0
    for bucket in range(n_buckets):
        total += starts[bucket]
        starts[bucket] = total
    for entry, value in enumerate(values):
        own = np.uint64((value - low) * zoom + 1) - np.uint64(1)
        order[starts[own]] = entry
        starts[own] += 1


@inline
def _insert(
    distances: Out[Vector], indices: Out[Ints], n_filled: int, distance: float, index: int
) -> None:
    place = min(n_filled, len(distances) - 1)
    while place > 0 and before(distance, index, distances[place - 1], indices[place - 1]):
        distances[place], indices[place] = distances[place - 1], indices[place - 1]
        place -= 1
    distances[place], indices[place] = distance, index


@inline
def _reverse(distances: Out[Vector], indices: Out[Ints]) -> None:
    """Farthest first is a max-heap."""
    for near in range(len(distances) // 2):
        far = len(distances) - 1 - near
        distances[near], distances[far] = distances[far], distances[near]
        indices[near], indices[far] = indices[far], indices[near]


@inline
def _replace_top(
    distances: Out[Vector], indices: Out[Ints], size: int, distance: float, index: int
) -> None:
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        other = min(child + 1, size - 1)
        child += before(distances[child], indices[child], distances[other], indices[other])
        if not before(distance, index, distances[child], indices[child]):
            break
        distances[place], indices[place] = distances[child], indices[child]
        place = child
    distances[place], indices[place] = distance, index


@inline
def _sort_heap(distances: Out[Vector], indices: Out[Ints]) -> None:
    for last in range(len(distances) - 1, 0, -1):
        distance, index = distances[last], indices[last]
        distances[last], indices[last] = distances[0], indices[0]
        _replace_top(distances, indices, last, distance, index)
