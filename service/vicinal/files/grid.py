"""A file's cells, before any column has a role or a type. Every format is read into this."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from vicinal.dataset.provenance import Provenance
from vicinal.dataset.signature import Signature
from vicinal.dataset.table import Column
from vicinal.errors import Fault, Invalid
from vicinal.files import naming
from vicinal.files.checks import check_shape
from vicinal.files.faults import Locate
from vicinal.knn.gathering import gathered
from vicinal.schemas.base import Notice
from vicinal.schemas.reading import DecimalMark, FileOptions, ReadOptions, SkipReason
from vicinal.settings import Limits
from vicinal.terms import FeatureType

Role = Literal["meta", "weight", "ignore"]
Lines = Sequence[int] | NDArray[np.int64]
Skipped = tuple[tuple[SkipReason, Lines], ...]


@dataclass(frozen=True)
class Context:
    """Everything that bears on reading a file, besides its bytes."""

    options: FileOptions
    limits: Limits
    signature: Signature | None
    queries: bool = False
    charset: str | None = None
    """The encoding that the sender claims, which counts for less than `options.encoding`."""
    spelled: frozenset[int] = frozenset()
    """The columns of separated text that must not be parsed as numbers."""

    @property
    def label(self) -> str | None:
        return self.options.label if isinstance(self.options, ReadOptions) else None

    @property
    def metadata(self) -> list[str]:
        return self.options.metadata if isinstance(self.options, ReadOptions) else []

    @property
    def types(self) -> dict[str, str]:
        overrides = self.options.type if isinstance(self.options, ReadOptions) else []
        return dict(override.rpartition(":")[::2] for override in overrides)

    def types_at(self, names: Sequence[str]) -> dict[int, str]:
        return {naming.resolve(name, names, "type"): kind for name, kind in self.types.items()}

    def is_feature(self, name: str) -> bool:
        """Whether the dataset has this column, which counts for more than what a file declares."""
        columns = self.signature.heads if self.signature else ()
        return bool(naming.find(name, [column.name for column in columns]))

    def is_overridden(self, position: int, names: Sequence[str]) -> bool:
        """Whether an option leaves the column out, or makes categories of it."""
        categorical = (name for name, kind in self.types.items() if kind == "categorical")
        references = (*self.options.ignore, *categorical)
        return any(position in naming.matches(name, names) for name in references)

    def check_size(self, n_rows: int, n_columns: int, streamed: bool = False) -> None:
        """Refuse a file that is too large even if two of its columns are labels and ids."""
        check_shape(n_rows, max(n_columns - 2, 0), self.limits, self.queries, streamed)


@dataclass(frozen=True)
class FileColumn:
    """One column of a file."""

    series: pl.Series
    name: str = ""
    strings: Literal["written", "text", "verbatim"] = "written"
    """Strings may spell any type; or are text, to be trimmed; or are text, to be left alone."""
    declared: FeatureType | None = None
    role: Role | None = None
    """Set when the file itself says that the column is no feature."""
    stored: Column | None = None
    """The column of an export. `series` then holds its stored cells."""
    in_matrix: int | None = None
    """Its place in the grid's matrix. `series` then has only its type and length: see `read`."""


@dataclass(frozen=True)
class Grid:
    columns: list[FileColumn]
    header: bool
    lines: NDArray[np.int64] | None = None
    """Each row's line. A format without lines counts its rows from 1."""
    decimal: DecimalMark | None = None
    detected: Mapping[str, Any] = field(default_factory=dict)
    """Fields of the `Reading`."""
    skipped: Skipped = ()
    notices: tuple[Notice, ...] = ()
    label: int | None = None
    id: int | None = None
    """Like `label`, a position that the format itself fixes."""
    metadata: tuple[int, ...] = ()
    """The metadata columns of an export."""
    provenance: Provenance | None = None
    matrix: NDArray[Any] | None = None
    """Ordinary numbers, or NaN, which go into the table without being taken apart."""

    def __len__(self) -> int:
        return len(self.columns[0].series) if self.columns else 0

    def read(self, position: int) -> FileColumn:
        """A column with its own cells."""
        cells = self.columns[position]
        if cells.in_matrix is None or self.matrix is None:
            return cells
        own = pl.Series(self.matrix[:, cells.in_matrix]).cast(cells.series.dtype)
        return replace(cells, series=own, in_matrix=None)

    def with_read(self, positions: Iterable[int | None]) -> Self:
        chosen = set(positions)
        columns = [self.read(at) if at in chosen else it for at, it in enumerate(self.columns)]
        return replace(self, columns=columns)

    def title(self, position: int) -> str:
        """What messages call a column, and what an option can call it."""
        return self.columns[position].name or str(position)

    def line(self, row: int) -> int:
        return row + 1 if self.lines is None else int(self.lines[row])

    def locate(self, position: int | None) -> Locate:
        column = None if position is None else self.title(position)
        return lambda row, detail: Fault(detail, line=self.line(row), column=column)

    def without(self, dropped: NDArray[np.bool_], reason: SkipReason) -> Self:
        if not dropped.any():
            return self
        lines = np.arange(1, len(self) + 1) if self.lines is None else self.lines
        n_kept = len(self) - int(dropped.sum())
        kept = pl.Series(~dropped)
        # Dropping only the last rows, such as a final blank line, needs no copy.
        at_end = dropped[n_kept:].all()

        def left(cells: FileColumn) -> pl.Series:
            is_cut = at_end or cells.in_matrix is not None
            return cells.series[:n_kept] if is_cut else cells.series.filter(kept)

        columns, matrix = (
            [replace(cells, series=left(cells)) for cells in self.columns],
            self.matrix,
        )
        if matrix is not None:
            matrix = gathered([matrix], np.flatnonzero(~dropped))
        skipped = (*self.skipped, (reason, lines[dropped]))
        return replace(self, columns=columns, lines=lines[~dropped], skipped=skipped, matrix=matrix)

    def with_detected(self, **fields: object) -> Self:
        return replace(self, detected={**self.detected, **fields})


def no_rows() -> Invalid:
    return Invalid("The file has no rows of data. At least one is needed.")
