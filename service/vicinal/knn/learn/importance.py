"""Which columns matter to a distance, after Kira and Rendell's Relief (1992).

A column matters as far as it puts a row's nearest enemy farther away than its nearest friend.
"""

import numpy as np

from vicinal.knn.compiled import Ints, Matrix, Out, Vector, kernel
from vicinal.knn.learn.held_out import Measure, points_of, space_of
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
    sample, labels = np.asarray(values[rows], np.float64), labels[rows]
    points = points_of(measure, sample)
    index = Index.build(points, space_of(measure))
    asked = np.arange(min(len(rows), _MAX_QUERIES), dtype=np.int32)
    near = index.nearest_others(min(_N_NEAR, len(rows) - 1), stage(progress, 0, 0.4), asked).indices
    alike = labels[near] == labels[asked, None]
    # With no friend near, the nearest would be at least as far as the last of these.
    friends = near[asked, np.where(alike.any(axis=1), alike.argmax(axis=1), -1)]
    around = LabelledIndex.build(index, labels)
    enemies = around.nearest_outside(points[asked], labels[asked], 1, stage(progress, 0.4, 0.8))
    gains = np.zeros(n_columns)
    if isinstance(measure, Transform) and measure.unit:
        sample = unit_rows(sample, measure.categorical)[0]
    for row in asked[enemies.indices[:, 0] != NOBODY]:
        pair = [friends[row], enemies.indices[row, 0]]
        if isinstance(measure, Transform):
            parts, lines = np.empty((2, n_columns)), np.zeros((2, measure.width))
            _attribute(
                measure.tables, sample[row], sample[pair], points[row] - points[pair], lines, parts
            )
        else:
            parts = index.space.terms(points[row], points[pair])
        if (whole := parts.sum()) > 0:
            gains += (parts[1] - parts[0]) / whole
    gains = np.maximum(gains, 0)
    return gains / gains.sum() if gains.any() else np.full(n_columns, 1 / n_columns)


@kernel
def _attribute(
    tables: Tables,
    query: Vector,
    others: Matrix,
    differences: Matrix,
    lines: Out[Matrix],
    parts: Out[Matrix],
) -> None:
    """What each column adds along the difference of two points. These sum to the distance."""
    for other in range(len(others)):
        for column in range(len(query)):
            add_line(tables, column, query[column], lines, 0)
            add_line(tables, column, others[other, column], lines, 1)
            part = 0.0
            for at in range(tables.starts[column], tables.starts[column] + tables.widths[column]):
                part += (lines[0, at] - lines[1, at]) * differences[other, at]
                lines[0, at], lines[1, at] = 0.0, 0.0
            parts[other, column] = part
