"""The Voronoi cells of moving prototypes, with each cell's sum of rows kept up to date."""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from phonotope.base.arrays import Floats, Ints, frozen
from phonotope.numerics.kernels.blocks import prefetch_row
from phonotope.numerics.kernels.compiler import kernel
from phonotope.numerics.kernels.sums import add_row
from phonotope.numerics.kernels.threads import chunks, in_parallel, slabs, thread_count
from phonotope.numerics.search import full_search, group_bounds
from phonotope.numerics.search.full_search import FullSearch
from phonotope.numerics.search.group_bounds import GroupBounds
from phonotope.numerics.search.group_search import BLOCK
from phonotope.numerics.search.repeated import MAX_BYTES, RepeatedSearch
from phonotope.numerics.search.row_bounds import RowBounds

_UNWEIGHTED = frozen(np.empty(0), np.float64)
_MIN_VALUES_FOR_THREADS = 200_000
_MAX_SUMS_FOR_EACH_PIECE = 40_000
"""Up to this many values, each piece of a pass has sums of its own, and so needs no second pass."""


@kernel
def _transfer(
    X: Floats,
    weights: Floats,
    old: Ints,
    new: Ints,
    sums: Floats,
    counts: Floats,
    first: int,
    stop: int,
) -> None:
    """Move rows from their `old` to their `new` cells, touching only cells first to stop - 1.

    X:        (n, d) IN, the rows.
    weights:  (n,) IN, or empty if every row weighs 1.
    old, new: (n,) IN, each row's cell.
    sums:     (k, d) IN/OUT, the weighted sum of each cell's rows.
    counts:   (k,) IN/OUT, the sum of their weights.
    """
    d, count, rows = X.shape[1], np.uintp(0), np.empty(len(X) + 1, np.int32)
    # The rows are listed first, without a branch, so that they can be prefetched.
    low, span = np.uint32(first), np.uint32(stop - first)
    for row in range(len(X)):
        ours = (np.uint32(new[row] - low) < span) | (np.uint32(old[row] - low) < span)
        rows[count] = row
        count += np.uintp((old[row] != new[row]) & ours)
    listed, ahead = np.intp(count), 2 + 400 // d
    for index in range(listed):
        prefetch_row(X, rows[min(index + ahead, listed - 1)])
        row = rows[index]
        weight = weights[row] if len(weights) else 1.0
        for unit, signed in ((new[row], weight), (old[row], -weight)):
            if first <= unit < stop:
                counts[unit] += signed
                add_row(sums, unit * d, X, row * d, d, signed)


def working_bytes(rows: int, columns: int) -> int:
    """Roughly the most memory that CellSums needs beside the rows."""
    return 40 * rows + min(rows * (2 * columns + 256), MAX_BYTES)


class CellSums:
    """For complete (n, d) rows and `count` prototypes. Only rows that change cell are summed."""

    def __init__(
        self,
        X: Floats,
        count: int,
        *,
        weights: Floats | None = None,
        positions: Floats | None = None,
    ) -> None:
        """`weights` are (n,) and positive. Prototypes with near `positions` stay close."""
        self.X = frozen(X)
        self._weights = _UNWEIGHTED if weights is None else frozen(weights, np.float64)
        self.units = np.full(len(X), count, dtype=np.int32)
        """(n,) cells; `count` before the first assignment."""
        self.sums = np.zeros((count, X.shape[1]))
        """(count, d) weighted sums of rows."""
        self.counts = np.zeros(count)
        """(count,) sums of weights."""
        self.changed = len(X)
        """How many rows the last assignment put in another cell."""
        self._positions = positions
        self.search: RepeatedSearch
        if full_search.suits(len(X), X.shape[1], count):
            self.search = FullSearch(self.X, count)
        else:
            self.search = self._bounds()

    def _bounds(self) -> RepeatedSearch:
        count = len(self.sums)
        if group_bounds.suits(len(self.X), self.X.shape[1], count):
            return GroupBounds(self.X, count, self._positions)
        return RowBounds(self.X, count)

    def assigning(self, prototypes: Floats) -> Iterator[float]:
        """Put each row in its nearest prototype's cell; a long pass yields the fraction done."""
        if isinstance(self.search, FullSearch) and self.search.prefers_bounds(self.changed):
            self.search = self._bounds()
        self.search.prepare(frozen(prototypes))
        self.changed = 0
        for pieces in self._slabs:
            start, stop = pieces[0].start, pieces[-1].stop
            if start:
                yield start / len(self.X)
            if len(pieces) > 1 and self.sums.size <= _MAX_SUMS_FOR_EACH_PIECE:
                for sums, counts, changed in in_parallel(self._search_and_sum, pieces):
                    self.sums += sums
                    self.counts += counts
                    self.changed += changed
                self._clear_empty_cells()
            else:
                in_parallel(self.search.update, pieces)
                self.changed += self.move(self.search.units, slice(start, stop))

    def move(self, units: Ints, rows: slice = slice(None)) -> int:
        """Put `rows` in their cells of the (n,) `units`, and return how many that moved."""
        changed = self._apply_moves(units, rows, self.sums, self.counts)
        self._clear_empty_cells()
        return changed

    @cached_property
    def _slabs(self) -> list[list[range]]:
        """The rows between two yields, as the pieces that threads take. All start on a BLOCK."""
        rows, cost = len(self.X), self.search.cost
        edges = [*(slab.start // BLOCK * BLOCK for slab in slabs(rows, cost)), rows]
        most = 8 if self.sums.size <= _MAX_SUMS_FOR_EACH_PIECE else 16
        pieces_by_slab = []
        for start, stop in pairwise(edges):
            pieces = chunks(stop - start, cost, multiple=BLOCK, max_chunks=most)
            pieces_by_slab.append([range(start + p.start, start + p.stop) for p in pieces])
        return pieces_by_slab

    def _search_and_sum(self, start: int, stop: int) -> tuple[Floats, Floats, int]:
        """For one piece: the changes to `sums` and `counts`, and the number of rows that moved."""
        self.search.update(start, stop)
        sums, counts = np.zeros(self.sums.shape), np.zeros(len(self.counts))
        return sums, counts, self._apply_moves(self.search.units, slice(start, stop), sums, counts)

    def _apply_moves(self, units: Ints, rows: slice, sums: Floats, counts: Floats) -> int:
        """As `move`, with the changes added to these `sums` and `counts`."""
        (count, d), old, new = sums.shape, self.units[rows], units[rows]
        changed = int(np.count_nonzero(old != new))
        transfer = partial(_transfer, self.X[rows], self._weights[rows], old, new, sums, counts)
        if sums is not self.sums or changed * d < _MIN_VALUES_FOR_THREADS:
            transfer(0, count)
        else:
            # Each thread has cells of its own, so the order of each sum is the same for any number.
            edges = [count * part // thread_count() for part in range(thread_count() + 1)]
            in_parallel(transfer, [range(first, stop) for first, stop in pairwise(edges)])
        old[:] = new
        return changed

    def _clear_empty_cells(self) -> None:
        """Fractional weights that have all left a cell may not cancel exactly."""
        if len(self._weights):
            empty = np.bincount(self.units, minlength=len(self.sums) + 1)[:-1] == 0
            self.sums[empty], self.counts[empty] = 0, 0
