"""Sharing datasets."""

from typing import Any

from vicinal.accounts import grants
from vicinal.api.plumbing.call import Call
from vicinal.api.plumbing.route import CONDITIONAL, route
from vicinal.errors import Forbidden
from vicinal.schemas.base import Page
from vicinal.schemas.datasets import Grant, NewGrant
from vicinal.schemas.queries import PageQuery
from vicinal.store.access import Access

_WRITES: dict[str, Any] = {"errors": (Forbidden,), "headers": CONDITIONAL}


@route("GET", "/v1/datasets/{name}/grants", Page[Grant], errors=(Forbidden,))
def list_grants(call: Call, access: Access, query: PageQuery) -> Page[Grant]:
    """List the accounts that a dataset is shared with."""
    return grants.list_grants(call.service.database, access, query)


@route("PUT", "/v1/datasets/{name}/grants/{account}", Grant, **_WRITES)
def set_grant(call: Call, access: Access, account: str, body: NewGrant) -> Grant:
    """Share a dataset with an account, which then names it `owner:name`."""
    database, settings = call.service.database, call.service.settings
    return grants.set_grant(database, settings, access, account, body.role, call.preconditions)


@route("DELETE", "/v1/datasets/{name}/grants/{account}", None, status=204, **_WRITES)
def delete_grant(call: Call, access: Access, account: str) -> None:
    """Stop sharing a dataset with an account."""
    grants.delete_grant(call.service.database, access, account, call.preconditions)
