"""The order in which rows are presented, and the rows on which a codebook is checked."""

from collections.abc import Mapping

import numpy as np

from phonotope.plugin import (
    VALIDATION_FRACTION,
    Array,
    Column,
    Dataset,
    Floats,
    Ints,
    Validation,
    frozen,
    hold_out,
    in_metric,
    nearest,
    sample_evenly,
)

VALIDATION_ACCURACY = "validation_accuracy"
_MIN_DRAWN = 4096
_TRAINING_ROWS_CHECKED = 1000
_VALIDATION_ROWS_CHECKED = 30_000
_MIN_VALIDATION_ROWS = 10


class SampleOrder:
    """An endless sequence of passes over `rows`, which does not depend on how many are taken at
    once.
    """

    def __init__(self, rows: Ints, rng: np.random.Generator | None) -> None:
        """With `rng`, each pass is shuffled."""
        self._rng = rng
        self._passes = np.tile(rows, (-(-_MIN_DRAWN // len(rows)), 1))
        self._waiting = rows[:0]

    def take(self, count: int) -> Ints:
        """The next `count` row indices."""
        parts = [self._waiting]
        for _ in range(-((len(self._waiting) - count) // self._passes.size)):
            if self._rng:
                order = self._rng.permuted(self._passes, axis=1)
            else:
                order = self._passes
            parts.append(order.ravel())
        rows = np.concatenate(parts) if len(parts) > 1 else self._waiting
        self._waiting = rows[count:]
        return rows[:count]


class Accuracy:
    """Measures a codebook on fixed samples of the training and validation rows."""

    def __init__(self, X: Floats, y: Ints, rows: Ints, validation: Validation | None) -> None:
        some = rows[sample_evenly(len(rows), _TRAINING_ROWS_CHECKED)]
        self._parts = {"accuracy": (frozen(X[some]), y[some])}
        self.validates = validation is not None
        if validation is not None:
            some = sample_evenly(len(validation[1]), _VALIDATION_ROWS_CHECKED)
            self._parts[VALIDATION_ACCURACY] = frozen(validation[0][some]), validation[1][some]

    def __call__(
        self, prototypes: Floats, labels: Ints, metric: Mapping[str, Array] | None = None
    ) -> dict[str, float]:
        """The fraction classified rightly in each part. `metric` holds a learned one's arrays."""
        codebook = {"prototypes": prototypes, **(metric or {})}
        prototypes = in_metric(prototypes, codebook)
        return {
            name: np.count_nonzero(labels[nearest(in_metric(X, codebook), prototypes).units] == y)
            / len(y)
            for name, (X, y) in self._parts.items()
        }


def set_aside(X: Floats, y: Ints, rng: np.random.Generator) -> tuple[Ints, Validation | None]:
    """The rows left to train on, and validation rows; none if too few to judge by."""
    every = np.arange(len(X))
    fraction = min(VALIDATION_FRACTION, _VALIDATION_ROWS_CHECKED / len(X))
    labels = Dataset.without_features(len(X), label=Column(y, ()))
    parts = hold_out(labels, every, fraction, seed=int(rng.integers(2**31)))
    if len(parts.test) < _MIN_VALIDATION_ROWS:
        return every, None
    return parts.train, (X[parts.test], y[parts.test])
