"""A version's rows as the first columns of a frame of findings."""

from typing import Any

import polars as pl
from numpy.typing import NDArray

from vicinal.dataset.version import Version
from vicinal.knn.compiled import Ints


def label_series(name: str, source: Version, codes: Ints) -> pl.Series:
    """The labels with these codes. ABSTAIN is null."""
    return pl.Series(name, [*source.classes, None]).gather(codes)


def row_frame(source: Version, indices: NDArray[Any]) -> pl.DataFrame:
    """The `index`, `id` and `label` of these rows."""
    ids = source.segments.ids(indices)
    return pl.DataFrame(
        [
            pl.Series("index", indices, pl.Int64),
            pl.Series("id", ids.tolist(), pl.String)
            if ids.dtype == object
            else pl.Series("id", ids),
            label_series("label", source, source.labels.codes[indices]),
        ]
    )
