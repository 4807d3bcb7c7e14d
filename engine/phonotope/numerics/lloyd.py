"""k-means iterations (Lloyd, "Least squares quantization in PCM", 1982).

The spherical form is that of Dhillon and Modha (Machine Learning 42, 2001).
"""

from collections.abc import Iterator

import numpy as np

from phonotope.base.arrays import Floats, Ints, frozen
from phonotope.numerics.kernels.compiler import kernel
from phonotope.numerics.kernels.threads import chunks, in_parallel
from phonotope.numerics.search.cell_sums import CellSums
from phonotope.numerics.search.nearest import nearest


@kernel
def _total_scatter(X: Floats, weights: Floats, mean: Floats) -> float:
    """Σ weight · ‖row - mean‖²; with no `weights`, each is 1."""
    scatter = 0.0
    for row in range(len(X)):
        squares = 0.0
        for j in range(X.shape[1]):
            squares += (X[row, j] - mean[j]) ** 2
        scatter += squares * weights[row] if len(weights) else squares
    return scatter


@kernel
def _recentre(sums: Floats, counts: Floats, spherical: bool, old: Floats, new: Floats) -> float:
    """Fill `new` with the cells' centres, and return the sum of their squared shifts."""
    shift = 0.0
    for unit in range(len(old)):
        divisor = counts[unit]
        if spherical and divisor:
            divisor = 0.0
            for j in range(old.shape[1]):
                divisor += sums[unit, j] ** 2
            divisor = np.sqrt(divisor)
        for j in range(old.shape[1]):
            new[unit, j] = sums[unit, j] / divisor if divisor else old[unit, j]
            shift += (new[unit, j] - old[unit, j]) ** 2
    return shift


@kernel
def _scatters(
    sums: Floats, counts: Floats, centres: Floats, mean: Floats, total: float
) -> tuple[float, float]:
    within, between = total, 0.0
    for unit in range(len(centres)):
        for j in range(len(mean) if counts[unit] else 0):
            # A cell's scatter around any point is that around its mean, plus N times their
            # squared distance. So W follows from T without a pass over the rows.
            cell_mean = sums[unit, j] / counts[unit]
            within += counts[unit] * (
                (cell_mean - centres[unit, j]) ** 2 - (cell_mean - mean[j]) ** 2
            )
            between += counts[unit] * (centres[unit, j] - mean[j]) ** 2
    return max(within, 0.0), between


class Lloyd:
    """k-means from given centres. Call `run`, or iterate over `half_steps` to watch it."""

    def __init__(
        self, X: Floats, centres: Floats, *, weights: Floats | None = None, spherical: bool = False
    ) -> None:
        """For complete (n, d) rows, (k, d) starting centres and perhaps (n,) positive weights.

        With `spherical`, the rows have unit length and the centres are kept so.
        """
        self.X = frozen(X)
        self.centres = np.array(centres, dtype=np.float32)
        self._cells = CellSums(self.X, len(centres), weights=weights)
        self._weights = frozen(np.empty(0) if weights is None else weights, np.float64)
        self._spherical = spherical
        self.centre_shift = np.inf
        """The sum of the centres' squared moves in the last `recentre`."""
        self.total = 0.0
        """T = Σ‖x - μ‖², known after the first assignment."""
        self.variance = 0.0
        """The mean of the columns' variances, known with `total`."""
        self._mean: Floats | None = None

    @property
    def units(self) -> Ints:
        """(n,) clusters."""
        return self._cells.units

    def run(self, max_iter: int, tol: float = 1e-4) -> "Lloyd":
        """Iterate to the end, leaving every row assigned to its nearest centre."""
        for _ in self.half_steps(max_iter, tol):
            pass
        return self

    def half_steps(self, max_iter: int, tol: float) -> Iterator[tuple[int, str, str]]:
        """Yields the iteration, what was done and what is next; "search" is part of an assign."""
        for iteration in range(max_iter + 1):
            for _ in self._cells.assigning(self.centres):
                yield iteration, "search", "assign"
            if self._mean is None:
                self._measure_rows()
            converged = self._cells.changed == 0 or self.centre_shift <= tol * self.variance
            last = converged or iteration == max_iter
            yield iteration, "assign", "" if last else "recentre"
            if last:
                return
            self.recentre()
            yield iteration + 1, "recentre", "assign"

    def recentre(self) -> None:
        """Move each centre to the mean of its rows, after giving every empty cluster a row."""
        cells = self._cells
        if not cells.counts.all():
            self._relocate_empty()
        old = self.centres
        self.centres = np.empty_like(self.centres)
        self.centre_shift = _recentre(cells.sums, cells.counts, self._spherical, old, self.centres)

    def scatters(self) -> tuple[float, float]:
        """W = Σ‖x - μₖ‖² and B = ΣNₖ‖μₖ - μ‖², for the present centres μₖ and clusters.

        They add up to T where each centre is its cluster's mean, as after `recentre`.
        """
        assert self._mean is not None
        return _scatters(self._cells.sums, self._cells.counts, self.centres, self._mean, self.total)

    def _measure_rows(self) -> None:
        X, weight = self.X, self._cells.counts.sum()
        self._mean = mean = self._cells.sums.sum(axis=0) / weight

        def scatter(start: int, stop: int) -> float:
            return _total_scatter(X[start:stop], self._weights[start:stop], mean)

        self.total = sum(in_parallel(scatter, chunks(len(X), 20 * X.shape[1])))
        self.variance = self.total / weight / X.shape[1]

    def _relocate_empty(self) -> None:
        """Give each empty cluster one of the rows that lie farthest from their centres."""
        empty = np.flatnonzero(self._cells.counts == 0)[: len(self.X)]
        distances = nearest(self.X, self.centres).distances
        rows = np.argpartition(-distances, len(empty) - 1)[: len(empty)]
        rows = rows[distances[rows] > 0]
        units = self.units.copy()
        units[rows] = empty[: len(rows)]
        self._cells.move(units)
