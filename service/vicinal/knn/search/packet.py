"""What a scan works on, and the buffers that it works in."""

from functools import lru_cache
from threading import get_ident
from typing import NamedTuple

import numpy as np

from vicinal.knn.compiled import IntMatrix, Ints, Longs, Mask, Matrix, Out, Vector
from vicinal.knn.search.grid import Grids, Packed, Words
from vicinal.knn.search.lanes import LANES, padded
from vicinal.knn.search.partition import MAX_DEPTH, Partition
from vicinal.knn.search.shortlist import Shortlists
from vicinal.knn.search.space import Rows
from vicinal.knn.search.tile import PANEL_ROWS, TILE_QUERIES

PACKET_QUERIES = 128
# The words of the panels that all tiles pass over before the next ones are fetched.
STRETCH_WORDS = 1024


class Leaves(NamedTuple):
    rows: Rows
    partition: Partition
    grids: Grids
    packed: Packed


class Packet(NamedTuple):
    """Work space for the queries that travel down the partition together."""

    queries: Out[Ints]
    lists: Shortlists
    chosen: Out[Vector]  # rows to measure
    found: Out[Vector]  # their distances
    points: Out[Matrix]  # padded
    coordinates: Out[Matrix]
    are_bounded: Out[Mask]  # whether upper bounds hold
    stack: Out[IntMatrix]  # (node, depth)
    active: Out[IntMatrix]  # at each depth: a count, then the members that got this far
    # The rest is for the members that visit one leaf, in the order of their visit.
    visitors: Out[Ints]
    words: Words
    roundings: Out[Matrix]  # (gap, blur, norm)
    thresholds: Out[Ints]
    scores: Out[IntMatrix]
    masks: Out[Ints]
    first_scores: Out[IntMatrix]  # of a stretch of panels, lowered for hidden rows
    tally: Out[Longs]  # of rows filtered, and of rows measured

    @classmethod
    def make(cls, n_queries: int, k: int, n_columns: int, n_coordinates: int) -> Packet:
        size = min(n_queries, PACKET_QUERIES, 1 + 100_000 // k)
        capacity = 8 * k + 1024
        return cls(
            queries=np.empty(size, np.int32),
            lists=Shortlists.make(size, k, capacity),
            chosen=np.empty(capacity + LANES),
            found=np.empty(capacity + LANES),
            points=np.zeros((size, padded(n_columns))),
            coordinates=np.zeros((size, padded(n_coordinates))),
            are_bounded=np.empty(size, bool),
            stack=np.empty((MAX_DEPTH + 1, 2), np.int32),
            active=np.empty((MAX_DEPTH + 1, size + 1), np.int32),
            visitors=np.empty(size, np.int32),
            words=Words.make(size + TILE_QUERIES, n_coordinates),
            roundings=np.empty((size, 3)),
            thresholds=np.empty(size + TILE_QUERIES, np.int32),
            scores=np.empty((TILE_QUERIES, PANEL_ROWS), np.int32),
            masks=np.empty(TILE_QUERIES, np.int32),
            first_scores=np.empty((1 + 4 * STRETCH_WORDS // n_coordinates, PANEL_ROWS), np.int32),
            tally=np.zeros(2, np.int64),
        )


def packet_for(leaves: Leaves, n_queries: int, k: int) -> Packet:
    shape = (k, leaves.rows.values.shape[1], leaves.grids.indicators.n_coordinates)
    if n_queries == 1 and k <= PACKET_QUERIES:
        return _small_packet(get_ident(), *shape)
    return Packet.make(n_queries, *shape)


@lru_cache(maxsize=64)
def _small_packet(thread: int, k: int, n_columns: int, n_coordinates: int) -> Packet:
    """Kept for its thread's next query, as making one costs more than a small search."""
    return Packet.make(1, k, n_columns, n_coordinates)
