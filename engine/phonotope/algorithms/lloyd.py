"""Lloyd's iterations, which search only rows that may have moved and sum only those that did."""

from collections.abc import Iterator

import numpy as np

from phonotope.arrays import Floats, Ints, frozen
from phonotope.kernels.compiler import kernel
from phonotope.kernels.lanes import prefetch
from phonotope.kernels.search import Nearest, Search, nearest
from phonotope.kernels.threads import chunks, in_parallel, slabs


@kernel
def _scatter(X: Floats, mean: Floats) -> float:
    scatter = 0.0
    for row in range(len(X)):
        for j in range(X.shape[1]):
            scatter += (X[row, j] - mean[j]) ** 2
    return scatter


@kernel
def _in_doubt(units: Ints, slack: Floats, losses: Floats, start: int, rows: Ints) -> int:
    count = 0
    for row in range(start, start + len(rows)):
        slack[row] -= losses[units[row]]
        rows[count] = row
        count += slack[row] <= 0
    return count


@kernel
def _settle(
    rows: Ints, found: Ints, distances: Floats, margins: Floats, units: Ints, slack: Floats
) -> int:
    """Renew the bounds of `rows`. Those with a new centre move to the front, and are counted."""
    count = 0
    for row in rows:
        slack[row] = np.sqrt(margins[row]) - np.sqrt(distances[row])
        rows[count] = row
        count += found[row] != units[row]
    return count


@kernel
def _move(X: Floats, rows: Ints, found: Ints, units: Ints, sums: Floats, counts: Floats) -> None:
    """Rows that have no centre yet come from the unit past the last."""
    d = X.shape[1]
    for place in range(len(rows)):
        for offset in range(0, d + 15, 16):
            prefetch(X, d * rows[min(place + 8, len(rows) - 1)] + offset)
        row = rows[place]
        old, new, units[row] = units[row], found[row], found[row]
        counts[old] -= 1
        counts[new] += 1
        for j in range(d):
            sums[new, j] += X[row, j]
        for j in range(d):
            sums[old, j] -= X[row, j]


@kernel
def _recentre(sums: Floats, counts: Floats, old: Floats, new: Floats, losses: Floats) -> float:
    """Returns the sum of the squared moves."""
    shift, fastest, second = 0.0, 0.0, 0.0
    for unit in range(len(old)):
        move = 0.0
        for j in range(old.shape[1]):
            new[unit, j] = sums[unit, j] / counts[unit] if counts[unit] else old[unit, j]
            move += (new[unit, j] - old[unit, j]) ** 2
        shift, losses[unit] = shift + move, np.sqrt(move)
        fastest, second = max(fastest, losses[unit]), max(second, min(fastest, losses[unit]))
    # A row's own centre may have come no nearer, and the fastest other straight at it.
    for unit in range(len(old)):
        losses[unit] = (losses[unit] + (second if losses[unit] == fastest else fastest)) * 1.0001
    return shift


@kernel
def _between(sums: Floats, counts: Floats, centres: Floats, mean: Floats) -> float:
    between = 0.0
    for unit in range(len(centres)):
        for j in range(len(mean) if counts[unit] else 0):
            own = sums[unit, j] / counts[unit]
            between += counts[unit] * ((own - mean[j]) ** 2 - (own - centres[unit, j]) ** 2)
    return between


class Lloyd:
    """Iterate over `half_steps`, or `run`. The rows must be complete."""

    def __init__(self, X: Floats, centres: Floats) -> None:
        self.X, self.centres = frozen(X), np.array(centres, dtype=np.float32)
        count, d = self.centres.shape
        self.units = np.full(len(X), count, dtype=np.int32)
        self._sums, self._counts = np.zeros((count + 1, d)), np.zeros(count + 1)
        self.changed = len(X)
        """Rows that the last search gave another centre."""
        self.shift = np.inf
        """The sum of the centres' squared moves in the last `recentre`."""
        self.total = 0.0
        """T, known after the first search."""
        self._mean: Floats | None = None
        # How much nearer each row's centre is than any other, at least (Hamerly's bound).
        self._slack = np.zeros(len(X), dtype=np.float32)
        self._losses = np.zeros(count + 1, dtype=np.float32)
        self._found = Nearest.empty(len(X))

    def run(self, max_iter: int, tol: float = 1e-4) -> "Lloyd":
        """Iterate to the end, leaving every row assigned to its nearest centre."""
        for _ in self.half_steps(max_iter, tol):
            pass
        return self

    def half_steps(self, max_iter: int, tol: float) -> Iterator[tuple[int, str, str]]:
        """Yields the iteration, what was done and what is next; "search" is part of an assign."""
        for iteration in range(max_iter + 1):
            for _ in self.assigning():
                yield iteration, "search", "assign"
            settled = self.changed == 0 or self.shift <= tol * self.total / self.X.size
            last = settled or iteration == max_iter
            yield iteration, "assign", "" if last else "recentre"
            if last:
                return
            self.recentre()
            yield iteration + 1, "recentre", "assign"

    def assigning(self) -> Iterator[None]:
        """Give each row its nearest centre, with pauses in a long search."""
        search, found, self.changed = Search(self.centres, len(self.X)), self._found, 0

        def moved(start: int, stop: int) -> Ints:
            rows = np.empty(stop - start, np.intp)
            rows = rows[: _in_doubt(self.units, self._slack, self._losses, start, rows)]
            search.fill(self.X, rows.copy(), found)
            return rows[: _settle(rows, *found[:3], self.units, self._slack)]

        for slab in slabs(len(self.X), search.cost):
            if slab.start:
                yield
            pieces = chunks(slab.stop - slab.start, search.cost, most=8)
            shifted = [range(slab.start + each.start, slab.start + each.stop) for each in pieces]
            for rows in in_parallel(moved, shifted):
                self._move(rows)
        if self._mean is None:
            self._mean = mean = self._sums[:-1].sum(axis=0) / len(self.X)
            pieces = chunks(len(self.X), 20 * self.X.shape[1])
            self.total = sum(in_parallel(lambda a, b: _scatter(self.X[a:b], mean), pieces))

    def recentre(self) -> None:
        if not self._counts[:-1].all():
            self._refill()
        old, self.centres = self.centres, np.empty_like(self.centres)
        self.shift = _recentre(self._sums, self._counts, old, self.centres, self._losses)

    def scatters(self) -> tuple[float, float]:
        """W around the present centres, and B = T - W (the usual B once they are means)."""
        assert self._mean is not None
        between = min(_between(self._sums, self._counts, self.centres, self._mean), self.total)
        return self.total - between, between

    def _move(self, rows: Ints) -> None:
        _move(self.X, rows, self._found.units, self.units, self._sums, self._counts)
        self.changed += len(rows)

    def _refill(self) -> None:
        """Give each empty cluster one of the rows that lie farthest from their centres."""
        empty = np.flatnonzero(self._counts[:-1] == 0)[: len(self.X)]
        distances = nearest(self.X, self.centres).distances
        rows = np.argpartition(-distances, len(empty) - 1)[: len(empty)]
        rows = rows[distances[rows] > 0]
        self._found.units[rows], self._slack[rows] = empty[: len(rows)], 0
        self._move(rows)
