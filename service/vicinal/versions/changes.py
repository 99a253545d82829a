"""Appending, deleting and relabelling rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import polars as pl

from vicinal import files
from vicinal.accounts import permissions
from vicinal.dataset import metadata
from vicinal.dataset.change import Change, Positions
from vicinal.dataset.description import ClassSize, Step
from vicinal.dataset.table import Ids, Labels, Table
from vicinal.dataset.version import Version
from vicinal.errors import Conflict, Fault, Invalid, repointed
from vicinal.files.categories import Vocabulary, case_notices
from vicinal.files.checks import check_keys
from vicinal.files.json_metadata import metadata_from_json, with_metadata
from vicinal.schemas.base import Notice
from vicinal.schemas.datasets import Annotation, Changes, Dataset, Relabelling
from vicinal.service import Service
from vicinal.settings import Limits
from vicinal.store import job_rows, versions
from vicinal.store.access import Access
from vicinal.terms import Label, RowId
from vicinal.versions import commit
from vicinal.versions.commit import Guards, Head
from vicinal.versions.filters import conditions_of, passing
from vicinal.versions.load import load
from vicinal.versions.models import changed_model
from vicinal.versions.plan import Plan, numbered, plan_change, plan_model, plan_whole


def change_rows(service: Service, access: Access, request: Changes, guards: Guards) -> Dataset:
    changes_rows = any(value for name, value in request if name not in ("model", "restore"))
    if request.restore:
        if changes_rows or request.model:
            raise Invalid("restore brings back a whole version, so it goes with no other change.")
        number = request.restore
        return commit.update(service, access, guards, lambda head: _restored(service, head, number))
    if not (changes_rows or (request.model and request.model.model_dump(exclude_none=True))):
        raise Invalid(
            "There is nothing to change. Give one of " + ", ".join(Changes.model_fields) + "."
        )

    def plan(head: Head) -> Plan:
        source, new = load(service, head.access), request.append
        appended, warnings = source.take(np.empty(0, np.int32)), list[Notice]()
        if new:
            appended, warnings = files.table_from_json(
                new.rows, new.labels, new.ids, None, service.settings, source.signature, "/append"
            )
            appended = with_metadata(
                appended, new.metadata, source.signature, service.settings, "/append"
            )
        return plan_rows(service, head, appended, warnings, request)

    return commit.update(service, access, guards, plan)


def _restored(service: Service, head: Head, number: int) -> Plan:
    """Where only the model has changed since, the rows are shared and not stored again."""
    with service.database.read() as connection:
        access = permissions.at_version(connection, head.access, number)
        since = versions.steps(connection, access.dataset_id, after=number).values()
    old = load(service, access)
    if all(step == Step("change", model_changed=True, restored=step.restored) for step in since):
        plan = plan_model(load(service, head.access), head.record, old.model, service.settings)
    else:
        plan = plan_whole(old.table(), old.model, old.description, "replace").following(head.record)
    step = replace(plan.record.step, restored=number)
    return replace(plan, record=replace(plan.record, step=step))


def plan_rows(
    service: Service,
    head: Head,
    appended: Table,
    warnings: list[Notice],
    request: Changes,
) -> Plan:
    source, delete, relabel = load(service, head.access), request.delete, request.relabel
    deleted = _positions(source, delete, "/delete")
    with repointed("/where", "/delete_where"):
        if conditions := conditions_of(request.delete_where, source):
            deleted = np.union1d(deleted, np.flatnonzero(passing(source, conditions)))
    annotated = _positions(source, [row.id for row in request.annotate], "/annotate")
    _check_new_ids(source, appended.ids, head.record.next_id, deleted)
    appended, next_id = numbered(appended, head.record.next_id)
    change = Change(
        appended=appended,
        new_categories=Change.categories_added(source.columns, appended.columns),
        relabelled=_positions(source, [row.id for row in relabel], "/relabel"),
        new_labels=_new_labels(source, relabel, service.settings),
        deleted=deleted,
        annotated=annotated,
        annotations=_annotations(source, annotated, request.annotate, service.settings),
    )
    change = replace(change, preaudit_labels=_preaudit_labels(service, head.access, source, change))
    if request.model:
        # Scales are fitted, and the defaults checked, on the rows as they will be.
        after = source.changed(change, source.description)
        about = replace(
            after.description, n_rows=len(after), classes=ClassSize.all_of(after.labels)
        )
        if len(after):
            model, dropped = changed_model(
                replace(after, description=about), request.model, service.settings
            )
            change, warnings = replace(change, model=model), [*warnings, *dropped]
    plan = plan_change(source, head.record, change, next_id, service.settings)
    respelled = case_notices("`relabel`", change.new_labels.classes, Vocabulary(source.classes))
    return replace(plan, warnings=[*warnings, *respelled])


def _annotations(
    source: Version, positions: Positions, annotate: Sequence[Annotation], limits: Limits
) -> pl.DataFrame:
    if not annotate:
        return metadata.NONE
    before = metadata.objects(source.metadata, positions)
    after = [old | new.metadata for old, new in zip(before, annotate, strict=True)]
    return metadata_from_json(after, source.signature, limits, "/annotate/{}/metadata")


def _new_labels(source: Version, relabel: Sequence[Relabelling], limits: Limits) -> Labels:
    def locate(place: int, detail: str) -> Fault:
        return Fault(detail, f"/relabel/{place}/label")

    labels = cast("list[Label]", Vocabulary(source.classes).respell(row.label for row in relabel))
    if labels:
        check_keys(labels, "labels", source.signature.text_labels, limits, locate)
    return Labels.of(labels)


def _preaudit_labels(
    service: Service, access: Access, source: Version, change: Change
) -> dict[RowId, Label | None]:
    """Remember what a row was called before it took a label that an audit suggests for it."""
    ids = source.segments.ids(change.relabelled).tolist()
    before = source.names_of(source.labels.codes[change.relabelled])
    with service.database.frozen() as connection:
        suggested = job_rows.audit_suggestions(connection, access.dataset_id) if ids else set()
    updates: dict[RowId, Label | None] = {}
    for id_, old, new in zip(ids, before, change.new_labels.tolist(), strict=True):
        if old != new and (id_, new) in suggested:
            updates[id_] = source.preaudit_labels.get(id_, old)
        elif old != new and id_ in source.preaudit_labels:
            updates[id_] = None
    gone = source.preaudit_labels.keys() | updates if len(change.deleted) else set()
    return updates | dict.fromkeys(gone & set(source.segments.ids(change.deleted).tolist()))


def _positions(source: Version, ids: Sequence[RowId], pointer: str) -> Positions:
    found, counts = source.segments.indices_of(ids), Counter(ids)
    faults = [
        Fault(
            f"The id {id_!r} is listed twice." if id_ in found else f"No row has the id {id_!r}.",
            f"{pointer}/{place}",
        )
        for place, id_ in enumerate(ids)
        if id_ not in found or counts[id_] > 1
    ]
    if faults:
        raise Invalid(faults[0].detail, faults)
    return np.array([found[id_] for id_ in ids], np.int64)


def _check_new_ids(source: Version, ids: Ids | None, next_id: int, deleted: Positions) -> None:
    if (ids is not None and ids.dtype == object) != source.signature.text_ids:
        kind = (
            "text, so new rows need text ids" if source.signature.text_ids else "integers, not text"
        )
        raise Invalid(f"This dataset's ids are {kind}.")
    if ids is None or not len(ids) or (ids.dtype != object and ids.min() >= next_id):
        return
    freed = set(deleted.tolist())
    known = source.segments.indices_of(ids.tolist())
    taken = [id_ for id_, at in known.items() if at not in freed]
    if taken:
        faults = [Fault(f"A row already has the id {id_!r}.") for id_ in taken]
        raise Conflict(faults[0].detail, faults)
