"""An account's keys and usage."""

import re
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

import click

from vicinal.cli import output
from vicinal.cli.remote import open_client, remote

if TYPE_CHECKING:
    from vicinal.schemas.accounts import KeyInfo

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_account = click.option("--account", help="Another account, for an admin to act on.")


def _moment(_: click.Context, __: click.Parameter, text: str) -> datetime | None:
    now = datetime.now(UTC)
    if text in ("now", "never"):
        return now if text == "now" else None
    try:
        if span := re.fullmatch(r"(\d+)([mhdw])", text):
            return now + timedelta(**{_UNITS[span[2]]: int(span[1])})
        return datetime.fromisoformat(text).astimezone()
    except ValueError, OverflowError:
        raise click.BadParameter(
            f"Give now, never, a span such as 12h or 30d, or an ISO 8601 date, not {text!r}."
        ) from None


@click.group()
def keys() -> None:
    """Create, list, expire and revoke API keys."""


@keys.command("create")
@click.argument("name", required=False)
@click.option("--read-only", is_flag=True, help="May classify and read, and change nothing.")
@click.option("--dataset", "datasets", multiple=True, help="May reach only these. Repeatable.")
@click.option(
    "--expires",
    "expires_at",
    metavar="WHEN",
    default="never",
    callback=_moment,
    help="A span such as 12h or 30d, or an ISO 8601 date.",
)
@_account
@remote
def create_key(name: str | None, datasets: tuple[str, ...], **asked: Any) -> None:
    """Create a key, and print it and nothing else on stdout. NAME says what it is for."""
    created = open_client().create_key(name, datasets=datasets or None, **asked)
    if not output.printed_json(created):
        output.say(created.key)
        output.remark(f"The key is shown only this once. Its id is {created.id}.")


@keys.command("list")
@_account
@remote
def list_keys(account: str | None) -> None:
    """List the keys, without their secrets."""
    if not output.printed_json(found := open_client().keys(account=account)):
        output.table(
            ["id", "starts with", "name", "access", "datasets", "created", "state"],
            (
                [
                    key.id,
                    key.prefix,
                    key.name,
                    "read" if key.read_only else "read, write",
                    "all" if key.datasets is None else key.datasets,
                    key.created_at,
                    _state(key),
                ]
                for key in sorted(found, key=lambda key: key.created_at)
            ),
        )


@keys.command("expire")
@click.argument("key_id", metavar="ID")
@click.argument("when", default="now", callback=_moment)
@_account
@remote
def expire_key(key_id: str, when: datetime | None, account: str | None) -> None:
    """Set when a key expires: now (the default), never, a span such as 30d, or a date."""
    key = open_client().expire_key(key_id, when, account=account)
    output.done(f"The key {key.id} is {_state(key)}.", key)


@keys.command("revoke")
@click.argument("key_id", metavar="ID")
@_account
@remote
def revoke_key(key_id: str, account: str | None) -> None:
    """Revoke a key for good."""
    open_client().revoke_key(key_id, account=account)
    output.done(f"The key {key_id} is revoked.", {"id": key_id})


def _state(key: KeyInfo) -> str:
    if key.revoked_at:
        return "revoked"
    if key.expires_at is None:
        return "valid"
    is_past = key.expires_at <= datetime.now(UTC)
    return "expired" if is_past else f"valid until {output.spelled(key.expires_at)}"


@click.command()
@_account
@remote
def usage(account: str | None) -> None:
    """Show what you use of your quotas, and the limits on one request."""
    if output.printed_json(found := open_client().usage(account=account)):
        return
    quotas = {
        "storage_bytes": found.storage_bytes,
        "queued_jobs": found.queued_jobs,
        "running_jobs": found.running_jobs,
    }
    limits = {"requests_per_second": found.requests_per_second, **found.limits}
    output.say(f"{found.account}: {output.count(found.n_datasets, 'dataset')}", bold=True)
    output.table(
        ["", "used", "limit"],
        [
            *([name, f"{each.used:,}", f"{each.limit:,}"] for name, each in quotas.items()),
            *([name, "", f"{limit:,}"] for name, limit in limits.items()),
        ],
    )


COMMANDS: list[click.Command] = [keys, usage]
