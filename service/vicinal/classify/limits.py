"""Holding an answer to the limits, and claiming its memory, before it is made."""

import polars as pl

from vicinal import admission
from vicinal.dataset.version import Version
from vicinal.files.checks import check_limit
from vicinal.knn.compiled import IntMatrix
from vicinal.schemas.classifying import ClassifyOptions
from vicinal.settings import Limits
from vicinal.versions.rule import check_work

_BYTES_A_VALUE, _BYTES_A_TEXT_VALUE = 48, 16


def admit(
    source: Version,
    n_queries: int,
    n_neighbors: int,
    k: int,
    options: ClassifyOptions,
    limits: Limits,
) -> None:
    check_work(source, n_queries, n_neighbors, limits)
    width = max(len(source.columns), len(source.space.fill))
    sizes = {
        "neighbors": 3 * k,
        "metadata": 4 * k,
        "probabilities": len(source.classes),
        "trace": (n_neighbors + k) * (width + 8) + len(source.classes),
    }
    n_each = 2 + sum(sizes[part] for part in set(options.include))
    n_each += len(source.classes) if options.coverage else 0
    check_limit(n_queries * n_each, "values in an answer", limits, "max_answer_values")
    n_each += n_neighbors if options.coverage or options.reject_rate else 0
    admission.need("answer", _BYTES_A_VALUE * n_queries * n_each)


def admit_metadata(source: Version, indices: IntMatrix, limits: Limits) -> None:
    """Text counts by its length."""
    n_values = indices.size * source.metadata.width
    check_limit(n_values, "values in an answer", limits, "max_answer_values")
    texts = (column for column in source.metadata if column.dtype == pl.String)
    n_bytes = sum(
        column.gather(indices.ravel()).str.len_bytes().cast(int).sum() for column in texts
    )
    n_values += int(n_bytes) // _BYTES_A_TEXT_VALUE
    check_limit(n_values, "values in an answer", limits, "max_answer_values")
    admission.need("metadata", _BYTES_A_VALUE * n_values)
