"""Lloyd's iterations, which search only rows that may have moved and sum only those that did."""

from collections.abc import Iterator

import numpy as np

from phonotope.arrays import Floats, Ints, frozen
from phonotope.kernels.compiler import kernel
from phonotope.kernels.search import nearest
from phonotope.kernels.sums import unit_sums
from phonotope.kernels.threads import chunks, in_parallel, slabs


@kernel
def _scatter(X: Floats, mean: Floats) -> float:
    scatter = 0.0
    for row in range(len(X)):
        for j in range(X.shape[1]):
            scatter += (X[row, j] - mean[j]) ** 2
    return scatter


@kernel
def _in_doubt(units: Ints, slack: Floats, losses: Floats, rows: Ints) -> int:
    count = 0
    for row in range(len(units)):
        slack[row] -= losses[units[row]]
        rows[count] = row
        count += slack[row] <= 0
    return count


class Lloyd:
    """Call `assign` and `recentre` in turn, or `run`. The rows must be complete."""

    def __init__(self, X: Floats, centres: Floats) -> None:
        self.X, self.centres = frozen(X), np.array(centres, dtype=np.float32)
        self.units = np.zeros(len(X), dtype=np.int32)
        self.sums, self.counts = np.zeros(self.centres.shape), np.zeros((len(centres), 1))
        self.changed = len(X)
        """Rows that the last `assign` gave another centre."""
        self.shift = np.inf
        """The sum of the centres' squared moves in the last `recentre`."""
        self.total = 0.0
        """T, known after the first `assign`."""
        self._mean: Floats | None = None
        # How much nearer each row's centre is than any other, at least (Hamerly's bound).
        self._slack = np.zeros(len(X), dtype=np.float32)
        self._losses = np.zeros(len(centres), dtype=np.float32)
        self._doubted = np.empty(len(X), dtype=np.intp)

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

    def assign(self) -> None:
        for _ in self.assigning():
            pass

    def assigning(self) -> Iterator[None]:
        """`assign`, with pauses in a long search."""
        count = _in_doubt(self.units, self._slack, self._losses, self._doubted)
        self._losses[:], self.changed = 0, 0
        for slab in slabs(count, self.centres.size):
            if slab.start:
                yield
            rows = self._doubted[slab]
            found = nearest(self.X, self.centres, rows=rows)
            self._slack[rows] = np.sqrt(found.margins) - np.sqrt(found.distances)
            if self._mean is None:
                self._move(rows, found.units)
            else:
                moved = np.flatnonzero(found.units != self.units[rows])
                self._move(rows[moved], found.units[moved])
        if self._mean is None:
            self._mean = mean = self.sums.sum(axis=0) / len(self.X)
            pieces = chunks(len(self.X), 20 * self.X.shape[1])
            self.total = sum(in_parallel(lambda a, b: _scatter(self.X[a:b], mean), pieces))

    def recentre(self) -> None:
        self._refill()
        means = self.sums / np.maximum(self.counts, 1)
        centres = np.where(self.counts > 0, means, self.centres).astype(np.float32)
        gaps = centres - self.centres
        moves = np.sqrt(np.einsum("ij,ij->i", gaps, gaps))
        self.centres, self.shift = centres, float(moves @ moves)
        # A row's own centre may have come no nearer, and the fastest other straight at it.
        rivals, fastest = np.full_like(moves, moves.max()), moves.argmax()
        rivals[fastest] = np.delete(moves, fastest).max(initial=0)
        self._losses += (moves + rivals) * 1.0001

    def scatters(self) -> tuple[float, float]:
        """W around the present centres, and B = T - W (the usual B once they are means)."""
        assert self._mean is not None
        means = self.sums / np.maximum(self.counts, 1)
        apart = ((means - self._mean) ** 2 - (means - self.centres) ** 2).sum(axis=1)
        between = min(float(self.counts[:, 0] @ apart), self.total)
        return self.total - between, between

    def _move(self, rows: Ints, units: Ints) -> None:
        sums, counts = unit_sums(self.X, units, len(self.centres), rows)
        if self._mean is not None:
            old_sums, old_counts = unit_sums(self.X, self.units[rows], len(self.centres), rows)
            sums, counts = sums - old_sums, counts - old_counts
        self.sums += sums
        self.counts += counts
        self.units[rows] = units
        self.changed += len(rows)

    def _refill(self) -> None:
        """Give each empty cluster one of the rows that lie farthest from their centres."""
        empty = np.flatnonzero(self.counts == 0)[: len(self.X)]
        if len(empty):
            distances = nearest(self.X, self.centres).distances
            rows = np.argpartition(-distances, len(empty) - 1)[: len(empty)]
            rows = rows[distances[rows] > 0]
            self._move(rows, empty[: len(rows)].astype(np.int32))
            self._slack[rows] = 0
