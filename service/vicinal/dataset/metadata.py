"""Typed columns that are kept with rows and never measured. No columns stands for any rows."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import polars as pl
from numpy.typing import NDArray

from vicinal.errors import Invalid
from vicinal.terms import MetadataType, Value

DTYPES: dict[MetadataType, pl.DataType] = {
    "text": pl.String(),
    "integer": pl.Int64(),
    "number": pl.Float64(),
    "boolean": pl.Boolean(),
    "date": pl.Datetime("us", "UTC"),
}
NONE = pl.DataFrame()
_MAX_CHUNKS = 32


def types_of(frame: pl.DataFrame) -> dict[str, MetadataType]:
    names = {dtype: name for name, dtype in DTYPES.items()}
    return {column: names[dtype] for column, dtype in frame.schema.items()}


def stacked(parts: Sequence[tuple[pl.DataFrame, int]]) -> pl.DataFrame:
    """Frames, each of so many rows, one below another. A column that one lacks is null there."""
    types: dict[str, MetadataType] = {}
    for name, kind in (pair for frame, _ in parts for pair in types_of(frame).items()):
        if {types.setdefault(name, kind), kind} == {"integer", "number"}:
            types[name] = "number"
        elif types[name] != kind:
            raise Invalid(f"The metadata column {name!r} holds {types[name]} values, not {kind}.")
    if not types:
        return NONE
    frames = [
        pl.DataFrame(
            {
                name: (
                    frame[name] if name in frame else pl.Series([None]).new_from_index(0, n_rows)
                )
                for name in types
            }
        ).cast({name: DTYPES[kind] for name, kind in types.items()})
        for frame, n_rows in parts
    ]
    return _compact(pl.concat(frames))


def taken(frame: pl.DataFrame, indices: NDArray[Any] | slice) -> pl.DataFrame:
    return frame[indices] if frame.width else frame


def without(frame: pl.DataFrame, positions: NDArray[Any]) -> pl.DataFrame:
    """For a few positions, which must be sorted, no row is copied."""
    if not frame.width or not len(positions):
        return frame
    if len(positions) > _MAX_CHUNKS:
        return frame.filter(pl.repeat(True, len(frame), eager=True).scatter(positions, False))
    edges = [-1, *positions.tolist(), len(frame)]
    return _compact(pl.concat(frame[a + 1 : b] for a, b in pairwise(edges)))


def _compact(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.rechunk() if frame.n_chunks() > _MAX_CHUNKS else frame


def readable(frame: pl.DataFrame) -> pl.DataFrame:
    """With dates in ISO 8601."""
    dates = pl.selectors.datetime()
    text = dates.dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ").str.strip_suffix("T00:00:00Z")
    return frame.with_columns(text) if DTYPES["date"] in frame.dtypes else frame


def objects(frame: pl.DataFrame, indices: NDArray[Any]) -> list[dict[str, Value]]:
    return readable(frame[indices]).to_dicts() if frame.width else [{} for _ in indices]
