"""Evaluating a reduced dataset without test rows, by making it again from folds of its source."""

from contextlib import suppress

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import Connection

from vicinal.accounts import permissions
from vicinal.dataset.description import Lineage, Source
from vicinal.errors import NotFound
from vicinal.jobs.kinds.evaluate import EvaluateSource
from vicinal.jobs.kinds.scoring import check_fair_sample
from vicinal.schemas.evaluation import EvaluateRequest
from vicinal.schemas.reductions import ReductionSpec
from vicinal.store import versions
from vicinal.store.access import Access

_SPEC: TypeAdapter[ReductionSpec] = TypeAdapter(ReductionSpec)
_MAX_STEPS = 10
_ADVICE = "Name a test dataset, since its source is gone or it has changed since it was made."


def _source_of(
    connection: Connection, access: Access, origin: Lineage, sources: list[Source]
) -> Access:
    caller = access.caller
    if sources:
        place = sources[-1].dataset_id, origin.version
        return permissions.open_by_id(connection, caller.key_hash, caller.account_id, *place)
    # The lineage has the name that the reduced dataset's owner used.
    name = origin.dataset if ":" in origin.dataset else f"{access.owner}:{origin.dataset}"
    return permissions.open_dataset(connection, caller.key_hash, name, origin.version)


def unreduced(
    connection: Connection, access: Access, request: EvaluateRequest
) -> tuple[Access, EvaluateRequest]:
    """The version to evaluate, and the request with the reductions that led from it to `access`."""
    record = reduced = versions.get(connection, access.version_id)
    if request.test or not record.description.derived_from:
        return access, request
    if request.where:
        check_fair_sample(record.description, "With where, name a test dataset.")
    steps: list[ReductionSpec] = []
    with suppress(NotFound, ValidationError):
        while (origin := record.description.derived_from) and record.step.operation == "derive":
            access = _source_of(connection, access, origin, record.description.sources)
            steps.insert(0, _SPEC.validate_python({**origin.parameters, "kind": origin.kind}))
            source = versions.get(connection, access.version_id)
            if source.description.fingerprint != origin.fingerprint or len(steps) > _MAX_STEPS:
                break
            record = source
    check_fair_sample(record.description, _ADVICE)
    n_rows = reduced.description.n_rows
    return access, EvaluateSource(**dict(request), earlier=steps, n_reduced=n_rows)
