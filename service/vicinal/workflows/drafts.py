"""Working out a new version. This is the slow part of a write, and it holds no database lock."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from vicinal.change import Change
from vicinal.errors import Invalid
from vicinal.fingerprint import block_rows, hash_rows
from vicinal.schemas.base import Notice
from vicinal.schemas.datasets import ClassCount, ColumnInfo, Contents, Operation, Step
from vicinal.schemas.lineage import Derivation, Preparation
from vicinal.schemas.reading import FileDefaults
from vicinal.settings import Limits
from vicinal.snapshot import Snapshot, space_of
from vicinal.store import blobs, codec
from vicinal.store.schema import new_id
from vicinal.store.versions import Record
from vicinal.table import Labels, Table, positions_of
from vicinal.tables.checks import check_limit, check_shape

# Replaying a change costs about as much as reading this many more bytes, and a delete more yet.
_REPLAY_BYTES = 32 * 2**10
_REPLAY_ROWS_A_BYTE = 4
_MIN_BACKLOG = 64 * _REPLAY_BYTES
_MAX_ID = 2**63 - 1


@dataclass(frozen=True)
class Origin:
    """What is known of a whole new set of rows, beside the rows."""

    preparation: Preparation
    next_id: int = 0
    derived_from: Derivation | None = None
    label_column: str | None = None
    id_column: str | None = None
    file_defaults: FileDefaults = field(default_factory=FileDefaults)
    warnings: list[Notice] = field(default_factory=list)


@dataclass(frozen=True)
class Draft:
    record: Record
    blob: blobs.Pieces
    snapshot: Snapshot | None = None  # if it is cheap to have
    answer: dict[str, Any] = field(default_factory=dict)  # fields for this request's answer only


def numbered(table: Table, next_id: int) -> tuple[Table, int]:
    """The table with ids, and the id that comes after them."""
    ids = table.ids
    if ids is None:
        if next_id + len(table) > _MAX_ID:
            raise Invalid("The dataset's ids have reached the largest integer. Give new rows ids.")
        ids = np.arange(next_id, next_id + len(table))
    if ids.dtype != object and len(ids):
        next_id = min(max(next_id, int(ids.max()) + 1), _MAX_ID)
    return replace(table, ids=ids), next_id


def draft_whole(table: Table, origin: Origin, operation: Operation) -> Draft:
    """A first version. `following` makes it a later one."""
    preparation = origin.preparation
    space_of(table.columns, preparation).rows(table.values)  # Refuses what cannot be measured.
    table, next_id = numbered(table, origin.next_id)
    label_type = type(table.labels.classes[0])
    present = positions_of(table.preaudit_labels, np.asarray(table.ids))
    preaudit = {id_: table.preaudit_labels[id_] for id_ in present}
    preaudit = {id_: label for id_, label in preaudit.items() if type(label) is label_type}
    table = replace(table, preaudit_labels=preaudit)
    fingerprint, digest = hash_rows(table, preparation.model_dump())
    contents = Contents(
        fingerprint=fingerprint,
        n_rows=len(table),
        n_features=len(table.columns),
        columns=[ColumnInfo(name=column.name, type=column.type) for column in table.columns],
        classes=_class_counts(table.labels),
        metric=preparation.metric,
        scaling=preparation.scaling,
        label_column=origin.label_column,
        id_column=origin.id_column,
        file_defaults=origin.file_defaults,
        derived_from=origin.derived_from,
        warnings=origin.warnings,
    )
    step = Step(operation=operation, n_appended=len(table))
    record = Record(new_id(), 1, 1, 0, next_id, digest, step, contents)
    return Draft(record, codec.encode_checkpoint(table, preparation))


def following(draft: Draft, parent: Record) -> Draft:
    """A whole version as the one after `parent`, to which it owes no rows."""
    number, next_id = parent.number + 1, max(parent.next_id, draft.record.next_id)
    return replace(
        draft, record=replace(draft.record, number=number, checkpoint=number, next_id=next_id)
    )


def draft_change(
    source: Snapshot, parent: Record, change: Change, next_id: int, limits: Limits
) -> Draft:
    """A version stored as its change, or as a checkpoint once replaying costs more than one."""
    _check_size(len(source) + len(change.appended) - len(change.deleted), source, limits)
    source.training.space.rows(change.appended.values)  # Refuses what cannot be measured.
    snapshot = source.changed(change, source.contents)
    check_limit(len(snapshot.classes), "classes", limits, "max_classes")
    # Later changes refer to category codes, so only a checkpoint can drop a category.
    is_recoded = False
    if len(change.deleted):
        table = snapshot.table().without_unused_categories()
        if is_recoded := table.columns != snapshot.columns:
            snapshot = Snapshot.build(source.contents, table, source.preparation)

    preparation = source.preparation.model_dump()
    if change.only_appends:
        start = len(source) - len(source) % block_rows(len(source.columns))
        tail = snapshot.take(np.arange(start, len(snapshot), dtype=np.int32))
        fingerprint, digest = hash_rows(tail, preparation, parent.digest)
    else:
        fingerprint, digest = hash_rows(snapshot.table(), preparation)
    classes = _class_counts(snapshot.labels)
    contents = source.contents.model_copy(
        update={"fingerprint": fingerprint, "n_rows": len(snapshot), "classes": classes}
    )

    number, checkpoint, blob = parent.number + 1, parent.checkpoint, codec.encode_change(change)
    backlog = parent.backlog + blobs.size_of(blob) + _REPLAY_BYTES
    if len(change.deleted):
        backlog += len(source) // _REPLAY_ROWS_A_BYTE
    if is_recoded or backlog > max(_MIN_BACKLOG, _stored_bytes(snapshot)):
        checkpoint, backlog = number, 0
        blob = codec.encode_checkpoint(snapshot.table(), source.preparation)
    step = Step(
        operation="change",
        n_appended=len(change.appended),
        n_deleted=len(change.deleted),
        n_relabelled=len(change.relabelled),
    )
    record = Record(new_id(), number, checkpoint, backlog, next_id, digest, step, contents)
    return Draft(record, blob, replace(snapshot, contents=contents))


def _stored_bytes(snapshot: Snapshot) -> int:
    return len(snapshot) * (8 * len(snapshot.columns) + 12)


def _check_size(n_rows: int, source: Snapshot, limits: Limits) -> None:
    if not n_rows:
        raise Invalid("That would leave no rows. Delete the dataset instead.")
    check_shape(n_rows, len(source.columns), limits)


def _class_counts(labels: Labels) -> list[ClassCount]:
    counts = zip(labels.classes, labels.counts().tolist(), strict=True)
    return [ClassCount(label=label, count=count) for label, count in counts]
