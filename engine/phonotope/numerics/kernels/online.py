"""The search for one row at a time, for rules that move prototypes after every sample.

Here a `codebook` has one prototype in each SIMD lane, as (groups, d, LANES): unit u is
`codebook[u // LANES, :, u % LANES]`. Missing values are left out of distances and of moves.
"""

import numpy as np

from phonotope.base.arrays import Floats
from phonotope.numerics.kernels.blocks import aligned
from phonotope.numerics.kernels.compiler import inlined
from phonotope.numerics.kernels.lanes import (
    LANES,
    fma,
    least,
    load,
    minimum,
    splat,
    splat_at,
    store,
    where_less,
)

_PADDING = 1e18  # Beyond any accepted value, so that the lanes past the last unit never win.
LANE_NUMBERS = np.arange(LANES, dtype=np.float32)


def to_lanes(prototypes: Floats) -> Floats:
    """(count, d) prototypes as an aligned (groups, d, LANES) array."""
    count, d = prototypes.shape
    groups = -(-count // LANES)
    padded = np.full((groups * LANES, d), _PADDING, dtype=np.float32)
    padded[:count] = prototypes
    codebook = aligned(padded.size).reshape(groups, d, LANES)
    codebook[:] = padded.reshape(groups, LANES, d).transpose(0, 2, 1)
    return codebook


def from_lanes(codebook: Floats, count: int) -> Floats:
    """A new (count, d) array of the prototypes."""
    return codebook.transpose(0, 2, 1).reshape(-1, codebook.shape[1])[:count].copy()


@inlined
def measure(codebook: Floats, X: Floats, row: int, distances: Floats) -> None:
    """Fill `distances` (groups * LANES, from `aligned`) with the row's squared distances."""
    groups, d = codebook.shape[:2]
    for group in range(groups):
        squares = splat(0.0)
        for j in range(d):
            if X[row, j] == X[row, j]:
                gap = load(codebook, (group * d + j) * LANES) - splat_at(X, row * d + j)
                squares = fma(gap, gap, squares)
        store(distances, group * LANES, squares)


@inlined
def closest(distances: Floats) -> int:
    """The first index of the least distance. Set that one to infinity to get the runner-up."""
    best, first, here = load(distances, 0), splat(0.0), splat(0.0)
    for at in range(LANES, len(distances), LANES):
        values, here = load(distances, at), here + splat(LANES)
        first = where_less(values, best, here, first)
        best = minimum(values, best)
    indices = first + load(LANE_NUMBERS, 0)
    return int(least(where_less(splat(least(best)), best, splat(np.inf), indices)))


@inlined
def move(codebook: Floats, unit: int, X: Floats, row: int, rate: float) -> None:
    """Move one prototype towards the row by `rate` times their gap; away if it is negative."""
    group, lane, fraction = unit // LANES, unit % LANES, np.float32(rate)
    for j in range(codebook.shape[1]):
        if X[row, j] == X[row, j]:
            codebook[group, j, lane] += fraction * (X[row, j] - codebook[group, j, lane])
