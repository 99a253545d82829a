"""An exact index and an inverted file of its older rows, searched to a given recall."""

from functools import cached_property

import numpy as np

from vicinal.knn.approximate.pool import CROWDED
from vicinal.knn.approximate.probing import InvertedFile
from vicinal.knn.approximate.promise import EFFORTS, Promise
from vicinal.knn.approximate.routing import ALL
from vicinal.knn.compiled import IntMatrix, Ints, Longs, Matrix, Out, frozen, kernel
from vicinal.knn.progress import Progress, unwatched
from vicinal.knn.search import NOBODY, Index, Neighbors
from vicinal.knn.search.best import Bits, Search
from vicinal.knn.search.deleted import Deleted, place_mask, renumber
from vicinal.knn.search.direct import Tray, measure
from vicinal.knn.search.gather import prefetch_cell
from vicinal.knn.search.index import NO_CLASSES, NOTHING
from vicinal.knn.search.lanes import LANES
from vicinal.knn.search.shortcut import Shortcut
from vicinal.knn.search.space import Rows
from vicinal.knn.threads import even_grain, spread

# Past this share of rows that the file lacks or has lost, it is time for another.
STALE_SHARE = 1 / 32

# The entries that the pools and probes of one thread's queries may hold.
_RUN_ENTRIES = 2**21
_MIN_RUN = 4
_TOO_FAR = CROWDED - 1
_ROOM_PER_K, _SPARE_ROOM, _ROOMIER = 6, 160, 32
# Rough times in nanoseconds, the same on every CPU since they decide whether an answer is exact.
_QUERY_NS, _PROBE_NS, _MEASURED_NS, _COORDINATE_NS = 2000, 50, 60, 0.006
_MIN_GAIN = 1.25


class ApproximateIndex(Shortcut):
    def __init__(
        self, inner: Index, file: InvertedFile, promise: Promise, lost: Longs, recall: float
    ) -> None:
        """`inner` starts with the file's rows, but for those at the sorted positions `lost`."""
        super().__init__(inner)
        self._file, self._promise, self._recall = file, promise, recall
        self._lost = Deleted.of(lost, promise.n_rows) if len(lost) else None
        self._present = ~np.isin(promise.queries, lost)
        self._n_filed = promise.n_rows - len(lost)
        self._levels: dict[int, int | None] = {}

    @property
    def nbytes(self) -> int:
        """Without the file, which others share."""
        return self.inner.nbytes + len(self._allowed) + (self._newer.nbytes if self._newer else 0)

    @cached_property
    def _allowed(self) -> Bits:
        """By the file's rows. Empty if all are."""
        if self.allowed is None and not self._lost:
            return ALL
        allowed = np.ones(self.starts[-1], bool) if self.allowed is None else self.allowed
        allowed = np.delete(allowed, self.deleted.positions) if self.deleted else allowed
        filed = allowed[: self._n_filed]
        if self._lost:
            left, filed = filed, np.zeros(self._promise.n_rows, bool)
            place_mask(self._lost, left, filed)
        return frozen(np.packbits(filed, bitorder="little"))

    @cached_property
    def _newer(self) -> Index | None:
        """The rows that the file lacks."""
        if self._n_filed == len(self):
            return None
        allowed = np.ones(self.starts[-1], bool) if self.allowed is None else self.allowed.copy()
        allowed[: self._positions(np.array([self._n_filed], np.int32))[0]] = False
        return Index(self.space, self.parts, None, allowed)

    def _positions(self, indices: IntMatrix) -> IntMatrix:
        return self.deleted.positions_of(indices).astype(np.int32) if self.deleted else indices

    def _level(self, k: int) -> int | None:
        """None where the recall is out of reach, or an exact search is about as fast."""
        if k not in self._levels:
            recall, promise = self._recall, self._promise
            if len(self) - self._n_filed > STALE_SHARE * promise.n_rows:
                recall += (1 - recall) / 2  # Queries may now lie where none was tried.
            level = promise.level_for(recall, k, self._present, self._allowed)
            self._levels[k] = level if level is not None and self._pays(level, k) else None
        return self._levels[k]

    def _pays(self, level: int, k: int) -> bool:
        promise, file = self._promise, self._file
        n_allowed = int(np.bitwise_count(self._allowed).sum()) if len(self._allowed) else len(self)
        width, n_probes = len(self.space.fill), promise.n_probes[level]
        both = _QUERY_NS + k * (_MEASURED_NS + width)
        exact = promise.exact_share * min(n_allowed, self._n_filed) * (width + 16) * _COORDINATE_NS
        n_scanned = promise.n_scanned[level] + 2 * width * bool(len(file.frame.axes))
        scanning = n_scanned * (file.frame.width + 48) * _COORDINATE_NS
        return bool(_MIN_GAIN * (both + _QUERY_NS + scanning + n_probes * _PROBE_NS) < both + exact)

    def is_exact(self, k: int) -> bool:
        return self._level(k) is None

    def n_scanned(self, k: int) -> int:
        if (level := self._level(k)) is None:
            return len(self)
        return int(self._promise.n_scanned[level]) + len(self) - self._n_filed

    def nearest(self, queries: Matrix, k: int, progress: Progress = unwatched) -> Neighbors:
        if (level := self._level(k)) is None:
            return self.inner.nearest(queries, k, progress)
        return self.probe(queries, k, float(EFFORTS[level]), progress)

    def nearest_others(
        self, k: int, progress: Progress = unwatched, rows: Ints | None = None
    ) -> Neighbors:
        """The row itself comes for free, so the effort is that for k."""
        if (level := self._level(k)) is None:
            return self.inner.nearest_others(k, progress, rows)
        found = self.probe(self.points(rows), k + 1, float(EFFORTS[level]), progress)
        return found.without(np.arange(len(self)) if rows is None else rows)

    def probe(self, queries: Matrix, k: int, effort: float, progress: Progress) -> Neighbors:
        """A query that lies far out, or whose cells hold too few rows or too many alike, is
        searched exactly.
        """
        newer, room = self._newer, _ROOM_PER_K * k + _SPARE_ROOM
        found = Neighbors.nobody(len(queries), k)
        sizes = self._probe_all(queries, effort, room, found, progress)
        if len(crowded := np.flatnonzero(sizes == CROWDED)):
            again = found.of(crowded)
            sizes[crowded] = self._probe_all(queries[crowded], effort, _ROOMIER * room, again)
            found.indices[crowded], found.distances[crowded] = again
        if newer:
            # These come last, since what has been found rules most of them out.
            newer.join(found, queries)
        self.reported(found)
        if len(failed := np.flatnonzero((sizes < 0) | (found.indices[:, -1] == NOBODY))):
            found.indices[failed], found.distances[failed] = self.inner.nearest(queries[failed], k)
        return found

    def _probe_all(
        self,
        queries: Matrix,
        effort: float,
        room: int,
        found: Neighbors,
        progress: Progress = unwatched,
    ) -> Ints:
        """Let the rows of the probed cells join `found`. Returns how many each query measured."""
        file, k, sizes = self._file, found.indices.shape[1], np.empty(len(queries), np.int32)

        def run(start: int, stop: int) -> None:
            points, own = frozen(queries[start:stop]), found.of(slice(start, stop))
            coordinates, is_far = file.frame.coordinates(self.space, points)
            rows, sizes[start:stop] = file.candidates(
                coordinates, k, effort, self._promise.margin, room, self._allowed
            )
            sizes[start:stop][is_far] = _TOO_FAR
            rows[np.arange(rows.shape[1]) >= sizes[start:stop, None]] = 0
            if self._lost:
                renumber(self._lost, rows)
            positions, chosen = self._positions(rows), np.empty(rows.shape[1], np.int32)
            for first, part in zip(self.starts, self.parts, strict=False):
                search = Search(points, NOTHING, NO_CLASSES, first, own.distances, own.indices)
                _measure(part.rows, positions, sizes[start:stop], search, chosen, Tray.make(k))

        most = 1 + _RUN_ENTRIES // (room + min(int(effort), len(file.cells.centroids)) // 4)
        if len(queries):
            spread(run, len(queries), max(_MIN_RUN, even_grain(len(queries), most)), progress)
        return sizes


@kernel
def _measure(
    rows: Rows, positions: IntMatrix, sizes: Ints, search: Search, chosen: Out[Ints], tray: Tray
) -> None:
    """Measure each query's candidates, as far as they are among these rows."""
    n_rows, step = len(rows.singles) + len(rows.doubles), 16 if len(rows.singles) else 8
    for query in range(len(sizes)):
        n_chosen, following = 0, min(query + 1, len(sizes) - 1)
        for position in positions[following, : max(sizes[following], 0)]:
            row = position - search.first_index
            if 0 <= row < n_rows:
                for column in range(0, min(search.queries.shape[1], 4 * step), step):
                    prefetch_cell(rows, row, column)
        for position in positions[query, : max(sizes[query], 0)]:
            chosen[n_chosen] = position - search.first_index
            n_chosen += 0 <= chosen[n_chosen] < n_rows
        for spare in range(n_chosen, n_chosen + LANES):
            chosen[spare] = chosen[0]
        measure(rows, chosen, n_chosen, search, query, tray)
