"""What a kind of job is given, and what it hands back.

A kind only computes. Permissions, pinning versions, storing and retrying are done around it, and
it may run twice, so the same request must give the same outcome.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl
from pydantic import BaseModel

from vicinal import scratch
from vicinal.dataset.description import Description
from vicinal.dataset.model import Model
from vicinal.dataset.table import Table
from vicinal.dataset.version import Version
from vicinal.jobs.kinds.holdout import Holdout
from vicinal.knn.progress import Progress
from vicinal.knn.training import MAX_NEIGHBORS
from vicinal.schemas.base import Answer, Notice
from vicinal.service import Service
from vicinal.settings import Limits
from vicinal.store.access import Access

_BYTES_A_NEIGHBOR = 32


@dataclass(frozen=True)
class Outcome:
    result: Answer
    warnings: list[Notice] = field(default_factory=list)
    rows: pl.DataFrame | None = None
    """Per-row findings, with the fields of the kind's row schema as columns."""
    derived: Table | None = None
    """What `into` stores, under the source's model. Rows without ids are numbered."""
    model: Model | None = None
    """For a new version of the source. Its number becomes the result's `version`."""


class Footprint(NamedTuple):
    """The memory that a kind takes at its peak beside the version, as it was measured."""

    bytes_a_row: int = 300
    copies: float = 2  # of the cells as float64, as far as they are not mapped
    whole_copies: float = 0  # that never are
    k: int = 1  # the neighbors that it asks for, unless its request says

    def of(self, request: BaseModel, dataset: Description) -> int:
        asked = getattr(request, "ks", None) or [getattr(request, "k", None) or self.k]
        # Neighbors, and each class's votes, are worked on in batches.
        n_neighbors = min(dataset.n_rows * max(*asked, len(dataset.classes)), MAX_NEIGHBORS)
        cells = 8 * dataset.n_rows * (dataset.n_coordinates or dataset.n_features)
        copied = self.copies * scratch.in_memory(cells) + self.whole_copies * cells
        return self.bytes_a_row * dataset.n_rows + _BYTES_A_NEIGHBOR * n_neighbors + int(copied)


@dataclass(frozen=True)
class JobKind[Request: BaseModel]:
    name: str
    request: type[Request]
    check: Callable[[Request, Description, Limits], None] | None
    """Raises for whatever the description of its rows shows to be wrong, before it is queued."""
    run: Callable[[Request, Version, Holdout | None, Limits, Progress], Outcome] | None
    """None for a kind that changes what is stored, and so is not a computation."""
    summary: str
    """Of the route that starts it."""
    permit: Callable[[Service, Access, Request], None] | None = None
    """Raises if the caller may not start it. Without this, any reader may."""
    footprint: Footprint = field(default_factory=Footprint)
