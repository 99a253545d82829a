"""Vector columns. In a grid, one is a single series of arrays, which has been checked."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from vicinal import scratch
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
    check(matrix, locate)
    return wrapped(scratch.converted(matrix, type_for(matrix)))


def wrapped(matrix: NDArray[Any]) -> pl.Series:
    return pl.Series(matrix.ravel()).reshape(matrix.shape)


def check(matrix: NDArray[Any], locate: Locate) -> None:
    if not checks.is_ordinary(matrix):
        for run in scratch.blocks_of(matrix):
            checks.check_whole_vectors(np.isnan(block := matrix[run]), locate, run.start)
            is_large = (block >= MAX_EXACT_INTEGER) | (block <= -MAX_EXACT_INTEGER)
            rows = run.start + np.flatnonzero(is_large.any(axis=1))
            cells = ((int(row), cell) for row in rows for cell in matrix[row].tolist())
            checks.check_numbers(cells, locate)


def type_for(numbers: NDArray[Any]) -> type[np.floating[Any]]:
    return np.float32 if np.can_cast(numbers.dtype, np.float32) else np.float64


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
