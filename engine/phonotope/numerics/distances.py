"""Euclidean and cosine distance. On the unit sphere, both pick the same winners."""

import numpy as np

from phonotope.base.arrays import Floats


def unit_length(rows: Floats) -> Floats:
    """A float32 copy of (n, d) rows, each divided by its length over the values present.

    A row of zeros stays as it is.
    """
    squares = np.einsum("ij,ij->i", rows, rows, dtype=np.float64)
    if (incomplete := np.isnan(squares)).any():
        squares[incomplete] = np.nansum(np.square(rows[incomplete], dtype=np.float64), axis=1)
    lengths = np.where(squares > 0, np.sqrt(squares), 1)
    scaled: Floats = np.divide(rows, lengths[:, None], dtype=np.float32)
    return scaled


def pairwise_distances(rows: Floats, prototypes: Floats, metric: str) -> Floats:
    """(n, units) float32 distances, "euclidean" or "cosine" (1 - cos), without missing values."""
    if metric == "cosine":
        rows, prototypes = unit_length(rows), unit_length(prototypes)
    # Centred and in float64, since the expanded square cancels.
    origin = prototypes.mean(axis=0, dtype=np.float64)
    columns = (prototypes - origin).T
    squares = np.empty((len(rows), len(prototypes)), np.float32)
    for start in range(0, len(rows), 1024):
        block = rows[start : start + 1024] - origin
        present = ~np.isnan(block)
        block[~present] = 0
        lengths = (columns**2).sum(axis=0) if present.all() else present @ columns**2
        row_norms = np.vecdot(block, block)[:, None]
        squares[start : start + 1024] = np.maximum(row_norms - 2 * block @ columns + lengths, 0)
    if metric == "cosine":
        squares[~rows.any(axis=1)] = 2
        return np.divide(squares, 2, out=squares)
    return np.sqrt(squares, out=squares)
