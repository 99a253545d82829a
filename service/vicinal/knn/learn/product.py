"""A float32 matrix product that stays on the calling thread.

Fits run side by side, and each makes thousands of small products. BLAS would answer every one with
threads of its own, which spin against the other fits and against the service's requests.
"""

from typing import Annotated, Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from vicinal.knn.compiled import Out, kernel
from vicinal.knn.search.lanes import call, repeat

Singles = Annotated[NDArray[np.float32], "float32", 1]
SingleMatrix = Annotated[NDArray[np.float32], "float32", 2]

TILE_ROWS, TILE_COLUMNS = 4, 32
_LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), _LANES)


def rounded_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


@intrinsic  # type: ignore[untyped-decorator]
def _tile(typing: Any, a: Any, b: Any, out: Any, row: Any, column: Any) -> Any:
    """One tile of the product, summed in registers."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        arrays = [
            context.make_array(signature.args[n])(context, builder, args[n]) for n in range(3)
        ]
        rows = [builder.add(args[3], args[3].type(n)) for n in range(TILE_ROWS)]
        columns = [builder.add(args[4], args[4].type(n)) for n in range(0, TILE_COLUMNS, _LANES)]

        def cell(which: int, *index: Any) -> Any:
            kind = signature.args[which]
            return cgutils.get_item_pointer(context, builder, kind, arrays[which], index)

        def run(which: int, *index: Any) -> Any:
            return builder.bitcast(cell(which, *index), _VECTOR.as_pointer())

        sums = [[cgutils.alloca_once_value(builder, _VECTOR(None)) for _ in columns] for _ in rows]
        with cgutils.for_range(builder, builder.extract_value(arrays[1].shape, 0)) as loop:
            runs = [builder.load(run(1, loop.index, at), align=4) for at in columns]
            for at, totals in zip(rows, sums, strict=True):
                factor = repeat(builder, builder.load(cell(0, at, loop.index)), _LANES)
                for values, total in zip(runs, totals, strict=True):
                    terms = factor, values, builder.load(total)
                    builder.store(call(builder, "llvm.fmuladd.v16f32", _VECTOR, *terms), total)
        for at, totals in zip(rows, sums, strict=True):
            for start, total in zip(columns, totals, strict=True):
                builder.store(builder.load(total), run(2, at, start), align=4)

    return types.void(a, b, out, types.int64, types.int64), generate


@kernel
def multiply(a: SingleMatrix, b: SingleMatrix, out: Out[SingleMatrix]) -> None:
    """out = a @ b, where `out` is a whole number of tiles. `a` may have columns to spare."""
    for column in range(0, out.shape[1], TILE_COLUMNS):
        for row in range(0, out.shape[0], TILE_ROWS):
            _tile(a, b, out, row, column)
