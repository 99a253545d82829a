"""Datasets from JSON rows and from files."""

from dataclasses import replace

from vicinal import files
from vicinal.accounts import permissions
from vicinal.dataset.description import Description, Origin
from vicinal.dataset.fitting import (
    choose_scaling,
    dominance_warnings,
    dropped,
    fit_model,
    refitted,
    with_fresh_evidence,
)
from vicinal.dataset.model import Model
from vicinal.dataset.signature import all_numeric, has_vector
from vicinal.dataset.table import Table, same_columns
from vicinal.dataset.version import Version
from vicinal.errors import Invalid
from vicinal.files.content import Content
from vicinal.files.json_metadata import with_metadata
from vicinal.schemas.base import Notice
from vicinal.schemas.datasets import Changes, Dataset, ImportOptions, NewDataset
from vicinal.schemas.reading import ColumnSpec, FileDefaults
from vicinal.service import Service
from vicinal.store.access import Caller
from vicinal.terms import Metric, ScalingChoice
from vicinal.versions import commit
from vicinal.versions.changes import plan_rows
from vicinal.versions.commit import Guards, Head
from vicinal.versions.load import load
from vicinal.versions.plan import Plan, plan_whole


def create_dataset(
    service: Service, caller: Caller, request: NewDataset, guards: Guards
) -> Dataset:
    def plan() -> Plan:
        columns = None
        if request.columns is not None:
            columns = [ColumnSpec(name=c) if isinstance(c, str) else c for c in request.columns]
        table, warnings = files.table_from_json(
            request.rows, request.labels, request.ids, columns, service.settings
        )
        table = with_metadata(table, request.metadata, None, service.settings, "")
        is_bare = not columns and isinstance(request.rows[0], list) and all_numeric(table.columns)
        scaling = request.scaling or ("none" if is_bare or has_vector(table.columns) else "auto")
        model, doubts = _fitted(table, request.metric, scaling)
        return plan_whole(
            table, model, Origin(warnings=list(map(dict, warnings + doubts))), "create"
        )

    return commit.create(service, caller, request.name, guards, plan)


def import_file(
    service: Service,
    caller: Caller,
    data: Content,
    charset: str | None,
    options: ImportOptions,
    guards: Guards,
) -> Dataset:
    limits, guards = service.settings, replace(guards, dry_run=options.dry_run)

    def plan_create() -> Plan:
        return _plan_file(
            files.read_table(data, options, limits, charset=charset), options, None, None
        )

    def plan_replace(head: Head) -> Plan:
        before = head.record.description
        told = FileDefaults(**before.file_defaults).fill(options)
        imported = files.read_table(data, told, limits, like=before, charset=charset)
        has_model = before.learned or before.defaults or before.column_weights
        old = load(service, head.access) if has_model else None
        return _plan_file(imported, options, head, old).following(head.record)

    def plan_append(head: Head) -> Plan:
        _check_same_measure(options, head.record.description)
        told = FileDefaults(**head.record.description.file_defaults).fill(options)
        signature = load(service, head.access).signature
        imported = files.read_table(data, told, limits, signature, charset=charset)
        plan = plan_rows(service, head, imported.table, imported.warnings, Changes())
        return replace(plan, reading=imported.reading)

    if options.mode == "create":
        return commit.create(service, caller, options.name, guards, plan_create)
    with service.database.read() as connection:
        access = permissions.open_dataset(connection, caller.key_hash, options.name)
    planner = plan_append if options.mode == "append" else plan_replace
    return commit.update(service, access, guards, planner)


def _plan_file(
    imported: files.Imported, options: ImportOptions, head: Head | None, old: Version | None
) -> Plan:
    """An export keeps its model and lineage, unless the options ask for another measure."""
    table, carried, reading = imported.table, imported.provenance, imported.reading
    usual = carried.model if carried else head.record.description if head else None
    metric = options.metric or (usual.metric if usual else "sqeuclidean")
    unasked: ScalingChoice = usual.scaling if usual else "auto" if imported.is_table else "none"
    was_vector = head and has_vector(head.record.description.features)
    if has_vector(table.columns) and not (carried or was_vector):
        unasked = "none"
    scaling = options.scaling or unasked
    if isinstance(usual, Model) and (metric, scaling) == (usual.metric, usual.scaling):
        model, doubts = usual, list[Notice]()
    else:
        model, doubts = _fitted(table, metric, scaling)
        if isinstance(usual, Model):
            model, doubts = refitted(usual, model)
        elif old:
            model, doubts = _inherited(old, table, model)
    origin = Origin(
        label_column=reading.label_column,
        id_column=reading.id_column,
        file_defaults=imported.file_defaults.model_dump(),
        derived_from=carried.derived_from if carried else None,
        warnings=list(map(dict, imported.warnings + doubts)),
    )
    table = replace(table, preaudit_labels=dict(carried.preaudit_labels if carried else ()))
    next_id = max(carried.next_id if carried else 0, head.record.next_id if head else 0)
    plan = plan_whole(table, model, origin, "replace" if head else "create", next_id)
    return replace(plan, reading=reading)


def _inherited(old: Version, table: Table, fitted: Model) -> tuple[Model, list[Notice]]:
    """An app sends only its queries, so new rows in the same columns keep the model."""
    if not same_columns(old.columns, table.columns):
        weights = tuple(old.description.column_weights.get(it.title, 1.0) for it in table.columns)
        kept = weights if any(weights) and set(weights) != {1} else None
        return replace(fitted, column_weights=kept), [dropped("The columns differ")]
    model, warnings = refitted(old.model.carried(old.columns, table.columns), fitted)
    return with_fresh_evidence(model, old, table), warnings


def _fitted(table: Table, metric: Metric, scaling: ScalingChoice) -> tuple[Model, list[Notice]]:
    if scaling == "auto":
        return fit_model(table.columns, table.values, metric, choose_scaling(table, metric)), []
    model = fit_model(table.columns, table.values, metric, scaling)
    return model, dominance_warnings(table, model)


def _check_same_measure(options: ImportOptions, dataset: Description) -> None:
    metric, scaling = dataset.metric, dataset.scaling
    if options.metric not in (None, metric) or options.scaling not in (None, "auto", scaling):
        raise Invalid(
            f"Appending keeps the dataset's metric ({metric}) and scaling ({scaling}). "
            "Use mode=replace to change them."
        )
