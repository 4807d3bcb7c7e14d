"""Cosine distance as Euclidean distance: on the unit sphere both pick the same winners."""

import numpy as np

from phonotope.arrays import Floats


def unit_length(rows: Floats) -> Floats:
    """A float32 copy of (n, d) rows, each divided by its length over the values present.

    A row of zeros stays as it is.
    """
    squares = np.einsum("ij,ij->i", rows, rows, dtype=np.float64)
    if (gapped := np.isnan(squares)).any():
        squares[gapped] = np.nansum(np.square(rows[gapped], dtype=np.float64), axis=1)
    lengths = np.where(squares > 0, np.sqrt(squares), 1)
    scaled: Floats = np.divide(rows, lengths[:, None], dtype=np.float32)
    return scaled
