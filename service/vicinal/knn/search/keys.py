"""A bundle's inner loops, as LLVM IR: float32 distances from eight queries, kept in order.

A key is such a distance whose last bits are a tag, which says where its row is noted. Keys are in
order as integers, so a minimum and a maximum put a row in its place for all eight at once.
"""

from functools import partial, reduce
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from vicinal.knn.search.lanes import LANES, call, on_arrays, repeat, write

N_TAGS = 1024
# How many keys are ranked together.
RUN_KEYS = 4

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_SINGLES, _KEYS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_I32, LANES)


def _line(builder: Any, array: Any, line: Any) -> Any:
    return builder.gep(array.data, [builder.mul(line, _I64(LANES))])


def _load(builder: Any, array: Any, line: Any, kind: Any = _SINGLES) -> Any:
    return builder.load(_line(builder, array, line), typ=kind, align=4)


def _end(builder: Any, which: str, a: Any, b: Any) -> Any:
    """The "min" or the "max". NaN is beyond all others."""
    return call(builder, f"llvm.u{which}.v{LANES}i32", _KEYS, a, b)


def _add_term(builder: Any, total: Any, offset: Any, cap: Any, manhattan: Any) -> Any:
    """`space.term`, which IR cannot call."""
    size = call(builder, f"llvm.fabs.v{LANES}f32", _SINGLES, offset)
    term = builder.select(manhattan, size, builder.fmul(offset, offset))
    return builder.fadd(total, builder.select(builder.fcmp_ordered(">", term, cap), cap, term))


def _add_square(builder: Any, total: Any, offset: Any, *_: Any) -> Any:
    return call(builder, f"llvm.fmuladd.v{LANES}f32", _SINGLES, offset, offset, total)


def _emit_list(add: Any, builder: Any, arguments: list[Any]) -> Any:
    queries, panels, caps, manhattan, limits, keys, slots, slot, n_before = arguments
    n_columns = builder.extract_value(panels.shape, 1)
    panel = builder.gep(panels.data, [builder.mul(slot, n_columns)])
    totals = [cgutils.alloca_once_value(builder, _SINGLES(None)) for _ in range(LANES)]
    with cgutils.for_range(builder, n_columns) as column:
        own, first = _load(builder, queries, column.index), builder.mul(column.index, _I64(LANES))
        cap = builder.fptrunc(builder.load(builder.gep(caps.data, [column.index])), ir.FloatType())
        for row, total in enumerate(totals):
            cell = builder.load(builder.gep(panel, [builder.add(first, _I64(row))]))
            offset = builder.fsub(own, repeat(builder, cell, LANES))
            terms = offset, repeat(builder, cap, LANES), manhattan
            builder.store(add(builder, builder.load(total), *terms), total)
    sums, limit = [builder.load(total) for total in totals], _load(builder, limits, _I64(0))

    def is_near(total: Any) -> Any:
        near = builder.bitcast(builder.fcmp_ordered("<=", total, limit), ir.IntType(LANES))
        return builder.icmp_unsigned("!=", near, near.type(0))

    least = reduce(partial(_end, builder, "min"), (builder.bitcast(it, _KEYS) for it in sums))
    count = cgutils.alloca_once_value(builder, n_before)
    with builder.if_then(is_near(builder.bitcast(least, _SINGLES))):
        n_listed = n_before
        for row, total in enumerate(sums):
            write(builder, total, _line(builder, keys, n_listed))
            own = builder.add(builder.trunc(slot, _I32), _I32(row))
            builder.store(own, builder.gep(slots.data, [n_listed]))
            n_listed = builder.add(n_listed, builder.zext(is_near(total), _I64))
        builder.store(n_listed, count)
    return builder.load(count)


def _emit_rank(builder: Any, arguments: list[Any]) -> Any:
    best, keys, first = arguments
    cells = []
    for tag in (builder.add(first, _I64(at)) for at in range(RUN_KEYS)):
        distance = builder.and_(_load(builder, keys, tag, _KEYS), _KEYS([-N_TAGS] * LANES))
        key = builder.or_(distance, repeat(builder, builder.trunc(tag, _I32), LANES))
        write(builder, key, _line(builder, keys, tag))
        cells.append(cgutils.alloca_once_value(builder, key))
    with cgutils.for_range(builder, builder.extract_value(best.shape, 0)) as place:
        held = _load(builder, best, place.index, _KEYS)
        for cell in cells:
            pair = held, builder.load(cell)
            held, later = _end(builder, "min", *pair), _end(builder, "max", *pair)
            builder.store(later, cell)
        write(builder, held, _line(builder, best, place.index))
    return builder.add(first, _I64(RUN_KEYS))


# `list_terms((queries, panels, caps, manhattan, limits, keys, slots, slot, n_listed))` measures the
# panel that starts at `slot`, and lists each row that is within any query's limit. It returns how
# many are listed then. `list_squares` is for plain squares alone.
list_terms = on_arrays(partial(_emit_list, _add_term))
list_squares = on_arrays(partial(_emit_list, _add_square))
# `rank((best, keys, first))` tags a run of keys, and lets them into `best`. It returns its end.
rank = on_arrays(_emit_rank)
