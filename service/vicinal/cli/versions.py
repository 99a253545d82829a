"""A dataset's history and tags."""

from typing import TYPE_CHECKING, Any

import click

from vicinal.cli import options, output
from vicinal.cli.remote import open_client, remote, warn

if TYPE_CHECKING:
    from vicinal.schemas.datasets import Version
    from vicinal.schemas.lineage import Derivation


@click.command()
@options.dataset
@remote
def versions(dataset: str) -> None:
    """List a dataset's versions, with their tags."""
    if not output.printed_json(found := open_client().versions(dataset)):
        output.table(
            ["version", "created", "by", "rows", "change", "tags"],
            (
                [it.version, it.created_at, it.author, f"{it.n_rows:,}", _change(it), it.tags]
                for it in found
            ),
        )


def derivation(origin: Derivation | None) -> str:
    return f"{origin.kind} of {origin.dataset}, version {origin.version}" if origin else ""


def _change(version: Version) -> str:
    if version.operation == "derive":
        return derivation(version.derived_from)
    if version.restored:
        return f"version {version.restored} again"
    if version.operation != "change":
        return version.operation
    counts = {
        "relabelled": version.n_relabelled,
        "annotated": version.n_annotated,
        "deleted": version.n_deleted,
        "appended": version.n_appended,
    }
    parts = [f"{n:,} {what}" for what, n in counts.items() if n]
    return ", ".join(parts + ["another model"] * version.model_changed)


def add_version(dataset: str, **changes: Any) -> None:
    changed = open_client().change(dataset, **changes)
    rows = output.count(changed.n_rows, "row")
    output.done(f"{dataset} is at version {changed.version}, with {rows}.", changed)
    if not output.wants_json():
        warn([each.message for each in changed.warnings])


@click.command()
@options.dataset
@click.argument("version", type=int)
@options.if_match
@remote
def revert(dataset: str, version: int, if_match: str | None) -> None:
    """Add a version that equals an earlier one, in rows and model."""
    add_version(dataset, restore=version, if_match=if_match)


@click.group()
def tags() -> None:
    """Name versions, to promote one or to roll back."""


@tags.command("list")
@options.dataset
@remote
def list_tags(dataset: str) -> None:
    """List a dataset's tags."""
    if not output.printed_json(found := open_client().tags(dataset)):
        output.table(["tag", "version"], found.items())


@tags.command("set")
@options.dataset
@click.argument("tag")
@click.argument("version", type=int, required=False)
@click.option("--if-match", metavar="VERSION", help="Only if the tag points at this one now.")
@remote
def set_tag(dataset: str, tag: str, version: int | None, if_match: str | None) -> None:
    """Point a tag at a version, by default the latest."""
    found = open_client().tag(dataset, tag, version, if_match=if_match)
    output.done(f"{tag} is now version {found.version} of {dataset}.", found)


@tags.command("delete")
@options.dataset
@click.argument("tag")
@remote
def delete_tag(dataset: str, tag: str) -> None:
    """Delete a tag. Its version stays."""
    open_client().delete_tag(dataset, tag)
    output.done(f"Deleted the tag {tag} of {dataset}.", {"tag": tag, "version": None})


COMMANDS: list[click.Command] = [versions, revert, tags]
