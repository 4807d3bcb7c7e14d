"""The k nearest of many stored rows.

The float32 scores of `nearest` rule out most rows; the plain formula ranks the rest.
"""

import numpy as np

from phonotope.base.arrays import Floats, Ints, frozen
from phonotope.numerics.kernels.blocks import TILE, aligned, load_rows, tile_scores, tiled
from phonotope.numerics.kernels.compiler import inlined, kernel
from phonotope.numerics.kernels.lanes import LANES, least, load, minimum, store
from phonotope.numerics.kernels.threads import chunks, in_parallel


@inlined
def _insert_if_nearer(
    X: Floats, row: int, stored: Floats, other: int, neighbours: Ints, distances: Floats
) -> None:
    distance = np.float32(0)
    for j in range(X.shape[1]):
        distance += (X[row, j] - stored[other, j]) ** 2
    index = neighbours.shape[1] - 1
    if distance < distances[row, index]:
        while index and distance < distances[row, index - 1]:
            distances[row, index] = distances[row, index - 1]
            neighbours[row, index] = neighbours[row, index - 1]
            index -= 1
        distances[row, index], neighbours[row, index] = distance, other


@kernel
def _collect(
    X: Floats,
    stored: Floats,
    centre: Floats,
    tiles: Floats,
    rounding: float,
    neighbours: Ints,
    distances: Floats,
) -> None:
    """Keep the nearest `stored` rows (m, d) of each row of X (n, d), in order.

    centre, tiles: IN, the stored rows' mean, and their `tiled` weights around it.
    neighbours:    (n, k) OUT, indices of stored rows.
    distances:     (n, k) IN/OUT, their squared distances, which start at infinity.
    """
    d = X.shape[1]
    block, norms = aligned(d * LANES), aligned(LANES)
    scores, thresholds, starts = aligned(TILE * LANES), aligned(LANES), np.empty(LANES, np.intp)
    for first in range(0, len(X), LANES):
        count = load_rows(X, first, starts, centre, block, norms)
        for lane in range(LANES):
            thresholds[lane] = 1e38 if lane < count else -1e38
        for tile in range(len(tiles)):
            a, b, c, e, f, g = six = tile_scores(block, tiles, tile)
            best = minimum(minimum(minimum(a, b), minimum(c, e)), minimum(f, g))
            if least(best - load(thresholds, 0)) > 0:
                continue
            for index in range(TILE):
                store(scores, index * LANES, six[index])
            for index in range(min(TILE, len(stored) - tile * TILE)):
                if least(load(scores, index * LANES) - load(thresholds, 0)) > 0:
                    continue
                for lane in range(count):
                    if scores[index * LANES + lane] <= thresholds[lane]:
                        _insert_if_nearer(
                            X, first + lane, stored, tile * TILE + index, neighbours, distances
                        )
                        threshold = (distances[first + lane, -1] - norms[lane] * (1 - rounding)) / 2
                        thresholds[lane] = min(threshold, 1e38)


def k_nearest(X: Floats, stored: Floats, k: int) -> tuple[Ints, Floats]:
    """(n, k) indices of the nearest `stored` rows, nearest first, and their squared distances.

    With fewer than `k` stored rows, all are given. No value may be missing.
    Of equally near rows, the first comes first.
    """
    X, stored = frozen(X), frozen(stored)
    centre = stored.mean(axis=0)
    centred = stored - centre
    # Both lengths are taken a little short, so that rounding never hides a neighbour.
    rounding = 4e-7 * (4 + 2 * float(np.sqrt(X.shape[1])))
    tiles = tiled(-centred, np.einsum("ij,ij->i", centred, centred) * ((1 - rounding) / 2))
    neighbours = np.zeros((len(X), min(k, len(stored))), dtype=np.int32)
    distances = np.full(neighbours.shape, np.inf, dtype=np.float32)

    def collect(a: int, b: int) -> None:
        _collect(X[a:b], stored, centre, tiles, rounding, neighbours[a:b], distances[a:b])

    in_parallel(collect, chunks(len(X), tiles.size))
    return neighbours, distances
