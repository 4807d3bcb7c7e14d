"""Blocks of LANES rows in 16 bits, scored against every prototype with no branch.

The score |w|²/2 - x·w is the dot product of (x, c) with (-w, |w|²/2c), for any constant c. A row's
scale cannot change its winner, and all prototypes share one scale, so winners are found among the
32-bit integer dot products themselves. A 32-bit word holds two columns; arrays are float32 for
storage, and in the operations below a vector's lanes hold the bits of integers.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.cpython.unsafe.numbers import trailing_zeros

from phonotope.base.arrays import Floats, Ints
from phonotope.numerics.kernels.blocks import TILE, aligned, load_rows, prefetch_row, tiled
from phonotope.numerics.kernels.compiler import inlined, kernel
from phonotope.numerics.kernels.lanes import (
    LANES,
    fma,
    load,
    mask_less,
    maximum,
    minimum,
    prefetch,
    rint,
    splat,
    splat_at,
    sqrt,
    store,
)
from phonotope.numerics.kernels.vector_ir import (
    INTS,
    VECTOR,
    by_register,
    greater_integer,
    lanes,
    lesser_integer,
    operation,
)
from phonotope.numerics.search.int16 import NORMS, add_products
from phonotope.numerics.search.nearest import squared_distance

_MAX_NORM, _MAX_CODE = NORMS
_LARGEST_SCORE = np.int32(2**31 - 1).view(np.float32).reshape(1)


class Codebook(NamedTuple):
    """Prototypes in 16 bits."""

    tiles: Floats
    """(tiles, 1 + words, TILE): each prototype's index, then its words."""
    index_mask: int
    """The lowest bits of a score, which are replaced by the prototype's index."""
    diameter: float
    """At least the distance between any two prototypes, in quantisation steps."""
    error: float
    """The most that the prototypes' rounding and their indices can add to a gap between scores."""


def word_count(columns: int) -> int:
    """32-bit words in a row with its constant."""
    return columns // 2 + 1


def quantise_codebook(prototypes: Floats, centre: Floats, constant: float) -> Codebook:
    """(k, d) prototypes, for rows that were quantised with this (d,) `centre` and `constant`."""
    count, d = prototypes.shape
    weights = np.zeros((count, 2 * word_count(d)))
    gaps = np.subtract(centre, prototypes, out=weights[:, :d], dtype=np.float64)
    weights[:, d] = np.vecdot(gaps, gaps) / (2 * constant)
    weights -= weights.mean(axis=0)  # This moves all scores of a row alike.
    radius = np.sqrt(np.vecdot(weights, weights).max())
    step = max(radius / _MAX_NORM, np.abs(weights).max() / _MAX_CODE) or 1
    weights /= step
    codes = np.rint(weights)
    weights -= codes
    # The rows' norms, with their own rounding, stay under 1.01 * _MAX_NORM.
    rounding = 2 * 1.01 * _MAX_NORM * (np.sqrt(np.vecdot(weights, weights).max()) + 0.01)
    index_mask = (1 << count.bit_length()) - 1
    indices = np.arange(count, dtype=np.int32).view(np.float32)
    tiles = tiled(codes.astype(np.int16).view(np.float32), indices, _LARGEST_SCORE)
    # Scores are compared as float32, which rounds each by up to 64.
    return Codebook(tiles, index_mask, float(2 * radius / step), float(rounding + index_mask + 512))


@operation(lanes, 2)
def _pack_pair(builder: Any, low: Any, high: Any) -> Any:
    """Two whole numbers of 16 bits in each word."""
    low = builder.and_(builder.fptosi(low, INTS), ir.Constant(INTS, 0xFFFF))
    high = builder.shl(builder.fptosi(high, INTS), ir.Constant(INTS, 16))
    return builder.bitcast(builder.or_(low, high), VECTOR)


@kernel
def quantise_blocks(
    X: Floats, start: int, stop: int, centre: Floats, constant: float, blocks: Floats
) -> None:
    """Quantise the rows from `start`, a multiple of LANES, to `stop`.

    `blocks` is (blocks, 1 + words, LANES): the norm of each row's rounding error in quantisation
    steps, then its words.
    """
    d, depth = X.shape[1], blocks.shape[1]
    block, norms, starts = aligned(2 * depth * LANES), aligned(LANES), np.empty(LANES, np.intp)
    store(block, d * LANES, splat(constant))
    for first in range(start, stop, LANES):
        load_rows(X, first, starts, centre, block, norms)
        peak = errors = splat(0.0)
        for j in range(d + 1):
            values = load(block, j * LANES)
            peak = maximum(values * values, peak)
        norm = sqrt(load(norms, 0) + splat(constant * constant))
        scale = minimum(splat(_MAX_NORM) / norm, splat(_MAX_CODE) / sqrt(peak))
        for word in range(depth - 1):
            low = load(block, 2 * word * LANES) * scale
            high = load(block, (2 * word + 1) * LANES) * scale
            store(blocks, first * depth + (1 + word) * LANES, _pack_pair(rint(low), rint(high)))
            low, high = low - rint(low), high - rint(high)
            errors = fma(low, low, fma(high, high, errors))
        # A little more, for float32's own rounding in centring and scaling.
        store(blocks, first * depth, sqrt(errors) + splat(0.02))


@operation(lanes, 3)
def _add_products(builder: Any, sums: Any, a: Any, b: Any) -> Any:
    return by_register(builder, partial(add_products, builder), sums, a, b)


def _on_integers(combine: Any) -> Any:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        result = combine(builder, builder.bitcast(a, INTS), builder.bitcast(b, INTS))
        return builder.bitcast(result, VECTOR)

    return operation(lanes, 2)(emit)


_lesser, _greater = _on_integers(lesser_integer), _on_integers(greater_integer)
_and, _or = _on_integers(ir.IRBuilder.and_), _on_integers(ir.IRBuilder.or_)


@operation(lanes, 1)
def _as_floats(builder: Any, scores: Any) -> Any:
    return builder.sitofp(builder.bitcast(scores, INTS), VECTOR)


@inlined
def _keep_best(score: Any, index: Any, score_mask: Any, lowest: Any) -> Any:
    """`lowest` holds the three lowest scores so far, in order."""
    score, (best, second, third) = _or(_and(score, score_mask), index), lowest
    return (
        _lesser(score, best),
        _lesser(_greater(score, best), second),
        _lesser(_greater(score, second), third),
    )


@inlined
def _three_lowest(blocks: Floats, first: int, tiles: Floats, score_mask: Any) -> Any:
    """The lowest scores of the block that starts at the row `first`, each with its index."""
    depth, none = blocks.shape[1], splat_at(_LARGEST_SCORE, 0)
    lowest, ahead = (none, none, none), (first + LANES) * depth
    lines = -(-depth * LANES // 16 // len(tiles))
    for tile in range(len(tiles)):
        for line in range(lines):
            prefetch(blocks, ahead + 16 * (tile * lines + line))
        a = b = c = d = e = f = splat(0.0)
        top = tile * depth * TILE
        for word in range(1, depth):
            x, at = load(blocks, first * depth + word * LANES), top + word * TILE
            a = _add_products(a, x, splat_at(tiles, at))
            b = _add_products(b, x, splat_at(tiles, at + 1))
            c = _add_products(c, x, splat_at(tiles, at + 2))
            d = _add_products(d, x, splat_at(tiles, at + 3))
            e = _add_products(e, x, splat_at(tiles, at + 4))
            f = _add_products(f, x, splat_at(tiles, at + 5))
        lowest = _keep_best(a, splat_at(tiles, top), score_mask, lowest)
        lowest = _keep_best(b, splat_at(tiles, top + 1), score_mask, lowest)
        lowest = _keep_best(c, splat_at(tiles, top + 2), score_mask, lowest)
        lowest = _keep_best(d, splat_at(tiles, top + 3), score_mask, lowest)
        lowest = _keep_best(e, splat_at(tiles, top + 4), score_mask, lowest)
        lowest = _keep_best(f, splat_at(tiles, top + 5), score_mask, lowest)
    return lowest


@kernel
def search_blocks(
    X: Floats,
    blocks: Floats,
    start: int,
    stop: int,
    prototypes: Floats,
    tiles: Floats,
    index_mask: int,
    diameter: float,
    error: float,
    units: Ints,
    undecided: Ints,
) -> int:
    """Find the winners of the rows from `start`, a multiple of LANES, to `stop`.

    Where two scores lie within the rounding errors, both prototypes are measured exactly. Rows
    with three such scores are left undecided, and their count is returned.

    X:          (n, d) IN, the rows.
    blocks:     IN, the same rows from `quantise_blocks`.
    prototypes: (k, d) IN. `tiles`, `index_mask`, `diameter` and `error` are their `Codebook`.
    units:      (n, rounded up to whole blocks,) int32 OUT, the winners.
    undecided:  (stop - start,) OUT, the rows that are left undecided.
    """
    masks = np.array([index_mask, ~index_mask], np.int32).view(np.float32)
    runners_up, count = np.empty(stop - start + LANES, np.int32), 0
    close, close_count = np.empty(stop - start, np.intp), 0
    for first in range(start, stop, LANES):
        best, second, third = _three_lowest(blocks, first, tiles, splat_at(masks, 1))
        store(units, first, _and(best, splat_at(masks, 0)))
        store(runners_up, first - start, _and(second, splat_at(masks, 0)))
        limit = fma(load(blocks, first * blocks.shape[1]), splat(diameter), splat(error))
        two = mask_less(_as_floats(second) - _as_floats(best), limit)
        three = mask_less(_as_floats(third) - _as_floats(best), limit)
        while two:
            lane = trailing_zeros(two)
            row, two = first + np.intp(lane), two & (two - np.uint64(1))
            if row < stop and (three >> lane) & np.uint64(1):
                undecided[count], count = row, count + 1
            elif row < stop and runners_up[row - start] < len(prototypes):
                close[close_count], close_count = row, close_count + 1
    for at in range(close_count):
        prefetch_row(X, close[min(at + 4, close_count - 1)])
        row = close[at]
        pair = units[row], runners_up[row - start]
        low, high = min(pair), max(pair)
        nearer = squared_distance(X, row, prototypes, high) < squared_distance(
            X, row, prototypes, low
        )
        units[row] = high if nearer else low
    return count
