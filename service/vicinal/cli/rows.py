"""Working on the rows that a filter chooses."""

import json
from itertools import islice
from typing import Any

import click

from vicinal.cli import options, output
from vicinal.cli.analyses import run_job
from vicinal.cli.remote import open_client, remote
from vicinal.cli.versions import add_version
from vicinal.errors import Invalid


@click.group()
def rows() -> None:
    """List, annotate, delete or erase some of a dataset's rows."""


@rows.command("list")
@options.dataset
@options.where
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True)
@options.version
@remote
def list_rows(dataset: str, where: tuple[str, ...], limit: int, version: str | None) -> None:
    """List rows with their labels and metadata. --json adds their values."""
    found = list(islice(open_client().rows(dataset, version, where), limit))
    if not output.printed_json(found):
        names = list(found[0].metadata) if found else []
        lines = ([it.id, it.label, *map(it.metadata.get, names)] for it in found)
        output.table(["id", "label", *names], lines)


_choosing = click.option(
    "--where", metavar="CONDITION", multiple=True, required=True, help="Such as id=7. Repeatable."
)


def _object(_: click.Context, __: click.Parameter, text: str) -> dict[str, Any]:
    try:
        return dict(json.loads(text))
    except ValueError, TypeError:
        raise click.BadParameter('Give values by column: {"checked": true}.') from None


@rows.command()
@options.dataset
@click.argument("metadata", callback=_object)
@_choosing
@remote
def annotate(dataset: str, metadata: dict[str, Any], where: tuple[str, ...]) -> None:
    """Set METADATA, a JSON object, on some rows, as a new version."""
    client = open_client()
    version = client.dataset(dataset).version
    if not (ids := [row.id for row in client.rows(dataset, version, where)]):
        raise Invalid("No row passes --where.")
    add_version(dataset, annotate=dict.fromkeys(ids, metadata), if_match=version)


@rows.command("delete")
@options.dataset
@_choosing
@options.if_match
@remote
def delete_rows(dataset: str, where: tuple[str, ...], if_match: str | None) -> None:
    """Add a version without some rows. Earlier versions keep them."""
    add_version(dataset, delete_where=where, if_match=if_match)


@rows.command()
@options.dataset
@_choosing
@options.yes
@remote
def erase(dataset: str, where: tuple[str, ...], yes: bool) -> None:
    """Remove some rows from every version, subset and job, for good."""
    if not yes:
        question = f"Erase the rows of {dataset} with {' and '.join(where)} from all its versions?"
        click.confirm(output.printable(question), abort=True, err=True)
    run_job(dataset, where=where)


COMMANDS: list[click.Command] = [rows]
