"""Euclidean and cosine distances, and the margins between classes that they give."""

import numpy as np

from phonotope.base.arrays import Floats
from phonotope.numerics.network import softmax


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
        rows = unit_length(rows)
        prototypes = unit_length(prototypes)
    # Centred and in float64, since the expanded square cancels.
    origin = prototypes.mean(axis=0, dtype=np.float64)
    columns = (prototypes - origin).T
    squares = np.empty((len(rows), len(prototypes)), np.float32)
    for start in range(0, len(rows), 1024):
        block = rows[start : start + 1024] - origin
        present = ~np.isnan(block)
        block[~present] = 0
        if present.all():
            lengths = (columns**2).sum(axis=0)
        else:
            lengths = present @ columns**2
        row_norms = np.vecdot(block, block)[:, None]
        squares[start : start + 1024] = np.maximum(row_norms - 2 * block @ columns + lengths, 0)
    if metric == "cosine":
        squares[~rows.any(axis=1)] = 2
        return np.divide(squares, 2, out=squares)
    return np.sqrt(squares, out=squares)


def class_margins(squared_distances: Floats) -> Floats:
    """(n, classes) margins from -1 to 1, of which only the nearest class's is positive.

    The argument holds each row's squared distance to the nearest prototype of each class. A class's
    margin is (d⁻ − d⁺)/(d⁻ + d⁺), where d⁺ is its own and d⁻ the least of any other class.
    """
    distances = squared_distances.astype(np.float64).clip(1e-300, 1e300)
    padded = np.pad(distances, ((0, 0), (0, 1)), constant_values=1e300)
    best, second = np.partition(padded, 1, axis=1)[:, :2].T[:, :, None]
    other = np.where(distances == best, second, best)
    margins: Floats = (other - distances) / (other + distances)
    return margins


def margin_probabilities(margins: Floats, steepness: float) -> Floats:
    """A softmax of (n, classes) margins, which for two classes is GLVQ's own sigmoid."""
    return softmax(max(1.0, steepness) / 2 * margins)
