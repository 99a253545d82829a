"""Looking after other accounts through the server, with an admin's key."""

from typing import TYPE_CHECKING

import click

from vicinal.cli import options, output
from vicinal.cli.remote import open_client, remote

if TYPE_CHECKING:
    from vicinal.schemas.accounts import Account

_account = click.argument("account")


@click.group()
def admin() -> None:
    """Create, limit, disable and delete accounts."""


@admin.command("list")
@remote
def list_accounts() -> None:
    """List the accounts, with what they store."""
    if not output.printed_json(found := open_client().accounts()):
        output.table(["account", "state", "datasets", "bytes", "quota"], map(_row, found))


def _row(account: Account) -> list[object]:
    state = "disabled" if account.disabled else "admin" if account.admin else ""
    sizes = dict(account.storage_bytes or {}).values()
    return [account.name, state, account.n_datasets, *(f"{size:,}" for size in sizes)]


@admin.command()
@_account
@click.option("--admin", "is_admin", is_flag=True, help="May manage accounts and read metrics.")
@remote
def create(account: str, is_admin: bool) -> None:
    """Create an account, and print its first key."""
    if not output.printed_json(created := open_client().create_account(account, admin=is_admin)):
        output.say(created.key)


@admin.command()
@_account
@remote
def disable(account: str) -> None:
    """Refuse an account's keys, and keep its data."""
    output.done(f"{account} is disabled.", open_client().update_account(account, disabled=True))


@admin.command()
@_account
@remote
def enable(account: str) -> None:
    """Take a disabled account's keys again."""
    output.done(f"{account} is enabled.", open_client().update_account(account, disabled=False))


def _quota(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    if text not in (None, "default") and not str(text).isdecimal():
        raise click.BadParameter(f"Give a whole number or default, not {text!r}.")
    return text


@admin.command()
@_account
@click.option("--storage-bytes", metavar="N", callback=_quota)
@click.option("--queued-jobs", metavar="N", callback=_quota)
@click.option("--requests-per-second", metavar="N", callback=_quota)
@remote
def quotas(account: str, **given: str | None) -> None:
    """Give an account quotas of its own. `default` takes one back to the server's setting."""
    asked = {name: None if it == "default" else int(it) for name, it in given.items() if it}
    found = open_client().update_account(account, disabled=None, **asked)
    own = output.settings(found.quotas.model_dump(exclude_none=True))
    output.done(f"{account} has {own or 'the usual quotas'}.", found)


@admin.command()
@_account
@click.option("--transfer-to", metavar="ACCOUNT", help="Who takes over its datasets.")
@click.option("--delete-datasets", is_flag=True, help="Delete them, also for those who share them.")
@options.yes
@remote
def delete(account: str, transfer_to: str | None, delete_datasets: bool, yes: bool) -> None:
    """Delete an account, with its keys and jobs."""
    client = open_client()
    owned = output.count(n_owned := client.usage(account=account).n_datasets, "dataset")
    if n_owned and not (transfer_to or delete_datasets):
        raise click.UsageError(f"{account} owns {owned}. Pass --transfer-to or --delete-datasets.")
    if not yes:
        fate = f"pass its {owned} to {transfer_to}" if transfer_to else f"its {owned}"
        click.confirm(f"Delete {account} and {fate}?", abort=True, err=True)
    client.delete_account(account, transfer_to=transfer_to, delete_datasets=delete_datasets)
    output.done(f"Deleted {account}.", {"account": account})


COMMANDS: list[click.Command] = [admin]
