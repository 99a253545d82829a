"""Vector columns. In a grid, one is a single series of arrays, which has been checked."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from vicinal.errors import Fault
from vicinal.files import checks
from vicinal.files.faults import Locate, refusal, show
from vicinal.files.source import Source
from vicinal.terms import MAX_EXACT_INTEGER

_CELLS_PER_PIECE = 1 << 20


def in_rows(column: str, first: int = 0) -> Locate:
    """For a format without lines."""
    return lambda row, detail: Fault(detail, line=first + row + 1, column=column)


def series_of(matrix: NDArray[Any], locate: Locate) -> pl.Series:
    """A vector for each row, in float32 if that holds every number of the matrix's type."""
    if not checks.is_ordinary(matrix):
        checks.check_whole_vectors(np.isnan(matrix), locate)
        rows = np.flatnonzero(
            ((matrix >= MAX_EXACT_INTEGER) | (matrix <= -MAX_EXACT_INTEGER)).any(1)
        )
        cells = ((int(row), cell) for row in rows for cell in matrix[row].tolist())
        checks.check_numbers(cells, locate)
    dtype = np.float32 if np.can_cast(matrix.dtype, np.float32) else np.float64
    return pl.Series(np.require(matrix, dtype, ["C", "A"]).ravel()).reshape(matrix.shape)


def width_of(series: pl.Series) -> int | None:
    return series.dtype.size if isinstance(series.dtype, pl.Array) else None


def read_vectors(source: Source, width: int | None) -> pl.Series:
    """`width` is that of the dataset's column."""
    series, context = source.cells.series, source.context
    if found := width_of(series):
        checks.check_widths(np.array([found]), width, source.locate)
        return series
    text = _between_commas(series.cast(pl.String))
    lengths = (text.str.count_matches(",", literal=True) + 1).set(text == "", 0).cast(pl.Int64)
    if text.str.contains("...", literal=True).any():
        rows = text.str.contains("...", literal=True).arg_true()
        raise refusal(
            (source.locate(row, "the vector was cut short with ...") for row in rows),
            "Write every number, as vector.tolist() does, or send Parquet.",
        )
    width = checks.check_widths(lengths.fill_null(0).to_numpy(), width, source.locate)
    checks.check_shape(len(text), width, context.limits, context.queries)
    matrix, step = np.empty((len(text), width)), max(_CELLS_PER_PIECE // width, 1)
    for start in range(0, len(text), step):
        words = text[start : start + step].str.split(",").explode().str.strip_chars()
        numbers = words.cast(pl.Float64, strict=False)
        if numbers.has_nulls():
            at = int(numbers.is_null().arg_true()[0])
            fault = source.locate(start + at // width, f"{show(words[at])} is not a number")
            raise refusal([fault], checks.VECTOR_RULE)
        matrix[start : start + step] = numbers.to_numpy().reshape(-1, width)
    return series_of(matrix, source.locate)


def _between_commas(text: pl.Series) -> pl.Series:
    """The bare numbers of each list, whichever program printed it."""
    cell = pl.first().str.strip_chars()
    if text.str.contains("(", literal=True).any():
        cell = cell.str.replace_all(r"np\.\w+\(([^)]*)\)", "${1}")
        cell = cell.str.replace(r"(?s)^\w+\((.*\])[^\]]*$", "${1}")
    cell = cell.str.strip_chars("[](){} \t\r\n")
    bare = text.to_frame().select(cell).to_series()
    has_commas = bare.str.contains(",", literal=True)
    if has_commas.all():
        return bare
    return bare.zip_with(has_commas, bare.str.replace_all(r"\s*[;|]\s*|\s+", ","))


def side_by_side(blocks: Sequence[pl.Series]) -> NDArray[Any]:
    """Vectors and plain columns as one matrix in C order, with each number copied once."""
    is_single = all(pl.Float32 in (it.dtype, getattr(it.dtype, "inner", None)) for it in blocks)
    widths = [width_of(block) or 1 for block in blocks]
    values = np.empty((len(blocks[0]), sum(widths)), np.float32 if is_single else np.float64)
    for block, width, end in zip(blocks, widths, np.cumsum(widths), strict=True):
        start = 0
        for chunk in block.get_chunks():
            rows = slice(start, start := start + len(chunk))
            values[rows, end - width : end] = chunk.to_numpy().reshape(-1, width)
    return values
