"""Rows from several blocks, as if those were one array."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal import scratch
from vicinal.knn.compiled import Longs


def gathered(blocks: Sequence[NDArray[Any]], positions: NDArray[Any]) -> NDArray[Any]:
    flat, cell_shape = positions.ravel(), blocks[0].shape[1:]
    found = _room_for(len(flat), blocks)
    for run in scratch.blocks_of(found):
        wanted, start = flat[run], len(blocks[0])
        if found.dtype == blocks[0].dtype:
            blocks[0].take(wanted, axis=0, mode="clip", out=found[run])
        else:
            found[run] = blocks[0].take(wanted, axis=0, mode="clip")
        for block in blocks[1:]:
            later = wanted >= start
            found[run][later] = block.take(wanted[later] - start, axis=0, mode="clip")
            start += len(block)
    return found.reshape(*positions.shape, *cell_shape)


def joined(blocks: Sequence[NDArray[Any]], dead: Longs) -> NDArray[Any]:
    """All rows but those at the sorted positions `dead`. May be the only block itself."""
    n_rows = sum(map(len, blocks))
    if not len(dead):
        whole = len(blocks) == 1
        return blocks[0] if whole else np.concatenate(blocks, out=_room_for(n_rows, blocks))
    if blocks[0].ndim == 1:
        return np.delete(joined(blocks, dead[:0]), dead)
    return gathered(blocks, np.delete(np.arange(n_rows), dead))


def _room_for(n_rows: int, blocks: Sequence[NDArray[Any]]) -> NDArray[Any]:
    shape, dtype = (n_rows, *blocks[0].shape[1:]), np.result_type(*blocks)
    return np.empty(shape, dtype) if dtype.hasobject else scratch.empty(shape, dtype)
