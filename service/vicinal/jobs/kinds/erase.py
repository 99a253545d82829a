"""The `erase` job, as far as it can be checked. `jobs/erasing.py` carries it out."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from vicinal.accounts import permissions
from vicinal.dataset.version import Version
from vicinal.errors import Invalid
from vicinal.jobs.kinds.base import JobKind
from vicinal.schemas.erasing import EraseRequest
from vicinal.service import Service
from vicinal.store import versions
from vicinal.store.access import Access
from vicinal.versions.erasure import Choice
from vicinal.versions.load import load


def permit(service: Service, access: Access, request: EraseRequest) -> None:
    permissions.require_owner(access)
    with service.database.read() as connection:
        access = permissions.at_version(connection, access, None)
    source = load(service, access)
    is_text = source.signature.text_ids
    if odd := [id_ for id_ in request.ids or () if isinstance(id_, str) != is_text]:
        raise Invalid(f"The ids are {'text' if is_text else 'integers'}, but one is {odd[0]!r}.")
    choice = Choice(request.ids, request.where)
    try:
        takes_all = choice.among(source).all()
    except Invalid:
        if any(_applies(choice, version) for version in _other_layouts(service, access, source)):
            return
        raise
    if takes_all:
        raise Invalid("That would leave no rows. Append one first, or delete the dataset instead.")


def _applies(choice: Choice, version: Version) -> bool:
    with suppress(Invalid):
        choice.among(version)
        return True
    return False


def _other_layouts(service: Service, access: Access, latest: Version) -> Iterator[Version]:
    """An earlier version for each other set of columns that the dataset has had."""
    with service.database.read() as connection:
        records = versions.stored(connection, access.dataset_id)
    seen = [(latest.description.columns, latest.description.metadata_columns)]
    for record in reversed(records):
        if (
            layout := (record.description.columns, record.description.metadata_columns)
        ) not in seen:
            seen.append(layout)
            yield load(service, replace(access, version=record.number, version_id=record.id))


KIND = JobKind(
    "erase",
    EraseRequest,
    None,
    None,
    "Remove rows for good, from every version and subset.",
    permit,
)
