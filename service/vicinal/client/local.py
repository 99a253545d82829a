"""A query file read here with the server's own reader, to learn where its rows are."""

import io
import sys
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from vicinal.client.batches import Batch, Matrix
from vicinal.client.bodies import Body, Options
from vicinal.client.frames import Frame
from vicinal.dataset.table import Column
from vicinal.files import Signature
from vicinal.files.formats import read_grid
from vicinal.files.formats.archives import unpack
from vicinal.files.formats.dialect import Dialect, guess_dialect
from vicinal.files.formats.head import Record
from vicinal.files.grid import Context
from vicinal.schemas.reading import FileOptions
from vicinal.settings import Limits

_NO_LIMITS: Options = dict.fromkeys(Limits.model_fields, sys.maxsize)
_HEAD_LINES = 200
_SEPARATOR_NAMES = {"\t": "tab", " ": "space"}


class LocalFile:
    def __init__(self, content: bytes, dataset: dict[str, Any], options: Options) -> None:
        """`dataset` is as the API describes it: its column names tell a header from a row."""
        columns = tuple(Column(each["name"], each["type"]) for each in dataset["columns"])
        signature = Signature(columns, dataset["label_column"], dataset["id_column"], False, False)
        reading = {name: options[name] for name in FileOptions.model_fields.keys() & options.keys()}
        for name in {"ignore", "missing"} & reading.keys():
            reading[name] = list(map(str, np.atleast_1d(reading[name])))
        self._context = Context(
            FileOptions.model_construct(**reading), Limits(**_NO_LIMITS), signature, queries=True
        )
        content, _ = unpack(content, self._context)
        self.grid = read_grid(content, self._context)
        self.format: str = self.grid.detected["format"]
        self.encoding: str = self.grid.detected["encoding"]
        self.content = content

    @cached_property
    def lines(self) -> list[str]:
        """Each with its own ending."""
        return list(io.StringIO(self.content.decode(self.encoding), newline=""))

    @cached_property
    def dialect(self) -> Dialect:
        head = self._numbered()[:_HEAD_LINES]
        return guess_dialect(head, self._context, self.grid.detected["separator"])

    @cached_property
    def records(self) -> list[Record]:
        """All records of separated text: titles and blank lines too."""
        return list(self.dialect.split(self._numbered(), self._context, strict=False))

    @cached_property
    def header(self) -> Record | None:
        if not self.grid.header:
            return None
        skipped = {int(line) for _, lines in self.grid.skipped for line in lines}
        above = (each for each in self.records if each.line < self.grid.line(0))
        return next(each for each in above if each.line not in skipped)

    def _numbered(self) -> list[tuple[int, str]]:
        texts = (line.removeprefix("\ufeff").rstrip("\r\n") + "\n" for line in self.lines)
        return list(enumerate(texts, 1))[self._context.options.skip_rows or 0 :]


@dataclass(frozen=True)
class Separated:
    """Separated text. Each piece gets the header, and is read as the whole file would be."""

    file: LocalFile

    def __len__(self) -> int:
        return len(self.file.grid)

    @property
    def nbytes(self) -> int:
        return len(self.file.content)

    def piece(self, start: int, stop: int) -> tuple[Body, Options]:
        lines, grid, header = self.file.lines, self.file.grid, self.file.header
        head = lines[header.line - 1 : grid.line(0) - 1] if header else []
        is_last = stop == len(self)
        rows = lines[grid.line(start) - 1 : None if is_last else grid.line(stop) - 1]
        separator = self.file.dialect.separator
        options = {
            "encoding": "utf-8",
            "separator": _SEPARATOR_NAMES.get(separator, separator),
            "header": grid.header,
            "skip_rows": 0,
        }
        options |= {} if is_last else {"skip_footer": 0}
        options |= {"decimal": grid.decimal} if grid.decimal else {}
        return Body(("".join(head + rows).encode(),)), options


class _Parquet(Frame):
    """A file, unlike a frame, has words for its missing cells."""

    @property
    def options(self) -> Options:
        return {}


def divided(file: LocalFile) -> Batch | None:
    """The file as a batch of its rows, if its format can be cut between them."""
    match file.format:
        case "csv":
            return Separated(file)
        case "npy":
            return Matrix(np.load(io.BytesIO(file.content)))
        case "parquet":
            table = pq.read_table(io.BytesIO(file.content))
            # A pandas index that is a range has no column, and would not fit a piece.
            for cells in file.grid.columns[table.num_columns :]:
                table = table.append_column(cells.name, cells.series.to_arrow())
            return _Parquet(table)
    return None
