"""The roles that a file's columns have been given so far."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from vicinal.dataset.table import Column
from vicinal.files.faults import show_all
from vicinal.files.grid import Grid
from vicinal.schemas.base import Notice
from vicinal.schemas.reading import IgnoreReason, LabelReason, MetadataReason


@dataclass
class Roles:
    """Positions in a grid. Each step of `assign_roles` takes its columns out of `features`."""

    features: list[int]
    label: int | None = None
    label_reason: LabelReason = "option"
    id: int | None = None
    ignored: dict[int, IgnoreReason] = field(default_factory=dict)
    metadata: dict[int, MetadataReason] = field(default_factory=dict)
    metadata_names: dict[int, str] = field(default_factory=dict)
    """What the dataset calls those columns."""
    inherited: dict[int, Column] = field(default_factory=dict)
    """The features that take their name and type from the version that the file replaces."""
    notices: list[Notice] = field(default_factory=list)

    def take(self, position: int) -> int:
        self.features.remove(position)
        return position

    def ignore(self, positions: Sequence[int], reason: IgnoreReason) -> None:
        self.ignored |= dict.fromkeys(positions, reason)
        self.features = [at for at in self.features if at not in self.ignored]

    def keep(self, positions: Sequence[int], reason: MetadataReason) -> None:
        self.metadata |= dict.fromkeys(positions, reason)
        self.features = [at for at in self.features if at not in self.metadata]

    def keep_and_tell(
        self, grid: Grid, positions: Sequence[int], reason: MetadataReason, why: str
    ) -> None:
        self.keep(positions, reason)
        if positions:
            titles = show_all(map(grid.title, positions))
            message = f"Kept as metadata and not measured, {why}: {titles}."
            self.notices.append(Notice(code="metadata_columns", message=message))

    def tell(self, grid: Grid, positions: Sequence[int], why: str) -> None:
        if positions:
            message = f"Left out, {why}: {show_all(map(grid.title, positions))}."
            self.notices.append(Notice(code="ignored_columns", message=message))
