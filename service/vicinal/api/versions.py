"""A dataset's history, models, tags and index."""

from typing import Any

from vicinal.api.plumbing.call import Call
from vicinal.api.plumbing.replies import Reply, validated, with_etag
from vicinal.api.plumbing.route import CONDITIONAL, route
from vicinal.errors import Conflict, Forbidden
from vicinal.schemas.base import Page
from vicinal.schemas.datasets import Tag, TagTarget, Version
from vicinal.schemas.indexing import IndexResult
from vicinal.schemas.models import Model
from vicinal.schemas.queries import PageQuery, VersionQuery
from vicinal.store.access import Access
from vicinal.versions import history, indexes
from vicinal.versions.load import load
from vicinal.versions.models import shown_model

_WRITES: dict[str, Any] = {"errors": (Forbidden, Conflict), "headers": CONDITIONAL}


@route("GET", "/v1/datasets/{name}/versions", Page[Version])
def list_versions(call: Call, access: Access, query: PageQuery) -> Page[Version]:
    """List a dataset's versions, oldest first, with their tags and lineage."""
    return history.list_versions(call.service, access, query)


@route("DELETE", "/v1/datasets/{name}/versions/{number}", None, status=204, **_WRITES)
def delete_version(call: Call, access: Access, number: str) -> None:
    """Delete an old version.

    The latest version, a tagged one, and one that an unfinished job reads are kept, with a 409.
    """
    history.delete_version(call.service, access, int(number), call.preconditions)


@route("GET", "/v1/datasets/{name}/model", Model)
def get_model(call: Call, access: Access, query: VersionQuery) -> dict[str, Any]:
    """Show all that is needed to compute a distance by hand."""
    shown = shown_model(load(call.service, access))
    return {"dataset": access.reference, "version": access.version, **shown}


@route("GET", "/v1/datasets/{name}/tags/{tag}", Tag, headers=CONDITIONAL)
def get_tag(call: Call, access: Access, tag: str) -> Reply:
    """Show the version that a tag points at."""
    record = history.get_tagged(call.service, access, tag)
    return validated(Tag(tag=tag, version=record.number), "the tag", record, call.preconditions)


@route("PUT", "/v1/datasets/{name}/tags/{tag}", Tag, **_WRITES)
def set_tag(call: Call, access: Access, tag: str, body: TagTarget) -> Reply:
    """Point a tag at a version, to promote it or to roll back.

    `If-Match` names the version that the tag must point at now. `If-None-Match: *` only makes a
    new tag.
    """
    record = history.set_tag(call.service, access, tag, body.version, call.preconditions)
    answer = Tag(tag=tag, version=record.number)
    return with_etag(answer, record.description.fingerprint)


@route("DELETE", "/v1/datasets/{name}/tags/{tag}", None, status=204, **_WRITES)
def delete_tag(call: Call, access: Access, tag: str) -> None:
    """Delete a tag."""
    history.delete_tag(call.service, access, tag, call.preconditions)


@route("GET", "/v1/datasets/{name}/index", IndexResult)
def get_index(call: Call, access: Access, query: VersionQuery) -> IndexResult:
    """Show the index that serves a version, and what it measured of itself."""
    return indexes.get_index(call.service, access)


@route("DELETE", "/v1/datasets/{name}/index", None, status=204, errors=(Forbidden,))
def delete_index(call: Call, access: Access) -> None:
    """Delete a dataset's indexes, so that every search is exact and none is built again."""
    indexes.delete_index(call.service, access)
