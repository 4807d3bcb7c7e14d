"""Residual (multi-stage) vector quantization: each codebook codes what the earlier ones left.

Juang and Gray, "Multiple stage vector quantization for speech coding" (ICASSP 1982). Codebooks are
float32 (stages, codewords, d), and codes are int32 (n, stages).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from phonotope.base.arrays import Floats, Ints, frozen, sample_evenly
from phonotope.numerics.kmeans_plusplus import plusplus_start
from phonotope.numerics.lloyd import Lloyd
from phonotope.numerics.search.nearest import nearest
from phonotope.numerics.starts import require_rows

MAX_TRAINING_ROWS = 200_000
"""Each codebook is trained on an even sample of at most this many rows, or 40 per codeword."""


class ResidualProgress(NamedTuple):
    fraction: float
    codebook: Floats | None = None
    """(codewords, d), once a stage is finished."""
    units: Ints | None = None
    """(n,) codes of that stage."""


def train_codebooks(
    residuals: Floats,
    stages: int,
    codewords: int,
    max_iter: int,
    rng: np.random.Generator,
    *,
    stored_as: type[np.floating] = np.float32,
) -> Iterator[ResidualProgress]:
    """Train `stages` codebooks in turn by k-means, subtracting each from `residuals` in place.

    `residuals` are writable float32 (n, d) rows. Each codebook is rounded to `stored_as` before
    it is subtracted, so that later stages make up for the rounding.
    """
    require_rows(residuals, codewords, "codewords")
    chosen = sample_evenly(len(residuals), max(MAX_TRAINING_ROWS, 40 * codewords))
    for stage in range(stages):
        rows = frozen(residuals if len(chosen) == len(residuals) else residuals[chosen])
        lloyd = Lloyd(rows, plusplus_start(rows, codewords, rng))
        for iteration, _, _ in lloyd.half_steps(max_iter, 1e-4):
            yield ResidualProgress((stage + iteration / (max_iter + 1)) / stages)
        codebook = lloyd.centres.astype(stored_as).astype(np.float32)
        yield ResidualProgress(
            (stage + 1) / stages, codebook, _subtract_nearest(residuals, codebook)
        )


def encode(rows: Floats, codebooks: Floats) -> tuple[Ints, Floats]:
    """The codes of complete (n, d) rows, chosen stage by stage, and the (n, d) residuals."""
    residuals = np.array(rows, dtype=np.float32, order="C")
    codes = [_subtract_nearest(residuals, codebook) for codebook in codebooks]
    return np.stack(codes, axis=1), residuals


def decode(codes: Ints, codebooks: Floats) -> Floats:
    """(n, d) sums of codewords. `codes` may cover only the first stages."""
    rows = np.zeros((len(codes), codebooks.shape[2]), np.float32)
    for stage_codes, codebook in zip(codes.T, codebooks, strict=False):
        rows += codebook[stage_codes]
    return rows


def _subtract_nearest(residuals: Floats, codebook: Floats) -> Ints:
    units = nearest(residuals, codebook).units
    for start in range(0, len(units), 4096):
        residuals[start : start + 4096] -= codebook[units[start : start + 4096]]
    return units
