"""Repeated winner searches that skip the groups of prototypes which cannot hold a row's winner.

Each row keeps a lower bound on its distance to each group, as in Ding et al., "Yinyang k-means"
(ICML 2015). The other groups are measured in 16 bits, on rows that are quantised once. A row whose
two best distances lie within the quantisation error is measured exactly, so winners are true.
"""

import numpy as np

from phonotope.base.arrays import Floats, Ints, frozen
from phonotope.numerics.kernels.threads import single_blas
from phonotope.numerics.search import int16
from phonotope.numerics.search.group_search import BLOCK, quantise_rows, search_groups
from phonotope.numerics.search.int16 import GROUP, MIN_NORM
from phonotope.numerics.search.repeated import MAX_BYTES, centre_and_spread

_MIN_ROWS, _MIN_PROTOTYPES = 2048, 48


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


class GroupBounds:
    """A `RepeatedSearch` for many prototypes. See `suits`."""

    def __init__(self, X: Floats, count: int, positions: Floats | None = None) -> None:
        """Prototypes are grouped by their (count, m) `positions`, or else by their first values."""
        self._X, self._positions = X, positions
        rows, columns = X.shape
        self.units: Ints = np.full(rows, count, np.int32)
        self.cost = count * (columns + 30) / 4
        self.work: list[tuple[int, int]] = []
        """From each `update` of this pass: (row, group) pairs measured, and exact rows."""
        self._centre, self._typical_norm = centre_and_spread(X)
        self._records = np.zeros((rows, int16.record_size(columns)), np.float32)
        self._norms, self._errors, self._upper_bounds = np.zeros((3, rows), np.float32)
        self._bounds = np.zeros((-(-rows // BLOCK), -(-count // GROUP), BLOCK), np.float32)
        # One longer, for the rows that have no winner yet.
        self._shifts = np.zeros(count + 1, np.float32)
        self._group_of = np.zeros(count + 1, np.uintp)
        self._passes = 0

    def prepare(self, prototypes: Floats) -> None:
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
        X, records, squared_norms, errors = self._X, self._records, self._norms, self._errors
        if self._passes == 1:
            quantise_rows(
                X, start, stop, self._centre, records, records.view(np.int16), squared_norms, errors
            )
        work = search_groups(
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
