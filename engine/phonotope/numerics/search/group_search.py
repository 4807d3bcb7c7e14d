"""The compiled pass of `GroupBounds`, over blocks of quantised rows."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from phonotope.base.arrays import Array, Floats, Ints
from phonotope.numerics.kernels.blocks import aligned, prefetch_row
from phonotope.numerics.kernels.compiler import inlined, kernel
from phonotope.numerics.kernels.lanes import (
    LANES,
    WIDTH,
    load,
    mask_less,
    prefetch,
    splat,
    squared_gap,
)
from phonotope.numerics.search.int16 import (
    CANCELLATION,
    GROUP,
    MIN_NORM,
    ROWS,
    SQUARES,
    nearest_in_group,
    quantise,
)
from phonotope.numerics.search.nearest import nearest_two

BLOCK = 256
"""Rows that are searched together, while their quantised values stay in the L2 cache."""
_GROUP_MASK = np.uint64((1 << GROUP) - 1)
_TAG_ERROR = 3e-6  # Relative, of a distance whose square lost five bits to an index.

# The rows of a block's working array. Distances are plain, and those of quantised vectors.
_BEST = 0  # The least distance so far,
_SLOT = 1  # its prototype's index in the order of the groups,
_SECOND = 2  # the next distance within that group,
_OTHER_GROUPS = 3  # and the least distance in the other groups.
_ERROR = 4  # The part of a distance's error that does not grow with it.
_LIMIT = 5  # A group whose lower bound exceeds this is skipped.
_SQUARED_NORM = 6  # Of the quantised row.


@kernel
def quantise_rows(
    X: Floats,
    start: int,
    stop: int,
    centre: Floats,
    records: Floats,
    codes: Array,
    squared_norms: Floats,
    errors: Floats,
) -> None:
    """Quantise the rows of X (n, d) from `start` to `stop`, less the (d,) `centre`.

    records:       (n, record size) OUT, each row's step, squared norm and 16-bit values.
    codes:         OUT, the same array viewed as int16.
    squared_norms: (n,) OUT, of the quantised rows.
    errors:        (n,) OUT, the distance by which rounding moved each row.
    """
    for row in range(start, stop):
        step, squared_norms[row], errors[row] = quantise(X, row, centre, codes, row)
        # A little short, so that cancellation cannot make a distance too long.
        records[row, 0], records[row, 1] = step, squared_norms[row] * (1 - CANCELLATION)


@inlined
def _upper_bound(distance: Any, squared_norm: Any, error: Any, relative: Any) -> Any:
    """The most that a true distance can be, given the quantised one."""
    longest = np.sqrt(distance * distance + np.float32(2 * CANCELLATION) * squared_norm)
    return (longest + error) * (np.float32(1) + np.float32(1.1) * relative)


@inlined
def _measure(
    records: Floats,
    rows: Array,
    count: int,
    groups: Floats,
    group: int,
    shrink: Any,
    bounds: Floats,
    work: Floats,
    results: Floats,
    prefetched: int,
) -> int:
    """Measure the first `count` of a block's `rows` against one group.

    That tightens their `bounds` (OUT) and their best distances in `work` (IN/OUT). `results` is
    scratch space. Meanwhile the next block's records are prefetched from the offset `prefetched`,
    and the offset that was reached is returned.
    """
    size = records.shape[1]
    block = np.intp(rows[0]) // BLOCK
    for at in range(count, count + -count % ROWS):
        rows[at] = rows[0]
    for first in range(0, count, ROWS):
        ahead = min(prefetched + 3 * size, (block + 2) * BLOCK * size)
        for offset in range(prefetched, ahead, 16):
            prefetch(records, offset)
        prefetched = ahead
        nearest_in_group(records, rows[first:], groups, group, size, results)
        for at in range(min(ROWS, count - first)):
            i, distance = rows[np.uintp(first + at)] % np.uintp(BLOCK), results[at]
            bounds[np.uintp(block), np.uintp(group), i] = distance * shrink - work[_ERROR, i]
            best = work[_BEST, i]
            work[_OTHER_GROUPS, i] = min(work[_OTHER_GROUPS, i], max(best, distance))
            if distance < best:
                work[_BEST, i], work[_SECOND, i] = distance, results[WIDTH + at]
                work[_SLOT, i] = np.float32(group * GROUP) + results[2 * WIDTH + at]
    return prefetched


@inlined
def _list_rows(
    bounds: Floats, block: int, group: int, work: Floats, winner_groups: Array, rows: Array
) -> int:
    """List the block's rows for which a group other than their last winner's may win."""
    count, at = np.uintp(0), (block * bounds.shape[1] + group) * BLOCK
    for first in range(0, BLOCK, LANES):
        mask = mask_less(load(bounds, at + first), load(work, _LIMIT * BLOCK + first))
        while mask:
            i = np.uintp(first) + np.uintp(trailing_zeros(mask))
            rows[count] = np.uintp(block * BLOCK) + i
            count += np.uintp(winner_groups[i] != np.uintp(group))
            mask &= mask - np.uint64(1)
    return int(np.intp(count))


@kernel
def _resolve_near_ties(
    X: Floats,
    close: Array,
    records: Floats,
    prototypes: Floats,
    members: Ints,
    groups: Floats,
    shrink: Any,
    bounds: Floats,
    work: Floats,
    results: Floats,
    units: Ints,
) -> None:
    """Find the winners of a block's `close` rows among the prototypes within their `_LIMIT`.

    The groups are measured in 16 bits again, which leaves only a few prototypes for float32. Only
    `units` is written, and `results` is scratch space. `search_groups` gives the shapes.
    """
    d, block, rows = X.shape[1], np.intp(close[0]) // BLOCK, np.empty(len(close) + ROWS, np.uintp)
    best, second = np.full((2, BLOCK), np.inf, np.float32)
    for group in range(len(groups)):
        count = 0
        for row in close:
            i, rows[count] = row % np.uintp(BLOCK), row
            count += bounds[block, group, i] <= work[_LIMIT, i]
        rows[count : count + ROWS] = close[0]
        for first in range(0, count, ROWS):
            nearest_in_group(records, rows[first:], groups, group, records.shape[1], results)
            for at in range(min(ROWS, count - first)):
                row = np.intp(rows[first + at])
                i = row % BLOCK
                reach = ((work[_LIMIT, i] + work[_ERROR, i]) / shrink) ** 2 * np.float32(1.00001)
                mask = mask_less(load(results, SQUARES + at * GROUP), splat(reach)) & _GROUP_MASK
                while mask:
                    slot = group * GROUP + np.intp(trailing_zeros(mask))
                    mask &= mask - np.uint64(1)
                    if slot < len(members):
                        squares = squared_gap(X, row * d, prototypes, members[slot] * d, d)
                        units[row] = members[slot] if squares < best[i] else units[row]
                        second[i] = min(second[i], max(best[i], squares))
                        best[i] = min(best[i], squares)
    for row in close:
        i = row % np.uintp(BLOCK)
        if not second[i] > best[i] * (1 + 6e-8 * (8 + d / 8)) + MIN_NORM**2:
            units[row] = nearest_two(X, int(np.intp(row)), prototypes)[0]


@kernel
def search_groups(
    X: Floats,
    start: int,
    stop: int,
    records: Floats,
    squared_norms: Floats,
    errors: Floats,
    prototypes: Floats,
    members: Ints,
    group_of: Ints,
    groups: Floats,
    absolute_error: Any,
    relative_error: float,
    shifts: Floats,
    group_shifts: Floats,
    bounds: Floats,
    upper_bounds: Floats,
    units: Ints,
) -> tuple[int, int]:
    """Find the winners of the rows from `start`, a multiple of BLOCK, to `stop`.

    X:              (n, d) IN, the rows.
    records, squared_norms, errors: IN, the same rows from `quantise_rows`.
    prototypes:     (k, d) IN.
    members:        (k,) IN, the prototypes' indices, listed group by group.
    group_of:       (k + 1,) IN, each prototype's group. The last is for rows without a winner.
    groups:         (groups, record size, GROUP) IN, the quantised prototypes.
    absolute_error, relative_error: rounding moved no prototype further than the first plus the
                    second times its norm.
    shifts:         (k + 1,) IN, how far each prototype has moved since the last pass.
    group_shifts:   (groups,) IN, the largest shift in each group.
    bounds:         (blocks, groups, BLOCK) IN/OUT, a lower bound on each row's distance to the
                    members of a group, apart from the row's winner.
    upper_bounds:   (n,) IN/OUT, an upper bound on each row's distance to its winner.
    units:          (n,) IN/OUT, the winners.

    Returns how many (row, group) pairs were measured, and how many rows were measured exactly.
    """
    count, relative = len(groups), np.float32(relative_error + _TAG_ERROR)
    shrink, measured, exact = np.float32(1) - relative, 0, 0
    work, results = aligned(7 * BLOCK).reshape(7, BLOCK), aligned(SQUARES + ROWS * GROUP + LANES)
    lists, lengths = np.empty((count, BLOCK + ROWS), np.uintp), np.empty(count, np.uintp)
    rows, winner_groups = np.empty(BLOCK + ROWS, np.uintp), np.empty(BLOCK, np.uintp)
    for block in range(start // BLOCK, -(-stop // BLOCK)):
        # Unsigned indices avoid numba's test for a negative index on each access.
        first, size = np.uintp(block * BLOCK), min(BLOCK, stop - block * BLOCK)
        prefetched = (block + 1) * BLOCK * records.shape[1]

        # Loosen the bounds by the prototypes' shifts, and list the rows that may have a new winner.
        work[:] = np.inf
        for group in range(count):
            lengths[group], shift = 0, group_shifts[group]
            for i in range(BLOCK):
                bound = (bounds[block, group, i] - shift) * np.float32(1 - 2e-7)
                bounds[block, group, i] = bound
                work[_LIMIT, i] = bound if bound < work[_LIMIT, i] else work[_LIMIT, i]
        for i in range(size):
            row = first + np.uintp(i)
            unit = np.uintp(units[row])
            upper = upper_bounds[row] = (upper_bounds[row] + shifts[unit]) * np.float32(1 + 2e-7)
            winner_group = winner_groups[i] = group_of[unit]
            lists[winner_group, lengths[winner_group]] = row
            lengths[winner_group] += np.uintp(work[_LIMIT, i] <= upper)
            squared_norm = work[_SQUARED_NORM, i] = squared_norms[row]
            work[_ERROR, i] = errors[row] + relative * np.sqrt(squared_norm) + absolute_error

        # The last winner's group comes first, since it usually gives the tightest limit.
        for group in range(count):
            listed = int(np.intp(lengths[group]))
            if listed:
                prefetched = _measure(
                    records,
                    lists[group],
                    listed,
                    groups,
                    group,
                    shrink,
                    bounds,
                    work,
                    results,
                    prefetched,
                )
                measured += listed
        for i in range(BLOCK):
            best = work[_BEST, i]
            limit = _upper_bound(best, work[_SQUARED_NORM, i], work[_ERROR, i], relative)
            work[_LIMIT, i] = limit if best < np.inf else -np.inf
        for group in range(count):
            listed = _list_rows(bounds, block, group, work, winner_groups, rows)
            if listed:
                prefetched = _measure(
                    records, rows, listed, groups, group, shrink, bounds, work, results, prefetched
                )
                measured += listed

        listed = 0
        for i in range(size):
            row, best, error = first + np.uintp(i), work[_BEST, i], work[_ERROR, i]
            if best == np.inf:
                continue
            limit = upper_bounds[row] = _upper_bound(best, work[_SQUARED_NORM, i], error, relative)
            if min(work[_SECOND, i], work[_OTHER_GROUPS, i]) * shrink - error > limit:
                slot = np.uintp(work[_SLOT, i])
                units[row] = members[slot]
                # The bound of the winner's group is that of its other members.
                bounds[block, slot // np.uintp(GROUP), i] = work[_SECOND, i] * shrink - error
            else:
                rows[listed], work[_LIMIT, i] = row, limit
                listed += 1
                prefetch_row(X, block * BLOCK + i)
        if listed:
            _resolve_near_ties(
                X,
                rows[:listed],
                records,
                prototypes,
                members,
                groups,
                shrink,
                bounds,
                work,
                results,
                units,
            )
            exact += listed
    return measured, exact
