"""An expert's output layer in closed form."""

from collections.abc import Generator

import numpy as np

from phonotope.plugin import Floats, WeightedRows, single_blas
from phonotope_plugins.learners.moe.experts import Basis


class Ridge:
    """Weighted ridge regression from basis functions to one-hot classes, fed in several parts."""

    def __init__(self, basis: Basis, data: WeightedRows, alpha: float) -> None:
        self._basis = basis
        self._alpha = alpha
        self._size = len(basis.centres)
        # Centring the activations keeps their products from cancelling in float32.
        self._means = basis(data.sample(256)).mean(axis=0)
        self._gram = np.zeros((self._size + data.classes,) * 2)

    def add(self, data: WeightedRows) -> Generator[None, None, None]:
        """Take in more rows. It yields between blocks, so that a long fit can be stopped."""
        self._gram += yield from data.gram(lambda rows: self._basis(rows) - self._means)

    def solve(self) -> tuple[Floats, Floats]:
        """The (centres, classes) weights and the (classes,) biases."""
        size, gram = self._size, self._gram
        sizes = gram.diagonal()[size:] + 1e-9
        mean = gram[:size, size:].sum(axis=1) / sizes.sum()
        priors = sizes / sizes.sum()
        scatter = gram[:size, :size] - sizes.sum() * np.outer(mean, mean)
        scatter.flat[:: size + 1] += self._alpha + 1e-8 * scatter.trace()
        with single_blas():
            weights = np.linalg.solve(scatter, gram[:size, size:] - np.outer(mean, sizes))
        return weights, priors - (mean + self._means) @ weights
