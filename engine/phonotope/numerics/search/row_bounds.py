"""Repeated winner searches that skip the rows whose winner cannot have changed.

This is the single bound of Hamerly, "Making k-means even faster" (SDM 2010).
"""

import numpy as np

from phonotope.base.arrays import Floats, Ints
from phonotope.numerics.kernels.compiler import kernel
from phonotope.numerics.search.nearest import Nearest, Search


@kernel
def _slack_losses(old: Floats, new: Floats, losses: Floats) -> None:
    """The most that the move from the `old` (k, d) prototypes to the `new` can take from a slack.

    `losses` (OUT) gets one value for the rows of each unit.
    """
    largest, second = 0.0, 0.0
    for unit in range(len(old)):
        squares = 0.0
        for j in range(old.shape[1]):
            squares += (new[unit, j] - old[unit, j]) ** 2
        losses[unit] = np.sqrt(squares)
        largest, second = max(largest, losses[unit]), max(second, min(largest, losses[unit]))
    # At worst, a row's winner moved straight away from it and another straight towards it.
    for unit in range(len(old)):
        losses[unit] = (losses[unit] + (second if losses[unit] == largest else largest)) * 1.0001


@kernel
def _select_uncertain(units: Ints, slack: Floats, losses: Floats, start: int, rows: Ints) -> int:
    """Lower the slack of len(rows) rows from `start` on, and list those that have none left.

    `units` (IN) and `slack` (IN/OUT) are (n,). The list goes into `rows`; its length is returned.
    """
    count = 0
    for row in range(start, start + len(rows)):
        slack[row] -= losses[units[row]]
        rows[count] = row
        count += not slack[row] > 0
    return count


@kernel
def _renew_slack(rows: Ints, distances: Floats, margins: Floats, slack: Floats) -> None:
    """Set the slack of `rows`: the distance to the next prototype minus that to the winner."""
    for row in rows:
        slack[row] = np.sqrt(margins[row]) - np.sqrt(distances[row])


class RowBounds:
    """A `RepeatedSearch` for any size and processor.

    It keeps each row's slack: a lower bound on how much nearer its winner is than any other
    prototype. A row is searched again only when the prototypes' moves have used up its slack.
    """

    cost: float

    def __init__(self, X: Floats, count: int) -> None:
        self._X, self._nearest = X, Nearest.empty(len(X))
        self.units = self._nearest.units
        self.units[:] = count
        self._slack = np.zeros(len(X), np.float32)
        self._losses = np.zeros(count + 1, np.float32)
        self._prototypes: Floats | None = None

    def prepare(self, prototypes: Floats) -> None:
        if self._prototypes is not None:
            _slack_losses(self._prototypes, prototypes, self._losses)
        self._prototypes, self._search = prototypes, Search(prototypes, len(self._X))
        self.cost = self._search.cost

    def update(self, start: int, stop: int) -> None:
        rows = np.empty(stop - start, np.intp)
        rows = rows[: _select_uncertain(self.units, self._slack, self._losses, start, rows)]
        self._search.fill(self._X, rows.copy(), self._nearest)
        _renew_slack(rows, self._nearest.distances, self._nearest.margins, self._slack)
