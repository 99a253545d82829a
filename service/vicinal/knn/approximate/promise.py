"""The least effort that keeps a recall, from the true neighbors of rows that k-means never saw.

Those rows go deep enough for any k that the cells can help with, and for a filter, whose neighbors
are the first few that pass. Rows that came later may differ from the earlier ones, so a run of
rows that does clearly worse than the whole must reach the recall by itself.
"""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vicinal.knn.compiled import IntMatrix, Ints, Mask, Matrix, Out, Vector, kernel
from vicinal.knn.search.best import Bits, has_bit

Levels = Annotated[NDArray[np.uint8], "uint8", 2]

# The effort of each level. The one after the last stands for never.
EFFORTS = np.outer(2.0 ** np.arange(1, 18), [1, 1.25, 1.6]).ravel()

_N_RUNS = 8
_MIN_QUERIES = 100
# In standard errors: the margin on a recall, which also covers the luck of a user's own trial of as
# many queries; and how far a run must fall short to do clearly worse.
_MARGIN, _CLEARLY = 3.5, 3.0


class Promise(NamedTuple):
    n_rows: int
    queries: Ints  # rows, in their order
    neighbors: IntMatrix  # (n_queries, depth): each one's nearest other rows
    levels: Levels  # from which on each of those is in a probed cell
    n_probes: Vector  # groups and cells, of the mean query at each level
    n_scanned: Vector  # their members, likewise
    exact_share: float  # of the rows, that an exact search cannot pass over
    margin: float = 0.0  # that estimates are given, in units of their usual error
    loss: float = 0.0  # the share of the neighbors in probed cells that their estimates lose

    def level_for(self, recall: float, k: int, present: Mask, allowed: Bits) -> int | None:
        """`present` marks the queries whose rows are still there. None if no level is enough."""
        if k > self.neighbors.shape[1] or np.count_nonzero(present) < _MIN_QUERIES:
            return None
        runs = np.where(present, _N_RUNS * self.queries.astype(np.int64) // self.n_rows, -1)
        sums, squares = np.zeros((2, _N_RUNS, len(EFFORTS)))
        found = np.empty(len(EFFORTS) + 1, np.int32)
        _tally(self, k, allowed, runs.astype(np.int32), found, sums, squares)
        sizes = np.bincount(runs[present], minlength=_N_RUNS)[:, None]
        mean, error = _spread_of(sums.sum(axis=0) / k, squares.sum(axis=0) / k**2, sizes.sum())
        means, errors = _spread_of(sums / k, squares / k**2, np.maximum(sizes, 1))
        is_worse = (sizes >= _MIN_QUERIES / 2) & (means + _CLEARLY * errors < mean)
        worst = np.where(is_worse, means - _MARGIN * errors, 1.0).min(axis=0)
        short = np.flatnonzero(np.minimum(mean - _MARGIN * error, worst) - self.loss < recall)
        level = int(short[-1]) + 1 if len(short) else 0
        return level if level < len(EFFORTS) else None


def _spread_of(
    sums: Matrix, squares: Matrix, n_queries: NDArray[np.intp] | np.intp
) -> tuple[Matrix, Matrix]:
    """The mean recall, and its standard error as if one more query had found nothing."""
    mean = sums / n_queries
    return mean, np.sqrt(np.maximum(squares - sums * mean, 0) + 1) / n_queries


@kernel
def _tally(
    promise: Promise,
    k: int,
    allowed: Bits,
    runs: Ints,
    found: Out[Ints],
    sums: Out[Matrix],
    squares: Out[Matrix],
) -> None:
    """By run and level, add up how many of its first k allowed neighbors each query finds."""
    for query, run in enumerate(runs):
        if run < 0:
            continue
        for level in range(len(found)):
            found[level] = 0
        n_seen = n_found = 0
        for rank, row in enumerate(promise.neighbors[query]):
            if not len(allowed) or has_bit(allowed, row):
                found[promise.levels[query, rank]] += 1
                n_seen += 1
                if n_seen == k:
                    break
        for level in range(sums.shape[1]):
            n_found += found[level]
            sums[run, level] += n_found
            squares[run, level] += n_found * n_found
