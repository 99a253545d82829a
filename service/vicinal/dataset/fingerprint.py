"""A hash of what a version holds, whatever history led to it.

Rows are hashed in blocks of a fixed size, each onto the digest of those before it. So an append
carries on from the digest of the whole blocks, and reads only the last few rows again.

A delete would move every later block. So a large version is cut into chapters instead, which begin
at rows that their ids choose, and a change reads again only the chapters that it touches.
"""

from collections.abc import Callable
from itertools import compress
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
import orjson
import polars as pl
from blake3 import blake3
from numpy.typing import NDArray

from vicinal.dataset import metadata
from vicinal.dataset.change import Change, Positions
from vicinal.dataset.model import Model
from vicinal.dataset.segments import Segments
from vicinal.dataset.table import Column, Ids, Labels
from vicinal.knn.threads import spread

_BLOCK_CELLS, _CHAPTER_CELLS, _LARGE_CELLS = 2**15, 2**17, 2**22
# Ids that begin this many times more chapters than chance would were chosen to, and begin none.
_TOO_MANY = 8


class Chapters(NamedTuple):
    starts: Positions
    digests: list[bytes | None]


class Content(NamedTuple):
    columns: tuple[Column, ...]
    model: Model
    segments: Segments
    labels: Labels
    metadata: pl.DataFrame


class Hashed(NamedTuple):
    fingerprint: str
    digest: str = ""  # of the whole blocks
    chapters: Chapters | None = None


def hash_whole(content: Content) -> Hashed:
    if not _is_large(content):
        return _hash_blocks(content, 0, "")
    starts = np.union1d([0], _chapter_starts(content.segments.ids(), len(content.columns)))
    return _hash_chapters(content, Chapters(starts, [None] * len(starts)))


def hash_changed(
    content: Content, change: Change, digest: str, chapters: Chapters | None
) -> Hashed:
    """The same as `hash_whole`, after a change that retyped no metadata.

    `digest` is from before the change, and `chapters` are as `chapters_after` left them.
    """
    if change.only_appends and not _is_large(content):
        n_before = len(content.labels.codes) - len(change.appended)
        size = _rows_in(_BLOCK_CELLS, len(content.columns))
        return _hash_blocks(content, n_before - n_before % size, digest)
    if chapters is None or not _is_large(content):
        return hash_whole(content)
    return _hash_chapters(content, Chapters(chapters.starts, [*chapters.digests]))


def chapters_after(before: Chapters, change: Change, n_before: int, n_columns: int) -> Chapters:
    """Without the digests of those that the change touches."""
    added = n_before + _chapter_starts(np.asarray(change.appended.ids), n_columns)
    starts, deleted = np.append(before.starts, added), np.sort(change.deleted)
    digests = [*before.digests, *[None] * len(added)]
    # The chapter before a deleted row takes over the rest of that row's, if it began one.
    touched = [change.relabelled, change.annotated, deleted, np.maximum(deleted - 1, 0)]
    touched += [np.array([n_before - 1])] if len(change.appended) else []
    for chapter in np.unique(starts.searchsorted(np.concatenate(touched), "right") - 1):
        digests[chapter] = None
    moved = starts - deleted.searchsorted(starts)
    is_kept = ~np.isin(starts, deleted)
    is_kept[0] = not (moved[1:][is_kept[1:]] == 0).any()
    return Chapters(moved[is_kept], list(compress(digests, is_kept.tolist())))


def _rows_in(n_cells: int, n_columns: int) -> int:
    return max(1, n_cells // (n_columns + 3))


def _is_large(content: Content) -> bool:
    return len(content.labels.codes) > _rows_in(_LARGE_CELLS, len(content.columns))


def _chapter_starts(ids: Ids, n_columns: int) -> Positions:
    keys = (
        np.fromiter((crc32(id_.encode()) for id_ in ids), np.int64) if ids.dtype == object else ids
    )
    stirred = keys.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return np.flatnonzero(stirred < np.uint64(2**64 // (1 + _rows_in(_CHAPTER_CELLS, n_columns))))


def _hash_blocks(content: Content, start: int, digest: str) -> Hashed:
    n_rows, size, hash_run = (
        len(content.labels.codes),
        _rows_in(_BLOCK_CELLS, len(content.columns)),
        _hasher(content),
    )
    n_whole = n_rows - n_rows % size
    for first in range(start, n_whole, size):
        digest = hash_run(first, first + size, digest).hexdigest()
    return Hashed(hash_run(n_whole, n_rows, digest).update(_measure(content)).hexdigest(), digest)


def _hash_chapters(content: Content, chapters: Chapters) -> Hashed:
    n_rows, hash_run = len(content.labels.codes), _hasher(content)
    if len(chapters.starts) > _TOO_MANY * n_rows / _rows_in(_CHAPTER_CELLS, len(content.columns)):
        return _hash_blocks(content, 0, "")
    edges, digests = [*chapters.starts.tolist(), n_rows], chapters.digests
    stale = [at for at, digest in enumerate(digests) if digest is None]

    def hash_some(first: int, last: int) -> None:
        for at in stale[first:last]:
            digests[at] = hash_run(edges[at], edges[at + 1], "chapter").digest()

    spread(hash_some, len(stale), 8)
    whole = blake3(b"".join(filter(None, digests))).update(_measure(content))
    return Hashed(whole.hexdigest(), "", chapters)


def _hasher(content: Content) -> Callable[[int, int, str], blake3]:
    # By value and not by code, since a new class shifts the codes.
    names = b"".join(blake3(orjson.dumps(label)).digest(16) for label in content.labels.classes)
    labels, about = np.frombuffer(names, "V16"), content.metadata

    def hash_run(start: int, stop: int, digest: str) -> blake3:
        rows: NDArray[Any] = np.arange(start, stop)
        ids = content.segments.ids(rows)
        hasher = blake3(f"{digest}:{len(ids)}:{ids.dtype.kind}:".encode())
        hasher.update(content.segments.values(rows).ravel().view(np.uint8).data)
        hasher.update(labels.take(content.labels.codes[start:stop]).tobytes())
        hasher.update(orjson.dumps(ids.tolist()) if ids.dtype == object else ids.tobytes())
        for name in sorted(about.columns):
            hasher.update(orjson.dumps(about[name][start:stop].to_physical().to_list()))
        return hasher

    return hash_run


def _measure(content: Content) -> bytes:
    """All that is not a row. What format 1 lacks is left out where it is not used."""
    columns = [
        (it.name, it.type, it.categories, *filter(None, [it.vector])) for it in content.columns
    ]
    parts = [columns, content.model.json, *filter(None, [metadata.types_of(content.metadata)])]
    return orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)
