"""Regularised linear discriminant analysis (Fisher, 1936; Friedman, 1989) on weighted rows.

The generators yield between blocks of rows, so that a long fit can be stopped.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from scipy.linalg import eigh

from phonotope.base.arrays import Floats, Ints, sample_evenly
from phonotope.numerics.kernels.threads import in_parallel, single_blas

T = TypeVar("T")

_BLOCK = 1024
_ROWS_BETWEEN_YIELDS = 16_384
_MAX_ROWS = 60_000
MAX_COLUMNS = 3000
_SHRINKAGE = 1.5
"""Added to the within-class variance, in mean column variances, for 5,000 rows of 351 columns."""
_TOTAL_SCATTER_WEIGHT = 0.2
"""Mixed into the between-class scatter, so that there are directions beyond classes - 1."""


@dataclass(frozen=True, eq=False)
class Projection:
    """(row - origin) @ directions. With no directions, the rows are only centred."""

    origin: Floats
    """(d,)."""
    directions: Floats
    """(d, components)."""

    def __call__(self, rows: Floats) -> Floats:
        centred = rows - self.origin
        if self.directions.size:
            return centred @ self.directions
        return centred


@dataclass(frozen=True, eq=False)
class WeightedRows:
    """A subset of the training rows `X` and their classes `y`, with a weight for each."""

    X: Floats
    y: Ints
    classes: int
    rows: Ints
    """Indices into `X`."""
    weights: Floats
    offsets: Floats
    """(offsets, d), added to the rows in turn; see `augmentation.VoiceVariation`."""

    def subset(self, indices: Ints) -> "WeightedRows":
        return replace(self, rows=self.rows[indices], weights=self.weights[indices])

    def sample(self, limit: int) -> Floats:
        """At most `limit` of the rows, evenly spread."""
        return self.X[self.rows[sample_evenly(len(self.rows), limit)]]

    def gram(self, inputs: Callable[[Floats], Floats]) -> Generator[None, None, Floats]:
        """Σ weight · a aᵀ in float64, where a is `inputs(row)` and then the row's one-hot class."""

        def add(start: int, stop: int) -> Floats:
            rows = self.rows[start:stop]
            shifted = self.X[rows] + self.offsets[rows % len(self.offsets)]
            joined = np.hstack([inputs(shifted), np.zeros((len(rows), self.classes), "f4")])
            joined[np.arange(len(rows)), self.y[rows] - self.classes] = 1
            joined *= np.sqrt(self.weights[start:stop, None])
            return np.asarray(joined.T @ joined)

        total = add(0, 0).astype(np.float64)
        for first in range(0, len(self.rows), _ROWS_BETWEEN_YIELDS):
            starts = range(first, min(len(self.rows), first + _ROWS_BETWEEN_YIELDS), _BLOCK)
            with single_blas():
                for part in in_parallel(add, [range(at, at + _BLOCK) for at in starts]):
                    total += part
            yield
        return total


def finished(work: Generator[None, None, T]) -> T:
    """The result of one of these generators, run without a pause."""
    while True:
        try:
            next(work)
        except StopIteration as end:
            result: T = end.value
            return result


def covariances(data: WeightedRows, origin: Floats) -> Generator[None, None, tuple[Floats, Floats]]:
    """The (d, d) covariance between the classes' means, and that within the classes.

    `origin` is any point near the rows. Sums around it keep their digits in float32.
    """
    d = data.X.shape[1]
    gram = yield from data.gram(lambda rows: rows - origin)
    sums = gram[d:, :d]
    sizes = gram.diagonal()[d:].clip(1e-9)
    mean = sums.sum(axis=0) / sizes.sum()
    weight = sizes.sum()
    total = gram[:d, :d] / weight - np.outer(mean, mean)
    between = sums.T @ (sums / sizes[:, None]) / weight - np.outer(mean, mean)
    return between, total - between


def fisher_directions(between: Floats, within: Floats, count: int) -> tuple[Floats, Floats]:
    """The `count` largest ratios of the two covariances, and their (d, count) directions.

    The best is the last. Each direction has unit variance under `within`.
    """
    d = len(between)
    with single_blas():
        ratios, directions = eigh(between, within, subset_by_index=[max(0, d - count), d - 1])
    return ratios, directions


def discriminant(data: WeightedRows, count: int) -> Generator[None, None, Projection]:
    """The `count` directions that best separate the classes, then those of most variance.

    The best is the last column. There are none if `count` is 0 or d exceeds MAX_COLUMNS.
    """
    origin = data.sample(2000).mean(axis=0)
    d = data.X.shape[1]
    if not count or d > MAX_COLUMNS:
        return Projection(origin, np.empty((d, 0), np.float32))
    sample = data.subset(sample_evenly(len(data.rows), _MAX_ROWS))
    between, within = yield from covariances(sample, origin)
    total = between + within
    weight = max(1e-9, sample.weights.sum(dtype=np.float64))
    shrinkage = _SHRINKAGE * (d / 351) * min(1, (5000 / weight) ** 0.5)
    # A column that says little about the class by itself is shrunk the most.
    variances = total.diagonal() + 1e-6 * total.trace() / d + 1e-20
    relevance = np.sqrt((between.diagonal() / variances).clip(1e-3))
    within = within + np.diag(shrinkage * variances * relevance.mean() / relevance)
    ratios, directions = fisher_directions(between + _TOTAL_SCATTER_WEIGHT * total, within, count)
    weighted = directions * ratios.clip(0) ** 0.25
    return Projection(origin, np.ascontiguousarray(weighted, np.float32))
