"""Working out a new version. This is the slow part of a write, and it holds no database lock."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from vicinal.dataset.change import Change
from vicinal.dataset.description import ClassSize, Description, Origin, Step, TypedName
from vicinal.dataset.fingerprint import block_rows, hash_rows
from vicinal.dataset.model import Model
from vicinal.dataset.table import Column, Table, positions_of
from vicinal.dataset.version import Version
from vicinal.errors import Invalid
from vicinal.files.checks import check_limit, check_shape
from vicinal.schemas.base import Notice
from vicinal.schemas.reading import Reading
from vicinal.settings import Limits
from vicinal.store import blobs, codec
from vicinal.store.schema import new_id
from vicinal.store.versions import Record
from vicinal.terms import Operation

# Replaying a change costs about as much as reading this many more bytes, and a delete more yet.
_REPLAY_BYTES = 32 * 2**10
_REPLAY_ROWS_A_BYTE = 4
_MIN_BACKLOG = 64 * _REPLAY_BYTES
_MAX_ID = 2**63 - 1


@dataclass(frozen=True)
class Plan:
    record: Record
    blob: blobs.Pieces
    version: Version | None = None  # if it is worth caching
    # For this request's answer, and not stored:
    warnings: list[Notice] = field(default_factory=list)
    reading: Reading | None = None

    def following(self, parent: Record) -> "Plan":
        """A whole version as the one after `parent`, to which it owes no rows."""
        number, next_id = parent.number + 1, max(parent.next_id, self.record.next_id)
        record = replace(self.record, number=number, checkpoint=number, next_id=next_id)
        return replace(self, record=record)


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


def plan_whole(
    table: Table, model: Model, origin: Origin, operation: Operation, next_id: int = 0
) -> Plan:
    """A first version, whose rows without ids are numbered from `next_id`."""
    model.distance(table.columns).check(table.values)
    table, next_id = numbered(table, next_id)
    label_type = type(table.labels.classes[0])
    present = positions_of(table.preaudit_labels, np.asarray(table.ids))
    preaudit = {id_: table.preaudit_labels[id_] for id_ in present}
    preaudit = {id_: label for id_, label in preaudit.items() if type(label) is label_type}
    fingerprint, digest = hash_rows(table, model)
    description = Description(
        fingerprint=fingerprint,
        n_rows=len(table),
        columns=[TypedName(column.name, column.type) for column in table.columns],
        classes=ClassSize.all_of(table.labels),
        **_summary(model, table.columns),
        **{each.name: getattr(origin, each.name) for each in fields(Origin)},
    )
    record = Record(new_id(), 1, 1, 0, next_id, digest, Step(operation, len(table)), description)
    return Plan(record, codec.encode_checkpoint(replace(table, preaudit_labels=preaudit), model))


def plan_change(
    source: Version, parent: Record, change: Change, next_id: int, limits: Limits
) -> Plan:
    """A version stored as its change, or as a checkpoint once replaying costs more than one."""
    n_rows = len(source) + len(change.appended) - len(change.deleted)
    if not n_rows:
        raise Invalid("That would leave no rows. Delete the dataset instead.")
    check_shape(n_rows, len(source.columns), limits)
    version = source.changed(change, source.description)
    version.distance.check(change.appended.values)
    if version.distance.key != source.distance.key:
        version.distance.check(version.segments.values())
    check_limit(len(version.classes), "classes", limits, "max_classes")
    # Later changes refer to category codes, so only a checkpoint can drop a category.
    is_recoded = False
    if len(change.deleted):
        table = version.table().without_unused_categories()
        if is_recoded := table.columns != version.columns:
            version = Version.of(
                source.description, table, version.model.carried(version.columns, table.columns)
            )

    if change.only_appends:
        start = len(source) - len(source) % block_rows(len(source.columns))
        tail = version.take(np.arange(start, n_rows))
        fingerprint, digest = hash_rows(tail, version.model, parent.digest)
    else:
        fingerprint, digest = hash_rows(version.table(), version.model)
    classes = ClassSize.all_of(version.labels)
    description = replace(
        source.description,
        fingerprint=fingerprint,
        n_rows=n_rows,
        classes=classes,
        **_summary(version.model, version.columns),
    )

    number, checkpoint, blob = parent.number + 1, parent.checkpoint, codec.encode_change(change)
    backlog = parent.backlog + blobs.size_of(blob) + _REPLAY_BYTES
    if len(change.deleted):
        backlog += len(source) // _REPLAY_ROWS_A_BYTE
    if is_recoded or backlog > max(_MIN_BACKLOG, n_rows * (8 * len(version.columns) + 12)):
        checkpoint, backlog = number, 0
        blob = codec.encode_checkpoint(version.table(), version.model)
    counts = len(change.appended), len(change.deleted), len(change.relabelled)
    step = Step("change", *counts, model_changed=change.model is not None)
    record = Record(new_id(), number, checkpoint, backlog, next_id, digest, step, description)
    return Plan(record, blob, replace(version, description=description))


def plan_model(source: Version, parent: Record, model: Model, limits: Limits) -> Plan:
    """The same rows under another model."""
    change = Change(source.take(np.empty(0, int)), model=model)
    return plan_change(source, parent, change, parent.next_id, limits)


def _summary(model: Model, columns: tuple[Column, ...]) -> dict[str, Any]:
    """The fields of a `Description` that tell of the model."""
    weights = zip(columns, model.column_weights or (), strict=False)
    return {
        "metric": model.metric,
        "scaling": model.scaling,
        "column_weights": {column.name: weight for column, weight in weights if weight != 1},
        "learned": model.learned and model.learned.kind,
        "n_coordinates": model.learned and model.learned.transform.width,
        "defaults": model.defaults,
    }
