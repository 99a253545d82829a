"""A batch of queries against one part, spread over threads."""

from collections.abc import Callable

import numpy as np

from vicinal.knn.compiled import Ints, frozen
from vicinal.knn.progress import Progress
from vicinal.knn.search.best import Search
from vicinal.knn.search.homes import locate, place
from vicinal.knn.search.lanes import LANES
from vicinal.knn.search.packet import PACKET_QUERIES
from vicinal.knn.search.scan import Scan
from vicinal.knn.search.tree import Tree
from vicinal.knn.threads import N_THREADS, even_grain, spread

Part = Tree | Scan

_MIN_SORTED, _GRAINS_A_RUN = 32_768, 32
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
    partition, (n_queries, k) = part.partition, search.distances.shape
    homes = np.empty(n_queries, np.int32)
    if n_queries == 1:
        locate(partition, search.queries, homes)
        run(search, _ONLY, homes)
        return
    places = np.empty(n_queries, np.uint16)

    def find_places(start: int, stop: int) -> None:
        queries, own = search.queries[start:stop], homes[start:stop]
        locate(partition, queries, own)
        place(partition, queries, own, places[start:stop])

    def by_place(own: Ints | slice) -> Ints:
        return places[own].argsort(kind="stable").astype(np.int32)

    def sort_and_take(start: int, stop: int) -> None:
        find_places(start, stop)
        run(search, by_place(slice(start, stop)) + np.int32(start), homes)

    # A tree's query is so quick that sorting a long batch as one would be much of the work.
    n_sorted = max(_MIN_SORTED, 16 * len(partition.nodes))
    if among is None and isinstance(part, Tree) and n_queries >= 2 * N_THREADS * n_sorted:
        spread(sort_and_take, n_queries, even_grain(n_queries, n_sorted), progress)
        return
    spread(find_places, n_queries, 8192)
    order = by_place(slice(None)) if among is None else among[by_place(among)]
    grain = max(part.grain(k), LANES)
    if len(order) > grain:
        grain = even_grain(len(order), max(_GRAINS_A_RUN * grain, PACKET_QUERIES))
    spread(lambda a, b: run(search, order[a:b], homes), len(order), grain, progress)
