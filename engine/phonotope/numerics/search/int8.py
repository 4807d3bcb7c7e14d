"""Rows and prototypes quantised to 8 bits, and their scores by integer dot products.

A 32-bit word holds four columns. VNNI's `vpdpbusd` and ARM's `sdot` add their four products to one
32-bit accumulator in each lane. AVX2 adds them in pairs to two 16-bit accumulators, which may wrap
on the way. Its values are therefore scaled so that, by Cauchy–Schwarz, the true sum over a run of
words fits in 16 bits.
"""

from typing import Any

import numpy as np
from llvmlite import ir

from phonotope.base.arrays import Array, Floats
from phonotope.numerics.kernels.blocks import aligned
from phonotope.numerics.kernels.compiler import inlined, kernel
from phonotope.numerics.kernels.lanes import (
    LANES,
    WIDTH,
    fma,
    load,
    maximum,
    minimum,
    rint,
    splat,
    splat_at,
    sqrt,
    store,
)
from phonotope.numerics.kernels.vector_ir import (
    BYTES,
    FEATURES,
    HALVES,
    HAS_ARM_DOT_PRODUCT,
    INTS,
    VECTOR,
    WORDS,
    by_register,
    call_native,
    lanes,
    operation,
)

_VNNI = "+avx512vnni" in FEATURES
_SUMS_IN_32_BITS = _VNNI or HAS_ARM_DOT_PRODUCT
AVAILABLE = _SUMS_IN_32_BITS or (WIDTH == 8 and "+avx2" in FEATURES)
MAX_COLUMNS = 60_000 if _SUMS_IN_32_BITS else 4096
ROWS = 4
"""Rows scored against LANES prototypes at once."""

_MAX_CODE = 127 if _SUMS_IN_32_BITS else 90
"""The largest quantised magnitude. On AVX2, the sum of two products must not saturate 16 bits."""
_ROW_OFFSET = 0 if HAS_ARM_DOT_PRODUCT else _MAX_CODE
"""Added to the rows' codes, because x86 multiplies unsigned bytes by signed ones."""
_ACCUMULATORS = 1 if _SUMS_IN_32_BITS else 2
"""Integer accumulators in each 32-bit lane."""
_RUN_WORDS = MAX_COLUMNS if _SUMS_IN_32_BITS else 16
"""Words that are accumulated in integers before the sums are converted to float32."""
_MAX_NORM = np.inf if _SUMS_IN_32_BITS else 178.0
"""The largest Euclidean norm, in steps, of the columns that feed one accumulator in one run.
Rounding adds up to 2.9, and 181² is below 2¹⁵."""
_CLIP_FACTOR, _CLIP_QUANTILE = 2.5, 0.75
"""Values are clipped at this multiple of that quantile of the prototypes' largest magnitudes. A few
of an encoder's frames are a hundred times as large as the rest, and would take all the steps."""


@kernel
def _quantise_prototypes(
    prototypes: Floats, initial_sums: Array, bytes_: Array, half_lengths: Floats
) -> tuple[float, float]:
    """Write the centred (k, d) prototypes in the layout of `quantise_codebook`.

    The other arguments (OUT) are views of one zeroed array as accumulators, bytes and floats.
    Returns the quantisation step, and the largest distance by which rounding moved a prototype.
    """
    count, d = prototypes.shape
    step, largest_error = np.float32(1e-17), np.float32(0)
    for unit in range(count):
        low = high = np.float32(0)
        for j in range(d):
            value = prototypes[unit, j]
            if j % (4 * _RUN_WORDS) == 0:
                low = high = np.float32(0)
            low, high = (low + value * value, high) if j % 4 < 2 else (low, high + value * value)
            step = max(step, abs(value) / np.float32(_MAX_CODE))
            if j + 1 == d or (j + 1) % (4 * _RUN_WORDS) == 0:
                step = max(step, np.sqrt(max(low, high)) / np.float32(_MAX_NORM))
    for unit in range(len(half_lengths) * LANES):
        group, lane, squares, residual = unit // LANES, unit % LANES, 0, np.float32(0)
        for j in range(d if unit < count else 0):
            value, run = prototypes[unit, j], j // 4 // _RUN_WORDS
            rounded = int(np.rint(value / step))
            bytes_[group, 2 + run + j // 4, 4 * lane + j % 4] = rounded
            accumulator = _ACCUMULATORS * lane + j % 4 * _ACCUMULATORS // 4
            initial_sums[group, 1 + run * (1 + _RUN_WORDS), accumulator] -= _ROW_OFFSET * rounded
            squares += rounded * rounded
            residual += (value - np.float32(rounded) * step) ** 2
        half_lengths[group, 0, lane] = (
            squares * (np.float64(step) ** 2 / 2) if unit < count else np.inf
        )
        largest_error = max(largest_error, residual)
    return float(step), float(np.sqrt(largest_error))


def quantise_codebook(prototypes: Floats, centre: Floats) -> tuple[Floats, float, float, float]:
    """Centred prototypes in 8 bits, the step, the largest error of any, and where they are clipped.

    Each group of LANES prototypes holds half their squared lengths, then for each run of words
    the accumulators' initial values and the words.
    """
    groups, words = -(-len(prototypes) // LANES), -(-len(centre) // 4)
    depth = 1 + -(-words // _RUN_WORDS) + words
    codes = aligned(groups * depth * LANES).reshape(groups, depth, LANES)
    centred = prototypes - centre
    peaks = np.sort(np.abs(centred).max(axis=1))
    limit = _CLIP_FACTOR * peaks[int(_CLIP_QUANTILE * len(peaks))]
    if peaks[-1] > 2 * limit:  # Clipping loosens the bounds, so it must at least halve the step.
        centred.clip(-limit, limit, out=centred)
    else:
        limit = np.inf
    step, error = _quantise_prototypes(
        centred, codes.view(f"i{4 // _ACCUMULATORS}"), codes.view("i1"), codes
    )
    return codes, step, error, float(limit)


# In these operations, a vector's lanes hold the bits of integers.


@operation(lanes, 2)
def _push_byte(builder: Any, words: Any, whole: Any) -> Any:
    """Shift the words down a byte, and put a whole number plus _ROW_OFFSET on top."""
    top = builder.add(builder.fptosi(whole, INTS), ir.Constant(INTS, _ROW_OFFSET))
    top = builder.shl(top, ir.Constant(INTS, 24))
    rest = builder.lshr(builder.bitcast(words, INTS), ir.Constant(INTS, 8))
    return builder.bitcast(builder.or_(top, rest), VECTOR)


@operation(lanes, 3)
def _add_products(builder: Any, sums: Any, row_words: Any, prototype_words: Any) -> Any:
    """To each lane's sums, add the products of its four pairs of bytes."""

    def add(total: Any, a: Any, b: Any) -> Any:
        if _VNNI:
            return call_native(builder, "x86.avx512.vpdpbusd.512", WORDS, total, a, b)
        bytes_ = (builder.bitcast(words, BYTES) for words in (a, b))
        if HAS_ARM_DOT_PRODUCT:
            return call_native(builder, "aarch64.neon.sdot.v4i32.v16i8", WORDS, total, *bytes_)
        pairs = call_native(builder, "x86.avx2.pmadd.ub.sw", HALVES, *bytes_)
        return builder.add(builder.bitcast(total, HALVES), pairs)

    return by_register(builder, add, sums, row_words, prototype_words)


@operation(lanes, 1)
def _as_floats(builder: Any, sums: Any) -> Any:
    def add_halves(total: Any) -> Any:
        halves = builder.bitcast(total, HALVES)
        return call_native(builder, "x86.avx2.pmadd.wd", WORDS, halves, ir.Constant(HALVES, 1))

    words = sums if _SUMS_IN_32_BITS else by_register(builder, add_halves, sums)
    return builder.sitofp(builder.bitcast(words, INTS), VECTOR)


@inlined
def quantise_rows(
    block: Floats, words: Floats, steps: Floats, lengths: Floats, residual: Floats
) -> None:
    """Quantise the LANES rows of a transposed block, each with a step of its own.

    block:    (4 * words * LANES,) IN, the centred rows.
    words:    (words * LANES,) OUT, their bytes.
    steps:    (LANES,) OUT, each row's quantisation step.
    lengths:  (LANES,) OUT, the squared length of each quantised row.
    residual: (LANES,) OUT, the distance by which rounding moved each row.
    """
    zero = splat(0.0)
    top, longest = splat(1e-30), zero
    for first in range(0, len(words), _RUN_WORDS * LANES):
        low = high = zero
        for at in range(4 * first, 4 * min(len(words), first + _RUN_WORDS * LANES), 4 * LANES):
            a, b = load(block, at), load(block, at + LANES)
            c, d = load(block, at + 2 * LANES), load(block, at + 3 * LANES)
            a, b, c, d = a * a, b * b, c * c, d * d
            top = maximum(maximum(maximum(a, b), maximum(c, d)), top)
            low, high = low + (a + b), high + (c + d)
        longest = maximum(maximum(low, high), longest)
    step = maximum(sqrt(longest) * splat(1 / _MAX_NORM), sqrt(top) / splat(_MAX_CODE))
    inverse, squares, errors = splat(1.0) / step, zero, zero
    for at in range(0, len(words), LANES):
        word = zero
        for byte in range(4):
            # Only a row with NaN, which is no integer, meets these bounds.
            values = load(block, 4 * at + byte * LANES)
            whole = rint(minimum(maximum(values * inverse, splat(-_MAX_CODE)), splat(_MAX_CODE)))
            error = values - whole * step
            squares, errors = fma(whole, whole, squares), fma(error, error, errors)
            word = _push_byte(word, whole)
        store(words, at, word)
    store(steps, 0, step)
    store(lengths, 0, squares * step * step)
    store(residual, 0, sqrt(errors))


@inlined
def score(
    words: Floats, lane: int, steps: Floats, codes: Floats, step: float, scores: Floats
) -> None:
    """|w|²/2 - x·w between four rounded rows, from `lane` on, and every rounded prototype.

    `words` and `steps` come from `quantise_rows`, and `codes` and `step` from `quantise_codebook`.
    `scores` (OUT) is flat, (ROWS, groups * LANES).
    """
    groups, depth = codes.shape[:2]
    size, scale, count = groups * LANES, splat(-step), len(words) // LANES
    for group in range(groups):
        at = group * depth * LANES
        p = q = r = s = load(codes, at)
        for first in range(0, count, _RUN_WORDS):
            at += LANES
            a = b = c = d = load(codes, at)
            for word in range(first, min(count, first + _RUN_WORDS)):
                at += LANES
                weights, row = load(codes, at), word * LANES + lane
                a = _add_products(a, splat_at(words, row), weights)
                b = _add_products(b, splat_at(words, row + 1), weights)
                c = _add_products(c, splat_at(words, row + 2), weights)
                d = _add_products(d, splat_at(words, row + 3), weights)
            p = fma(_as_floats(a), splat_at(steps, lane) * scale, p)
            q = fma(_as_floats(b), splat_at(steps, lane + 1) * scale, q)
            r = fma(_as_floats(c), splat_at(steps, lane + 2) * scale, r)
            s = fma(_as_floats(d), splat_at(steps, lane + 3) * scale, s)
        store(scores, group * LANES, p)
        store(scores, group * LANES + size, q)
        store(scores, group * LANES + 2 * size, r)
        store(scores, group * LANES + 3 * size, s)
