"""The search's first pass on processors that multiply bytes four times as fast as floats.

Rows and prototypes are quantised to 8 bits. That moves each by a known distance, so by the
triangle inequality only a few prototypes can be the nearest, and those are measured in float32.
Outliers are first clipped, rows and prototypes alike, which can only shorten their distances.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from phonotope.base.arrays import Floats, Ints
from phonotope.numerics.kernels.blocks import aligned, load_selected, prefetch_selected
from phonotope.numerics.kernels.compiler import inlined, kernel
from phonotope.numerics.kernels.lanes import (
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
from phonotope.numerics.kernels.online import LANE_NUMBERS
from phonotope.numerics.kernels.optional import is_worth_calling
from phonotope.numerics.search.int8 import AVAILABLE, MAX_COLUMNS, ROWS, quantise_rows, score

_MIN_VALUES, _MIN_ROWS = 3500, 1024


def worth_screening(rows: int, prototypes: Floats) -> bool:
    """Whether an 8-bit first pass pays for that many rows and these (k, d) prototypes."""
    count, d = prototypes.shape
    large = count >= 48 and d >= WIDTH and count * d >= _MIN_VALUES and rows >= _MIN_ROWS
    if not (AVAILABLE and large and d < MAX_COLUMNS):
        return False
    return is_worth_calling(screen, rows * count * d)


@inlined
def _lowest(scores: Floats, start: int, size: int, minima: Floats, at: int) -> int:
    """The unit with the lowest score. `minima` gets each lane's lowest, its unit and second."""
    best, second, units = load(scores, start), splat(np.inf), load(LANE_NUMBERS, 0)
    here = units
    for index in range(start + LANES, start + size, LANES):
        values, here = load(scores, index), here + splat(LANES)
        units = where_less(values, best, here, units)
        best, second = minimum(values, best), minimum(maximum(values, best), second)
    store(minima, at, best)
    store(minima, at + LANES, units)
    store(minima, at + 2 * LANES, second)
    return int(least(where_less(splat(least(best)), best, splat(np.inf), units)))


@inlined
def _below(
    limit: Any, scores: Floats, start: int, size: int, minima: Floats, at: int, candidates: Ints
) -> tuple[int, float]:
    """List the units scoring below `limit`; return how many and the next score."""
    best, second, count = load(minima, at), load(minima, at + 2 * LANES), 0
    if mask_less(second, limit) == 0:
        mask = mask_less(best, limit)
        while mask:
            candidates[count] = np.intp(minima[at + LANES + np.intp(trailing_zeros(mask))])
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
            candidates[count] = first + np.intp(trailing_zeros(mask))
            mask, count = mask & (mask - np.uint64(1)), count + 1
    return count, least(rest)


@kernel
def screen(
    X: Floats,
    rows: Ints,
    selected: Ints,
    prototypes: Floats,
    centre: Floats,
    codes: Floats,
    step: float,
    codebook_error: float,
    clip: float,
    units: Ints,
    distances: Floats,
    margins: Floats,
) -> int:
    """Find the winners of those `selected` rows whose winner is clear in 8 bits.

    X, rows, prototypes, centre, units, distances, margins: as in `nearest._search`.
    selected: (m,) IN/OUT. The indices that are left undecided move to its front.
    codes, step, codebook_error, clip: IN, the prototypes from `quantise_codebook`.

    Returns how many indices are left undecided.
    """
    d, groups = X.shape[1], len(codes)
    size, depth = groups * LANES, -(-d // 4)
    block, words, scores = aligned(4 * depth * LANES), aligned(depth * LANES), aligned(ROWS * size)
    steps, lengths, errors = aligned(LANES), aligned(LANES), aligned(LANES)
    starts, candidates = np.empty(LANES, np.intp), np.empty(size, np.intp)
    minima, winners = aligned(3 * ROWS * LANES), np.empty(ROWS, np.intp)
    bests, max_rechecked = np.empty(ROWS, np.float32), 4 + size // 24
    tie_ratio, undecided, rechecked = np.float32(1 + 6e-8 * (8 + d / 8)), 0, 0
    last = len(prototypes) - 1
    for first in range(0, len(selected), LANES):
        if rechecked > max_rechecked * (first + LANES):
            # The prototypes are too crowded for bytes to tell apart.
            for at in range(first, len(selected)):
                selected[undecided] = selected[at]
                undecided += 1
            break
        load_selected(X, rows, selected, first, starts, centre, block, lengths)
        for at in range(0, len(block) if clip < np.inf else 0, LANES):
            store(block, at, minimum(maximum(load(block, at), splat(-clip)), splat(clip)))
        quantise_rows(block, words, steps, lengths, errors)
        count = min(LANES, len(selected) - first)
        for base in range(0, count, ROWS):
            score(words, base, steps, codes, step, scores)
            for k in range(ROWS):
                prefetch_selected(X, rows, selected, first + LANES + base + k)
                winners[k] = min(_lowest(scores, k * size, size, minima, 3 * k * LANES), last)
            for k in range(ROWS):
                bests[k] = squared_gap(X, starts[base + k], prototypes, winners[k] * d, d)
            for k in range(min(ROWS, count - base)):
                lane, winner, best = base + k, winners[k], bests[k]
                error = (errors[lane] + np.float32(codebook_error)) * np.float32(1.01)
                rounding = np.float32(1e-5) * (lengths[lane] + best)
                limit = splat(
                    ((np.sqrt(best) + error) ** 2 - lengths[lane] + rounding) * np.float32(0.5)
                )
                candidate_count, rest = _below(
                    limit, scores, k * size, size, minima, 3 * k * LANES, candidates
                )
                rest_distance = np.sqrt(
                    max(lengths[lane] + np.float32(2) * rest - rounding, np.float32(0))
                )
                second = np.float32(np.inf)
                for at in range(candidate_count):
                    unit = candidates[at]
                    if unit != winners[k]:
                        distance = squared_gap(X, starts[lane], prototypes, unit * d, d)
                        winner = unit if distance < best else winner
                        best, second = min(best, distance), min(second, max(best, distance))
                        rechecked += 1
                index = selected[first + lane]
                if second > best * tie_ratio:
                    units[index], distances[index] = winner, best
                    margins[index] = min(
                        second / tie_ratio, max(rest_distance - error, np.float32(0)) ** 2
                    )
                else:  # A tie, or a missing value.
                    selected[undecided] = index
                    undecided += 1
                    rechecked += max_rechecked
    return undecided
