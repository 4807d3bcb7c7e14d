"""Rows and prototypes rounded to bytes, and their scores, for processors that multiply bytes.

A word holds four columns. VNNI adds their products into one 32-bit sum. AVX2 adds them into two
16-bit sums, which may wrap on the way: the values are scaled so that, by Cauchy–Schwarz, the true
sums over a stretch of words fit.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from phonotope.arrays import Array, Floats
from phonotope.kernels.blocks import aligned
from phonotope.kernels.compiler import inlined, kernel
from phonotope.kernels.lanes import (
    LANES,
    WIDTH,
    fma,
    load,
    maximum,
    minimum,
    splat,
    splat_at,
    sqrt,
    store,
)
from phonotope.kernels.vector_ir import FEATURES, INT, INTS, VECTOR, call, lanes, operation, shuffle

_VNNI = "+avx512vnni" in FEATURES
AVAILABLE = _VNNI or (WIDTH == 8 and "+avx2" in FEATURES)
MAX_COLUMNS = 60_000 if _VNNI else 4096
ROWS = 4
"""Rows that meet LANES prototypes at once."""

# The instructions take rows as unsigned, so they get _TOP too much. AVX2's must not saturate.
_TOP = 127 if _VNNI else 90
_SUMS, _STRETCH = (1, MAX_COLUMNS) if _VNNI else (2, 16)
"""Sums to a lane, and words to a stretch."""
_LONGEST = np.inf if _VNNI else 178.0
"""Of the columns that go into one sum. Rounding adds up to 2.9, and 181² is below 2¹⁵."""


@kernel
def _round_book(
    prototypes: Floats, centre: Floats, firsts: Array, bytes_: Array, halves: Floats
) -> tuple[float, float]:
    count, d = prototypes.shape
    step, farthest = np.float32(1e-17), np.float32(0)
    for unit in range(count):
        low = high = np.float32(0)
        for j in range(d):
            value = prototypes[unit, j] - centre[j]
            if j % (4 * _STRETCH) == 0:
                low = high = np.float32(0)
            low, high = (low + value * value, high) if j % 4 < 2 else (low, high + value * value)
            step = max(step, abs(value) / np.float32(_TOP))
            if j + 1 == d or (j + 1) % (4 * _STRETCH) == 0:
                step = max(step, np.sqrt(max(low, high)) / np.float32(_LONGEST))
    for unit in range(len(halves) * LANES):
        group, lane, squares, moved = unit // LANES, unit % LANES, 0, np.float32(0)
        for j in range(d if unit < count else 0):
            value, stretch = prototypes[unit, j] - centre[j], j // 4 // _STRETCH
            rounded = int(np.rint(value / step))
            bytes_[group, 2 + stretch + j // 4, 4 * lane + j % 4] = rounded
            own = _SUMS * lane + j % 4 * _SUMS // 4
            firsts[group, 1 + stretch * (1 + _STRETCH), own] -= _TOP * rounded
            squares += rounded * rounded
            moved += (value - np.float32(rounded) * step) ** 2
        halves[group, 0, lane] = squares * (np.float64(step) ** 2 / 2) if unit < count else np.inf
        farthest = max(farthest, moved)
    return float(step), float(np.sqrt(farthest))


def byte_book(prototypes: Floats, centre: Floats) -> tuple[Floats, float, float]:
    """Centred prototypes as bytes, the size of one step, and the farthest that rounding moved any.

    Each group of LANES holds half their squared lengths, then for each stretch the sums' first
    values and its words.
    """
    groups, words = -(-len(prototypes) // LANES), -(-len(centre) // 4)
    depth = 1 + -(-words // _STRETCH) + words
    book = aligned(groups * depth * LANES).reshape(groups, depth, LANES)
    return book, *_round_book(
        prototypes, centre, book.view(f"i{4 // _SUMS}"), book.view("i1"), book
    )


# In these operations, a vector's lanes hold the bits of integers.


def _by_register(builder: Any, name: str, result: int, *operands: tuple[Any, int]) -> Any:
    """An x86 instruction on each register of the vectors; the numbers are bits to an element."""

    def kind(bits: int) -> Any:
        return ir.VectorType(ir.IntType(bits), WIDTH * 32 // bits)

    def piece(vector: Any, bits: int, at: int) -> Any:
        whole = builder.bitcast(vector, INTS)
        return builder.bitcast(shuffle(builder, whole, whole, [*range(at, at + WIDTH)]), kind(bits))

    shape = ir.FunctionType(kind(result), [kind(bits) for _, bits in operands])
    function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.x86.{name}")
    parts = [
        builder.call(function, [piece(*each, at) for each in operands])
        for at in range(0, LANES, WIDTH)
    ]
    while len(parts) > 1:
        both = list(range(2 * parts[0].type.count))
        parts = [shuffle(builder, a, b, both) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


@operation(lanes, 1)
def _rint(builder: Any, values: Any) -> Any:
    return call(builder, "rint", values)


@operation(lanes, 2)
def _push_byte(builder: Any, words: Any, whole: Any) -> Any:
    """Shift the words down a byte, and put a whole number plus _TOP on top."""
    top = builder.add(builder.fptosi(whole, INTS), ir.Constant(INTS, _TOP))
    top = builder.shl(top, ir.Constant(INTS, 24))
    rest = builder.lshr(builder.bitcast(words, INTS), ir.Constant(INTS, 8))
    return builder.bitcast(builder.or_(top, rest), VECTOR)


@operation(lanes, 3)
def _add_products(builder: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    """To each lane's sums, add the products of its four pairs of bytes."""
    if _VNNI:
        operands = ((each, 32) for each in (sums, unsigned, signed))
        return builder.bitcast(_by_register(builder, "avx512.vpdpbusd.512", 32, *operands), VECTOR)
    pairs = _by_register(builder, "avx2.pmadd.ub.sw", 16, (unsigned, 8), (signed, 8))
    return builder.bitcast(builder.add(builder.bitcast(sums, pairs.type), pairs), VECTOR)


@operation(lanes, 1)
def _as_floats(builder: Any, sums: Any) -> Any:
    if not _VNNI:
        ones = ir.Constant(ir.VectorType(INT, LANES), 0x10001)
        sums = _by_register(builder, "avx2.pmadd.wd", 32, (sums, 16), (ones, 16))
    return builder.sitofp(builder.bitcast(sums, INTS), VECTOR)


@inlined
def round_rows(block: Floats, words: Floats, steps: Floats, lengths: Floats, moved: Floats) -> None:
    """Each row as bytes on its own scale, with its squared length and how far it moved."""
    zero = splat(0.0)
    top, longest = splat(1e-30), zero
    for first in range(0, len(words), _STRETCH * LANES):
        low = high = zero
        for at in range(4 * first, 4 * min(len(words), first + _STRETCH * LANES), 4 * LANES):
            a, b = load(block, at), load(block, at + LANES)
            c, d = load(block, at + 2 * LANES), load(block, at + 3 * LANES)
            a, b, c, d = a * a, b * b, c * c, d * d
            top = maximum(maximum(maximum(a, b), maximum(c, d)), top)
            low, high = low + (a + b), high + (c + d)
        longest = maximum(maximum(low, high), longest)
    step = maximum(sqrt(longest) * splat(1 / _LONGEST), sqrt(top) / splat(_TOP))
    inverse, squares, errors = splat(1.0) / step, zero, zero
    for at in range(0, len(words), LANES):
        word = zero
        for byte in range(4):
            # Only a row with NaN, which is no integer, meets these bounds.
            values = load(block, 4 * at + byte * LANES)
            whole = _rint(minimum(maximum(values * inverse, splat(-_TOP)), splat(_TOP)))
            error = values - whole * step
            squares, errors = fma(whole, whole, squares), fma(error, error, errors)
            word = _push_byte(word, whole)
        store(words, at, word)
    store(steps, 0, step)
    store(lengths, 0, squares * step * step)
    store(moved, 0, sqrt(errors))


@inlined
def score(
    words: Floats, lane: int, steps: Floats, book: Floats, step: float, scores: Floats
) -> None:
    """|w|²/2 - x·w between four rounded rows, from `lane` on, and every rounded prototype."""
    groups, depth = book.shape[:2]
    size, scale, count = groups * LANES, splat(-step), len(words) // LANES
    for group in range(groups):
        at = group * depth * LANES
        p = q = r = s = load(book, at)
        for first in range(0, count, _STRETCH):
            at += LANES
            a = b = c = d = load(book, at)
            for word in range(first, min(count, first + _STRETCH)):
                at += LANES
                weights, row = load(book, at), word * LANES + lane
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
