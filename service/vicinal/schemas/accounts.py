"""Accounts, keys and usage."""

from datetime import datetime
from typing import Annotated

from pydantic import AwareDatetime, ConfigDict, Field, Strict, StrictBool

from vicinal.schemas.base import Answer, Count, DatasetReference, Name, Request, Whole
from vicinal.schemas.constraints import FROM_1970_TO_8999
from vicinal.schemas.queries import PageQuery

Moment = Annotated[AwareDatetime, Strict(), Field(json_schema_extra=FROM_1970_TO_8999)]


class NewAccount(Request):
    model_config = ConfigDict(json_schema_extra={"examples": [{"name": "research"}]})

    name: Name
    admin: StrictBool = False


class Allowance(Answer):
    used: int
    limit: int


class Quotas(Request):
    """Null is the server's setting. What is left out stays."""

    storage_bytes: Annotated[Whole, Field(ge=0, le=2**53)] | None = None
    queued_jobs: Annotated[Whole, Field(ge=0, le=2**31 - 1)] | None = None
    requests_per_second: Count | None = None


class AccountUpdate(Request):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"quotas": {"storage_bytes": 10**9}}]}
    )

    disabled: StrictBool | None = None
    """A disabled account's keys get 401, and its jobs fail. What it shares stays shared."""
    quotas: Quotas | None = None


class LeavingQuery(Request):
    transfer_to: Name | None = None
    """The account that takes over its datasets."""
    delete_datasets: bool = False


class OwnQuotas(Answer):
    """Null is the server's setting."""

    storage_bytes: int | None = None
    queued_jobs: int | None = None
    requests_per_second: int | None = None


class Account(Answer):
    name: str
    admin: bool
    created_at: datetime
    disabled: bool = False
    quotas: OwnQuotas = Field(default_factory=OwnQuotas)
    n_datasets: int = 0
    storage_bytes: Allowance | None = None


class CreatedAccount(Account):
    key: str
    """The account's first key. It is shown only here."""


class AccountQuery(Request):
    account: Name | None = None
    """Another account, for an admin to act on."""


class KeysQuery(AccountQuery, PageQuery):
    pass


class NewKey(Request):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"name": "shop", "read_only": True, "datasets": ["demo"]}]}
    )

    name: Annotated[str, Field(pattern=r"^[^\x00-\x1f]{1,200}$")] | None = None
    """What the key is for."""
    read_only: StrictBool = False
    datasets: Annotated[list[DatasetReference], Field(max_length=1000)] | None = None
    """The only datasets that the key may reach. By default, all that its account may."""
    expires_at: Moment | None = None


class Expiry(Request):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"expires_at": "2031-01-01T00:00:00Z"}]}
    )

    expires_at: Moment | None
    """Null for never."""


class KeyInfo(Answer):
    id: str
    prefix: str
    """The key's first characters, to recognize it by."""
    name: str | None
    read_only: bool
    datasets: list[str] | None
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None


class CreatedKey(KeyInfo):
    key: str
    """Shown only here."""


class Usage(Answer):
    account: str
    admin: bool = False
    key: KeyInfo | None = None
    """The one that asks."""
    n_datasets: int
    storage_bytes: Allowance
    queued_jobs: Allowance
    running_jobs: Allowance
    requests_per_second: int
    limits: dict[str, int]
    """The limits on one request, by the name of their setting."""
