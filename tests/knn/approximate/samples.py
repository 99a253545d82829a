"""Rows of several kinds, and indexes of them."""

from functools import cache
from hashlib import sha256
from pathlib import Path

import numpy as np

from vicinal.dataset.filed import StoredIndex
from vicinal.knn.approximate import ApproximateIndex
from vicinal.knn.approximate.building import NONE_LOST, Cells, depth_for, held_out, promise_of
from vicinal.knn.flattening import flattened, rebuilt
from vicinal.knn.progress import unwatched
from vicinal.knn.search import Index, Space

N_ROWS, N_QUERIES, WIDTH = 24_000, 1500, 96


def surface(n_rows, seed=0, width=WIDTH):
    """Like embeddings: a bent surface of few dimensions, and a little noise in all."""
    rng = np.random.default_rng(seed)
    bent = np.tanh(rng.normal(size=(n_rows, 9)) @ rng.normal(size=(9, 24)) / 2)
    rows = bent @ rng.normal(size=(24, width)) + rng.normal(size=(n_rows, width)) / 8
    return rows.astype(np.float32)


def clusters(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    centers = rng.uniform(-4, 4, (200, WIDTH)) + 1e6
    return centers[rng.integers(200, size=n_rows)] + rng.normal(size=(n_rows, WIDTH))


def noise(n_rows, seed=0):
    return np.random.default_rng(seed).random((n_rows, WIDTH))


def stored_index(index):
    cells = Cells.fit(index, unwatched)
    of_rows = cells.choices(index, np.arange(len(index), dtype=np.int32), unwatched).granted()
    file = cells.packed(index, of_rows)
    truth = index.nearest_others(depth_for(len(index)), rows=held_out(len(index)))
    return file, StoredIndex(
        cells, of_rows, promise_of(index, file, of_rows, truth, unwatched), NONE_LOST
    )


class Case:
    def __init__(self, rows, queries, space):
        self.rows, self.space, self.queries = rows, space, space.prepare(queries)
        self.exact = Index.build(rows, space)
        self.file, self.stored = stored_index(self.exact)

    def at(self, recall, exact=None, lost=NONE_LOST):
        return ApproximateIndex(exact or self.exact, self.file, self.stored.promise, lost, recall)


@cache
def case(kind, metric="sqeuclidean"):
    rows = kind(N_ROWS + N_QUERIES)
    return Case(rows[:N_ROWS], rows[N_ROWS:], Space.plain(WIDTH, metric))


def recall_of(found, truth):
    return (found.indices[:, :, None] == truth.indices[:, None]).any(axis=2).mean()


def digest_of_answers(path):
    """Of the index at `path`, which is built first if it is not there."""
    if not Path(path).exists():
        rows = surface(8200)
        index = Index.build(rows[:8000], Space.plain(WIDTH, "cosine"))
        np.savez(path, rows=rows, **flattened(stored_index(index)[1]))
    with np.load(path) as arrays:
        rows, stored = arrays["rows"], rebuilt(StoredIndex, dict(arrays))
    index = Index.build(rows[:8000], Space.plain(WIDTH, "cosine"))
    file = stored.cells.packed(index, stored.of_rows)
    search = ApproximateIndex(index, file, stored.promise, NONE_LOST, 0.5)
    found = search.probe(index.space.prepare(rows[8000:]), 10, 4.0, unwatched)
    assert recall_of(found, index.nearest(index.space.prepare(rows[8000:]), 10)) < 1
    return sha256(b"".join(array.tobytes() for array in (*found, *file.cells.codes))).hexdigest()
