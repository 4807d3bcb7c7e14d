"""Lets float32 learners fit float64 columns that lie far from zero, such as timestamps."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from phonotope.base.arrays import Floats, frozen, sample_evenly
from phonotope.model.stages import LARGE_OFFSET
from phonotope.numerics.starts import completed

_POSITIONS = frozenset(
    {"prototypes_", "means_", "mean_"}
    | {"prototypes", "assigned_prototypes", "cluster_centres", "mean", "sample", "moved_from"}
)
"""The fitted attributes and snapshot arrays that hold points of the rows' space."""


def large_offset(X: ArrayLike, rows: Floats) -> Floats | None:
    """(d,) means of the columns whose digits the float32 `rows` lose, and 0 for the others.

    None if there is no such column.
    """
    if getattr(X, "dtype", None) == np.float32:
        return None
    chosen = sample_evenly(len(rows), 2000)
    exact = completed(np.asarray(np.asarray(X)[chosen], dtype=np.float64))
    mean = exact.mean(axis=0)
    lossy = (np.abs(mean) > LARGE_OFFSET * exact.std(axis=0)) & (np.ptp(exact, axis=0) > 0)
    return np.where(lossy, mean, 0) if lossy.any() else None


def centred(X: ArrayLike, offset: Floats) -> Floats:
    """X - offset, subtracted in float64 and returned as read-only float32."""
    return frozen(np.asarray(X, dtype=np.float64) - offset)


def moved_back(values: Mapping[str, Any], offset: Floats) -> dict[str, Any]:
    """`values`, with `offset` added to those that are points."""
    return {
        name: value + offset
        if name in _POSITIONS and np.shape(value)[-1:] == offset.shape
        else value
        for name, value in values.items()
    }
