"""The search's first pass on processors that multiply bytes four times as fast as floats.

Rows and prototypes are rounded to bytes. Rounding moves each by a known distance, so by the
triangle inequality only a few prototypes can be the nearest, and those are measured in float32.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from phonotope.arrays import Floats, Ints
from phonotope.kernels.blocks import aligned, load_places, prefetch_place
from phonotope.kernels.compiler import inlined, kernel
from phonotope.kernels.lanes import (
    LANES,
    WIDTH,
    least,
    load,
    mask_less,
    maximum,
    minimum,
    splat,
    squared_gap,
    store,
    where_less,
)
from phonotope.kernels.online import LANE_NUMBERS
from phonotope.kernels.rounded import AVAILABLE, MAX_COLUMNS, ROWS, round_rows, score

_FEWEST_VALUES, _FEWEST_ROWS = 3500, 1024


def worth_screening(rows: int, prototypes: Floats) -> bool:
    count, d = prototypes.shape
    large = count >= 48 and d >= WIDTH and count * d >= _FEWEST_VALUES and rows >= _FEWEST_ROWS
    return AVAILABLE and large and d < MAX_COLUMNS


@inlined
def _lowest(scores: Floats, start: int, size: int, kept: Floats, at: int) -> int:
    """The unit with the lowest score. `kept` gets each lane's lowest, its unit, and its second."""
    best, second, units = load(scores, start), splat(np.inf), load(LANE_NUMBERS, 0)
    here = units
    for place in range(start + LANES, start + size, LANES):
        values, here = load(scores, place), here + splat(LANES)
        units = where_less(values, best, here, units)
        best, second = minimum(values, best), minimum(maximum(values, best), second)
    store(kept, at, best)
    store(kept, at + LANES, units)
    store(kept, at + 2 * LANES, second)
    return int(least(where_less(splat(least(best)), best, splat(np.inf), units)))


@inlined
def _below(
    limit: Any, scores: Floats, start: int, size: int, kept: Floats, at: int, near: Ints
) -> tuple[int, float]:
    """List in `near` the units that score below `limit`. Returns how many, and the next score."""
    best, second, count = load(kept, at), load(kept, at + 2 * LANES), 0
    if mask_less(second, limit) == 0:
        mask = mask_less(best, limit)
        while mask:
            near[count] = np.intp(kept[at + LANES + np.intp(trailing_zeros(mask))])
            mask, count = mask & (mask - np.uint64(1)), count + 1
        return count, least(where_less(best, limit, second, best))
    rest = splat(np.inf)
    for first in range(0, size, LANES):
        values = load(scores, start + first)
        rest, mask = (
            where_less(values, limit, rest, minimum(values, rest)),
            mask_less(values, limit),
        )
        while mask:
            near[count] = first + np.intp(trailing_zeros(mask))
            mask, count = mask & (mask - np.uint64(1)), count + 1
    return count, least(rest)


@kernel
def screen(
    X: Floats,
    rows: Ints,
    places: Ints,
    prototypes: Floats,
    centre: Floats,
    book: Floats,
    step: float,
    book_moved: float,
    units: Ints,
    distances: Floats,
    margins: Floats,
) -> int:
    """Settle what rows it can. The others' places move to the front; their count is returned."""
    d, groups = X.shape[1], len(book)
    size, depth = groups * LANES, -(-d // 4)
    block, words, scores = aligned(4 * depth * LANES), aligned(depth * LANES), aligned(ROWS * size)
    steps, lengths, moved = aligned(LANES), aligned(LANES), aligned(LANES)
    starts, near = np.empty(LANES, np.intp), np.empty(size, np.intp)
    kept, winners = aligned(3 * ROWS * LANES), np.empty(ROWS, np.intp)
    bests, patience = np.empty(ROWS, np.float32), 4 + size // 24
    close, left, rivals = np.float32(1 + 6e-8 * (8 + d / 8)), 0, 0
    last = len(prototypes) - 1
    for first in range(0, len(places), LANES):
        if rivals > patience * (first + LANES):
            # The prototypes are too crowded for bytes to tell apart.
            for at in range(first, len(places)):
                places[left] = places[at]
                left += 1
            break
        load_places(X, rows, places, first, starts, centre, block, lengths)
        round_rows(block, words, steps, lengths, moved)
        count = min(LANES, len(places) - first)
        for base in range(0, count, ROWS):
            score(words, base, steps, book, step, scores)
            for k in range(ROWS):
                prefetch_place(X, rows, places, first + LANES + base + k)
                winners[k] = min(_lowest(scores, k * size, size, kept, 3 * k * LANES), last)
            for k in range(ROWS):
                bests[k] = squared_gap(X, starts[base + k], prototypes, winners[k] * d, d)
            for k in range(min(ROWS, count - base)):
                lane, winner, best = base + k, winners[k], bests[k]
                doubt = (moved[lane] + np.float32(book_moved)) * np.float32(1.01)
                rounding = np.float32(1e-5) * (lengths[lane] + best)
                limit = splat(
                    ((np.sqrt(best) + doubt) ** 2 - lengths[lane] + rounding) * np.float32(0.5)
                )
                found, rest = _below(limit, scores, k * size, size, kept, 3 * k * LANES, near)
                beyond = np.sqrt(
                    max(lengths[lane] + np.float32(2) * rest - rounding, np.float32(0))
                )
                second = np.float32(np.inf)
                for at in range(found):
                    unit = near[at]
                    if unit != winners[k]:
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
