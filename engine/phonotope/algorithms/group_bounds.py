"""Repeated winner searches that skip the groups of prototypes which cannot hold a row's winner.

Each row keeps a lower bound on its distance to each group, as in Ding et al., "Yinyang k-means"
(ICML 2015). The other groups are measured in 16 bits, on rows that are quantised once. A row whose
two best distances lie within the quantisation error is measured exactly, so winners are true.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from phonotope.arrays import Array, Floats, Ints, frozen, spread_rows
from phonotope.kernels import int16
from phonotope.kernels.blocks import aligned
from phonotope.kernels.compiler import inlined, kernel
from phonotope.kernels.int16 import CANCELLATION, GROUP, MIN_NORM, ROWS, nearest_in_group, quantise
from phonotope.kernels.lanes import LANES, WIDTH, load, mask_less, prefetch, squared_gap
from phonotope.kernels.search import nearest_two
from phonotope.kernels.threads import single_blas

BLOCK = 256
"""Rows that are searched together, while their quantised values stay in the L2 cache."""
MAX_BYTES = 512 << 20
"""The most memory that the quantised rows and their bounds may take."""
_TAG_ERROR = 3e-6  # Relative, of a distance whose square lost five bits to an index.
_MIN_ROWS, _MIN_PROTOTYPES = 2048, 48

# The rows of a block's working array. Distances are plain, and those of quantised vectors.
_BEST = 0  # The least distance so far,
_SLOT = 1  # its prototype's index in the order of the groups,
_SECOND = 2  # the next distance within that group,
_RIVAL = 3  # and the least distance in the other groups.
_ERROR = 4  # The part of a distance's error that does not grow with it.
_LIMIT = 5  # A group whose lower bound exceeds this is skipped.
_SQUARED_NORM = 6


def suits(rows: int, columns: int, count: int) -> bool:
    """Whether GroupBounds is available, likely to pay, and within its memory limit."""
    size = 4 * rows * (int16.record_size(columns) + -(-count // GROUP) + 4)
    large = rows >= _MIN_ROWS and count >= _MIN_PROTOTYPES and columns >= 16
    return int16.AVAILABLE and large and size <= MAX_BYTES


def _group_order(points: Floats) -> Ints:
    """An order of (k, m) points in which each GROUP in turn lie close together."""
    if len(points) <= GROUP:
        return np.arange(len(points))
    centred = points - points.mean(axis=0)
    # Split across the principal axis, which a few power iterations find well enough.
    along = centred @ centred[np.vecdot(centred, centred).argmax()]
    for _ in range(3):
        along = centred @ ((along / (np.abs(along).max() or 1)) @ centred)
    halves = np.split(np.argsort(along), [-(-len(points) // GROUP) // 2 * GROUP])
    return np.concatenate([half[_group_order(points[half])] for half in halves])


@kernel
def _quantise_rows(
    X: Floats,
    start: int,
    stop: int,
    centre: Floats,
    records: Floats,
    codes: Array,
    squared_norms: Floats,
    errors: Floats,
) -> None:
    for row in range(start, stop):
        step, squared_norms[row], errors[row] = quantise(X, row, centre, codes, row)
        # A little short, so that cancellation cannot make a distance too long.
        records[row, 0], records[row, 1] = step, squared_norms[row] * (1 - CANCELLATION)


@inlined
def _upper_bound(distance: Any, squared_norm: Any, error: Any, relative: Any) -> Any:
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
    found: Floats,
    prefetched: int,
) -> int:
    """Measure the first `count` of a block's `rows` against a group; renew `bounds` and `work`.

    Meanwhile the next block is prefetched from the offset `prefetched`. The new one is returned.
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
        nearest_in_group(records, rows[first:], groups, group, size, found)
        for at in range(min(ROWS, count - first)):
            i, distance = rows[np.uintp(first + at)] % np.uintp(BLOCK), found[at]
            bounds[np.uintp(block), np.uintp(group), i] = distance * shrink - work[_ERROR, i]
            best = work[_BEST, i]
            work[_RIVAL, i] = min(work[_RIVAL, i], max(best, distance))
            if distance < best:
                work[_BEST, i], work[_SECOND, i] = distance, found[WIDTH + at]
                work[_SLOT, i] = np.float32(group * GROUP) + found[2 * WIDTH + at]
    return prefetched


@inlined
def _list_rows(
    bounds: Floats, block: int, group: int, work: Floats, own: Array, rows: Array
) -> int:
    """List the block's rows for which a group, not their own, may hold the winner."""
    count, at = np.uintp(0), (block * bounds.shape[1] + group) * BLOCK
    for first in range(0, BLOCK, LANES):
        mask = mask_less(load(bounds, at + first), load(work, _LIMIT * BLOCK + first))
        while mask:
            i = np.uintp(first) + np.uintp(trailing_zeros(mask))
            rows[count] = np.uintp(block * BLOCK) + i
            count += np.uintp(own[i] != np.uintp(group))
            mask &= mask - np.uint64(1)
    return int(np.intp(count))


@kernel
def _exact_winner(
    X: Floats, row: int, prototypes: Floats, members: Ints, bounds: Floats, limit: float
) -> int:
    """The nearest prototype among the groups whose lower bound does not exceed `limit`."""
    d, winner, best, second = X.shape[1], 0, np.float32(np.inf), np.float32(np.inf)
    for group in range(bounds.shape[1]):
        if bounds[row // BLOCK, group, row % BLOCK] <= limit:
            for unit in members[group * GROUP : (group + 1) * GROUP]:
                squares = squared_gap(X, row * d, prototypes, unit * d, d)
                winner = unit if squares < best else winner
                best, second = min(best, squares), min(second, max(best, squares))
    if second > best * (1 + 6e-8 * (8 + d / 8)) + MIN_NORM**2:
        return winner
    return nearest_two(X, row, prototypes)[0]


@kernel
def _search(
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
    """Renew the last three arrays. Returns the (row, group) pairs measured, and the exact rows."""
    count, relative = len(groups), np.float32(relative_error + _TAG_ERROR)
    shrink, measured, exact = np.float32(1) - relative, 0, 0
    work, found = aligned(7 * BLOCK).reshape(7, BLOCK), aligned(3 * WIDTH)
    lists, lengths = np.empty((count, BLOCK + ROWS), np.uintp), np.empty(count, np.uintp)
    rows, own = np.empty(BLOCK + ROWS, np.uintp), np.empty(BLOCK, np.uintp)
    for block in range(start // BLOCK, -(-stop // BLOCK)):
        # Unsigned indices spare each access a test for counting from the end.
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
            home = own[i] = group_of[unit]
            lists[home, lengths[home]] = row
            lengths[home] += np.uintp(work[_LIMIT, i] <= upper)
            squared_norm = work[_SQUARED_NORM, i] = squared_norms[row]
            work[_ERROR, i] = errors[row] + relative * np.sqrt(squared_norm) + absolute_error

        # The last winner's group comes first, since it usually gives the tightest limit.
        for group in range(count):
            listed = np.intp(lengths[group])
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
                    found,
                    prefetched,
                )
                measured += listed
        for i in range(BLOCK):
            best = work[_BEST, i]
            limit = _upper_bound(best, work[_SQUARED_NORM, i], work[_ERROR, i], relative)
            work[_LIMIT, i] = limit if best < np.inf else -np.inf
        for group in range(count):
            listed = _list_rows(bounds, block, group, work, own, rows)
            if listed:
                prefetched = _measure(
                    records, rows, listed, groups, group, shrink, bounds, work, found, prefetched
                )
                measured += listed

        for i in range(size):
            row, best, error = first + np.uintp(i), work[_BEST, i], work[_ERROR, i]
            if best == np.inf:
                continue
            limit = upper_bounds[row] = _upper_bound(best, work[_SQUARED_NORM, i], error, relative)
            if min(work[_SECOND, i], work[_RIVAL, i]) * shrink - error > limit:
                slot = np.uintp(work[_SLOT, i])
                units[row] = members[slot]
                # The bound of the winner's group is that of its other members.
                bounds[block, slot // np.uintp(GROUP), i] = work[_SECOND, i] * shrink - error
            else:
                units[row] = _exact_winner(X, np.intp(row), prototypes, members, bounds, limit)
                exact += 1
    return measured, exact


class GroupBounds:
    """As `RowBounds`, for complete rows and many prototypes. See `suits`."""

    def __init__(self, X: Floats, count: int, positions: Floats | None = None) -> None:
        """Prototypes are grouped by their (count, m) `positions`, or else by their first values."""
        self._X, self._positions = X, positions
        rows, columns = X.shape
        self.units = np.full(rows, count, np.int32)
        """(n,) winners; `count` before a row's first search."""
        self.cost = count * (columns + 30) / 4
        """Roughly, the multiply-adds for one row."""
        self.work: list[tuple[int, int]] = []
        """From each `update` of this pass: (row, group) pairs measured, and exact rows."""
        sample = X[spread_rows(rows, 256)]
        self._centre = sample.mean(axis=0, dtype=np.float64).astype(np.float32)
        self._typical_norm = float(np.median(np.linalg.norm(sample - self._centre, axis=1)))
        self._records = np.zeros((rows, int16.record_size(columns)), np.float32)
        self._norms, self._errors, self._upper_bounds = np.zeros((3, rows), np.float32)
        self._bounds = np.zeros((-(-rows // BLOCK), -(-count // GROUP), BLOCK), np.float32)
        # One longer, for the rows that have no winner yet.
        self._shifts, self._group_of = (
            np.zeros(count + 1, np.float32),
            np.zeros(count + 1, np.uintp),
        )
        self._passes = 0

    def prepare(self, prototypes: Floats) -> None:
        """Take the read-only float32 prototypes of the next pass, which must cover every row."""
        if self._passes:
            moves = prototypes - self._prototypes
            self._shifts[:-1] = np.sqrt(np.einsum("ij,ij->i", moves, moves)) * 1.0001 + MIN_NORM
        else:
            points = prototypes if self._positions is None else self._positions
            with single_blas():
                self._members = frozen(_group_order(points), np.intp)
            self._group_of[self._members] = np.arange(len(prototypes)) // GROUP
        self._prototypes: Floats = prototypes
        self._groups, absolute, relative = int16.quantise_groups(
            prototypes, self._members, self._centre
        )
        # Either bounds a prototype's error: the largest of all, or one in proportion to its norm,
        # which is at most the row's norm plus their distance. Outliers spoil the first.
        self._prototype_error = np.float32(MIN_NORM), relative
        if absolute < 2 * relative * self._typical_norm:
            self._prototype_error = np.float32(absolute + MIN_NORM), 0.0
        firsts = np.arange(0, len(prototypes), GROUP)
        self._group_shifts = np.maximum.reduceat(self._shifts[self._members], firsts)
        self._passes, self.work = self._passes + 1, []

    def update(self, start: int, stop: int) -> None:
        """Bring `units[start:stop]` up to date, for a range of whole BLOCKs or up to the end."""
        X, records, squared_norms, errors = self._X, self._records, self._norms, self._errors
        if self._passes == 1:
            _quantise_rows(
                X, start, stop, self._centre, records, records.view(np.int16), squared_norms, errors
            )
        work = _search(
            X,
            start,
            stop,
            records,
            squared_norms,
            errors,
            self._prototypes,
            self._members,
            self._group_of,
            self._groups,
            *self._prototype_error,
            self._shifts,
            self._group_shifts,
            self._bounds,
            self._upper_bounds,
            self.units,
        )
        self.work.append(work)
