"""Gradient descent: AdamW (Loshchilov and Hutter, 2019), and batch descent with momentum."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from phonotope.base.arrays import Floats, Ints, sample_evenly
from phonotope.errors import InputError
from phonotope.numerics import metrics
from phonotope.numerics.kernels.compiler import kernel
from phonotope.numerics.kernels.threads import single_blas

Gradient = Callable[[Ints], list[Floats]]
"""From row indices to the gradient of the loss summed over those rows, for each array."""

_BATCH = 256
_WORK_BETWEEN_YIELDS = 1.5e9
_ROWS_MEASURED = 4000
_MAX_CHANGE = 1e5
"""Training has diverged once it has moved a weight this far."""
_HIGH_ADAM_RATE = 0.3


class DescentSettings(Protocol):
    """`plugin.descent_params.DescentParams` documents these."""

    @property
    def optimiser(self) -> str: ...

    learning_rate: float
    momentum: float
    tol: float
    weight_decay: float


class Progress(NamedTuple):
    epochs: int
    """How many are complete."""
    fraction: float
    metrics: dict[str, float]
    """Empty within an epoch."""


@kernel
def _adam(
    weights: Floats, gradient: Floats, mean: Floats, square: Floats, rate: float, shrink: float
) -> None:
    step, factor = np.float32(rate), np.float32(shrink)
    for at in range(len(weights)):
        # The small constants keep the running means from becoming subnormal, which is slow.
        mean[at] += np.float32(0.1) * (gradient[at] - mean[at]) + np.float32(1e-20)
        square[at] += np.float32(0.001) * (gradient[at] ** 2 - square[at]) + np.float32(1e-20)
        change = step * mean[at] / (np.sqrt(square[at]) + np.float32(1e-7))
        weights[at] = factor * weights[at] - change


class Adam:
    """AdamW on contiguous float32 arrays, in place, at a rate that falls to zero over `steps`.

    `scales` multiplies the rate for each array. Biases, whose second axis has length 1, do not
    decay.
    """

    def __init__(
        self,
        arrays: list[Floats],
        steps: int,
        rate: float,
        decay: float = 0.0,
        scales: Sequence[float] | None = None,
    ) -> None:
        self._arrays = arrays
        self._steps = steps
        self._rate = rate
        self._decay = decay
        self._scales = [1.0] * len(arrays) if scales is None else scales
        self._moments = [np.zeros((2, array.size), np.float32) for array in arrays]
        self.steps_done = 0

    @property
    def rate(self) -> float:
        """The learning rate of the next step."""
        return self._rate * (1 - self.steps_done / self._steps)

    def step(self, gradients: list[Floats]) -> None:
        """Update each array in place from its gradient, which has the same shape."""
        rate = self.rate
        self.steps_done += 1
        unbiased = rate * (1 - 0.999**self.steps_done) ** 0.5 / (1 - 0.9**self.steps_done)
        parts = zip(self._arrays, gradients, self._moments, self._scales, strict=True)
        for array, gradient, (mean, square), scale in parts:
            shrink = 1 - rate * self._decay if array.shape[1] > 1 else 1.0
            _adam(array.reshape(-1), gradient.ravel(), mean, square, unbiased * scale, shrink)


def training_metrics(
    posteriors: Callable[[Floats], Floats], X: Floats, y: Ints
) -> dict[str, float]:
    """The MSE per output and the accuracy, on a fixed sample of the rows."""
    rows = sample_evenly(len(X), _ROWS_MEASURED)
    predicted = posteriors(X[rows])
    return {
        "mse": float(metrics.squared_errors(predicted, y[rows]).mean()),
        "accuracy": float((predicted.argmax(axis=1) == y[rows]).mean()),
    }


def default_epochs(rows: int) -> int:
    """Fewer for more rows: 20 at 20,000."""
    return int(np.clip(20 * (20_000 / rows) ** 0.4, 5, 150))


@dataclass(frozen=True, eq=False)
class Descent:
    """Iterating trains `arrays` in place. It raises an InputError if training diverges."""

    settings: DescentSettings
    arrays: list[Floats]
    gradient: Gradient
    measure: Callable[[], dict[str, float]]
    """Gives `training_metrics` after each epoch."""
    y: Ints
    rng: np.random.Generator
    epochs: int
    scales: Sequence[float] | None = None
    """Multiplies Adam's rate for each array."""

    def __iter__(self) -> Iterator[Progress]:
        epochs = self.epochs
        limit = self._largest_weight() + _MAX_CHANGE
        if self.settings.optimiser == "adam":
            steps = self._adam(epochs)
        else:
            steps = self._batch(epochs)
        while True:
            with np.errstate(over="ignore", invalid="ignore"):
                progress = next(steps, None)
            if progress is None:
                return
            if not self._largest_weight() < limit or self._learned_nothing(progress):
                raise InputError(
                    f"Training diverged by epoch {max(1, progress.epochs)}: learning_rate="
                    f"{self.settings.learning_rate:g} is too high for this data. Lower it."
                )
            yield progress

    def _largest_weight(self) -> float:
        """NaN if any weight is."""
        return float(np.max([np.abs(array).max(initial=0) for array in self.arrays]))

    def _learned_nothing(self, progress: Progress) -> bool:
        """Adam's steps are bounded, so a high rate can wreck a network without overflowing."""
        settings = self.settings
        if settings.optimiser != "adam" or settings.learning_rate < _HIGH_ADAM_RATE:
            return False
        constant = metrics.constant_mse(np.bincount(self.y) / len(self.y), self.y)
        return progress.fraction == 1 and not progress.metrics["mse"] < 0.95 * constant

    @property
    def _rows_between_yields(self) -> int:
        return max(_BATCH, int(_WORK_BETWEEN_YIELDS / sum(array.size for array in self.arrays)))

    def _adam(self, epochs: int) -> Iterator[Progress]:
        rows = len(self.y)
        settings = self.settings
        size = min(_BATCH, max(8, rows // 16))
        steps = epochs * -(-rows // size)
        adam = Adam(self.arrays, steps, settings.learning_rate, settings.weight_decay, self.scales)
        block = self._rows_between_yields // size * size
        for epoch in range(epochs):
            order = self.rng.permutation(rows)
            for start in range(0, rows, block):
                if start:
                    yield Progress(epoch, adam.steps_done / steps, {})
                with single_blas():
                    for first in range(start, min(rows, start + block), size):
                        adam.step(self.gradient(order[first : first + size]))
            yield Progress(epoch + 1, adam.steps_done / steps, self.measure())

    def _batch(self, epochs: int) -> Iterator[Progress]:
        rows = len(self.y)
        settings = self.settings
        size = min(4096, self._rows_between_yields)
        updates = [np.zeros_like(array) for array in self.arrays]
        previous_mse = np.inf
        for epoch in range(epochs):
            for update in updates:
                update *= settings.momentum
            for start in range(0, rows, size):
                if start:
                    yield Progress(epoch, (epoch + start / rows) / epochs, {})
                with single_blas():
                    gradients = self.gradient(np.arange(start, min(rows, start + size)))
                for update, gradient in zip(updates, gradients, strict=True):
                    update -= settings.learning_rate * gradient
            for array, update in zip(self.arrays, updates, strict=True):
                array += update
            measured = self.measure()
            converged = abs(measured["mse"] - previous_mse) < settings.tol
            yield Progress(epoch + 1, 1 if converged else (epoch + 1) / epochs, measured)
            if converged:
                return
            previous_mse = measured["mse"]
