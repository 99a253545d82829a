"""A batch of queries against one part, spread over threads."""

from collections.abc import Callable

import numpy as np

from vicinal.knn.compiled import Ints, frozen
from vicinal.knn.progress import Progress
from vicinal.knn.search.best import Search
from vicinal.knn.search.partition import locate
from vicinal.knn.search.scan import Scan
from vicinal.knn.search.tree import Tree
from vicinal.knn.threads import spread

Part = Tree | Scan

_ONLY = frozen(np.zeros(1, np.int32))


def search_in_runs(
    part: Part,
    search: Search,
    run: Callable[[Search, Ints, Ints], object],
    progress: Progress,
    among: Ints | None = None,
) -> None:
    """Call `run(search, order, homes)` on all the queries, or on those `among` them.

    They are sorted by their leaf, so that those that run together need the same rows.
    """
    nodes, splits = part.partition.nodes, part.partition.splits
    n_queries, k = search.distances.shape
    homes = np.empty(n_queries, np.int32)
    if n_queries == 1:
        locate(nodes, splits, search.queries, homes)
        run(search, _ONLY, homes)
        return
    spread(lambda a, b: locate(nodes, splits, search.queries[a:b], homes[a:b]), n_queries, 8192)
    # numpy sorts 16-bit keys by radix.
    keys = (homes >> max(0, len(nodes).bit_length() - 16)).astype(np.uint16)
    if among is None:
        order = keys.argsort(kind="stable").astype(np.int32)
    else:
        order = among[keys[among].argsort(kind="stable")]

    def take(start: int, stop: int) -> None:
        run(search, order[start:stop], homes)

    spread(take, len(order), part.grain(k), progress)
