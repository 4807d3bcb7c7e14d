"""Starting prototypes that several learners share."""

import numpy as np
from numpy.typing import ArrayLike

from phonotope.base.arrays import Floats
from phonotope.errors import InputError


def given_start(init: ArrayLike, columns: int, count: int | None = None) -> Floats:
    """A checked float32 copy of an array `init`."""
    start = np.array(init, dtype=np.float32)
    if start.ndim < 2 or start.shape[-1] != columns or not start.size:
        raise InputError(f"init must have {columns} columns, but its shape is {start.shape}.")
    start = start.reshape(-1, columns)
    if count is not None and len(start) != count:
        raise InputError(f"init has {len(start):,} prototypes, but {count:,} are needed.")
    if not np.isfinite(start).all():
        raise InputError("init has a missing or infinite value.")
    return start


def completed(rows: Floats) -> Floats:
    """Rows with each missing value replaced by its column's mean among them."""
    gaps = np.isnan(rows)
    if not gaps.any():
        return rows
    means = np.nansum(rows, axis=0, dtype=np.float64) / np.maximum((~gaps).sum(axis=0), 1)
    return np.where(gaps, means.astype(np.float32), rows)


def require_rows(X: Floats, count: int, noun: str) -> None:
    """Raise an InputError if `X` has fewer rows than the `count` of `noun`, such as "clusters"."""
    if len(X) < count:
        raise InputError(f"{count:,} {noun} need as many rows; n_samples={len(X)}.")


def random_start(X: Floats, count: int, rng: np.random.Generator) -> Floats:
    """(count, d) random rows, all different while there are enough, with missing values filled."""
    return completed(X[rng.choice(len(X), count, replace=count > len(X))])
