"""The one nearest-prototype search.

Rows are scored in float32 as |w|²/2 - x·w around the prototypes' mean, with no distance matrix.
A row whose best scores lie within rounding error of each other, or which has a missing value, is
decided by the plain float64 formula, so the winner is always the true one. Where the processor
has 8-bit dot products, `screen` decides most rows first.
"""

from typing import Any, NamedTuple

import numpy as np

from phonotope.base.arrays import Floats, Ints, frozen
from phonotope.errors import InputError
from phonotope.numerics.kernels.blocks import (
    TILE,
    aligned,
    load_selected,
    prefetch_selected,
    tile_scores,
    tiled,
)
from phonotope.numerics.kernels.compiler import inlined, kernel
from phonotope.numerics.kernels.lanes import (
    LANES,
    WIDTH,
    load,
    maximum,
    minimum,
    splat,
    squared_gap,
    store,
    where_less,
)
from phonotope.numerics.kernels.threads import chunks, in_parallel
from phonotope.numerics.search.int8 import quantise_codebook
from phonotope.numerics.search.screen import screen, worth_screening

_EVERY_ROW = frozen(np.empty(0), np.intp)
_NO_RUNNERS_UP = np.empty(0, dtype=np.int32)


class Nearest(NamedTuple):
    """Each array has one value for each row searched."""

    units: Ints
    distances: Floats
    """Squared, over the values that are present."""
    margins: Floats
    """A lower bound on the squared distance to every other prototype."""
    runner_up: Ints | None
    """The winner again where there is one prototype."""

    @classmethod
    def empty(cls, count: int, runner_up: bool = False) -> "Nearest":
        units, second = np.empty(count, np.int32), np.empty(count, np.int32) if runner_up else None
        return cls(units, np.empty(count, np.float32), np.empty(count, np.float32), second)


@inlined
def _keep_best(score: Any, unit: int, best: Any, second: Any, winner: Any) -> Any:
    winner = where_less(score, best, splat(np.float32(unit)), winner)
    return minimum(score, best), minimum(maximum(score, best), second), winner


@kernel
def _scan(block: Floats, tiles: Floats, lowest_scores: Floats) -> None:
    """Score a transposed block of rows against the `tiled` prototypes.

    `lowest_scores` (OUT) gets LANES values each of the lowest score, the second, and the winner.
    """
    best, second, winner = splat(np.inf), splat(np.inf), splat(0.0)
    for tile in range(len(tiles)):
        a, b, c, d, e, f = tile_scores(block, tiles, tile)
        unit = tile * TILE
        best, second, winner = _keep_best(a, unit, best, second, winner)
        best, second, winner = _keep_best(b, unit + 1, best, second, winner)
        best, second, winner = _keep_best(c, unit + 2, best, second, winner)
        best, second, winner = _keep_best(d, unit + 3, best, second, winner)
        best, second, winner = _keep_best(e, unit + 4, best, second, winner)
        best, second, winner = _keep_best(f, unit + 5, best, second, winner)
    store(lowest_scores, 0, best)
    store(lowest_scores, LANES, second)
    store(lowest_scores, 2 * LANES, winner)


@kernel
def _scan_two(block: Floats, tiles: Floats, lowest_scores: Floats, scores: Floats) -> None:
    """As `_scan`, followed by the runner-up and the third score. `scores` is scratch space."""
    best, second, third = splat(np.inf), splat(np.inf), splat(np.inf)
    winner, runner_up = splat(0.0), splat(0.0)
    for tile in range(len(tiles)):
        a, b, c, d, e, f = tile_scores(block, tiles, tile)
        store(scores, 0, a)
        store(scores, LANES, b)
        store(scores, 2 * LANES, c)
        store(scores, 3 * LANES, d)
        store(scores, 4 * LANES, e)
        store(scores, 5 * LANES, f)
        for index in range(TILE):
            score, unit = load(scores, index * LANES), tile * TILE + index
            loser = where_less(score, best, winner, splat(np.float32(unit)))
            runner_up = where_less(score, second, loser, runner_up)
            third = minimum(maximum(score, second), third)
            best, second, winner = _keep_best(score, unit, best, second, winner)
    store(lowest_scores, 0, best)
    store(lowest_scores, LANES, second)
    store(lowest_scores, 2 * LANES, winner)
    store(lowest_scores, 3 * LANES, runner_up)
    store(lowest_scores, 4 * LANES, third)


@inlined
def squared_distance(X: Floats, row: int, prototypes: Floats, unit: int) -> float:
    """The plain formula in float64, over the values that are present."""
    distance = 0.0
    for j in range(X.shape[1]):
        gap = np.float64(X[row, j]) - prototypes[unit, j]
        distance += gap * gap if gap == gap else 0.0
    return distance


@kernel
def nearest_two(X: Floats, row: int, prototypes: Floats) -> tuple[int, float, int, float]:
    """One row's winner and runner-up, each followed by its squared distance in float64."""
    winner, runner_up, best, second = 0, 0, np.inf, np.inf
    for unit in range(len(prototypes)):
        distance = squared_distance(X, row, prototypes, unit)
        if distance < best:
            winner, runner_up, best, second = unit, winner, distance, best
        elif distance < second:
            runner_up, second = unit, distance
    return winner, best, runner_up, second


@kernel
def _search(
    X: Floats,
    rows: Ints,
    selected: Ints,
    prototypes: Floats,
    centre: Floats,
    tiles: Floats,
    lengths: Floats,
    units: Ints,
    distances: Floats,
    margins: Floats,
    runners_up: Ints,
) -> None:
    """The float32 search of the `selected` rows, LANES at a time.

    X:          (n, d) IN.
    rows:       (m,) IN, the rows of X that the indices stand for; empty if they are all n.
    selected:   IN, the indices to search.
    prototypes: (k, d) IN. If it is empty, the lowest raw scores are taken as they are.
    centre, tiles, lengths: IN, the prototypes from `_pack`.
    units, distances, margins, runners_up: (m,) OUT, the fields of `Nearest` at the selected
                indices. `runners_up` is empty if they are not wanted.
    """
    d, top_two = X.shape[1], len(runners_up) > 0
    block, norms = aligned(d * LANES), aligned(LANES)
    lowest_scores, scores = aligned(5 * LANES), aligned(TILE * LANES)
    starts = np.empty(LANES, np.intp)
    rounding = np.float32(6e-8 * (4 + 2 * np.sqrt(d)))
    for first in range(0, len(selected), LANES):
        load_selected(X, rows, selected, first, starts, centre, block, norms)
        if top_two:
            _scan_two(block, tiles, lowest_scores, scores)
        else:
            _scan(block, tiles, lowest_scores)
        for lane in range(min(LANES, len(selected) - first)):
            prefetch_selected(X, rows, selected, first + LANES + lane)
            index = selected[first + lane]
            best, second = lowest_scores[lane], lowest_scores[LANES + lane]
            unit = int(lowest_scores[2 * LANES + lane])
            runner_up = int(lowest_scores[3 * LANES + lane])
            distance, margin = best, second
            if len(prototypes):
                row = rows[index] if len(rows) else index
                # A close competitor is about as near as the winner, so its length has that bound.
                error = rounding * (3 * norms[lane] + 2 * lengths[unit])
                gap = second - best
                if top_two:
                    error += rounding * 2 * lengths[runner_up]
                    gap = min(gap, lowest_scores[4 * LANES + lane] - second)
                if gap > error:
                    if d >= WIDTH:
                        distance = squared_gap(X, row * d, prototypes, unit * d, d)
                    else:
                        distance = np.float32(0)
                        for j in range(d):
                            distance += (X[row, j] - prototypes[unit, j]) ** 2
                    margin = distance + 2 * (second - best - error)
                else:
                    unit, exact, runner_up, second_distance = nearest_two(X, row, prototypes)
                    distance, margin = np.float32(exact), np.float32(second_distance)
            units[index], distances[index], margins[index] = unit, distance, margin
            if top_two:
                runners_up[index] = runner_up


@kernel
def _robust_mean(prototypes: Floats, centre: Floats) -> None:
    """The mean of the (k, d) prototypes, without those beyond twice their RMS distance from it.

    `centre` (d,) OUT must hold zeros.
    """
    count, d = prototypes.shape
    mean, squares = np.zeros(d, np.float32), np.zeros(count, np.float32)
    for unit in range(count):
        for j in range(d):
            mean[j] += prototypes[unit, j] / np.float32(count)
    total = 0.0
    for unit in range(count):
        for j in range(d):
            squares[unit] += (prototypes[unit, j] - mean[j]) ** 2
        total += squares[unit]
    kept = 0
    for unit in range(count):
        if not squares[unit] > 4 * total / count:
            kept += 1
            for j in range(d):
                centre[j] += prototypes[unit, j]
    for j in range(d):
        centre[j] /= max(kept, 1)


@kernel
def _pack(prototypes: Floats, centre: Floats, tiles: Floats, lengths: Floats) -> None:
    """Lay out the (k, d) prototypes for `_search`. The other arrays must hold zeros.

    centre:  (d,) OUT, the prototypes' robust mean.
    tiles:   (tiles, 1 + d, TILE) OUT, the `tiled` weights of the centred prototypes.
    lengths: (k,) OUT, their squared lengths.
    """
    count, d = prototypes.shape
    _robust_mean(prototypes, centre)
    for unit in range(len(tiles) * TILE):
        tile, index = unit // TILE, unit % TILE
        for j in range(d if unit < count else 0):
            tiles[tile, 1 + j, index] = gap = centre[j] - prototypes[unit, j]
            lengths[unit] += gap * gap
        tiles[tile, 0, index] = lengths[unit] / 2 if unit < count else np.inf


class Search:
    """(k, d) prototypes, packed once for any number of searches."""

    def __init__(self, prototypes: Floats, rows: int) -> None:
        """About how many `rows` will be searched decides whether screening pays."""
        self._prototypes = frozen(prototypes)
        count, d = prototypes.shape
        self._centre, self._lengths = np.zeros(d, np.float32), np.zeros(count, np.float32)
        self._tiles: Floats = np.zeros((-(-count // TILE), 1 + d, TILE), np.float32)
        _pack(self._prototypes, self._centre, self._tiles, self._lengths)
        self._int8 = None
        if worth_screening(rows, prototypes):
            self._int8 = quantise_codebook(self._prototypes, self._centre)
        self.cost = (self._tiles.size + 40 * d) / (1 if self._int8 is None else 3)
        """Multiply-adds for one row."""

    def __call__(self, X: Floats, *, runner_up: bool = False, rows: Ints | None = None) -> Nearest:
        """Search all (n, d) rows of `X`, or the chosen `rows`, on all cores."""
        X = frozen(X)
        if X.ndim != 2 or X.shape[1] != len(self._centre):
            wanted = len(self._centre)
            raise InputError(f"The rows need {wanted} columns, but their shape is {X.shape}.")
        chosen = _EVERY_ROW if rows is None else frozen(rows, np.intp)
        count = len(X) if rows is None else len(rows)
        result = Nearest.empty(count, runner_up)
        in_parallel(
            lambda a, b: self.fill(X, np.arange(a, b), result, chosen), chunks(count, self.cost)
        )
        return result

    def fill(self, X: Floats, selected: Ints, result: Nearest, rows: Ints = _EVERY_ROW) -> None:
        """Fill `result` at the indices `selected` (intp, overwritten), on this thread.

        `X` is read-only. An index stands for `rows[index]`, or with no `rows` for that row.
        """
        prototypes, centre = self._prototypes, self._centre
        units, distances, margins, second = result
        if self._int8 is not None and second is None:
            left = screen(
                X, rows, selected, prototypes, centre, *self._int8, units, distances, margins
            )
            selected = selected[:left]
        second = _NO_RUNNERS_UP if second is None else second
        tiles, lengths = self._tiles, self._lengths
        _search(
            X, rows, selected, prototypes, centre, tiles, lengths, units, distances, margins, second
        )


def nearest(
    X: Floats, prototypes: Floats, *, runner_up: bool = False, rows: Ints | None = None
) -> Nearest:
    """The nearest of (k, d) prototypes to each of (n, d) rows, or to the chosen `rows` of them.

    NaN in a row is left out of its distances. Of equally near prototypes, the first wins.
    """
    count = 0 if runner_up else len(X if rows is None else rows)
    return Search(prototypes, count)(X, runner_up=runner_up, rows=rows)


def lowest(X: Floats, weights: Floats, bias: Floats) -> tuple[Ints, Floats]:
    """For each row, the k with the lowest `bias[k] + row · weights[k]`, and that score."""
    search = Search(weights[:0], 0)
    search._tiles, search.cost = tiled(weights, bias), weights.size
    return search(X)[:2]
