"""The numba type behind `lanes`, and the pieces from which its operations are written in LLVM."""

import platform
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, register_model

# numba's own list, since it masks AVX when told to and on some virtual machines.
FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
_CPU_NAME = config.CPU_NAME or binding.get_host_cpu_name()

IS_ARM = platform.machine().lower() in ("aarch64", "arm64")

_DOT_PRODUCT_OF_BYTES = """
declare i32 @llvm.vector.reduce.add.v16i32(<16 x i32>)
define i32 @sum(<16 x i8> %bytes) {
    %words = sext <16 x i8> %bytes to <16 x i32>
    %squares = mul <16 x i32> %words, %words
    %sum = call i32 @llvm.vector.reduce.add.v16i32(<16 x i32> %squares)
    ret i32 %sum
}
"""


def compiles_to_sdot(cpu_name: str, features: str) -> bool:
    """Whether LLVM uses `sdot` on that ARM processor. Where it does not, asking for it would abort.

    LLVM leaves `+dotprod` out of the features that it detects, and infers it from the name.
    """
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_default_triple().create_target_machine(cpu_name, features)
    return "sdot" in machine.emit_assembly(binding.parse_assembly(_DOT_PRODUCT_OF_BYTES))


HAS_ARM_DOT_PRODUCT = IS_ARM and compiles_to_sdot(_CPU_NAME, FEATURES)

WIDTH = 16 if "+avx512f" in FEATURES else 8 if "+avx" in FEATURES else 4
"""float32 values in one SIMD register."""
LANES = 64 if WIDTH == 16 else 16
"""Values in one `lanes` vector, which spans several registers. Six accumulators of this size and
their operands fill the 32 registers of AVX-512 or NEON, or the 16 of AVX2."""

FLOAT, INT = ir.FloatType(), ir.IntType(32)
VECTOR, INTS = ir.VectorType(FLOAT, LANES), ir.VectorType(INT, LANES)
REGISTER = ir.VectorType(FLOAT, WIDTH)
WORDS, HALVES, BYTES = (ir.VectorType(ir.IntType(bits), WIDTH * 32 // bits) for bits in (32, 16, 8))
"""One register of integers."""


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name=f"lanes{LANES}")


class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, VECTOR)


register_model(_Lanes)(_LanesModel)
lanes = _Lanes()


def operation(
    result: Any, count: int, *, doubles: bool = False
) -> Callable[[Callable[..., Any]], Any]:
    """Make `emit(builder, *arguments)` callable in kernels.

    Arrays arrive as data pointers, and float64 numbers as float32 unless `doubles` is set.
    """

    def make(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            def lowered(value: Any, kind: Any) -> Any:
                if isinstance(kind, types.Array):
                    return context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Number) and not (doubles and kind == types.float64):
                    wanted = types.intp if isinstance(kind, types.Integer) else types.float32
                    return context.cast(builder, value, kind, wanted)
                return value

            emitted = emit(builder, *map(lowered, values, signature.args))
            return context.get_dummy_value() if emitted is None else emitted

        # numba reads the number of arguments from the typing function's own signature.
        typer: Any = (
            lambda _, a: (result(a), generate),
            lambda _, a, b: (result(a, b), generate),
            lambda _, a, b, c: (result(a, b, c), generate),
            lambda _, a, b, c, d: (result(a, b, c, d), generate),
            lambda _, a, b, c, d, e: (result(a, b, c, d, e), generate),
            lambda _, a, b, c, d, e, f: (result(a, b, c, d, e, f), generate),
        )[count - 1]
        typer.__name__, typer.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(typer)

    return make


def address(builder: Any, data: Any, offset: Any, kind: Any) -> Any:
    """A pointer to a value of type `kind` at a flat offset into an array."""
    return builder.bitcast(builder.gep(data, [offset]), kind.as_pointer())


def _masked(builder: Any, name: str, kind: Any, result: Any, *values: Any) -> Any:
    shape = ir.FunctionType(result, [value.type for value in values])
    name = f"llvm.masked.{name}.v{kind.count}{kind.element.intrinsic_name}.p0"
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), values)


def masked_load(builder: Any, mask: Any, pointer: Any, kind: Any) -> Any:
    """A vector of type `kind`, with zeros where `mask` is false. That memory is not touched."""
    return _masked(builder, "load", kind, kind, pointer, INT(4), mask, ir.Constant(kind, None))


def masked_store(builder: Any, mask: Any, vector: Any, pointer: Any) -> None:
    _masked(builder, "store", vector.type, ir.VoidType(), vector, pointer, INT(4), mask)


def shuffle(builder: Any, a: Any, b: Any, order: list[int]) -> Any:
    """The lanes of `a` and then `b`, picked in that order."""
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(INT, len(order)), order))


def repeat(builder: Any, value: Any, kind: Any) -> Any:
    """Broadcast a scalar to a vector of type `kind`."""
    single = builder.insert_element(ir.Constant(kind, None), value, INT(0))
    return shuffle(builder, single, single, [0] * kind.count)


def call(builder: Any, name: str, *values: Any) -> Any:
    """The LLVM intrinsic of that name, on float32 vectors."""
    kind = values[0].type
    shape = ir.FunctionType(kind, [kind] * len(values))
    function = cgutils.get_or_insert_function(
        builder.module, shape, f"llvm.{name}.v{kind.count}f32"
    )
    return builder.call(function, values)


def fold(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    """Reduce a vector's lanes to one scalar, by combining its halves."""
    while (half := vector.type.count // 2) > 0:
        low = shuffle(builder, vector, vector, list(range(half)))
        vector = combine(low, shuffle(builder, vector, vector, list(range(half, 2 * half))))
    return builder.extract_element(vector, INT(0))


def call_native(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """One processor's intrinsic, such as "x86.avx2.pmadd.wd", which returns the type `result`."""
    shape = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}")
    return builder.call(function, values)


def by_register(builder: Any, operate: Callable[..., Any], *vectors: Any) -> Any:
    """Apply `operate` to each register of `lanes` vectors, taken as WORDS, and join the results."""
    wholes = [builder.bitcast(vector, INTS) for vector in vectors]
    parts = []
    for at in range(0, LANES, WIDTH):
        registers = (shuffle(builder, whole, whole, [*range(at, at + WIDTH)]) for whole in wholes)
        parts.append(builder.bitcast(operate(*registers), WORDS))
    while len(parts) > 1:
        both = list(range(2 * parts[0].type.count))
        parts = [shuffle(builder, a, b, both) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return builder.bitcast(parts[0], VECTOR)


def lesser_integer(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.icmp_signed("<", a, b), a, b)


def greater_integer(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.icmp_signed(">", a, b), a, b)


def lesser(builder: Any, a: Any, b: Any) -> Any:
    """The lanewise minimum; `b` where either is NaN."""
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)
