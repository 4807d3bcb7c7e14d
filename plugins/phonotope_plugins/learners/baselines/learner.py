"""The baselines as estimators."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from phonotope.plugin import (
    Floats,
    Ints,
    ProbabilisticClassifier,
    Snapshot,
    Stage,
    Validation,
    sample_evenly,
)
from phonotope_plugins.learners.baselines import CommonestParams, NeighboursParams


class Neighbours(NeighboursParams, ProbabilisticClassifier):
    """The k-nearest-neighbour rule (Cover and Hart, 1967), by Euclidean distance."""

    def train(self, X: Floats, y: Ints | None, validation: Validation | None) -> Iterator[Snapshot]:
        assert y is not None
        rows = sample_evenly(len(X), self.max_rows)
        settings = {"k": int(self.n_neighbors), "classes": len(self.classes_)}
        self.stage_ = Stage("neighbours", {"rows": X[rows], "classes": y[rows]}, settings)
        yield Snapshot(step=0, progress=1, phase="store rows")


class Commonest(CommonestParams, ProbabilisticClassifier):
    """Answers every row with the class frequencies of the training rows."""

    def train(self, X: Floats, y: Ints | None, validation: Validation | None) -> Iterator[Snapshot]:
        assert y is not None
        self.stage_ = Stage("constant", {"shares": (np.bincount(y) / len(y)).astype(np.float32)})
        yield Snapshot(step=0, progress=1, phase="count classes")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags
