"""Lets float32 learners fit float64 columns that lie far from zero, such as timestamps.

The learner subtracts an offset from all rows that it is given, and so works near zero, where
float32 keeps the digits that matter. The offset is added back to the points that it shows.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from phonotope.base.arrays import Floats, sample_evenly
from phonotope.model.snapshot import Snapshot
from phonotope.model.stages import LARGE_OFFSET
from phonotope.numerics.starts import completed

_ROWS_SAMPLED = 2000
_POINTS_OF_A_SNAPSHOT = (
    "prototypes",
    "assigned_prototypes",
    "cluster_centres",
    "mean",
    "sample",
    "moved_from",
)


class Points:
    """Declares a learner's fitted attribute that holds points among the rows, such as `means_`.

    The learner's own code sets and reads them centred. Its user reads them with the offset added.
    """

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, learner: Any, points: Floats) -> None:
        vars(learner)[self._name] = points

    def __get__(self, learner: Any, owner: type | None = None) -> Floats:
        if learner is None or self._name not in vars(learner):
            raise AttributeError(f"The learner has no {self._name} until it is fitted.")
        points: Floats = vars(learner)[self._name]
        if learner._shown_offset is None:
            return points
        return np.asarray(points + learner._shown_offset)


def large_offset(X: ArrayLike, count: int) -> Floats | None:
    """(d,) means of the columns whose digits float32 would lose, and 0 for the others.

    None if none of the columns of the `count` rows is like that.
    """
    if getattr(X, "dtype", None) == np.float32:
        return None
    sample = np.asarray(X)[sample_evenly(count, _ROWS_SAMPLED)]
    exact = completed(np.asarray(sample, dtype=np.float64))
    mean = exact.mean(axis=0)
    lossy = (np.abs(mean) > LARGE_OFFSET * exact.std(axis=0)) & (np.ptp(exact, axis=0) > 0)
    if not lossy.any():
        return None
    return np.where(lossy, mean, 0)


def centred(X: ArrayLike, offset: Floats) -> Floats:
    """X - offset, subtracted in float64 and returned as float32."""
    return (np.asarray(X, dtype=np.float64) - offset).astype(np.float32)


def with_offset(snapshot: Snapshot, offset: Floats) -> Snapshot:
    """A snapshot of a learner that works on centred rows, as its user should see it."""
    arrays = dict(snapshot.arrays)
    for name in arrays.keys() & _POINTS_OF_A_SNAPSHOT:
        if np.shape(arrays[name])[-1:] == offset.shape:
            arrays[name] = arrays[name] + offset
    if snapshot.prototypes is None:
        return replace(snapshot, arrays=arrays)
    return replace(snapshot, arrays=arrays, prototypes=snapshot.prototypes + offset)
