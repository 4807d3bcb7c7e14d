"""A quick estimate of the largest principal components, for starts and default settings."""

import numpy as np

from phonotope.base.arrays import Floats, sample_evenly
from phonotope.numerics.kernels.threads import single_blas
from phonotope.numerics.starts import completed

_SAMPLE_VALUES = 200_000


class PrincipalAxes:
    """The largest principal components of a sample of (n, d) rows, by subspace iteration.

    `axes` is (k, d) and orthonormal, `variances` (k,) in falling order, and `mean` (d,).
    """

    @single_blas()
    def __init__(self, X: Floats) -> None:
        rows = completed(
            X[sample_evenly(len(X), max(1000, min(4000, _SAMPLE_VALUES // X.shape[1])))]
        )
        self.mean = rows.mean(axis=0, dtype=np.float64)
        centred = (rows - self.mean).astype(np.float32)
        self.total_variance = float(np.einsum("ij,ij->", centred, centred)) / len(rows)
        """Summed over the columns."""
        basis = np.eye(X.shape[1], min(X.shape[1], 64), dtype=np.float32)
        if X.shape[1] > 64:
            basis = np.random.default_rng(0).standard_normal((X.shape[1], 12), dtype=np.float32)
            for _ in range(4):
                basis = np.linalg.qr(centred.T @ (centred @ basis))[0]
        scores = (centred @ basis).astype(np.float64)
        variances, rotation = np.linalg.eigh(scores.T @ scores / len(rows))
        self.variances = np.maximum(variances[::-1], 0)
        axes = (basis @ rotation[:, ::-1]).T
        # An axis has no sign of its own; fixing one keeps a map's orientation across machines.
        self.axes = axes * np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]

    def explained_fraction(self, axes: int) -> float:
        """The fraction of the variance that a map with this many axes can lie along."""
        if self.total_variance:
            return float(self.variances[:axes].sum() / self.total_variance)
        return 1.0
