"""The cells of a growing codebook, under either distortion."""

from collections.abc import Iterator

import numpy as np

from phonotope.plugin import Floats, nearest, sample_evenly, slabs, unit_sums
from phonotope_plugins.learners.lbg import itakura

_ROWS_PER_CELL = 128


class SquaredCells:
    """`units` and `distances` are each row's codeword and squared error."""

    def __init__(self, X: Floats) -> None:
        self._X = X
        self.units = np.zeros(len(X), np.int32)
        self.distances = np.zeros(len(X), np.float32)

    def assigning(self, centres: Floats) -> Iterator[None]:
        """Fills in `units` and `distances`, with pauses in a long search."""
        for slab in slabs(len(self._X), centres.size):
            if slab.start:
                yield
            self.units[slab], self.distances[slab] = nearest(self._X[slab], centres)[:2]

    def centroids(self, centres: Floats) -> Floats:
        """(k, d) means; an empty cell keeps its centre."""
        sums, counts = unit_sums(self._X, self.units, len(centres))
        return np.where(counts > 0, sums / np.maximum(counts, 1), centres).astype(np.float32)


Cells = SquaredCells | itakura.ItakuraCells


def split(X: Floats, cells: Cells, centres: Floats, size: int, rng: np.random.Generator) -> Floats:
    """Halve the cells of most distortion along their widest spread, to make `size` codewords.

    Codewords without rows are dropped first, so that more cells can be split.
    """
    count = len(centres)
    rows = sample_evenly(len(X), max(4096, _ROWS_PER_CELL * count))
    units = cells.units[rows]
    gaps = X[rows] - centres[units]
    axes = rng.standard_normal(centres.shape, dtype=np.float32)
    # Power iteration finds the principal axis of every cell at once.
    for _ in range(4):
        sums, counts = unit_sums(gaps * np.vecdot(gaps, axes[units])[:, None], units, count)
        lengths = np.linalg.norm(sums, axis=1, keepdims=True)
        axes = (sums / np.maximum(lengths, 1e-300)).astype(np.float32)
    moves = (0.4 * axes * np.sqrt(lengths / np.maximum(counts, 1))).astype(np.float32)
    worst = np.argsort(-np.bincount(cells.units, cells.distances, count), kind="stable")
    used = np.bincount(cells.units, minlength=count) > 0
    chosen = np.resize(worst[used[worst]], size - used.sum())
    moved = centres.copy()
    moved[chosen] -= moves[chosen]
    return np.vstack([moved[used], centres[chosen] + moves[chosen]])
