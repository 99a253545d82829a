"""Working out a new version. This is the slow part of a write, and it holds no database lock."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from vicinal import admission, scratch
from vicinal.dataset import metadata
from vicinal.dataset.change import Change
from vicinal.dataset.description import ClassSize, Description, Origin, Step, TypedName
from vicinal.dataset.fingerprint import Content, hash_changed, hash_whole
from vicinal.dataset.model import Model
from vicinal.dataset.segments import Segment, Segments
from vicinal.dataset.table import Column, Table
from vicinal.dataset.version import Version
from vicinal.errors import Invalid
from vicinal.files.checks import check_limit
from vicinal.schemas.base import Notice
from vicinal.schemas.reading import Reading
from vicinal.settings import Limits
from vicinal.store import blobs, codec
from vicinal.store.schema import new_id
from vicinal.store.versions import Record
from vicinal.terms import Operation

# Replaying a change costs about as much as reading this many more bytes.
_REPLAY_BYTES = 32 * 2**10
_MIN_BACKLOG = 64 * _REPLAY_BYTES
# A change copies the labels, and may copy the ids.
_BYTES_A_ROW = 24
_MAX_ID = 2**63 - 1


@dataclass(frozen=True)
class Plan:
    record: Record
    blob: blobs.Pieces | blobs.Blob  # the second once it is staged
    version: Version | None = None  # if it is worth caching
    # For this request's answer, and not stored:
    warnings: list[Notice] = field(default_factory=list)
    reading: Reading | None = None

    def following(self, parent: Record) -> Plan:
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
    preaudit = table.own_preaudit_labels()
    segments = Segments((Segment(table.values, np.asarray(table.ids)),))
    content = Content(table.columns, model, segments, table.labels, table.metadata)
    fingerprint, digest, chapters = hash_whole(content)
    description = Description(
        fingerprint=fingerprint,
        n_rows=len(table),
        columns=TypedName.all_of(table.columns),
        metadata_columns=metadata.types_of(table.metadata),
        classes=ClassSize.all_of(table.labels),
        **_summary(model, table.columns),
        **{each.name: getattr(origin, each.name) for each in fields(Origin)},
    )
    record = Record(new_id(), 1, 1, 0, next_id, digest, Step(operation, len(table)), description)
    table = replace(table, preaudit_labels=preaudit)
    return Plan(record, codec.encode_checkpoint(table, model, chapters))


def plan_change(
    source: Version, parent: Record, change: Change, next_id: int, limits: Limits
) -> Plan:
    """A version stored as its change, or as a checkpoint once replaying costs more than one."""
    n_rows = len(source) + len(change.appended) - len(change.deleted)
    if not n_rows:
        raise Invalid("That would leave no rows. Delete the dataset instead.")
    check_limit(n_rows, "rows", limits, "max_rows")
    check_limit(n_rows * len(source.columns), "cells", limits, "max_cells")
    admission.need("change", _BYTES_A_ROW * n_rows, capped=True)
    change = replace(change, appended=_narrowed(change.appended, source))
    version = source.changed(change, source.description)
    version.distance.check(change.appended.values)
    if version.distance.key != source.distance.key:
        version.distance.check(version.segments.stored())
    check_limit(len(version.classes), "classes", limits, "max_classes")
    check_limit(version.metadata.width, "metadata columns", limits, "max_metadata_columns")
    # Later changes refer to category codes, so only a checkpoint can drop a category.
    if is_recoded := _loses_category(source, change, version):
        version = Version.of(source.description, *standalone(version, version.table()))

    content = Content(*(getattr(version, name) for name in Content._fields))
    if is_recoded or version.metadata.schema != source.metadata.schema:
        hashed = hash_whole(content)
    else:
        hashed = hash_changed(content, change, parent.digest, version.chapters)
    description = replace(
        source.description,
        fingerprint=hashed.fingerprint,
        n_rows=n_rows,
        classes=ClassSize.all_of(version.labels),
        metadata_columns=metadata.types_of(version.metadata),
        sources=[each.without(change.deleted) for each in source.description.sources],
        **_summary(version.model, version.columns),
    )

    number, checkpoint, blob = parent.number + 1, parent.checkpoint, codec.encode_change(change)
    backlog = parent.backlog + blobs.size_of(blob) + _REPLAY_BYTES
    if is_recoded or backlog > max(_MIN_BACKLOG, _stored_bytes(version)):
        checkpoint, backlog = number, 0
        admission.need("copy", 2 * scratch.in_memory(_stored_bytes(version)), capped=True)
        blob = codec.encode_checkpoint(version.table(), version.model, hashed.chapters)
        version = replace(version, gone=version.gone[:0])
    counts = (
        len(change.appended),
        len(change.deleted),
        len(change.relabelled),
        len(change.annotated),
    )
    step = Step("change", *counts, model_changed=change.model is not None)
    record = Record(
        new_id(), number, checkpoint, backlog, next_id, hashed.digest, step, description
    )
    return Plan(record, blob, replace(version, description=description, chapters=hashed.chapters))


def _narrowed(appended: Table, source: Version) -> Table:
    """Rows that float32 holds exactly do not widen a float32 dataset."""
    if source.segments.all[0].values.dtype != np.float32:
        return replace(appended, values=scratch.converted(appended.values, np.float64))
    with np.errstate(over="ignore"):
        singles = scratch.converted(appended.values, np.float32)
    is_exact = singles is appended.values or all(
        np.array_equal(singles[rows], appended.values[rows], equal_nan=True)
        for rows in scratch.blocks_of(singles)
    )
    return replace(appended, values=singles) if is_exact else appended


def _loses_category(source: Version, change: Change, version: Version) -> bool:
    coded = [at for at, column in enumerate(source.columns) if column.categories]
    if not coded or not len(change.deleted):
        return False
    gone = source.segments.values(change.deleted)
    pairs = ((gone[:, at], version.segments.column(at)) for at in coded)
    return not all(np.isin(codes[codes == codes], left).all() for codes, left in pairs)


def _stored_bytes(version: Version) -> int:
    a_row = version.segments.all[0].values.itemsize * len(version.columns) + 12
    return len(version) * a_row + int(version.metadata.estimated_size())


def standalone(source: Version, table: Table) -> tuple[Table, Model]:
    """Some of a version's rows and its model, with no word of other categories or classes."""
    own = table.without_unused_categories()
    model = source.model.carried(table.columns, own.columns)
    if (learned := model.learned) and not set(learned.classes) <= set(own.labels.classes):
        evidence = learned.evidence_in(own.labels.classes)
        classes = own.labels.classes if evidence else ()
        model = replace(model, learned=replace(learned, evidence=evidence, classes=classes))
    if isinstance(factors := model.defaults.get("class_weights"), dict):
        left = {label: factors[label] for label in map(str, own.labels.classes) if label in factors}
        model = replace(model, defaults=model.defaults | {"class_weights": left})
    return own, model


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
        "column_weights": {column.title: weight for column, weight in weights if weight != 1},
        "learned": model.learned and model.learned.kind,
        "n_coordinates": model.learned and model.learned.transform.width,
        "distance_key": model.distance_key,
        "defaults": model.defaults,
    }
