"""A vector of float32 values that kernels hold in registers, one value for each of LANES rows.

It is a plain LLVM vector, so it is correct on any processor; only its width follows the machine.
`+`, `-`, `*` and `/` work lane by lane. Offsets are flat indices into C-contiguous arrays, and
nothing checks bounds.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from phonotope.numerics.kernels.vector_ir import (
    FLOAT,
    INT,
    INTS,
    REGISTER,
    VECTOR,
    address,
    call,
    fold,
    lanes,
    lesser,
    operation,
    repeat,
    shuffle,
)
from phonotope.numerics.kernels.vector_ir import LANES as LANES
from phonotope.numerics.kernels.vector_ir import WIDTH as WIDTH


@operation(lanes, 2)
def load(builder: Any, data: Any, offset: Any) -> Any:
    """LANES consecutive values from a flat offset."""
    return builder.load(address(builder, data, offset, VECTOR), align=4)


@operation(types.none, 3)
def store(builder: Any, data: Any, offset: Any, vector: Any) -> None:
    """Write a vector at a flat offset."""
    builder.store(vector, address(builder, data, offset, VECTOR), align=4)


@operation(lanes, 1)
def splat(builder: Any, value: Any) -> Any:
    """One number in every lane."""
    number = value if value.type == FLOAT else builder.sitofp(value, FLOAT)
    return repeat(builder, number, VECTOR)


@operation(lanes, 2)
def splat_at(builder: Any, data: Any, offset: Any) -> Any:
    """One value of an array in every lane."""
    return repeat(builder, builder.load(address(builder, data, offset, FLOAT)), VECTOR)


@operation(lanes, 3)
def fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c."""
    return call(builder, "fmuladd", a, b, c)


@operation(lanes, 2)
def minimum(builder: Any, a: Any, b: Any) -> Any:
    """b where either is NaN."""
    return lesser(builder, a, b)


@operation(lanes, 2)
def maximum(builder: Any, a: Any, b: Any) -> Any:
    """b where either is NaN."""
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@operation(lanes, 4)
def where_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a < b, and `otherwise` in the rest."""
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


@operation(lanes, 1)
def sqrt(builder: Any, a: Any) -> Any:
    return call(builder, "sqrt", a)


@operation(lanes, 1)
def rint(builder: Any, a: Any) -> Any:
    """The nearest whole numbers."""
    return call(builder, "rint", a)


@operation(types.float32, 1)
def total(builder: Any, a: Any) -> Any:
    """The sum of the lanes."""
    return fold(builder, a, builder.fadd)


@operation(types.float32, 1)
def least(builder: Any, a: Any) -> Any:
    """The smallest lane."""
    return fold(builder, a, lambda low, high: lesser(builder, low, high))


@operation(types.uint64, 2)
def mask_less(builder: Any, a: Any, b: Any) -> Any:
    """A bit for each lane in which a < b."""
    bits = builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(LANES))
    return builder.zext(bits, ir.IntType(64))


@operation(types.none, 2)
def prefetch(builder: Any, data: Any, offset: Any) -> None:
    """Ask for the cache line at an offset, which need not exist."""
    pointer = address(builder, data, offset, ir.IntType(8))
    shape = ir.FunctionType(ir.VoidType(), [pointer.type, INT, INT, INT])
    function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
    builder.call(function, [pointer, INT(0), INT(2), INT(1)])


@operation(types.float32, 5)
def squared_gap(builder: Any, a: Any, at_a: Any, b: Any, at_b: Any, count: Any) -> Any:
    """The squared distance between `count` values of two arrays, for a count of at least WIDTH."""

    def gap(offset: Any) -> Any:
        pair = (address(builder, data, builder.add(at, offset), REGISTER) for data, at in sides)
        return builder.fsub(*(builder.load(pointer, align=4) for pointer in pair))

    # The last register overlaps the one before it, so the repeated lanes are cleared.
    sides, size, zero = ((a, at_a), (b, at_b)), count.type, ir.Constant(REGISTER, 0.0)
    last, numbers = builder.sub(count, size(WIDTH)), ir.VectorType(INT, WIDTH)
    overlap = repeat(
        builder, builder.trunc(builder.and_(builder.neg(count), size(WIDTH - 1)), INT), numbers
    )
    fresh = builder.icmp_signed(">=", ir.Constant(numbers, list(range(WIDTH))), overlap)
    tail = builder.select(fresh, gap(last), zero)
    squares = cgutils.alloca_once_value(builder, builder.fmul(tail, tail))
    with cgutils.for_range_slice(builder, size(0), last, size(WIDTH)) as (offset, _):
        gaps = gap(offset)
        builder.store(call(builder, "fmuladd", gaps, gaps, builder.load(squares)), squares)
    return fold(builder, builder.load(squares), builder.fadd)


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    value = ir.Constant(VECTOR, coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        value = call(builder, "fmuladd", value, x, ir.Constant(VECTOR, coefficient))
    return value


_LN2 = 0.6931471805599453


@operation(lanes, 1)
def exp2(builder: Any, x: Any) -> Any:
    """2 ** x to about 2e-7, for x up to 127; zero below -100, which keeps products normal."""
    floor = ir.Constant(VECTOR, -100.0)
    tiny = builder.fcmp_ordered("<", x, floor)
    x = builder.select(tiny, floor, x)
    integer = call(builder, "rint", x)
    series = [_LN2**n / factorial for n, factorial in enumerate((1, 1, 2, 6, 24, 120, 720))]
    near_one = builder.bitcast(_polynomial(builder, builder.fsub(x, integer), series), INTS)
    exponent = builder.shl(builder.fptosi(integer, INTS), ir.Constant(INTS, 23))
    power = builder.bitcast(builder.add(near_one, exponent), VECTOR)
    return builder.select(tiny, ir.Constant(VECTOR, 0.0), power)


@operation(lanes, 1)
def log2(builder: Any, x: Any) -> Any:
    """The base-2 logarithm of positive normal numbers, to float32 precision."""
    bits = builder.bitcast(x, INTS)
    # Splits x into 2 ** exponent times a mantissa between sqrt(1/2) and sqrt(2).
    exponent = builder.ashr(builder.sub(bits, ir.Constant(INTS, 0x3F3504F3)), ir.Constant(INTS, 23))
    shift = builder.shl(exponent, ir.Constant(INTS, 23))
    mantissa, one = builder.bitcast(builder.sub(bits, shift), VECTOR), ir.Constant(VECTOR, 1.0)
    ratio = builder.fdiv(builder.fsub(mantissa, one), builder.fadd(mantissa, one))
    series = _polynomial(
        builder, builder.fmul(ratio, ratio), [2 / n / _LN2 for n in (1, 3, 5, 7, 9)]
    )
    return call(builder, "fmuladd", series, ratio, builder.sitofp(exponent, VECTOR))


@operation(types.none, 4)
def transpose_tile(builder: Any, source: Any, starts: Any, column: Any, out: Any) -> None:
    """out[column + j, lane] = source[starts[lane] + column + j], for j below WIDTH.

    `starts` holds LANES flat offsets (intp), and `out` has LANES columns.
    """
    half = WIDTH // 2
    zips = [[side + i + b * WIDTH for i in range(half) for b in (0, 1)] for side in (0, half)]
    for first in range(0, LANES, WIDTH):
        offsets = [
            builder.load(builder.gep(starts, [column.type(first + i)])) for i in range(WIDTH)
        ]
        addresses = [address(builder, source, builder.add(at, column), REGISTER) for at in offsets]
        rows = [builder.load(pointer, align=4) for pointer in addresses]
        # Zipping the two halves log2(WIDTH) times is a transposition.
        for _ in range(WIDTH.bit_length() - 1):
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [shuffle(builder, a, b, order) for a, b in pairs for order in zips]
        corner = builder.mul(column, column.type(LANES))
        for j, row in enumerate(rows):
            offset = builder.add(corner, column.type(j * LANES + first))
            builder.store(row, address(builder, out, offset, REGISTER), align=4)


def _arithmetic(instruction: str, *symbols: Any) -> None:
    """Give `lanes` an operator. An `overload` would be compiled as a function of its own."""

    def result_type(left: Any, right: Any) -> Any:
        return lanes if left == right == lanes else None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*values, flags=("contract", "nsz"))

    for symbol in symbols:
        type_callable(symbol)(lambda context: result_type)
        lower_builtin(symbol, lanes, lanes)(emit)


_arithmetic("fadd", operator.add, operator.iadd)
_arithmetic("fsub", operator.sub, operator.isub)
_arithmetic("fmul", operator.mul, operator.imul)
_arithmetic("fdiv", operator.truediv, operator.itruediv)
