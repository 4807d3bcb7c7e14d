"""Applies a NumPy function to many rows without large temporary arrays."""

from collections.abc import Callable

import numpy as np

from phonotope.base.arrays import Array, Floats
from phonotope.numerics.kernels.threads import in_parallel, single_blas


def blockwise(function: Callable[[Array], Floats], rows: Array, size: int = 1024) -> Floats:
    """`function(rows)`, computed on all cores in blocks of `size` rows, which stay in the cache."""
    blocks = [range(start, start + size) for start in range(0, max(1, len(rows)), size)]
    with single_blas():
        return np.concatenate(in_parallel(lambda start, stop: function(rows[start:stop]), blocks))
