"""The scan's inner loop, as LLVM IR: integer scores of a few queries against a panel of rows.

A word is an int32 that packs four int8 or two int16 coordinates. A panel holds 32 rows word by
word, so one load serves many rows, and the scores stay in registers until the end. They are
written out only if one of them reaches its query's threshold.
"""

from collections.abc import Callable
from itertools import chain
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from vicinal.knn.search.cpu import HAS_ARM_DOT, HAS_BYTE_PRODUCT, WORDS
from vicinal.knn.search.lanes import call, on_arrays, repeat, shuffle, write

PANEL_ROWS = 32

# As many queries as leave every score in a register.
TILE_QUERIES = 2 if HAS_ARM_DOT else {16: 8, 8: 2, 4: 1}[WORDS]
# Without a product of whole words, bytes are multiplied in pairs, and four products share an int16:
# those of the same half of two words.
_PAIRED_PRODUCTS = {
    8: ("llvm.x86.avx2.pmadd.ub.sw", "llvm.x86.avx2.pmadd.wd"),
    16: ("llvm.x86.avx512.pmaddubs.w.512", "llvm.x86.avx512.pmaddw.d.512"),
}
MULTIPLIES_PAIRS = WORDS in _PAIRED_PRODUCTS
BYTE_WORDS = 1 if HAS_BYTE_PRODUCT else 2
# What makes a query's byte unsigned, as x86 wants it.
QUERY_BIAS = 0 if HAS_ARM_DOT else 128

_I32, _I64 = ir.IntType(32), ir.IntType(64)
SCORES = ir.VectorType(_I32, WORDS)
SHORTS = ir.VectorType(ir.IntType(16), 2 * WORDS)
OCTETS = ir.VectorType(ir.IntType(8), 4 * WORDS)
# The first row in each register of a panel.
REGISTERS = range(0, PANEL_ROWS, WORDS)

# What a word, or two, of each of a register's rows, and of a query, make of the rows' scores.
Step = Callable[..., Any]


def multiply_pairs(builder: Any, a: Any, b: Any) -> Any:
    """Products of int16, summed in pairs. LLVM lowers this shape to the CPU's own instruction."""
    wide = ir.VectorType(_I32, 2 * WORDS)
    products = builder.mul(builder.sext(a, wide), builder.sext(b, wide))
    even, odd = (shuffle(builder, products, list(range(i, 2 * WORDS, 2))) for i in (0, 1))
    return builder.add(even, odd)


def _short_product(builder: Any, scores: Any, rows: Any, query: Any) -> Any:
    shorts = (builder.bitcast(words, SHORTS) for words in (rows, query))
    return builder.add(scores, multiply_pairs(builder, *shorts))


def byte_product(builder: Any, scores: Any, rows: Any, query: Any) -> Any:
    """VNNI multiplies unsigned by signed bytes, and ARM signed by signed."""
    arm, x86 = "llvm.aarch64.neon.sdot.v4i32.v16i8", f"llvm.x86.avx512.vpdpbusd.{32 * WORDS}"
    octets = (builder.bitcast(words, OCTETS) for words in (query, rows))
    return call(builder, arm if HAS_ARM_DOT else x86, SCORES, scores, *octets)


def multiply_bytes(builder: Any, rows: Any, query: Any) -> Any:
    """Products of unsigned by signed bytes, summed in pairs as int16."""
    octets = (builder.bitcast(words, OCTETS) for words in (query, rows))
    return call(builder, _PAIRED_PRODUCTS[WORDS][0], SHORTS, *octets)


def _paired_product(builder: Any, scores: Any, *words: Any) -> Any:
    shorts = builder.add(multiply_bytes(builder, *words[:2]), multiply_bytes(builder, *words[2:]))
    return builder.add(scores, _scaled_sum(builder, shorts, 1))


def _scaled_sum(builder: Any, shorts: Any, factor: int) -> Any:
    """Of each pair. Given plain arithmetic and a constant, LLVM would shuffle slowly on x86."""
    factors = SHORTS([factor] * 2 * WORDS)
    if MULTIPLIES_PAIRS:
        return call(builder, _PAIRED_PRODUCTS[WORDS][1], SCORES, shorts, factors)
    return multiply_pairs(builder, shorts, factors)


def _short_difference(builder: Any, scores: Any, rows: Any, query: Any) -> Any:
    difference = builder.sub(builder.bitcast(rows, SHORTS), builder.bitcast(query, SHORTS))
    size = call(builder, f"llvm.abs.v{2 * WORDS}i16", SHORTS, difference, ir.IntType(1)(0))
    return builder.add(scores, _scaled_sum(builder, size, -1))


def load_register(builder: Any, address: Any, offset: int) -> Any:
    kind = ir.VectorType(address.type.pointee, WORDS)
    return builder.load(builder.gep(address, [_I64(offset)]), typ=kind, align=4)


def broadcast(builder: Any, address: Any, offset: Any) -> Any:
    return repeat(builder, builder.load(builder.gep(address, [offset])), WORDS)


def accumulate(
    builder: Any, step: Step, n_queries: int, arrays: list[Any], depth: int = 1
) -> list[list[Any]]:
    """Each query's registers of scores, given the arrays `panel`, `starts` and `words`.

    A step takes `depth` words at once.
    """
    panel, starts, words = (array.data for array in arrays)
    n_words = builder.extract_value(arrays[0].shape, 0)
    stride = builder.extract_value(arrays[2].shape, 1)
    firsts = [load_register(builder, starts, row) for row in REGISTERS]
    totals = [
        [cgutils.alloca_once_value(builder, first) for first in firsts] for _ in range(n_queries)
    ]
    with cgutils.for_range_slice(builder, _I64(0), n_words, _I64(depth)) as (word, _):
        line = builder.gep(panel, [builder.mul(word, _I64(PANEL_ROWS))])
        own = [builder.add(builder.mul(stride, _I64(query)), word) for query in range(n_queries)]
        queries = [
            [broadcast(builder, words, builder.add(first, _I64(at))) for at in range(depth)]
            for first in own
        ]
        for row, *cells in zip(REGISTERS, *totals, strict=True):
            rows = [load_register(builder, line, row + at * PANEL_ROWS) for at in range(depth)]
            for cell, query in zip(cells, queries, strict=True):
                operands = chain.from_iterable(zip(rows, query, strict=True))
                builder.store(step(builder, builder.load(cell), *operands), cell)
    return [[builder.load(cell) for cell in cells] for cells in totals]


def store_masks(builder: Any, passed: list[list[Any]], masks: Any) -> Any:
    """Pack each query's comparisons into a word. Returns a bit for each query with a hit."""
    hits = _I64(0)
    for query, registers in enumerate(passed):
        mask = _I32(0)
        for row, register in zip(REGISTERS, registers, strict=True):
            bits = builder.zext(builder.bitcast(register, ir.IntType(WORDS)), _I32)
            mask = builder.or_(mask, builder.shl(bits, _I32(row)))
        builder.store(mask, builder.gep(masks, [_I64(query)]))
        hit = builder.zext(builder.icmp_unsigned("!=", mask, _I32(0)), _I64)
        hits = builder.or_(hits, builder.shl(hit, _I64(query)))
    return hits


def store_register(builder: Any, register: Any, address: Any, offset: Any) -> None:
    write(builder, register, builder.gep(address, [offset]))


def _emit(builder: Any, step: Step, depth: int, n_queries: int, arrays: list[Any]) -> Any:
    thresholds, scores, masks = (array.data for array in arrays[3:])
    finals = accumulate(builder, step, n_queries, arrays[:3], depth)
    limits = [broadcast(builder, thresholds, _I64(query)) for query in range(n_queries)]
    # A sign bit that survives the `and` means that every query falls short in that lane.
    short = SCORES([-1] * WORDS)
    for final, limit in zip(finals, limits, strict=True):
        best = final[0]
        for other in final[1:]:
            best = builder.select(builder.icmp_signed(">", best, other), best, other)
        short = builder.and_(short, builder.sub(best, limit))
    reached = builder.bitcast(builder.icmp_signed(">=", short, SCORES(None)), ir.IntType(WORDS))

    hits = cgutils.alloca_once_value(builder, _I64(0))
    with builder.if_then(builder.icmp_unsigned("!=", reached, reached.type(0)), likely=False):
        for query, final in enumerate(finals):
            for row, register in zip(REGISTERS, final, strict=True):
                store_register(builder, register, scores, _I64(query * PANEL_ROWS + row))
        passed = [
            [builder.icmp_signed(">=", register, limit) for register in final]
            for final, limit in zip(finals, limits, strict=True)
        ]
        builder.store(store_masks(builder, passed, masks), hits)
    return builder.load(hits)


def _tile(step: Step, depth: int, n_queries: int) -> Any:
    """`tile((panel, starts, words, thresholds, scores, masks))`: a bit for each query with a hit.

    panel (n_words, 32) and starts (32,) are the rows and their first scores. words
    (n_queries, ≥ n_words) and thresholds (n_queries,) are the queries. After a hit, scores
    (n_queries, 32) is filled, and masks (n_queries,) has a bit for each row that passed.
    """
    return on_arrays(lambda builder, arrays: _emit(builder, step, depth, n_queries, arrays))


def _tile_and_line(step: Step, depth: int = 1) -> tuple[Any, Any]:
    return _tile(step, depth, TILE_QUERIES), _tile(step, depth, 1)


short_tile, short_line = _tile_and_line(_short_product)
manhattan_tile, manhattan_line = _tile_and_line(_short_difference)
# No block is packed in bytes where the CPU cannot multiply them, but the kernel must compile.
byte_tile, byte_line = short_tile, short_line
if HAS_BYTE_PRODUCT or MULTIPLIES_PAIRS:
    _byte_step: Step = byte_product if HAS_BYTE_PRODUCT else _paired_product
    byte_tile, byte_line = _tile_and_line(_byte_step, BYTE_WORDS)
