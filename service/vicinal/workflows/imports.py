"""Datasets from JSON rows and from files."""

from dataclasses import replace
from typing import Any

from vicinal import tables
from vicinal.errors import Invalid
from vicinal.schemas.base import Notice
from vicinal.schemas.datasets import ImportOptions, NewDataset
from vicinal.schemas.reading import ColumnSpec, FileDefaults
from vicinal.store.access import Caller
from vicinal.store.versions import Record
from vicinal.table import Table
from vicinal.target import all_numeric
from vicinal.terms import Metric, ScalingChoice
from vicinal.workflows import permissions, writing
from vicinal.workflows.changes import plan_change
from vicinal.workflows.drafts import Draft, Origin, draft_whole, following
from vicinal.workflows.loading import load
from vicinal.workflows.preparing import choose_scaling, dominance_warnings, fit_preparation
from vicinal.workflows.service import Service
from vicinal.workflows.writing import Guards, Head


def create_dataset(
    service: Service, caller: Caller, request: NewDataset, guards: Guards
) -> dict[str, Any]:
    def plan() -> Draft:
        columns = None
        if request.columns is not None:
            columns = [ColumnSpec(name=c) if isinstance(c, str) else c for c in request.columns]
        table, warnings = tables.table_from_json(
            request.rows, request.labels, request.ids, columns, service.settings
        )
        is_bare = not columns and isinstance(request.rows[0], list) and all_numeric(table.columns)
        scaling = request.scaling or ("none" if is_bare else "auto")
        origin = _fitted(table, request.metric, scaling, warnings)
        return draft_whole(table, origin, "create")

    return writing.create(service, caller, request.name, guards, plan)


def import_file(
    service: Service,
    caller: Caller,
    data: bytes,
    charset: str | None,
    options: ImportOptions,
    guards: Guards,
) -> dict[str, Any]:
    def plan_whole(head: Head | None = None) -> Draft:
        parent = head.record if head else None
        told = parent.contents.file_defaults.fill(options) if parent else options
        like = parent.contents if parent else None
        imported = tables.read_table(data, told, service.settings, like=like, charset=charset)
        origin = _origin(imported, told, parent)
        table, carried = imported.table, imported.provenance
        if carried:
            table = replace(table, preaudit_labels=dict(carried.preaudit_labels))
        draft = draft_whole(table, origin, "replace" if head else "create")
        return with_reading(following(draft, parent) if parent else draft, imported)

    def plan_append(head: Head) -> Draft:
        _check_same_measure(options, head.record)
        target = load(service, head.access).target
        told = head.record.contents.file_defaults.fill(options)
        imported = tables.read_table(data, told, service.settings, target, charset=charset)
        return with_reading(plan_change(service, head, imported.table, imported.warnings), imported)

    def with_reading(draft: Draft, imported: tables.Imported) -> Draft:
        extra = {"reading": imported.reading.model_dump(), "dry_run": options.dry_run}
        return replace(draft, answer=draft.answer | extra)

    if options.mode == "create":
        return writing.create(service, caller, options.name, guards, plan_whole)
    with service.database.read() as connection:
        access = permissions.open_dataset(connection, caller.key_hash, options.name)
    plan = plan_append if options.mode == "append" else plan_whole
    return writing.update(service, access, guards, plan)


def _fitted(table: Table, metric: Metric, scaling: ScalingChoice, warnings: list[Notice]) -> Origin:
    chosen = choose_scaling(table, metric) if scaling == "auto" else scaling
    preparation = fit_preparation(table.columns, table.values, metric, chosen)
    is_tried = scaling == "auto"
    dominance = [] if is_tried else dominance_warnings(table.columns, table.values, preparation)
    return Origin(preparation, warnings=warnings + dominance)


def _origin(imported: tables.Imported, options: ImportOptions, parent: Record | None) -> Origin:
    """An export keeps its preparation and lineage, unless the options ask for another measure."""
    carried = imported.provenance
    usual = carried.preparation if carried else parent.contents if parent else None
    metric = options.metric or (usual.metric if usual else "sqeuclidean")
    format, is_named = imported.reading.format, imported.reading.header
    is_bare = format in ("npz", "libsvm") or (format == "npy" and not is_named)
    scaling = options.scaling or (usual.scaling if usual else "none" if is_bare else "auto")
    if carried and (metric, scaling) == (carried.preparation.metric, carried.preparation.scaling):
        origin = Origin(carried.preparation, warnings=imported.warnings)
    else:
        origin = _fitted(imported.table, metric, scaling, imported.warnings)
    return replace(
        origin,
        next_id=max(carried.next_id if carried else 0, parent.next_id if parent else 0),
        derived_from=carried.derived_from if carried else None,
        label_column=imported.reading.label_column,
        id_column=imported.reading.id_column,
        file_defaults=FileDefaults.of(options),
    )


def _check_same_measure(options: ImportOptions, record: Record) -> None:
    metric, scaling = record.contents.metric, record.contents.scaling
    if options.metric not in (None, metric) or options.scaling not in (None, "auto", scaling):
        raise Invalid(
            f"Appending keeps the dataset's metric ({metric}) and scaling ({scaling}). "
            "Use mode=replace to change them."
        )
