"""The baselines as estimators."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from phonotope.arrays import Floats, Ints, spread_rows
from phonotope.plugin.learner import ProbabilisticClassifier, Validation
from phonotope.plugin.snapshot import Snapshot
from phonotope.plugin.stage import Stage
from phonotope_plugins.learners.baselines import CommonestParams, NeighboursParams


class Neighbours(NeighboursParams, ProbabilisticClassifier):
    def train(self, X: Floats, y: Ints | None, validation: Validation | None) -> Iterator[Snapshot]:
        assert y is not None
        rows = spread_rows(len(X), self.max_rows)
        settings = {"k": int(self.n_neighbors), "classes": len(self.classes_)}
        self.stage_ = Stage("neighbours", {"rows": X[rows], "classes": y[rows]}, settings)
        yield Snapshot(step=0, progress=1, phase="store rows")


class Commonest(CommonestParams, ProbabilisticClassifier):
    def train(self, X: Floats, y: Ints | None, validation: Validation | None) -> Iterator[Snapshot]:
        assert y is not None
        self.stage_ = Stage("constant", {"shares": (np.bincount(y) / len(y)).astype(np.float32)})
        yield Snapshot(step=0, progress=1, phase="count classes")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags
