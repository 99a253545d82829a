"""Cutting a file that is past the server's limits between its rows, without reading its cells."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from vicinal.client.batches import Batch, Matrix
from vicinal.client.bodies import Body, Options
from vicinal.errors import Invalid, TooLarge, Unreadable

_SAMPLE_RECORDS = 30
# A line of JSON, ARFF or libsvm.
_NOT_SEPARATED = re.compile(r'\W*\{\s*"|\s*\[[^]]*\]?,?\s*$|(?i:@relation)|(\S+ )?\d+:[^\s,;:]+\s')
_BLANK = " \t,;|\r\n\ufeff"


@dataclass(frozen=True)
class Text:
    head: str
    """The titles and the header, which every piece gets."""
    rows: list[str]
    nbytes: int = 0

    def __len__(self) -> int:
        return len(self.rows)

    def piece(self, start: int, stop: int) -> tuple[Body, Options]:
        text = self.head + "".join(self.rows[start:stop])
        footer = {} if stop == len(self) else {"skip_footer": 0}
        return Body((text.encode(),)), {"encoding": "utf-8", **footer}


@dataclass(frozen=True)
class Parquet:
    table: Any
    nbytes: int

    def __len__(self) -> int:
        return len(self.table)

    def piece(self, start: int, stop: int) -> tuple[Body, Options]:
        return Body((_as_parquet([self.table[start:stop]]),)), {}


def divided(content: bytes, options: Options, count_rows: Callable[[Batch], int]) -> Batch | None:
    """None if it cannot be cut. `count_rows` asks the server how many rows a sample has."""
    with suppress(ImportError, OSError, EOFError, zlib.error, LookupError, ValueError):
        content = gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
        if content.startswith(b"\x93NUMPY"):
            return Matrix(np.load(io.BytesIO(content)))
        if content.startswith(b"PAR1"):
            return Parquet(table := _read_parquet(content), table.nbytes)
        is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = content.decode(options.get("encoding", "utf-16" if is_wide else "utf-8"))
        with suppress(Invalid, Unreadable, TooLarge):
            return _divided_text(text, options.get("skip_footer", 0), count_rows)
    return None


def joined(pieces: list[bytes], format: str, batch: Batch) -> bytes:
    """The labelled pieces of a batch as one file."""
    if format == "parquet":
        return _as_parquet(list(map(_read_parquet, pieces)))
    # What the server turns into CSV gets a header of one line.
    n_head = len(batch.head.encode().splitlines()) if isinstance(batch, Text) else 1
    return b"".join([pieces[0], *(b"".join(it.splitlines(True)[n_head:]) for it in pieces[1:])])


def _divided_text(text: str, n_footer: int, count_rows: Callable[[Batch], int]) -> Text | None:
    records: list[list[str]] = []
    is_quoted = False
    for line in io.StringIO(text, newline=""):
        if records and (is_quoted or not line.strip(_BLANK)):
            records[-1].append(line)
        else:
            records.append([line])
        is_quoted ^= line.count('"') % 2 == 1
    rows = list(map("".join, records))
    rows[-1 - n_footer :] = ["".join(rows[-1 - n_footer :])]
    sample = rows[:-1][:_SAMPLE_RECORDS]
    if not sample or any(map(_NOT_SEPARATED.match, sample)):
        return None
    n_head = len(sample) - count_rows(Text("", sample))
    head = "".join(rows[:n_head])
    # If a line among the rows was skipped, the head holds a row, which every piece would repeat.
    if n_head < 0 or count_rows(Text(head, rest := sample[n_head:][-5:])) != len(rest):
        return None
    return Text(head, rows[n_head:], len(text))


def _read_parquet(content: bytes) -> Any:
    import pyarrow.parquet

    return pyarrow.parquet.ParquetFile(io.BytesIO(content)).read()


def _as_parquet(tables: list[Any]) -> bytes:
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.concat_tables(tables), sink := io.BytesIO())
    return sink.getvalue()
