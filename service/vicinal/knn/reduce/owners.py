"""Each row's owner, its nearest kept row, while rows are being kept. Ties go by source index.

There are two ways to stay current. `Owners` has the rows search the newly kept ones, which suits
any number of columns but visits every row each time. `Claims` has each newly kept row search a
tree for the rows that it wins, which with few columns visits little more than those.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from vicinal.knn.compiled import (
    Cube,
    Ints,
    Longs,
    Mask,
    Matrix,
    Out,
    Vector,
    frozen,
    inline,
    kernel,
)
from vicinal.knn.progress import Progress, batches_of, unwatched
from vicinal.knn.reduce.newcomers import Newcomers, enter, nearer
from vicinal.knn.search import NOBODY, Index, Neighbors, Space
from vicinal.knn.search.best import before, ranks_before
from vicinal.knn.search.duplicates import pass_on
from vicinal.knn.search.lanes import LANES, greater, padded, store
from vicinal.knn.search.partition import (
    LEAF,
    MAX_DEPTH,
    RIGHT,
    START,
    STOP,
    Partition,
    box_distance,
)
from vicinal.knn.search.tree import Tree
from vicinal.knn.search.walk import panel_distances
from vicinal.knn.training import TrainingSet

_MAX_CLAIM_COLUMNS = 7
_CLAIMS_A_CALL = 8192
# Measuring this many cells takes as long as building an index, and as one row's search in it.
_DIRECT_CELLS, _DIRECT_CELLS_A_ROW = 6_000_000, 1500


@dataclass(frozen=True)
class Owners:
    space: Space
    points: Matrix  # of all source rows
    kept: Mask  # likewise
    rows: Ints  # the source rows that are followed
    owners: Ints
    distances: Vector

    @classmethod
    def of(cls, training: TrainingSet, rows: Ints) -> Self:
        # The engine ranks by the plain sum of terms, before any factor.
        space = training.space.of_points()._replace(factor=1.0)
        points, kept = training.index.points(), np.zeros(len(training), bool)
        return cls(space, points, kept, rows, rows.copy(), np.full(len(rows), np.inf))

    @property
    def suits_claims(self) -> bool:
        return bool(self.points.shape[1] <= _MAX_CLAIM_COLUMNS)

    def part(self, start: int, stop: int) -> Self:
        """Some of the rows. What happens to them there happens here too."""
        run = slice(start, stop)
        return replace(
            self, rows=self.rows[run], owners=self.owners[run], distances=self.distances[run]
        )

    def add(self, added: Ints, progress: Progress) -> None:
        """Tell the rows of some that have been marked as kept. A kept row needs no owner."""
        self.tell(np.flatnonzero(~self.kept[self.rows]), added, progress)

    def tell(self, asking: Longs, added: Ints, progress: Progress) -> None:
        """`asking` are places among the rows that are followed."""
        if not len(added) or not len(asking):
            return
        n_columns = self.points.shape[1]
        if len(added) * n_columns < _DIRECT_CELLS_A_ROW + _DIRECT_CELLS // len(asking):
            new = Newcomers.make(len(added), n_columns)
            state = self.rows, self.owners, self.distances
            _tell(self.space, self.points, asking, *state, added, new)
            return
        added, so_far = np.sort(added), self.distances[asking]
        found = Neighbors(np.full((len(asking), 1), NOBODY, np.int32), so_far[:, None].copy())
        index = Index.build(self.points.take(added, axis=0), self.space)
        index.join(found, self.points.take(self.rows[asking], axis=0), progress=progress)
        near = np.flatnonzero(found.indices[:, 0] != NOBODY)
        places, rivals = asking[near], added[found.indices[near, 0]]
        distances = found.distances[near, 0]
        won = ranks_before(distances, rivals, so_far[near], self.owners[places])
        self.owners[places[won]], self.distances[places[won]] = rivals[won], distances[won]


@kernel
def _tell(
    space: Space,
    points: Matrix,
    asking: Longs,
    rows: Ints,
    owners: Out[Ints],
    distances: Out[Vector],
    added: Ints,
    new: Newcomers,
) -> None:
    for place, row in enumerate(added):
        enter(new, place, points, row)
    for at in asking:
        best = owners[at], distances[at]
        owners[at], distances[at] = nearer(space, new, len(added), points[rows[at]], *best)


class _Board(NamedTuple):
    space: Space
    points: Matrix
    partition: Partition
    panels: Cube
    owners: Out[Ints]  # by slot
    distances: Out[Vector]  # by slot; negative in padding, which nothing wins
    reaches: Out[Vector]  # by node: no row under it is farther from its owner
    point: Out[Matrix]  # padded
    sums: Out[Vector]
    stack: Out[Ints]


@dataclass(frozen=True)
class Claims:
    rows: Ints
    slots: Ints  # of each row; duplicates share one
    board: _Board

    @classmethod
    def of(cls, start: Owners, progress: Progress = unwatched) -> Self:
        """Carry on from `start`. Kept rows get owners too, since their duplicates go by them."""
        kept = np.flatnonzero(start.kept).astype(np.int32)
        start.tell(np.arange(len(start.rows)), kept, progress)
        tree = Tree.build(start.space.rows(start.points.take(start.rows, axis=0)))
        part = tree.partition
        board = _Board(
            start.space,
            frozen(start.points),
            part,
            tree.panels,
            owners=start.owners[part.slots],
            distances=np.where(part.slots < 0, -1.0, start.distances[part.slots]),
            reaches=np.full(len(part.nodes), np.inf),
            point=np.zeros((1, padded(start.points.shape[1]))),
            sums=np.empty(LANES),
            stack=np.empty(2 * MAX_DEPTH + 2, np.int32),
        )
        slots, used = np.empty(len(start.rows), np.int32), np.flatnonzero(part.slots >= 0)
        slots[part.slots[used]] = used
        pass_on(part.duplicates, slots)
        return cls(start.rows, slots, board)

    @property
    def owners(self) -> Ints:
        return self.board.owners.take(self.slots)

    def add(self, kept: Ints, progress: Progress) -> None:
        """Keep some of the rows that are followed."""
        # In the tree's order, each claim finds what it needs in the CPU's cache.
        kept = np.sort(kept)
        kept = kept[self.slots[np.searchsorted(self.rows, kept)].argsort()]
        for start, stop, part in batches_of(len(kept), _CLAIMS_A_CALL, progress):
            _claim_all(self.board, kept[start:stop])
            part(1.0)

    def add_misclassified(self, labels: Ints, kept: Mask, progress: Progress) -> None:
        """Go through the rows in order, and keep each whose owner by then has another label."""
        for start, stop, part in batches_of(len(self.rows), _CLAIMS_A_CALL, progress):
            rows, slots = self.rows[start:stop], self.slots[start:stop]
            _claim_misclassified(self.board, rows, slots, labels, kept)
            part(1.0)


@inline
def _claim_leaf(board: _Board, leaf: int, row: int) -> None:
    space, nodes, reach = board.space, board.partition.nodes, 0.0
    for panel in range(nodes[leaf, START] // LANES, nodes[leaf, STOP] // LANES):
        store(board.sums, (0,), panel_distances(space, board.panels, panel * LANES, board.point[0]))
        for lane in range(LANES):
            slot = panel * LANES + lane
            if before(board.sums[lane], row, board.distances[slot], board.owners[slot]):
                board.distances[slot], board.owners[slot] = board.sums[lane], row
            reach = greater(reach, board.distances[slot])
    board.reaches[leaf] = reach


@kernel
def _claim(board: _Board, row: int) -> None:
    """Visit the nodes within reach. A node comes up again, as ~node, after its children."""
    part, stack, reaches = board.partition, board.stack, board.reaches
    for column in range(board.points.shape[1]):
        board.point[0, column] = board.points[row, column]
    stack[0], depth = 0, 1
    while depth:
        depth -= 1
        node = stack[depth]
        if node < 0:
            reaches[~node] = max(reaches[~node + 1], reaches[part.nodes[~node, RIGHT]])
        elif box_distance(board.space, part.boxes, node, board.point, 0) > reaches[node]:
            continue
        elif part.nodes[node, RIGHT] == LEAF:
            _claim_leaf(board, node, row)
        else:
            stack[depth], stack[depth + 1] = ~node, part.nodes[node, RIGHT]
            stack[depth + 2] = node + 1
            depth += 3


@kernel
def _claim_all(board: _Board, rows: Ints) -> None:
    for row in rows:
        _claim(board, row)


@kernel
def _claim_misclassified(
    board: _Board, rows: Ints, slots: Ints, labels: Ints, kept: Out[Mask]
) -> None:
    for position, row in enumerate(rows):
        if not kept[row] and labels[board.owners[slots[position]]] != labels[row]:
            kept[row] = True
            _claim(board, row)
