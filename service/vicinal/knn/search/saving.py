"""A part as plain arrays, from which it is put together again without touching a row."""

from pathlib import Path

from vicinal.knn.compiled import Values, digest_of, frozen
from vicinal.knn.flattening import Arrays, flattened, rebuilt
from vicinal.knn.search.batch import Part
from vicinal.knn.search.grid import Grids, Packed
from vicinal.knn.search.packet import Leaves
from vicinal.knn.search.partition import Partition
from vicinal.knn.search.scan import Scan
from vicinal.knn.search.space import Rows, Space
from vicinal.knn.search.tile import BYTE_WORDS, MULTIPLIES_PAIRS, QUERY_BIAS
from vicinal.knn.search.tree import Tree

# Saved arrays suit only the code and the kind of CPU that made them.
LAYOUT = f"{digest_of(Path(__file__).parent)}{MULTIPLIES_PAIRS:d}{BYTE_WORDS}{QUERY_BIAS}"


def saved(part: Part) -> Arrays:
    """Without its values."""
    arrays = {"lengths": part.rows.lengths, **flattened(part.partition, "partition.")}
    if isinstance(part, Tree):
        return arrays | {"panels": part.panels}
    leaves = part.leaves
    return arrays | flattened(leaves.grids, "grids.") | flattened(leaves.packed, "packed.")


def restored(arrays: Arrays, values: Values, space: Space) -> Part:
    rows, part = Rows.of(space, values, arrays["lengths"]), rebuilt(Partition, arrays, "partition.")
    if "panels" in arrays:
        return Tree(rows, part, frozen(arrays["panels"]))
    grids, packed = rebuilt(Grids, arrays, "grids."), rebuilt(Packed, arrays, "packed.")
    return Scan(Leaves(rows, part, grids, packed))
