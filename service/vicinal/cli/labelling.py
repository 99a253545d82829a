"""Writing a query file again, with its labels."""

import gzip
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from vicinal.cli import output
from vicinal.cli.separated import Separated
from vicinal.client.classifying import read_locally
from vicinal.client.connection import Connection
from vicinal.errors import VicinalError
from vicinal.terms import Label

_LAYOUT_OPTIONS = {"format", "encoding", "separator", "decimal", "skip_rows", "skip_footer"}
# Any other ending suits any text.
_FORMATS = {
    ".csv": "csv",
    ".tsv": "csv",
    ".jsonl": "jsonl",
    ".json": "jsonl",
    ".arrow": "feather",
    **{f".{name}": name for name in ("xlsx", "xls", "ods", "parquet", "feather", "zip")},
    **{f".{name}": name for name in ("npy", "npz", "arff", "libsvm")},
}


@dataclass(frozen=True)
class Labelling:
    connection: Connection
    dataset: str
    content: bytes
    options: dict[str, Any]
    labels: list[Label | None]
    column: str

    def write(self, to: Path) -> None:
        name = Path(to.name.lower().removesuffix(".gz"))
        wanted = _FORMATS.get(name.suffix)
        format, labelled, encoding = self._labelled(as_csv=wanted == "csv")
        if wanted not in (None, format):
            raise click.UsageError(
                f"This file can only be written back as {format}, not {wanted}. "
                f"Try -o {to.with_name(f'{name.stem}.{format}')}."
            )
        is_packed = to.suffix.lower() == ".gz"
        output.write([gzip.compress(labelled) if is_packed else labelled], to, encoding)

    def _labelled(self, as_csv: bool) -> tuple[str, bytes, str | None]:
        """The format, the bytes and, if they are text, their encoding."""
        has_layout = self.options.keys() & _LAYOUT_OPTIONS
        text = None if has_layout else Separated.if_plain(self.content, len(self.labels))
        if text is None:
            from vicinal.cli import rewriting

            file = read_locally(self.connection, self.dataset, self.content, self.options)
            if len(file.grid) != len(self.labels):
                raise VicinalError(
                    f"The server found {len(self.labels):,} rows in the file, but this program "
                    f"finds {len(file.grid):,}. Install the server's version of it, or use --json."
                )
            if file.format == "parquet" and not as_csv:
                return "parquet", rewriting.parquet(file, self.labels, self.column), None
            if file.format == "jsonl" and not as_csv:
                return "jsonl", rewriting.json_rows(file, self.labels, self.column), "utf-8"
            if file.format != "csv":
                return "csv", rewriting.as_csv(file, self.labels, self.column), "utf-8"
            text = rewriting.separated(file)
        return "csv", *_encoded(text.labelled(self.labels, self.column), text.encoding)


def _encoded(text: str, encoding: str) -> tuple[bytes, str]:
    try:
        return text.encode(encoding), encoding
    except UnicodeEncodeError:
        output.remark(f"The labels do not fit the encoding {encoding}, so the output is UTF-8.")
        return text.encode("utf-8-sig"), "utf-8-sig"
