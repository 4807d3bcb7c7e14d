"""The space in which frames are compared for labelling."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from phonotope.base.arrays import Floats, Ints, sample_evenly
from phonotope.base.memory import require_memory
from phonotope.data.rows.row_context import RowContext
from phonotope.numerics.blockwise import blockwise
from phonotope.numerics.distances import unit_length
from phonotope.numerics.kernels.sums import unit_sums

MAX_COMPONENTS = 256

_WHITENING = 0.9
"""1 would give every principal component the same variance."""
_ROWS_FOR_COMPONENTS = 20_000
_MIN_SPEAKER_ROWS = 100
"""A speaker's mean from fewer rows than this is pulled towards the mean of all."""


@dataclass(frozen=True, eq=False)
class FrameSpace:
    """Frames with their speaker's mean removed, whitened, and scaled to unit length."""

    frames: Floats
    """(n, components)."""
    context: RowContext

    @classmethod
    def of(cls, X: Floats, context: RowContext) -> "FrameSpace":
        """From (n, d) rows in any units. A missing value counts as the speaker's mean."""
        count = min(MAX_COMPONENTS, X.shape[1])
        require_memory(8 * len(X) * count, "Labelling")
        means = _speaker_means(X, context.speakers)

        def centred(rows: Ints) -> Floats:
            return np.nan_to_num(X[rows] - means[context.speakers[rows]], copy=False)

        sample = centred(sample_evenly(len(X), _ROWS_FOR_COMPONENTS))
        scale = sample.std(axis=0)
        scale[scale == 0] = 1
        sample /= scale
        variances, axes = eigh((sample.T @ sample).astype(np.float64) / len(sample))
        # The floor keeps directions without variance from being blown up.
        variances = variances[-count:] + 1e-3 * variances.mean() + 1e-12
        basis = (axes[:, -count:] / variances ** (_WHITENING / 2) / scale[:, None]).astype("f4")
        frames = blockwise(lambda rows: unit_length(centred(rows) @ basis), np.arange(len(X)))
        return cls(frames, context)


def mean_directions(frames: Floats, firsts: Ints, stops: Ints) -> Floats:
    """(intervals, d): the direction of the mean of the rows from each first up to its stop."""
    lengths = stops - firsts
    rows = np.arange(lengths.sum()) + (firsts - (lengths.cumsum() - lengths)).repeat(lengths)
    return unit_length(np.add.reduceat(frames[rows], lengths.cumsum() - lengths))


def _speaker_means(X: Floats, speakers: Ints) -> Floats:
    count = int(speakers.max()) + 1
    sums, sizes = np.zeros((2, count, X.shape[1]))
    for start in range(0, len(X), 8192):
        part = slice(start, start + 8192)
        block_sums, block_sizes = unit_sums(np.asarray(X[part], np.float32), speakers[part], count)
        sums = sums + block_sums
        sizes = sizes + block_sizes.reshape(count, -1)
    overall = sums.sum(axis=0) / sizes.sum(axis=0).clip(1)
    missing = (_MIN_SPEAKER_ROWS - sizes).clip(0)
    return np.asarray((sums + missing * overall) / (sizes + missing), np.float32)
