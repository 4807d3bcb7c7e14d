"""Gradient training, for perceptrons and for the mixture of experts alike."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from phonotope.algorithms import metrics
from phonotope.arrays import Floats, Ints, spread_rows
from phonotope.kernels.compiler import kernel
from phonotope.kernels.threads import single_blas
from phonotope_plugins.learners.mlp import DescentParams

Gradient = Callable[[Ints], list[Floats]]
"""Of the loss summed over the given rows."""

_BATCH = 256
_WORK_BETWEEN_YIELDS = 1.5e9
_ROWS_CHECKED = 4000


@kernel
def _adam(
    weights: Floats, gradient: Floats, mean: Floats, square: Floats, rate: float, kept: float
) -> None:
    step, decay = np.float32(rate), np.float32(kept)
    for at in range(len(weights)):
        # The small constants keep the running means normal numbers.
        mean[at] += np.float32(0.1) * (gradient[at] - mean[at]) + np.float32(1e-20)
        square[at] += np.float32(0.001) * (gradient[at] ** 2 - square[at]) + np.float32(1e-20)
        moved = step * mean[at] / (np.sqrt(square[at]) + np.float32(1e-7))
        weights[at] = decay * weights[at] - moved


class Adam:
    """AdamW, in place, at a rate that falls to zero over `steps`."""

    def __init__(self, arrays: list[Floats], steps: int, rate: float, decay: float) -> None:
        self._arrays, self._steps, self._rate, self._decay = arrays, steps, rate, decay
        self._moments = [np.zeros((2, array.size), np.float32) for array in arrays]
        self.done = 0

    def step(self, gradients: list[Floats]) -> None:
        rate, self.done = self._rate * (1 - self.done / self._steps), self.done + 1
        unbiased = rate * (1 - 0.999**self.done) ** 0.5 / (1 - 0.9**self.done)
        for array, gradient, moments in zip(self._arrays, gradients, self._moments, strict=True):
            kept = 1 - rate * self._decay * (array.shape[1] > 1)
            _adam(array.reshape(-1), gradient.ravel(), moments[0], moments[1], unbiased, kept)


def check(posteriors: Callable[[Floats], Floats], X: Floats, y: Ints) -> dict[str, float]:
    """On a fixed sample of the rows."""
    rows = spread_rows(len(X), _ROWS_CHECKED)
    said = posteriors(X[rows])
    errors = metrics.squared_errors(said, y[rows])
    return {"mse": float(errors.mean()), "accuracy": float((said.argmax(axis=1) == y[rows]).mean())}


@dataclass(frozen=True, eq=False)
class Descent:
    """Iterating changes `arrays`, and yields the epoch, the share done, and any new measures."""

    settings: DescentParams
    arrays: list[Floats]
    gradient: Gradient
    measure: Callable[[], dict[str, float]]
    rows: int
    rng: np.random.Generator

    def __iter__(self) -> Iterator[tuple[int, float, dict[str, float]]]:
        return self._adam() if self.settings.optimiser == "adam" else self._batch()

    @property
    def _epochs(self) -> int:
        usual = np.clip(20 * (20_000 / self.rows) ** 0.4, 5, 150)
        return int(self.settings.max_iter or usual)

    @property
    def _rows_between_yields(self) -> int:
        return max(_BATCH, int(_WORK_BETWEEN_YIELDS / sum(each.size for each in self.arrays)))

    def _adam(self) -> Iterator[tuple[int, float, dict[str, float]]]:
        size = min(_BATCH, max(8, self.rows // 16))
        steps = self._epochs * -(-self.rows // size)
        adam = Adam(self.arrays, steps, self.settings.learning_rate, self.settings.weight_decay)
        stretch = self._rows_between_yields // size * size
        for epoch in range(self._epochs):
            order = self.rng.permutation(self.rows)
            for start in range(0, self.rows, stretch):
                if start:
                    yield epoch, adam.done / steps, {}
                with single_blas():
                    for first in range(start, min(self.rows, start + stretch), size):
                        adam.step(self.gradient(order[first : first + size]))
            yield epoch + 1, adam.done / steps, self.measure()

    def _batch(self) -> Iterator[tuple[int, float, dict[str, float]]]:
        settings, before, size = self.settings, np.inf, min(4096, self._rows_between_yields)
        updates = [np.zeros_like(each) for each in self.arrays]
        for epoch in range(self._epochs):
            for update in updates:
                update *= settings.momentum
            for start in range(0, self.rows, size):
                if start:
                    yield epoch, (epoch + start / self.rows) / self._epochs, {}
                with single_blas():
                    gradients = self.gradient(np.arange(start, min(self.rows, start + size)))
                for update, gradient in zip(updates, gradients, strict=True):
                    update -= settings.learning_rate * gradient
            # A rate that is too high for this many rows would otherwise end in infinities.
            diverged = not all(np.abs(update).max() < 1e6 for update in updates)
            for array, update in zip(self.arrays, updates, strict=True):
                array += 0 if diverged else update
            found = self.measure()
            settled = diverged or abs(found["mse"] - before) < settings.tol
            yield epoch + 1, 1 if settled else (epoch + 1) / self._epochs, found
            if settled:
                return
            before = found["mse"]
