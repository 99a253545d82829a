"""The integer scan, for many columns: large leaves that a packet of queries filters together."""

import sys
from threading import Lock
from typing import Self

from vicinal import scratch
from vicinal.knn.compiled import Ints
from vicinal.knn.search.best import Search
from vicinal.knn.search.cpu import HAS_BYTE_PRODUCT
from vicinal.knn.search.grid import lay_grids, pack
from vicinal.knn.search.packet import Leaves, packet_for
from vicinal.knn.search.partition import Partition, partition
from vicinal.knn.search.space import Rows
from vicinal.knn.search.sweep import sweep
from vicinal.knn.search.tile import MULTIPLIES_PAIRS, PANEL_ROWS, TILE_QUERIES

# Narrower rows are too small for the memory that a second packing takes.
_MIN_TWICE_PACKED_COLUMNS = 64
# Pairs of bytes gain nothing on narrower rows.
_MIN_PAIRED_COLUMNS = 16


class Scan:
    """Bytes filter up to twice as fast as int16, and less sharply.

    So a scan starts in bytes where the CPU can multiply them, and counts the rows that it measures
    in vain. For a k at which those cost more than bytes save, it packs the rows again in int16.
    Narrow rows then keep only those, and under a product of whole words never need them.
    """

    def __init__(self, leaves: Leaves) -> None:
        self.rows, self.partition, self.leaves = leaves.rows, leaves.partition, leaves
        self._keeps_bytes = self.rows.values.shape[1] >= _MIN_TWICE_PACKED_COLUMNS
        self._blurry_from_k = sys.maxsize
        self._sharp: Leaves | None = None
        self._lock = Lock()

    @classmethod
    def build(cls, rows: Rows, among: Ints | None = None) -> Self:
        """Of all the rows, or of those `among` them, which keep their numbers."""
        leaf_rows = min(4096, 128 * rows.values.shape[1])
        part = partition(rows, leaf_rows, PANEL_ROWS, shed_strays=True, among=among)
        pairs_suit = MULTIPLIES_PAIRS and rows.values.shape[1] >= _MIN_PAIRED_COLUMNS
        in_bytes = (HAS_BYTE_PRODUCT or pairs_suit) and not rows.space.manhattan
        return cls(_packed(rows, part, in_bytes))

    @property
    def _may_sharpen(self) -> bool:
        return self.leaves.grids.in_bytes and (self._keeps_bytes or not HAS_BYTE_PRODUCT)

    def _sharpen(self) -> Leaves:
        with self._lock:
            self._sharp = self._sharp or _packed(self.rows, self.partition, in_bytes=False)
            if not self._keeps_bytes:
                self.leaves = self._sharp
            return self._sharp

    @property
    def nbytes(self) -> int:
        """With room for what may be packed later."""
        packed = self.leaves.packed
        later: int = self._may_sharpen * (1 + self._keeps_bytes) * scratch.footprint(packed.panels)
        return scratch.footprint(*packed, self.leaves.grids.origins, *self.partition) + later

    @property
    def cell_bytes(self) -> int:
        return 1 if self.leaves.grids.in_bytes else 2

    def grain(self, k: int) -> int:
        """How many queries are worth a thread's while."""
        return 2**23 // (self.leaves.packed.panels.size + 20_000 * k)

    def search(self, search: Search, order: Ints, homes: Ints) -> int:
        """Returns how many of the queries were answered before patience ran out."""
        k = search.distances.shape[1]
        if k >= self._blurry_from_k:
            sharp = self._sharpen()
            return sweep(sharp, search, order, homes, packet_for(sharp, len(order), k))
        packet = packet_for(leaves := self.leaves, len(order), k)
        n_answered = sweep(leaves, search, order, homes, packet)
        n_filtered, n_measured = packet.tally.tolist()
        is_blurry = self._waste(n_measured - k * n_answered) > n_filtered
        # A masked search says little about the others that share this part.
        is_typical = n_answered >= TILE_QUERIES and not search.hides_many
        if is_blurry and is_typical and self._may_sharpen:
            self._blurry_from_k = k
        return n_answered

    def _waste(self, n_measured: int) -> float:
        """Of listing and measuring rows in vain, in what bytes save on filtering one."""
        return n_measured * (160 if HAS_BYTE_PRODUCT else 75 + 40_000 / len(self.rows.space.fill))


def _packed(rows: Rows, part: Partition, in_bytes: bool) -> Leaves:
    grids = lay_grids(rows.space, part, in_bytes)
    return Leaves(rows, part, grids, pack(rows, part, grids))
