"""The Voronoi cells of moving prototypes, with each cell's sum of rows kept up to date."""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from phonotope.algorithms import full_search, group_bounds
from phonotope.algorithms.full_search import FullSearch
from phonotope.algorithms.group_bounds import GroupBounds
from phonotope.algorithms.group_search import BLOCK
from phonotope.algorithms.row_bounds import RowBounds
from phonotope.arrays import Floats, Ints, frozen
from phonotope.kernels.compiler import kernel
from phonotope.kernels.lanes import prefetch
from phonotope.kernels.threads import chunks, in_parallel, slabs, thread_count

_UNWEIGHTED = frozen(np.empty(0), np.float64)
_MIN_VALUES_FOR_THREADS = 200_000


@kernel
def _list_changed(old: Ints, new: Ints, start: int, rows: Ints) -> int:
    """Of len(rows) rows from `start` on, list those whose cell differs, and count them."""
    count = 0
    for row in range(start, start + len(rows)):
        rows[count] = row
        count += old[row] != new[row]
    return count


@kernel
def _transfer(
    X: Floats,
    weights: Floats,
    rows: Ints,
    old: Ints,
    new: Ints,
    sums: Floats,
    counts: Floats,
    first: int,
    stop: int,
) -> None:
    """Move `rows` from their `old` to their `new` cells, touching only cells first to stop - 1."""
    d = X.shape[1]
    for index in range(len(rows)):
        ahead = rows[min(index + 6, len(rows) - 1)]
        if first <= new[ahead] < stop or first <= old[ahead] < stop:
            for offset in range(0, d + 15, 16):
                prefetch(X, d * ahead + offset)
        row = rows[index]
        weight = weights[row] if len(weights) else 1.0
        for unit, signed in ((new[row], weight), (old[row], -weight)):
            if first <= unit < stop:
                counts[unit] += signed
                for j in range(d):
                    sums[unit, j] += signed * X[row, j]


def working_bytes(rows: int, columns: int) -> int:
    """Roughly the most memory that CellSums needs beside the rows."""
    return 40 * rows + min(rows * (2 * columns + 256), group_bounds.MAX_BYTES)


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
        full = full_search.suits(len(X), X.shape[1], count)
        self.search = FullSearch(self.X, count) if full else self._bounds()

    def _bounds(self) -> GroupBounds | RowBounds:
        count = len(self.sums)
        if group_bounds.suits(len(self.X), self.X.shape[1], count):
            return GroupBounds(self.X, count, self._positions)
        return RowBounds(self.X, count)

    def assigning(self, prototypes: Floats) -> Iterator[float]:
        """Put each row in its nearest prototype's cell; a long pass yields the fraction done."""
        if isinstance(self.search, FullSearch) and self.search.too_coarse:
            self.search = self._bounds()
        search = self.search
        search.prepare(frozen(prototypes))
        self.changed = 0
        for pieces in self._slabs:
            start, stop = pieces[0].start, pieces[-1].stop
            if start:
                yield start / len(self.X)
            in_parallel(search.update, pieces)
            rows = np.empty(stop - start, np.intp)
            rows = rows[: _list_changed(self.units, search.units, start, rows)]
            self.move(rows, search.units)
            self.changed += len(rows)

    @cached_property
    def _slabs(self) -> list[list[range]]:
        """The rows between two yields, as the pieces that threads take. All start on a BLOCK."""
        rows, cost = len(self.X), self.search.cost
        edges = [*(slab.start // BLOCK * BLOCK for slab in slabs(rows, cost)), rows]
        return [
            [
                range(a + p.start, a + p.stop)
                for p in chunks(b - a, cost, multiple=BLOCK, max_chunks=16)
            ]
            for a, b in pairwise(edges)
        ]

    def move(self, rows: Ints, units: Ints) -> None:
        """Put each of `rows` in the cell `units[row]`, until the next assignment."""
        count, d = self.sums.shape
        transfer = partial(
            _transfer, self.X, self._weights, rows, self.units, units, self.sums, self.counts
        )
        if len(rows) * d < _MIN_VALUES_FOR_THREADS:
            transfer(0, count)
        else:
            # Each thread has cells of its own, so the order of each sum is the same for any number.
            edges = np.linspace(0, count, thread_count() + 1).astype(int).tolist()
            in_parallel(transfer, [range(first, stop) for first, stop in pairwise(edges)])
        self.units[rows] = units[rows]
        if len(self._weights):
            # Fractional weights that have all left a cell may not cancel exactly.
            empty = np.bincount(self.units, minlength=count + 1)[:count] == 0
            self.sums[empty], self.counts[empty] = 0, 0
