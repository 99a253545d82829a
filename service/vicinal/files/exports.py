"""Writing a table as CSV, Parquet or npz, a piece at a time."""

import io
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl
import pyarrow.parquet as pq
from numpy.typing import NDArray

from vicinal import admission
from vicinal.dataset import metadata
from vicinal.dataset.provenance import Provenance
from vicinal.dataset.signature import runs_of
from vicinal.dataset.table import Column, Table
from vicinal.files.categories import meaning_of
from vicinal.files.formats.parquet import to_natural
from vicinal.files.json_rows import decoder_of
from vicinal.files.manifest import NPZ_MEMBER, NPZ_METADATA, PARQUET_KEY, Manifest, StoredColumn
from vicinal.files.naming import unused
from vicinal.files.pins import Writer, feature_cells, is_mistakable, names_to_pin
from vicinal.files.text import FORMULA, as_text, looks_typed, mark, spell
from vicinal.terms import ExportFormat

# A download that is paused holds one piece. Parquet compresses well only in large ones.
_CELLS_PER_PIECE, _CELLS_PER_ROW_GROUP, _BYTES_A_CELL = 1 << 17, 1 << 20, 64


def export(
    table: Table,
    format: ExportFormat,
    provenance: Provenance,
    label_column: str | None,
    id_column: str | None,
) -> Iterator[bytes]:
    taken = {*(column.title for column in table.columns), *table.metadata.columns}
    label_name = unused(label_column or "label", taken)
    id_name = None if table.ids is None else unused(id_column or "id", {*taken, label_name})
    n_cells = _CELLS_PER_ROW_GROUP if format == "parquet" else _CELLS_PER_PIECE
    admission.need("pieces", _BYTES_A_CELL * min(n_cells, table.values.size))
    if format == "csv":
        return _export_csv(table, label_name, id_name)
    manifest = Manifest(
        columns=list(map(StoredColumn.of, runs_of(table.columns))),
        label_column=label_name,
        id_column=id_name,
        provenance=provenance,
        metadata=metadata.types_of(table.metadata),
    )
    return _write_parquet(table, manifest) if format == "parquet" else _write_npz(table, manifest)


def frame_to_csv(frame: pl.DataFrame, *flattened: pl.Expr) -> Iterator[bytes]:
    """With its nested columns `flattened`, and no text that is a formula to a spreadsheet."""
    admission.need("pieces", _BYTES_A_CELL * min(_CELLS_PER_PIECE, frame.height * frame.width))
    text = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)
    safe = text.str.replace(FORMULA, "'${0}")
    return _write_csv(
        frame[rows].with_columns(flattened).with_columns(safe) for rows in _pieces(*frame.shape)
    )


def _write_csv(frames: Iterable[pl.DataFrame], pinned: Collection[str] = ()) -> Iterator[bytes]:
    for at, frame in enumerate(frames):
        if at == 0:
            names = [mark(f"'{name}" if name in pinned else name, False) for name in frame.columns]
            yield pl.DataFrame([names], orient="row").write_csv(include_header=False).encode()
        yield frame.write_csv(include_header=False).encode()


def _export_csv(table: Table, label_name: str, id_name: str | None) -> Iterator[bytes]:
    writers = _writers(table, _csv_writer, as_text)
    about = pl.DataFrame([_csv_metadata(series) for series in table.metadata])
    classes = _csv_keys(table.labels.classes)
    ids = None if table.ids is None else _csv_keys(table.ids)

    def frame(rows: slice) -> pl.DataFrame:
        cells = {} if ids is None or id_name is None else {id_name: ids[rows]}
        cells |= _features(table, writers, rows) | metadata.taken(about, rows).to_dict()
        return pl.DataFrame({**cells, label_name: classes.gather(table.labels.codes[rows])})

    pinned = names_to_pin(table, writers, classes, label_name)
    yield from _write_csv(map(frame, _pieces(*table.values.shape)), pinned)


def _writers(
    table: Table, writer_of: Callable[[Column, NDArray[np.float64]], Writer], numeric: Writer
) -> dict[str, Writer]:
    return {
        column.title: numeric
        if column.type == "numeric"
        else writer_of(column, table.values[:, at].astype(float))
        for at, column in enumerate(table.columns)
    }


def _features(table: Table, writers: dict[str, Writer], rows: slice) -> dict[str, pl.Series]:
    return {head.name: writers[head.name](cells) for head, cells in feature_cells(table, rows)}


def _csv_metadata(series: pl.Series) -> pl.Series:
    if series.dtype != pl.String:
        return metadata.readable(series.to_frame()).to_series()
    mistakable = is_mistakable(series)
    texts = [None if text is None else mark(text, mistakable) for text in series]
    return pl.Series(series.name, texts, pl.String)


def _csv_writer(column: Column, values: NDArray[np.float64]) -> Writer:
    used, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    own = list(map(decoder_of(column), used.tolist()))
    # Where most of the text looks like numbers or dates, an import would take it for them.
    n_typed = int(counts[[isinstance(cell, str) and looks_typed(cell) for cell in own]].sum())
    n_others = int(counts.sum()) - n_typed
    mistakable = column.type == "categorical" and n_others <= max(1, n_typed // 10)
    texts = [mark(cell, mistakable) if isinstance(cell, str) else spell(cell) for cell in own]
    spelled = pl.Series(texts, dtype=pl.String)
    return lambda cells: cells.replace_strict(used, spelled, default=None, return_dtype=pl.String)


def _csv_keys(keys: Any) -> pl.Series:
    if not isinstance(keys[0], str):
        return pl.Series(keys, dtype=pl.Int64)
    mistakable = all(type(meaning_of(key)) is int and not key.startswith("+") for key in keys)
    return pl.Series([mark(key, mistakable) for key in keys], dtype=pl.String)


def _write_parquet(table: Table, manifest: Manifest) -> Iterator[bytes]:
    writers = _writers(table, to_natural, lambda cells: cells)
    classes = pl.Series(table.labels.classes)
    sink, writer = _Sink(), None
    for rows in _pieces(len(table), len(table.columns), _CELLS_PER_ROW_GROUP):
        cells = {}
        if table.ids is not None and manifest.id_column is not None:
            cells[manifest.id_column] = pl.Series(table.ids[rows].tolist())
        cells |= _features(table, writers, rows) | metadata.taken(table.metadata, rows).to_dict()
        cells[manifest.label_column] = classes.gather(table.labels.codes[rows])
        piece = pl.DataFrame(cells).to_arrow().rename_columns(list(cells))
        if writer is None:
            schema = piece.schema.with_metadata({PARQUET_KEY: manifest.model_dump_json()})
            writer = pq.ParquetWriter(sink, schema, compression="zstd")
        writer.write_table(piece)
        yield sink.drain()
    if writer:
        writer.close()
    yield sink.drain()


def _write_npz(table: Table, manifest: Manifest) -> Iterator[bytes]:
    classes = np.array(table.labels.classes)
    sink = _Sink()
    with zipfile.ZipFile(sink, "w") as archive:

        def write(
            name: str, array: NDArray[Any], dtype: Any, codes: bool = False
        ) -> Iterator[bytes]:
            header = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": array.shape}
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array_header_1_0(member, header)
                width = array[:1].size * max(np.dtype(dtype).itemsize // 8, 1)
                for rows in _pieces(len(array), width):
                    piece = classes[array[rows]] if codes else array[rows]
                    member.write(piece.astype(dtype, copy=False).tobytes())
                    yield sink.drain()

        yield from write("X", table.values, table.values.dtype)
        yield from write("y", table.labels.codes, classes.dtype, codes=True)
        if (ids := table.ids) is not None:
            dtype = f"U{max(1, *map(len, ids))}" if ids.dtype == object else ids.dtype
            yield from write("ids", ids, dtype)
        if table.metadata.width:
            # An array of text would give every row the room of the longest.
            table.metadata.write_parquet(about := io.BytesIO())
            archive.writestr(zipfile.ZipInfo(NPZ_METADATA), about.getvalue())
        archive.writestr(zipfile.ZipInfo(NPZ_MEMBER), manifest.model_dump_json())
    yield sink.drain()


class _Sink(io.RawIOBase):
    """A file that holds only what was written since it was last drained."""

    def __init__(self) -> None:
        self._pending: list[bytes] = []
        self._position = 0

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._pending.append(bytes(data))
        self._position += len(self._pending[-1])
        return len(self._pending[-1])

    def tell(self) -> int:
        return self._position

    def drain(self) -> bytes:
        data, self._pending = b"".join(self._pending), []
        return data


def _pieces(n_rows: int, n_columns: int, n_cells: int = 0) -> Iterator[slice]:
    """At least one, so that an empty table still gets its header."""
    step = max((n_cells or _CELLS_PER_PIECE) // max(n_columns, 1), 1)
    return (slice(start, start + step) for start in range(0, max(n_rows, 1), step))
