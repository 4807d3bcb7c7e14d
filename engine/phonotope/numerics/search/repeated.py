"""What the searches of training have in common: they search the same rows in every pass.

There are three, and `CellSums` picks the one that is quickest for the size of the work.
`FullSearch` scores every prototype in 16 bits, `GroupBounds` skips whole groups of prototypes, and
`RowBounds` skips rows whose winner cannot have changed. All of them give the true winners.
"""

from typing import Protocol

import numpy as np

from phonotope.base.arrays import Floats, Ints, sample_evenly

MAX_BYTES = 512 << 20
"""The most memory that a search may take for its quantised copy of the rows and its bounds."""

_ROWS_SAMPLED = 256


class RepeatedSearch(Protocol):
    """Finds the nearest of k prototypes to each of n complete rows, as the prototypes move."""

    units: Ints
    """(n,) winners. A row that has not been searched yet has k."""
    cost: float
    """Roughly, the multiply-adds for one row. It decides how a pass is divided among threads."""

    def prepare(self, prototypes: Floats) -> None:
        """Begin a pass with these (k, d) read-only float32 prototypes. It must cover every row."""

    def update(self, start: int, stop: int) -> None:
        """Bring `units[start:stop]` up to date. Threads may do so for separate ranges.

        A range starts at a multiple of `group_search.BLOCK`, and ends at one or at the last row.
        """


def centre_and_spread(X: Floats) -> tuple[Floats, float]:
    """The (d,) mean of a sample of the (n, d) rows, and their median distance from it.

    Rows are quantised around this centre, so that an offset costs none of their 16 bits.
    """
    sample = X[sample_evenly(len(X), _ROWS_SAMPLED)]
    centre = sample.mean(axis=0, dtype=np.float64).astype(np.float32)
    return centre, float(np.median(np.linalg.norm(sample - centre, axis=1)))
