"""NumPy's .npy and .npz files. The bytes are only ever viewed as arrays, never unpickled."""

import io
import math
import zipfile
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from vicinal.dataset.signature import Signature
from vicinal.errors import Invalid, Unreadable
from vicinal.files import checks
from vicinal.files.faults import damage_reported, show, show_all
from vicinal.files.formats.archives import read_member
from vicinal.files.grid import Context, FileColumn, Grid, no_rows
from vicinal.files.manifest import NPZ_MEMBER, Manifest, damaged, stored_cells
from vicinal.files.roles import check_width

NPY_MAGIC = b"\x93NUMPY"

_MAX_HEADER_BYTES = 1 << 20


def plain_queries(
    data: bytes, context: Context, signature: Signature
) -> NDArray[np.float64] | None:
    """An .npy of ordinary numbers that needs nothing else. If it is float64, this is a view."""
    options = context.options
    if not (
        data.startswith(NPY_MAGIC) and signature.all_numeric and options.format in (None, "npy")
    ):
        return None
    if options.ignore or options.missing or options.id is not None:
        return None
    with damage_reported("npy"):
        array = _view(data)
    if array.dtype.kind not in "fiu":
        return None
    matrix = _as_matrix(array, context)
    checks.check_limit(len(data), "bytes in a file", context.limits, "max_file_bytes")
    checks.check_shape(len(matrix), matrix.shape[1], context.limits, queries=True)
    check_width(matrix.shape[1], signature)
    return np.require(matrix, np.float64, ["C", "A"]) if checks.is_ordinary(matrix) else None


def read_npy(data: bytes, context: Context) -> Grid:
    return _grid_of(_view(data), context)


def read_npz(data: bytes, context: Context) -> Grid:
    archive = zipfile.ZipFile(io.BytesIO(data))
    members = {member.filename: member for member in archive.infolist()}
    checks.check_expansion(sum(member.file_size for member in members.values()), context.limits)

    load = partial(read_member, archive)

    def find(name: str) -> str | None:
        return next((n for n in (f"{name}.npy", f"{name.swapcase()}.npy") if n in members), None)

    features = find("X") or (next(iter(members)) if len(members) == 1 else None)
    if features is None or not (find("y") or context.queries or context.label):
        raise Invalid(f"An .npz holds the arrays X and y, but this one has {show_all(members)}.")
    grid = _grid_of(_view(load(features)), context)
    manifest = Manifest.read(load(NPZ_MEMBER), context.limits) if NPZ_MEMBER in members else None
    if manifest:
        grid = _as_export(grid, manifest)

    def beside(array: str, name: str | None) -> int | None:
        """Add a one-column array to the grid, and give its position."""
        if (member := find(array)) is None:
            return None
        cells = _column_beside(_view(load(member)), array, len(grid))
        grid.columns.append(replace(cells, name=name, strings="verbatim") if name else cells)
        return len(grid.columns) - 1

    label = beside("y", manifest.label_column if manifest else None)
    return replace(grid, label=label, id=beside("ids", manifest.id_column if manifest else None))


def _view(data: bytes) -> NDArray[Any]:
    stream = io.BytesIO(data)
    shape, fortran_order, dtype = _read_header(stream)
    if dtype.hasobject:
        raise Invalid(
            "The array holds pickled Python objects, which are never loaded. "
            "Save numbers, or text made with array.astype(str)."
        )
    size = math.prod(shape)
    if min(shape, default=1) <= 0 or not dtype.itemsize:
        raise no_rows()
    if size * dtype.itemsize != len(data) - stream.tell():
        raise Unreadable(
            f"An array of shape {show(shape)} takes {size * dtype.itemsize:,} bytes, "
            f"but the file has {len(data) - stream.tell():,}."
        )
    array = np.frombuffer(data, dtype, size, stream.tell())
    return array.reshape(shape, order="F" if fortran_order else "C")


def _read_header(stream: io.BytesIO) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    formats = np.lib.format
    version = formats.read_magic(stream)
    if version == (1, 0):
        return formats.read_array_header_1_0(stream, max_header_size=_MAX_HEADER_BYTES)
    if version == (3, 0):
        # NumPy has no public reader for this one, which is 2.0 in UTF-8. Escaped, it is 2.0.
        size = min(int.from_bytes(stream.read(4), "little"), _MAX_HEADER_BYTES + 1)
        header = stream.read(size).decode().encode("ascii", "backslashreplace")
        stream = io.BytesIO(len(header).to_bytes(4, "little") + header)
    return formats.read_array_header_2_0(stream, max_header_size=_MAX_HEADER_BYTES)


def _as_matrix(array: NDArray[Any], context: Context) -> NDArray[Any]:
    if array.ndim == 1:
        is_one_query = context.queries and context.signature and len(context.signature.columns) > 1
        return array[None, :] if is_one_query else array[:, None]
    if array.ndim != 2:
        raise Invalid(
            f"An array must have rows and columns, but this one's shape is {array.shape}."
        )
    return array


def _grid_of(array: NDArray[Any], context: Context) -> Grid:
    if (names := array.dtype.names) is not None:
        context.check_size(array.size, len(names))
        columns = [replace(_column_beside(array[n], n, array.size), name=n) for n in names]
        return Grid(columns, header=True)
    matrix = _as_matrix(array, context)
    context.check_size(*matrix.shape)
    return Grid([FileColumn(_series(column)) for column in matrix.T], header=False)


def _column_beside(array: NDArray[Any], name: str, n_rows: int) -> FileColumn:
    if array.shape not in ((n_rows,), (n_rows, 1)):
        raise Invalid(
            f"{show(name)} needs a value for each of {n_rows} rows, but has shape {array.shape}."
        )
    return FileColumn(
        _series(array.ravel()), strings="text" if array.dtype.kind in "US" else "written"
    )


def _series(array: NDArray[Any]) -> pl.Series:
    kind = array.dtype.kind
    if kind == "f":
        with np.errstate(over="ignore", invalid="ignore"):
            return pl.Series(array.astype(np.float64))
    if kind in "iub":
        return pl.Series(array != 0 if kind == "b" else array.astype(array.dtype.newbyteorder("=")))
    if kind == "M":
        return pl.Series(array.astype("datetime64[us]").astype(str).tolist()).replace("NaT", None)
    if kind in "US":
        texts = array.tolist() if kind == "U" else [text.decode() for text in array.tolist()]
        return pl.Series(texts, dtype=pl.String)
    raise Invalid(f"An array must hold numbers, text or dates, not {show(str(array.dtype))}.")


def _as_export(grid: Grid, manifest: Manifest) -> Grid:
    if [cells.series.dtype for cells in grid.columns] != [pl.Float64] * len(manifest.columns):
        raise damaged(f"X is not a matrix of floats with {len(manifest.columns)} columns")
    columns = [
        stored_cells(stored.column(), cells.series)
        for stored, cells in zip(manifest.columns, grid.columns, strict=True)
    ]
    return Grid(columns, header=True, provenance=manifest.provenance)
