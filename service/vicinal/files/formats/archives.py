"""gzip and zip, measured before they are expanded."""

import gzip
import zipfile
import zlib
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import IO

from vicinal import scratch
from vicinal.errors import Unreadable
from vicinal.files.checks import check_expansion
from vicinal.files.content import ZIP_MEMBER_MAGIC, Content, Spool, head_of, member_start, opened
from vicinal.files.faults import damage_reported, show, show_all
from vicinal.files.grid import Context
from vicinal.schemas.reading import Compression, FileFormat

GZIP_MAGIC = b"\x1f\x8b"
ZIP_MAGIC = (ZIP_MEMBER_MAGIC, b"PK\x05\x06")

_CHUNK_BYTES = 1 << 20


def unpack(data: Content, context: Context) -> tuple[Content, Compression | None]:
    """The file inside a gzip or a zip, unless that zip is a format of its own."""
    if head_of(data).startswith(GZIP_MAGIC):
        return _gunzip(data, context), "gzip"
    if not head_of(data).startswith(ZIP_MAGIC) or zipped_format(data):
        return data, None
    with damage_reported("a zip archive"), zipfile.ZipFile(opened(data)) as archive:
        names = [name for name in archive.namelist() if not _is_clutter(name)]
        if len(names) == 1:
            return dict(members(archive, names, context))[names[0]], "zip"
    if context.options.format in ("xlsx", "ods", "npz"):
        return data, None
    raise Unreadable(
        f"A zip archive must hold one table, but this one holds {show_all(names) or 'nothing'}. "
        "Send the table by itself."
    )


def zipped_format(data: Content) -> FileFormat | None:
    with damage_reported("a zip archive"):
        names = zipfile.ZipFile(opened(data)).namelist()
    if any(name.endswith(".npy") for name in names):
        return "npz"
    if "xl/workbook.xml" in names:
        return "xlsx"
    if "xl/workbook.bin" in names:
        raise Unreadable("The file is a binary Excel workbook (xlsb). Save it as xlsx.")
    return "ods" if "content.xml" in names and "mimetype" in names else None


def members(
    archive: zipfile.ZipFile, names: Collection[str], context: Context
) -> Iterator[tuple[str, bytes]]:
    """Each named member, once all of them together are known to fit."""
    check_expansion(sum(archive.getinfo(name).file_size for name in names), context.limits)
    return ((name, read_member(archive, name)) for name in names)


def read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    """No more than the size that the archive declares, which only deflate can be held to."""
    with _opened_member(archive, name) as stream:
        return stream.read(archive.getinfo(name).file_size)


def view_member(archive: zipfile.ZipFile, data: Content, name: str) -> Content:
    """`read_member`, but one that is stored is not copied, and a large one goes to disk."""
    member = archive.getinfo(name)
    with _opened_member(archive, name) as stream:
        if member.compress_type == zipfile.ZIP_STORED:
            start = member.header_offset + member_start(memoryview(data)[member.header_offset :])
            view = memoryview(data)[start : start + member.file_size]
            if zlib.crc32(view) != member.CRC:
                raise zipfile.BadZipFile(f"Bad CRC-32 for file {name!r}")
            return view
        if not scratch.is_large(member.file_size):
            return stream.read(member.file_size)
        (spool := Spool()).write(iter(partial(stream.read, _CHUNK_BYTES), b""))
        return spool.mapped()


def _opened_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    member = archive.getinfo(name)
    if member.flag_bits & 1:
        raise Unreadable(f"{show(name)} in the zip archive has a password. Send it without one.")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Unreadable(f"{show(name)} in the zip archive must be compressed with deflate.")
    return archive.open(member)


def _is_clutter(name: str) -> bool:
    """Folders, and what a file manager adds unasked."""
    base = PurePosixPath(name).name
    return name.endswith("/") or base.startswith("._") or base in (".DS_Store", "Thumbs.db")


def _gunzip(data: Content, context: Context) -> bytes:
    """Deflate expands at most about 1,032 times. What might pass the limit is measured first."""
    limits = context.limits
    with damage_reported("gzip"):
        if len(data) * 1032 > min(limits.max_expanded_bytes, limits.max_unstreamed_bytes):
            with gzip.open(opened(data)) as stream:
                while stream.read(_CHUNK_BYTES):
                    check_expansion(stream.tell(), context.limits)
        with gzip.open(opened(data)) as stream:
            return stream.read()
