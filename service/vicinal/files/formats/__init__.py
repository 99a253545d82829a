"""Telling the formats apart. Each has a module that reads it into a `Grid`."""

from collections.abc import Callable
from functools import partial

from vicinal.errors import Unreadable
from vicinal.files.checks import check_held, check_limit
from vicinal.files.content import Content, head_of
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

_STREAMED: dict[FileFormat, Callable[[Content, Context], Grid]] = {
    "parquet": parquet.read,
    "feather": feather.read,
    "npy": arrays.read_npy,
    "npz": arrays.read_npz,
}
_WORKBOOKS: dict[FileFormat, Reader] = {"xlsx": xlsx.read, "xls": xls.read, "ods": ods.read}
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


def read_grid(content: Content, context: Context) -> Grid:
    check_limit(len(content), "bytes in a file", context.limits, "max_file_bytes")
    content, compression = archives.unpack(content, context)
    format, encoding = context.options.format or _binary_format(content), None
    if format is not None and format in _STREAMED:
        read = partial(_STREAMED[format], content)
    else:
        check_held(len(content), context.limits)
        data = bytes(content)
        if format is None or format in _TEXT:
            data, encoding = to_utf8(data, context)
            format = format or _text_format(head_of(data))
        read = partial((_WORKBOOKS | _TEXT)[format], data)
    with damage_reported(format):
        grid = read(context)
    if not len(grid):
        raise no_rows()
    return grid.with_detected(format=format, compression=compression, encoding=encoding)


def _binary_format(content: Content) -> FileFormat | None:
    head = head_of(content)
    for magic, format in _MAGIC.items():
        if head.startswith(magic):
            return format
    if head.startswith(b"PAR1") and (content[-4:] == b"PAR1" or b"\0" in head):
        return "parquet"
    if head.startswith(archives.ZIP_MAGIC) and (zipped := archives.zipped_format(content)):
        return zipped
    for magic, kind in _UNSUPPORTED.items():
        if head.startswith(magic):
            raise Unreadable(f"The file is {kind}. Send CSV (plain, gzip or zip), xlsx or Parquet.")
    return None


def _text_format(head: bytes) -> FileFormat:
    if jsonl.is_json(head):
        return "jsonl"
    if arff.is_arff(head):
        return "arff"
    return "libsvm" if libsvm.is_libsvm(head) else "csv"
