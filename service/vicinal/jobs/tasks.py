"""The work that a job can cut into steps. A task gives arrays with a line for each of its items.

It gives the same lines however the items are cut, so a job's outcome does not depend on its steps.
"""

from collections.abc import Callable

import numpy as np

from vicinal.knn.approximate import building
from vicinal.knn.flattening import Arrays, flattened, rebuilt
from vicinal.knn.progress import Progress
from vicinal.knn.search import Index

# The one item of this task is the cells of an index, and its arrays are not by line.
CELLS = "cells"
OF_ROWS, HELD_OUT = "cells of rows", "neighbors of held-out rows"
_NEIGHBORS = "neighbors "


def neighbors(k: int) -> str:
    """The task of finding each row's k nearest others."""
    return f"{_NEIGHBORS}{k}"


def compute(
    task: str, index: Index, start: int, stop: int, cells: Callable[[], Arrays], progress: Progress
) -> Arrays:
    """`cells` gives the outcome of CELLS."""
    rows = np.arange(start, stop, dtype=np.int32)
    if task == CELLS:
        return flattened(building.Cells.fit(index, progress))
    if task == OF_ROWS:
        return flattened(rebuilt(building.Cells, cells()).choices(index, rows, progress))
    if task == HELD_OUT:
        k, rows = building.depth_for(len(index)), building.held_out(len(index))[rows]
    else:
        k = int(task.removeprefix(_NEIGHBORS))
    return flattened(index.nearest_others(k, progress, rows))
