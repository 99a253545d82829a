"""The inner loop, as LLVM IR: estimated distances from a few queries to a panel of rows.

It is the scan's tile with another ending. `codes.py` keeps every whole product within int16, so
partial sums may wrap around, and a CPU that cannot multiply bytes sums in int16, twice as fast.
"""

from typing import Any

from llvmlite import ir

from vicinal.knn.search.cpu import HAS_BYTE_PRODUCT, WORDS
from vicinal.knn.search.lanes import on_arrays
from vicinal.knn.search.tile import (
    MULTIPLIES_PAIRS,
    PANEL_ROWS,
    REGISTERS,
    SCORES,
    SHORTS,
    TILE_QUERIES,
    accumulate,
    broadcast,
    byte_product,
    load_register,
    multiply_bytes,
    store_masks,
    store_register,
)

# The lines of a panel's `terms`, and the columns of a query's.
SQUARE, STEP, SLACK, LIMIT = range(4)
N_QUERY_TERMS = 4

_I64 = ir.IntType(64)
_FLOATS = ir.VectorType(ir.FloatType(), WORDS)


def _wrapping_product(builder: Any, scores: Any, rows: Any, query: Any) -> Any:
    """Each half of a score gains the products of two bytes, unsigned by signed."""
    if MULTIPLIES_PAIRS:
        products = multiply_bytes(builder, rows, query)
    else:
        rows, query = builder.bitcast(rows, SHORTS), builder.bitcast(query, SHORTS)
        eight = SHORTS([8] * 2 * WORDS)
        low_rows = builder.ashr(builder.shl(rows, eight), eight)
        low = builder.mul(low_rows, builder.and_(query, SHORTS([255] * 2 * WORDS)))
        high = builder.mul(builder.ashr(rows, eight), builder.lshr(query, eight))
        products = builder.add(low, high)
    return builder.bitcast(builder.add(builder.bitcast(scores, SHORTS), products), SCORES)


def _product(builder: Any, scores: Any) -> Any:
    sixteen = SCORES([16] * WORDS)
    shifted = builder.shl(scores, sixteen)
    # The lower half cannot carry into the upper one, since it gains only zeros.
    total = shifted if HAS_BYTE_PRODUCT else builder.add(shifted, scores)
    return builder.sitofp(builder.ashr(total, sixteen), _FLOATS)


def _emit(builder: Any, n_queries: int, arrays: list[Any]) -> Any:
    terms, query_terms, estimates, masks = (array.data for array in arrays[3:])
    step = byte_product if HAS_BYTE_PRODUCT else _wrapping_product
    stride = builder.sdiv(builder.extract_value(arrays[5].strides, 0), _I64(4))
    passed: list[list[Any]] = []
    for query, totals in enumerate(accumulate(builder, step, n_queries, arrays[:3])):
        square, factor, slack, limit = (
            broadcast(builder, query_terms, _I64(N_QUERY_TERMS * query + term))
            for term in (SQUARE, STEP, SLACK, LIMIT)
        )
        passed.append([])
        for row, total in zip(REGISTERS, totals, strict=True):
            squares = builder.fadd(load_register(builder, terms, SQUARE * PANEL_ROWS + row), square)
            steps = builder.fmul(load_register(builder, terms, STEP * PANEL_ROWS + row), factor)
            product = builder.fadd(_product(builder, total), slack)
            estimate = builder.fsub(squares, builder.fmul(steps, product))
            place = builder.add(builder.mul(stride, _I64(query)), _I64(row))
            store_register(builder, estimate, estimates, place)
            passed[-1].append(builder.fcmp_ordered("<=", estimate, limit))
    return store_masks(builder, passed, masks)


def _tile(n_queries: int) -> Any:
    """`tile((panel, starts, words, terms, query_terms, estimates, masks))`, as the scan's.

    estimates (n_queries, ≥ 32) gets the two squares, less the two steps times the sum of the
    product and the slack. A row hits if that does not exceed the query's limit.
    """
    return on_arrays(lambda builder, arrays: _emit(builder, n_queries, arrays))


estimate_tile, estimate_line = _tile(TILE_QUERIES), _tile(1)


def _emit_copy(builder: Any, arrays: list[Any]) -> Any:
    for row in REGISTERS:
        store_register(
            builder, load_register(builder, arrays[0].data, row), arrays[1].data, _I64(row)
        )
    return _I64(0)


def _emit_within(builder: Any, arrays: list[Any]) -> Any:
    values, limit, mask = (array.data for array in arrays)
    limits = broadcast(builder, limit, _I64(0))
    passed = [
        builder.fcmp_ordered("<=", load_register(builder, values, at), limits) for at in REGISTERS
    ]
    return store_masks(builder, [passed], mask)


# `copy_panel((source, target))`, of 32 estimates
copy_panel = on_arrays(_emit_copy)
# `any_within((values, limit, mask))`: whether any of 32 is within `limit[0]`; `mask[0]` has which
any_within = on_arrays(_emit_within)
