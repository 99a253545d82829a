"""Classifying a file or a row, and tracing a row."""

import csv
import gzip
import io
from pathlib import Path
from typing import Any

import click

from vicinal.cli import options, output
from vicinal.cli.remote import open_client, open_connection, remote, warn

_LONG_BYTES = 1 << 20
_ROW_HELP = "One query: 5.1,3.5,red or width=5.1,height=3.5,colour=red."
_ROW_LAYOUT = {"format": "csv", "separator": "comma", "skip_rows": 0, "skip_footer": 0}
# The format that an output's name asks for. Any other ending suits any.
_ENDINGS = "csv jsonl parquet xlsx xls ods feather zip npy npz arff libsvm"
_FORMATS = {f".{name}": name for name in _ENDINGS.split()}
_FORMATS |= {".tsv": "csv", ".json": "jsonl", ".arrow": "feather"}

_voting = options.together(
    click.option("-k", type=int, help="How many neighbors vote. By default the model's, or 1."),
    options.vote,
    options.rates,
    options.recall,
    options.where,
    options.version,
)


@click.command()
@options.dataset
@click.argument("file", type=options.INPUT, required=False)
@click.option("--row", metavar="VALUES", help=_ROW_HELP)
@click.option("-o", "--output", "to", type=options.OUTPUT, default="-", help="A file to write.")
@click.option("--overwrite", is_flag=True, help="Let the output be FILE itself.")
@click.option("--column", default="label", show_default=True, help="The new column's name.")
@_voting
@click.option(
    "--include",
    type=click.Choice(["neighbors", "probabilities", "trace", "metadata"]),
    multiple=True,
    help="More for --json to print. Repeatable.",
)
@options.reading
@remote
def classify(
    dataset: str,
    file: Path | None,
    row: str | None,
    to: Path,
    overwrite: bool,
    column: str,
    **asked: Any,
) -> None:
    """Add a column of labels to a file, or print one row's label.

    FILE is any table that `upload` reads, or - for standard input. Separated text, JSON Lines and
    Parquet come out as they went in, and other formats as CSV.
    """
    from vicinal.client import classifying

    if (file is None) == (row is None):
        raise click.UsageError("Give either a FILE or a --row.")
    if asked["include"] and not output.wants_json():
        raise click.UsageError("--include adds to what --json prints, so it needs --json.")
    if file and not overwrite and options.STANDARD not in (file, to) and _is_same(file, to):
        raise click.UsageError(f"The output would replace {file}. Pass --overwrite to allow that.")
    content, layout = (options.read_input(file), {}) if file else _as_file(row or "")
    connection, asked = open_connection(), layout | options.chosen(asked)
    name = Path(to.name.lower().removesuffix(".gz"))
    wanted = _FORMATS.get(name.suffix)
    if file and not output.wants_json():
        asked |= {"answer": "csv" if wanted == "csv" else "file", "column": column}
    with output.progress_bar("Classifying", len(content) > _LONG_BYTES) as progress:
        answer = classifying.classify(connection, dataset, content, asked, progress)

    if output.wants_json():
        output.write([f"{output.as_json(answer)}\n".encode()], to)
        return
    if file is None:
        (label,) = answer["labels"]
        answer |= {"n_rows": 1, "n_abstained": int(label is None)}
        output.write([f"{'' if label is None else label}\n".encode()], to)
        for labels in answer.get("label_sets", ()):
            output.remark(f"Label set: {output.spelled(labels) or 'empty'}.")
    elif wanted in (None, answer["format"]):
        pack = gzip.compress if to.suffix.lower() == ".gz" else bytes
        output.write([pack(answer["content"])], to, answer["encoding"])
    else:
        raise click.UsageError(
            f"This file can only be written back as {answer['format']}, not {wanted}. "
            f"Try -o {to.with_name(name.stem)}.{answer['format']}."
        )
    warn([each["message"] for each in answer["warnings"]])
    if n_abstained := answer["n_abstained"]:
        output.remark(
            f"No label for {output.count(n_abstained, 'row')}. `vicinal trace` shows why."
        )
    if to != options.STANDARD:
        n_rows = output.count(answer["n_rows"], "row")
        output.remark(f"Wrote {to}: {n_rows} labelled by {dataset}, version {answer['version']}.")


@click.command()
@options.dataset
@click.option("--row", metavar="VALUES", required=True, help=_ROW_HELP)
@_voting
@click.option("--trace-rows", type=int, help="How many of the nearest rows to list. By default 20.")
@remote
def trace(dataset: str, row: str, **asked: Any) -> None:
    """Show in four steps how a row gets its label."""
    from vicinal.cli.tracing import show_trace

    client, (content, layout) = open_client(), _as_file(row)
    answer = client.classify(dataset, content, include=["trace"], **layout, **options.chosen(asked))
    (found,) = answer.traces or []
    if not output.printed_json(found.model_dump(mode="json", exclude_unset=True)):
        show_trace(client.dataset(dataset, answer.version), found)
        warn([each.message for each in answer.warnings])


def _is_same(file: Path, other: Path) -> bool:
    return other.exists() and other.samefile(file)


def _as_file(row: str) -> tuple[bytes, dict[str, Any]]:
    """A row as a small CSV file, whose cells the server reads as its columns' types."""
    cells = next(csv.reader(io.StringIO(row.replace("\n", " ")), skipinitialspace=True), [])
    is_named = bool(cells) and all("=" in cell for cell in cells)
    lines = zip(*(cell.split("=", 1) for cell in cells), strict=True) if is_named else [cells]
    csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(lines)
    return text.getvalue().encode(errors="surrogateescape"), _ROW_LAYOUT | {"header": is_named}


COMMANDS: list[click.Command] = [classify, trace]
