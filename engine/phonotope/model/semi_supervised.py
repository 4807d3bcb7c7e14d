"""The contract of a classifier that also learns from unlabelled rows."""

import numpy as np
from numpy.typing import ArrayLike

from phonotope.base.arrays import Floats, Ints
from phonotope.data.rows.row_context import RowContext
from phonotope.errors import InputError
from phonotope.model.learner import ProbabilisticClassifier, Validation


class SemiSupervisedClassifier(ProbabilisticClassifier):
    """As in scikit-learn, the label -1 marks an unlabelled row; `train` gets it as -1 too."""

    row_context: RowContext | None = None
    """The order and the speakers of the rows, which the runner sets before training."""

    def _prepared(
        self, X: ArrayLike, y: ArrayLike | None, validation: tuple[ArrayLike, ArrayLike] | None
    ) -> tuple[Floats, Ints | None, Validation | None]:
        labels = np.asarray(y)
        if labels.ndim != 1 or labels.dtype.kind not in "ifO" or not (labels == -1).any():
            return super()._prepared(X, y, validation)
        if len(set(labels.tolist())) == 2:  # The common coding of two classes as -1 and 1.
            return super()._prepared(X, y, validation)
        rows = self._rows(X, reset=True)
        known = labels != -1
        if len(labels) != len(rows):
            raise InputError(f"There are {len(rows):,} rows but {len(labels):,} labels.")
        self.classes_, indices = np.unique(labels[known], return_inverse=True)
        if not len(self.classes_):
            raise InputError("No row has a label.")
        codes = np.full(len(rows), -1, dtype=np.int32)
        codes[known] = indices
        return rows, codes, None
