"""Telling the formats apart. Each has a module that reads it into a `Grid`."""

from collections.abc import Callable

from vicinal.errors import Unreadable
from vicinal.files.checks import check_limit
from vicinal.files.faults import damage_reported
from vicinal.files.formats import (
    archives,
    arff,
    arrays,
    delimited,
    feather,
    jsonl,
    libsvm,
    parquet,
)
from vicinal.files.formats.decoding import to_utf8
from vicinal.files.formats.workbooks import ods, xls, xlsx
from vicinal.files.grid import Context, Grid, no_rows
from vicinal.schemas.reading import FileFormat

Reader = Callable[[bytes, Context], Grid]

_BINARY: dict[FileFormat, Reader] = {
    "xlsx": xlsx.read,
    "xls": xls.read,
    "ods": ods.read,
    "parquet": parquet.read,
    "feather": feather.read,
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
_MAGIC: dict[bytes, FileFormat] = {
    arrays.NPY_MAGIC: "npy",
    xls.MAGIC: "xls",
    feather.FILE_MAGIC: "feather",
    feather.STREAM_MAGIC: "feather",
}
_UNSUPPORTED = {
    b"%PDF-": "a PDF document",
    b"FEA1\0": "in version 1 of Feather",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh91AY": "compressed with bzip2",
    **dict.fromkeys([archives.GZIP_MAGIC, *archives.ZIP_MAGIC], "compressed twice"),
}
_HEAD_BYTES = 1 << 18


def read_grid(data: bytes, context: Context) -> Grid:
    check_limit(len(data), "bytes in a file", context.limits, "max_file_bytes")
    data, compression = archives.unpack(data, context)
    format, encoding = context.options.format or _binary_format(data), None
    if format is None or format in _TEXT:
        data, encoding = to_utf8(data, context)
        format = format or _text_format(data[:_HEAD_BYTES])
    with damage_reported(format):
        grid = (_BINARY | _TEXT)[format](data, context)
    if not len(grid):
        raise no_rows()
    return grid.with_detected(format=format, compression=compression, encoding=encoding)


def _binary_format(data: bytes) -> FileFormat | None:
    for magic, format in _MAGIC.items():
        if data.startswith(magic):
            return format
    if data.startswith(b"PAR1") and (data.endswith(b"PAR1") or b"\0" in data[:_HEAD_BYTES]):
        return "parquet"
    if data.startswith(archives.ZIP_MAGIC) and (zipped := archives.zipped_format(data)):
        return zipped
    for magic, kind in _UNSUPPORTED.items():
        if data.startswith(magic):
            raise Unreadable(f"The file is {kind}. Send CSV (plain, gzip or zip), xlsx or Parquet.")
    return None


def _text_format(head: bytes) -> FileFormat:
    if jsonl.is_json(head):
        return "jsonl"
    if arff.is_arff(head):
        return "arff"
    return "libsvm" if libsvm.is_libsvm(head) else "csv"
