"""The leaf that each query falls in, and an order in which queries follow their neighbors."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from vicinal.knn.compiled import Cube, Ints, Matrix, Out, Vector, kernel, unsigned
from vicinal.knn.search.lanes import pick
from vicinal.knn.search.partition import COLUMN, LEAF, N_FIELDS, RIGHT, Partition

Places = Annotated[NDArray[np.uint16], "uint16", 1]

_PLACE_BITS, _IN_STEP = 16, 16


def locate(part: Partition, queries: Matrix, homes: Ints) -> None:
    _locate(part.nodes.ravel(), part.splits, queries.ravel(), queries.shape[1], homes)


def place(part: Partition, queries: Matrix, homes: Ints, places: Places) -> None:
    """A number to sort by, short enough for numpy's radix sort: the leaf, and the corner of it."""
    _place(part.boxes, queries, homes, _PLACE_BITS - len(part.nodes).bit_length(), places)


@kernel
def _locate(nodes: Ints, splits: Vector, cells: Vector, n_columns: int, homes: Out[Ints]) -> None:
    """Several queries descend in step, to overlap their cache misses."""
    for first in range(0, len(homes), _IN_STEP):
        group, own = homes[first : first + _IN_STEP], cells[first * n_columns :]
        for query in range(len(group)):
            group[query] = 0
        rights = 0
        while rights != LEAF:
            rights = LEAF
            for query in range(len(group)):
                node = unsigned(group[query])
                column = nodes[unsigned(N_FIELDS * node + COLUMN)]
                right = nodes[unsigned(N_FIELDS * node + RIGHT)]
                is_beyond = own[unsigned(query * n_columns + column)] >= splits[node]
                onward = pick(is_beyond, right, np.int32(node + 1))
                group[query] = pick(right == LEAF, group[query], onward)
                rights &= right


@kernel
def _place(boxes: Cube, queries: Matrix, homes: Ints, n_spare: int, places: Out[Places]) -> None:
    for query, home in enumerate(homes):
        box, number = boxes[unsigned(home)], home >> max(0, -n_spare)
        for column in range(min(n_spare, queries.shape[1])):
            is_high = 2 * queries[query, column] > box[0, column] + box[1, column]
            number = 2 * number + (is_high ^ number & 1)  # as a Gray code, which makes no jumps
        places[query] = number
