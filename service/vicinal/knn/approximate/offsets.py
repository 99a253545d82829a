"""The offset between two points of int16, as LLVM IR: its squared length, and its bytes."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

from vicinal.knn.search.cpu import WORDS
from vicinal.knn.search.lanes import call, on_arrays, repeat
from vicinal.knn.search.tile import SCORES, SHORTS, multiply_pairs

# Of a point. So the squared offset between two fits in int32, whatever rounding adds.
MAX_LENGTH = 22_000.0
# A zoom is a fraction of this.
ONE = 2**15

_BLOCK = 32
_I16, _I32, _I64 = ir.IntType(16), ir.IntType(32), ir.IntType(64)
_N_SHORTS = 2 * WORDS
_ROUNDED_PRODUCT = {8: "llvm.x86.avx2.pmul.hr.sw", 16: "llvm.x86.avx512.pmul.hr.sw.512"}


def in_blocks(width: int) -> int:
    """The length of a point's array, which is padded with zeros."""
    return -(-width // _BLOCK) * _BLOCK


def _each_offset(builder: Any, point: Any, other: Any) -> Any:
    count = builder.udiv(builder.extract_value(point.shape, 0), _I64(_N_SHORTS))
    with cgutils.for_range(builder, count) as loop:
        at = builder.mul(loop.index, _I64(_N_SHORTS))
        pair = (
            builder.load(builder.gep(it.data, [at]), typ=SHORTS, align=2) for it in (point, other)
        )
        yield at, builder.sub(*pair)


def _emit_square(builder: Any, arrays: list[Any]) -> Any:
    total = cgutils.alloca_once_value(builder, SCORES(None))
    for _, offsets in _each_offset(builder, *arrays):
        squares = multiply_pairs(builder, offsets, offsets)
        builder.store(builder.add(builder.load(total), squares), total)
    whole = call(builder, f"llvm.vector.reduce.add.v{WORDS}i32", _I32, builder.load(total))
    return builder.zext(whole, _I64)


def _rounded_product(builder: Any, values: Any, zooms: Any) -> Any:
    if name := _ROUNDED_PRODUCT.get(WORDS):
        return call(builder, name, SHORTS, values, zooms)
    wide = ir.VectorType(_I32, _N_SHORTS)
    products = builder.mul(builder.sext(values, wide), builder.sext(zooms, wide))
    halves, shifts = wide([ONE // 2] * _N_SHORTS), wide([15] * _N_SHORTS)
    return builder.trunc(builder.ashr(builder.add(products, halves), shifts), SHORTS)


def _emit_code(builder: Any, arrays: list[Any]) -> Any:
    point, other, zoom, bias, words = arrays
    zooms = repeat(builder, builder.trunc(builder.load(zoom.data), _I16), _N_SHORTS)
    octets = ir.VectorType(ir.IntType(8), _N_SHORTS)
    biases = repeat(builder, builder.trunc(bias, octets.element), _N_SHORTS)
    first = builder.bitcast(words.data, cgutils.voidptr_t)
    for at, offsets in _each_offset(builder, point, other):
        code = builder.trunc(_rounded_product(builder, offsets, zooms), octets)
        target = builder.bitcast(builder.gep(first, [at]), octets.as_pointer())
        builder.store(builder.add(code, biases), target, align=1)
    return _I64(0)


# `squared_offset((point, other))`
squared_offset = on_arrays(_emit_square)
# `write_code((point, other, zoom, bias, words))` writes `offset * zoom[0] / ONE + bias`, rounded.
write_code = on_arrays(_emit_code)
