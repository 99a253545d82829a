"""Angiulli, "Fast nearest neighbor condensation for large data sets classification", IEEE Trans.
Knowledge and Data Engineering 19 (2007).

This is the rule FCNN2, which takes a central enemy from each cell. FCNN1 takes the nearest one, so
on noisy rows it creeps outward a layer at a time, and its rounds grow as a power of the rows.
"""

import numpy as np

from vicinal.knn.compiled import Ints, Mask, Matrix, Out, Vector, inline, kernel
from vicinal.knn.progress import Progress
from vicinal.knn.reduce.owners import Claims, Owners
from vicinal.knn.reduce.rounds import rounds
from vicinal.knn.search import Space
from vicinal.knn.search.lanes import prefetch
from vicinal.knn.search.space import distance
from vicinal.knn.training import TrainingSet


def fcnn(training: TrainingSet, rows: Ints, progress: Progress) -> Mask:
    """Start from each class's centroid among `rows`, and keep an enemy from every cell with some.

    A cell's enemies are the rows in it with another label. Of their centroids, one for each
    class, the nearest to the cell's owner is kept.
    """
    labels, start = training.labels, Owners.of(training, rows)
    owners = Claims.of(start) if start.suits_claims else start
    kept, own_labels = start.kept, labels[rows]
    # At first each class is a cell of its own, and which row owns it makes no difference.
    _, firsts, classes = np.unique(own_labels, return_index=True, return_inverse=True)
    enemies, cells = rows, rows[firsts][classes]
    for part in rounds(progress, share=0.1):
        added = _representatives(start, labels, enemies, cells)
        kept[added] = True
        owners.add(added, part)
        cells = owners.owners
        wrong = np.flatnonzero((labels.take(cells) != own_labels) & ~kept.take(rows))
        if not len(wrong):
            break
        enemies, cells = rows[wrong], cells[wrong]
    return kept


def _representatives(among: Owners, labels: Ints, enemies: Ints, cells: Ints) -> Ints:
    # Packed keys sort several times faster than `lexsort` does.
    by_label = np.sort(labels[enemies].astype(np.int64) << 32 | np.arange(len(enemies)))
    enemies, cells = enemies[by_label.astype(np.int32)], cells[by_label.astype(np.int32)]
    by_cell = np.sort(cells.astype(np.int64) << 32 | np.arange(len(enemies)))
    enemies, cells = enemies[by_cell.astype(np.int32)], (by_cell >> 32).astype(np.int32)
    chosen, mean = np.empty(len(enemies), np.int32), np.empty(among.points.shape[1])
    n_chosen = _choose(among.space, among.points, enemies, labels[enemies], cells, mean, chosen)
    return chosen[:n_chosen]


@inline
def _centroid(space: Space, points: Matrix, members: Ints, mean: Out[Vector]) -> int:
    """The first member that is nearest to their mean. Categories have no mean, and so no say."""
    for column in range(len(mean)):
        mean[column] = 0.0 if space.caps[column] == np.inf else np.inf
    for row in members:
        for column in range(len(mean)):
            mean[column] += points[row, column]
    for column in range(len(mean)):
        mean[column] /= len(members)
    best, least = members[0], np.inf
    for row in members:
        gap = distance(space, mean, points[row])
        if gap < least:
            best, least = row, gap
    return int(best)


@kernel
def _choose(
    space: Space,
    points: Matrix,
    enemies: Ints,
    labels: Ints,
    cells: Ints,
    mean: Out[Vector],
    chosen: Out[Ints],
) -> int:
    """Pick one row for each cell, from enemies that are sorted by (cell, label, index)."""
    n_chosen, start, least = 0, 0, np.inf
    for stop in range(1, len(enemies) + 1):
        prefetch(points, (enemies[min(stop + 16, len(enemies) - 1)], 0))
        if stop < len(enemies) and cells[stop] == cells[start] and labels[stop] == labels[start]:
            continue
        row = _centroid(space, points, enemies[start:stop], mean)
        gap = distance(space, points[row], points[cells[start]])
        if start == 0 or cells[start] != cells[start - 1]:
            chosen[n_chosen], least = row, gap
            n_chosen += 1
        elif gap < least or (gap == least and row < chosen[n_chosen - 1]):
            chosen[n_chosen - 1], least = row, gap
        start = stop
    return n_chosen
