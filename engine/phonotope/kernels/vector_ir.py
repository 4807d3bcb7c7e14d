"""The numba type behind `lanes`, and the pieces from which its operations are written in LLVM."""

from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

FEATURES = config.CPU_FEATURES
if FEATURES is None:
    FEATURES = binding.get_host_cpu_features().flatten()

WIDTH = 16 if "+avx512f" in FEATURES else 8 if "+avx" in FEATURES else 4
"""Values in one register."""
LANES = 64 if WIDTH == 16 else 16
"""Six such vectors and their operands fill AVX-512's 32 registers, AVX2's 16 or NEON's 32."""

FLOAT, INT = ir.FloatType(), ir.IntType(32)
VECTOR, INTS = ir.VectorType(FLOAT, LANES), ir.VectorType(INT, LANES)
REGISTER = ir.VectorType(FLOAT, WIDTH)


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name=f"lanes{LANES}")


class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, VECTOR)


register_model(_Lanes)(_LanesModel)
lanes = _Lanes()


def operation(result: Any, count: int) -> Callable[[Callable[..., Any]], Any]:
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
            lambda _, a, b, c, d, e: (result(a, b, c, d, e), generate),
        )[count - 1]
        typer.__name__, typer.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(typer)

    return make


def address(builder: Any, data: Any, place: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(data, [place]), kind.as_pointer())


def shuffle(builder: Any, a: Any, b: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(INT, len(order)), order))


def repeat(builder: Any, value: Any, kind: Any) -> Any:
    single = builder.insert_element(ir.Constant(kind, None), value, INT(0))
    return shuffle(builder, single, single, [0] * kind.count)


def call(builder: Any, name: str, *values: Any) -> Any:
    kind = values[0].type
    shape = ir.FunctionType(kind, [kind] * len(values))
    function = cgutils.get_or_insert_function(
        builder.module, shape, f"llvm.{name}.v{kind.count}f32"
    )
    return builder.call(function, values)


def fold(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while (half := vector.type.count // 2) > 0:
        low = shuffle(builder, vector, vector, list(range(half)))
        vector = combine(low, shuffle(builder, vector, vector, list(range(half, 2 * half))))
    return builder.extract_element(vector, INT(0))


def lesser(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)
