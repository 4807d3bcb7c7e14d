"""The k-means++ start, in its greedy form: of six rows drawn, the most useful is taken.

Arthur and Vassilvitskii, "k-means++: the advantages of careful seeding" (SODA 2007).
"""

from typing import Any

import numpy as np

from phonotope.base.arrays import Floats, Ints, frozen, sample_evenly
from phonotope.numerics.kernels.blocks import TILE, aligned, load_block, tile_scores
from phonotope.numerics.kernels.compiler import inlined, kernel
from phonotope.numerics.kernels.lanes import LANES, load, maximum, minimum, splat, store, total

_MAX_WORK = 4e8  # Multiply-adds; beyond, the start is drawn from a sample.
_ROWS_PER_CENTRE = 16


@inlined
def _trial_potential(score: Any, norms: Any, nearest: Any, trials: Floats, index: int) -> Any:
    """Store a block's squared distances to the nearest centre if a trial joined, and sum them."""
    distances = minimum(maximum(score + norms, splat(0.0)), nearest)
    store(trials, index, distances)
    return total(distances)


@kernel
def _draw(X: Floats, rows: Ints, centre: Floats, draws: Floats, chosen: Ints) -> None:
    """Fill `chosen` from `rows`, using the (centres, TILE) uniform random numbers `draws`."""
    d = X.shape[1]
    count = -(-len(rows) // LANES)
    size = count * LANES
    blocks = aligned(size * d).reshape(count, -1)
    norms = aligned(size).reshape(count, -1)
    starts = np.empty(LANES, np.intp)
    for block in range(count):
        for lane in range(LANES):
            starts[lane] = d * rows[min(block * LANES + lane, len(rows) - 1)]
        load_block(X, starts, centre, blocks[block], norms[block])
    nearest, trials = aligned(size), aligned(TILE * size)
    for index in range(len(rows)):
        nearest[index] = 1e37
    potentials = np.zeros((TILE, count))
    tile = np.zeros((1, d + 1, TILE), np.float32)
    picks = np.zeros(TILE, np.intp)
    best = 0
    potential = 0.0
    for draw in range(len(chosen)):
        for trial in range(TILE):
            index = int(draws[draw, trial if draw else 0] * len(rows))
            if potential > 0:
                wanted = draws[draw, trial] * potential
                block = 0
                while block < count - 1 and wanted >= potentials[best, block]:
                    wanted, block = wanted - potentials[best, block], block + 1
                index = block * LANES
                while index < min(len(rows), (block + 1) * LANES) - 1 and wanted >= nearest[index]:
                    wanted, index = wanted - nearest[index], index + 1
            picks[trial], tile[0, 0, trial] = index, norms[index // LANES, index % LANES]
            for j in range(d):
                tile[0, 1 + j, trial] = -2 * (X[rows[index], j] - centre[j])
        for block in range(count):
            at = block * LANES
            scores = tile_scores(blocks[block], tile, 0)
            lengths = load(norms, at)
            old = load(nearest, at)
            for trial in range(TILE):
                potentials[trial, block] = _trial_potential(
                    scores[trial], lengths, old, trials, trial * size + at
                )
        potential = np.inf
        for trial in range(TILE):
            remaining = 0.0
            for block in range(count):
                remaining += potentials[trial, block]
            if remaining < potential:
                best, potential = trial, remaining
        for at in range(0, size, LANES):
            store(nearest, at, load(trials, best * size + at))
        chosen[draw] = rows[picks[best]]


def plusplus_start(X: Floats, count: int, rng: np.random.Generator) -> Floats:
    """`count` complete rows, each drawn in proportion to its squared distance from the rest."""
    affordable = int(_MAX_WORK / (TILE * count * X.shape[1]))
    rows = sample_evenly(len(X), max(_ROWS_PER_CENTRE * count, 2048, min(affordable, 200_000)))
    centre = X[rows[sample_evenly(len(rows), 256)]].mean(axis=0, dtype=np.float32)
    chosen = np.empty(count, dtype=np.intp)
    _draw(frozen(X), rows.astype(np.intp), centre, rng.random((count, TILE)), chosen)
    return X[chosen]
