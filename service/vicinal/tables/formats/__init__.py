"""Telling the formats apart. Each has a module that reads it into a `Grid`."""

import codecs
import gzip
import io
import zipfile
from collections.abc import Callable

from bs4 import UnicodeDammit

from vicinal.errors import Unreadable
from vicinal.schemas.reading import FileFormat
from vicinal.tables.checks import check_expansion, check_limit
from vicinal.tables.faults import bad_option, damage_reported, show
from vicinal.tables.formats import arff, arrays, delimited, jsonl, libsvm, parquet, workbook
from vicinal.tables.grid import Context, Grid, no_rows

Reader = Callable[[bytes, Context], Grid]

_BINARY: dict[FileFormat, Reader] = {
    "xlsx": workbook.read,
    "parquet": parquet.read,
    "npy": arrays.read_npy,
    "npz": arrays.read_npz,
}
# These are given UTF-8.
_TEXT: dict[FileFormat, Reader] = {
    "csv": delimited.read,
    "arff": arff.read,
    "libsvm": libsvm.read,
    "jsonl": jsonl.read,
}
_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook",
    b"%PDF-": "a PDF document",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh91AY": "compressed with bzip2",
    b"\x1f\x8b": "compressed twice",
}
_NOT_CHARACTER_SETS = {"idna", "punycode", "unicode-escape", "raw-unicode-escape"}
_HEAD_BYTES = 1 << 18
_CHUNK_BYTES = 1 << 20


def read_grid(data: bytes, context: Context) -> Grid:
    check_limit(len(data), "bytes in a file", context.limits, "max_file_bytes")
    compression = "gzip" if data.startswith(b"\x1f\x8b") else None
    if compression:
        data = _gunzip(data, context)
    format, encoding = context.options.format or _binary_format(data), None
    if format is None or format in _TEXT:
        data, encoding = _to_utf8(data, context.options.encoding)
        format = format or _text_format(data[:_HEAD_BYTES])
    with damage_reported(format):
        grid = (_BINARY | _TEXT)[format](data, context)
    if not len(grid):
        raise no_rows()
    return grid.with_detected(format=format, compression=compression, encoding=encoding)


def _gunzip(data: bytes, context: Context) -> bytes:
    """Deflate expands at most about 1,032 times. What might pass the limit is measured first."""
    with damage_reported("gzip"):
        if len(data) * 1032 > context.limits.max_expanded_bytes:
            with gzip.open(io.BytesIO(data)) as stream:
                while stream.read(_CHUNK_BYTES):
                    check_expansion(stream.tell(), context.limits)
        with gzip.open(io.BytesIO(data)) as stream:
            return stream.read()


def _binary_format(data: bytes) -> FileFormat | None:
    if data.startswith(arrays.NPY_MAGIC):
        return "npy"
    if data.startswith(b"PAR1") and (data.endswith(b"PAR1") or b"\0" in data[:_HEAD_BYTES]):
        return "parquet"
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        with damage_reported("a zip archive"):
            members = zipfile.ZipFile(io.BytesIO(data)).namelist()
        if any(member.endswith(".npy") for member in members):
            return "npz"
        if "xl/workbook.xml" in members:
            return "xlsx"
        raise Unreadable("The file is a zip archive, but not xlsx or npz. Send the table in it.")
    for magic, kind in _UNSUPPORTED.items():
        if data.startswith(magic):
            raise Unreadable(f"The file is {kind}. Send CSV (plain or gzip), xlsx or Parquet.")
    return None


def _text_format(head: bytes) -> FileFormat:
    if jsonl.is_json(head):
        return "jsonl"
    if arff.is_arff(head):
        return "arff"
    return "libsvm" if libsvm.is_libsvm(head) else "csv"


def _to_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    if encoding is not None:
        data = _decode(data, encoding).removeprefix("\ufeff").encode(errors="replace")
    elif not data.isascii():  # ASCII is UTF-8 already, and a large file is spared two copies.
        decoded = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
        if decoded.unicode_markup is None or decoded.contains_replacement_characters:
            raise Unreadable("The file is in no known format. If it is text, pass encoding=.")
        data, encoding = decoded.unicode_markup.encode(), decoded.original_encoding
    if data.count(b"\0", 0, 1000) * 8 > len(data[:1000]):
        raise Unreadable(
            "The file is in no known format, and is full of NUL bytes. If it is text in UTF-16 "
            "without a byte-order mark, pass encoding=utf-16-le or encoding=utf-16-be."
        )
    return data, encoding or "utf-8"


def _decode(data: bytes, encoding: str) -> str:
    try:
        if codecs.lookup(encoding).name in _NOT_CHARACTER_SETS:
            raise LookupError(encoding)
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        problem = f"The file is not in {show(encoding)}: see byte {error.start:,}."
        raise bad_option("encoding", problem) from error
    except (LookupError, ValueError) as error:
        raise bad_option("encoding", f"{show(encoding)} is not a text encoding.") from error
