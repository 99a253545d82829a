"""Working out a dataset's history again, as if some rows had never been in it."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from vicinal import admission, scratch
from vicinal.dataset import metadata
from vicinal.dataset.change import Change, Positions
from vicinal.dataset.table import Column, Table
from vicinal.dataset.version import Version
from vicinal.errors import Invalid
from vicinal.knn.compiled import Mask
from vicinal.schemas.filters import Clauses, Filtered, Where
from vicinal.service import Service
from vicinal.store import blobs, versions
from vicinal.store.versions import Record
from vicinal.terms import Label, RowId
from vicinal.versions.filters import conditions_of, passing, singles_out
from vicinal.versions.plan import Plan, plan_change, plan_whole, standalone
from vicinal.versions.reading import changes_of, checkpoint_of


@dataclass(frozen=True)
class Choice:
    ids: Collection[RowId] | None
    where: Where | Clauses | None

    def among(self, version: Version) -> Mask:
        chosen = np.zeros(len(version), bool)
        if self.ids:
            chosen[list(version.segments.indices_of(self.ids).values())] = True
        return (
            chosen | passing(version, conditions_of(self.where, version)) if self.where else chosen
        )

    def among_any(self, version: Version) -> Mask:
        """A version that lacks a column of the filter has no row that passes it."""
        with suppress(Invalid):
            return self.among(version)
        return Choice(self.ids, None).among(version)


@dataclass
class Rewrite:
    """What becomes of each stored version of one dataset."""

    records: list[Record]
    plans: dict[int, Plan | None] = field(default_factory=dict)  # by number; None if it is emptied
    erased: dict[int, Positions] = field(default_factory=dict)  # the indices that go, by number
    ids: set[RowId] = field(default_factory=set)
    gone: list[Version] = field(default_factory=list)  # the erased rows, in each state they had
    rest: Version | None = None  # what is left of the latest version

    def is_named_by(self, request: dict[str, Any]) -> bool:
        """Whether a job's request holds an erased id, or a value that only erased rows had."""
        if not self.ids.isdisjoint(request.get("ids") or ()):
            return True
        if not isinstance(where := request.get("where"), dict | list):
            return False
        where = Filtered(where=where).where
        return any(singles_out(where, gone, self.rest) for gone in self.gone)


def replay(service: Service, records: list[Record]) -> Iterator[tuple[Version, Change | None]]:
    """Each stored version, oldest first, and the change that it is stored as, if it is one."""
    version = None
    for record in records:
        with service.database.frozen() as connection:
            (blob,) = versions.blobs_of(connection, [record.id])
            if version is None or record.checkpoint == record.number:
                change, version = None, checkpoint_of(service, connection, blob, record.description)
            else:
                ((change, shelf),) = changes_of(service, connection, [blob])
                version = version.changed(change, record.description, shelf)
        yield version, change


def rewrite(
    service: Service, records: list[Record], doomed: Callable[[Record, Version], Mask]
) -> Rewrite:
    """Versions that share stored rows must agree on those that go, so `doomed` goes by id."""
    found, parent, went_before = Rewrite(records), None, np.empty(0, bool)
    state: object = None
    n_held = 0
    for record, (old, change) in zip(records, replay(service, records), strict=True):
        going = doomed(record, old)
        erased = found.erased[record.number] = np.flatnonzero(going)
        ids = old.segments.ids(erased).tolist()
        found.ids |= set(ids)
        # Rows keep their features until the next whole copy.
        notes = metadata.objects(old.metadata, erased)
        state, before = (
            (record.checkpoint, ids, old.names_of(old.labels.codes[erased]), notes),
            state,
        )
        if ids and state != before:
            found.gone.append(old.only(going))
        if going.all():
            parent = found.plans[record.number] = None
        else:
            plan = None
            if change and parent and parent.version:
                plan = _changed_without(service, parent, old, change, went_before, going)
            parent = _as_stored(plan or _whole_without(old, going), record, old, erased)
            found.plans[record.number] = replace(parent, version=None)
            n_held += scratch.in_memory(blobs.size_of(parent.blob))
            # It must be possible to erase whatever is stored.
            admission.need(f"history of {records[0].id}", 3 * n_held, capped=True)
        went_before = going
    if found.gone and not going.all():
        found.rest = old.only(~going)
    return found


def _whole_without(old: Version, going: Mask) -> Plan:
    rest = old.only(~going) if going.any() else old
    table, model = standalone(rest, rest.table())
    plan = plan_whole(table, model, old.description, "replace")
    return replace(plan, version=Version.of(plan.record.description, table, model))


def _changed_without(
    service: Service, parent: Plan, old: Version, change: Change, went_before: Mask, going: Mask
) -> Plan | None:
    """The same change among the rows that are left. None if only a whole copy can say it."""
    source, n_before = parent.version, len(went_before)
    assert source is not None
    gone = np.append(went_before, np.zeros(len(change.appended), bool))
    survivors = np.delete(np.arange(len(gone)), change.deleted)
    if (gone[survivors] != going)[survivors < n_before].any():
        return None
    gone[survivors] = going
    moved = np.cumsum(~gone, dtype=np.int64) - np.int64(1)
    relabelled, annotated, deleted = (
        np.flatnonzero(~gone[positions])
        for positions in (change.relabelled, change.annotated, change.deleted)
    )
    appended = change.appended.take(np.flatnonzero(~gone[n_before:]))
    appended = _recoded(replace(appended, columns=old.columns), source.columns)
    rest = old.only(~going) if going.any() else old
    model = None
    if change.model:
        table, model = standalone(rest, rest.table())
        model = model.carried(table.columns, appended.columns)
    left = Change(
        appended=appended,
        new_categories=Change.categories_added(source.columns, appended.columns),
        relabelled=moved[change.relabelled[relabelled]],
        new_labels=change.new_labels.take(relabelled),
        deleted=moved[change.deleted[deleted]],
        preaudit_labels=_preaudit_change(source, rest, change),
        model=model,
        annotated=moved[change.annotated[annotated]],
        annotations=metadata.taken(change.annotations, annotated),
    )
    return plan_change(source, parent.record, left, parent.record.next_id, service.settings)


def _preaudit_change(source: Version, rest: Version, change: Change) -> dict[RowId, Label | None]:
    known = rest.segments.indices_of(change.preaudit_labels)
    return {
        id_: label
        for id_, label in change.preaudit_labels.items()
        if id_ in known or id_ in source.preaudit_labels
    }


def _recoded(table: Table, columns: tuple[Column, ...]) -> Table:
    """In these columns, which gain the categories that they lack and that the rows have."""
    values, grown = table.values.copy(), list(columns)
    for at, (own, other) in enumerate(zip(table.columns, columns, strict=True)):
        if own.categories:
            present = ~np.isnan(values[:, at])
            used, codes = np.unique(values[present, at].astype(int), return_inverse=True)
            names = [own.categories[code] for code in used]
            code_of = {
                name: code for code, name in enumerate(dict.fromkeys([*other.categories, *names]))
            }
            values[present, at] = np.array([code_of[name] for name in names])[codes]
            grown[at] = replace(other, categories=tuple(code_of))
    return replace(table, columns=tuple(grown), values=values)


def _as_stored(plan: Plan, record: Record, old: Version, erased: Positions) -> Plan:
    """Under the old version's number. Its warnings may quote cells, and so they go."""
    is_whole = plan.record.checkpoint == plan.record.number
    sources = [source.without(erased) for source in old.description.sources]
    description = replace(plan.record.description, sources=sources, warnings=[])
    step = plan.record.step if plan.record.step.operation == "change" else record.step
    step = replace(step, model_changed=record.step.model_changed, restored=record.step.restored)
    if step.operation != "change":
        step = replace(step, n_appended=description.n_rows)
    new = replace(
        plan.record,
        number=record.number,
        checkpoint=record.number if is_whole else plan.record.checkpoint,
        next_id=record.next_id,
        step=step,
        description=description,
    )
    return replace(plan, record=new)
