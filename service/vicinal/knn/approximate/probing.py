"""The rows of a query's cells that may be its nearest."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from vicinal import scratch
from vicinal.knn.approximate.frame import Frame
from vicinal.knn.approximate.levels import Level, scan
from vicinal.knn.approximate.pool import Pool, tighten
from vicinal.knn.approximate.routing import Router
from vicinal.knn.compiled import (
    IntMatrix,
    Ints,
    digest_of,
    kernel,
)
from vicinal.knn.flattening import flattened
from vicinal.knn.search.best import Bits
from vicinal.knn.search.grid import Shorts
from vicinal.knn.search.lanes import LANES
from vicinal.knn.search.tile import QUERY_BIAS

# A packed file suits only the code that made it, and CPUs that multiply bytes alike.
LAYOUT = f"{digest_of(Path(__file__).parent)}{QUERY_BIAS}"

# The usual error of an estimate: a share of the distance to near centroids, for rounding to bytes;
# a share of the query's squared tail; and a share of that distance's root, for rounding to int16.
_BYTE_ERROR, _TAIL_ERROR, _SHORT_ERROR = 0.005, 0.25, 1.0


class InvertedFile(NamedTuple):
    frame: Frame
    router: Router
    cells: Level

    @property
    def nbytes(self) -> int:
        return scratch.footprint(*flattened(self).values())

    def candidates(
        self, queries: Shorts, k: int, effort: float, margin: float, room: int, allowed: Bits
    ) -> tuple[IntMatrix, Ints]:
        """Each query's rows whose estimates are within `margin` errors of its k best.

        Also how many those are, or CROWDED if they would not fit in `room` entries.
        """
        n_queries, (probes, reaches) = len(queries), self.router.route(queries, effort)
        errors = _BYTE_ERROR * reaches.astype(float) + _SHORT_ERROR * np.sqrt(reaches)
        if len(self.frame.axes):
            errors += _TAIL_ERROR * np.square(queries[:, self.frame.width - 1], dtype=float)
        pool = Pool(
            k=k,
            starts=room * np.arange(n_queries + 1),
            sizes=np.zeros(n_queries, np.int32),
            values=np.empty(room * n_queries, np.float32),
            members=np.empty(room * n_queries, np.int32),
            limits=np.full(n_queries, np.inf, np.float32),
            blurs=(margin * errors).astype(np.float32),
            dues=np.full(n_queries, 2 * k, np.int32),
            allowed=allowed,
            seen=np.zeros(1 + (1 << (2 * room).bit_length()), np.int64),
        )
        scan(self.cells, queries, probes, 0.0, pool)
        n_most = _settle(pool)
        return pool.members.reshape(-1, room)[:, : n_most + LANES].copy(), pool.sizes


@kernel
def _settle(pool: Pool) -> int:
    """Leave in each pool the rows that are worth measuring, and return the most that one has."""
    n_most = 0
    for query in range(len(pool.sizes)):
        if pool.sizes[query] > 0:
            tighten(pool, query, pool.k // 16)
            n_most = max(n_most, pool.sizes[query])
    return n_most
