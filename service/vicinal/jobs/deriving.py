"""The dataset that a reduction's `into` makes."""

from dataclasses import replace

import numpy as np

from vicinal.dataset.description import Lineage, Source
from vicinal.dataset.table import Table
from vicinal.dataset.version import Version
from vicinal.schemas.analyses import ReductionRequest
from vicinal.service import Service
from vicinal.store.access import Access
from vicinal.versions.catalog import get_record
from vicinal.versions.plan import Plan, plan_whole, standalone

# Options that say where an outcome goes or how it is found and scored, and not what it is.
_NOT_LINEAGE = {"into", "replace", "test", "recall"}


def plan_derived(
    service: Service,
    access: Access,
    source: Version,
    kind: str,
    request: ReductionRequest,
    table: Table,
) -> Plan:
    about, next_id, kept = source.description, 0, np.empty(0, int)
    if table.ids is not None:
        next_id = get_record(service, access).next_id
        kept = np.sort([*source.segments.indices_of(table.ids.tolist()).values()])
    parameters = request.model_dump(mode="json", exclude={*_NOT_LINEAGE, "where"})
    parameters |= (
        request.model_dump(mode="json", include={"where"}, exclude_unset=True)
        if request.where
        else {}
    )
    sources = [*about.sources, Source(access.dataset_id, access.version, len(source))]
    origin = replace(
        about,
        derived_from=Lineage(access.reference, access.version, about.fingerprint, kind, parameters),
        sources=[each.among(kept) for each in sources],
        warnings=[],
    )
    table, model = standalone(source, table)
    # Condensed rows serve k = 1, and no reduced rows are a sample that rates can be drawn from.
    dropped = {"coverage", "reject_rate"} | (set() if kind == "edit" else {"k", "class_weights"})
    defaults = {name: value for name, value in model.defaults.items() if name not in dropped}
    learned = model.learned and replace(model.learned, evidence=None, classes=())
    return plan_whole(
        table, replace(model, learned=learned, defaults=defaults), origin, "derive", next_id
    )
