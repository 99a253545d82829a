"""A batch of queries against one part, spread over threads."""

from collections.abc import Callable

import numpy as np

from vicinal.knn.compiled import Ints, frozen
from vicinal.knn.progress import Progress
from vicinal.knn.search.best import Search
from vicinal.knn.search.partition import locate
from vicinal.knn.search.scan import Scan
from vicinal.knn.search.tree import Tree
from vicinal.knn.threads import N_THREADS, even_grain, spread

Part = Tree | Scan

_MIN_SORTED = 16_384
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
    shift = max(0, len(nodes).bit_length() - 16)

    def find_homes(start: int, stop: int) -> None:
        locate(nodes, splits, search.queries[start:stop], homes[start:stop])

    def by_home(own: Ints) -> Ints:
        # numpy sorts 16-bit keys by radix.
        return (own >> shift).astype(np.uint16).argsort(kind="stable").astype(np.int32)

    def sort_and_take(start: int, stop: int) -> None:
        find_homes(start, stop)
        run(search, by_home(homes[start:stop]) + np.int32(start), homes)

    # A tree's query is so quick that sorting a long batch as one would be much of the work.
    n_sorted = max(_MIN_SORTED, 2 * len(nodes))
    if among is None and isinstance(part, Tree) and n_queries >= 4 * N_THREADS * n_sorted:
        spread(sort_and_take, n_queries, n_sorted, progress)
        return
    spread(find_homes, n_queries, 8192)
    order = by_home(homes) if among is None else among[by_home(homes[among])]
    grain = part.grain(k)
    grain = even_grain(len(order), grain) if len(order) > grain else grain
    spread(lambda a, b: run(search, order[a:b], homes), len(order), grain, progress)
