"""One expert in closed form: its discriminant directions, then its ridge regression.

The generators yield between stretches of rows, so that a long fit can be stopped.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import eigh

from phonotope.arrays import Floats, Ints, spread_rows
from phonotope.kernels.threads import in_parallel, single_blas
from phonotope_plugins.learners.moe.experts import Basis, View

_BLOCK, _STRETCH = 1024, 16_384
_SHRINKAGE = 1.5
"""Added to the variance within classes, in mean column variances, for 5,000 rows of 351."""
_FAVOUR = 0.5
_TOTAL = 0.2
_MAX_COLUMNS = 3000


@dataclass(frozen=True, eq=False)
class Share:
    """Some of the training rows, each with a weight."""

    X: Floats
    y: Ints
    classes: int
    rows: Ints
    weights: Floats
    drifts: Floats
    """Offsets that the rows take in turn."""

    def part(self, places: Ints) -> "Share":
        return replace(self, rows=self.rows[places], weights=self.weights[places])

    def sample(self, most: int) -> Floats:
        return self.X[self.rows[spread_rows(len(self.rows), most)]]

    def products(self, inputs: Callable[[Floats], Floats]) -> Generator[None, None, Floats]:
        """Σ weight · a aᵀ, where a is a row's inputs and then its one-hot class."""

        def add(start: int, stop: int) -> Floats:
            rows = self.rows[start:stop]
            moved = self.X[rows] + self.drifts[rows % len(self.drifts)]
            joined = np.hstack([inputs(moved), np.zeros((len(rows), self.classes), "f4")])
            joined[np.arange(len(rows)), self.y[rows] - self.classes] = 1
            joined *= np.sqrt(self.weights[start:stop, None])
            return np.asarray(joined.T @ joined)

        total = add(0, 0).astype(np.float64)
        for first in range(0, len(self.rows), _STRETCH):
            starts = range(first, min(len(self.rows), first + _STRETCH), _BLOCK)
            with single_blas():
                for part in in_parallel(add, [range(at, at + _BLOCK) for at in starts]):
                    total += part
            yield
        return total


def discriminant(share: Share, count: int) -> Generator[None, None, View]:
    """Directions that part the classes, and after them those of most variance."""
    origin, d = share.sample(2000).mean(axis=0), share.X.shape[1]
    if not count or d > _MAX_COLUMNS:
        return View(origin, np.empty((d, 0), np.float32))
    products = yield from share.part(spread_rows(len(share.rows), 60_000)).products(
        lambda rows: rows - origin
    )
    sums, sizes = products[d:, :d], products.diagonal()[d:].clip(1e-9)
    mean, weight = sums.sum(axis=0) / sizes.sum(), sizes.sum()
    total = products[:d, :d] / weight - np.outer(mean, mean)
    between = sums.T @ (sums / sizes[:, None]) / weight - np.outer(mean, mean)
    shrinkage = _SHRINKAGE * (d / 351) * min(1, (5000 / weight) ** 0.5)
    # A column that says little of the class by itself is held back the most.
    variances = total.diagonal() + 1e-6 * total.trace() / d + 1e-20
    relevance = (between.diagonal() / variances).clip(1e-3) ** _FAVOUR
    within = total - between + np.diag(shrinkage * variances * relevance.mean() / relevance)
    with single_blas():
        values, vectors = eigh(
            between + _TOTAL * total, within, subset_by_index=[max(0, d - count), d - 1]
        )
    return View(origin, (vectors * values.clip(0) ** 0.25).astype(np.float32))


class Ridge:
    """Weighted least squares from basis functions to one-hot classes, to which rows are added."""

    def __init__(self, basis: Basis, share: Share, alpha: float) -> None:
        self._basis, self._alpha, self._size = basis, alpha, len(basis.centres)
        # Less their means, the activations' products do not cancel in float32.
        self._means = basis(share.sample(256)).mean(axis=0)
        self._products = np.zeros((self._size + share.classes,) * 2)

    def add(self, share: Share) -> Generator[None, None, None]:
        self._products += yield from share.products(lambda rows: self._basis(rows) - self._means)

    def solve(self) -> tuple[Floats, Floats]:
        """The weights and biases."""
        size, products = self._size, self._products
        sizes = products.diagonal()[size:] + 1e-9
        mean, shares = products[:size, size:].sum(axis=1) / sizes.sum(), sizes / sizes.sum()
        gram = products[:size, :size] - sizes.sum() * np.outer(mean, mean)
        gram.flat[:: size + 1] += self._alpha + 1e-8 * gram.trace()
        with single_blas():
            weights = np.linalg.solve(gram, products[:size, size:] - np.outer(mean, sizes))
        return weights, shares - (mean + self._means) @ weights
