"""NumPy's .npy and .npz files. The bytes are only ever viewed as arrays, never unpickled."""

import io
import math
import zipfile
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from vicinal import scratch
from vicinal.dataset.signature import Signature
from vicinal.errors import Invalid, Unreadable
from vicinal.files import checks, vectors
from vicinal.files.content import Content, opened
from vicinal.files.faults import damage_reported, show, show_all
from vicinal.files.formats import parquet
from vicinal.files.formats.archives import view_member
from vicinal.files.grid import Context, FileColumn, Grid, no_rows
from vicinal.files.manifest import NPZ_MEMBER, NPZ_METADATA, Manifest, damaged
from vicinal.files.roles import check_width
from vicinal.knn.threads import spread
from vicinal.terms import MAX_EXACT_INTEGER

NPY_MAGIC = b"\x93NUMPY"

_MAX_HEADER_BYTES, _CELLS_AT_ONCE = 1 << 20, 1 << 17


def plain_queries(
    data: bytes, context: Context, signature: Signature
) -> NDArray[np.float64] | None:
    """An .npy of ordinary numbers that needs nothing else. If it is float64, this is a view."""
    options = context.options
    if not (
        data.startswith(NPY_MAGIC) and signature.takes_matrix and options.format in (None, "npy")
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
    check_width(
        matrix.shape[1], replace(signature, spread=True) if signature.has_vector else signature
    )
    if matrix.dtype == np.float64 and matrix.flags.c_contiguous and matrix.flags.aligned:
        return matrix if checks.is_ordinary(matrix) else None
    doubles, are_ordinary = np.empty(matrix.shape), []

    def widen(start: int, stop: int) -> None:
        are_ordinary.append(checks.is_ordinary(matrix[start:stop]))
        doubles[start:stop] = matrix[start:stop]

    spread(widen, len(matrix), 1 + _CELLS_AT_ONCE // matrix.shape[1])
    return doubles if all(are_ordinary) else None


def read_npy(data: Content, context: Context) -> Grid:
    return _grid_of(_view(data), context)


def read_npz(data: Content, context: Context) -> Grid:
    archive = zipfile.ZipFile(opened(data))
    members = {member.filename: member for member in archive.infolist()}
    n_bytes = sum(member.file_size for member in members.values())
    checks.check_expansion(n_bytes, context.limits, streamed=not context.queries)

    load = partial(view_member, archive, data)

    def read(name: str) -> bytes:
        checks.check_held(members[name].file_size, context.limits)
        return bytes(load(name))

    def find(name: str) -> str | None:
        return next((n for n in (f"{name}.npy", f"{name.swapcase()}.npy") if n in members), None)

    features = find("X") or (next(iter(members)) if len(members) == 1 else None)
    if features is None:
        named = {name.removesuffix(".npy"): name for name in members if name.endswith(".npy")}
        return _named_grid({name: _view(load(member)) for name, member in named.items()}, context)
    if not (find("y") or context.queries or context.label):
        raise _no_table(members)
    manifest = Manifest.read(read(NPZ_MEMBER), context.limits) if NPZ_MEMBER in members else None
    if manifest:
        about = (
            parquet.read_export_metadata(read(NPZ_METADATA), context) if manifest.metadata else {}
        )
        grid = _as_export(_view(load(features)), about, manifest, context)
    else:
        grid = _grid_of(_view(load(features)), context)

    def beside(array: str, name: str | None) -> int | None:
        """Add a one-column array to the grid, and give its position."""
        if (member := find(array)) is None:
            return None
        cells = _column_beside(_view(load(member)), array, len(grid), context)
        grid.columns.append(replace(cells, name=name, strings="verbatim") if name else cells)
        return len(grid.columns) - 1

    label = beside("y", manifest.label_column if manifest else None)
    id = beside("ids", manifest.id_column if manifest else None)
    known = context.signature.metadata if context.signature else {}
    others = [
        name
        for name in dict.fromkeys([*context.metadata, *known])
        if f"{name}.npy" in members and name not in ("X", "x", "y", "Y", "ids")
    ]
    for name in others:
        grid.columns.append(
            replace(_column_beside(_view(load(f"{name}.npy")), name, len(grid), context), name=name)
        )
    added = range(len(grid.columns) - len(others), len(grid.columns))
    return replace(grid, label=label, id=id, metadata=(*grid.metadata, *added))


def _no_table(names: Iterable[str]) -> Invalid:
    return Invalid(
        "An .npz holds the arrays X and y, or a matrix of vectors and other arrays by name, "
        f"but this one has {show_all(names)}."
    )


def _named_grid(arrays: dict[str, NDArray[Any]], context: Context) -> Grid:
    """A column for each array, of which a matrix is a vector column."""
    n_rows = next((len(array) for array in arrays.values() if _holds_vectors(array)), None)
    if n_rows is None:
        raise _no_table(arrays)
    id = list(arrays).index("ids") if "ids" in arrays else None
    return replace(_table_of(arrays, n_rows, context), id=id)


def _table_of(arrays: dict[str, NDArray[Any]], n_rows: int, context: Context) -> Grid:
    context.check_size(n_rows, sum(it.size for it in arrays.values()) // n_rows, streamed=True)
    context.check_size(n_rows, sum(not _holds_vectors(array) for array in arrays.values()))
    columns = [
        FileColumn(vectors.series_of(array, vectors.in_rows(name)), name)
        if _holds_vectors(array) and len(array) == n_rows
        else replace(_column_beside(array, name, n_rows, context), name=name)
        for name, array in arrays.items()
    ]
    return Grid(columns, header=True)


def _holds_vectors(array: NDArray[Any]) -> bool:
    return array.ndim == 2 and array.shape[1] > 1 and array.dtype.kind in "fiu"


def _view(data: Content) -> NDArray[Any]:
    stream = io.BytesIO(data if isinstance(data, bytes) else data[: 2 * _MAX_HEADER_BYTES])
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
        return _table_of({name: array[name] for name in names}, array.size, context)
    matrix = _as_matrix(array, context)
    context.check_size(len(matrix), matrix.shape[1], streamed=True)
    dataset, options = context.signature, context.options
    is_vector = dataset and dataset.is_one_vector and matrix.shape[1] == len(dataset.columns)
    if is_vector and _holds_vectors(matrix) and not (options.ignore or options.id or context.label):
        return Grid([FileColumn(vectors.series_of(matrix, vectors.in_rows("0")))], header=False)
    columns, whole = columns_of(matrix, context)
    return Grid(columns, header=False, matrix=whole)


def columns_of(
    matrix: NDArray[Any], context: Context, is_export: bool = False
) -> tuple[list[FileColumn], Any]:
    """Those that need no closer look stay in the matrix, which is returned too if any do."""
    needs_look = np.ones(matrix.shape[1], bool)
    has_codes = any(context.options.missing) and not is_export
    if matrix.dtype.kind in "fiu" and matrix.itemsize <= 8 and not has_codes:
        needs_look[:] = False
        for block in (matrix[rows] for rows in scratch.blocks_of(matrix)):
            if not checks.is_ordinary(block):
                needs_look |= (np.abs(block.astype(float)) >= MAX_EXACT_INTEGER).any(axis=0)
    context.check_size(len(matrix), int(needs_look.sum()))
    checks.check_held(matrix.nbytes * int(needs_look.sum()) // len(needs_look), context.limits)
    whole = stand_in = None
    if not needs_look.all():
        native = np.float32 if matrix.dtype == np.float16 else matrix.dtype.newbyteorder("=")
        whole, stand_in = scratch.converted(matrix, native), _series(matrix[:, 0])
    columns = [
        FileColumn(_series(column))
        if stand_in is None or needs_look[at]
        else FileColumn(stand_in, in_matrix=at)
        for at, column in enumerate(matrix.T)
    ]
    return columns, whole


def _column_beside(array: NDArray[Any], name: str, n_rows: int, context: Context) -> FileColumn:
    checks.check_held(array.nbytes, context.limits)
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
            return pl.Series(array.astype(np.float32 if array.itemsize <= 4 else np.float64))
    if kind in "iub":
        return pl.Series(array != 0 if kind == "b" else array.astype(array.dtype.newbyteorder("=")))
    if kind == "M":
        return pl.Series(array.astype("datetime64[us]").astype(str).tolist()).replace("NaT", None)
    if kind in "US":
        texts = array.tolist() if kind == "U" else [text.decode() for text in array.tolist()]
        return pl.Series(texts, dtype=pl.String)
    raise Invalid(f"An array must hold numbers, text or dates, not {show(str(array.dtype))}.")


def _as_export(
    matrix: NDArray[Any], about: dict[str, pl.Series], manifest: Manifest, context: Context
) -> Grid:
    if matrix.dtype.kind != "f" or matrix.shape[1:] != (manifest.n_features,):
        raise damaged(f"X is not a matrix of floats with {manifest.n_features} columns")
    if any(len(series) != len(matrix) for series in about.values()):
        raise damaged("the metadata does not have a row for each of X")
    context.check_size(len(matrix), matrix.shape[1], streamed=True)
    (plain, whole), columns, start = columns_of(matrix, context, is_export=True), [], 0
    for stored in manifest.columns:
        if stored.type == "vector":
            block = matrix[:, start : start + stored.width]
            columns.append(stored.cells(vectors.series_of(block, vectors.in_rows(stored.name))))
        elif stored.type == "numeric":
            cells = plain[start]
            columns.append(replace(stored.cells(cells.series), in_matrix=cells.in_matrix))
        else:
            columns.append(stored.cells(_series(matrix[:, start])))
        start += stored.width
    columns += manifest.metadata_cells(about)
    metadata = tuple(range(len(manifest.columns), len(columns)))
    return Grid(
        columns, header=True, metadata=metadata, provenance=manifest.provenance, matrix=whole
    )
