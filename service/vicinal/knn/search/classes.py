"""Which class lies where in a partition, so that a search can pass over one."""

from typing import NamedTuple

from vicinal.knn.compiled import Ints, Out, kernel
from vicinal.knn.search.partition import LEAF, RIGHT, START, STOP, Partition

MIXED = -1


class Classes(NamedTuple):
    """The labels under one part of an index. All empty unless a search avoids a class."""

    of_rows: Ints
    of_slots: Ints  # MIXED where duplicates differ
    of_nodes: Ints  # MIXED where rows differ


@kernel
def fill_classes(part: Partition, labels: Ints, of_slots: Out[Ints], of_nodes: Out[Ints]) -> None:
    for slot, row in enumerate(part.slots):
        # Padding repeats the slot before it, so that it leaves a pure leaf pure.
        of_slots[slot] = labels[row] if row >= 0 else of_slots[slot - 1]
        while row >= 0 and len(part.duplicates):
            if labels[row] != of_slots[slot]:
                of_slots[slot] = MIXED
            row = part.duplicates[row]
    for node in range(len(part.nodes) - 1, -1, -1):
        right = part.nodes[node, RIGHT]
        if right != LEAF:
            of_nodes[node] = of_nodes[right] if of_nodes[right] == of_nodes[node + 1] else MIXED
            continue
        of_nodes[node] = of_slots[part.nodes[node, START]]
        for slot in range(part.nodes[node, START], part.nodes[node, STOP]):
            if of_slots[slot] != of_nodes[node]:
                of_nodes[node] = MIXED
