"""What a kind of job is given, and what it hands back.

An analysis only computes. Permissions, pinning versions, storing and retrying are done around it,
and it may run twice, so the same request must give the same outcome.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import polars as pl
from numpy.typing import NDArray

from vicinal.knn.compiled import Ints, Matrix
from vicinal.knn.progress import Progress
from vicinal.schemas.analyses import AnalysisRequest
from vicinal.schemas.base import Answer, Notice
from vicinal.schemas.datasets import Dataset
from vicinal.snapshot import Snapshot
from vicinal.table import Labels, Table

Request = TypeVar("Request", bound=AnalysisRequest)


@dataclass(frozen=True)
class TestRows:
    """A test dataset in the terms of the source dataset."""

    values: Matrix  # in the source's columns and category codes
    points: Matrix  # under the source's preparation
    codes: Ints  # in the source's classes; `n_classes` for a label that the source lacks
    labels: Labels
    n_audited: int = 0  # how many of those are what a row had before an audit


@dataclass(frozen=True)
class Outcome:
    result: Answer
    warnings: list[Notice] = field(default_factory=list)
    rows: pl.DataFrame | None = None
    """Per-row findings, with the fields of the kind's row schema as columns."""
    derived: Table | None = None
    """What `into` stores, under the source's preparation. Rows without ids are numbered."""


@dataclass(frozen=True)
class Analysis(Generic[Request]):
    kind: str
    request: type[Request]
    check: Callable[[Request, Dataset], None]
    """Raises for whatever can be refused before the job is queued."""
    run: Callable[[Request, Snapshot, TestRows | None, Progress], Outcome]


def label_series(name: str, source: Snapshot, codes: Ints) -> pl.Series:
    """The labels with these codes. ABSTAIN is null."""
    return pl.Series(name, [*source.classes, None]).gather(codes)


def id_series(name: str, source: Snapshot, indices: NDArray[Any]) -> pl.Series:
    ids = source.ids[indices]
    return pl.Series(name, ids.tolist(), pl.String) if source.ids.are_text else pl.Series(name, ids)


def row_frame(source: Snapshot, indices: NDArray[Any]) -> pl.DataFrame:
    """The `index`, `id` and `label` that every kind's rows start with."""
    return pl.DataFrame(
        [
            pl.Series("index", indices, pl.Int64),
            id_series("id", source, indices),
            label_series("label", source, source.training.labels[indices]),
        ]
    )
