"""A vector of float32 values that kernels hold in registers, one value for each of LANES rows.

It is a plain LLVM vector, so it is correct on any processor; only its width follows the machine.
`+`, `-`, `*` and `/` work lane by lane. Places are flat offsets into C-contiguous arrays, and
nothing checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model


def _register_width() -> int:
    features = config.CPU_FEATURES
    if features is None:
        features = binding.get_host_cpu_features().flatten()
    return 16 if "+avx512f" in features else 8 if "+avx" in features else 4


WIDTH = _register_width()
"""Values in one register."""
LANES = 64 if WIDTH == 16 else 16
"""Six such vectors and their operands fill AVX-512's 32 registers, AVX2's 16 or NEON's 32."""

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_VECTOR, _INTS = ir.VectorType(_FLOAT, LANES), ir.VectorType(_INT, LANES)
_REGISTER = ir.VectorType(_FLOAT, WIDTH)
_FAST = ("contract", "nsz")


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name=f"lanes{LANES}")


class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


register_model(_Lanes)(_LanesModel)
_lanes = _Lanes()


def _operation(result: Any, count: int) -> Callable[[Callable[..., Any]], Any]:
    """Make `emit(builder, *arguments)` callable in kernels. Arrays arrive as data pointers."""

    def make(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            def lowered(value: Any, kind: Any) -> Any:
                if isinstance(kind, types.Array):
                    return context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Number):
                    wanted = types.intp if isinstance(kind, types.Integer) else types.float32
                    return context.cast(builder, value, kind, wanted)
                return value

            made = emit(builder, *map(lowered, values, signature.args))
            return context.get_dummy_value() if made is None else made

        # numba reads the number of arguments from the typing function's own signature.
        typer: Any = (
            lambda _, a: (result(a), generate),
            lambda _, a, b: (result(a, b), generate),
            lambda _, a, b, c: (result(a, b, c), generate),
            lambda _, a, b, c, d: (result(a, b, c, d), generate),
        )[count - 1]
        typer.__name__, typer.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(typer)

    return make


def _address(builder: Any, data: Any, place: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(data, [place]), kind.as_pointer())


def _shuffle(builder: Any, a: Any, b: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_INT, len(order)), order))


def _repeat(builder: Any, value: Any, kind: Any) -> Any:
    single = builder.insert_element(ir.Constant(kind, None), value, _INT(0))
    return _shuffle(builder, single, single, [0] * kind.count)


def _call(builder: Any, name: str, *values: Any) -> Any:
    kind = values[0].type
    shape = ir.FunctionType(kind, [kind] * len(values))
    function = cgutils.get_or_insert_function(
        builder.module, shape, f"llvm.{name}.v{kind.count}f32"
    )
    return builder.call(function, values)


def _fold(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while (half := vector.type.count // 2) > 0:
        low = _shuffle(builder, vector, vector, list(range(half)))
        vector = combine(low, _shuffle(builder, vector, vector, list(range(half, 2 * half))))
    return builder.extract_element(vector, _INT(0))


def _lesser(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_operation(_lanes, 2)
def load(builder: Any, data: Any, place: Any) -> Any:
    return builder.load(_address(builder, data, place, _VECTOR), align=4)


@_operation(types.none, 3)
def store(builder: Any, data: Any, place: Any, vector: Any) -> None:
    builder.store(vector, _address(builder, data, place, _VECTOR), align=4)


@_operation(_lanes, 1)
def splat(builder: Any, value: Any) -> Any:
    """One number in every lane."""
    number = value if value.type == _FLOAT else builder.sitofp(value, _FLOAT)
    return _repeat(builder, number, _VECTOR)


@_operation(_lanes, 2)
def splat_at(builder: Any, data: Any, place: Any) -> Any:
    """One value of an array in every lane."""
    return _repeat(builder, builder.load(builder.gep(data, [place])), _VECTOR)


@_operation(_lanes, 3)
def fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c."""
    return _call(builder, "fmuladd", a, b, c)


@_operation(_lanes, 2)
def minimum(builder: Any, a: Any, b: Any) -> Any:
    """b where either is NaN."""
    return _lesser(builder, a, b)


@_operation(_lanes, 2)
def maximum(builder: Any, a: Any, b: Any) -> Any:
    """b where either is NaN."""
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_operation(_lanes, 4)
def where_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


@_operation(_lanes, 1)
def sqrt(builder: Any, a: Any) -> Any:
    return _call(builder, "sqrt", a)


@_operation(types.float32, 1)
def total(builder: Any, a: Any) -> Any:
    """The sum of the lanes."""
    return _fold(builder, a, builder.fadd)


@_operation(types.float32, 1)
def least(builder: Any, a: Any) -> Any:
    """The smallest lane."""
    return _fold(builder, a, lambda low, high: _lesser(builder, low, high))


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    value = ir.Constant(_VECTOR, coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        value = _call(builder, "fmuladd", value, x, ir.Constant(_VECTOR, coefficient))
    return value


_LN2 = 0.6931471805599453


@_operation(_lanes, 1)
def exp2(builder: Any, x: Any) -> Any:
    """2 ** x to about 2e-7, for x up to 127; zero below -100, which keeps products normal."""
    floor = ir.Constant(_VECTOR, -100.0)
    tiny = builder.fcmp_ordered("<", x, floor)
    x = builder.select(tiny, floor, x)
    whole = _call(builder, "rint", x)
    series = [_LN2**n / factorial for n, factorial in enumerate((1, 1, 2, 6, 24, 120, 720))]
    near_one = builder.bitcast(_polynomial(builder, builder.fsub(x, whole), series), _INTS)
    exponent = builder.shl(builder.fptosi(whole, _INTS), ir.Constant(_INTS, 23))
    power = builder.bitcast(builder.add(near_one, exponent), _VECTOR)
    return builder.select(tiny, ir.Constant(_VECTOR, 0.0), power)


@_operation(_lanes, 1)
def log2(builder: Any, x: Any) -> Any:
    """The base-2 logarithm of positive normal numbers, to float32 precision."""
    bits = builder.bitcast(x, _INTS)
    # Splits x into 2 ** exponent times a mantissa between sqrt(1/2) and sqrt(2).
    exponent = builder.ashr(
        builder.sub(bits, ir.Constant(_INTS, 0x3F3504F3)), ir.Constant(_INTS, 23)
    )
    shift = builder.shl(exponent, ir.Constant(_INTS, 23))
    mantissa, one = builder.bitcast(builder.sub(bits, shift), _VECTOR), ir.Constant(_VECTOR, 1.0)
    ratio = builder.fdiv(builder.fsub(mantissa, one), builder.fadd(mantissa, one))
    series = _polynomial(
        builder, builder.fmul(ratio, ratio), [2 / n / _LN2 for n in (1, 3, 5, 7, 9)]
    )
    return _call(builder, "fmuladd", series, ratio, builder.sitofp(exponent, _VECTOR))


@_operation(types.none, 4)
def transpose_tile(builder: Any, source: Any, starts: Any, column: Any, out: Any) -> None:
    """out[column + j, lane] = source[starts[lane] + column + j], for j below WIDTH.

    `starts` holds LANES flat offsets (intp), and `out` has LANES columns.
    """
    half = WIDTH // 2
    zips = [[side + i + b * WIDTH for i in range(half) for b in (0, 1)] for side in (0, half)]
    for first in range(0, LANES, WIDTH):
        places = [builder.load(builder.gep(starts, [column.type(first + i)])) for i in range(WIDTH)]
        addresses = [_address(builder, source, builder.add(at, column), _REGISTER) for at in places]
        rows = [builder.load(address, align=4) for address in addresses]
        # Zipping the two halves log2(WIDTH) times is a transposition.
        for _ in range(WIDTH.bit_length() - 1):
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [_shuffle(builder, a, b, order) for a, b in pairs for order in zips]
        corner = builder.mul(column, column.type(LANES))
        for j, row in enumerate(rows):
            place = builder.add(corner, column.type(j * LANES + first))
            builder.store(row, _address(builder, out, place, _REGISTER), align=4)


def _arithmetic(name: str, *symbols: Any) -> None:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        return getattr(builder, name)(a, b, flags=_FAST)

    operation = _operation(_lanes, 2)(emit)

    def choose(a, b):  # type: ignore[no-untyped-def]  # numba wants both signatures alike.
        return (lambda a, b: operation(a, b)) if a == b == _lanes else None

    for symbol in symbols:
        overload(symbol, jit_options={"forceinline": True})(choose)


_arithmetic("fadd", operator.add, operator.iadd)
_arithmetic("fsub", operator.sub, operator.isub)
_arithmetic("fmul", operator.mul, operator.imul)
_arithmetic("fdiv", operator.truediv, operator.itruediv)
