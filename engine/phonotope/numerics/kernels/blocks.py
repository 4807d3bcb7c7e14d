"""Blocks of LANES rows, transposed so that each column of the data is one SIMD vector."""

from typing import Any

import numpy as np

from phonotope.base.arrays import Floats, Ints
from phonotope.numerics.kernels.compiler import inlined, kernel
from phonotope.numerics.kernels.lanes import (
    LANES,
    WIDTH,
    fma,
    load,
    prefetch,
    splat,
    splat_at,
    store,
    transpose_tile,
)

TILE = 6
"""Weight vectors scored against a block at once, each with its own accumulator."""


@kernel
def from_cache_line(padded: Floats) -> Floats:
    """A view of all but 16 of the float32 values, which starts on a cache line.

    A SIMD vector that straddles two cache lines loads at half speed.
    """
    skip = (64 - np.intp(padded.ctypes.data) % 64) % 64 // 4
    return padded[skip : skip + len(padded) - 16]


@kernel
def aligned(count: int) -> Floats:
    """float32 zeros that start on a cache line."""
    return from_cache_line(np.zeros(count + 16, np.float32))


@kernel
def load_block(X: Floats, starts: Ints, centre: Floats, block: Floats, norms: Floats) -> None:
    """Fill `block` (d * LANES) with rows minus `centre`, and `norms` with their squared lengths.

    `starts` (intp) holds each lane's row number times d. Repeat a row to fill the last block.
    """
    d = X.shape[1]
    if d >= WIDTH:
        for column in range(0, d, WIDTH):
            transpose_tile(X, starts, min(column, d - WIDTH), block)
    else:
        flat = X.reshape(-1)
        for lane in range(LANES):
            for j in range(d):
                block[j * LANES + lane] = flat[starts[lane] + j]
    squares = splat(0.0)
    for j in range(d):
        values = load(block, j * LANES) - splat_at(centre, j)
        store(block, j * LANES, values)
        squares = fma(values, values, squares)
    store(norms, 0, squares)


@inlined
def load_rows(
    X: Floats, first: int, starts: Ints, centre: Floats, block: Floats, norms: Floats
) -> int:
    """`load_block` for the rows from `first` on; returns how many there are."""
    count = min(LANES, len(X) - first)
    for lane in range(LANES):
        starts[lane] = X.shape[1] * (first + min(lane, count - 1))
    load_block(X, starts, centre, block, norms)
    return count


@inlined
def load_selected(
    X: Floats,
    rows: Ints,
    selected: Ints,
    first: int,
    starts: Ints,
    centre: Floats,
    block: Floats,
    norms: Floats,
) -> None:
    """`load_block` for `rows[selected[first:]]`, or with no `rows` for `selected[first:]`."""
    d, last = X.shape[1], len(selected) - 1
    for lane in range(LANES):
        index = selected[min(first + lane, last)]
        starts[lane] = d * (rows[index] if len(rows) else index)
    load_block(X, starts, centre, block, norms)


@inlined
def prefetch_selected(X: Floats, rows: Ints, selected: Ints, at: int) -> None:
    """Prefetch the start of the row for `selected[at]`, which the next block will need."""
    index = selected[min(at, len(selected) - 1)]
    start = X.shape[1] * (rows[index] if len(rows) else index)
    for offset in range(0, min(X.shape[1] + 15, 64), 16):
        prefetch(X, start + offset)


@inlined
def prefetch_row(X: Floats, row: int) -> None:
    """Ask for the whole of a row that is needed soon."""
    for offset in range(0, X.shape[1] + 15, 16):
        prefetch(X, X.shape[1] * row + offset)


def tiled(weights: Floats, bias: Floats, padding: float | Floats = np.inf) -> Floats:
    """(k, d) weights and k biases as (tiles, 1 + d, TILE), the layout that `tile_scores` reads.

    The last tile is filled up with vectors that score `padding`.
    """
    count, d = weights.shape
    rows = np.zeros((-(-count // TILE) * TILE, 1 + d), dtype=np.float32)
    rows[:count, 0], rows[count:, 0], rows[:count, 1:] = bias, padding, weights
    return np.ascontiguousarray(rows.reshape(-1, TILE, 1 + d).transpose(0, 2, 1))


@inlined
def tile_scores(block: Floats, tiles: Floats, tile: int) -> Any:
    """Six vectors: bias + row · weights, for each row of the block and each weight of a tile."""
    return leading_scores(block, tiles, tile, tiles.shape[1] - 1)


@inlined
def leading_scores(block: Floats, tiles: Floats, tile: int, columns: int) -> Any:
    """`tile_scores` for weights that are zero beyond their first `columns`."""
    at = tile * tiles.shape[1] * TILE
    a, b, c = splat_at(tiles, at), splat_at(tiles, at + 1), splat_at(tiles, at + 2)
    d, e, f = splat_at(tiles, at + 3), splat_at(tiles, at + 4), splat_at(tiles, at + 5)
    for j in range(columns):
        at += TILE
        x = load(block, j * LANES)
        a = fma(x, splat_at(tiles, at), a)
        b = fma(x, splat_at(tiles, at + 1), b)
        c = fma(x, splat_at(tiles, at + 2), c)
        d = fma(x, splat_at(tiles, at + 3), d)
        e = fma(x, splat_at(tiles, at + 4), e)
        f = fma(x, splat_at(tiles, at + 5), f)
    return a, b, c, d, e, f
