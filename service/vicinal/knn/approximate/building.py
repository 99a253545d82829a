"""Making an inverted file, and trying it on rows that k-means did not see.

Each function is one step, and gives the same on every machine.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from vicinal import scratch
from vicinal.knn.approximate.clustering import SAMPLED_PER_CELL, Choices, Clustering, n_cells_for
from vicinal.knn.approximate.frame import Frame
from vicinal.knn.approximate.index import ApproximateIndex
from vicinal.knn.approximate.levels import BLOCK_ROWS, Level, Probes
from vicinal.knn.approximate.offsets import in_blocks
from vicinal.knn.approximate.probing import InvertedFile
from vicinal.knn.approximate.promise import EFFORTS, Levels, Promise
from vicinal.knn.compiled import IntCube, IntMatrix, Ints, Longs, Out, Vector, frozen, kernel
from vicinal.knn.progress import Progress, batches_of, stage
from vicinal.knn.search import Index, Neighbors
from vicinal.knn.search.grid import Shorts
from vicinal.knn.search.partition import START, STOP
from vicinal.knn.search.tile import PANEL_ROWS
from vicinal.knn.search.tree import Tree
from vicinal.knn.threads import spread

MIN_ROWS = 2
NONE_LOST: Longs = frozen(np.empty(0, np.int64))

_FRAME_CELLS, _FRAME_QUERIES, _FRAME_DEPTH = 2**23, 128, 64
# So many rows stay in the CPU's cache on their way to coordinates.
_READ_ROWS = 128
_MAX_QUERIES, _ROUTED_AT_ONCE = 2048, 256
_MIN_DEPTH, _MAX_DEPTH, _ROWS_PER_DEPTH = 128, 1024, 2048
# No level is tried that would scan more than this share of the slots.
_MOST_SCANNED = 1 / 4
# Wider margins measure more rows. The first that loses next to nothing is kept.
_MARGINS, _SMALL_LOSS = (1.0, 1.5, 2.0, 3.0, 4.5, 7.0, 12.0), 0.0015
_TRIED_KS, _TRIED_SHARE = (1, 10), 0.9
# A row costs the tree about so many times what it costs the scan.
_TREE_COST = 4


class Cells(NamedTuple):
    frame: Frame
    clustering: Clustering

    @classmethod
    def fit(cls, index: Index, progress: Progress) -> Self:
        rng, n_cells = np.random.default_rng(1), n_cells_for(len(index))
        rows = np.delete(np.arange(len(index), dtype=np.int32), held_out(len(index)))

        def sample(size: int) -> Ints:
            return np.sort(rng.choice(rows, min(size, len(rows)), replace=False))

        queries, width = sample(_FRAME_QUERIES), len(index.space.fill)
        near = index.nearest_others(min(_FRAME_DEPTH, len(index) - 1), rows=queries).indices
        neighbors = index.points(near.ravel()).reshape(*near.shape, width)
        spanning = index.points(sample(min(_FRAME_CELLS // width, 2048 + 16 * width)))
        frame = Frame.fit(index.space, spanning, index.points(queries), neighbors)

        chosen, read = sample(SAMPLED_PER_CELL * n_cells), _reader(index, frame)
        points = scratch.empty((len(chosen), in_blocks(frame.width)), np.int16)

        def fill(start: int, stop: int) -> None:
            points[start:stop] = read(chosen[start:stop])

        spread(fill, len(chosen), BLOCK_ROWS, stage(progress, 0.1, 0.3))
        return cls(
            frame, Clustering.fit(points, frame.width, n_cells, rng, stage(progress, 0.3, 1))
        )

    def choices(self, index: Index, rows: Ints, progress: Progress) -> Choices:
        read, route = _reader(index, self.frame), self.clustering.router(self.frame.width).route
        return Choices.of(read, rows, self.clustering.centroids, route, progress)

    def packed(self, index: Index, of_rows: IntMatrix) -> InvertedFile:
        width, read = self.frame.width, _reader(index, self.frame)
        cells = Level.pack(self.clustering.centroids, width, of_rows, read)
        return InvertedFile(self.frame, self.clustering.router(width), cells)


def _reader(index: Index, frame: Frame) -> Callable[[Ints], Shorts]:
    def read(rows: Ints) -> Shorts:
        runs = (rows[start : start + _READ_ROWS] for start in range(0, len(rows), _READ_ROWS))
        return np.concatenate([frame.coordinates(index.space, index.points(it))[0] for it in runs])

    return read


def held_out(n_rows: int) -> Ints:
    """The rows that stand in for queries."""
    size = min(_MAX_QUERIES, 1 + n_rows // 4)
    return np.sort(np.random.default_rng(0).choice(n_rows, size, replace=False)).astype(np.int32)


def depth_for(n_rows: int) -> int:
    """How many neighbors of those are kept. For more, an exact search is about as fast."""
    return min(max(n_rows // _ROWS_PER_DEPTH, _MIN_DEPTH), _MAX_DEPTH, n_rows - 1)


def promise_of(
    index: Index, file: InvertedFile, of_rows: IntMatrix, truth: Neighbors, progress: Progress
) -> Promise:
    """`truth` has the nearest other rows of each row that is held out."""
    queries = held_out(len(index))
    levels, n_probes, n_scanned = _levels(
        file, _reader(index, file.frame)(queries), of_rows[truth.indices], stage(progress, 0, 0.7)
    )
    promise = Promise(
        n_rows=len(index),
        queries=frozen(queries),
        neighbors=frozen(truth.indices),
        levels=frozen(levels),
        n_probes=frozen(n_probes),
        n_scanned=frozen(n_scanned),
        exact_share=_exact_share(index, queries, truth),
    )
    for place, _, part in batches_of(len(_MARGINS), 1, stage(progress, 0.7, 1)):
        promise = promise._replace(margin=_MARGINS[place])
        promise = promise._replace(loss=_loss(index, file, promise, truth, part))
        if promise.loss <= _SMALL_LOSS:
            break
    return promise


def _levels(
    file: InvertedFile, queries: Shorts, wanted: IntCube, progress: Progress
) -> tuple[Levels, Vector, Vector]:
    """Route the queries at each effort. `wanted` has the cells of each of their neighbors."""
    router, levels = file.router, np.zeros(wanted.shape[:2], np.uint8)
    n_probes, n_scanned = np.full((2, len(EFFORTS)), np.inf)
    for level, _, part in batches_of(len(EFFORTS), 1, progress):
        counts: list[tuple[int, int]] = []

        def route(start: int, stop: int, level: int = level, counts: Any = counts) -> None:
            groups = router.groups_of(queries[start:stop], EFFORTS[level])
            cells = router.cells_of(queries[start:stop], groups, EFFORTS[level]).probes
            stamps = np.full(len(file.cells.centroids) + 1, -1, np.int32)
            _mark_missed(cells, wanted[start:stop], level, stamps, levels[start:stop])
            for lists, probes in ((router.groups, groups), (file.cells, cells)):
                counts.append((len(probes.cells), np.diff(lists.first_panels)[probes.cells].sum()))

        spread(route, len(queries), _ROUTED_AT_ONCE, part)
        n_probes[level], n_panels = np.sum(counts, axis=0) / len(queries)
        n_scanned[level] = PANEL_ROWS * (n_panels + len(router.top.members))
        if n_panels > _MOST_SCANNED * len(file.cells.members) or np.mean(levels > level) < 0.002:
            levels[levels > level] = len(EFFORTS)
            break
    return levels, n_probes, n_scanned


@kernel
def _mark_missed(
    probes: Probes, wanted: IntCube, level: int, stamps: Out[Ints], levels: Out[Levels]
) -> None:
    """NO_CELL reads the last stamp, which is no cell's."""
    for query in range(len(wanted)):
        for cell in probes.cells[probes.starts[query] : probes.starts[query + 1]]:
            stamps[cell] = query
        for rank in range(wanted.shape[1]):
            is_found = False
            for cell in wanted[query, rank]:
                is_found |= stamps[cell] == query
            if not is_found:
                levels[query, rank] = level + 1


def _loss(
    index: Index, file: InvertedFile, promise: Promise, truth: Neighbors, progress: Progress
) -> float:
    """The most that a real search falls short of the neighbors in its cells."""
    search, losses = ApproximateIndex(index, file, promise, NONE_LOST, 0.0), [0.0]
    points, last = index.points(promise.queries), int(np.isfinite(promise.n_scanned).sum()) - 1
    for k in (k for k in _TRIED_KS if k <= truth.indices.shape[1]):
        levels = promise.levels[:, :k]
        level = min(int(np.quantile(levels, _TRIED_SHARE)), last)
        found = search.probe(points, k + 1, float(EFFORTS[level]), progress)
        is_found = (truth.indices[:, :k, None] == found.indices[:, None, :]).any(axis=2)
        losses.append(float(np.mean((levels <= level) & ~is_found)))
    return max(losses)


def _exact_share(index: Index, queries: Ints, truth: Neighbors) -> float:
    """Of the largest part's rows, those in the leaves that reach to within the tenth neighbor."""
    part = max(index.parts, key=lambda part: len(part.rows.values))
    leaves, space = part.partition.leaves(), index.space
    low, high = (part.partition.boxes[leaves, side, : len(space.fill)] for side in (0, 1))
    sizes = part.partition.nodes[leaves, STOP] - part.partition.nodes[leaves, START]
    tried = slice(None, None, 1 + len(queries) // 64)
    reaches = truth.distances[tried, :10][:, -1]
    n_reached = [
        sizes[space.terms(point, np.clip(point, low, high)).sum(axis=1) <= reach].sum()
        for point, reach in zip(index.points(queries[tried]), reaches, strict=True)
    ]
    cost = _TREE_COST if isinstance(part, Tree) else 1
    return cost * float(np.mean(n_reached)) / len(part.rows.values)
