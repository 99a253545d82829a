"""Accounts, keys and usage. An admin passes `account` to act on another's."""

from collections.abc import Sequence
from datetime import datetime

from vicinal.client.bodies import json_body
from vicinal.client.calls import Calls
from vicinal.client.connection import route
from vicinal.schemas.accounts import Account, CreatedAccount, CreatedKey, KeyInfo, Usage


class AccountCalls(Calls):
    def usage(self, *, account: str | None = None) -> Usage:
        """What your account uses of its quotas, and the limits on one request."""
        return Usage.model_validate(
            self.connection.call("GET", route("usage"), {"account": account})
        )

    def create_key(
        self,
        name: str | None = None,
        *,
        read_only: bool = False,
        datasets: Sequence[str] | None = None,
        expires_at: datetime | None = None,
        account: str | None = None,
    ) -> CreatedKey:
        body = json_body(
            {"name": name, "read_only": read_only, "datasets": datasets, "expires_at": expires_at}
        )
        query = {"account": account}
        answer = self.connection.call("POST", route("keys"), query, body, repeat="never")
        return CreatedKey.model_validate(answer)

    def keys(self, *, account: str | None = None) -> list[KeyInfo]:
        return list(map(KeyInfo.model_validate, self._items(route("keys"), account=account)))

    def expire_key(
        self, key_id: str, expires_at: datetime | None, *, account: str | None = None
    ) -> KeyInfo:
        """Set when a key expires. None is never."""
        body = json_body({"expires_at": expires_at})
        answer = self.connection.call("PATCH", route("keys", key_id), {"account": account}, body)
        return KeyInfo.model_validate(answer)

    def revoke_key(self, key_id: str, *, account: str | None = None) -> None:
        self.connection.call("DELETE", route("keys", key_id), {"account": account}, repeat="never")

    def create_account(self, name: str, *, admin: bool = False) -> CreatedAccount:
        body = json_body({"name": name, "admin": admin})
        answer = self.connection.call("POST", route("accounts"), {}, body, repeat="never")
        return CreatedAccount.model_validate(answer)

    def accounts(self) -> list[Account]:
        return list(map(Account.model_validate, self._items(route("accounts"))))

    def update_account(
        self, name: str, *, disabled: bool | None = None, **quotas: int | None
    ) -> Account:
        """`quotas` are `storage_bytes`, `queued_jobs` and `requests_per_second`. None is the
        server's setting.
        """
        body = json_body({"disabled": disabled, "quotas": quotas})
        return Account.model_validate(
            self.connection.call("PATCH", route("accounts", name), {}, body)
        )

    def delete_account(
        self, name: str, *, transfer_to: str | None = None, delete_datasets: bool = False
    ) -> None:
        query = {"transfer_to": transfer_to, "delete_datasets": delete_datasets}
        self.connection.call("DELETE", route("accounts", name), query, repeat="never")
