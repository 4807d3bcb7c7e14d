"""Residual VQ as an estimator."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from phonotope.plugin import (
    Floats,
    InputError,
    Ints,
    Learner,
    RateDistortion,
    Snapshot,
    Stage,
    Validation,
    residual_vq,
)
from phonotope_plugins.learners.rvq import ResidualVQParams


class ResidualVQ(ResidualVQParams, Learner):
    """`codebooks_` is (stages, codewords, d), and `prototypes_` is the first of them.

    `distortions_` holds the mean squared error of the training rows after each stage.
    """

    codebooks_: Floats
    distortions_: Floats
    n_iter_: int

    def stages(self) -> list[Stage]:
        if not len(self.codebooks_):
            return []
        arrays = {"prototypes": self.prototypes_, "codebooks": self.codebooks_}
        return [Stage("residual-codebooks", arrays)]

    def working_bytes(self, rows: int, columns: int) -> int:
        return rows * (48 + 4 * columns) + 6 * columns * min(rows, residual_vq.MAX_TRAINING_ROWS)

    def encode(self, X: ArrayLike) -> Ints:
        """(n, stages) codes. `predict` gives the first column."""
        return self.analyse(X).extra["codes"]

    def decode(self, codes: ArrayLike) -> Floats:
        """(n, d) rows rebuilt from the codes of all stages, or of the first few."""
        codes = np.asarray(codes)
        (stages, size, _) = self.codebooks_.shape
        shaped = codes.ndim == 2 and codes.dtype.kind in "iu" and 1 <= codes.shape[1] <= stages
        if not shaped or ((codes < 0) | (codes >= size)).any():
            raise InputError(f"Each row needs 1 to {stages} codes, each from 0 to {size - 1}.")
        # `prototypes_` has the digits of a large offset, which the float32 codebooks lack.
        later = residual_vq.decode(codes[:, 1:], self.codebooks_[1:])
        rows: Floats = self.prototypes_[codes[:, 0]] + later
        return rows

    def train(self, X: Floats, y: Ints | None, validation: Validation | None) -> Iterator[Snapshot]:
        self.codebooks_ = np.empty((0, self.n_clusters, X.shape[1]), np.float32)
        self.distortions_ = np.empty(0)
        self.n_iter_ = 0
        residuals = np.array(X)
        last = Snapshot(step=0, progress=0, phase="start", next_phase="codebook 1")
        for fraction, codebook, _ in residual_vq.train_codebooks(
            residuals, self.n_stages, self.n_clusters, self.max_iter, self.random_generator()
        ):
            if codebook is not None:
                last = self._add(codebook, residuals)
            yield replace(last, progress=fraction)

    def _add(self, codebook: Floats, residuals: Floats) -> Snapshot:
        self.codebooks_ = np.concatenate([self.codebooks_, codebook[None]])
        self.prototypes_, self.n_iter_ = self.codebooks_[0], len(self.codebooks_)
        distortion = float(np.vecdot(residuals, residuals).mean(dtype=np.float64))
        self.distortions_ = np.append(self.distortions_, distortion)
        count = len(self.codebooks_)
        bits = np.arange(1, count + 1) * np.log2(self.n_clusters)
        return Snapshot(
            step=count,
            progress=count / self.n_stages,
            phase=f"codebook {count}",
            next_phase=f"codebook {count + 1}" if count < self.n_stages else "",
            prototypes=self.prototypes_,
            metrics={"distortion": distortion},
            arrays=RateDistortion(bits, self.distortions_).arrays(),
        )
