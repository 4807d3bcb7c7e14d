"""The order in which rows are presented, and the rows on which a codebook is checked."""

import numpy as np

from phonotope.arrays import Floats, Ints, frozen, spread_rows
from phonotope.data.dataset import Column
from phonotope.kernels.search import nearest
from phonotope.plugin.learner import Validation
from phonotope.training.split import VALIDATION_SHARE, Items, hold_out

_MIN_DRAWN = 4096
_TRAINING_ROWS_CHECKED = 1000
_VALIDATION_ROWS_CHECKED = 30_000
_FEWEST_VALIDATION_ROWS = 10


class Samples:
    """`rows` pass after pass, without end. How many are taken at a time changes nothing."""

    def __init__(self, X: Floats, y: Ints, rows: Ints, rng: np.random.Generator | None) -> None:
        self._X, self._y, self._rng = X, y, rng
        self._passes = np.tile(rows, (-(-_MIN_DRAWN // len(rows)), 1))
        self._waiting = rows[:0]

    def take(self, count: int) -> tuple[Floats, Ints]:
        parts = [self._waiting]
        for _ in range(-((len(self._waiting) - count) // self._passes.size)):
            order = self._rng.permuted(self._passes, axis=1) if self._rng else self._passes
            parts.append(order.ravel())
        rows = np.concatenate(parts) if len(parts) > 1 else self._waiting
        self._waiting = rows[count:]
        return self._X.take(rows[:count], axis=0), self._y.take(rows[:count])


class Checks:
    """Measures accuracy on fixed samples of the training and validation rows."""

    def __init__(self, X: Floats, y: Ints, rows: Ints, validation: Validation | None) -> None:
        some = rows[spread_rows(len(rows), _TRAINING_ROWS_CHECKED)]
        self._parts = {"accuracy": (frozen(X[some]), y[some])}
        if validation is not None:
            some = spread_rows(len(validation[1]), _VALIDATION_ROWS_CHECKED)
            self._parts["validation_accuracy"] = frozen(validation[0][some]), validation[1][some]

    def __call__(self, prototypes: Floats, labels: Ints) -> dict[str, float]:
        return {
            name: np.count_nonzero(labels[nearest(X, prototypes).units] == y) / len(y)
            for name, (X, y) in self._parts.items()
        }


def set_aside(X: Floats, y: Ints, rng: np.random.Generator) -> tuple[Ints, Validation | None]:
    """The rows left to train on, and validation rows; none if too few to judge by."""
    every = np.arange(len(X))
    share = min(VALIDATION_SHARE, _VALIDATION_ROWS_CHECKED / len(X))
    items = Items(len(X), Column(y, ()))
    parts = hold_out(items, every, share, seed=int(rng.integers(2**31)))
    if len(parts.test) < _FEWEST_VALIDATION_ROWS:
        return every, None
    return parts.train, (X[parts.test], y[parts.test])
