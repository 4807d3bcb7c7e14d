"""Rows and prototypes quantised to 16 bits, and their distances by integer dot products.

On x86, one instruction multiplies twice as many 16-bit values as float32 ones. On ARM it multiplies
as many, and only half of the memory is read. Every vector is scaled to the same norm, so that no
dot product overflows 32 bits and its error is about 0.01% of its norm, however unequal the columns
are. A 32-bit word holds two columns; arrays are float32 for storage.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from phonotope.base.arrays import Array, Floats, Ints
from phonotope.numerics.kernels.blocks import aligned
from phonotope.numerics.kernels.compiler import inlined, kernel
from phonotope.numerics.kernels.vector_ir import (
    FEATURES,
    HALVES,
    INT,
    IS_ARM,
    REGISTER,
    WIDTH,
    WORDS,
    address,
    call,
    call_native,
    greater_integer,
    lesser_integer,
    operation,
    repeat,
    shuffle,
)

FASTER_THAN_FLOATS = ("+avx512bw" if WIDTH == 16 else "+avx2") in FEATURES
AVAILABLE = FASTER_THAN_FLOATS or IS_ARM
GROUP = 2 * WIDTH
"""Prototypes that are scored together: one in each lane of two registers."""
ROWS = 4 if IS_ARM else WIDTH // 2
"""Rows scored against a group at once. Their accumulators take half of the registers."""
SQUARES = 3 * WIDTH
"""Where the squared distances start in the `results` of `nearest_in_group`."""
HEADER = 2
"""Values before a vector's words: its quantisation step and its squared norm."""
CANCELLATION = 1e-6
"""The float32 error of |x|² - 2 x·w + |w|², as a fraction of |x|², beside a relative error."""
MIN_NORM = 1e-15
"""Shorter vectors are scaled as if they had this norm."""

NORMS = 46_000.0, 32_000.0
"""A vector's norm in steps: just under the root of 2³¹, or less if a value would pass 2¹⁵."""
_PADDING_NORM = 1e38  # The squared norm of the padding in the last group.
_SUMS = ir.VectorType(INT, 2 * WIDTH) if IS_ARM else WORDS
"""The accumulator of `add_products`. ARM keeps the two columns of a word apart until the end."""


@inlined
def quantise(
    X: Floats, row: int, centre: Floats, codes: Array, at: int
) -> tuple[float, float, float]:
    """Put X[row] - centre in the int16 row `codes[at]`, after its header.

    Returns the step, the squared norm of the quantised vector, and the norm of its error.
    """
    squares = np.float32(0)
    for j in range(len(centre)):
        squares += (X[row, j] - centre[j]) ** 2
    step, errors, norm = np.float32(0), np.float32(0), np.int32(0)
    for steps in NORMS:
        step = np.float32(max(np.sqrt(squares), MIN_NORM) / steps)
        inverse, errors = np.float32(1) / step, np.float32(0)
        norm, peak = np.int32(0), np.int32(0)
        for j in range(len(centre)):
            value = (X[row, j] - centre[j]) * inverse
            rounded = np.rint(value)
            code = np.int32(rounded)
            codes[at, np.uintp(2 * HEADER + j)] = code
            errors += (value - rounded) ** 2
            norm, peak = np.int32(norm + code * code), max(peak, np.int32(abs(code)))
        if peak < 2**15:
            break
    return float(step), norm * np.float64(step) ** 2, float(np.sqrt(errors) * step)


@kernel
def _pack_groups(
    prototypes: Floats, members: Ints, centre: Floats, groups: Array
) -> tuple[float, float]:
    """Write `groups` (OUT, as int32) and return the errors, as `quantise_groups` describes."""
    record = np.zeros((1, groups.shape[1]), np.int32)
    codes, header = record.view(np.int16), record.view(np.float32)
    absolute, relative = 0.0, 0.0
    for slot in range(len(groups) * GROUP):
        if slot < len(members):
            step, squares, error = quantise(prototypes, members[slot], centre, codes, 0)
            norm = max(np.sqrt(squares), MIN_NORM)
            error += 4e-7 * norm  # float32's own rounding, in centring and scaling.
            absolute, relative = max(absolute, error), max(relative, error / norm)
        else:
            step, squares = 0.0, _PADDING_NORM
        header[0, 0], header[0, 1] = step, squares
        for word in range(groups.shape[1]):
            groups[slot // GROUP, word, slot % GROUP] = record[0, word]
    return absolute, relative


def record_size(columns: int) -> int:
    """32-bit values in a quantised vector, with its header."""
    return HEADER + -(-columns // 2)


def quantise_groups(
    prototypes: Floats, members: Ints, centre: Floats
) -> tuple[Floats, float, float]:
    """`prototypes[members] - centre` as (groups, record, GROUP).

    With it come the largest error of any prototype, and the largest relative to its own norm.
    """
    shape = -(-len(members) // GROUP), record_size(len(centre)), GROUP
    groups = aligned(shape[0] * shape[1] * GROUP).reshape(shape)
    return groups, *_pack_groups(prototypes, members, centre, groups.view(np.int32))


def add_products(builder: Any, sums: Any, a: Any, b: Any) -> Any:
    """To the accumulator `sums`, add the products of the 16-bit values in two registers."""
    if "+avx512vnni" in FEATURES:
        return call_native(builder, "x86.avx512.vpdpwssd.512", WORDS, sums, a, b)
    halves = [builder.bitcast(words, HALVES) for words in (a, b)]
    if IS_ARM:  # LLVM compiles this to `smlal`.
        return builder.add(sums, builder.mul(*(builder.sext(half, _SUMS) for half in halves)))
    name = "x86.avx512.pmaddw.d.512" if WIDTH == 16 else "x86.avx2.pmadd.wd"
    return builder.add(sums, call_native(builder, name, WORDS, *halves))


def _dot_products(builder: Any, sums: Any) -> Any:
    """The accumulator of `add_products` as one register, with a prototype in each lane."""
    if not IS_ARM:
        return sums
    even, odd = (shuffle(builder, sums, sums, [*range(first, 2 * WIDTH, 2)]) for first in (0, 1))
    return builder.add(even, odd)


def _two_lowest(builder: Any, pairs: list[tuple[Any, Any]]) -> tuple[Any, Any]:
    """From each row's lanewise (lowest, second lowest) registers, those over all of its lanes.

    Each round halves the lanes that a row takes and joins two registers, so row i ends in lane i.
    """
    lanes = WIDTH
    while lanes > 1:
        lanes //= 2
        halves = [[i for i in range(2 * WIDTH) if i // lanes % 2 == side] for side in (0, 1)]
        joined = []
        for a, b in zip(pairs[::2], pairs[1::2] or pairs, strict=True):
            low, high = (shuffle(builder, a[0], b[0], half) for half in halves)
            seconds = lesser_integer(
                builder, *(shuffle(builder, a[1], b[1], half) for half in halves)
            )
            second = lesser_integer(builder, greater_integer(builder, low, high), seconds)
            joined.append((lesser_integer(builder, low, high), second))
        pairs = joined
    return pairs[0]


@operation(types.none, 6)
def nearest_in_group(
    builder: Any, records: Any, rows: Any, groups: Any, group: Any, size: Any, results: Any
) -> None:
    """Measure the ROWS quantised rows `records[rows[i]]` against one of the `groups`.

    `size` is the `record_size`. For row i, `results` (OUT) gets the least distance at i, the second
    least at WIDTH + i, and the nearest prototype's index within the group at 2 * WIDTH + i. The
    row's GROUP squared distances follow from SQUARES + i * GROUP.
    """
    index = size.type
    starts = [builder.mul(builder.load(builder.gep(rows, [index(i)])), size) for i in range(ROWS)]
    first = builder.mul(group, size)

    def of_group(word: Any, kind: Any) -> list[Any]:
        offset = builder.mul(builder.add(first, word), index(GROUP))
        offsets = (offset, builder.add(offset, index(WIDTH)))
        return [builder.load(address(builder, groups, at, kind), align=4) for at in offsets]

    def of_row(start: Any, word: Any, kind: Any) -> Any:
        value = builder.load(address(builder, records, builder.add(start, word), kind.element))
        return repeat(builder, value, kind)

    nothing = ir.Constant(_SUMS, 0)
    sums = [[cgutils.alloca_once_value(builder, nothing) for _ in range(2)] for _ in starts]
    with cgutils.for_range_slice(builder, index(HEADER), size, index(1)) as (word, _):
        weights = of_group(word, WORDS)
        for start, row_sums in zip(starts, sums, strict=True):
            values = of_row(start, word, WORDS)
            for total, weight in zip(row_sums, weights, strict=True):
                builder.store(add_products(builder, builder.load(total), values, weight), total)

    steps, norms, pairs = of_group(index(0), REGISTER), of_group(index(1), REGISTER), []
    steps = [builder.fmul(step, ir.Constant(REGISTER, -2.0)) for step in steps]
    for i, (start, row_sums) in enumerate(zip(starts, sums, strict=True)):
        step, norm = (of_row(start, index(word), REGISTER) for word in range(HEADER))
        tagged = []
        for half in range(2):
            products = _dot_products(builder, builder.load(row_sums[half]))
            dots = builder.fmul(builder.sitofp(products, REGISTER), steps[half])
            squares = call(builder, "fmuladd", dots, step, builder.fadd(norms[half], norm))
            offset = index(SQUARES + i * GROUP + half * WIDTH)
            builder.store(squares, address(builder, results, offset, REGISTER), align=4)
            # The index rides in the mantissa's lowest bits, so that one minimum finds both.
            # Positive floats rank as their bits do, and negative ones all stand for zero.
            bits = builder.and_(builder.bitcast(squares, WORDS), ir.Constant(WORDS, -GROUP))
            tags = ir.Constant(WORDS, list(range(half * WIDTH, (half + 1) * WIDTH)))
            tagged.append(builder.or_(bits, tags))
        pairs.append((lesser_integer(builder, *tagged), greater_integer(builder, *tagged)))
    best, second = _two_lowest(builder, pairs)
    tags = builder.and_(best, ir.Constant(WORDS, GROUP - 1))
    clipped = (greater_integer(builder, bits, ir.Constant(WORDS, 0)) for bits in (best, second))
    roots = [call(builder, "sqrt", builder.bitcast(bits, REGISTER)) for bits in clipped]
    for at, values in enumerate([*roots, builder.sitofp(tags, REGISTER)]):
        builder.store(values, address(builder, results, index(at * WIDTH), REGISTER), align=4)
