"""Which columns matter to a distance.

A learned distance has already weighed its columns, so there a column matters as far as it moves a
point. A plain scaling has not. There it matters as far as it puts a row's nearest enemy farther
away than its nearest friend (Kira and Rendell's Relief, 1992).
"""

import numpy as np

from vicinal.knn.compiled import Ints, Matrix, Out, Vector, kernel
from vicinal.knn.learn.held_out import Measure
from vicinal.knn.learn.transform import Tables, Transform, Values, add_line, unit_rows
from vicinal.knn.progress import Progress, stage
from vicinal.knn.search import NOBODY, Index, LabelledIndex

_MAX_ROWS, _MAX_QUERIES, _MAX_CELLS = 4000, 1000, 8_000_000
_N_NEAR = 32


def column_importance(
    measure: Measure, values: Values, labels: Ints, rng: np.random.Generator, progress: Progress
) -> Vector:
    """Not negative, and summing to 1. Where no column helps, all are equal."""
    n_columns = values.shape[1]
    rows = rng.permutation(len(values))[: min(_MAX_ROWS, _MAX_CELLS // n_columns)]
    sample = np.ascontiguousarray(values[rows], np.float64)
    if isinstance(measure, Transform):
        sample = unit_rows(sample, measure.categorical)[0] if measure.unit else sample
        moves = np.zeros(n_columns)
        _add_moves(measure.tables, sample, np.zeros((2, measure.width)), moves)
        gains = moves**2
    else:
        gains = np.maximum(_relief(Index.build(sample, measure), labels[rows], progress), 0)
    return gains / gains.sum() if gains.any() else np.full(n_columns, 1 / n_columns)


def _relief(index: Index, labels: Ints, progress: Progress) -> Vector:
    points, asked = index.points(), np.arange(min(len(index), _MAX_QUERIES), dtype=np.int32)
    near = index.nearest_others(min(_N_NEAR, len(index) - 1), stage(progress, 0, 0.5), asked)
    alike = labels[near.indices] == labels[asked, None]
    # With no friend near, the nearest would be at least as far as the last of these.
    friends = near.indices[asked, np.where(alike.any(axis=1), alike.argmax(axis=1), -1)]
    around = LabelledIndex.build(index, labels)
    found = around.nearest_outside(points[asked], labels[asked], 1, stage(progress, 0.5, 1))
    enemies, gains = found.indices[:, 0], np.zeros(points.shape[1])
    for row in asked[enemies != NOBODY]:
        parts = index.space.terms(points[row], points[[friends[row], enemies[row]]])
        if (whole := parts.sum()) > 0:
            gains += (parts[1] - parts[0]) / whole
    return gains


@kernel
def _add_moves(tables: Tables, values: Matrix, lines: Out[Matrix], moves: Out[Vector]) -> None:
    """How far each column's cell moves the point, from every row to the next."""
    for column in range(values.shape[1]):
        for row in range(1, len(values)):
            add_line(tables, column, values[row - 1, column], lines, 0)
            add_line(tables, column, values[row, column], lines, 1)
            square = 0.0
            for at in range(tables.starts[column], tables.starts[column] + tables.widths[column]):
                square += (lines[0, at] - lines[1, at]) ** 2
                lines[0, at], lines[1, at] = 0.0, 0.0
            moves[column] += np.sqrt(square)
