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
from vicinal.knn.progress import Progress
from vicinal.knn.search.batch import Part, search_in_runs
from vicinal.knn.search.best import NOBODY, Search
from vicinal.knn.search.direct import measure_all
from vicinal.knn.search.packet import PACKET_QUERIES
from vicinal.knn.search.scan import Scan

# So few hidden rows are never worth the memory of a second part.
_FEW_HIDDEN = 256
_PASSING_NS = 6  # to come upon a hidden row and pass it over
_BUILDING_NS, _BUILDING_ROW_NS, _BUILDING_CELL_NS = 200_000, 60, 5
_MEASURING_ROW_NS, _MEASURING_CELL_NS = 4, 0.6
# A scan fetches a cell once for a packet, and scores it for each query.
_FETCHING_CELL_NS, _SCORING_CELL_NS = 0.025, 0.002


class Subset:
    def __init__(self, part: Part, allowed: Mask) -> None:
        self._whole, self._allowed = part, frozen(allowed)
        self._n_allowed = int(np.count_nonzero(allowed))
        self._n_hidden = len(allowed) - self._n_allowed
        self._n_columns = len(part.rows.space.fill)
        self._own: Part | None = None if self._n_hidden else part
        self._lock = Lock()
        # The time that may yet be lost before a part is built.
        self._credit: float = _BUILDING_NS + self._n_allowed * (
            _BUILDING_ROW_NS + _BUILDING_CELL_NS * self._n_columns
        )

    @property
    def nbytes(self) -> int:
        """With room for the part that may be built later."""
        n_rows, duplicates = len(self._allowed), self._whole.partition.duplicates
        if self._n_hidden <= _FEW_HIDDEN:
            return n_rows + 4 * self._n_allowed * (self._n_allowed < self._n_hidden)
        share = self._whole.nbytes * self._n_allowed // n_rows
        return n_rows + 4 * self._n_allowed + duplicates.nbytes + share

    @cached_property
    def _members(self) -> Ints:
        return np.flatnonzero(self._allowed).astype(np.int32)

    def search(self, search_of: Callable[[Part], Search], progress: Progress) -> None:
        """`search_of` gives the search as it applies to a part, whose leaves are its own."""
        part, unanswered = self._own, None
        if part is None:
            unanswered = self._search_unbuilt(search_of(self._whole), progress)
            if unanswered is None:
                return
            part = self._build()
        search_in_runs(part, search_of(part), part.search, progress, unanswered)

    def _build(self) -> Part:
        with self._lock:
            if self._own is None:
                self._own = type(self._whole).build(self._whole.rows, self._members)
            return self._own

    def _search_unbuilt(self, search: Search, progress: Progress) -> Ints | None:
        """Returns the queries that are better left to a part of the allowed rows, if any."""
        n_queries, k = search.distances.shape
        if not self._n_allowed:
            if search.first_index == 0:
                search.distances[:], search.indices[:] = np.inf, NOBODY
            return None
        is_direct, loss = self._foreseen_loss(n_queries, k)
        if self._n_hidden > _FEW_HIDDEN and loss >= self._credit:
            return np.arange(n_queries, dtype=np.int32)
        if is_direct and loss < self._credit:
            self._credit -= loss
            measure_all(self._whole.rows, self._members, search)
            return None
        if isinstance(self._whole, Scan):  # A tree's loss is counted as it happens.
            self._credit -= loss
        return self._search_masked(search, progress)

    def _foreseen_loss(self, n_queries: int, k: int) -> tuple[bool, float]:
        """Whether measuring all allowed rows loses less than a masked search, and how much."""
        if self._n_hidden <= self._n_allowed:
            return False, 0.0
        row_ns = _MEASURING_ROW_NS + _MEASURING_CELL_NS * self._n_columns
        direct = n_queries * self._n_allowed * row_ns
        if isinstance(self._whole, Scan):
            n_packets = -(-n_queries // PACKET_QUERIES)
            cell_ns = n_packets * _FETCHING_CELL_NS + n_queries * _SCORING_CELL_NS
            masked = self._n_hidden * self._n_columns * cell_ns
        else:
            # At best the allowed rows are spread evenly, and a few times k of them are reached.
            n_passed = self._n_hidden * min(1.0, (2 * k + 8) / self._n_allowed)
            masked = n_queries * n_passed * _PASSING_NS
        return direct < masked, min(direct, masked)

    def _search_masked(self, search: Search, progress: Progress) -> Ints | None:
        n_queries, k = search.distances.shape
        # Passing over this many rows slows a query too little to count.
        free = 4 + k // 2
        if isinstance(self._whole, Scan):
            free += len(self._allowed) * self._n_columns // 8192
        may_build = self._n_hidden > _FEW_HIDDEN
        patience_each = free + self._credit / _PASSING_NS / n_queries if may_build else NOBODY
        unanswered: list[Ints] = []

        def run(search: Search, order: Ints, homes: Ints) -> None:
            n_answered = 0
            if not unanswered:
                granted = int(patience_each * len(order))
                patience = np.array([granted], np.int64)
                masked = search._replace(
                    allowed=self._allowed, hides_many=self._n_hidden > free, patience=patience
                )
                n_answered = self._whole.search(masked, order, homes)
                n_passed = granted - patience.item()
                self._credit -= _PASSING_NS * max(0, n_passed - free * n_answered)
            if n_answered < len(order):
                unanswered.append(order[n_answered:])

        search_in_runs(self._whole, search, run, progress)
        return np.concatenate(unanswered) if unanswered else None
