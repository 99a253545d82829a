"""Eight float64 values as one value in a kernel, with IEEE arithmetic lane by lane.

This is portable LLVM IR: a CPU with narrower registers runs it in pieces. Nothing is fused or
reordered, so each lane holds what the scalar formula gives. Operations take plain floats too,
which lets one function state a formula for both. Filters also have lanes of float32.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from vicinal.knn.compiled import inline
from vicinal.knn.search.cpu import WORDS

LANES = 8
Lanes = Any

_BIT, _I32 = ir.IntType(1), ir.IntType(32)
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any) -> None:
        super().__init__(f"Lanes({element})")
        self.element = element


class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        element = manager.lookup(numba_type.element).get_value_type()
        super().__init__(manager, numba_type, ir.VectorType(element, LANES))


register_model(LanesType)(_LanesModel)
_LANES, _SINGLES = LanesType(types.float64), LanesType(types.float32)


def _lanes_among(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, LanesType)), None)


def padded(width: int) -> int:
    """A width rounded up to whole lanes."""
    return -(-width // LANES) * LANES


@inline
def lanes_in_use(first: int, stop: int) -> int:
    """A bit for each of the eight places from `first` on that lie before `stop`."""
    return (1 << min(stop - first, LANES)) - 1


def repeat(builder: Any, value: Any, count: int) -> Any:
    """IR for a vector that holds one scalar `count` times."""
    empty = ir.Constant(ir.VectorType(value.type, count), None)
    first = builder.insert_element(empty, value, _I32(0))
    return shuffle(builder, first, [0] * count)


def shuffle(builder: Any, vector: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_I32, len(picks))(picks))


def call(builder: Any, name: str, returns: Any, *args: Any) -> Any:
    signature = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def on_arrays(emit: Callable[[Any, list[Any]], Any]) -> Any:
    """An intrinsic of a tuple of arrays and numbers, which gives the integer that `emit` makes."""

    def operation(typing: Any, arrays: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            values = cgutils.unpack_tuple(builder, args[0])
            views = [
                context.make_array(kind)(context, builder, value)
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(arrays, values, strict=True)
            ]
            return emit(builder, views)

        return types.int64(arrays), generate

    return intrinsic(operation)


def _address(context: Any, builder: Any, array_type: Any, array: Any, indices: list[Any]) -> Any:
    view = context.make_array(array_type)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, array_type, view, indices)


def _element(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """The address of `array[index]`, for a call whose first arguments are those two."""
    array_type, index_type = signature.args[:2]
    values = cgutils.unpack_tuple(builder, args[1])
    indices = [
        context.cast(builder, value, kind, types.intp)
        for value, kind in zip(values, index_type, strict=True)
    ]
    return _address(context, builder, array_type, args[0], indices)


def _lanewise(emit: Callable[..., Any], gives: Any = None) -> Any:
    """An operation on two values, each lanes or a number. Two numbers give a float."""

    def operation(typing: Any, a: Any, b: Any) -> Any:
        wide = _lanes_among(a, b)

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            def operand(value: Any, kind: Any) -> Any:
                if kind == wide:
                    return value
                value = context.cast(builder, value, kind, wide.element if wide else types.float64)
                return repeat(builder, value, LANES) if wide else value

            return emit(builder, *map(operand, args, signature.args, strict=True))

        return (gives or wide or types.float64)(a, b), generate

    return intrinsic(operation)


def _define_operator(function: Any, emit: Callable[..., Any]) -> None:
    operation = _lanewise(emit)

    def implementation(a: Any, b: Any) -> Any:
        return (lambda a, b: operation(a, b)) if _lanes_among(a, b) else None

    overload(function, strict=False, jit_options={"forceinline": True})(implementation)


for _function, _emit in [
    (operator.add, ir.IRBuilder.fadd),
    (operator.iadd, ir.IRBuilder.fadd),
    (operator.sub, ir.IRBuilder.fsub),
    (operator.mul, ir.IRBuilder.fmul),
    (operator.truediv, ir.IRBuilder.fdiv),
]:
    _define_operator(_function, _emit)


def _lesser(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _greater(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _at_most(builder: Any, a: Any, b: Any) -> Any:
    passed = builder.bitcast(builder.fcmp_ordered("<=", a, b), ir.IntType(LANES))
    return builder.zext(passed, ir.IntType(64))


# A bit for each lane in which the first value does not exceed the second.
at_most = _lanewise(_at_most, gives=types.int64)
lesser, greater = _lanewise(_lesser), _lanewise(_greater)
# The first value, or the second where the first is NaN.
or_else = _lanewise(lambda build, a, b: build.select(build.fcmp_ordered("ord", a, a), a, b))


def _unary(name: str) -> Any:
    def operation(typing: Any, value: Any) -> Any:
        suffix = f"v{LANES}f{value.element.bitwidth}" if _lanes_among(value) else "f64"

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return call(builder, f"llvm.{name}.{suffix}", args[0].type, args[0])

        return value(value), generate

    return intrinsic(operation)


magnitude = _unary("fabs")
rounded = _unary("rint")
square_root = _unary("sqrt")


def _splat(typing: Any, value: Any) -> Any:
    """`splat(value)`: the value in every lane."""
    return _LANES(types.float64), lambda context, builder, _, args: repeat(builder, args[0], LANES)


def _load(typing: Any, array: Any, index: Any) -> Any:
    """`load(array, index)`: the eight values that start at a tuple index, as floats."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        stored = ir.VectorType(context.get_value_type(array.dtype), LANES)
        values = builder.load(_element(context, builder, signature, args), typ=stored, align=1)
        if isinstance(array.dtype, types.Integer):
            return builder.sitofp(values, _VECTOR)
        return builder.fpext(values, _VECTOR) if array.dtype == types.float32 else values

    return _LANES(array, index), generate


def _load_singles(typing: Any, array: Any, index: Any) -> Any:
    """`load_singles(array, index)`: eight float32, as they are."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = context.get_value_type(_SINGLES)
        return builder.load(_element(context, builder, signature, args), typ=kind, align=1)

    return _SINGLES(array, index), generate


def write(builder: Any, values: Any, address: Any) -> None:
    builder.store(values, builder.bitcast(address, values.type.as_pointer()), align=1)


def _store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """`store(array, index, lanes)`: write eight values, converted to the array's type."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        values = args[2]
        if isinstance(array.dtype, types.Integer):
            values = builder.fptosi(values, ir.VectorType(_I32, LANES))
            values = builder.trunc(values, ir.VectorType(ir.IntType(array.dtype.bitwidth), LANES))
        elif array.dtype != lanes.element:
            values = builder.fptrunc(values, ir.VectorType(ir.FloatType(), LANES))
        write(builder, values, _element(context, builder, signature, args))

    return types.void(array, index, lanes), generate


def _gather(typing: Any, matrix: Any, rows: Any, column: Any) -> Any:
    """`gather(matrix, rows, column)`: one column of the eight rows that `rows` starts with."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        intp = context.get_value_type(types.intp)
        values = ir.VectorType(context.get_value_type(matrix.dtype), LANES)(None)
        for lane in range(LANES):
            row = builder.load(_address(context, builder, rows, args[1], [intp(lane)]))
            cell = _address(
                context,
                builder,
                matrix,
                args[0],
                [context.cast(builder, row, rows.dtype, types.intp), args[2]],
            )
            values = builder.insert_element(values, builder.load(cell), _I32(lane))
        return builder.fpext(values, _VECTOR) if matrix.dtype == types.float32 else values

    return _LANES(matrix, rows, types.intp), generate


def _transposed(typing: Any, matrix: Any, rows: Any, column: Any) -> Any:
    """`transposed(matrix, rows, column)`: what `gather` gives for eight columns from there on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        intp, lines = context.get_value_type(types.intp), []
        kind = ir.VectorType(context.get_value_type(matrix.dtype), LANES)
        for lane in range(LANES):
            row = builder.load(_address(context, builder, rows, args[1], [intp(lane)]))
            place = [context.cast(builder, row, rows.dtype, types.intp), args[2]]
            cell = _address(context, builder, matrix, args[0], place)
            lines.append(builder.load(cell, typ=kind, align=1))
        # Swap the blocks off the diagonal: of four lanes, then of two, then of one.
        for size in (4, 2, 1):
            low = [at + (LANES - size) * bool(at & size) for at in range(LANES)]
            picks = [ir.VectorType(_I32, LANES)([at + by for at in low]) for by in (0, size)]
            for top in (at for at in range(LANES) if not at & size):
                pair = lines[top], lines[top + size]
                lines[top], lines[top + size] = (builder.shuffle_vector(*pair, it) for it in picks)
        if matrix.dtype == types.float32:
            lines = [builder.fpext(line, _VECTOR) for line in lines]
        return context.make_tuple(builder, signature.return_type, lines)

    return types.UniTuple(_LANES, LANES)(matrix, rows, types.intp), generate


def _across(emit: Callable[..., Any]) -> Any:
    """An operation that folds the lanes into one float, in no fixed order."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = args[0]
        while (count := values.type.count) > 1:
            halves = (range(count // 2), range(count // 2, count))
            values = emit(builder, *(shuffle(builder, values, list(half)) for half in halves))
        return builder.extract_element(values, _I32(0))

    return intrinsic(lambda typing, lanes: (types.float64(lanes), generate))


def _mask(builder: Any, bits: Any) -> Any:
    return builder.bitcast(builder.trunc(bits, ir.IntType(LANES)), ir.VectorType(_BIT, LANES))


def _where(typing: Any, bits: Any, chosen: Any, otherwise: Any) -> Any:
    """`where(bits, chosen, otherwise)`: the lanes whose bit is set, and a number in the rest."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(_mask(builder, args[0]), args[1], repeat(builder, args[2], LANES))

    return chosen(types.int64, chosen, chosen.element), generate


def _orders(builder: Any) -> Any:
    """For each choice among four float64, the permutation of their halves that puts it first."""
    order = ir.VectorType(_I32, LANES)
    lanes = (sorted(range(4), key=lambda lane: ~bits >> lane & 1) for bits in range(16))
    table = [order([2 * lane + half for lane in each for half in (0, 1)]) for each in lanes]
    return builder.module.globals.get("orders") or cgutils.global_constant(
        builder, "orders", ir.ArrayType(order, 16)(table)
    )


def _store_chosen(typing: Any, array: Any, index: Any, lanes: Any, bits: Any) -> Any:
    """`store_chosen(array, index, lanes, bits)`: write the lanes whose bit is set, side by side.

    The rest of the eight places are overwritten with anything.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address, values, bits = _element(context, builder, signature, args), args[2], args[3]
        if WORDS != 8:
            name = f"llvm.experimental.vector.compress.v{LANES}f64"
            write(
                builder, call(builder, name, _VECTOR, values, _mask(builder, bits), values), address
            )
            return
        # AVX2 has no such instruction, and LLVM would move one lane at a time.
        for first in (0, 4):
            own = builder.and_(builder.lshr(bits, bits.type(first)), bits.type(15))
            order = builder.load(builder.gep(_orders(builder), [_I32(0), own]), align=4)
            half = builder.bitcast(shuffle(builder, values, [*range(first, first + 4)]), order.type)
            write(builder, call(builder, "llvm.x86.avx2.permd", order.type, half, order), address)
            address = builder.gep(address, [builder.ctpop(own)])

    return types.void(array, index, lanes, types.int64), generate


def _pick(typing: Any, condition: Any, a: Any, b: Any) -> Any:
    """`pick(condition, a, b)`: `a if condition else b`, without a branch to mispredict."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return a(types.boolean, a, a), generate


def _count_bits(typing: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, args: builder.ctpop(args[0])


def _lowest_bit(typing: Any, bits: Any) -> Any:
    """`lowest_bit(bits)`: the position of the first bit that is set."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], _BIT(1))

    return types.int64(types.int64), generate


def _prefetch(typing: Any, array: Any, index: Any) -> Any:
    """`prefetch(array, index)`: start to bring an element into the CPU's cache."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_element(context, builder, signature, args), cgutils.voidptr_t)
        call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _I32(0), _I32(3), _I32(1))

    return types.void(array, index), generate


splat = intrinsic(_splat)
load = intrinsic(_load)
load_singles = intrinsic(_load_singles)
store = intrinsic(_store)
gather = intrinsic(_gather)
transposed = intrinsic(_transposed)
lane_sum = _across(ir.IRBuilder.fadd)
lane_min = _across(_lesser)
lane_max = _across(_greater)
where = intrinsic(_where)
store_chosen = intrinsic(_store_chosen)
pick = intrinsic(_pick)
count_bits = intrinsic(_count_bits)
lowest_bit = intrinsic(_lowest_bit)
prefetch = intrinsic(_prefetch)
