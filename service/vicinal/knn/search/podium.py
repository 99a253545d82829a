"""A query's best rows where k is small: kept in order all along, with no branch on a distance.

For so few, that costs less than a shortlist, which puts rows in order only at the end.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from vicinal.knn.compiled import Ints, Out, Vector, inline, unsigned
from vicinal.knn.search.best import NOBODY, Search, accepts, before
from vicinal.knn.search.lanes import LANES, repeat, splat, store, write
from vicinal.knn.search.tile import on_arrays

MAX_K = LANES - 1
# The rows that are measured before any is ranked: a bit for each in an integer.
RUN_ROWS = 7 * LANES


class Podium(NamedTuple):
    k: int
    distances: Out[Vector]
    indices: Out[Ints]
    found: Out[Vector]  # the distances of a run of slots

    @classmethod
    def make(cls, k: int) -> "Podium":
        return cls(k, np.empty(LANES), np.empty(LANES, np.int32), np.empty(RUN_ROWS))


@inline
def begin(podium: Podium, search: Search, query: int) -> None:
    """From what the earlier parts of the index have found."""
    store(podium.distances, (0,), splat(np.inf))
    store(podium.indices, (0,), splat(NOBODY))
    if search.goes_on:
        for place in range(podium.k):
            podium.distances[place] = search.distances[query, place]
            podium.indices[place] = search.indices[query, place]


@inline
def end(podium: Podium, search: Search, query: int) -> None:
    for place in range(podium.k):
        search.distances[query, place] = podium.distances[place]
        search.indices[query, place] = podium.indices[place]


@inline
def limit(podium: Podium) -> float:
    return float(podium.distances[unsigned(podium.k - 1)])


@inline
def offer(
    podium: Podium, search: Search, query: int, duplicates: Ints, distance: float, row: int
) -> None:
    """Let a row, and its duplicates, take the places they deserve."""
    distances, indices, last = podium.distances, podium.indices, unsigned(podium.k - 1)
    while row >= 0:
        index = search.first_index + row
        if accepts(search, query, row):
            _insert((distances, indices, distance, index))
        if not len(duplicates) or before(distances[last], indices[last], distance, index):
            break
        row = duplicates[unsigned(row)]


def _emit_insert(builder: Any, arguments: list[Any]) -> Any:
    i32 = ir.IntType(32)
    places = [array.data for array in arguments[:2]]
    new = [repeat(builder, it, LANES) for it in (arguments[2], builder.trunc(arguments[3], i32))]
    old = [builder.load(at, typ=it.type, align=1) for at, it in zip(places, new, strict=True)]
    is_nearer, is_level = (builder.fcmp_ordered(how, new[0], old[0]) for how in ("<", "=="))
    gives_way = builder.or_(
        is_nearer, builder.and_(is_level, builder.icmp_signed("<", new[1], old[1]))
    )
    # Each lane that gives way takes the later of the new row and the one before it.
    onward = ir.VectorType(i32, LANES)([LANES, *range(LANES - 1)])
    for place, own, lanes in zip(places, new, old, strict=True):
        moved = builder.shuffle_vector(builder.select(gives_way, lanes, own), own, onward)
        write(builder, builder.select(gives_way, moved, lanes), place)
    return ir.IntType(64)(0)


# `_insert((distances, indices, distance, index))`, among eight, of which the last may go
_insert = on_arrays(_emit_insert)
