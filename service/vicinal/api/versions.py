"""A dataset's history and tags."""

from vicinal.api.plumbing.call import Call
from vicinal.api.plumbing.operation import route
from vicinal.errors import Conflict, Forbidden
from vicinal.schemas.base import Page
from vicinal.schemas.datasets import Tag, TagTarget, Version
from vicinal.schemas.queries import PageQuery
from vicinal.store.access import Access
from vicinal.workflows import history

_WRITES = {"errors": (Forbidden, Conflict), "headers": ("If-Match",)}


@route("GET", "/v1/datasets/{name}/versions", Page[Version])
def list_versions(call: Call, access: Access, query: PageQuery) -> Page[Version]:
    """List a dataset's versions, oldest first, with their tags and lineage."""
    return history.list_versions(call.service, access, query)


@route("DELETE", "/v1/datasets/{name}/versions/{number}", None, status=204, **_WRITES)
def delete_version(call: Call, access: Access, number: str) -> None:
    """Delete an old version.

    The latest version, a tagged one, and one that an unfinished job reads are kept, with a 409.
    """
    history.delete_version(call.service, access, int(number), call.if_match)


@route("PUT", "/v1/datasets/{name}/tags/{tag}", Tag, **_WRITES)
def set_tag(call: Call, access: Access, tag: str, body: TagTarget) -> Tag:
    """Point a tag at a version, to promote it or to roll back."""
    return history.set_tag(call.service, access, tag, body.version, call.if_match)


@route("DELETE", "/v1/datasets/{name}/tags/{tag}", None, status=204, **_WRITES)
def delete_tag(call: Call, access: Access, tag: str) -> None:
    """Delete a tag."""
    history.delete_tag(call.service, access, tag, call.if_match)
