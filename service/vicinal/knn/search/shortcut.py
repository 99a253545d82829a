"""What indexes that wrap another have in common."""

from typing import Any

from vicinal.knn.compiled import Ints, Longs, Mask, Matrix
from vicinal.knn.progress import Progress, unwatched
from vicinal.knn.search.index import Index, Neighbors


class Shortcut(Index):
    """An index with a quicker way to some of its answers. The rest come from `inner`."""

    inner: Index

    def __init__(self, inner: Index) -> None:
        super().__init__(inner.space, inner.parts, inner.deleted, inner.allowed)
        self.inner = inner

    def without(self, dead: Ints | Longs) -> Index:
        return self.inner.without(dead)

    def where(self, mask: Mask) -> Index:
        return self.inner.where(mask)

    @property
    def nbytes(self) -> int:
        return self.inner.nbytes

    def is_exact(self, k: int) -> bool:
        return self.inner.is_exact(k)

    def n_scanned(self, k: int) -> int:
        return self.inner.n_scanned(k)

    def nearest(self, queries: Matrix, k: int, progress: Progress = unwatched) -> Neighbors:
        return self.inner.nearest(queries, k, progress)

    def nearest_others(
        self, k: int, progress: Progress = unwatched, rows: Ints | None = None
    ) -> Neighbors:
        return self.inner.nearest_others(k, progress, rows)

    def _search(self, *arguments: Any) -> Neighbors:
        return self.inner._search(*arguments)
