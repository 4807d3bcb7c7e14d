"""Imitates new voices, for rows that are in the order in which they were spoken."""

import numpy as np

from phonotope.arrays import Floats, Ints
from phonotope.kernels.sums import unit_sums

_STRETCH, _MAX_STRETCHES, _DRAWN = 300, 200, 1021


def drifts(X: Floats, y: Ints, strength: float | None, rng: np.random.Generator) -> Floats:
    """Random offsets, like those by which whole sentences lie off their classes' means.

    Shuffled rows show next to none. By default they fade as more speech brings more voices.
    """
    count = min(_MAX_STRETCHES, len(X) // _STRETCH)
    strength = 1.4 * min(1.0, (20_000 / len(X)) ** 0.5) if strength is None else strength
    if count < 2 or not strength:
        return np.zeros((1, X.shape[1]), np.float32)
    starts = np.linspace(0, len(X) - _STRETCH, count).astype(int)
    rows = (starts[:, None] + np.arange(_STRETCH)).ravel()
    sums, sizes = unit_sums(X, y[rows], int(y.max()) + 1, rows)
    means = sums / sizes.clip(1)
    offsets = [(X[each] - means[y[each]]).mean(axis=0) for each in rows.reshape(count, -1)]
    return np.asarray(rng.normal(0, strength / count**0.5, (_DRAWN, count)) @ offsets, np.float32)
