"""Repeated winner searches that score every prototype, on rows quantised to 16 bits once.

With few prototypes or columns, that is quicker than keeping bounds. A row whose best scores lie
within the quantisation error is measured exactly, so winners are true.
"""

import numpy as np

from phonotope.base.arrays import Floats
from phonotope.numerics.kernels.blocks import from_cache_line
from phonotope.numerics.kernels.lanes import LANES
from phonotope.numerics.search.int16 import FASTER_THAN_FLOATS, MIN_NORM
from phonotope.numerics.search.int16_blocks import (
    quantise_blocks,
    quantise_codebook,
    search_blocks,
    word_count,
)
from phonotope.numerics.search.nearest import Nearest, Search
from phonotope.numerics.search.repeated import MAX_BYTES, centre_and_spread

_MIN_ROWS = 2048
_MAX_VALUES = 20_000
"""Prototypes times columns. Above it, bounds save more than they cost."""
_MAX_EXACT_FRACTION = 0.25
"""Of the rows. More are left to the exact search where a few huge rows take all 16 bits."""
_MIN_COST_FOR_BOUNDS, _SETTLED_FRACTION = 3000, 0.04
"""Once so few rows change cell in a pass, bounds skip most work. That pays above this cost."""


def suits(rows: int, columns: int, count: int) -> bool:
    """Whether FullSearch is available, likely to pay, and within the memory limit."""
    fits = 4 * rows * (word_count(columns) + 4) <= MAX_BYTES
    pays = FASTER_THAN_FLOATS and rows >= _MIN_ROWS and count * columns <= _MAX_VALUES
    return pays and fits


class FullSearch:
    """A `RepeatedSearch` for few prototypes or columns. See `suits`."""

    def __init__(self, X: Floats, count: int) -> None:
        self._X = X
        rows, columns = X.shape
        shape = -(-rows // LANES), 1 + word_count(columns), LANES
        # Not zeroed, so that the threads which fill it share the page faults.
        self._blocks = from_cache_line(np.empty(np.prod(shape) + 16, np.float32)).reshape(shape)
        self._nearest = Nearest.empty(shape[0] * LANES)
        self.units = self._nearest.units[:rows]
        self.units[:] = count
        self.cost = count * (columns + 8) / 2
        self.exact_rows: list[int] = []
        """From each `update` of this pass: how many rows went to the exact search."""
        self._centre, typical_norm = centre_and_spread(X)
        # At half a typical row's norm, the constant takes little precision from rows or prototypes.
        self._constant = float(np.float32(max(typical_norm / 2, MIN_NORM)))
        self._passes = 0

    def prefers_bounds(self, changed: int) -> bool:
        """Whether bounds would be quicker, after a pass in which that many rows changed cell."""
        rows = len(self._X)
        settled = self.cost > _MIN_COST_FOR_BOUNDS and changed < _SETTLED_FRACTION * rows
        return settled or sum(self.exact_rows) > _MAX_EXACT_FRACTION * rows

    def prepare(self, prototypes: Floats) -> None:
        self._codebook = quantise_codebook(prototypes, self._centre, self._constant)
        self._prototypes, self._exact = prototypes, Search(prototypes, 0)
        self._passes, self.exact_rows = self._passes + 1, []

    def update(self, start: int, stop: int) -> None:
        if self._passes == 1:
            quantise_blocks(self._X, start, stop, self._centre, self._constant, self._blocks)
        rows = np.empty(stop - start, np.intp)
        count = search_blocks(
            self._X,
            self._blocks,
            start,
            stop,
            self._prototypes,
            *self._codebook,
            self._nearest.units,
            rows,
        )
        self._exact.fill(self._X, rows[:count], self._nearest)
        self.exact_rows.append(count)
