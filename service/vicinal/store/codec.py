"""The bytes of a version's blob, and of any other arrays.

Eight bytes give the length of a JSON header, which lists the little-endian arrays that follow it.
Each starts at a multiple of eight bytes. Nothing is pickled.

Format 2 adds to the header `preaudit_labels`, a change's `model`, and more fields of a model and
of a column. Its values may be float32, and its metadata is an array of the bytes of a Parquet file.
A checkpoint may hold the chapters of its fingerprint, and a header may name another `alignment`.
Format 3 adds the blob of an index, which has the arrays of a `StoredIndex` by their fields' names.
"""

from dataclasses import asdict, replace
from io import BytesIO
from math import prod
from typing import Any

import numpy as np
import orjson
import polars as pl

from vicinal.dataset.change import Change
from vicinal.dataset.fingerprint import Chapters
from vicinal.dataset.model import Model
from vicinal.dataset.table import Column, Labels, Table
from vicinal.errors import Corrupted
from vicinal.knn.flattening import Arrays
from vicinal.store.blobs import Pieces

FORMAT = 3

_CACHE_LINE, _DIGEST_BYTES = 64, 32


def check_format(number: object) -> None:
    if number not in range(1, FORMAT + 1):
        raise Corrupted(
            f"The data is in format {number}, but this release reads formats 1 to {FORMAT}. "
            "Upgrade Vicinal."
        )


def encode_arrays(arrays: Arrays) -> Pieces:
    return _laid_out({"format": FORMAT, "alignment": _CACHE_LINE}, arrays)


def decode_arrays(blob: memoryview) -> Arrays:
    return _decode(blob)[1]


def encode_checkpoint(table: Table, model: Model, chapters: Chapters | None = None) -> Pieces:
    header = {"columns": list(map(asdict, table.columns)), "preparation": model.json}
    arrays: Arrays = {}
    if chapters:
        digests = np.frombuffer(b"".join(filter(None, chapters.digests)), np.uint8)
        arrays = {"chapters": chapters.starts, "digests": digests.reshape(-1, _DIGEST_BYTES)}
    header["preaudit_labels"] = list(table.preaudit_labels.items())
    return _encode(table, header, arrays)


def decode_checkpoint(blob: memoryview) -> tuple[Table, Model, Chapters | None]:
    header, arrays = _decode(blob)
    columns = tuple(
        Column(column["name"], column["type"], tuple(column["categories"]), column.get("vector"))
        for column in header["columns"]
    )
    preaudit = dict(header.get("preaudit_labels", ()))
    table = replace(_table(columns, header, arrays), preaudit_labels=preaudit)
    chapters = None
    if "chapters" in arrays:
        chapters = Chapters(arrays["chapters"], arrays["digests"].view("V32").ravel().tolist())
    return table, Model.from_document(header["preparation"]), chapters


def encode_change(change: Change) -> Pieces:
    header = {
        "new_categories": list(change.new_categories.items()),
        "new_classes": change.new_labels.classes,
        "model": change.model and change.model.json,
        "preaudit_labels": list(change.preaudit_labels.items()),
    }
    arrays: Arrays = {
        "relabelled": change.relabelled,
        "new_labels": change.new_labels.codes,
        "deleted": change.deleted,
        "annotated": change.annotated,
        **_parquet("annotations", change.annotations),
    }
    return _encode(change.appended, header, arrays)


def decode_change(blob: memoryview) -> Change:
    header, arrays = _decode(blob)
    return Change(
        appended=_table((), header, arrays),
        new_categories=dict(header["new_categories"]),
        relabelled=arrays["relabelled"],
        new_labels=Labels(tuple(header["new_classes"]), arrays["new_labels"]),
        deleted=arrays["deleted"],
        annotated=arrays.get("annotated", np.empty(0, np.int64)),
        annotations=_frame("annotations", arrays),
        model=Model.from_document(header["model"]) if header.get("model") else None,
        preaudit_labels=dict(header.get("preaudit_labels", ())),
    )


def _table(columns: tuple[Column, ...], header: dict[str, Any], arrays: Arrays) -> Table:
    ids = arrays["ids"] if "ids" in arrays else np.array(header["ids"], object)
    labels = Labels(tuple(header["classes"]), arrays["labels"])
    return Table(columns, arrays["values"], labels, ids, metadata=_frame("metadata", arrays))


def _parquet(name: str, frame: pl.DataFrame) -> Arrays:
    """Arrow's own layout could carry along the text of rows that are gone."""
    if not frame.width:
        return {}
    frame.write_parquet(buffer := BytesIO(), compression="lz4", statistics=False)
    return {name: np.frombuffer(buffer.getbuffer(), np.uint8)}


def _frame(name: str, arrays: Arrays) -> pl.DataFrame:
    return pl.read_parquet(BytesIO(arrays[name].data)) if name in arrays else pl.DataFrame()


def _encode(table: Table, header: dict[str, Any], arrays: Arrays) -> Pieces:
    assert table.ids is not None
    header = {"format": FORMAT, "classes": table.labels.classes, **header}
    arrays = {"values": table.values, "labels": table.labels.codes, **arrays}
    arrays |= _parquet("metadata", table.metadata)
    if table.ids.dtype == object:
        header["ids"] = table.ids.tolist()
    else:
        arrays["ids"] = table.ids
    return _laid_out(header, arrays)


def _laid_out(header: dict[str, Any], arrays: Arrays) -> Pieces:
    header["arrays"] = [(name, array.dtype.str, array.shape) for name, array in arrays.items()]
    text = orjson.dumps(header)
    pieces: list[bytes | memoryview] = [len(text).to_bytes(8, "little") + text]
    end = len(pieces[0])
    for array in arrays.values():
        gap = -end % header.get("alignment", 8)
        pieces += [bytes(gap), array.ravel().view(np.uint8).data]
        end += gap + array.nbytes
    return pieces


def _decode(blob: memoryview) -> tuple[dict[str, Any], Arrays]:
    end = 8 + int.from_bytes(blob[:8], "little")
    header, arrays = orjson.loads(blob[8:end]), {}
    check_format(header.get("format"))
    for name, dtype, shape in header["arrays"]:
        start = end + -end % header.get("alignment", 8)
        arrays[name] = np.frombuffer(blob, dtype, prod(shape), start).reshape(shape)
        end = start + arrays[name].nbytes
    return header, arrays
