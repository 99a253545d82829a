"""The scan's inner loop, as LLVM IR: integer scores of a few queries against a panel of rows.

A word is an int32 that packs four int8 or two int16 coordinates. A panel holds 32 rows word by
word, so one load serves many rows, and the scores stay in registers until the end. They are
written out only if one of them reaches its query's threshold.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from vicinal.knn.search.lanes import call, repeat, shuffle

PANEL_ROWS = 32

_FEATURES = set(cpu_target.target_context.codegen().magic_tuple()[2].split(","))
_WIDE = "+avx512bw" in _FEATURES
_WORDS = 16 if _WIDE else 8 if "+avx2" in _FEATURES else 4  # in one register
# As many queries as leave every score in a register.
TILE_QUERIES = {16: 8, 8: 2, 4: 1}[_WORDS]
HAS_BYTE_PRODUCT = ("+avx512vnni" if _WIDE else "+avxvnni") in _FEATURES and _WORDS > 4

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_SCORES = ir.VectorType(_I32, _WORDS)
_SHORTS = ir.VectorType(ir.IntType(16), 2 * _WORDS)

# Adds one word of each of a register's rows, against one word of a query, to their scores.
Step = Callable[[Any, Any, Any, Any], Any]


def _multiply_pairs(builder: Any, a: Any, b: Any) -> Any:
    """Products of int16, summed in pairs. LLVM lowers this shape to the CPU's own instruction."""
    wide = ir.VectorType(_I32, 2 * _WORDS)
    products = builder.mul(builder.sext(a, wide), builder.sext(b, wide))
    even, odd = (shuffle(builder, products, list(range(i, 2 * _WORDS, 2))) for i in (0, 1))
    return builder.add(even, odd)


def _short_product(builder: Any, scores: Any, rows: Any, query: Any) -> Any:
    shorts = (builder.bitcast(words, _SHORTS) for words in (rows, query))
    return builder.add(scores, _multiply_pairs(builder, *shorts))


def _byte_product(builder: Any, scores: Any, rows: Any, query: Any) -> Any:
    """VNNI multiplies unsigned by signed bytes, so the query is stored plus 128."""
    octets = (builder.bitcast(w, ir.VectorType(ir.IntType(8), 4 * _WORDS)) for w in (query, rows))
    return call(builder, f"llvm.x86.avx512.vpdpbusd.{32 * _WORDS}", _SCORES, scores, *octets)


def _short_difference(builder: Any, scores: Any, rows: Any, query: Any) -> Any:
    difference = builder.sub(builder.bitcast(rows, _SHORTS), builder.bitcast(query, _SHORTS))
    size = call(builder, f"llvm.abs.v{2 * _WORDS}i16", _SHORTS, difference, ir.IntType(1)(0))
    # Were the factor visible, LLVM would drop the multiply-add for slower shuffles.
    hidden = builder.asm(ir.FunctionType(_I32, [_I32]), "", "=r,0", [_I32(-1)], side_effect=False)
    minus_ones = builder.bitcast(repeat(builder, hidden, _WORDS), _SHORTS)
    return builder.add(scores, _multiply_pairs(builder, size, minus_ones))


def _emit(builder: Any, step: Step, n_queries: int, arrays: list[Any]) -> Any:
    panel, starts, words, thresholds, scores, masks = (array.data for array in arrays)
    n_words = builder.extract_value(arrays[0].shape, 0)
    stride = builder.extract_value(arrays[2].shape, 1)
    registers = range(0, PANEL_ROWS, _WORDS)

    def load(address: Any, offset: int) -> Any:
        return builder.load(builder.gep(address, [_I64(offset)]), typ=_SCORES, align=4)

    def broadcast(address: Any, offset: Any) -> Any:
        return repeat(builder, builder.load(builder.gep(address, [offset])), _WORDS)

    totals = [
        [cgutils.alloca_once_value(builder, load(starts, row)) for row in registers]
        for _ in range(n_queries)
    ]
    with cgutils.for_range(builder, n_words) as loop:
        line = builder.gep(panel, [builder.mul(loop.index, _I64(PANEL_ROWS))])
        rows = [load(line, row) for row in registers]
        for query, cells in enumerate(totals):
            word = broadcast(words, builder.add(builder.mul(stride, _I64(query)), loop.index))
            for cell, register in zip(cells, rows, strict=True):
                builder.store(step(builder, builder.load(cell), register, word), cell)

    finals = [[builder.load(cell) for cell in cells] for cells in totals]
    limits = [broadcast(thresholds, _I64(query)) for query in range(n_queries)]
    # A sign bit that survives the `and` means that every query falls short in that lane.
    short = _SCORES([-1] * _WORDS)
    for final, limit in zip(finals, limits, strict=True):
        best = final[0]
        for other in final[1:]:
            best = builder.select(builder.icmp_signed(">", best, other), best, other)
        short = builder.and_(short, builder.sub(best, limit))
    reached = builder.bitcast(builder.icmp_signed(">=", short, _SCORES(None)), ir.IntType(_WORDS))

    hits = cgutils.alloca_once_value(builder, _I64(0))
    with builder.if_then(builder.icmp_unsigned("!=", reached, reached.type(0)), likely=False):
        for query, (final, limit) in enumerate(zip(finals, limits, strict=True)):
            mask = _I32(0)
            for row, register in zip(registers, final, strict=True):
                address = builder.gep(scores, [_I64(query * PANEL_ROWS + row)])
                builder.store(register, builder.bitcast(address, _SCORES.as_pointer()), align=4)
                passed = builder.bitcast(builder.icmp_signed(">=", register, limit), reached.type)
                mask = builder.or_(mask, builder.shl(builder.zext(passed, _I32), _I32(row)))
            builder.store(mask, builder.gep(masks, [_I64(query)]))
            hit = builder.zext(builder.icmp_unsigned("!=", mask, _I32(0)), _I64)
            builder.store(builder.or_(builder.load(hits), builder.shl(hit, _I64(query))), hits)
    return builder.load(hits)


def _tile(step: Step, n_queries: int) -> Any:
    """`tile((panel, starts, words, thresholds, scores, masks))`: a bit for each query with a hit.

    panel (n_words, 32) and starts (32,) are the rows and their first scores. words
    (n_queries, ≥ n_words) and thresholds (n_queries,) are the queries. After a hit, scores
    (n_queries, 32) is filled, and masks (n_queries,) has a bit for each row that passed.
    """

    def tile(typing: Any, arrays: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            values = cgutils.unpack_tuple(builder, args[0])
            views = [
                context.make_array(kind)(context, builder, value)
                for kind, value in zip(arrays, values, strict=True)
            ]
            return _emit(builder, step, n_queries, views)

        return types.int64(arrays), generate

    return intrinsic(tile)


# No block is packed in bytes where the CPU cannot multiply them, but the kernel must compile.
_byte_step = _byte_product if HAS_BYTE_PRODUCT else _short_product
byte_tile, byte_line = _tile(_byte_step, TILE_QUERIES), _tile(_byte_step, 1)
short_tile, short_line = _tile(_short_product, TILE_QUERIES), _tile(_short_product, 1)
manhattan_tile, manhattan_line = _tile(_short_difference, TILE_QUERIES), _tile(_short_difference, 1)
