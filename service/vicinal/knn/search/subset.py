"""The allowed rows of one part, and the cheapest way to search just those.

At first the part itself is searched under the mask, or a few allowed rows are simply measured.
Neither needs anything built, and both are slower than a part of the allowed rows alone. The time
so lost is added up, and once it would have paid for such a part, that is built and used instead.
Times are estimates in nanoseconds. They choose the way, and so never change an answer.
"""

from collections.abc import Callable
from functools import cached_property
from threading import Lock

import numpy as np

from vicinal.knn.compiled import Ints, Mask, frozen
from vicinal.knn.progress import Progress, stage
from vicinal.knn.search.batch import Part, search_in_runs
from vicinal.knn.search.best import NOBODY, Bits, Search
from vicinal.knn.search.direct import measure_all
from vicinal.knn.search.packet import PACKET_QUERIES
from vicinal.knn.search.scan import Scan

# So few hidden rows are never worth the memory of a second part.
_FEW_HIDDEN = 256
_PASSING_NS = 8  # to come upon a hidden row and pass it over
_MASKED_CALL_NS, _MASKED_QUERY_NS = 8_000, 200  # what even a mask that hides nothing costs
_BUILDING_NS, _BUILDING_ROW_NS, _BUILDING_CELL_NS = 200_000, 60, 5
_MEASURING_ROW_NS, _MEASURING_CELL_NS = 30, 0.6
# A scan fetches a byte once for a packet, and scores it for each query.
_FETCHING_BYTE_NS, _SCORING_BYTE_NS = 0.05, 0.002


class Subset:
    def __init__(self, part: Part, allowed: Mask) -> None:
        self._whole, self._allowed = part, frozen(allowed)
        self._n_allowed = int(np.count_nonzero(allowed))
        self._n_hidden = len(allowed) - self._n_allowed
        self._n_columns = len(part.rows.space.fill)
        self._own: Part | None = None if self._n_hidden else part
        self._lock = Lock()
        self._direct_ns = self._n_allowed * (
            _MEASURING_ROW_NS + _MEASURING_CELL_NS * self._n_columns
        )
        # The time that may yet be lost before a part is built.
        self._credit: float = _BUILDING_NS + self._n_allowed * (
            _BUILDING_ROW_NS + _BUILDING_CELL_NS * self._n_columns
        )

    @property
    def nbytes(self) -> int:
        """With room for the part that may be built later."""
        n_rows, duplicates = len(self._allowed), self._whole.partition.duplicates
        masks = n_rows + n_rows // 8
        if not self._has_choice:
            return masks
        share = self._whole.nbytes * self._n_allowed // n_rows
        return masks + 4 * self._n_allowed + duplicates.nbytes + share

    @property
    def _has_choice(self) -> bool:
        """Whether any other way than the mask may pay."""
        return self._n_hidden > min(_FEW_HIDDEN, self._n_allowed)

    @cached_property
    def _bits(self) -> Bits:
        return frozen(np.packbits(self._allowed, bitorder="little"))

    @cached_property
    def _members(self) -> Ints:
        return np.flatnonzero(self._allowed).astype(np.int32)

    def search(self, search_of: Callable[[Part], Search], progress: Progress) -> None:
        """`search_of` gives the search as it applies to a part, whose leaves are its own."""
        if self._own is not None:
            search_in_runs(self._own, search_of(self._own), self._own.search, progress)
            return
        search = search_of(self._whole)
        n_queries, k = search.distances.shape
        if not self._n_allowed:
            if not search.goes_on:
                search.distances[:], search.indices[:] = np.inf, NOBODY
            return
        if self._suits_mask(n_queries, k):
            unanswered = self._search_masked(search, progress)
            if unanswered is None:
                return
        else:
            unanswered = np.arange(n_queries, dtype=np.int32)
        if len(unanswered) * self._direct_ns < self._credit:
            self._credit -= len(unanswered) * self._direct_ns
            measure_all(self._whole.rows, self._members, search, unanswered)
            return
        part, rest = self._build(), stage(progress, 1 - len(unanswered) / n_queries, 1)
        search_in_runs(part, search_of(part), part.search, rest, unanswered)

    def _build(self) -> Part:
        with self._lock:
            if self._own is None:
                self._own = type(self._whole).build(self._whole.rows, self._members)
            return self._own

    def _suits_mask(self, n_queries: int, k: int) -> bool:
        """Whether a masked search should lose the least. If so, its sure loss is charged."""
        if not self._has_choice:
            return True
        sure, likely = _MASKED_CALL_NS + n_queries * float(_MASKED_QUERY_NS), 0.0
        if not isinstance(self._whole, Scan):
            # At best the allowed rows are spread evenly, and a few times k of them are reached.
            n_passed = self._n_hidden * min(1.0, (2 * k + 8) / self._n_allowed)
            likely = n_queries * n_passed * _PASSING_NS
        elif self._n_hidden > self._n_allowed:
            n_packets = -(-n_queries // PACKET_QUERIES)
            byte_ns = n_packets * _FETCHING_BYTE_NS + n_queries * _SCORING_BYTE_NS
            sure += self._n_hidden * self._n_columns * self._whole.cell_bytes * byte_ns
        if sure + likely >= min(self._credit, n_queries * self._direct_ns):
            return False
        self._credit -= sure
        return True

    def _search_masked(self, search: Search, progress: Progress) -> Ints | None:
        """Returns the queries that were given up as too slow, if any, as they were before."""
        n_queries, k = search.distances.shape
        # Passing over this many rows slows a query too little to count.
        free = 4 + k // 2
        if isinstance(self._whole, Scan):
            free += len(self._allowed) * self._n_columns // 8192
        budget = min(self._credit / n_queries, self._direct_ns)
        patience_each = free + max(budget, 0) / _PASSING_NS if self._has_choice else NOBODY
        earlier = (search.distances.copy(), search.indices.copy()) if search.goes_on else None
        given_up: list[Ints] = []

        def run(search: Search, order: Ints, homes: Ints) -> None:
            n_answered = 0
            if not given_up:
                granted = int(patience_each * len(order))
                patience = np.array([granted], np.int64)
                masked = search._replace(
                    allowed=self._bits, hides_many=self._n_hidden > free, patience=patience
                )
                n_answered = self._whole.search(masked, order, homes)
                n_passed = granted - patience.item()
                self._credit -= _PASSING_NS * max(0, n_passed - free * n_answered)
            if n_answered < len(order):
                given_up.append(order[n_answered:])

        search_in_runs(self._whole, search, run, lambda done: None if given_up else progress(done))
        if not given_up:
            return None
        unanswered = np.concatenate(given_up)
        if earlier:
            search.distances[unanswered] = earlier[0][unanswered]
            search.indices[unanswered] = earlier[1][unanswered]
        return unanswered
