"""A tree in float32, and how far its distances can be trusted.

Its cells are offsets from a point among its rows, and each is off by 2**-24 of itself, or
underflows. That moves a query and two rows near it apart by no more than the query's blur.
"""

from typing import Any, NamedTuple

import numpy as np

from vicinal import scratch
from vicinal.knn.compiled import (
    Cube,
    Matrix,
    Out,
    SingleCube,
    Singles,
    SingleVector,
    Vector,
    frozen,
    inline,
    unsigned,
)
from vicinal.knn.search.lanes import (
    LANES,
    Lanes,
    greater,
    lesser,
    load,
    load_singles,
    splat,
    square_root,
    store,
)
from vicinal.knn.search.partition import Partition
from vicinal.knn.search.space import Space, term

# Of the distances that float32 is trusted with. An offset that overflows has a greater blur.
CEILING = 1e30

_ZEROS = np.zeros(LANES, np.float32)


class Sketch(NamedTuple):
    origin: Vector
    panels: SingleCube
    boxes: Singles  # (n_nodes, 2 · n_columns): each column's lowest and highest

    @classmethod
    def of(cls, part: Partition, panels: Cube) -> Sketch:
        n_nodes, n_columns = len(part.nodes), panels.shape[1]
        boxes = part.boxes[:, :, :n_columns].transpose(0, 2, 1)
        sample = np.sort(panels[:: 1 + len(panels) // 32, :, 0], axis=0)
        origin = sample[len(sample) // 2]

        def offsets(cells: Cube) -> Any:
            with np.errstate(over="ignore"):
                return np.subtract(cells, origin[:, None], scratch.empty(cells.shape, np.float32))

        return cls(*map(frozen, (origin, offsets(panels), offsets(boxes).reshape(n_nodes, -1))))


@inline
def sketch_queries(
    space: Space, sketch: Sketch, points: Matrix, offsets: Out[SingleVector]
) -> Lanes:
    """Write the offsets of eight points, column by column. Returns their blurs."""
    sizes = splat(0.0)
    for column in range(len(points)):
        own = load(points, (column, 0)) - sketch.origin[column]
        store(offsets, (column * LANES,), own)
        sizes += term(space, own, np.inf)
    return (sizes if space.manhattan else square_root(sizes)) * (1.01 * 2.0**-22) + 1e-17


@inline
def loosened(space: Space, kth: Lanes, blurs: Lanes) -> Lanes:
    """The greatest key of a row that may be as near as one with this key, or at this distance."""
    share = 2.0**-11 + len(space.fill) * 2.0**-21  # for two tags, and for rounding in the sums
    reach = (kth if space.manhattan else square_root(kth)) + blurs
    return (reach if space.manhattan else reach * reach) * (1 + share)


@inline
def box_distances(space: Space, sketch: Sketch, node: int, offsets: SingleVector) -> Lanes:
    box, total = sketch.boxes[unsigned(node)], load_singles(_ZEROS, (0,))
    for column in range(len(sketch.origin)):
        low, high = box[unsigned(2 * column)], box[unsigned(2 * column + 1)]
        cells = load_singles(offsets, (column * LANES,))
        gaps = cells - lesser(greater(cells, low), high)
        is_plain = not (space.manhattan or space.capped)
        total += gaps * gaps if is_plain else term(space, gaps, space.caps[column])
    return total
