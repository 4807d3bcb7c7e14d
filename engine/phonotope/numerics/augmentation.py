"""Perturbs training rows, so that a classifier trained on few voices carries over to new ones."""

import numpy as np

from phonotope.base.arrays import Floats, Ints, sample_evenly
from phonotope.numerics.kernels.sums import unit_sums
from phonotope.numerics.kernels.threads import single_blas

_SENTENCE_ROWS = 300
"""About one sentence, in 10 ms frames."""
_MAX_SENTENCES = 200
_OFFSETS = 1021
"""A prime, so that rows which take the offsets in turn do not lock onto a period in the data."""
_POOL_SIZE = 1 << 20


class VoiceVariation:
    """Speaker variation, estimated from how whole sentences deviate from their class means.

    `X` is (n, d) in the order in which it was spoken; shuffled rows show next to no variation. `y`
    holds the (n,) class indices. `strength` is in standard deviations. By default it falls as more
    speech brings more voices.
    """

    def __init__(self, X: Floats, y: Ints, strength: float | None) -> None:
        count = min(_MAX_SENTENCES, len(X) // _SENTENCE_ROWS)
        default = 1.4 * min(1.0, (20_000 / len(X)) ** 0.5)
        self._X = X
        self._y = y
        self._strength = default if strength is None else strength
        self._sentences: list[slice] = []
        if count >= 2 and self._strength:
            starts = np.linspace(0, len(X) - _SENTENCE_ROWS, count).astype(int)
            self._sentences = [slice(start, start + _SENTENCE_ROWS) for start in starts]
            rows = (starts[:, None] + np.arange(_SENTENCE_ROWS)).ravel()
            sums, sizes = unit_sums(X, y[rows], int(y.max()) + 1, rows)
            self._means = (sums / sizes.clip(1)).astype(np.float32)

    def offsets(self, rng: np.random.Generator, weights: Floats | None = None) -> Floats:
        """Random (offsets, d) vectors with that distribution.

        With (n,) `weights`, it is the distribution among the rows that they favour, such as the
        vowels: a voice does not shift all of its sounds alike.
        """
        X, y = self._X, self._y
        if weights is None:
            weights = np.ones(len(X), np.float32)
        totals = np.array([weights[sentence].sum() for sentence in self._sentences])
        if not totals.sum():
            return np.zeros((1, X.shape[1]), np.float32)
        with single_blas():
            sums = np.array([weights[s] @ (X[s] - self._means[y[s]]) for s in self._sentences])
            deviations = sums / totals.clip(1e-9)[:, None] - sums.sum(axis=0) / totals.sum()
            mixing = rng.normal(0, self._strength, (_OFFSETS, len(totals)))
            return np.asarray((mixing * np.sqrt(totals / totals.sum())) @ deviations, np.float32)


def default_noise(rows: int, columns: int) -> float:
    """Input noise, in standard deviations.

    Few rows of many columns need the most; a narrow table would only be blurred.
    """
    return float(min(1.0, (20_000 / rows) ** 0.25) * min(1.0, columns / 351) ** 0.6)


class RandomPool:
    """Random slices of one long draw, because drawing afresh costs more than a training step."""

    def __init__(self, values: Floats, rng: np.random.Generator) -> None:
        self._values = values.astype(np.float32)
        self._rng = rng

    @staticmethod
    def size_for(X: Floats) -> int:
        """How many values to draw for training on `X`."""
        return min(_POOL_SIZE, 16 * X.size)

    def take(self, *shape: int) -> Floats:
        """A random slice of the pool in that shape. It is a view, and must not be changed."""
        size = int(np.prod(shape))
        if 2 * size > len(self._values):
            self._values = self._rng.permutation(np.resize(self._values, 2 * size))
        start = self._rng.integers(len(self._values) - size)
        return self._values[start : start + size].reshape(shape)


class NoisyRows:
    """Mini-batches of `X`, each row with Gaussian noise and one of the voice `offsets` added."""

    def __init__(self, X: Floats, offsets: Floats, noise: float, rng: np.random.Generator) -> None:
        """`noise` is in standard deviations of each column."""
        self._X = X
        self._offsets = offsets
        self._rng = rng
        self._pool = RandomPool(rng.standard_normal(RandomPool.size_for(X)), rng)
        self._deviations = noise * X[sample_evenly(len(X), 4000)].std(axis=0)

    def __call__(self, rows: Ints) -> Floats:
        """A new (len(rows), d) array."""
        batch: Floats = self._pool.take(len(rows), self._X.shape[1]) * self._deviations
        batch += self._X[rows]
        batch += self._offsets[self._rng.integers(len(self._offsets), size=len(rows))]
        return batch
