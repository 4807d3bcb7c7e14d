"""The search's first pass on processors that multiply bytes four times as fast as floats.

Rows and prototypes are rounded to bytes. Rounding moves each by a known distance, so by the
triangle inequality only a few prototypes can be the nearest, and those are measured in float32.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros

from phonotope.arrays import Array, Floats, Ints
from phonotope.kernels.blocks import aligned, load_places, prefetch_place
from phonotope.kernels.compiler import inlined, kernel
from phonotope.kernels.lanes import (
    LANES,
    WIDTH,
    fma,
    least,
    load,
    mask_less,
    maximum,
    minimum,
    splat,
    splat_at,
    sqrt,
    squared_gap,
    store,
    where_less,
)
from phonotope.kernels.online import closest_among
from phonotope.kernels.vector_ir import (
    HAS_BYTE_PRODUCTS,
    INT,
    INTS,
    VECTOR,
    call,
    lanes,
    operation,
    shuffle,
)

_ROWS = 4
"""Rows that meet LANES prototypes at once."""
_FEWEST_VALUES, _FEWEST_ROWS = 3500, 1024


def worth_screening(rows: int, prototypes: Floats) -> bool:
    count, d = prototypes.shape
    large = count >= 48 and d >= WIDTH and count * d >= _FEWEST_VALUES and rows >= _FEWEST_ROWS
    return HAS_BYTE_PRODUCTS and large and d < 60_000  # Beyond, a sum could overflow.


@kernel
def _round_book(
    prototypes: Floats, centre: Floats, book: Array, bytes_: Array, halves: Floats
) -> tuple[float, float]:
    count, d = prototypes.shape
    top, farthest = np.float32(1e-15), np.float32(0)
    for unit in range(count):
        for j in range(d):
            top = max(top, abs(prototypes[unit, j] - centre[j]))
    step = top / np.float32(127)
    for unit in range(len(book) * LANES):
        group, lane, squares, whole, moved = unit // LANES, unit % LANES, 0, 0, np.float32(0)
        for j in range(d if unit < count else 0):
            value = prototypes[unit, j] - centre[j]
            rounded = int(np.rint(value / step))
            bytes_[group, 2 + j // 4, 4 * lane + j % 4] = rounded
            squares, whole = squares + rounded * rounded, whole + rounded
            moved += (value - np.float32(rounded) * step) ** 2
        halves[group, 0, lane] = squares * (np.float64(step) ** 2 / 2) if unit < count else np.inf
        # The instruction takes rows as unsigned bytes, 128 too high.
        book[group, 1, lane], farthest = -128 * whole, max(farthest, moved)
    return float(step), float(np.sqrt(farthest))


def byte_book(prototypes: Floats, centre: Floats) -> tuple[Array, float, float]:
    """Centred prototypes as bytes, the size of one step, and the farthest that rounding moved any.

    Each group of LANES holds half their squared lengths, the start of their sums, then four
    columns to a word.
    """
    groups, depth = -(-len(prototypes) // LANES), 2 + -(-len(centre) // 4)
    halves = aligned(groups * depth * LANES).reshape(groups, depth, LANES)
    book = halves.view(np.int32)
    return book, *_round_book(prototypes, centre, book, halves.view(np.int8), halves)


# In these operations, a vector's lanes hold the bits of 32-bit integers.


@operation(lanes, 1)
def _rint(builder: Any, values: Any) -> Any:
    return call(builder, "rint", values)


@operation(lanes, 2)
def _push_byte(builder: Any, words: Any, whole: Any) -> Any:
    """Shift the words down a byte, and put a whole number plus 128 on top."""
    top = builder.add(builder.fptosi(whole, INTS), ir.Constant(INTS, 128))
    top = builder.shl(top, ir.Constant(INTS, 24))
    rest = builder.lshr(builder.bitcast(words, INTS), ir.Constant(INTS, 8))
    return builder.bitcast(builder.or_(top, rest), VECTOR)


@operation(lanes, 3)
def _add_products(builder: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    """To each sum, add the products of its lane's four pairs of bytes."""
    register = ir.VectorType(INT, 16)
    shape = ir.FunctionType(register, [register] * 3)
    function = cgutils.get_or_insert_function(builder.module, shape, "llvm.x86.avx512.vpdpbusd.512")
    vectors = [builder.bitcast(each, INTS) for each in (sums, unsigned, signed)]
    parts = [
        builder.call(function, [shuffle(builder, v, v, list(range(at, at + 16))) for v in vectors])
        for at in range(0, LANES, 16)
    ]
    while len(parts) > 1:
        both = list(range(2 * parts[0].type.count))
        parts = [shuffle(builder, a, b, both) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return builder.bitcast(parts[0], VECTOR)


@operation(lanes, 1)
def _as_floats(builder: Any, sums: Any) -> Any:
    return builder.sitofp(builder.bitcast(sums, INTS), VECTOR)


@inlined
def _round_rows(
    block: Floats, words: Floats, steps: Floats, lengths: Floats, moved: Floats
) -> None:
    """Each row as bytes on its own scale, with its squared length and how far it moved."""
    top, zero = splat(1e-15), splat(0.0)
    for at in range(0, len(block), LANES):
        top = maximum(maximum(load(block, at), zero - load(block, at)), top)
    step, inverse, squares, errors = top / splat(127.0), splat(127.0) / top, zero, zero
    for at in range(0, len(words), LANES):
        word = zero
        for byte in range(4):
            values = load(block, 4 * at + byte * LANES)
            whole = _rint(maximum(values * inverse, splat(-127.0)))  # NaN is no integer.
            error = values - whole * step
            squares, errors = fma(whole, whole, squares), fma(error, error, errors)
            word = _push_byte(word, whole)
        store(words, at, word)
    store(steps, 0, step)
    store(lengths, 0, squares * step * step)
    store(moved, 0, sqrt(errors))


@inlined
def _score(
    words: Floats, lane: int, steps: Floats, book: Array, step: float, scores: Floats
) -> None:
    """|w|²/2 - x·w between four rounded rows, from `lane` on, and every rounded prototype."""
    groups, depth = book.shape[:2]
    size, scale = groups * LANES, splat(-step)
    for group in range(groups):
        at = group * depth * LANES
        a = b = c = d = load(book, at + LANES)
        for word in range(depth - 2):
            weights, row = load(book, at + (2 + word) * LANES), word * LANES + lane
            a = _add_products(a, splat_at(words, row), weights)
            b = _add_products(b, splat_at(words, row + 1), weights)
            c = _add_products(c, splat_at(words, row + 2), weights)
            d = _add_products(d, splat_at(words, row + 3), weights)
        halves, at = load(book, at), group * LANES
        store(scores, at, fma(_as_floats(a), splat_at(steps, lane) * scale, halves))
        store(scores, at + size, fma(_as_floats(b), splat_at(steps, lane + 1) * scale, halves))
        store(scores, at + 2 * size, fma(_as_floats(c), splat_at(steps, lane + 2) * scale, halves))
        store(scores, at + 3 * size, fma(_as_floats(d), splat_at(steps, lane + 3) * scale, halves))


@kernel
def screen(
    X: Floats,
    rows: Ints,
    places: Ints,
    prototypes: Floats,
    centre: Floats,
    book: Array,
    step: float,
    book_moved: float,
    units: Ints,
    distances: Floats,
    margins: Floats,
) -> int:
    """Settle what rows it can. The others' places move to the front; their count is returned."""
    d, groups = X.shape[1], len(book)
    size, depth = groups * LANES, book.shape[1] - 2
    block, words, scores = aligned(4 * depth * LANES), aligned(depth * LANES), aligned(_ROWS * size)
    steps, lengths, moved = aligned(LANES), aligned(LANES), aligned(LANES)
    starts, masks = np.empty(LANES, np.intp), np.empty(groups + 1, np.uint64)
    marked, winners = np.empty(groups + 1, np.intp), np.empty(_ROWS, np.intp)
    bests, patience = np.empty(_ROWS, np.float32), 4 + size // 24
    close, left, rivals = np.float32(1 + 6e-8 * (8 + d / 8)), 0, 0
    for first in range(0, len(places), LANES):
        if rivals > patience * (first + LANES):
            # The prototypes are too crowded for bytes to tell apart.
            for at in range(first, len(places)):
                places[left] = places[at]
                left += 1
            break
        load_places(X, rows, places, first, starts, centre, block, lengths)
        _round_rows(block, words, steps, lengths, moved)
        count = min(LANES, len(places) - first)
        for base in range(0, count, _ROWS):
            _score(words, base, steps, book, step, scores)
            for k in range(_ROWS):
                prefetch_place(X, rows, places, first + LANES + base + k)
                winners[k] = min(closest_among(scores, k * size, size), len(prototypes) - 1)
            for k in range(_ROWS):
                bests[k] = squared_gap(X, starts[base + k], prototypes, winners[k] * d, d)
            for k in range(min(_ROWS, count - base)):
                lane, winner, best = base + k, winners[k], bests[k]
                doubt = (moved[lane] + np.float32(book_moved)) * np.float32(1.01)
                rounding = np.float32(1e-5) * (lengths[lane] + best)
                limit = splat(
                    ((np.sqrt(best) + doubt) ** 2 - lengths[lane] + rounding) * np.float32(0.5)
                )
                rest, found = splat(np.inf), 0
                for group in range(groups):
                    values = load(scores, k * size + group * LANES)
                    rest = where_less(values, limit, rest, minimum(values, rest))
                    own = np.uint64(group == winner // LANES) << np.uint64(winner % LANES)
                    masks[found], marked[found] = mask_less(values, limit) & ~own, group * LANES
                    found += masks[found] != 0
                beyond = np.sqrt(
                    max(lengths[lane] + np.float32(2) * least(rest) - rounding, np.float32(0))
                )
                second = np.float32(np.inf)
                for at in range(found):
                    mask = masks[at]
                    while mask:
                        unit = marked[at] + np.intp(trailing_zeros(mask))
                        mask &= mask - np.uint64(1)
                        distance = squared_gap(X, starts[lane], prototypes, unit * d, d)
                        winner = unit if distance < best else winner
                        best, second = min(best, distance), min(second, max(best, distance))
                        rivals += 1
                place = places[first + lane]
                if second > best * close:
                    units[place], distances[place] = winner, best
                    margins[place] = min(second / close, max(beyond - doubt, np.float32(0)) ** 2)
                else:  # A tie, or a missing value.
                    places[left] = place
                    left += 1
                    rivals += patience
    return left
