"""Where a map starts, and the radii that suit its data."""

import numpy as np

from phonotope.algorithms.lattice import Lattice
from phonotope.algorithms.starts import completed
from phonotope.arrays import Floats, spread_rows
from phonotope.kernels.threads import single_blas

_SAMPLE_VALUES = 200_000


class Spread:
    """The largest principal components of a sample, by subspace iteration."""

    @single_blas()
    def __init__(self, X: Floats) -> None:
        rows = completed(X[spread_rows(len(X), max(1000, min(4000, _SAMPLE_VALUES // X.shape[1])))])
        self.mean = rows.mean(axis=0, dtype=np.float64)
        centred = (rows - self.mean).astype(np.float32)
        self.variance = float(np.einsum("ij,ij->", centred, centred)) / len(rows)
        """Summed over the columns."""
        basis = np.eye(X.shape[1], min(X.shape[1], 64), dtype=np.float32)
        if X.shape[1] > 64:
            basis = np.random.default_rng(0).standard_normal((X.shape[1], 12), dtype=np.float32)
            for _ in range(4):
                basis = np.linalg.qr(centred.T @ (centred @ basis))[0]
        scores = (centred @ basis).astype(np.float64)
        variances, turn = np.linalg.eigh(scores.T @ scores / len(rows))
        self.variances = np.maximum(variances[::-1], 0)
        axes = (basis @ turn[:, ::-1]).T
        # An axis has no sign of its own; fixing one keeps a map's orientation across machines.
        self.axes = axes * np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]

    def flatness(self, axes: int) -> float:
        """The share of the variance that a map with this many axes can lie along."""
        return float(self.variances[:axes].sum() / self.variance) if self.variance else 1.0


def pca_start(spread: Spread, lattice: Lattice) -> Floats:
    """A regular grid on the largest components, the longest side along the first."""
    order = np.argsort(-lattice.extent, kind="stable")
    places = lattice.positions[:, order]
    if lattice.toroid:
        # Each axis closes on itself, so it needs a circle: two components.
        angles = 2 * np.pi * places / lattice.extent[order]
        places = np.hstack([np.cos(angles), np.sin(angles)])
    places = (places - places.mean(axis=0)) / np.maximum(places.std(axis=0), 1e-9)
    count = min(places.shape[1], len(spread.axes))
    directions = spread.axes[:count] * np.sqrt(spread.variances[:count, None])
    return np.asarray((spread.mean + places[:, :count] @ directions).astype(np.float32))
