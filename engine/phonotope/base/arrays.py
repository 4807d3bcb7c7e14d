"""Array type names, and the one form in which kernels take a matrix."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]

Report: TypeAlias = Callable[[float, str], None]
"""A progress callback: (fraction done, description of the task). It may raise to stop the work."""

LARGEST_VALUE = 1e15
"""Of a feature. Larger ones are refused, since sums of their squares would overflow in float32."""


def unreported(fraction: float, text: str) -> None:
    """A `Report` that ignores all progress."""


def frozen(values: ArrayLike, dtype: type[np.generic] = np.float32) -> Array:
    """A contiguous read-only view, so that memory maps and plain arrays share compiled code."""
    view = np.ascontiguousarray(values, dtype=dtype).view(np.ndarray)
    view.flags.writeable = False
    return view


def sample_evenly(count: int, limit: int) -> Ints:
    """An even sample: at most `limit` sorted indices below `count`, one from each equal range.

    The choice depends on the two numbers alone. A plain stride would lock onto periodic data.
    """
    if count <= limit:
        return np.arange(count)
    edges = np.arange(limit + 1) * count // limit
    return np.random.default_rng(0).integers(edges[:-1], edges[1:])


def mask_of(rows: Ints, count: int) -> Mask:
    """(count,): true at the given row numbers."""
    mask = np.zeros(count, dtype=bool)
    mask[rows] = True
    return mask
