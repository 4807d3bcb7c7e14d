"""Sample weights."""

import numpy as np
from numpy.typing import ArrayLike

from phonotope.plugin import Floats, InputError, frozen

_MAX_REPEATED_ROWS = 200_000
_MAX_SORTED_ROWS = 64


def checked_weights(sample_weight: ArrayLike | None, rows: int) -> Floats | None:
    """(rows,) float64 weights, or None."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=np.float64)
    weights = np.full(rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (rows,):
        raise InputError(f"sample_weight needs the shape ({rows},), not {weights.shape}.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("sample_weight has a negative, missing or infinite value.")
    if not weights.any():
        raise InputError("sample_weight is zero for every row; at least one weight must be more.")
    return weights


def unweighted_sample(X: Floats, weights: Floats | None) -> Floats:
    """The rows from which starts are drawn, each repeated in proportion to its weight.

    A few rows are sorted, so that a toy example has the same result in any order.
    """
    if weights is not None:
        total = weights.sum()
        whole = total <= _MAX_REPEATED_ROWS and not (weights % 1).any()
        if whole:
            size = int(total)
        else:
            size = max(len(X), min(16 * len(X), _MAX_REPEATED_ROWS))
        # Systematic resampling, which for whole weights repeats each row exactly.
        X = X[np.searchsorted(weights.cumsum(), (np.arange(size) + 0.5) * (total / size))]
    return frozen(X[np.lexsort(X.T)] if len(X) <= _MAX_SORTED_ROWS else X)
