"""A hash of what a version holds, whatever history led to it.

Rows are hashed in blocks of a fixed size, each onto the digest of those before it. So an append
carries on from the digest of the whole blocks, and reads only the last few rows again.
"""

from typing import NamedTuple

import numpy as np
import orjson
from blake3 import blake3

from vicinal.dataset.model import Model
from vicinal.dataset.table import Table

_BLOCK_CELLS = 2**15


class Hashed(NamedTuple):
    fingerprint: str
    digest: str


def block_rows(n_columns: int) -> int:
    return max(1, _BLOCK_CELLS // (n_columns + 3))


def hash_rows(table: Table, model: Model, digest: str = "") -> Hashed:
    """Hash the rows that follow the whole blocks that `digest` stands for."""
    ids = np.asarray(table.ids)
    # By value and not by code, since a new class shifts the codes.
    names = b"".join(blake3(orjson.dumps(label)).digest(16) for label in table.labels.classes)
    labels = np.frombuffer(names, "V16")

    def hash_block(block: slice) -> blake3:
        hasher = blake3(f"{digest}:{len(ids[block])}:{ids.dtype.kind}:".encode())
        hasher.update(table.values[block].ravel().view(np.uint8).data)
        hasher.update(labels.take(table.labels.codes[block]).tobytes())
        is_text = ids.dtype == object
        return hasher.update(orjson.dumps(ids[block].tolist()) if is_text else ids[block].tobytes())

    size = block_rows(len(table.columns))
    n_whole = len(table) - len(table) % size
    for start in range(0, n_whole, size):
        digest = hash_block(slice(start, start + size)).hexdigest()
    columns = [(column.name, column.type, column.categories) for column in table.columns]
    measure = orjson.dumps([columns, model.json], option=orjson.OPT_SORT_KEYS)
    return Hashed(hash_block(slice(n_whole, None)).update(measure).hexdigest(), digest)
