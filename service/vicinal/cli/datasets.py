"""Uploading, listing, exporting, deleting and sharing datasets."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vicinal.cli import options, output
from vicinal.cli.analyses import run_job
from vicinal.cli.output import count
from vicinal.cli.remote import open_client, remote, warn
from vicinal.cli.versions import derivation
from vicinal.terms import ExportFormat

if TYPE_CHECKING:
    from vicinal.schemas.datasets import Dataset
    from vicinal.schemas.reading import Reading

_MAX_LISTED = 12
_CSV_LOSES = (
    "CSV holds the cells only. It loses the model, the column types and the lineage, so importing "
    "it may give other answers. "
    "Parquet and npz keep everything."
)


@click.command()
@options.dataset
@click.argument("file", type=options.INPUT)
@click.option("--label", metavar="COLUMN", help="The column of labels.")
@click.option("--mode", type=click.Choice(["create", "append", "replace"]), default="create")
@options.measure
@options.flag("--dry-run", "Show how the file is read, and store nothing.")
@click.option("--tune", is_flag=True, help="Then learn the distance and the vote.")
@options.if_match
@click.option("--metadata", metavar="COLUMN", multiple=True, help="Keep, and never measure.")
@click.option("--type", metavar="COLUMN:TYPE", multiple=True, help="Such as zip:categorical.")
@options.flag("--skip-unlabeled", "Leave out rows without a label.")
@options.reading
@remote
def upload(dataset: str, file: Path, tune: bool, **asked: Any) -> None:
    """Store a table as a dataset, and show how it was read.

    A COLUMN is a name or a position from 0. What the options leave open is guessed.
    """
    if tune and asked["dry_run"]:
        raise click.UsageError("--tune needs the rows stored, so it cannot go with --dry-run.")
    client, content = open_client(), options.read_input(file) if file == options.STANDARD else file
    with output.progress_bar("Uploading") as progress:
        stored = client.upload(dataset, content, progress=progress, **options.chosen(asked))
    if not (output.wants_json() if tune else output.printed_json(stored)):
        _describe(stored)
        output.fields(_reading(stored.reading))
        warn([each.message for each in stored.warnings])
        if stored.dry_run:
            output.remark("This was a dry run, so nothing is stored.")
        if tune:
            output.say()
    if tune:
        run_job(dataset, kind="tune", version=stored.version)


@click.command()
@click.argument("dataset", required=False)
@options.version
@remote
def datasets(dataset: str | None, version: str | None) -> None:
    """List the datasets, or describe one."""
    client = open_client()
    if dataset is not None:
        if not output.printed_json(found := client.dataset(dataset, version)):
            _describe(found)
            warn([each.message for each in found.warnings])
        return
    if output.printed_json(listed := client.datasets()):
        return
    if not listed:
        output.remark("There are no datasets. `vicinal upload NAME FILE` makes one.")
        return
    you = client.usage().account
    output.table(
        ["name", "version", "rows", "columns", "classes", "metric", "scaling"],
        (
            [
                each.name if each.owner == you else f"{each.owner}:{each.name}",
                each.version,
                f"{each.n_rows:,}",
                each.n_features,
                len(each.classes),
                each.metric,
                each.learned or each.scaling,
            ]
            for each in listed
        ),
    )


@click.command()
@options.dataset
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--format", type=options.one_of(ExportFormat), help="By default, as FILE's name ends."
)
@options.version
@options.where
@remote
def export(
    dataset: str,
    file: Path,
    format: ExportFormat | None,
    version: str | None,
    where: tuple[str, ...],
) -> None:
    """Download a dataset as CSV, Parquet or npz.

    Parquet and npz keep everything. CSV loses the model, the types and the lineage.
    """
    from vicinal.client.datasets import export_format

    client, format = open_client(), format or export_format(file)
    found = client.dataset(dataset, version)
    with output.progress_bar("Downloading"):
        client.export(dataset, file, format=format, version=found.version, where=where)
    rows = "the chosen rows" if where else count(found.n_rows, "row")
    output.done(
        f"Wrote {rows} of version {found.version} to {file}, as {format}.",
        {"file": str(file), "format": format, "version": found.version},
    )
    warn([_CSV_LOSES] if format == "csv" else [])


@click.command()
@options.dataset
@click.option("--version", type=int, help="Delete only this old version.")
@options.yes
@remote
def delete(dataset: str, version: int | None, yes: bool) -> None:
    """Delete a dataset with all its versions, or one old version."""
    client = open_client()
    found = client.dataset(dataset, version)
    what = dataset if version is None else f"version {version} of {dataset}"
    if not yes:
        click.confirm(f"Delete {what} ({count(found.n_rows, 'row')})?", abort=True, err=True)
    if version is None:
        client.delete(dataset, if_match=found.version)
    else:
        client.delete_version(dataset, version)
    output.done(f"Deleted {what}.", {"dataset": dataset, "version": version})


@click.command()
@options.dataset
@click.argument("new_name")
@remote
def rename(dataset: str, new_name: str) -> None:
    """Rename a dataset. Its tags, grants, jobs and keys follow it."""
    output.done(f"{dataset} is now {new_name}.", open_client().rename(dataset, new_name))


@click.command()
@options.dataset
@click.argument("text")
@remote
def describe(dataset: str, text: str) -> None:
    """Say what a dataset is. An empty TEXT says nothing."""
    output.done(f"Described {dataset}.", open_client().describe(dataset, text))


@click.group()
def grants() -> None:
    """Share a dataset with other accounts."""


@grants.command("list")
@options.dataset
@remote
def list_grants(dataset: str) -> None:
    """List the accounts that a dataset is shared with."""
    if not output.printed_json(found := open_client().grants(dataset)):
        output.table(["account", "role"], ([each.account, each.role] for each in found))


@grants.command("set")
@options.dataset
@click.argument("account")
@click.argument("role", type=click.Choice(["reader", "writer"]))
@remote
def set_grant(dataset: str, account: str, role: Any) -> None:
    """Share a dataset. The other account calls it OWNER:DATASET."""
    grant = open_client().grant(dataset, account, role)
    output.done(f"{account} is now a {role} of {dataset}.", grant)


@grants.command("revoke")
@options.dataset
@click.argument("account")
@remote
def revoke_grant(dataset: str, account: str) -> None:
    """Stop sharing a dataset with an account."""
    open_client().revoke_grant(dataset, account)
    output.done(f"{dataset} is not shared with {account}.", {"account": account, "role": None})


def _describe(dataset: Dataset) -> None:
    output.say(f"{dataset.name}, version {dataset.version}: {count(dataset.n_rows, 'row')}", True)
    output.fields(
        {
            "description": dataset.description,
            "columns": _some(
                [
                    f"{it.name} ({it.type}{f' of {it.width}' if it.width else ''})"
                    for it in dataset.columns
                ]
            ),
            "metadata": _some(
                [f"{name} ({kind})" for name, kind in dataset.metadata_columns.items()]
            ),
            "classes": _some([f"{each.label} ({each.count:,})" for each in dataset.classes]),
            "metric": dataset.metric,
            "scaling": None if dataset.learned else dataset.scaling,
            "learned": dataset.learned,
            "weights": _some([f"{name} ({w:g})" for name, w in dataset.column_weights.items()]),
            "vote": output.settings(dataset.defaults),
            "made by": derivation(dataset.derived_from),
        }.items()
    )


def _reading(reading: Reading) -> list[tuple[str, str | None]]:
    layout = [
        reading.compression,
        reading.format,
        reading.sheet and f"sheet {reading.sheet!r}",
        reading.encoding,
        reading.separator and f"separator {reading.separator!r}",
        "decimal commas" if reading.decimal == "," else None,
        "with a header" if reading.header else "no header",
    ]
    label = reading.label_column or f"column {reading.label_index}"
    guessed = {"name": " (by its name)", "last_column": " (the last column)"}
    id = None if reading.id_index is None else reading.id_column or f"column {reading.id_index}"
    ignored = [f"{each.name or each.index} ({each.reason})" for each in reading.ignored_columns]
    skipped = [f"line {each.line} ({each.reason})" for each in reading.skipped_lines]
    filled = [f"{name} ({count(n, 'cell')})" for name, n in reading.missing_cells.items()]
    return [
        ("read as", ", ".join(filter(None, layout))),
        ("labels from", label + guessed.get(reading.label_reason, "")),
        ("ids from", id),
        ("ignored", _some(ignored, reading.n_ignored_columns)),
        ("skipped", _some(skipped, reading.n_skipped_lines)),
        ("filled in", _some(filled)),
    ]


def _some(items: list[str], total: int = 0) -> str:
    n_more = (total or len(items)) - _MAX_LISTED
    return ", ".join(items[:_MAX_LISTED]) + (f" and {n_more:,} more" if n_more > 0 else "")


COMMANDS: list[click.Command] = [upload, datasets, export, rename, describe, delete, grants]
